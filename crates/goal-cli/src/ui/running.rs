//! Tells a follower of the log what is running, while nothing is being recorded.

use std::io::{self, Write};

use console::style;
use goal_core::Timestamp;
use goal_core::view::RunningView;

use super::summary;
use crate::process::clock::now;

/// How long something runs before the first reminder. If it ends sooner, only its result is shown.
const FIRST_MILLIS: u64 = 1_000;
const INTERVAL_MILLIS: u64 = 30_000;

#[derive(Default)]
pub struct Reminders {
    /// For each reminder given: when the work began, what it is, and how long it had run by then.
    told: Vec<(Timestamp, String, u64)>,
}

impl Reminders {
    pub fn tell(&mut self, running: &[RunningView], out: &mut impl Write) -> io::Result<()> {
        self.told.retain(|(since, ..)| running.iter().any(|it| it.since == *since));
        for one in running {
            let last =
                self.told.iter().rfind(|(since, what, _)| *since == one.since && *what == one.what);
            let due = last.map_or(FIRST_MILLIS, |(.., elapsed)| elapsed + INTERVAL_MILLIS);
            if one.elapsed_ms >= due {
                let margin = style(summary::clock_time(now(), "%H:%M:%S  running  ")).dim();
                writeln!(out, "{margin}{}", summary::running(one))?;
                self.told.push((one.since, one.what.clone(), one.elapsed_ms));
            }
        }
        out.flush()
    }
}
