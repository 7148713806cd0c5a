//! A store that an engine's threads share.

use std::sync::Arc;

use goal_core::{Command, Refusal, State};
use goal_journal::{History, Store};
use parking_lot::{Mutex, MutexGuard};

use super::overseer::Overseer;
use crate::error::{Error, Result};

pub struct Journal {
    store: Mutex<Store>,
    /// A failed commit from a thread or a callback that has nobody to return it to.
    failure: Mutex<Option<Error>>,
    pub(super) overseer: Option<Arc<dyn Overseer>>,
}

impl Journal {
    pub fn new(store: Store) -> Self {
        Self { store: Mutex::new(store), failure: Mutex::new(None), overseer: None }
    }

    pub fn store(&self) -> MutexGuard<'_, Store> {
        self.store.lock()
    }

    pub fn state(&self) -> State {
        self.store().state().clone()
    }

    pub fn read_back(&self) -> History {
        self.store().read_back()
    }

    /// Commits `commands` as one. If the user has meanwhile changed the Goal that they are about,
    /// there is nothing left to report, and that is no error.
    pub fn report(&self, commands: impl IntoIterator<Item = Command>) -> Result {
        match self.store().dispatch_all(commands) {
            Ok(_) => Ok(()),
            Err(goal_journal::Error::Refused(
                refusal @ (Refusal::StalePermit
                | Refusal::Conflict { .. }
                | Refusal::Invalid { .. }),
            )) => {
                tracing::debug!(%refusal, "a report came too late");
                Ok(())
            }
            Err(error) => Err(error.into()),
        }
    }

    pub(super) fn overseer(&self) -> Option<&dyn Overseer> {
        self.overseer.as_deref()
    }

    /// Commits the overseer's orders, given all that any process has recorded.
    pub(super) fn heed_overseer(&self) -> Result {
        let Some(overseer) = self.overseer() else { return Ok(()) };
        self.store().refresh()?;
        let state = self.state();
        let goal = state.goal().filter(|goal| overseer.covers(goal));
        let orders = goal.map(|goal| overseer.orders(goal)).transpose()?.unwrap_or_default();
        if orders.is_empty() { Ok(()) } else { self.report(orders) }
    }

    /// Has the overseer catch up with all that is known anywhere, and then commits its orders.
    pub(super) fn consult_overseer(&self) -> Result {
        let Some(overseer) = self.overseer() else { return Ok(()) };
        self.store().refresh()?;
        let state = self.state();
        if let Some(goal) = state.goal()
            && overseer.covers(goal)
        {
            overseer.catch_up(goal)?;
        }
        self.heed_overseer()
    }

    /// Keeps the first error for [`check`](Self::check).
    pub fn defer(&self, outcome: Result) {
        if let Err(error) = outcome {
            self.failure.lock().get_or_insert(error);
        }
    }

    pub fn has_failed(&self) -> bool {
        self.failure.lock().is_some()
    }

    pub fn check(&self) -> Result {
        self.failure.lock().take().map_or(Ok(()), Err)
    }
}
