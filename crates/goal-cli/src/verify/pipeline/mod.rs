//! Makes a failure anywhere in a check's pipeline fail that pipeline.
//!
//! `set -o pipefail` will not do: Debian's `sh` lacks it, and it also fails a producer that `head`
//! has cut off. So each stage is wrapped, in plain `sh`, to report its own status.

mod syntax;
#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::fmt::Write;

use goal_core::text;

use self::syntax::{Pipeline, pipelines};

/// The status of a process that wrote to a pipe which nobody reads any more.
const BROKEN_PIPE: u8 = 128 + 13;

/// A script that does as `command` does, but for that. `None` if it needs no change, or cannot have it.
pub fn exposing_failures(command: &str) -> Option<String> {
    let mut insertions: Vec<(usize, String)> = Vec::new();
    for pipeline in wrappable(command)?.iter().filter(|pipeline| !pipeline.is_question) {
        let stages: Vec<&str> = pipeline.stages.iter().map(|it| &command[it.clone()]).collect();
        for (number, stage) in pipeline.stages.iter().enumerate() {
            let (before, after) = wrapping(&stages, number);
            insertions.extend([(stage.start, before), (stage.end, after)]);
        }
    }
    // A bracket parts each stage from those within it, so no two pipelines insert at one place.
    insertions.sort_by_key(|(at, _)| *at);
    let (mut script, mut done) = (String::new(), 0);
    for (at, words) in &insertions {
        script.extend([&command[done..*at], words]);
        done = *at;
    }
    (done > 0).then(|| script + &command[done..])
}

/// Whether `command` seems to have a pipeline that [`exposing_failures`] cannot reach.
pub fn may_hide_failure(command: &str) -> bool {
    let has_pipe = |text: &str| text.replace("||", "").contains('|');
    let in_another_shell = command.split_once("sh -c ").is_some_and(|(_, rest)| {
        shlex::Shlex::new(rest).next().is_some_and(|script| has_pipe(&script))
    });
    has_pipe(command)
        && !command.contains("pipefail")
        && (in_another_shell || wrappable(command).is_none())
}

/// Whether some of what a program of `command` prints may be left out by the next.
pub fn filters_output(command: &str) -> bool {
    let filters = |pipeline: &Pipeline| {
        let mut consumers = pipeline.stages[1..].iter().map(|stage| &command[stage.clone()]);
        let prints_nothing = consumers.clone().next_back().is_some_and(|it| greps_with(it, 'q'));
        !prints_nothing && consumers.any(|stage| !matches!(program(stage), "tee" | "cat"))
    };
    pipelines(command).map_or_else(|| command.contains(" | "), |all| all.iter().any(filters))
}

fn wrappable(command: &str) -> Option<Vec<Pipeline>> {
    // The wrapping takes two descriptors, and starts each stage with a status of its own.
    let uses_ours = ["8>", "9>", "8<", "9<", "&8", "&9"].iter().any(|it| command.contains(it));
    let found = pipelines(command).filter(|_| cfg!(unix) && !uses_ours)?;
    let mut stages = found.iter().flat_map(|pipeline| &pipeline.stages);
    let reads_last_status = |stage: &str| !stage.starts_with(['(', '{']) && stage.contains("$?");
    (!stages.any(|stage| reads_last_status(&command[stage.clone()]))).then_some(found)
}

/// What goes before and after one stage, on its own line, so that the shell's messages still fit.
///
/// Each writes an assignment of its status to descriptor 8, while 9 keeps the real stdout. One that
/// may stop reading early then looks whether its input had more: only then were those before it
/// cut off, and that can end a program with any status.
fn wrapping(stages: &[&str], number: usize) -> (String, String) {
    let mut report = format!(r#"echo "goal_status_{number}=$?" >&8"#);
    // `tail -f` may never write again, and notices by itself that its reader is gone.
    let follows = |stage: &&str| stage.contains("tail ") && stage.to_lowercase().contains(" -f");
    if number > 0 && stops_early(stages[number]) {
        let has_more = match stages[..number].iter().any(follows) {
            true => "true",
            false => r#"[ "$(dd bs=1 count=1 2>/dev/null | wc -c)" -eq 1 ]"#,
        };
        _ = write!(report, "; if {has_more}; then echo goal_cut_{number}=1 >&8; fi");
    }
    let opening = if number == 0 { r#"( exec 9>&1; eval "$(exec 8>&1 >&9 9>&-; "# } else { "" };
    let closing = if number + 1 == stages.len() {
        format!(r#" )"; {} )"#, conclusion(stages))
    } else {
        String::new()
    };
    (format!("{opening}( trap '{report}' EXIT; ( exec 8>&-; "), format!(" ) ){closing}"))
}

/// Exits as the last stage that failed by itself did.
fn conclusion(stages: &[&str]) -> String {
    let last = stages.len() - 1;
    let mut script =
        format!(r#"[ "${{goal_status_{last}-1}}" = 0 ] || exit "${{goal_status_{last}-1}}""#);
    for (number, stage) in stages[..last].iter().enumerate().rev() {
        let status = format!("${{goal_status_{number}-1}}");
        let cuts: String = (number + 1..=last).map(|it| format!("${{goal_cut_{it}-}}")).collect();
        let message = format!("(in a pipeline, `{}` failed)", text::one_line(stage, 80));
        let message = message.replace('\'', r"'\''");
        _ = write!(
            script,
            r#"; [ "{status}" = 0 ] || [ "{status}" = {BROKEN_PIPE} ] || [ "{cuts}" ] || {{ printf '%s\n' '{message}' >&2; exit "{status}"; }}"#
        );
    }
    script
}

fn program(stage: &str) -> &str {
    let word = stage.split_whitespace().find(|word| !word.contains('=')).unwrap_or_default();
    word.rsplit('/').next().unwrap_or(word)
}

fn stops_early(stage: &str) -> bool {
    program(stage) == "head" || ['q', 'm', 'l'].into_iter().any(|it| greps_with(stage, it))
}

/// Whether `stage` is a grep with this short option, or with its long form.
fn greps_with(stage: &str, letter: char) -> bool {
    let long: &[&str] =
        if letter == 'q' { &["quiet", "silent"] } else { &["max-count", "files-with"] };
    let is_option = |word: &str| match word.strip_prefix("--") {
        Some(name) => long.iter().any(|it| name.starts_with(it)),
        None => word.starts_with('-') && word.contains(letter),
    };
    matches!(program(stage), "grep" | "egrep" | "fgrep" | "rg")
        && stage.split_whitespace().any(is_option)
}
