//! What the main thread has made of one of the Goal's turns, which may take several of Codex's.

use std::time::{Duration, Instant};

use goal_core::Timestamp;
use serde_json::Value;

use super::input::Input;
use crate::agent::attempt::{INTERRUPTED, Outcome};
use crate::agent::codex::failure;
use crate::agent::driver::{Ending, Retry};
use crate::agent::json::Lenient;

/// Codex sleeps for as long as a provider asks, and waits for a network without end. Past this the
/// engine does the waiting, which shows it and can turn to another agent.
const RETRY_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Turn {
    pub input: Input,
    pub closing: String,
    /// When the plan's used-up window starts again.
    pub reset: Option<Timestamp>,
    /// The engine wants the turn to end.
    pub interrupted: bool,
    /// A thread was stopped in its work.
    pub cut: bool,
    fault: Option<Outcome>,
    /// When Codex is to stop retrying, and the error that it met last.
    retrying: Option<(Instant, Outcome)>,
}

impl Turn {
    pub fn must_end(&self) -> bool {
        self.interrupted || self.fault.is_some()
    }

    pub fn fail(&mut self, outcome: Outcome) {
        self.fault.get_or_insert(outcome);
    }

    pub fn failed(&mut self, error: &Value) {
        self.fail(failure::sort(&error["codexErrorInfo"], error["message"].text(), self.reset));
    }

    pub fn retries(&mut self, error: &Value, now: Instant) {
        let cause = error["additionalDetails"].as_str().unwrap_or(error["message"].text());
        let fault = match failure::sort(&error["codexErrorInfo"], cause, self.reset) {
            Outcome::Ended(Ending::Failed { message }) => {
                Outcome::Ended(Ending::PassingFault { message, retry: None })
            }
            fault => fault,
        };
        let deadline =
            match fault {
                Outcome::Ended(Ending::PassingFault {
                    retry: Some(Retry::After(delay)), ..
                }) if delay > RETRY_PATIENCE => now,
                _ => self.retrying.as_ref().map_or(now + RETRY_PATIENCE, |(deadline, _)| *deadline),
            };
        self.retrying = Some((deadline, fault));
    }

    /// Whether Codex waits to try a call again, or is doing so.
    pub fn is_retrying(&self) -> bool {
        self.retrying.is_some()
    }

    pub fn stop_retrying(&mut self) {
        self.retrying = None;
    }

    pub fn check_retries(&mut self, now: Instant) {
        if let Some((_, fault)) = self.retrying.as_ref().filter(|(deadline, _)| *deadline <= now) {
            self.fail(fault.clone());
        }
    }

    /// An interruption that came too late to stop anything leaves the turn finished.
    pub fn outcome(self) -> Outcome {
        match self.fault {
            Some(fault) if !self.interrupted => fault,
            fault if self.interrupted && (self.cut || fault.is_some() || !self.input.is_done()) => {
                INTERRUPTED
            }
            _ => Outcome::finished(self.closing),
        }
    }
}
