//! A Goal's worktree, from its setup to the commit at its completion.

use goal_core::delivery::Candidate;
use goal_core::{Command, CommitId, Goal, GoalId, NewGoal, State, Status, Verdict};
use goal_journal::{Lease, Store};
use goal_settings::{Key, Origin, Settings};

use super::commit::commit_work;
use super::context::Context;
use crate::engine::merging::set_aside_notice;
use crate::engine::{Config, rebuilding, take_lease};
use crate::error::{Error, OrLog, Result};
use crate::home::{Name, Place};
use crate::process::Cancel;
use crate::process::clock::now;
use crate::workspace::worktree::{Repository, Worktree};

const BRANCH_NAME_BYTES: usize = 40;
/// How many uncommitted files are named.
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
    if !config.settings.worktree() || last.and_then(Goal::branch) != config.branch() {
        warn_of_abandoned(context, place, last);
    }
    if !config.settings.worktree() {
        for (key, flag) in [(Key::Setup, "--setup"), (Key::Teardown, "--teardown")] {
            if *config.settings.origin(key) == Origin::Flag
                && !config.settings.value(key).to_string().is_empty()
            {
                (context.warn)(format!(
                    "{flag} is for a worktree, so it does nothing without --worktree"
                ));
            }
        }
        return Ok(context.config(place, None, config.settings));
    }
    // Nothing is made for a Goal that would be refused.
    let trial = Command::create(NewGoal::new(GoalId::from_u128(1), objective));
    goal_core::decide(&State::default(), trial, now())?;
    config.settings.aim().map_err(Error::usage)?;
    take_lease(store, || false)?;
    let repository = Repository::of(&place.workspace);
    repository.head()?;
    let branch = match config.branch() {
        Some(branch) => branch.to_owned(),
        None => {
            warn_of_what_stays_behind(context, &repository, config.settings.setup().is_some())?;
            let words = if place.name.is_default() { objective } else { &place.name.to_string() };
            let name = Name::from_words(words, BRANCH_NAME_BYTES)
                .map_or_else(|| "work".to_owned(), |it| it.to_string());
            repository.unused_branch(&format!("goal/{name}"))?
        }
    };
    let config = context.config(place, Some(&branch), config.settings);
    provide(context, &config, None)?;
    Ok(config)
}

/// Sees to it that the store's Goal has a folder. If that was deleted, whoever next takes over its
/// files fills it from the record. The lease must be held.
pub fn provide_for_goal(context: &Context, config: &Config, store: &Store) -> Result {
    match &config.worktree {
        None => rebuilding::provide_folder(&config.folder, store),
        Some(worktree) if !config.project.exists() => {
            let cause =
                format!("{} is gone, and the record has no commits", config.project.display());
            Err(Error::failure(cause).hint(format!(
                "clone the project to that path again; the Goal's work is in the record, and in {}",
                worktree.root.display()
            )))
        }
        Some(worktree) if worktree.exists()? => config.renew_teardown(worktree),
        Some(_) => provide(context, config, rebuilding::base_of_lost_worktree(store)?),
    }
}

/// Makes the worktree of `config`, unless it is there or there is to be none. Without a `base` it
/// begins at its branch. The lease must be held.
fn provide(context: &Context, config: &Config, base: Option<CommitId>) -> Result {
    let Some(worktree) = &config.worktree else { return Ok(()) };
    if worktree.exists()? {
        return config.renew_teardown(worktree);
    }
    let Worktree { repository, branch, .. } = worktree;
    let tip = repository.tip(branch)?;
    let newest = match &tip {
        Some(tip) if tip.checked_out_in.as_ref() == Some(&worktree.root) => tip.commit.clone(),
        Some(tip) => tip.require_free(branch).map(|()| tip.commit.clone())?,
        None => repository.head()?,
    };
    let base = base.unwrap_or(newest);
    let tear_down =
        |worktree: &Worktree| config.tear_down(worktree).into_iter().for_each(context.warn);
    worktree
        .sweep_neighbours(tear_down)?
        .iter()
        .map(|aside| set_aside_notice(aside))
        .for_each(context.warn);
    create(config, worktree, &base, None, &Cancel::new(), &context.warn)?;

    // The branch comes last, so that a setup which fails or is killed leaves none.
    if tip.is_none() {
        repository.move_branch(branch, None, &base).inspect_err(|_| {
            tear_down(worktree);
            worktree.remove(None).or_log("remove a worktree that got no branch");
        })?;
    }
    Ok(())
}

/// Makes `worktree` at the commit `base`, and runs `--setup` in it. `verified` is work that an earlier
/// worktree there has left to land.
pub fn create(
    config: &Config,
    worktree: &Worktree,
    base: &CommitId,
    verified: Option<&Candidate>,
    cancel: &Cancel,
    warn: &dyn Fn(String),
) -> Result {
    let tear_down = || config.tear_down(worktree).into_iter().for_each(warn);
    // An earlier worktree that was deleted, or whose setup was killed, may still be owed its teardown.
    tear_down();
    let setup = |line| {
        config.owe_teardown(worktree)?;
        let ran = config.run_setup(line, cancel).inspect_err(|_| tear_down());
        ran.map_err(|error| error.hint("mend it and run this again; no agent was started"))
    };
    let setup = config.settings.setup().map(|line| move || setup(line));
    let has_setup = setup.is_some();
    worktree
        .create(base, verified, setup)?
        .as_deref()
        .map(set_aside_notice)
        .into_iter()
        .for_each(warn);
    if has_setup { Ok(()) } else { config.owe_teardown(worktree) }
}

