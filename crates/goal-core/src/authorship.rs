//! Follows the workspace as the agent's own edits leave it.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::limits::LEDGER_TURNS;

/// A workspace's content as two wrapping sums, to which each file adds a digest of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// The sum over all files.
    pub whole: u64,
    /// The part of it that log files make up.
    pub logs: u64,
}

/// Tells the agent's changes from everyone else's, and gives the workspace states for a
/// [`Ledger`](crate::Ledger).
///
/// A check that writes a report puts the workspace in a new state after every turn, and then no
/// edit would ever be seen to be undone. A fingerprint is a sum, so such changes can be subtracted.
/// A host that does not stay running stores this between turns.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Authorship {
    /// Newest first, and at most two for each turn.
    recent: VecDeque<AuthoredState>,
}

/// A whole fingerprint, its logs, and the state that it stood for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct AuthoredState {
    whole: u64,
    logs: u64,
    state: u64,
}

impl Authorship {
    /// The state at a turn's start. What has changed since the last turn is not the agent's doing.
    pub fn begin_turn(&mut self, now: Fingerprint) -> u64 {
        let state = self.recent.front().map_or(now.whole, |latest| latest.state);
        self.keep(now, state)
    }

    /// The state at the start of a turn whose earlier attempt has left changes, which count as its own.
    pub fn resume_turn(&mut self, now: Fingerprint) -> u64 {
        // Before a first turn no state is known, and any other one serves.
        let before = self.recent.front().map_or(!now.whole, |latest| latest.state);
        self.end_turn(now, false);
        before
    }

    /// The state at a turn's end. If a call failed in the turn, changes to log files are left out,
    /// since the failure may have written them.
    pub fn end_turn(&mut self, now: Fingerprint, a_call_failed: bool) -> u64 {
        let known = self.recent.iter().find(|earlier| earlier.whole == now.whole);
        let state = match (known, self.recent.front()) {
            (Some(known), _) => known.state,
            (None, Some(&AuthoredState { whole, logs, state })) => {
                let trace = if a_call_failed { now.logs.wrapping_sub(logs) } else { 0 };
                state.wrapping_add(now.whole.wrapping_sub(whole).wrapping_sub(trace))
            }
            (None, None) => now.whole,
        };
        self.keep(now, state)
    }

    fn keep(&mut self, now: Fingerprint, state: u64) -> u64 {
        let sample = AuthoredState { whole: now.whole, logs: now.logs, state };
        self.recent.retain(|other| *other != sample);
        self.recent.push_front(sample);
        self.recent.truncate(2 * LEDGER_TURNS);
        state
    }
}
