//! `goal internal`: hidden commands that `goal` and its benchmarks run. They may change at will.

use std::io;

use crate::process::watchdog;

#[derive(Debug, clap::Subcommand)]
pub enum Internal {
    /// Ends a runner's processes once that runner is gone.
    Watchdog,
}

impl Internal {
    pub fn run(self) -> io::Result<()> {
        match self {
            Self::Watchdog => watchdog::run(),
        }
    }
}