/// Runs the teardown that a worktree of `place` is owed. Returns what the user should know.
pub fn tear_down(context: &Context, place: &Place, worktree: &Worktree) -> Option<String> {
    context.config(place, None, Settings::default()).tear_down(worktree)
}

/// For a branch that is about to start at the user's last commit: says what its worktrees will lack.
pub fn warn_of_what_stays_behind(
    context: &Context,
    repository: &Repository,
    has_setup: bool,
) -> Result {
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
/// A plan's task is the plan's to land.
pub fn finish(context: &Context, place: &Place, store: &mut Store) -> Result {
    let is_due = |goal: &&Goal| goal.status() == Status::Complete && goal.plan().is_none();
    let Some(goal) = store.state().goal().filter(is_due).cloned() else { return Ok(()) };
    let Some(branch) = goal.branch() else { return Ok(()) };
    let worktree = context.home.worktree(place, branch);
    if !worktree.has_traces() && goal.undelivered().is_none() {
        return Ok(());
    }
    take_lease(store, || false)?;
    let delivered = deliver(context, (place, store), &worktree, &goal)
        .map_err(|error| undelivered(&worktree, &error));
    if let Ok(commit) = &delivered {
        remove_delivered((context, place), &worktree, Some(&goal), commit.as_ref())
            .into_iter()
            .for_each(context.warn);
    }
    store.release_lease();
    delivered.map(drop)
}

fn undelivered(worktree: &Worktree, cause: &Error) -> Error {
    let branch = &worktree.branch;
    let way_out = format!(
        "it is safe in {}; mend that, or get the branch out of the way with \
         `git branch -m {branch} {branch}-old`, and `goal run` tries again",
        worktree.root.display()
    );
    Error::failure(format!("the Goal is complete, but its work is not on {branch}: {cause}"))
        .hint(way_out)
}

/// Returns the commit that holds the work; `None` if there is no work left to hold.
fn deliver(
    context: &Context,
    (place, store): (&Place, &mut Store),
    worktree: &Worktree,
    goal: &Goal,
) -> Result<Option<CommitId>> {
    if let Some(commit) = &goal.delivery().commit {
        return Ok(Some(commit.clone()));
    }
    let mut candidate = match goal.undelivered() {
        Some((verified, _)) => verified.clone(),
        None if !worktree.exists()? => return Ok(None),
        // Release 0.1 named no candidate, and committed the files as they were.
        None => {
            let offer = worktree.offer(&*context.secrets(place))?;
            if let Some(objection) = Verdict::obstructed(&offer.obstacles) {
                return Err(Error::refused(objection.reason()));
            }
            offer.candidate
        }
    };
    // In a worktree of that release, the agent's own commits are on the branch already.
    let tip = worktree.repository.tip(&worktree.branch)?;
    if let Some(tip) = tip.filter(|tip| tip.checked_out_in.as_ref() == Some(&worktree.root)) {
        candidate.base = tip.commit;
    }
    if goal.merged_in().is_empty()
        && candidate.tree == worktree.repository.tree_of(&candidate.base)?
    {
        store.dispatch(Command::deliver(goal.id(), candidate.base.clone()))?;
        return Ok(Some(candidate.base));
    }
    commit_work(context, (place, store), worktree, &candidate).map(Some)
}

/// For a Goal that is cleared or replaced.
pub fn warn_of_abandoned(context: &Context, place: &Place, goal: Option<&Goal>) {
    goal.and_then(|goal| abandoned(context, place, goal)).into_iter().for_each(context.warn);
}

/// Runs the teardown of a cleared or replaced Goal's worktree, and returns a warning that says where
/// its work is.
pub fn abandoned(context: &Context, place: &Place, goal: &Goal) -> Option<String> {
    let worktree =
        Some(context.home.worktree(place, goal.branch()?)).filter(Worktree::has_traces)?;
    // A runner that is alive brings back by itself what it has taken out for the last checks.
    if matches!(Lease::is_held(&place.journal), Ok(false)) {
        let aside = worktree.recover().or_log("bring back the worktree's own files").flatten();
        aside.iter().map(|aside| set_aside_notice(aside)).for_each(context.warn);
    }
    tear_down(context, place, &worktree).into_iter().for_each(context.warn);
    if !worktree.root.exists() {
        let diff = context.command("diff --previous");
        return Some(format!(
            "the Goal's worktree is gone; `{diff}` shows the work that was recorded"
        ));
    }
    Some(format!(
        "the Goal's work stays in its worktree, {}; delete that folder when you no longer need it",
        worktree.root.display()
    ))
}

/// Tears down and removes a worktree whose work is on its branch. `commit` stands in for the verified
/// candidate of a Goal that names none. Returns what the user should know.
pub fn remove_delivered(
    (context, place): (&Context, &Place),
    worktree: &Worktree,
    goal: Option<&Goal>,
    commit: Option<&CommitId>,
) -> Vec<String> {
    let teardown = tear_down(context, place, worktree);
    let committed = match goal.and_then(|goal| goal.delivery().verified.as_ref()) {
        Some((candidate, _)) => Ok(Some(candidate.tree.clone())),
        None => commit.map(|commit| worktree.repository.tree_of(commit)).transpose(),
    };
    let removal = match committed.and_then(|tree| worktree.remove(tree.as_ref())) {
        Ok(aside) => aside.as_deref().map(set_aside_notice),
        Err(error) => Some(format!("the worktree {} stays: {error}", worktree.root.display())),
    };
    teardown.into_iter().chain(removal).collect()
}
