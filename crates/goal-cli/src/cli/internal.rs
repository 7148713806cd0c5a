//! `goal internal`: hidden commands that `goal` and its benchmarks run. They may change at will.

use std::io::{self, Write};
use std::path::PathBuf;

use crate::ops::context::Context;
use crate::ops::record::undo::record_now;
use crate::ops::target::Target;
use crate::process::watchdog;
use crate::workspace::Fingerprinter;
use crate::workspace::record::put_back_unattended;

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub enum Internal {
    /// Ends a runner's processes once that runner is gone.
    Watchdog,
    /// Takes one turn as the agent of `goal demo`.
    ScriptedAgent,
    /// Prints the command reference.
    Reference,
    /// Prints the JSON Schema of the output and the API.
    Schema,
    /// Prints that of the routes which the page draws.
    PageSchema,
    /// Prints the fingerprint of a folder, keeping its cache in a file.
    Fingerprint { folder: PathBuf, cache: PathBuf },
    /// Records the workspace for the Goal of the current folder.
    Record,
}

impl Internal {
    pub fn run(self, cli: fn() -> clap::Command) -> io::Result<()> {
        match self {
            Self::Watchdog => match watchdog::run()? {
                Some(notes) => put_back_unattended(&notes).map_err(io::Error::other),
                None => Ok(()),
            },
            Self::ScriptedAgent => super::demo::agent::run(),
            Self::Reference => write!(io::stdout(), "{}", super::reference::markdown(cli())),
            Self::Schema => writeln!(io::stdout(), "{:#}", super::contract::schema()),
            Self::PageSchema => writeln!(io::stdout(), "{:#}", super::contract::page_schema()),
            Self::Record => Context::new(Target::default(), crate::ui::warn)
                .and_then(|context| record_now(&context))
                .map_err(io::Error::other),
            Self::Fingerprint { folder, cache } => {
                let mut fingerprinter = Fingerprinter::new(folder);
                let fingerprint = fingerprinter.load(&cache).take().map_err(io::Error::other)?;
                fingerprinter.save(&cache)?;
                writeln!(io::stdout(), "{fingerprint:016x}")
            }
        }
    }
}
