//! What the settings say of checks: which there are, how they are weighed, and what the user and
//! the agent are told of them.

use goal_core::{Check, Goal, Judging, Scrutiny, Standard, Verification, plan, text};
use goal_settings::{AgentChoice, Delegate, Settings};

use super::config::Config;
use crate::verify;
use crate::verify::suite::{Role, scripts_behind};
use crate::workspace::covered_by;

const ON_TESTS: &str = "You may add tests, but those that exist must pass as they are, unless the \
    objective changes what they expect. Give new behaviour a test that fails without your change.";

/// Every check that must pass, in the order in which they run.
pub fn all(settings: &Settings) -> Vec<Check> {
    with_hidden(shown(settings), settings)
}

fn with_hidden<'a>(shown: impl Iterator<Item = &'a str>, settings: &Settings) -> Vec<Check> {
    let shown = shown.map(Check::new);
    let mut checks = Vec::new();
    for check in shown.chain(settings.hidden_checks().iter().map(Check::hidden)) {
        if !checks.contains(&check) {
            checks.push(check);
        }
    }
    checks
}

fn shown(settings: &Settings) -> impl Iterator<Item = &str> {
    settings.checks().iter().map(String::as_str).chain(settings.until())
}

/// Tells whether a path says how the work is built or checked, and no glob protects it.
pub fn is_open_configuration<'a>(config: &'a Config) -> impl Fn(&str) -> bool + 'a {
    let Config { folder, settings, .. } = config;
    let is_protected = covered_by(folder, &[settings.protect(), settings.freeze()].concat());
    let scripts: Vec<String> = shown(settings).flat_map(|it| scripts_behind(folder, it)).collect();
    move |path| {
        let is_run = scripts.iter().any(|script| script == path);
        let is_goals_own = path.ends_with(".goal/settings.json");
        (is_run || is_goals_own || Role::of(path).is_configuration()) && !is_protected(path)
    }
}

/// The judge that was named, or else `agent`.
pub(super) fn judge(settings: &Settings, agent: Option<&AgentChoice>) -> Delegate {
    settings.judge().unwrap_or(match agent {
        // A bare command cannot be told to change nothing, nor be relied on to read a prompt.
        Some(AgentChoice::Exec(_)) | None => Delegate::None,
        Some(_) => Delegate::Agent,
    })
}

/// `--until` and a score's target take the place of a judge that nobody named.
pub(super) fn judging(settings: &Settings, judge: &Delegate, task: &Verification) -> Judging {
    let is_measured = settings.until().is_some() || task.reached_target().is_some();
    match judge {
        Delegate::None => Judging::Never,
        _ if is_measured && settings.judge().is_none() => Judging::OnDoubt,
        _ => Judging::Always,
    }
}

pub(super) fn standard(settings: &Settings, judging: Judging) -> Standard {
    let standard = Standard::new(all(settings), judging).scrutiny(scrutiny(settings));
    standard.passes(settings.passes()).strict(settings.strict()).comparing_tests()
}

/// `--until` is the finish line, so a new best need not pass it yet.
pub(super) fn standard_for_best(settings: &Settings) -> Standard {
    let checks = with_hidden(settings.checks().iter().map(String::as_str), settings);
    let standard = Standard::new(checks, Judging::Never).scrutiny(scrutiny(settings));
    standard.passes(settings.passes()).comparing_tests()
}

fn scrutiny(settings: &Settings) -> Scrutiny {
    if settings.trust_exit_status() { Scrutiny::None } else { scrutiny_of_landed(settings) }
}

/// A task's trust in its own exit statuses does not extend to other tasks' checks.
pub(super) fn scrutiny_of_landed(settings: &Settings) -> Scrutiny {
    if settings.allow_fewer_tests() { Scrutiny::IgnoringCounts } else { Scrutiny::Full }
}

/// The checks that have verified `goal`, as its plan keeps them.
pub(super) fn to_land(settings: &Settings, goal: &Goal) -> Vec<plan::Check> {
    let with_terms = |check: Check| plan::Check {
        command: check.command().to_owned(),
        hidden: check.is_hidden(),
        timeout: settings.check_timeout(),
        passes: settings.passes(),
        trust_exit_status: settings.trust_exit_status(),
        tests: goal.tests_of(&check),
    };
    all(settings).into_iter().map(with_terms).collect()
}

/// The paragraphs that tell the agent how its work will be checked.
pub(super) fn guidance(settings: &Settings) -> Vec<String> {
    let times = match settings.passes() {
        1 => String::new(),
        passes => format!(" {passes} times in a row"),
    };
    let has_score = matches!(settings.aim(), Ok(Some(_)));
    let accepted = match settings.until() {
        None if has_score => format!("A turn is kept only if these commands pass{times}"),
        _ => format!("Completion is accepted only once these commands pass{times}"),
    };
    let protected = "Existing files that match these patterns must not be changed or deleted";
    let frozen = "No file that matches these patterns may be added, changed or deleted";
    let paragraphs = [
        (&*accepted, "checks", Vec::from_iter(shown(settings)).join("\n")),
        (protected, "protected", settings.protect().join("\n")),
        (frozen, "frozen", settings.freeze().join("\n")),
    ];
    let paragraphs = paragraphs.into_iter().filter(|(.., lines)| !lines.is_empty());
    let paragraphs =
        paragraphs.map(|(lead, label, lines)| format!("{lead}:\n{}", text::fenced(label, &lines)));
    let compares_tests = shown(settings).next().is_some() && scrutiny(settings) == Scrutiny::Full;
    paragraphs.chain(compares_tests.then(|| ON_TESTS.to_owned())).collect()
}

/// What the user should know when they give these settings.
pub(super) fn warnings(settings: &Settings) -> Vec<String> {
    let checks = all(settings);
    let mut warnings = Vec::new();
    for command in checks.iter().map(Check::command).filter(|_| !settings.trust_exit_status()) {
        let name = text::one_line(command, 200);
        if verify::may_hide_failure(command) {
            warnings.push(format!(
                "a failure inside a pipeline of `{name}` may go unseen; run it with `bash -o pipefail`"
            ));
        }
        let counts_in_parts = ["cargo test", "go test"].iter().any(|it| command.contains(it));
        if counts_in_parts && verify::filters_output(command) {
            warnings.push(format!(
                "the tests of `{name}` cannot be counted through its pipe; drop that, since long \
                 output is shortened anyway"
            ));
        }
    }
    let has_no_judge = judge(settings, settings.agent().as_ref()) == Delegate::None;
    let has_no_score = settings.aim() == Ok(None);
    if settings.strict() && checks.is_empty() && has_no_judge && has_no_score {
        warnings.push("with neither a check nor a judge, --strict lets the Goal only pause".into());
    }
    warnings
}
