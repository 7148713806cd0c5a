//! A Goal's worktree, from its setup to the commit at its completion.

use std::path::Path;

use goal_core::{Command, Goal, GoalId, NewGoal, State, Status, text};
use goal_journal::Store;
use goal_settings::{Key, Origin};

use super::context::Context;
use super::record::summary::SummaryView;
use crate::engine::{Config, take_lease};
use crate::error::{Error, Result};
use crate::home::{Name, PLAN_NOTE, Place};
use crate::process::clock::now;
use crate::process::{Cancel, Supervisor, capture, shell};
use crate::workspace::worktree::{Repository, Worktree};

const BRANCH_NAME_BYTES: usize = 40;
const SUBJECT_CHARS: usize = 72;
/// How much of a failed setup's output is shown, and how many uncommitted files are named.
const SETUP_LINES: usize = 30;
const NAMED_FILES: usize = 3;

/// Gives a Goal that is about to be created a worktree, if its settings ask for one: on the branch
/// that `config` has, or else on a new one. Returns the configuration to go on with.
pub fn for_new_goal(
    context: &Context,
    place: &Place,
    store: &mut Store,
    config: Config,
    objective: &str,
) -> Result<Config> {
    finish(context, place, store)?;
    let last = store.state().goal();
    if !config.settings.worktree() || last.and_then(Goal::branch) != config.branch.as_deref() {
        warn_of_abandoned(context, place, last);
    }
    if !config.settings.worktree() {
        if config.settings.setup().is_some() && *config.settings.origin(Key::Setup) == Origin::Flag
        {
            (context.warn)(
                "--setup prepares a worktree, so it does nothing without --worktree".to_owned(),
            );
        }
        return Ok(context.config(place, None, config.settings));
    }
    // Nothing is made for a Goal that would be refused.
    let trial = Command::create(NewGoal::new(GoalId::from_u128(1), objective));
    goal_core::decide(&State::default(), trial, now())?;
    config.settings.aim().map_err(Error::usage)?;
    take_lease(store, || false)?;
    let repository = context.home.repository(&place.workspace);
    repository.head()?;
    let branch = match config.branch {
        Some(branch) => branch,
        None => {
            look_over(context, &repository, config.settings.setup().is_some())?;
            let words = if place.name.is_default() { objective } else { &place.name.to_string() };
            let name = Name::from_words(words, BRANCH_NAME_BYTES)
                .map_or_else(|| "work".to_owned(), |it| it.to_string());
            repository.unused_branch(&format!("goal/{name}"))?
        }
    };
    let config = context.config(place, Some(&branch), config.settings);
    provide(context, place, &config)?;
    Ok(config)
}

/// Makes the worktree of `config`, unless it is there or there is to be none. The lease must be held.
pub fn provide(context: &Context, place: &Place, config: &Config) -> Result {
    let Some(branch) = &config.branch else { return Ok(()) };
    let worktree = context.home.worktree(place, branch);
    if worktree.exists()? {
        return Ok(());
    }
    worktree.sweep_neighbours()?;
    worktree.remove()?;
    let tip = worktree.repository.tip(branch)?;
    tip.iter().try_for_each(|tip| tip.require_free(branch))?;
    let base =
        tip.as_ref().map_or_else(|| worktree.repository.head(), |tip| Ok(tip.commit.clone()))?;
    create(config, &worktree, &base, &Cancel::new())?;
    // The branch comes last, so that a setup which fails or is killed leaves none.
    if tip.is_none() {
        worktree
            .repository
            .move_branch(branch, None, &base)
            .inspect_err(|_| _ = worktree.remove())?;
    }
    worktree.attach()
}

/// Makes `worktree` at the commit `base`, and runs `--setup` in it.
pub fn create(config: &Config, worktree: &Worktree, base: &str, cancel: &Cancel) -> Result {
    let setup = |line| {
        let supervisor = Supervisor::start(config.goal_program.as_deref(), None)?;
        let mut command = shell(line);
        command.current_dir(&config.folder).envs(config.variables.iter().cloned());
        let ran = capture(&supervisor, command, b"", config.settings.check_timeout(), cancel)?;
        if ran.exit.success() {
            return Ok(());
        }
        let lines: Vec<&str> = ran.stdout.lines().chain(ran.stderr.lines()).collect();
        let last = lines[lines.len().saturating_sub(SETUP_LINES)..].join("\n");
        Err(Error::failure(format!("the --setup command {}: {line}\n{last}", ran.exit).trim_end())
            .hint("mend it and run this again; no agent was started"))
    };
    worktree.create(base, config.settings.setup().map(|line| move || setup(line)))
}

