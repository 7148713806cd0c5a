//! The files outside the workspace that a hidden check's command names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::Glob;
use goal_settings::{AgentChoice, Settings};

use super::allowances::in_home;
use crate::sandbox::{Access, Policy, real_path};

const OPERATORS: [char; 11] = ['\'', '"', '=', ';', '&', '|', '<', '>', '(', ')', ':'];
/// A path in one of these is the system's, however a check uses it.
const SYSTEM_FOLDERS: [&str; 8] = ["/bin", "/dev", "/etc", "/lib", "/nix", "/proc", "/sys", "/usr"];

/// The files that only hidden checks need, and that `policy` would otherwise show.
pub fn files(
    (settings, other_hidden_checks): (&Settings, &[String]),
    project: &Path,
    policy: &Policy,
) -> BTreeSet<PathBuf> {
    let agent = match settings.agent() {
        Some(AgentChoice::Exec(line) | AgentChoice::Acp(line)) => Some(line),
        _ => None,
    };
    let others = [settings.until(), settings.setup(), agent.as_deref()].into_iter().flatten();
    let others = others.chain(settings.checks().iter().map(String::as_str));
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let needed: Vec<PathBuf> = others
        .flat_map(|command| paths_in(command, project))
        .chain(std::env::split_paths(&search_path).map(|folder| real_path(&folder)))
        .chain(std::env::home_dir().map(|home| real_path(&home)))
        .chain(policy.rules().map(|(path, _)| path.to_owned()))
        .collect();
    let is_its_own = |path: &PathBuf| {
        let is_program = path.parent().is_some_and(|folder| folder.ends_with("bin"));
        policy.access(path) == Access::Read
            && !is_program
            && !SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(real_path(folder.as_ref())))
            && !needed.iter().any(|other| other.starts_with(path))
    };
    let checks = settings.hidden_checks().iter().chain(other_hidden_checks);
    checks.flat_map(|command| paths_in(command, project)).filter(is_its_own).collect()
}

fn paths_in(command: &str, project: &Path) -> Vec<PathBuf> {
    let command = with_variables(command);
    let words = shlex::split(&command).unwrap_or_default();
    // A word may hold an operator, or be a script of its own.
    let in_words = words.iter().flat_map(|word| word.split(OPERATORS));
    let parts = command.split(|c: char| c.is_whitespace() || OPERATORS.contains(&c));
    let leads_outside = |word: &&str| word.starts_with(['/', '~']) || word.starts_with("../");
    let named = in_words.chain(parts).filter(leads_outside).map(|word| project.join(in_home(word)));
    named.flat_map(matches_of).filter_map(|path| path.canonicalize().ok()).collect()
}

/// `command` with the value of each variable of this process in its place.
fn with_variables(command: &str) -> String {
    let mut pieces = command.split('$');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let braced = piece.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let (name, rest) = braced.unwrap_or_else(|| {
            piece.split_at(piece.find(|c| !is_in_name(c)).unwrap_or(piece.len()))
        });
        filled += &std::env::var(name).unwrap_or_else(|_| format!("${name}"));
        filled += rest;
    }
    filled
}

/// What a shell makes of a path that may hold wildcards.
fn matches_of(pattern: PathBuf) -> Vec<PathBuf> {
    let mut found = vec![PathBuf::new()];
    for part in &pattern {
        let wildcards = part.to_str().filter(|part| part.contains(['*', '?', '[']));
        match wildcards.and_then(|part| Glob::new(part).ok()).map(|glob| glob.compile_matcher()) {
            None => found.iter_mut().for_each(|path| path.push(part)),
            Some(glob) => {
                let entries = found.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
                let matching = entries.filter(|entry| glob.is_match(entry.file_name()));
                found = matching.map(|entry| entry.path()).collect();
            }
        }
    }
    found
}
