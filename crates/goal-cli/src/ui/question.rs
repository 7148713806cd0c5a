//! Yes-or-no questions to the person at the terminal.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use crate::error::OrLog;
use crate::process::Cancel;

const POLL: Duration = Duration::from_millis(50);

pub struct Questioner {
    /// Read on a thread of their own, since a read cannot be cancelled and a question can.
    lines: Receiver<String>,
}

impl Questioner {
    /// `None` if nobody could answer.
    pub fn at_terminal() -> Option<Self> {
        if !(io::stdin().is_terminal() && io::stderr().is_terminal() && is_in_foreground()) {
            return None;
        }
        let (sender, lines) = channel();
        let read = move || {
            io::stdin()
                .lines()
                .map_while(|line| line.or_log("read an answer"))
                .try_for_each(|line| sender.send(line))
        };
        std::thread::Builder::new().spawn(read).or_log("listen at the terminal")?;
        Some(Self { lines })
    }

    /// Silence for `patience` is a no.
    pub fn ask(&self, question: &str, patience: Option<Duration>, cancel: &Cancel) -> bool {
        // What was typed before the question was shown does not answer it.
        while self.lines.recv_timeout(POLL).is_ok() {}
        let _ = write!(io::stderr(), "{} [y/N] ", goal_core::text::plain(question));
        let asked = Instant::now();
        while !cancel.is_cancelled() && patience.is_none_or(|patience| asked.elapsed() < patience) {
            match self.lines.recv_timeout(POLL) {
                Ok(answer) => return matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        super::output::print_aside("no answer");
        false
    }
}

/// A background job that reads its terminal is stopped.
#[cfg(unix)]
fn is_in_foreground() -> bool {
    rustix::termios::tcgetpgrp(io::stdin()).is_ok_and(|group| group == rustix::process::getpgrp())
}

#[cfg(not(unix))]
fn is_in_foreground() -> bool {
    true
}
