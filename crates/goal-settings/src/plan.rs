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
    let (earlier, mut now) = (Layer::from_remembered(earlier)?, Layer::from_remembered(now)?);
    // Another agent would otherwise lose arguments that stayed the same.
    let is_other_agent = earlier.agent() != now.agent();
    now.values.retain(|key, value| {
        let before = earlier.values.get(key).cloned().unwrap_or_else(|| key.default_value());
        before != *value || (is_other_agent && matches!(key, Key::AgentArgs | Key::Model))
    });
    Ok(now)
}

/// A total must bind a running command too, so that gets the overrun of any other agent.
pub fn with_hard_ceilings(mut settings: Settings) -> Settings {
    let overrun = Value::Overrun(Some(settings.overrun(None)));
    let origin = settings.origin(Key::Overrun).clone();
    settings.overlay(Layer { values: [(Key::Overrun, overrun)].into() }, &origin);
    settings
}

/// For a check that a plan has kept, which has terms of its own.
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

/// Gives `task` one option from a plan's file. `user` are the settings without any such option.
pub fn admit(user: &Settings, task: &mut Settings, key: Key, text: &str) -> Result<(), Objection> {
    let flag = key.flag().unwrap_or(key.name());
    let forbidden = |what: &str| {
        Objection::Forbidden(format!("a plan may not {what}; give --{flag} on the command line"))
    };
    if key == Key::Worktree {
        return Err(Objection::Overruled("ignored: every task has a worktree".to_owned()));
    }
    if key == Key::Model && matches!(user.agent(), Some(AgentChoice::Exec(_) | AgentChoice::Acp(_)))
    {
        return Err(Objection::Overruled("ignored: only an --agent takes a model".to_owned()));
    }
    if rule(key) == Rule::Never {
        return Err(forbidden(&format!("set `{flag}`")));
    }
    let mut layer = Layer::new();
    layer.set_text(key, text).map_err(|error| Objection::Invalid(error.to_string()))?;
    let Some(wanted) = layer.values.remove(&key) else { return Ok(()) };

    let (given, is_users) = (user.get(key), *user.origin(key) != Origin::Default);
    let overruled = || {
        Objection::Overruled(match is_users {
            true => format!("ignored: `{flag}` stays at your {given}"),
            false => format!("ignored: a plan may only lower `{flag}`"),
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
        (Rule::NameNoCommand, _)
            if !matches!(Delegate::from_text(text), Delegate::Agent | Delegate::None) =>
        {
            return Err(forbidden(&format!("name a command as `{flag}`")));
        }
        (Rule::FillIn | Rule::NameNoCommand, wanted) if !is_users => wanted,
        (Rule::FillIn | Rule::Lower, wanted) if is_limit && !wanted.is_looser_than(given) => wanted,
        // An agent's own configuration may allow more than `edits`, or less.
        (Rule::Narrow, wanted) if user.permissions() == Permissions::All => wanted,
        (Rule::Narrow, _) => return Err(forbidden("widen permissions")),
        _ => return Err(overruled()),
    };
    layer.values.insert(key, value);
    task.overlay(layer, &Origin::Flag);
    Ok(())
}
