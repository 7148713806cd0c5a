//! The value of every setting, once the sources are stacked.

use std::collections::HashSet;
use std::fmt::Display;
use std::num::NonZeroU32;
use std::time::Duration;

use goal_core::limits::DEFAULT_OVERRUN_PERCENT;
use goal_core::{Aim, Direction, Grant, Price};
use serde::Serialize;

use crate::choices::{AgentChoice, AgentName, Delegate, ModelProposed, Permissions};
use crate::error::{Problem, Warning};
use crate::host::HostPattern;
use crate::kind::Kind;
use crate::layer::Layer;
use crate::origin::Origin;
use crate::table::{Key, WorkspaceRule};
use crate::value::{OFF, Value};
use crate::{price, score};

/// A valid value for every setting, and where each came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// In the order of [`Key::ALL`].
    entries: Vec<(Value, Origin)>,
    pub(crate) warnings: Vec<Warning>,
}

impl Default for Settings {
    fn default() -> Self {
        let entries = Key::ALL.iter().map(|key| (key.default_value(), Origin::Default)).collect();
        Self { entries, warnings: Vec::new() }
    }
}

impl Settings {
    /// One grant for each budget, unlimited ones included.
    pub fn grants(&self) -> Vec<Grant> {
        self.entries.iter().filter_map(|(value, _)| value.grant()).collect()
    }

    /// The agent, unless it is left for the host to find.
    pub fn agent(&self) -> Option<AgentChoice> {
        let command = |key| self.text(key).map(str::to_owned);
        (self.text(Key::Agent).and_then(AgentName::named).map(AgentChoice::Known))
            .or_else(|| command(Key::Acp).map(AgentChoice::Acp))
            .or_else(|| command(Key::Exec).map(AgentChoice::Exec))
    }

    /// Arguments for the agent.
    pub fn agent_args(&self) -> &[String] {
        self.list(Key::AgentArgs)
    }

    /// The model for a named agent.
    pub fn model(&self) -> Option<&str> {
        self.text(Key::Model)
    }

    /// What the agent may do without asking.
    pub fn permissions(&self) -> Permissions {
        self.text(Key::Permissions).and_then(Permissions::named).unwrap_or_default()
    }

    /// The agents that take over, in order.
    pub fn fallbacks(&self) -> Vec<AgentName> {
        self.list(Key::Fallback).iter().filter_map(|name| AgentName::named(name)).collect()
    }

    /// How far past a ceiling a turn of `agent` may go, in percent of the grant. `None` stands for
    /// an agent of the host's own.
    pub fn overrun(&self, agent: Option<&AgentChoice>) -> Option<u32> {
        match (self.get(Key::Overrun), agent) {
            (Value::Overrun(Some(percent)), _) => *percent,
            (_, Some(AgentChoice::Exec(_))) => None,
            _ => Some(DEFAULT_OVERRUN_PERCENT),
        }
    }

    /// The last price that names `agent`, or else the last that names none.
    pub fn price(&self, agent: Option<&AgentChoice>) -> Option<Price> {
        let prices = self.list(Key::Prices).iter().rev().filter_map(|text| price::parse(text));
        let own = prices.clone().find(|(name, _)| name.map(AgentChoice::Known).as_ref() == agent);
        own.or_else(|| prices.clone().find(|(name, _)| name.is_none())).map(|(_, price)| price)
    }

    /// Whether a turn that goes round in a loop is cut.
    pub fn loop_guard(&self) -> bool {
        self.text(Key::LoopGuard) != Some(OFF)
    }

    /// Whether each turn starts a new conversation.
    pub fn fresh(&self) -> bool {
        *self.get(Key::Fresh) == Value::Switch(true)
    }

    /// Whether a new Goal gets a git worktree. Only the `goal` command makes one.
    pub fn worktree(&self) -> bool {
        *self.get(Key::Worktree) == Value::Switch(true)
    }

    /// The command that prepares a new worktree.
    pub fn setup(&self) -> Option<&str> {
        self.text(Key::Setup)
    }

    /// The command that undoes the setup.
    pub fn teardown(&self) -> Option<&str> {
        self.text(Key::Teardown)
    }

    /// Whether the `goal` command keeps the machine from sleeping.
    pub fn keep_awake(&self) -> bool {
        *self.get(Key::KeepAwake) == Value::Switch(true)
    }

