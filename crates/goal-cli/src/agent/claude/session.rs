//! One running Claude Code.

use std::time::{Duration, Instant};

use uuid::Uuid;

use super::command;
use super::protocol::Protocol;
use crate::agent::attempt::{Attempt, INTERRUPTED, Outcome};
use crate::agent::control::Control;
use crate::agent::driver::Ending;
use crate::agent::link::{EXIT_PATIENCE, Event, Link};
use crate::agent::live::{Session, Vendor};
use crate::agent::relay::Relay;
use crate::agent::setup::Setup;
use crate::process::Cancel;

/// How long it gets to obey an interruption.
const STOP_PATIENCE: Duration = Duration::from_secs(5);

pub struct Claude;

impl Vendor for Claude {
    type Session = Process;

    fn open(
        &self,
        setup: &Setup,
        attempt: &Attempt,
        _relay: &mut Relay,
    ) -> Result<Process, Outcome> {
        let link = Link::spawn(&setup.supervisor, command::build(setup, attempt))?;
        let resumed = attempt.resume.map(str::to_owned);
        let protocol = Protocol::new(resumed.is_some());
        Ok(Process { link, protocol, resumed, has_budget: command::has_own_budget(setup) })
    }
}

pub struct Process {
    link: Link,
    protocol: Protocol,
    resumed: Option<String>,
    /// The user's budget counts from the start of a process, so such a process serves one turn.
    has_budget: bool,
}

impl Process {
    /// Sends what is due and reads one event. `false` once the agent is gone.
    fn exchange(&mut self, until: Option<Instant>, relay: &mut Relay) -> bool {
        self.flush();
        let patience =
            until.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
        match self.link.next(patience, relay) {
            Event::Frame(frame) => {
                self.protocol.read(&frame, relay);
                self.flush();
            }
            Event::Log(_) | Event::Nothing => {}
            Event::Closed => return false,
        }
        true
    }

    fn flush(&mut self) {
        self.protocol.outbox.drain(..).for_each(|frame| self.link.send(&frame));
    }

    /// Reads until the turn is over, the agent is gone, or it has had its time to stop.
    fn follow(&mut self, attempt: &Attempt, relay: &mut Relay) {
        let control = attempt.control;
        let _wake = self.link.wake_on(control);
        self.protocol.begin(
            Uuid::new_v4().to_string(),
            attempt.prompt,
            attempt.turn.cost_limit,
            relay,
        );
        let mut deadline = None::<Instant>;
        while !self.protocol.is_over() {
            if control.must_end() {
                self.protocol.stop(INTERRUPTED);
            }
            if self.protocol.is_stopping() {
                let is_cancelled = control.cancel.is_cancelled();
                let at = Instant::now() + if is_cancelled { EXIT_PATIENCE } else { STOP_PATIENCE };
                deadline = Some(deadline.map_or(at, |earlier| earlier.min(at)));
            } else if self.protocol.is_working() {
                for message in control.take_messages() {
                    self.protocol.steer(Uuid::new_v4().to_string(), &message);
                }
            }
            if deadline.is_some_and(|at| at <= Instant::now()) || !self.exchange(deadline, relay) {
                break;
            }
        }
    }
}

impl Session for Process {
    fn can_serve(&self, attempt: &Attempt) -> bool {
        self.link.child.try_wait().is_none()
            && self.protocol.id.as_ref().or(self.resumed.as_ref()).map(String::as_str)
                == attempt.resume
            && !self.has_budget
    }

    fn prompt(&mut self, attempt: &Attempt, relay: &mut Relay) -> Outcome {
        self.follow(attempt, relay);
        if self.protocol.is_stopping() && !self.protocol.is_at_rest() {
            self.link.child.end();
        }
        let outcome = self.protocol.finish(relay);
        match outcome.unwrap_or_else(|| Outcome::failed(self.link.describe_exit())) {
            Outcome::Ended(Ending::Failed { message })
                if self.resumed.is_some() && self.protocol.id.is_none() =>
            {
                Outcome::Lost(message)
            }
            outcome => outcome,
        }
    }

    fn watch_between_turns(&mut self, relay: &mut Relay, over: &Cancel) {
        let _wake = self.link.wake_on(&Control::cancelled_by(over));
        while !over.is_cancelled() && self.exchange(None, relay) {}
    }

    fn retire(self) {
        // Left alone, Claude Code would wait for its tasks and act on their reports unobserved.
        if self.protocol.has_tasks() {
            self.link.child.interrupt();
        }
        self.link.retire();
    }
}
