//! Which Goals are being worked on.

use goal_core::{Goal, Host, Task};
use goal_journal::Store;

use crate::engine::Neighbourhood;
use crate::error::OrLog;
use crate::home::{Home, Place};

/// Whether an agent or a check may be working on the store's Goal.
pub fn is_driven(store: &Store) -> bool {
    let state = store.state();
    let under_hook =
        state.host() == Some(Host::Intermittent) && matches!(state.task(), Some(Task::Turn(_)));
    under_hook || store.is_attached() && state.goal().is_some_and(|goal| goal.stop().is_none())
}

/// The other Goals that are running in `place`'s folder, above it or beneath it.
pub fn running_in_place(home: &Home, place: &Place) -> impl Iterator<Item = (Place, Goal)> {
    let places = home.places().or_log("list the Goals");
    places.into_iter().flatten().filter_map(move |other| {
        let ours = &place.workspace;
        let theirs = &other.workspace;
        let overlaps = ours.starts_with(theirs) || theirs.starts_with(ours);
        if !overlaps || other.journal == place.journal {
            return None;
        }
        let store =
            Store::open_existing(&other.journal).or_log("open a journal")?.filter(is_driven)?;
        let goal = store.state().goal().filter(|goal| goal.branch().is_none())?.clone();
        Some((other, goal))
    })
}

/// The Goals around one place.
#[derive(Debug)]
pub struct Neighbours {
    pub home: Home,
    pub place: Place,
}

impl Neighbourhood for Neighbours {
    fn is_busy(&self) -> bool {
        running_in_place(&self.home, &self.place).next().is_some()
    }
}
