//! Finds the Goal that a Stop event is about.

use std::fs;

use goal_core::Goal;
use goal_core::facts::HookBinding;
use goal_journal::Store;

use crate::error::{OrLog, Result};
use crate::home::Place;
use crate::ops::context::{Context, Found};

/// The Goal that the conversation drives, wherever it has wandered since; failing that, the one of
/// its present folder.
pub fn locate(context: &Context, conversation: &str) -> Result<Option<(Place, Store)>> {
    let file = context.home.conversation_file(conversation, &context.name());
    if file.exists()
        && let Some(workspace) =
            fs::read_to_string(&file).or_log("read which Goal the conversation drives")
    {
        let place = context.home.place(workspace.as_ref(), &context.name());
        if let Some(store) = place.open()?
            && let Some(goal) = store.state().goal().filter(|goal| goal.hook().is_some())
            && concern(Some(goal), conversation).is_some()
        {
            return Ok(Some((place, store)));
        }
        fs::remove_file(&file).or_log("remove the stale link from a conversation to its Goal");
    }
    let Found { place, store } = context.find()?;
    Ok(store.map(|store| (place, store)))
}

/// Lets [`locate`] find `place` from any folder.
pub fn remember(context: &Context, conversation: &str, place: &Place) -> Result {
    let file = context.home.conversation_file(conversation, &place.name);
    fs::create_dir_all(file.with_file_name(""))?;
    Ok(fs::write(file, place.workspace.as_os_str().as_encoded_bytes())?)
}

/// The Goal and its binding, if this conversation has anything to do with it.
pub fn concern(goal: Option<&Goal>, conversation: &str) -> Option<(Goal, HookBinding)> {
    // The agent of this conversation does not work in the Goal's worktree.
    let goal = goal.filter(|goal| goal.branch().is_none())?;
    let unbound =
        || HookBinding { conversation: conversation.to_owned(), ..HookBinding::default() };
    let binding = goal.hook().cloned().unwrap_or_else(unbound);
    let has_work = goal.stop().is_none() || binding.turn.is_some();
    (binding.conversation == conversation && has_work).then(|| (goal.clone(), binding))
}
