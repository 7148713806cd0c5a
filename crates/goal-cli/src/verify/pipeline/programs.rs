//! Finds the programs whose exit status decides a check.

use super::flow::{Shell, Wanted, steps};
use super::launch::{Source, source, unwrapped};
use super::syntax::{Script, file_name};

/// How many levels of `sh -c` are looked into.
const MAX_SHELLS: usize = 4;
/// Programs that run no tests, and whose failure only means "no".
const PREDICATES: [&str; 8] = ["test", "[", "grep", "egrep", "fgrep", "rg", "diff", "cmp"];

struct Call {
    /// The program and its arguments.
    words: Vec<String>,
    wanted: Wanted,
    /// The argument of each `cd` before it.
    folders: Vec<String>,
}

/// The files that `command` runs as a program whose exit status decides it, relative to its folder.
///
/// A path that depends on an expansion, or that leaves the folder, is left out.
pub fn scripts_run(command: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for call in calls(command) {
        let program = call.words.first().map(String::as_str).filter(|word| word.contains('/'));
        let script = match source(&call.words) {
            Some(Source::File(script)) => Some(script),
            _ => None,
        };
        for path in program.into_iter().chain(script) {
            let path = resolve(&call.folders, path).filter(|path| !paths.contains(path));
            paths.extend(path);
        }
    }
    paths
}

/// Whether `command` asks for some program to fail, as `! cargo test` does.
///
/// A search or a comparison does not count: `! grep TODO a.c && cargo test` wants its tests to pass.
pub fn expects_failure(command: &str) -> bool {
    let is_program = |word: &String| !PREDICATES.contains(&file_name(word));
    calls(command)
        .iter()
        .any(|call| call.wanted == Wanted::Failure && call.words.first().is_some_and(is_program))
}

fn calls(command: &str) -> Vec<Call> {
    calls_in(command, Wanted::Success, Shell::default(), MAX_SHELLS)
}

fn calls_in(text: &str, wanted: Wanted, shell: Shell, shells_left: usize) -> Vec<Call> {
    let Some(script) = Script::parse(text) else { return Vec::new() };
    let mut calls = Vec::new();
    for step in steps(&script, wanted, shell) {
        for stage in step.deciding_stages() {
            let words = unwrapped(stage.words());
            let wanted = step.role.wanted;
            let folders = step.shell.folders.clone();
            match source(words) {
                Some(Source::ShellText { text, exits_on_error }) if shells_left > 0 => {
                    let shell = Shell { folders, exits_on_error };
                    calls.extend(calls_in(text, wanted, shell, shells_left - 1));
                }
                _ => calls.push(Call { words: words.to_vec(), wanted, folders }),
            }
        }
    }
    calls
}

/// `file` as seen from before the changes of folder, if the text alone tells that.
fn resolve(folders: &[String], file: &str) -> Option<String> {
    let mut parts = Vec::new();
    for path in folders.iter().map(String::as_str).chain([file]) {
        if path == "-" || path.starts_with(['/', '~']) || path.contains(['$', '`', '*', '?']) {
            return None;
        }
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." => _ = parts.pop()?,
                name => parts.push(name),
            }
        }
    }
    let names_a_file = !matches!(file_name(file), "" | "." | "..");
    names_a_file.then(|| parts.join("/"))
}
