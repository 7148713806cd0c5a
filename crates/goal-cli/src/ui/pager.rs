//! Long output at a terminal.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::Stdio;

use crate::error::{OrLog, Result};
use crate::process::shell;

/// Gives `write` the input of `$PAGER` or `less` at a terminal, and otherwise stdout.
pub fn paged(write: impl FnOnce(&mut dyn Write) -> Result) -> Result {
    let chosen =
        std::env::var("PAGER").ok().or_else(|| which::which("less").ok().map(|_| "less".into()));
    let pager = chosen.filter(|pager| io::stdout().is_terminal() && !pager.trim().is_empty());
    let mut pager = pager.and_then(|pager| {
        // As git has it: keep colours, and quit at once if one screen is enough.
        let options = std::env::var_os("LESS").unwrap_or_else(|| "FRX".into());
        shell(&pager).env("LESS", options).stdin(Stdio::piped()).spawn().or_log("start the pager")
    });
    let mut out: BufWriter<Box<dyn Write>> = match pager.as_mut().and_then(|it| it.stdin.take()) {
        Some(input) => BufWriter::new(Box::new(input)),
        None => BufWriter::new(Box::new(io::stdout())),
    };
    let outcome = write(&mut out).and_then(|()| Ok(out.flush()?));
    drop(out);
    pager.map(|mut pager| pager.wait()).transpose()?;
    outcome
}
