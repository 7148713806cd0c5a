//! Other Goals that work on the same files, whose work an undo would take back with its own.

use goal_core::{Host, Task};
use goal_journal::Store;
use goal_settings::{Layer, Settings};

use crate::engine::Config;
use crate::error::{Error, OrLog, Result};
use crate::home::Place;
use crate::ops::context::Context;
use crate::ops::target::Target;

/// Whether an agent or a check may be working on the store's Goal.
pub fn is_driven(store: &Store) -> bool {
    let state = store.state();
    let under_hook =
        state.host() == Some(Host::Intermittent) && matches!(state.task(), Some(Task::Turn(_)));
    under_hook || store.is_attached() && state.goal().is_some_and(|goal| goal.stop().is_none())
}

pub(super) fn refuse_beside_any(context: &Context, place: &Place, config: &Config) -> Result {
    running_beside(context, place, config).next().map_or(Ok(()), |(other, _)| {
        Err(Error::refused(format!("the Goal of {other} is running in the same folder"))
            .hint(format!("stop it first with `{}`", Target::of(&other).command("pause"))))
    })
}

/// A Goal with a score undoes turns unasked, so it shares its files with no other.
pub fn refuse_beside_score(context: &Context, place: &Place, config: &Config) -> Result {
    let has_score = |settings: &Settings| matches!(settings.aim(), Ok(Some(_)));
    let mut rivals = running_beside(context, place, config)
        .filter(|(_, theirs)| has_score(&config.settings) || theirs.as_ref().is_ok_and(has_score));
    rivals.next().map_or(Ok(()), |(other, _)| {
        Err(Error::refused(format!(
            "the Goal of {other} is running in the same folder, and one with a score would undo \
             the other's work"
        ))
        .hint(format!(
            "give one a folder of its own with --worktree, or stop that one with `{}`",
            Target::of(&other).command("pause")
        )))
    })
}

/// The other Goals that are running in `place`'s folder, above it or beneath it. A worktree is one
/// Goal's alone.
fn running_beside(
    context: &Context,
    place: &Place,
    config: &Config,
) -> impl Iterator<Item = (Place, Result<Settings>)> {
    let places =
        config.worktree.is_none().then(|| context.home.places().or_log("list the Goals")).flatten();
    places.into_iter().flatten().filter_map(move |other| {
        let (ours, theirs) = (&place.workspace, &other.workspace);
        let overlaps = ours.starts_with(theirs) || theirs.starts_with(ours);
        (overlaps && other.journal != place.journal).then_some(())?;
        let store =
            Store::open_existing(&other.journal).or_log("open a journal")?.filter(is_driven)?;
        let goal = store.state().goal().filter(|goal| goal.branch().is_none())?;
        let settings = context.settings(&other, Some(goal), Layer::new());
        Some((other, settings))
    })
}
