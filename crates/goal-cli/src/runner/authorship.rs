//! Follows the workspace as the agent's own edits leave it.
//!
//! A check that writes a report puts the workspace in a new state after every turn, and then no edit
//! would ever be seen to be undone. A fingerprint is a sum, so such changes can be subtracted.

use std::collections::VecDeque;

use goal_core::limits::LEDGER_TURNS;

#[derive(Default)]
pub struct Authorship {
    /// Fingerprints with the states that they stood for, newest first: two for each turn.
    recent: VecDeque<Sample>,
}

#[derive(Clone, Copy)]
struct Sample {
    fingerprint: u64,
    logs: u64,
    state: u64,
}

impl Authorship {
    /// The state at a turn's start. What has changed since the last turn is not the agent's doing.
    pub fn begin_turn(&mut self, fingerprint: u64, logs: u64) -> u64 {
        let state = self.recent.front().map_or(fingerprint, |last| last.state);
        self.keep(Sample { fingerprint, logs, state })
    }

    /// The state at its end. Logs that grew in a turn where a call failed are that failure's trace.
    pub fn end_turn(&mut self, fingerprint: u64, logs: u64, a_call_failed: bool) -> u64 {
        let known = self.recent.iter().find(|sample| sample.fingerprint == fingerprint);
        let state = match (known, self.recent.front()) {
            (Some(known), _) => known.state,
            (None, Some(start)) => {
                let trace = if a_call_failed { logs.wrapping_sub(start.logs) } else { 0 };
                let edits = fingerprint.wrapping_sub(start.fingerprint).wrapping_sub(trace);
                start.state.wrapping_add(edits)
            }
            (None, None) => fingerprint,
        };
        self.keep(Sample { fingerprint, logs, state })
    }

    fn keep(&mut self, sample: Sample) -> u64 {
        self.recent.push_front(sample);
        self.recent.truncate(2 * LEDGER_TURNS);
        sample.state
    }
}
