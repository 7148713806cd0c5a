//! Runs one check, and reads what it printed.

use std::io::{self, Write};
use std::path::Path;
use std::time::SystemTime;

use goal_core::{Check, CheckOutcome, CheckRun, text};
use parking_lot::Mutex;

use super::site::Site;
use super::{counts, excerpt, pipeline};
use crate::bounds::Role;
use crate::error::OrLog;
use crate::process::{Clipped, Exit, Stream, capture_watching};

/// The most that is kept of each of a check's two streams.
const KEPT_MIB: usize = 4;

struct Finished {
    exit: Exit,
    /// Stdout, then stderr.
    output: String,
    is_whole: bool,
}

/// Runs `check`. An output that is too long to show in full is saved at `whole_output`.
pub fn run_check(site: &Site, check: &Check, whole_output: &Path) -> CheckRun {
    let command = check.command();
    let is_trusted = site.settings.trust_exit_status();
    let cannot_start = if is_trusted { CheckOutcome::Failed } else { CheckOutcome::CannotStart };
    let began = SystemTime::now();
    let typed = site.secrets.reveal(command);
    let exposed = if is_trusted { None } else { pipeline::exposing_failures(&typed) };
    let role = if check.is_hidden() { Role::HiddenCheck } else { Role::Check };
    let Finished { exit, output, is_whole } = match run(site, role, &exposed.unwrap_or(typed)) {
        Ok(finished) => finished,
        Err(error) => {
            let output = format!("(it could not start: {error})");
            return CheckRun::new(check.clone(), cannot_start, &output);
        }
    };
    let tests = counts::in_output(&output, is_whole && !pipeline::filters_output(command))
        .or_else(|| counts::in_report_files(site.folder, command, began));
    let (outcome, ending) = match exit {
        Exit::Code(0) => (CheckOutcome::Passed, String::new()),
        Exit::Code(126 | 127) => (cannot_start, format!("(it {exit})")),
        Exit::TimedOut => (CheckOutcome::Failed, "(it ran past --check-timeout)".to_owned()),
        _ => (CheckOutcome::Failed, format!("(it {exit})")),
    };
    let is_saved = || save(&output, whole_output).or_log("save a check's output").is_some();
    let told = match excerpt::of(&output, !exit.success()) {
        // A hidden check's output is not saved: the agent would find it beside that of other checks.
        Some(excerpt) if check.is_hidden() || !is_saved() => excerpt,
        Some(excerpt) => {
            let what = if is_whole { "The whole output" } else { "Much more of the output" };
            format!("{excerpt}\n({what} is in {})", whole_output.display())
        }
        None => output,
    };
    let told = format!("{told}\n{ending}");
    let run = CheckRun::new(check.clone(), outcome, &told).with_tests(tests);
    if is_trusted || pipeline::expects_failure(command) { run } else { run.heeding_failed_tests() }
}

fn run(site: &Site, role: Role, script: &str) -> io::Result<Finished> {
    let process = site.shell(script);
    let streams = [(); 2].map(|()| Mutex::new(Clipped::new(KEPT_MIB << 20)));
    let keep =
        |stream, bytes: &[u8]| streams[usize::from(stream == Stream::Stderr)].lock().push(bytes);
    let supervisor = site.bounds.supervisor(role).without_background_jobs();
    let limit = site.settings.check_timeout();
    let exit = capture_watching(&supervisor, process, b"", limit, site.cancel, &keep)?.exit;

    let mut output = String::new();
    let mut is_whole = true;
    for stream in streams.map(Mutex::into_inner) {
        is_whole &= stream.left_out() == 0;
        let text = stream.text();
        drop(stream);
        let text = text::plain(&text);
        let text = site.secrets.masked(&text);
        if !output.is_empty() && !text.trim_end().is_empty() {
            output.push('\n');
        }
        output.push_str(text.trim_end());
    }
    Ok(Finished { exit, output, is_whole })
}

/// Writes `output` to a file that only its owner can read.
fn save(output: &str, path: &Path) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
    writeln!(file, "{output}")?;
    Ok(file.persist(path).map(drop)?)
}
