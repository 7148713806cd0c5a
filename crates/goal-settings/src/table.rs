//! The table of settings. Adding one takes a row here and a getter on `Settings`.

use std::fmt;
use std::time::Duration;

use goal_core::Budget;
use goal_core::limits::{
    DEFAULT_HOOK_BLOCKING_CAP, DEFAULT_NO_PROGRESS_LIMIT, MAX_HOOK_BLOCKING_CAP,
    MAX_NO_PROGRESS_LIMIT,
};

use crate::choices::{AgentName, Delegate, ModelProposed, Permissions};
use crate::kind::Kind;
use crate::value::OFF;

const ON: &str = "on";
const MAX_SESSION_TURNS: u32 = 1_000_000;
const MAX_PASSES: u32 = 1_000;
const HALF_AN_HOUR: Option<Duration> = Some(Duration::from_mins(30));

/// What a workspace's file, which may come from a stranger's repository, can do with a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WorkspaceRule {
    /// Set any value.
    Free,
    /// Lower the limit that applies without it.
    Tighten,
    /// Add to the list.
    Add,
    /// Nothing.
    Never,
}

impl fmt::Display for WorkspaceRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Free => "may set it",
            Self::Tighten => "may only lower it, unless it is trusted",
            Self::Add => "may only add to it",
            Self::Never => "may not set it, unless it is trusted",
        })
    }
}

pub(crate) struct Row {
    pub(crate) name: &'static str,
    pub(crate) flag: Option<&'static str>,
    pub(crate) env: &'static str,
    pub(crate) about: &'static str,
    pub(crate) kind: Kind,
    pub(crate) workspace: WorkspaceRule,
}

macro_rules! settings {
    ($(
        #[doc = $about:literal]
        $variant:ident($name:literal, $flag:expr, $env:literal, $workspace:ident) = $kind:expr;
    )+) => {
        /// A setting.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Key {
            $(#[doc = $about] $variant,)+
        }

        impl Key {
            /// Every setting, in the order in which help lists them.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            pub(crate) const fn row(self) -> Row {
                match self {
                    $(Self::$variant => Row {
                        name: $name,
                        flag: $flag,
                        env: $env,
                        about: $about,
                        kind: $kind,
                        workspace: WorkspaceRule::$workspace,
                    },)+
                }
            }
        }
    };
}

