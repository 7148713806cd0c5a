//! `goal internal`: hidden commands that `goal` and its benchmarks run. They may change at will.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use goal_settings::Layer;

use crate::bounds::{Role, clean_up_after_runner};
use crate::error::{Error, Result};
use crate::ops::context::Context;
use crate::ops::record::undo::record_now;
use crate::ops::target::Target;
use crate::process::watchdog::{self, Errands};
use crate::process::{Cancel, capture_watching, shell};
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
    /// Runs a script so many times as a check would run here, and prints the microseconds for all.
    Confined { times: u32, script: String },
}

impl Internal {
    pub fn run(self, cli: fn() -> clap::Command) -> io::Result<()> {
        match self {
            Self::Watchdog => {
                let Errands { notes, sandbox } = watchdog::run()?;
                let put_back = notes.map(|notes| put_back_unattended(&notes)).transpose();
                sandbox.iter().for_each(|folder| clean_up_after_runner(folder));
                put_back.map(drop).map_err(io::Error::other)
            }
            Self::ScriptedAgent => super::demo::agent::run(),
            Self::Reference => write!(io::stdout(), "{}", super::reference::markdown(cli())),
            Self::Schema => writeln!(io::stdout(), "{:#}", super::contract::schema()),
            Self::PageSchema => writeln!(io::stdout(), "{:#}", super::contract::page_schema()),
            Self::Record => Context::new(Target::default(), crate::ui::warn)
                .and_then(|context| record_now(&context))
                .map_err(io::Error::other),
            Self::Confined { times, script } => {
                let elapsed = run_confined(times, &script).map_err(io::Error::other)?;
                writeln!(io::stdout(), "{}", elapsed.as_micros())
            }
            Self::Fingerprint { folder, cache } => {
                let mut fingerprinter = Fingerprinter::new(folder);
                let fingerprint = fingerprinter.load(&cache).take().map_err(io::Error::other)?;
                fingerprinter.save(&cache)?;
                writeln!(io::stdout(), "{fingerprint:016x}")
            }
        }
    }
}

fn run_confined(times: u32, script: &str) -> Result<Duration> {
    let context = Context::new(Target::default(), crate::ui::warn)?;
    let place = context.here()?;
    let config = context.config(&place, None, context.settings(&place, None, Layer::new())?);
    let bounds = config.bounds(config.supervisor(None)?)?;
    let began = Instant::now();
    for _ in 0..times {
        let mut command = shell(script);
        command.current_dir(&place.workspace);
        let supervisor = bounds.supervisor(Role::Check);
        let ran = capture_watching(&supervisor, command, b"", None, &Cancel::new(), &|_, _| {})?;
        if !ran.exit.success() {
            return Err(Error::failure(format!("it {}: {}{}", ran.exit, ran.stdout, ran.stderr)));
        }
    }
    Ok(began.elapsed())
}
