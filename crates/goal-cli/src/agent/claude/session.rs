//! One running Claude Code.

use std::cell::Cell;
use std::time::{Duration, Instant};

use uuid::Uuid;

use super::command;
use super::meter::Totals;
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
/// How long it may stay busy after its answer, while only background commands run.
const COMMAND_PATIENCE: Duration = Duration::from_secs(2);
/// How long a new process gets to show that it states its cost as it accrues.
const START_PATIENCE: Duration = Duration::from_secs(30);
const NO_RUNNING_COST: &str = "This version of Claude Code states cost only at a turn's end. To \
    keep to the cost ceiling it is started anew for each turn, which ends its background commands.";

#[derive(Default)]
pub struct Claude {
    /// It withholds its running cost, so only its own budget flag can keep a turn to a limit.
    needs_budget: Cell<bool>,
}

impl Vendor for Claude {
    type Session = Process;

    fn open(
        &self,
        setup: &Setup,
        attempt: &Attempt,
        relay: &mut Relay,
    ) -> Result<Process, Outcome> {
        let limit = attempt.turn.cost_limit;
        if limit.is_none() || !self.needs_budget.get() {
            let mut process = Process::start(setup, attempt, None)?;
            if limit.is_none() || !process.withholds_totals(attempt.control, relay) {
                return Ok(process);
            }
            self.needs_budget.set(true);
            relay.notice(NO_RUNNING_COST);
        }
        Process::start(setup, attempt, limit)
    }
}

pub struct Process {
    link: Link,
    protocol: Protocol,
    resumed: Option<String>,
    budget: Budget,
}

/// A budget counts from the start of a process, so a process that has one serves a single turn.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Budget {
    None,
    /// From the user's arguments.
    Users,
    /// The turn's cost limit.
    Turns,
}

impl Process {
    fn start(setup: &Setup, attempt: &Attempt, limit: Option<u64>) -> Result<Self, Outcome> {
        let (budget, limit) = match limit {
            _ if command::has_own_budget(setup) => (Budget::Users, None),
            Some(_) => (Budget::Turns, limit),
            None => (Budget::None, None),
        };
        let link = Link::spawn(&setup.supervisor, command::build(setup, attempt, limit))?;
        let resumed = attempt.resume.map(str::to_owned);
        Ok(Self { link, protocol: Protocol::new(resumed.is_some()), resumed, budget })
    }

    /// Sends what is due and reads one event. `false` once the agent is gone.
    fn exchange(&mut self, until: Option<Instant>, relay: &mut Relay) -> bool {
        self.flush();
        let patience =
            until.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
        match self.link.next(patience, relay) {
            Event::Frame(frame) => {
                if self.budget == Budget::Turns && frame["subtype"] == "error_max_budget_usd" {
                    self.protocol.stop(INTERRUPTED);
                }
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

    fn withholds_totals(&mut self, control: &Control, relay: &mut Relay) -> bool {
        let _wake = self.link.wake_on(control);
        let deadline = Instant::now() + START_PATIENCE;
        while self.protocol.totals() == Totals::Awaited && Instant::now() < deadline {
            if control.must_end() || !self.exchange(Some(deadline), relay) {
                return false;
            }
        }
        self.protocol.totals() != Totals::Stated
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
        let (mut deadline, mut answered) = (None::<Instant>, None);
        while !self.protocol.is_over() {
            if control.must_end() {
                self.protocol.stop(INTERRUPTED);
            }
            if self.protocol.is_stopping() {
                let is_cancelled = control.cancel.is_cancelled();
                let at = Instant::now() + if is_cancelled { EXIT_PATIENCE } else { STOP_PATIENCE };
                deadline = Some(deadline.map_or(at, |earlier| earlier.min(at)));
            } else if self.protocol.takes_messages() {
                for message in control.take_messages() {
                    self.protocol.steer(Uuid::new_v4().to_string(), &message);
                }
            }
            let lingers = self.protocol.may_wait_for_commands();
            answered = lingers.then(|| answered.unwrap_or_else(Instant::now));
            let until = deadline.into_iter().chain(answered.map(|at| at + COMMAND_PATIENCE)).min();
            if until.is_some_and(|at| at <= Instant::now()) || !self.exchange(until, relay) {
                break;
            }
        }
    }
}

impl Session for Process {
    fn can_serve(&self, attempt: &Attempt) -> bool {
        let keeps_to_limit =
            attempt.turn.cost_limit.is_none() || self.protocol.totals() == Totals::Stated;
        self.link.child.try_wait().is_none()
            && self.protocol.id.as_ref().or(self.resumed.as_ref()).map(String::as_str)
                == attempt.resume
            && self.budget == Budget::None
            && keeps_to_limit
    }

    fn prompt(&mut self, attempt: &Attempt, relay: &mut Relay) -> Outcome {
        self.follow(attempt, relay);
        let has_obeyed = self.protocol.is_at_rest() || self.protocol.may_wait_for_commands();
        if self.protocol.is_stopping() && !has_obeyed {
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
        // Left alone it would wait for its tasks, and act on their reports with nobody reading.
        if self.protocol.has_tasks() {
            self.link.child.interrupt();
        }
        self.link.retire();
    }
}