settings! {
    /// The agent to run; when none is named, the one found on PATH.
    Agent("run.agent", Some("agent"), "GOAL_AGENT", Never) =
        Kind::Choice { names: AgentName::NAMES, default: None };
    /// The model for a named agent, as that agent spells it.
    Model("run.model", Some("model"), "GOAL_MODEL", Never) = Kind::Name;
    /// Use this Agent Client Protocol program as the agent.
    Acp("run.acp", Some("acp"), "GOAL_ACP", Never) = Kind::Program;
    /// Use this shell command as the agent: it runs once a turn, with the prompt on stdin.
    Exec("run.exec", Some("exec"), "GOAL_EXEC", Never) = Kind::Program;
    /// Arguments for the agent; on a command line, whatever follows `--`.
    AgentArgs("run.agentArgs", None, "GOAL_AGENT_ARGS", Never) = Kind::Arguments;
    /// What the agent may do unasked: as it is configured, edit the workspace, or run commands too.
    Permissions("run.permissions", Some("permissions"), "GOAL_PERMISSIONS", Never) =
        Kind::Choice { names: Permissions::NAMES, default: Some(Permissions::Default.as_str()) };
    /// Another agent that takes over at a plan limit or a lasting outage.
    Fallback("run.fallback", Some("fallback"), "GOAL_FALLBACK", Never) = Kind::Agents;
    /// Start a new conversation each turn, given your messages and an account of earlier turns.
    Fresh("run.fresh", Some("fresh"), "GOAL_FRESH", Free) = Kind::Switch;
    /// Work in a separate checkout on a new branch, and leave your own files, index and branch alone.
    Worktree("run.worktree", Some("worktree"), "GOAL_WORKTREE", Never) = Kind::Switch;
    /// Run this once in a new worktree to prepare it, such as `npm ci`.
    Setup("run.setup", Some("setup"), "GOAL_SETUP", Never) = Kind::Command;
    /// Run this once before a worktree is removed, to undo what the setup made outside it.
    Teardown("run.teardown", Some("teardown"), "GOAL_TEARDOWN", Never) = Kind::Command;
    /// Keep the machine from sleeping while a run is active.
    KeepAwake("run.keepAwake", Some("keep-awake"), "GOAL_KEEP_AWAKE", Never) = Kind::SwitchedOn;

    /// Run the agent, the checks and the setup in a sandbox.
    Sandbox("run.sandbox", Some("sandbox"), "GOAL_SANDBOX", Never) = Kind::SwitchedOn;
    /// A file, folder or socket that may be written from the sandbox.
    AllowWrite("run.allowWrite", Some("allow-write"), "GOAL_ALLOW_WRITE", Never) = Kind::Paths;
    /// A hidden file or folder that may be read from the sandbox.
    AllowRead("run.allowRead", Some("allow-read"), "GOAL_ALLOW_READ", Never) = Kind::Paths;
    /// A variable with a credential that is passed into the sandbox.
    AllowEnv("run.allowEnv", Some("allow-env"), "GOAL_ALLOW_ENV", Never) = Kind::Variables;
    /// Let the sandbox reach only these hosts and the agent's provider.
    Network("run.network", Some("network"), "GOAL_NETWORK", Never) = Kind::Hosts;

    /// Run this after every turn; once it passes, completion is proposed.
    Until("run.until", Some("until"), "GOAL_UNTIL", Never) = Kind::Command;
    /// A command that must pass before completion is accepted.
    Checks("run.checks", Some("check"), "GOAL_CHECK", Never) = Kind::Commands;
    /// Files that must be unchanged at completion.
    Protect("run.protect", Some("protect"), "GOAL_PROTECT", Add) = Kind::Globs;
    /// Files that must be unchanged at completion, and that no new file may join.
    Freeze("run.freeze", Some("freeze"), "GOAL_FREEZE", Add) = Kind::Globs;
    /// Files that are tests, beside those that the usual names mark.
    Tests("run.tests", Some("tests"), "GOAL_TESTS", Add) = Kind::Globs;
    /// A check whose command and output are kept from the agent.
    HiddenChecks("run.hiddenChecks", Some("hidden-check"), "GOAL_HIDDEN_CHECK", Never) =
        Kind::Commands;
    /// How many times in a row every check must pass.
    Passes("run.passes", Some("passes"), "GOAL_PASSES", Never) =
        Kind::Count { max: MAX_PASSES, default: Some(1) };
    /// Pause instead of completing as unverified.
    Strict("run.strict", Some("strict"), "GOAL_STRICT", Never) = Kind::Switch;
    /// Run the checks before the first turn, to compare later runs with.
    Baseline("run.baseline", Some("baseline"), "GOAL_BASELINE", Never) = Kind::SwitchedOn;
    /// Raise no doubt when tests are removed, skipped or changed, or when none runs.
    AllowFewerTests("run.allowFewerTests", Some("allow-fewer-tests"), "GOAL_ALLOW_FEWER_TESTS", Never) =
        Kind::Switch;
    /// Take a check that exits with 0 as proof, whatever its output and the tests show.
    TrustExitStatus("run.trustExitStatus", Some("trust-exit-status"), "GOAL_TRUST_EXIT_STATUS", Never) =
        Kind::Switch;
    /// Who weighs the evidence for a proposal; unless set, the agent, or nobody for an exec command.
    Judge("run.judge", Some("judge"), "GOAL_JUDGE", Never) = Kind::Delegate { default: None };
    /// Who summarises older evidence once there is more than the judge can read.
    Checkpoints("run.checkpoints", Some("checkpoints"), "GOAL_CHECKPOINTS", Never) =
        Kind::Delegate { default: Some(Delegate::NONE) };
    /// Run this each time the Goal stops, with the status JSON on stdin.
    OnStop("run.onStop", Some("on-stop"), "GOAL_ON_STOP", Never) = Kind::Command;
    /// Run this at each stop, at a plan's end and when a question waits, with a few lines on stdin.
    Notify("run.notify", Some("notify"), "GOAL_NOTIFY", Never) = Kind::Command;

    /// Keep only the turns that raise the last number that this command prints.
    Maximize("run.maximize", Some("maximize"), "GOAL_MAXIMIZE", Never) = Kind::Command;
    /// Keep only the turns that lower the last number that this command prints.
    Minimize("run.minimize", Some("minimize"), "GOAL_MINIMIZE", Never) = Kind::Command;
    /// Complete the Goal once the best score reaches this.
    Target("run.target", Some("target"), "GOAL_TARGET", Never) = Kind::Score;
    /// The least by which a score must beat the best.
    MinGain("run.minGain", Some("min-gain"), "GOAL_MIN_GAIN", Never) = Kind::Gain;

    /// Tokens that a Goal may use, its judge's included, before it hands off.
    TokenBudget("model.goalTokenBudget", Some("max-tokens"), "GOAL_MAX_TOKENS", Tighten) =
        Kind::Budget(Budget::Tokens);
    /// Turns that a Goal may take before it hands off.
    MaxTurns("model.goalMaxTurns", Some("max-turns"), "GOAL_MAX_TURNS", Tighten) =
        Kind::Budget(Budget::Turns);
    /// Minutes that a Goal may be active before it hands off.
    MaxActiveMinutes("model.goalMaxActiveMinutes", Some("max-minutes"), "GOAL_MAX_MINUTES", Tighten) =
        Kind::Budget(Budget::Time);
    /// US dollars, as the agent reports them, that a Goal may cost before it hands off.
    MaxCostUsd("model.goalMaxCostUsd", Some("max-cost"), "GOAL_MAX_COST", Tighten) =
        Kind::Budget(Budget::Cost);
    /// How far past a ceiling a turn may go, in percent of the budget; unless set, 10, or off for an exec command.
    Overrun("run.overrun", Some("overrun"), "GOAL_OVERRUN", Tighten) = Kind::Overrun;
    /// US dollars for a million tokens, to estimate the cost of an agent that states none.
    Prices("model.prices", Some("price"), "GOAL_PRICE", Never) = Kind::Prices;
    /// Warn an agent that repeats itself, then end its turn.
    LoopGuard("run.loopGuard", Some("loop-guard"), "GOAL_LOOP_GUARD", Never) =
        Kind::Choice { names: &[ON, OFF], default: Some(ON) };
    /// Pause after this many turns in a row without progress; with a score, the default is 10.
    NoProgressLimit("run.noProgressLimit", Some("no-progress-limit"), "GOAL_NO_PROGRESS_LIMIT", Tighten) =
        Kind::Count { max: MAX_NO_PROGRESS_LIMIT, default: Some(DEFAULT_NO_PROGRESS_LIMIT) };
    /// How many turns `goal say` may start in one run.
    MaxSessionTurns("model.maxSessionTurns", Some("max-session-turns"), "GOAL_MAX_SESSION_TURNS", Tighten) =
        Kind::Count { max: MAX_SESSION_TURNS, default: None };

    /// Cancel a turn that is still running this long after a budget ran out.
    Grace("run.grace", Some("grace"), "GOAL_GRACE", Tighten) =
        Kind::Duration { min: Duration::ZERO, default: None };
    /// Cancel a turn that takes longer than this.
    TurnTimeout("run.turnTimeout", Some("turn-timeout"), "GOAL_TURN_TIMEOUT", Tighten) =
        Kind::timeout(None);
    /// Cancel a turn when the agent has been silent for this long.
    IdleTimeout("run.idleTimeout", Some("idle-timeout"), "GOAL_IDLE_TIMEOUT", Tighten) =
        Kind::timeout(HALF_AN_HOUR);
    /// Fail a check that takes longer than this.
    CheckTimeout("run.checkTimeout", Some("check-timeout"), "GOAL_CHECK_TIMEOUT", Tighten) =
        Kind::timeout(HALF_AN_HOUR);

    /// Record the workspace around every turn, for `goal diff` and `goal undo`.
    Record("run.record", Some("record"), "GOAL_RECORD", Never) = Kind::SwitchedOn;
    /// A file of more megabytes than this is left out of the record.
    RecordFileMegabytes("record.maxFileMegabytes", None, "GOAL_RECORD_MAX_FILE_MEGABYTES", Never) =
        Kind::Count { max: 2_000, default: Some(50) };
    /// The megabytes that the record of one workspace may take.
    RecordStoreMegabytes("record.maxStoreMegabytes", None, "GOAL_RECORD_MAX_STORE_MEGABYTES", Never) =
        Kind::Count { max: 1_000_000, default: Some(5_000) };

    /// Pause once the Stop hook has kept an agent from stopping this many times in a row.
    StopHookBlockingCap("stopHookBlockingCap", None, "GOAL_STOP_HOOK_BLOCKING_CAP", Tighten) =
        Kind::Count { max: MAX_HOOK_BLOCKING_CAP, default: Some(DEFAULT_HOOK_BLOCKING_CAP) };
    /// Whether an agent may suggest a Goal for you to approve.
    ModelProposed("goals.modelProposed", None, "GOAL_MODEL_PROPOSED", Never) =
        Kind::Choice { names: ModelProposed::NAMES, default: Some(ModelProposed::AlwaysAsk.as_str()) };
}

impl Key {
    /// The alternative ways to name the agent.
    pub(crate) const AGENTS: [Self; 3] = [Self::Agent, Self::Acp, Self::Exec];

    /// These describe the user's sessions, not one Goal, so a Goal keeps only a flag's value.
    pub(crate) const SESSION: [Self; 6] = [
        Self::KeepAwake,
        Self::MaxSessionTurns,
        Self::StopHookBlockingCap,
        Self::ModelProposed,
        Self::RecordFileMegabytes,
        Self::RecordStoreMegabytes,
    ];
}