/// For a branch that is about to start at the user's last commit: says what its worktrees will lack.
pub fn look_over(context: &Context, repository: &Repository, has_setup: bool) -> Result {
    repository.require_unignored()?;
    if repository.has_submodules() && !has_setup {
        (context.warn)(
            "submodules are empty in a worktree; --setup \"git submodule update --init\" fills them"
                .to_owned(),
        );
    }
    let files = repository.uncommitted()?;
    let (named, others) = files.split_at(files.len().min(NAMED_FILES));
    if !named.is_empty() {
        let more =
            if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        (context.warn)(format!(
            "the work starts from your last commit; your uncommitted changes stay behind, unseen by \
             the agent: {}{more}",
            named.join(", ")
        ));
    }
    Ok(())
}

/// Commits the work of a complete Goal to its branch and removes its worktree, unless that is done.
pub fn finish(context: &Context, place: &Place, store: &mut Store) -> Result {
    let Some((goal, worktree)) = own_worktree(context, place, store.state().goal()) else {
        return Ok(());
    };
    if goal.status() != Status::Complete {
        return Ok(());
    }
    let subject =
        goal.objective().lines().next().unwrap_or_default().trim_start_matches('#').to_owned();
    take_lease(store, || false)?;
    let commit = || match worktree.exists()? {
        true => worktree.commit(&commit_message(context, place, store, &subject)),
        false => Ok(()),
    };
    let committed = commit().map_err(|error| {
        let (branch, root) = (&worktree.branch, worktree.root.display());
        Error::failure(format!("the Goal is complete, but its work is not on {branch}: {error}"))
            .hint(format!("it is safe in {root}; `goal run` tries again"))
    });
    if committed.is_ok() {
        remove(&worktree).into_iter().for_each(context.warn);
    }
    store.release_lease();
    committed
}

/// For a Goal that is cleared or replaced.
pub fn warn_of_abandoned(context: &Context, place: &Place, goal: Option<&Goal>) {
    goal.and_then(|goal| abandoned(context, place, goal)).into_iter().for_each(context.warn);
}

/// The words of that warning.
pub fn abandoned(context: &Context, place: &Place, goal: &Goal) -> Option<String> {
    let worktree =
        Some(context.home.worktree(place, goal.branch()?)).filter(Worktree::has_traces)?;
    Some(format!(
        "the Goal's work stays in its worktree, {}; `git worktree remove` deletes that",
        worktree.root.display()
    ))
}

/// A plan's task has a worktree too, but that is the plan's to land.
fn own_worktree<'a>(
    context: &Context,
    place: &Place,
    goal: Option<&'a Goal>,
) -> Option<(&'a Goal, Worktree)> {
    let goal = goal.filter(|goal| goal.note(PLAN_NOTE).is_none())?;
    Some((goal, context.home.worktree(place, goal.branch()?))).filter(|(_, it)| it.has_traces())
}

/// Removes a worktree whose work is on its branch. Returns what the user should know.
pub fn remove(worktree: &Worktree) -> Option<String> {
    match worktree.remove() {
        Ok(aside) => aside.as_deref().map(leftovers_are_in),
        Err(error) => Some(stays(worktree, &error)),
    }
}

/// As [`remove`], for one that someone may have worked in since `commit` was made of it.
pub fn remove_if_in(worktree: &Worktree, commit: &str) -> Option<String> {
    match worktree.exists().and_then(|exists| Ok(exists && worktree.differs_from(Some(commit))?)) {
        Ok(false) => remove(worktree),
        Ok(true) => Some(stays(worktree, &Error::refused("it has changed since it was committed"))),
        Err(error) => Some(stays(worktree, &error)),
    }
}

fn stays(worktree: &Worktree, why: &Error) -> String {
    format!("the worktree {} stays: {why}", worktree.root.display())
}

pub fn leftovers_are_in(aside: &Path) -> String {
    format!(
        "files that are in no commit, such as those that git ignores, were moved to {}",
        aside.display()
    )
}

/// The Goal's summary under `subject`, which takes the place of its title.
pub fn commit_message(context: &Context, place: &Place, store: &Store, subject: &str) -> String {
    // Work is committed even if its record cannot be read.
    let body =
        store.state().goal().map(|goal| match SummaryView::of(context, place, store, goal) {
            Ok(summary) => {
                summary.markdown(&place.name).split_once("\n\n").unwrap_or_default().1.to_owned()
            }
            Err(_) => goal.objective().to_owned(),
        });
    format!(
        "{}\n\n{}\n",
        text::one_line(subject, SUBJECT_CHARS),
        text::plain(&body.unwrap_or_default())
    )
}
