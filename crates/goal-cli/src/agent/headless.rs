//! Runs agents that take one prompt, print their events as JSON lines, and exit.

use std::io;
use std::marker::PhantomData;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::attempt::{Attempt, Outcome, Transport, heed};
use super::driver::{Abilities, Ending, Signal, Support};
use super::link::{EXIT_PATIENCE, Event, Link};
use super::relay::Relay;
use super::setup::Setup;

const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How long an agent that has given its result may stay silent without exiting.
const LINGER: Duration = Duration::from_secs(10);

/// One run of such an agent: its command line, and what its events mean.
pub trait Invocation: Sized {
    fn prepare(setup: &Setup, attempt: &Attempt) -> io::Result<(Command, Self)>;

    fn read(&mut self, frame: &Value, relay: &mut Relay) -> Flow;

    /// Reads a line of standard error.
    fn read_log(&mut self, _line: &str, _relay: &mut Relay) {}

    /// Looks for news from anywhere but the agent's output.
    fn poll(&mut self, _relay: &mut Relay) {}

    /// How the run ended, if the agent said.
    fn finish(self, relay: &mut Relay) -> Option<Outcome>;
}

#[derive(Debug, PartialEq)]
pub enum Flow {
    More,
    /// The result is in, and the agent should now exit.
    Done,
    /// The outcome is known, and the agent would not stop by itself.
    CutShort,
}

pub struct Headless<I> {
    setup: Setup,
    /// Signalled before the first run.
    announcements: Vec<Signal>,
    invocation: PhantomData<fn() -> I>,
}

impl<I> Headless<I> {
    pub fn new(setup: Setup) -> Self {
        Self { setup, announcements: Vec::new(), invocation: PhantomData }
    }

    /// For an agent whose server cannot take the user's arguments. `abilities` are the server's, and
    /// `notice` tells the user what is lost.
    pub fn in_place_of_server(setup: Setup, abilities: Abilities, notice: String) -> Self {
        let abilities = Abilities { steering: Support::No, ..abilities };
        let announcements = vec![Signal::Abilities(abilities), Signal::Notice(notice)];
        Self { announcements, ..Self::new(setup) }
    }
}

impl<I: Invocation> Transport for Headless<I> {
    fn attempt(&mut self, attempt: &Attempt, relay: &mut Relay) -> Outcome {
        self.announcements.drain(..).for_each(|signal| relay.signal(signal));
        let started = I::prepare(&self.setup, attempt)
            .and_then(|(command, run)| Ok((Link::spawn(&self.setup.supervisor, command)?, run)));
        let (mut link, mut run) = match started {
            Ok(started) => started,
            Err(error) => return error.into(),
        };
        link.write(attempt.prompt.to_owned());
        link.close_input();
        follow(&mut link, &mut run, attempt, relay);
        let outcome = run.finish(relay);
        if let Err(outcome) = heed(attempt.control) {
            return outcome;
        }
        match outcome.unwrap_or_else(|| Outcome::failed(link.describe_exit())) {
            Outcome::Ended(Ending::Failed { message })
                if attempt.resume.is_some() && !relay.has_begun() =>
            {
                Outcome::Lost(message)
            }
            outcome => outcome,
        }
    }
}

/// Reads until the agent exits, or has been told to and has had its time.
fn follow(link: &mut Link, run: &mut impl Invocation, attempt: &Attempt, relay: &mut Relay) {
    let _wake = link.wake_on(attempt.control);
    let mut deadline = None;
    let mut cut_short = false;
    let mut interrupted = false;
    while deadline.is_none_or(|deadline| Instant::now() < deadline) {
        if !interrupted && (cut_short || attempt.control.must_end()) {
            interrupted = true;
            link.child.interrupt();
            deadline = Some(Instant::now() + EXIT_PATIENCE);
        }
        let event = link.next(POLL_INTERVAL, relay);
        run.poll(relay);
        match event {
            Event::Frame(frame) => {
                let flow = run.read(&frame, relay);
                if !interrupted && (flow == Flow::Done || deadline.is_some()) {
                    deadline = Some(Instant::now() + LINGER);
                }
                cut_short |= flow == Flow::CutShort;
            }
            Event::Log(line) => run.read_log(&line, relay),
            Event::Nothing => {}
            Event::Closed => {
                // Dropping a child that still runs would end its background jobs as well.
                link.child.wait_timeout(EXIT_PATIENCE);
                break;
            }
        }
    }
    if interrupted {
        link.child.end();
    }
}
