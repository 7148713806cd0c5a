//! Makes a failure anywhere in a check's pipeline fail that pipeline.
//!
//! `set -o pipefail` will not do: Debian's `sh` lacks it, and it also fails a producer that `head`
//! has cut off. So each stage is wrapped, in plain `sh`, to report its own status.
//!
//! The user's text stays as it is, and is put in nothing but groups and subshells. Inside quotes or `$(…)`,
//! bash 3.2 would read its braces and comments differently.

use std::fmt::Write;

use goal_core::text;

use super::filters::stops_early;
use super::flow::{Shell, Wanted, steps};
use super::launch::{Source, source, unwrapped};
use super::syntax::{Script, Stage};

/// The status of a process that wrote to a pipe which nobody reads any more.
const BROKEN_PIPE: u8 = 128 + 13;
/// Sends descriptor 8 down a pipe, while 9 carries the real stdout past it.
const OPENING: &str = " { ( exec 9>&1; ( exec 8>&1 >&9 9>&-; ";
/// Carries out the assignments that come through that pipe.
const READING: &str = r#"while IFS= read -r goal_report; do eval "$goal_report"; done"#;
/// Repeats the status in a simple command, since bash 3.2's `set -e` ignores a subshell that fails.
const CLOSING: &str = r#"); /bin/sh -c "exit $?"; } "#;

/// A script that does as `command` does, but fails a pipeline if any stage fails. `None` if the
/// command needs no change, or cannot be changed safely.
pub fn exposing_failures(command: &str) -> Option<String> {
    let script = wrappable(command)?;
    let mut insertions: Vec<(usize, String)> = Vec::new();
    for step in steps(&script, Wanted::Success, Shell::default()) {
        let stages = &step.pipeline.stages;
        if stages.len() < 2 || step.role.is_question {
            continue;
        }
        for (number, stage) in stages.iter().enumerate() {
            let (before, after) = wrapping(command, stages, number);
            insertions.extend([(stage.range.start, before), (stage.range.end, after)]);
        }
    }
    // A bracket parts each stage from those within it, so no two pipelines insert at one place.
    insertions.sort_by_key(|(at, _)| *at);
    let mut wrapped = String::new();
    let mut done = 0;
    for (at, words) in &insertions {
        wrapped.extend([&command[done..*at], words]);
        done = *at;
    }
    (done > 0).then(|| wrapped + &command[done..])
}

/// Whether `command` seems to have a pipeline that [`exposing_failures`] cannot reach.
pub fn may_hide_failure(command: &str) -> bool {
    if !has_pipe(command) || command.contains("pipefail") {
        return false;
    }
    let Some(script) = wrappable(command) else { return true };
    let steps = steps(&script, Wanted::Success, Shell::default());
    steps.iter().flat_map(|step| &step.pipeline.stages).any(pipes_in_another_shell)
}

fn has_pipe(text: &str) -> bool {
    text.replace("||", "").contains('|')
}

/// The shell may be anywhere among the words, as in `docker run image sh -c 'a | b'`.
fn pipes_in_another_shell(stage: &Stage) -> bool {
    let words = stage.words();
    (0..words.len()).any(|start| match source(unwrapped(&words[start..])) {
        Some(Source::ShellText { text, .. }) => has_pipe(text),
        _ => false,
    })
}

fn wrappable(command: &str) -> Option<Script> {
    let uses_our_descriptors =
        ["8>", "9>", "8<", "9<", "&8", "&9"].iter().any(|it| command.contains(it));
    if !cfg!(unix) || uses_our_descriptors {
        return None;
    }
    let script = Script::parse(command).filter(|script| !script.is_intricate)?;
    // The wrapping starts each stage with a status of its own.
    let reads_last_status = steps(&script, Wanted::Success, Shell::default())
        .iter()
        .map(|step| &step.pipeline.stages)
        .any(|stages| stages.len() > 1 && stages.iter().any(Stage::reads_last_status));
    (!reads_last_status).then_some(script)
}

/// What goes before and after one stage. It adds no line, so that the shell's messages still fit.
///
/// Each stage writes an assignment of its status to descriptor 8. One that may stop reading early
/// then looks whether its input had more: only then were those before it cut off, and that can end
/// a program with any status.
fn wrapping(command: &str, stages: &[Stage], number: usize) -> (String, String) {
    let mut report = format!(r#"echo "goal_status_{number}=$?" >&8"#);
    if number > 0 && stops_early(&stages[number]) {
        // `tail -f` may never write again, and notices by itself that its reader is gone.
        let follows = |stage: &Stage| {
            let text = command.get(stage.range.clone()).unwrap_or_default();
            text.contains("tail ") && text.to_lowercase().contains(" -f")
        };
        let has_more = match stages[..number].iter().any(follows) {
            true => "true",
            false => r#"[ "$(dd bs=1 count=1 2>/dev/null | wc -c)" -eq 1 ]"#,
        };
        _ = write!(report, "; if {has_more}; then echo goal_cut_{number}=1 >&8; fi");
    }
    let opening = if number == 0 { OPENING } else { "" };
    let closing = if number + 1 == stages.len() {
        format!(" ) | ( {READING}; {} ) {CLOSING}", conclusion(command, stages))
    } else {
        String::new()
    };
    (format!("{opening}( trap '{report}' EXIT; ( exec 8>&-; "), format!(" ) ){closing}"))
}

/// Exits as the last stage that failed by itself did.
fn conclusion(command: &str, stages: &[Stage]) -> String {
    let last = stages.len() - 1;
    let mut script =
        format!(r#"[ "${{goal_status_{last}-1}}" = 0 ] || exit "${{goal_status_{last}-1}}""#);
    for (number, stage) in stages[..last].iter().enumerate().rev() {
        let status = format!("${{goal_status_{number}-1}}");
        let cuts: String = (number + 1..=last).map(|it| format!("${{goal_cut_{it}-}}")).collect();
        let stage = command.get(stage.range.clone()).unwrap_or_default();
        let message = format!("(in a pipeline, `{}` failed)", text::one_line(stage, 80));
        let message = message.replace('\'', r"'\''");
        _ = write!(
            script,
            r#"; [ "{status}" = 0 ] || [ "{status}" = {BROKEN_PIPE} ] || [ "{cuts}" ] || {{ printf '%s\n' '{message}' >&2; exit "{status}"; }}"#
        );
    }
    script
}
