//! The files outside the workspace that a hidden check's command names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use goal_settings::{AgentChoice, Settings};

use super::allowances::in_home;
use crate::sandbox::{Access, Policy, real_path};

/// A path in one of these is the system's, however a check uses it.
const SYSTEM_FOLDERS: [&str; 8] = ["/bin", "/dev", "/etc", "/lib", "/nix", "/proc", "/sys", "/usr"];

/// Those that only hidden checks need, and that `policy` would otherwise show.
pub fn files(settings: &Settings, project: &Path, policy: &Policy) -> BTreeSet<PathBuf> {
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
    let named = settings.hidden_checks().iter().flat_map(|command| paths_in(command, project));
    named.filter(is_its_own).collect()
}

fn paths_in(command: &str, project: &Path) -> Vec<PathBuf> {
    let words = shlex::split(command).unwrap_or_default();
    let parts = command.split(|c: char| c.is_whitespace() || "'\"=;&|<>():".contains(c));
    let all = words.iter().map(String::as_str).chain(parts);
    let leads_outside = |word: &&str| word.starts_with(['/', '~']) || word.starts_with("../");
    all.filter(leads_outside)
        .filter_map(|word| project.join(in_home(word)).canonicalize().ok())
        .collect()
}
