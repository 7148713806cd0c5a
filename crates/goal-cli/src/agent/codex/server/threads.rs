//! Which threads of a conversation are at work.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// A subagent that has not begun after this long has failed to.
const START_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Threads(BTreeMap<String, State>);

enum State {
    /// A subagent has been spawned, and its first turn is about to start.
    Spawned(Instant),
    /// The server has accepted a prompt, and cannot yet steer or interrupt its turn.
    Prompted,
    Running(Running),
    Idle {
        last_turn: String,
    },
}

#[derive(Default)]
pub struct Running {
    pub turn: String,
    pub told_to_stop: bool,
    /// The tool calls that the next model call waits for, by item, each with its process if any.
    pub awaited: BTreeMap<String, Option<String>>,
    /// The thread's count of reported calls when its last compaction began.
    pub calls_at_compaction: u64,
}

impl Threads {
    pub fn spawned(&mut self, thread: &str, now: Instant) {
        self.0.entry(thread.to_owned()).or_insert(State::Spawned(now));
    }

    /// The answer to a prompt may come after its turn has started, or even ended.
    pub fn prompted(&mut self, thread: &str, turn: &str) {
        match self.0.get(thread) {
            Some(State::Running(_)) => {}
            Some(State::Idle { last_turn }) if last_turn == turn => {}
            _ => _ = self.0.insert(thread.to_owned(), State::Prompted),
        }
    }

    pub fn started(&mut self, thread: &str, turn: &str) {
        let running = Running { turn: turn.to_owned(), ..Running::default() };
        self.0.insert(thread.to_owned(), State::Running(running));
    }

    pub fn ended(&mut self, thread: &str, turn: &str) -> Option<Running> {
        match self.0.insert(thread.to_owned(), State::Idle { last_turn: turn.to_owned() }) {
            Some(State::Running(running)) => Some(running),
            _ => None,
        }
    }

    pub fn running(&mut self, thread: &str) -> Option<&mut Running> {
        match self.0.get_mut(thread)? {
            State::Running(running) => Some(running),
            _ => None,
        }
    }

    pub fn is_idle(&self, thread: &str) -> bool {
        matches!(self.0.get(thread), None | Some(State::Idle { .. }))
    }

    pub fn all_idle(&self, now: Instant) -> bool {
        self.0.values().all(|state| match state {
            State::Spawned(at) => now.duration_since(*at) >= START_PATIENCE,
            State::Prompted | State::Running(_) => false,
            State::Idle { .. } => true,
        })
    }

    pub fn all_running(&mut self) -> impl Iterator<Item = (&str, &mut Running)> {
        self.0.iter_mut().filter_map(|(thread, state)| match state {
            State::Running(running) => Some((thread.as_str(), running)),
            _ => None,
        })
    }
}
