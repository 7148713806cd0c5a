//! One server process and the one conversation that it serves.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::dialogue::Dialogue;
use crate::agent::attempt::{Attempt, Outcome};
use crate::agent::control::Control;
use crate::agent::driver::Ending;
use crate::agent::link::{EXIT_PATIENCE, Event, Link};
use crate::agent::live;
use crate::agent::relay::Relay;
use crate::process::Cancel;

/// How often the rollouts of threads that send nothing are read.
const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How long the threads get to stop, before the process is ended.
const STOP_PATIENCE: Duration = Duration::from_secs(5);

pub struct Session {
    link: Link,
    dialogue: Dialogue,
    closing_file: Option<PathBuf>,
    polled: Instant,
}

/// The server has closed its output.
struct Gone;

impl Session {
    pub fn new(link: Link, dialogue: Dialogue, closing_file: Option<PathBuf>) -> Self {
        Self { link, dialogue, closing_file, polled: Instant::now() }
    }

    /// Sends what is due, and says whether all threads are at rest.
    fn write(&mut self) -> bool {
        let now = Instant::now();
        self.dialogue.advance(now).iter().for_each(|frame| self.link.send(frame));
        self.dialogue.is_over(now)
    }

    fn read(&mut self, relay: &mut Relay) -> Result<(), Gone> {
        match self.link.next(POLL_INTERVAL, relay) {
            Event::Frame(frame) => self.dialogue.read(&frame, Instant::now(), relay),
            Event::Log(_) | Event::Nothing => {}
            Event::Closed => return Err(Gone),
        }
        if self.polled.elapsed() >= POLL_INTERVAL {
            self.dialogue.read_rollouts(relay);
            self.polled = Instant::now();
        }
        Ok(())
    }

    fn follow(&mut self, control: &Control, relay: &mut Relay) -> Result<(), Gone> {
        let _wake = self.link.wake_on(control);
        let mut stopping_since = None;
        loop {
            if control.must_end() {
                self.dialogue.interrupt();
            } else {
                control.take_messages().into_iter().for_each(|message| self.dialogue.post(message));
            }
            if self.write() {
                return Ok(());
            }
            let patience =
                if control.cancel.is_cancelled() { EXIT_PATIENCE } else { STOP_PATIENCE };
            if self.dialogue.is_stopping()
                && stopping_since.get_or_insert_with(Instant::now).elapsed() >= patience
            {
                self.link.child.end();
                return Ok(());
            }
            self.read(relay)?;
        }
    }
}

impl live::Session for Session {
    fn can_serve(&self, attempt: &Attempt) -> bool {
        attempt.resume == Some(self.dialogue.thread()) && self.link.child.try_wait().is_none()
    }

    fn prompt(&mut self, attempt: &Attempt, relay: &mut Relay) -> Outcome {
        relay.begin(attempt.resume.unwrap_or_default());
        self.dialogue.begin(attempt.prompt, relay);
        let followed = self.follow(attempt.control, relay);
        let outcome = self.dialogue.end(Instant::now(), relay);
        let Outcome::Ended(Ending::Finished { closing }) = &outcome else { return outcome };
        if followed.is_err() {
            return Outcome::failed(self.link.describe_exit());
        }
        // Through a link that the agent has made since, it would be written outside the sandbox.
        if let Some(path) = &self.closing_file
            && crate::sandbox::real_path(path) == *path
            && let Err(error) = std::fs::write(path, closing)
        {
            relay.notice(&format!("Could not write {}: {error}", path.display()));
        }
        outcome
    }

    fn watch_between_turns(&mut self, relay: &mut Relay, over: &Cancel) {
        let _wake = self.link.wake_on(&Control::cancelled_by(over));
        while !over.is_cancelled() && self.read(relay).is_ok() {
            self.write();
        }
    }

    fn retire(self) {
        self.link.retire();
    }
}
