//! Keeps watch while the runner works: follows the journal, ticks the clock, hears signals, and
//! cancels work that should not go on.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use goal_core::{Command, Permit};
use goal_settings::{Key, Settings};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::journal::Journal;
use crate::display::now;
use crate::error::Result;
use crate::exit::Exit;
use crate::process::Cancel;

pub const POLL: Duration = Duration::from_millis(50);

/// Ctrl-C and SIGTERM.
pub struct Signals {
    received: Arc<AtomicUsize>,
    /// Once the pause is recorded, a second signal ends the process at once.
    fatal: Arc<AtomicBool>,
}

impl Signals {
    pub fn listen() -> Result<Self> {
        let signals = Self { received: Arc::default(), fatal: Arc::default() };
        for (signal, exit) in [(SIGINT, Exit::Interrupted), (SIGTERM, Exit::Terminated)] {
            let fatal = Arc::clone(&signals.fatal);
            signal_hook::flag::register_conditional_shutdown(signal, exit as i32, fatal)?;
            signal_hook::flag::register_usize(
                signal,
                Arc::clone(&signals.received),
                exit as usize,
            )?;
        }
        Ok(signals)
    }

    pub fn received(&self) -> Option<Exit> {
        let received = self.received.load(Ordering::SeqCst);
        [Exit::Interrupted, Exit::Terminated].into_iter().find(|exit| *exit as usize == received)
    }

    pub fn make_fatal(&self) {
        self.fatal.store(true, Ordering::SeqCst);
    }
}

/// The limits on an agent's turn.
pub struct Timer {
    began: Instant,
    last_heard: Instant,
    turn_limit: Option<Duration>,
    idle_limit: Option<Duration>,
}

impl Timer {
    fn overrun(&self) -> Option<String> {
        let explain = |what: &str, limit: Duration, key: Key| {
            let limit = jiff::SignedDuration::try_from(limit).unwrap_or_default();
            format!("{what} {limit:#} (--{})", key.flag().unwrap_or_default())
        };
        let too_long = self.turn_limit.filter(|limit| self.began.elapsed() >= *limit);
        let too_quiet = self.idle_limit.filter(|limit| self.last_heard.elapsed() >= *limit);
        (too_long.map(|limit| explain("it ran for more than", limit, Key::TurnTimeout)))
            .or(too_quiet.map(|limit| explain("the agent was silent for", limit, Key::IdleTimeout)))
    }
}

#[derive(Default)]
struct Watched {
    work: Option<(Permit, Cancel)>,
    timer: Option<Timer>,
    overrun: Option<String>,
}

pub struct Monitor<'a> {
    journal: &'a Journal,
    signals: &'a Signals,
    watched: Mutex<Watched>,
}

impl<'a> Monitor<'a> {
    pub fn new(journal: &'a Journal, signals: &'a Signals) -> Self {
        Self { journal, signals, watched: Mutex::default() }
    }

    fn watched(&self) -> MutexGuard<'_, Watched> {
        self.watched.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns what fires when the work under `permit` must end.
    pub fn watch(&self, permit: Permit) -> Cancel {
        let cancel = Cancel::new();
        *self.watched() = Watched { work: Some((permit, cancel.clone())), ..Watched::default() };
        cancel
    }

    pub fn start_timer(&self, settings: &Settings) {
        let (turn_limit, idle_limit) = (settings.turn_timeout(), settings.idle_timeout());
        let began = Instant::now();
        self.watched().timer = Some(Timer { began, last_heard: began, turn_limit, idle_limit });
    }

    pub fn heard(&self) {
        if let Some(timer) = &mut self.watched().timer {
            timer.last_heard = Instant::now();
        }
    }

    /// Says which limit cancelled the work, if one did.
    pub fn stop_timer(&self) -> Option<String> {
        let mut watched = self.watched();
        watched.timer = None;
        watched.overrun.take()
    }

    pub fn run(&self, done: &Cancel) {
        while !done.wait_timeout(POLL) {
            self.journal.defer(self.catch_up());
            self.cancel_if_due();
        }
    }

    /// Records the pause for a signal, if one has come.
    pub fn heed_signals(&self) -> Result {
        let Some(signal) = self.signals.received() else { return Ok(()) };
        if let Some(goal) = self.journal.state().goal().filter(|goal| goal.stop().is_none()) {
            self.journal.report([match signal {
                Exit::Interrupted => Command::interrupt(goal.reference()),
                _ => Command::shut_down(),
            }])?;
            self.signals.make_fatal();
        }
        Ok(())
    }

    fn catch_up(&self) -> Result {
        self.journal.store().refresh()?;
        self.heed_signals()?;
        if self.journal.state().next_tick(now()) == Some(Duration::ZERO) {
            self.journal.report([Command::tick()])?;
        }
        Ok(())
    }

    fn cancel_if_due(&self) {
        let mut watched = self.watched();
        if let Some(overrun) = watched.timer.as_ref().and_then(Timer::overrun) {
            watched.overrun.get_or_insert(overrun);
        }
        let Some((permit, cancel)) = watched.work.clone() else { return };
        let is_due = watched.overrun.is_some()
            || self.journal.has_failed()
            || !self.journal.state().holds(permit);
        // A cancellation runs callbacks, which may want the lock.
        drop(watched);
        if is_due {
            cancel.cancel();
        }
    }
}
