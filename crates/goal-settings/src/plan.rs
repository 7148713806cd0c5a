//! What a plan's file, which may come from a stranger's repository, can do with each setting.
//!
//! This module serves the `goal` command, and is no part of the stable interface.

use crate::choices::{AgentChoice, Delegate, Permissions};
use crate::error::Error;
use crate::key::Arity;
use crate::layer::Layer;
use crate::origin::Origin;
use crate::settings::Settings;
use crate::table::{Key, WorkspaceRule};
use crate::value::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rule {
    Set,
    Add,
    Lower,
    /// Set it where the user has not. A limit of the user's may be lowered.
    FillIn,
    /// Only `agent` or `none`, and only where the user has not chosen.
    NameNoCommand,
    /// Only what allows no more than the user does.
    Narrow,
    Never,
}

/// A plan is trusted as far as a workspace's file, and to say how its own tasks are checked.
/// So a setting that is not named here can neither run a command nor loosen anything.
fn rule(key: Key) -> Rule {
    match (key, key.workspace_rule()) {
        (Key::Until | Key::Setup | Key::Teardown | Key::Model, _) => Rule::Set,
        (Key::Maximize | Key::Minimize | Key::Target | Key::MinGain, _) => Rule::Set,
        (Key::Checks | Key::HiddenChecks, _) => Rule::Add,
        (Key::Passes | Key::Strict | Key::Baseline | Key::LoopGuard, _) => Rule::FillIn,
        (Key::AllowFewerTests | Key::TrustExitStatus, _) => Rule::FillIn,
        (Key::Judge | Key::Checkpoints, _) => Rule::NameNoCommand,
        (Key::Permissions, _) => Rule::Narrow,
        (Key::NoProgressLimit | Key::IdleTimeout | Key::CheckTimeout, _) => Rule::FillIn,
        (Key::OnStop | Key::Notify, _) => Rule::FillIn,
        _ if key.budget().is_some() => Rule::FillIn,
        (_, WorkspaceRule::Free) => Rule::Set,
        (_, WorkspaceRule::Tighten) => Rule::Lower,
        (_, WorkspaceRule::Add) => Rule::Add,
        (_, WorkspaceRule::Never) => Rule::Never,
    }
}

/// Why a task's option does not apply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Objection {
    /// The value is none that the setting takes.
    #[error("{0}")]
    Invalid(String),
    /// It is not a plan's to choose.
    #[error("{0}")]
    Forbidden(String),
    /// The user's own choice stands. The task can run all the same.
    #[error("{0}")]
    Overruled(String),
}

/// The setting whose flag is most like `word`, and the likeness from 0 to 1.
pub fn nearest_flag(word: &str) -> Option<(Key, f64)> {
    let flags = Key::ALL.iter().copied().filter(|key| key.flag().is_some());
    flags.map(|key| (key, key.likeness(word))).max_by(|a, b| a.1.total_cmp(&b.1))
}

/// JSON of what was typed, now or earlier. [`Layer::from_remembered`] reads it.
pub fn typed(settings: &Settings) -> String {
    settings.to_json(|key| matches!(settings.origin(key), Origin::Flag | Origin::Remembered))
}

/// The settings in which `now` differs from `earlier`. Both are from [`Settings::remember`].
pub fn differences(earlier: &str, now: &str) -> Result<Layer, Error> {
    let earlier = Layer::from_remembered(earlier)?;
    let mut now = Layer::from_remembered(now)?;
    // Another agent would otherwise lose arguments that stayed the same.
    let is_other_agent = earlier.agent() != now.agent();
    now.values.retain(|key, value| {
        let before = earlier.values.get(key).cloned().unwrap_or_else(|| key.default_value());
        before != *value || (is_other_agent && matches!(key, Key::AgentArgs | Key::Model))
    });
    Ok(now)
}

/// Gives an `--exec` command the default overrun of other agents, so that a plan's total also stops
/// a command that is still running.
pub fn with_hard_ceilings(mut settings: Settings) -> Settings {
    let overrun = Value::Overrun(Some(settings.overrun(None)));
    let origin = settings.origin(Key::Overrun).clone();
    settings.overlay(Layer { values: [(Key::Overrun, overrun)].into() }, &origin);
    settings
}

