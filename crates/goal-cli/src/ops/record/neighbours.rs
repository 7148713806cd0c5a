//! Other Goals that work on the same files, whose work an undo would take back with its own.

use goal_settings::{Layer, Settings};

use crate::engine::Config;
use crate::engine::folders::scratch_folder;
use crate::error::{Error, Result};
use crate::home::Place;
use crate::ops::context::Context;
use crate::ops::running::running_in_place;
use crate::ops::target::Target;
use crate::workspace::record::is_under_way;

pub(super) fn refuse_beside_any(context: &Context, place: &Place, config: &Config) -> Result {
    running_beside(context, place, config).next().map_or(Ok(()), |(other, _)| {
        Err(Error::refused(format!("the Goal of {other} is running in the same folder"))
            .hint(format!("stop it first with `{}`", Target::of(&other).command("pause"))))
    })
}

/// While a Goal compares its tests with the start's, the files are not what they seem.
pub fn refuse_beside_comparison(context: &Context, place: &Place, config: &Config) -> Result {
    let mut others = running_beside(context, place, config);
    others.find(|(other, _)| is_under_way(&scratch_folder(&other.journal))).map_or(Ok(()), |(other, _)| {
        Err(Error::refused(format!(
            "the Goal of {other} has other versions of some files in this folder, to compare its tests"
        ))
        .hint("try again once its check has run, or give this Goal a folder of its own with --worktree"))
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

/// The other Goals that are running in `place`'s folder, with their settings. A worktree is one
/// Goal's alone.
fn running_beside(
    context: &Context,
    place: &Place,
    config: &Config,
) -> impl Iterator<Item = (Place, Result<Settings>)> {
    let others = config.worktree.is_none().then(|| running_in_place(&context.home, place));
    others.into_iter().flatten().map(|(other, goal)| {
        let settings = context.settings(&other, Some(&goal), Layer::new());
        (other, settings)
    })
}
