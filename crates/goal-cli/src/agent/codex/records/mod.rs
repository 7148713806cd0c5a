//! What is recorded of a conversation's threads: the main one and its subagents, at any depth.
//!
//! The server reports a model call only when the commands that it asked for have ended. It never
//! reports a compaction by OpenAI's service, or a tool call that failed before it became an item.
//! Those facts are read from the rollouts, the files in which Codex keeps its threads. A rollout is
//! no stable interface, so all else works without one.

mod call;
mod meter;
mod rollout;
#[cfg(test)]
pub mod tests;
mod unshown;

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::Value;

pub use self::call::{Answer, call_input};
use self::meter::Charged;
pub use self::meter::{Meter, Reading, TokenUsage, has_usage};
pub use self::rollout::find_rollout;
use self::unshown::Unshown;
use crate::agent::files::Tail;
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;

/// Can follow "Not counted:".
pub const REVIEWS: &str = "the model calls with which Codex reviews requests for permission";

#[derive(Default)]
pub struct Records {
    /// Codex's own folder.
    home: PathBuf,
    /// When the process started.
    started: Timestamp,
    threads: BTreeMap<String, Thread>,
}

struct Thread {
    /// `None` until Codex has made the file.
    rollout: Option<Tail>,
    meter: Meter,
    unshown: Unshown,
    /// A turn from before this millisecond was another process's, or is a copy from the thread that
    /// this one was forked from.
    since: i64,
    in_earlier_turn: bool,
}

impl Records {
    pub fn new(home: PathBuf, started: Timestamp) -> Self {
        Self { home, started, threads: BTreeMap::new() }
    }

    /// Names the main thread. Any other that is met is a subagent.
    pub fn follow_new(&mut self, main: &str) {
        self.thread(main, Charged::InTheBookmark);
    }

    /// Names a main thread that has been restored, and passes over the turns that are over.
    pub fn follow_restored(&mut self, main: &str) {
        let rollout = find_rollout(&self.home, main).map(Tail::from_end);
        self.thread(main, Charged::InTheBookmark).rollout = rollout;
    }

    pub fn meter(&mut self, thread: &str) -> &mut Meter {
        &mut self.thread(thread, Charged::Here(None)).meter
    }

    /// Takes in what is new in the rollout of the thread `id`.
    pub fn read(&mut self, id: &str, relay: &mut Relay) {
        self.read_with(id, relay, |_, _, _| {});
    }

    /// Does as [`Self::read`], and shows each record's payload to `also`.
    pub fn read_with(
        &mut self,
        id: &str,
        relay: &mut Relay,
        mut also: impl FnMut(&Value, &mut Meter, &mut Relay),
    ) {
        let home = self.home.clone();
        let Thread { rollout, meter, unshown, since, in_earlier_turn } =
            self.thread(id, Charged::Here(None));
        *rollout = rollout.take().or_else(|| find_rollout(&home, id).map(Tail::from_start));
        for record in rollout.iter_mut().flat_map(Tail::records) {
            let payload = &record["payload"];
            if payload["type"] == "task_started" {
                let began = rollout::created(payload["turn_id"].text());
                *in_earlier_turn = began.is_some_and(|began| began.as_millisecond() < *since);
            }
            if *in_earlier_turn {
                continue;
            }
            if record["type"] == "token_usage_record"
                && let Some(reading) = relay.read_usage(payload)
            {
                meter.recorded(reading, relay);
            }
            unshown.read(payload, relay);
            also(payload, meter, relay);
        }
    }

    fn thread(&mut self, id: &str, charged: Charged) -> &mut Thread {
        let since = rollout::created(id).map_or(self.started, |created| created.max(self.started));
        self.threads.entry(id.to_owned()).or_insert_with(|| Thread {
            rollout: None,
            meter: Meter::new(charged),
            unshown: Unshown::default(),
            since: since.as_millisecond(),
            in_earlier_turn: false,
        })
    }
}
