//! Keeps a worktree's commands from the user's copy of the project.
//!
//! An editable install, a path in a script or an agent's memory names the project's own path. Where
//! the system can, the worktree is shown there. Elsewhere the user's copy is hidden, so that nothing
//! can pass on it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::allowances::Allowances;
use crate::error::{Error, Result};
use crate::sandbox::{Access, Policy, Relocation, Sandbox, real_path};
use crate::workspace::is_executable;
use crate::workspace::worktree::Worktree;

const ENVIRONMENT_VARIABLES: [&str; 2] = ["CONDA_PREFIX", "VIRTUAL_ENV"];

const SCRIPT_ENDINGS: [&str; 7] = ["bash", "js", "mjs", "py", "rb", "sh", "ts"];

/// How the user's copy is kept away.
#[derive(Debug, Default)]
pub struct UsersCopy {
    /// The top folder of the user's copy, if that is hidden. The setup may still read it.
    pub hidden: Option<PathBuf>,
}

/// `commands` are those that the user has given, and `folder` is the sandbox's own.
pub fn separate(
    policy: &mut Policy,
    worktree: &Worktree,
    (commands, allowances): (&[&str], &mut Allowances),
    (sandbox, folder): (&Sandbox, &Path),
) -> Result<UsersCopy> {
    let project = real_path(worktree.repository.top());
    let checkout = real_path(&worktree.root);
    let private = real_path(&worktree.private_folder());
    policy.set(&private, Access::Hidden);
    let holds_home =
        std::env::home_dir().is_some_and(|home| real_path(&home).starts_with(&project));
    if holds_home || folder.starts_with(&project) {
        return Ok(UsersCopy::default());
    }
    policy.users_copy = Some(project.clone());
    let tools = tool_folders(&project, commands);
    let is_only_the_users = |path: &Path| {
        let is_tool = tools.iter().any(|folder| path.starts_with(folder));
        !is_tool && path.strip_prefix(&project).is_ok_and(|below| !checkout.join(below).exists())
    };
    // No flag lets a check pass on the user's version of a file that the worktree has too.
    allowances.leave_out(|path| path.starts_with(&project) && !is_only_the_users(path));
    let scripts = words_of(commands).filter(|path| is_script(path)).map(|path| real_path(&path));
    let scripts: Vec<PathBuf> = scripts.filter(|path| is_only_the_users(path)).collect();
    // Showing the worktree at the project's path would cover files that only the user's copy has.
    let needs_project = !scripts.is_empty() || allowances.paths().any(is_only_the_users);
    let objects = real_path(&worktree.repository.common_folder().join("objects"));

    let can_relocate =
        sandbox.has_mounts() && !checkout.starts_with(&project) && worktree.has_own_repository();
    if can_relocate && !needs_project {
        let view = worktree.link_to_project()?;
        let relocation = Relocation { checkout, project, view, carried: tools, stand_in: None };
        policy.relocation = Some(relocation);
        // The worktree's repository borrows objects by a path that now leads to itself.
        let borrowed = [policy.inside(&objects).as_os_str().as_encoded_bytes(), b"\n"].concat();
        let stand_in = folder.join("alternates");
        fs::write(&stand_in, borrowed).map_err(Error::io("write", &stand_in))?;
        if let Some(relocation) = &mut policy.relocation {
            relocation.stand_in = Some((real_path(&worktree.alternates_file()), stand_in));
        }
        return Ok(UsersCopy::default());
    }

    policy.limit(&project, Access::Hidden);
    policy.allow(worktree.repository.common_folder(), Access::Read);
    let linked = worktree.linked_by_setup().into_iter().map(|target| real_path(&target));
    for path in tools.into_iter().chain(scripts).chain(linked.filter(|target| *target != project)) {
        if policy.rule_for(&path).is_some_and(|(hidden, _)| hidden == project) {
            policy.set(path, Access::Read);
        }
    }
    Ok(UsersCopy { hidden: Some(project) })
}

fn words_of(commands: &[&str]) -> impl Iterator<Item = PathBuf> {
    let ends_word = |c: char| c.is_whitespace() || "'\"=;&|()".contains(c);
    commands.iter().flat_map(move |command| command.split(ends_word)).map(PathBuf::from)
}

fn is_script(path: &Path) -> bool {
    let has_ending = path.extension().is_some_and(|it| SCRIPT_ENDINGS.iter().any(|own| it == *own));
    path.is_absolute() && path.is_file() && (has_ending || is_executable(path))
}

/// The project's folders of installed programs that the user's PATH or commands lead to.
fn tool_folders(project: &Path, commands: &[&str]) -> Vec<PathBuf> {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let used = std::env::split_paths(&search_path)
        .chain(ENVIRONMENT_VARIABLES.iter().filter_map(std::env::var_os).map(PathBuf::from))
        .chain(words_of(commands));
    let is_environment = |folder: &&Path| {
        folder.ends_with("node_modules") && folder.is_dir()
            || ["pyvenv.cfg", "conda-meta"].iter().any(|sign| folder.join(sign).exists())
    };
    let around = |path: PathBuf| Some(real_path(path.ancestors().find(is_environment)?));
    let folders = used.filter(|path| path.is_absolute()).filter_map(around);
    let within: BTreeSet<PathBuf> =
        folders.filter(|it| it.starts_with(project) && it != project).collect();
    within.into_iter().collect()
}