    /// Whether the agent, the checks and the setup run in a sandbox.
    pub fn sandbox(&self) -> bool {
        *self.get(Key::Sandbox) == Value::Switch(true)
    }

    /// The paths that the sandbox may write beside its own, as they were typed.
    pub fn allow_write(&self) -> &[String] {
        self.list(Key::AllowWrite)
    }

    /// The hidden paths that the sandbox may read, as they were typed.
    pub fn allow_read(&self) -> &[String] {
        self.list(Key::AllowRead)
    }

    /// The variables with credentials that the sandbox gets.
    pub fn allow_env(&self) -> &[String] {
        self.list(Key::AllowEnv)
    }

    /// The hosts that the sandbox may reach. With none, it may reach any.
    #[doc(hidden)]
    pub fn network(&self) -> Vec<HostPattern> {
        self.list(Key::Network).iter().filter_map(|text| HostPattern::parse(text)).collect()
    }

    /// Every command line and argument in these settings, but those that a Goal remembers.
    #[doc(hidden)]
    pub fn new_commands_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let entries = Key::ALL.iter().zip(&mut self.entries);
        let values = entries
            .filter(move |(key, (_, origin))| holds_commands(key) && *origin != Origin::Remembered);
        values.flat_map(|(_, (value, _))| match value {
            Value::Text(text) => text.as_mut_slice(),
            Value::List(items) => items.as_mut_slice(),
            _ => &mut [],
        })
    }

    /// Every command and argument, wherever it is from.
    #[doc(hidden)]
    pub fn commands(&self) -> impl Iterator<Item = &String> {
        let values = Key::ALL.iter().zip(&self.entries).filter(|(key, _)| holds_commands(key));
        values.flat_map(|(_, (value, _))| match value {
            Value::Text(text) => text.as_slice(),
            Value::List(items) => items.as_slice(),
            _ => &[],
        })
    }

    /// The command whose passing proposes completion.
    pub fn until(&self) -> Option<&str> {
        self.text(Key::Until)
    }

    /// The commands that must pass before completion is accepted.
    pub fn checks(&self) -> &[String] {
        self.list(Key::Checks)
    }

    /// Globs of the files that must be unchanged at completion.
    pub fn protect(&self) -> &[String] {
        self.list(Key::Protect)
    }

    /// Globs of the files that are tests, beside those that the usual names mark.
    pub fn tests(&self) -> &[String] {
        self.list(Key::Tests)
    }

    /// Globs that are protected, and that no new file may match.
    pub fn freeze(&self) -> &[String] {
        self.list(Key::Freeze)
    }

    /// The checks that are kept from the agent.
    pub fn hidden_checks(&self) -> &[String] {
        self.list(Key::HiddenChecks)
    }

    /// How many times in a row every check must pass; at least 1.
    pub fn passes(&self) -> u32 {
        self.count(Key::Passes).map_or(1, NonZeroU32::get)
    }

    /// Whether a completion that would be unverified pauses instead.
    pub fn strict(&self) -> bool {
        *self.get(Key::Strict) == Value::Switch(true)
    }

    /// Whether the checks run before the first turn.
    pub fn baseline(&self) -> bool {
        *self.get(Key::Baseline) == Value::Switch(true)
    }

    /// Whether the number of tests may fall.
    pub fn allow_fewer_tests(&self) -> bool {
        *self.get(Key::AllowFewerTests) == Value::Switch(true)
    }

    /// Whether nothing but a check's exit status counts.
    pub fn trust_exit_status(&self) -> bool {
        *self.get(Key::TrustExitStatus) == Value::Switch(true)
    }

    /// Who judges proposals, unless it is left for the host to choose.
    pub fn judge(&self) -> Option<Delegate> {
        self.text(Key::Judge).map(Delegate::from_text)
    }

    /// Who summarises evidence.
    pub fn checkpoints(&self) -> Delegate {
        self.text(Key::Checkpoints).map_or(Delegate::None, Delegate::from_text)
    }

    /// The command to run at each stop.
    pub fn on_stop(&self) -> Option<&str> {
        self.text(Key::OnStop)
    }

    /// The command that tells a person of a stop or a question.
    pub fn notify(&self) -> Option<&str> {
        self.text(Key::Notify)
    }

    /// How many turns in a row without progress pause a Goal; at least 1.
    pub fn no_progress_limit(&self) -> u32 {
        self.count(Key::NoProgressLimit).map_or(u32::MAX, NonZeroU32::get)
    }

    /// The cap on a session's user turns, if there is one.
    pub fn max_session_turns(&self) -> Option<NonZeroU32> {
        self.count(Key::MaxSessionTurns)
    }

    /// How long a turn may go on after a budget ran out.
    pub fn grace(&self) -> Option<Duration> {
        self.duration(Key::Grace)
    }

    /// How long a turn may take.
    pub fn turn_timeout(&self) -> Option<Duration> {
        self.duration(Key::TurnTimeout)
    }

    /// How long the agent may be silent.
    pub fn idle_timeout(&self) -> Option<Duration> {
        self.duration(Key::IdleTimeout)
    }

    /// How long a check may take.
    pub fn check_timeout(&self) -> Option<Duration> {
        self.duration(Key::CheckTimeout)
    }

    /// Whether the workspace is recorded.
    pub fn record(&self) -> bool {
        *self.get(Key::Record) == Value::Switch(true)
    }

    /// The size of the largest file that is recorded.
    pub fn record_file_bytes(&self) -> u64 {
        self.megabytes(Key::RecordFileMegabytes)
    }

    /// The size to which the record of one workspace may grow.
    pub fn record_store_bytes(&self) -> u64 {
        self.megabytes(Key::RecordStoreMegabytes)
    }

    /// How the workspace is scored, if it is; or how the settings for that contradict each other.
    pub fn aim(&self) -> Result<Option<Aim>, &'static str> {
        let target = self.text(Key::Target);
        let min_gain = self.text(Key::MinGain);
        let aim = match (self.text(Key::Maximize), self.text(Key::Minimize)) {
            (Some(command), None) => Aim::new(command, Direction::Maximize),
            (None, Some(command)) => Aim::new(command, Direction::Minimize),
            (Some(_), Some(_)) => {
                return Err(
                    "a Goal has one score: drop --maximize or --minimize, or give it as \"\"",
                );
            }
            (None, None) if target.or(min_gain).is_some() => {
                return Err("--target and --min-gain need a score: add --maximize or --minimize");
            }
            (None, None) => return Ok(None),
        };
        if !self.record() {
            return Err("a Goal with a score undoes turns, so it needs the record: give --record");
        }
        let aim = aim.with_target(target.and_then(score::parse));
        Ok(Some(aim.with_min_gain(min_gain.and_then(score::parse_gain))))
    }

    /// How many blocks in a row by the Stop hook pause a Goal; at least 1.
    pub fn stop_hook_blocking_cap(&self) -> u32 {
        self.count(Key::StopHookBlockingCap).map_or(u32::MAX, NonZeroU32::get)
    }

    /// What becomes of a Goal that an agent suggests.
    pub fn model_proposed(&self) -> ModelProposed {
        self.text(Key::ModelProposed).and_then(ModelProposed::named).unwrap_or_default()
    }

    /// Any setting's value. It displays as it would be typed, and serializes as a file holds it.
    #[doc(hidden)]
    pub fn value(&self, key: Key) -> impl Display + Serialize {
        self.get(key)
    }

    /// The highest source that set `key`.
    #[doc(hidden)]
    pub fn origin(&self, key: Key) -> &Origin {
        &self.entries[key as usize].1
    }

    /// What was ignored in the files. A host should show these.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// JSON for a Goal to keep, so that it goes on the same way whatever later happens to files
    /// and environment. [`Layer::from_remembered`] reads it.
    #[doc(hidden)]
    pub fn remember(&self) -> String {
        self.to_json(|key| self.is_remembered(key))
    }

    pub(crate) fn to_json(&self, keeps: impl Fn(Key) -> bool) -> String {
        let kept = Key::ALL.iter().copied().filter(|&key| keeps(key));
        let mut json: serde_json::Value =
            kept.map(|key| (key.name(), self.get(key).to_json())).collect();
        json.sort_all_objects();
        json.to_string()
    }

    fn is_remembered(&self, key: Key) -> bool {
        match key {
            _ if Key::SESSION.contains(&key) => {
                matches!(self.origin(key), Origin::Flag | Origin::Remembered)
            }
            // A Goal that was set without an agent takes the one that is configured later.
            _ if Key::AGENTS.contains(&key) => !self.get(key).is_empty(),
            Key::AgentArgs | Key::Model => self.agent().is_some() || !self.get(key).is_empty(),
            _ => true,
        }
    }

    /// Raises the default no-progress limit for a Goal with a score, since gains come seldom. A
    /// limit that any source has set is left alone.
    pub(crate) fn allow_for_a_score(&mut self) {
        let has_score = self.text(Key::Maximize).or(self.text(Key::Minimize)).is_some();
        let (limit, origin) = &mut self.entries[Key::NoProgressLimit as usize];
        if has_score && *origin == Origin::Default {
            *limit = Value::Count(NonZeroU32::new(goal_core::limits::DEFAULT_PLATEAU_TURNS));
        }
    }

    pub(crate) fn overlay(&mut self, layer: Layer, origin: &Origin) {
        if let Some((key, value)) = layer.agent() {
            self.make_way_for_agent(key, value);
        }
        for (key, value) in layer.values {
            let value = match (origin, key.kind(), value) {
                (Origin::Workspace(_), _, value) => self.admit_from_workspace(key, value),
                // Trust takes away no protection of the user's own, and no allowance.
                (
                    Origin::TrustedWorkspace(_),
                    Kind::Globs | Kind::Paths | Kind::Variables,
                    Value::List(more),
                ) => Ok(self.with_more(key, &more)),
                // Whoever allows one more path still wants the others.
                (Origin::Flag, Kind::Paths | Kind::Variables, Value::List(more))
                    if !more.is_empty() =>
                {
                    Ok(self.with_more(key, &more))
                }
                (.., value) => Ok(value),
            };
            match value {
                Ok(value) => self.entries[key as usize] = (value, origin.clone()),
                Err(problem) => self.warnings.push(problem.at(origin).into()),
            }
        }
    }

    /// Forgets the agent of the lower layers, and the arguments and the model that were meant for another.
    fn make_way_for_agent(&mut self, key: Key, value: &Value) {
        // Arguments given with no agent were meant for the known agent on PATH.
        let same = self.get(key) == value || (self.agent().is_none() && key == Key::Agent);
        let for_another: &[Key] = if same { &[] } else { &[Key::AgentArgs, Key::Model] };
        for &key in Key::AGENTS.iter().chain(for_another) {
            self.entries[key as usize] = (key.default_value(), Origin::Default);
        }
    }

    /// What `key` becomes when a workspace's file, on top of these settings, asks for `wanted`.
    pub(crate) fn admit_from_workspace(&self, key: Key, wanted: Value) -> Result<Value, Problem> {
        let current = self.get(key);
        match (key.workspace_rule(), wanted) {
            (WorkspaceRule::Never, _) => Err(Problem::NotFromWorkspace(key)),
            (WorkspaceRule::Tighten, wanted) if wanted.is_looser_than(current) => {
                Err(Problem::Loosens { key, wanted, limit: current.clone() })
            }
            (WorkspaceRule::Add, Value::List(more)) => Ok(self.with_more(key, &more)),
            (_, wanted) => Ok(wanted),
        }
    }

    fn with_more(&self, key: Key, more: &[String]) -> Value {
        let mut seen = HashSet::new();
        let items = self.list(key).iter().chain(more).filter(|item| seen.insert(*item));
        Value::List(items.cloned().collect())
    }

    pub(crate) fn get(&self, key: Key) -> &Value {
        &self.entries[key as usize].0
    }

    pub(crate) fn text(&self, key: Key) -> Option<&str> {
        if let Value::Text(text) = self.get(key) { text.as_deref() } else { None }
    }

    fn list(&self, key: Key) -> &[String] {
        if let Value::List(items) = self.get(key) { items } else { &[] }
    }

    fn count(&self, key: Key) -> Option<NonZeroU32> {
        if let Value::Count(count) = self.get(key) { *count } else { None }
    }

    fn megabytes(&self, key: Key) -> u64 {
        self.count(key).map_or(u64::MAX, |count| u64::from(count.get()) * 1_000_000)
    }

    fn duration(&self, key: Key) -> Option<Duration> {
        if let Value::Duration(duration) = self.get(key) { *duration } else { None }
    }
}

fn holds_commands(key: &Key) -> bool {
    matches!(
        key.kind(),
        Kind::Program | Kind::Command | Kind::Delegate { .. } | Kind::Commands | Kind::Arguments
    )
}