/// The settings for a check that a plan has kept: they take that check's own timeout, and whether
/// its exit status is trusted.
pub fn for_check(settings: &Settings, check: &goal_core::plan::Check) -> Settings {
    let values = [
        (Key::CheckTimeout, Value::Duration(check.timeout)),
        (Key::TrustExitStatus, Value::Switch(check.trust_exit_status)),
    ];
    let mut settings = settings.clone();
    settings.overlay(Layer { values: values.into() }, &Origin::Flag);
    settings
}

/// For the revision of a task that has landed. Its score has been reached, and would only undo a
/// change that the reviewer asks for.
pub fn for_revision(mut task: Settings) -> Settings {
    let of_score = [Key::Maximize, Key::Minimize, Key::Target, Key::MinGain];
    task.overlay(
        Layer { values: of_score.map(|key| (key, key.default_value())).into() },
        &Origin::Flag,
    );
    task
}

/// For the agent that finishes a chore, whose finish line is that the branch's `checks` pass. It is
/// prepared as `like` is, unless the user's own settings have a setup.
pub fn for_chore(
    user: &Settings,
    like: Option<&Settings>,
    checks: &[goal_core::plan::Check],
) -> Settings {
    let mut commands: Vec<String> =
        checks.iter().filter(|it| !it.hidden).map(|it| it.command.clone()).collect();
    let of_one_task = [
        Key::HiddenChecks,
        Key::Protect,
        Key::Freeze,
        Key::Maximize,
        Key::Minimize,
        Key::Target,
        Key::MinGain,
        Key::Passes,
        Key::Strict,
    ];
    let mut layer = Layer { values: of_one_task.map(|key| (key, key.default_value())).into() };
    layer.values.extend([
        (Key::Until, Value::Text(commands.pop())),
        (Key::Checks, Value::List(commands)),
        // The files begin with conflicts, and tests come and go with the work of either side.
        (Key::Baseline, Value::Switch(false)),
        (Key::AllowFewerTests, Value::Switch(true)),
    ]);
    if let (Some(like), None) = (like, user.setup()) {
        layer.values.extend([Key::Setup, Key::Teardown].map(|key| (key, like.get(key).clone())));
    }
    let mut settings = user.clone();
    settings.overlay(layer, &Origin::Flag);
    settings
}

/// Whether each worker of a fleet decides this for itself.
pub fn is_the_workers(key: Key) -> bool {
    rule(key) == Rule::Never || matches!(key, Key::Permissions | Key::OnStop | Key::Notify)
}

/// The settings of a worker that allows everything, for a sender to try a plan against.
pub fn of_any_worker() -> Settings {
    let mut settings = Settings::default();
    let mut layer = Layer::new();
    _ = layer.set_text(Key::Permissions, "all");
    settings.overlay(layer, &Origin::Flag);
    settings
}

/// The sender's own `settings` that go to the workers, as JSON for [`with_sent`]. The error is a
/// setting that was given as a flag, although only the workers may decide it.
pub fn to_send(settings: &Settings) -> Result<String, Key> {
    let worker = of_any_worker();
    let is_taken = |key: Key| {
        let admitted = admit_value(&worker, &mut worker.clone(), key, settings.get(key).clone());
        !is_the_workers(key) && !matches!(admitted, Err(Objection::Forbidden(_)))
    };
    let stays_here = |key| matches!(key, Key::Notify | Key::KeepAwake);
    let is_refused =
        |key: &Key| *settings.origin(*key) == Origin::Flag && !is_taken(*key) && !stays_here(*key);
    match Key::ALL.iter().copied().find(is_refused) {
        Some(key) => Err(key),
        None => {
            Ok(settings.to_json(|key| *settings.origin(key) != Origin::Default && is_taken(key)))
        }
    }
}

