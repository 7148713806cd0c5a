//! Carries frames between a running agent and the client, and keeps the time.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::client::Client;
use super::dialect::{Progress, Stage};
use super::dialects;
use crate::agent::attempt::{Outcome, heed};
use crate::agent::control::Control;
use crate::agent::link::{EXIT_PATIENCE, Event, Link};
use crate::agent::relay::Relay;
use crate::process::Cancel;

/// How long an agent gets to obey an interruption, or to finish closing a turn.
const PATIENCE: Duration = Duration::from_secs(8);
/// An agent passes over a request to stop that comes before its work has begun.
const STOP_AGAIN: Duration = Duration::from_millis(500);
/// Some agents say nothing while they retry a model call; after this long the user is told.
const NOTABLE_SILENCE: Duration = Duration::from_secs(45);
/// Longer than any back-off of an agent's own: it is sleeping until a limit lifts.
const LONGEST_SILENT_RETRY: Duration = Duration::from_secs(6 * 60);

pub struct Connection {
    pub link: Link,
    pub client: Client,
    polled: Instant,
    /// When the agent last showed that it is at work.
    heard: Instant,
    silence_was_reported: bool,
}

/// The agent has closed its output.
struct Closed;

impl Connection {
    pub fn new(link: Link, client: Client) -> Self {
        let now = Instant::now();
        Self { link, client, polled: now, heard: now, silence_was_reported: false }
    }

    /// The next response, while the session is being opened.
    pub fn response(&mut self, control: &Control, relay: &mut Relay) -> Result<Value, Outcome> {
        let _wake = self.link.wake_on(control);
        loop {
            heed(control)?;
            match self.exchange(Duration::MAX, control, relay) {
                Ok(Some(response)) => return Ok(response),
                Ok(None) => {}
                Err(Closed) if control.must_end() => {}
                Err(Closed) => return Err(Outcome::failed(self.link.describe_exit())),
            }
        }
    }

    pub fn run_turn(&mut self, prompt: &str, control: &Control, relay: &mut Relay) -> Outcome {
        if let Err(outcome) = heed(control) {
            return outcome;
        }
        let _wake = self.link.wake_on(control);
        self.hear();
        self.client.begin_turn(prompt);
        let followed = self.follow(control, relay).and_then(|()| self.stop(control, relay));
        let is_at_work = self.client.progress() == Progress::Working;
        let was_stopped = self.client.context.stage == Stage::Stopping;
        if is_at_work && followed.is_ok() {
            self.link.child.end();
        }
        let outcome = self.client.end_turn(relay);
        if is_at_work && !was_stopped {
            Outcome::failed(self.link.describe_exit())
        } else {
            outcome
        }
    }

    pub fn watch(&mut self, over: &Cancel, relay: &mut Relay) {
        let control = Control::cancelled_by(over);
        let _wake = self.link.wake_on(&control);
        while !over.is_cancelled() && self.exchange(Duration::MAX, &control, relay).is_ok() {}
    }

    /// Reads until the turn is over, or has to be ended.
    fn follow(&mut self, control: &Control, relay: &mut Relay) -> Result<(), Closed> {
        let mut closing_since = None;
        while !control.must_end() && !self.client.context.gives_up {
            let patience = match self.client.progress() {
                Progress::Over => break,
                Progress::Closing => PATIENCE
                    .saturating_sub(closing_since.get_or_insert_with(Instant::now).elapsed()),
                Progress::Working => {
                    closing_since = None;
                    NOTABLE_SILENCE
                }
            };
            if patience.is_zero() {
                break;
            }
            self.client.steer(control.take_messages());
            self.exchange(patience, control, relay)?;
            self.mind_silence(relay);
        }
        Ok(())
    }

    fn hear(&mut self) {
        self.heard = Instant::now();
        self.silence_was_reported = false;
    }

    fn mind_silence(&mut self, relay: &Relay) {
        let silence = self.heard.elapsed();
        if silence < NOTABLE_SILENCE || !self.client.awaits_the_model() {
            return;
        }
        if !std::mem::replace(&mut self.silence_was_reported, true) {
            relay.notice("The agent is silent; it may be retrying a model call.");
        }
        if silence >= LONGEST_SILENT_RETRY {
            self.client.give_up_on_a_retry();
        }
    }

    /// Ends what still runs, if the turn has to end, and reads what the agent reports of it.
    fn stop(&mut self, control: &Control, relay: &mut Relay) -> Result<(), Closed> {
        let start = Instant::now();
        let mut asked = None::<Instant>;
        while control.must_end() || self.client.context.gives_up {
            let patience = if control.cancel.is_cancelled() { EXIT_PATIENCE } else { PATIENCE };
            let left = patience.saturating_sub(start.elapsed());
            if self.client.progress() == Progress::Over || left.is_zero() {
                break;
            }
            if asked.is_none_or(|at| at.elapsed() >= STOP_AGAIN) {
                asked = Some(Instant::now());
                self.client.stop();
            }
            self.exchange(left.min(STOP_AGAIN), control, relay)?;
        }
        Ok(())
    }

    /// Sends what is due, and reads one event.
    fn exchange(
        &mut self,
        patience: Duration,
        control: &Control,
        relay: &mut Relay,
    ) -> Result<Option<Value>, Closed> {
        self.flush();
        let until_poll = |this: &Self| {
            this.client
                .poll_interval()
                .map(|interval| interval.saturating_sub(this.polled.elapsed()))
        };
        let patience = until_poll(self).map_or(patience, |due| due.min(patience));
        let mut response = None;
        match self.link.next_unheard(patience, relay) {
            Event::Frame(frame) => {
                let shows_work = dialects::shows_work(&frame);
                if shows_work {
                    relay.alive();
                }
                // This may be the frame that asks for messages, or for leave to go on.
                if self.client.context.stage == Stage::Turn {
                    self.client.context.mail.add(control.take_messages());
                    if control.must_end() && frame["method"].is_string() {
                        self.client.stop();
                    }
                }
                response = self.client.read(frame, relay);
                // Silence is timed from here, since reading the frame may have waited for a person.
                if shows_work {
                    self.hear();
                }
            }
            Event::Log(_) | Event::Nothing => {}
            Event::Closed => return Err(Closed),
        }
        if until_poll(self).is_some_and(|due| due.is_zero()) {
            self.polled = Instant::now();
            self.client.dialect.poll(&mut self.client.context, relay);
        }
        self.flush();
        Ok(response)
    }

    fn flush(&mut self) {
        self.client.context.peer.outbox.drain(..).for_each(|frame| self.link.send(&frame));
    }
}
