//! What an engine tells its host while it runs.

use std::sync::mpsc::{self, SyncSender};
use std::thread;
use std::time::Duration;

use goal_core::text;
use goal_core::view::EventView;
use goal_journal::{Position, Store};

use crate::error::{OrLog, Result};
use crate::process::Cancel;

const POLL: Duration = Duration::from_millis(50);
/// More remarks than this are dropped while the host is busy. No record ever is.
const WAITING_REMARKS: usize = 256;
const DOING_CHARS: usize = 300;

/// Something that happened in [`Engine::run`](crate::Engine::run).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// The journal gained this, from any process. It is what `goal log --json` prints.
    Recorded(Box<EventView>),
    /// What the agent or a check is doing now, in one line.
    Doing(String),
    /// Something that the user should know, such as a ceiling that cannot bind.
    Notice(String),
}

/// Takes what the engine has to say beside the journal. Only `allows` may block.
pub trait Sink: Sync {
    fn doing(&self, what: &str);

    fn notice(&self, message: String);

    /// Whether a person is there to be asked.
    fn can_ask(&self) -> bool {
        false
    }

    /// Puts the agent's request for a permission to that person.
    fn allows(&self, _request: &str, _cancel: &Cancel) -> bool {
        false
    }
}

impl Sink for SyncSender<Event> {
    fn doing(&self, what: &str) {
        if !what.is_empty() {
            self.try_send(Event::Doing(text::one_line(what, DOING_CHARS))).or_log("tell the host");
        }
    }

    fn notice(&self, message: String) {
        self.try_send(Event::Notice(text::plain(&message))).or_log("warn the host");
    }
}

/// Runs `work` while another thread gives `on_event` its remarks and the records after `position`,
/// so that a slow host never holds up a ceiling.
pub fn reporting<T>(
    mut store: Store,
    mut position: Position,
    mut on_event: impl FnMut(Event) + Send,
    work: impl FnOnce(&dyn Sink) -> Result<T>,
) -> Result<T> {
    let (sink, remarks) = mpsc::sync_channel(WAITING_REMARKS);
    let done = &Cancel::new();
    let follow = move || -> Result {
        loop {
            let is_last = done.wait_timeout(POLL);
            store.refresh()?;
            for entry in store.read_after(position) {
                let entry = entry?;
                position = entry.position();
                let view = EventView::revealing(entry.record()).map(Box::new);
                view.into_iter().map(Event::Recorded).for_each(&mut on_event);
            }
            remarks.try_iter().take(WAITING_REMARKS).for_each(&mut on_event);
            if is_last {
                return Ok(());
            }
        }
    };
    thread::scope(|scope| {
        let follower = thread::Builder::new().spawn_scoped(scope, follow)?;
        let finished = done.on_drop();
        let outcome = work(&sink)?;
        drop(finished);
        follower.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(outcome)
    })
}