/// A `worker`'s settings with what a sender has `sent`, which can do no more than a plan's file.
/// Also returns why any of that does not apply.
pub fn with_sent(worker: &Settings, sent: &str) -> Result<(Settings, Vec<Objection>), Error> {
    let mut settings = worker.clone();
    let values = Layer::from_remembered(sent)?.values.into_iter();
    let admit = |(key, value)| admit_value(worker, &mut settings, key, value).err();
    let objections = values.filter(|(key, _)| !is_the_workers(*key)).filter_map(admit).collect();
    Ok((settings, objections))
}

/// Whether the options `earlier` and `now` differ only in what each worker decides for itself.
pub fn differ_only_by_worker(earlier: &str, now: &str) -> Result<bool, Error> {
    Ok(differences(earlier, now)?
        .values
        .keys()
        .all(|key| is_the_workers(*key) || *key == Key::Model))
}

/// Gives `task` one option from a plan's file. `user` are the settings without any such option.
pub fn admit(user: &Settings, task: &mut Settings, key: Key, text: &str) -> Result<(), Objection> {
    refuse_key(user, key)?;
    let mut layer = Layer::new();
    layer.set_text(key, text).map_err(|error| Objection::Invalid(error.to_string()))?;
    layer.values.remove(&key).map_or(Ok(()), |wanted| admit_value(user, task, key, wanted))
}

fn forbidden(key: Key, what: &str) -> Objection {
    let flag = key.flag().unwrap_or(key.name());
    Objection::Forbidden(format!("a plan may not {what}; give --{flag} on the command line"))
}

/// Fails if no value of `key` could apply.
fn refuse_key(user: &Settings, key: Key) -> Result<(), Objection> {
    let flag = key.flag().unwrap_or(key.name());
    if key == Key::Worktree {
        return Err(Objection::Overruled("ignored: every task has a worktree".to_owned()));
    }
    if key == Key::Model && matches!(user.agent(), Some(AgentChoice::Exec(_) | AgentChoice::Acp(_)))
    {
        return Err(Objection::Overruled("ignored: only an --agent takes a model".to_owned()));
    }
    if rule(key) == Rule::Never {
        return Err(forbidden(key, &format!("set `{flag}`")));
    }
    Ok(())
}

fn admit_value(
    user: &Settings,
    task: &mut Settings,
    key: Key,
    wanted: Value,
) -> Result<(), Objection> {
    refuse_key(user, key)?;
    let flag = key.flag().unwrap_or(key.name());
    let given = user.get(key);
    let is_set_by_user = *user.origin(key) != Origin::Default;
    let overruled = || {
        Objection::Overruled(if is_set_by_user {
            format!("ignored: `{flag}` stays at your {given}")
        } else {
            format!("ignored: a plan may only lower `{flag}`")
        })
    };
    let is_limit = key.workspace_rule() == WorkspaceRule::Tighten;
    let value = match (rule(key), wanted) {
        (Rule::Add | Rule::Set, Value::List(more)) if key.arity() == Arity::Repeating => {
            let mut items =
                if let Value::List(items) = task.get(key) { items.clone() } else { vec![] };
            items.extend(more.into_iter().filter(|item| !items.contains(item)).collect::<Vec<_>>());
            Value::List(items)
        }
        (_, wanted) if wanted == *given => wanted,
        (Rule::Set, wanted) => wanted,
        (Rule::NameNoCommand, wanted)
            if !matches!(
                Delegate::from_text(wanted.to_json().as_str().unwrap_or_default()),
                Delegate::Agent | Delegate::None
            ) =>
        {
            return Err(forbidden(key, &format!("name a command as `{flag}`")));
        }
        (Rule::FillIn | Rule::NameNoCommand, wanted) if !is_set_by_user => wanted,
        (Rule::FillIn | Rule::Lower, wanted) if is_limit && !wanted.is_looser_than(given) => wanted,
        // An agent's own configuration may allow more than `edits`, or less.
        (Rule::Narrow, wanted) if user.permissions() == Permissions::All => wanted,
        (Rule::Narrow, _) => return Err(forbidden(key, "widen permissions")),
        _ => return Err(overruled()),
    };
    task.overlay(Layer { values: [(key, value)].into() }, &Origin::Flag);
    Ok(())
}
