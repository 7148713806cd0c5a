//! The table of results, and the machine that they came from.

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

pub struct Row {
    name: String,
    figure: String,
    target: Option<Target>,
}

struct Target {
    text: String,
    holds: bool,
}

impl Row {
    pub fn new(name: impl Into<String>, figure: impl Into<String>) -> Self {
        Self { name: name.into(), figure: figure.into(), target: None }
    }

    pub fn target(self, text: impl Into<String>, holds: bool) -> Self {
        Self { target: Some(Target { text: text.into(), holds }), ..self }
    }

    /// A time as a multiple of its baseline's, which may be `at_most`.
    pub fn ratio(
        name: impl Into<String>,
        time: Duration,
        baseline: Duration,
        at_most: f64,
    ) -> Self {
        let ratio = time.div_duration_f64(baseline);
        Self::new(name, format!("{ratio:.2}× ({time:.2?} against {baseline:.2?})"))
            .target(format!("at most {at_most}×"), ratio <= at_most)
    }

    pub fn is_missed(&self) -> bool {
        self.target.as_ref().is_some_and(|target| !target.holds)
    }
}

/// The peak resident size in a `/proc/PID/status` file, which must be `under` so many megabytes.
pub fn peak_memory(name: &str, status: &Path, under: f64) -> Result<Row> {
    let kib = proc_kib(status, "VmHWM").context("peak memory is read from Linux's /proc")?;
    let megabytes = kib as f64 * 1024.0 / 1e6;
    Ok(Row::new(name, format!("{megabytes:.1} MB"))
        .target(format!("under {under} MB"), megabytes < under))
}

pub fn table(rows: &[Row]) -> String {
    let mut text = format!("Measured on {}.\n\n", machine());
    text += "| Measure | Figure | Target | Holds |\n|---|---|---|---|\n";
    for Row { name, figure, target } in rows {
        let (target, holds) = match target {
            Some(Target { text, holds }) => (text.as_str(), if *holds { "yes" } else { "**no**" }),
            None => ("", ""),
        };
        _ = writeln!(text, "| {name} | {figure} | {target} | {holds} |");
    }
    text
}

fn machine() -> String {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let processor = proc_field("/proc/cpuinfo", "model name");
    let memory = proc_kib("/proc/meminfo", "MemTotal").map(|kib| format!(", {} GiB", kib >> 20));
    format!(
        "{cores} cores of {}{}, {}",
        processor.as_deref().unwrap_or(std::env::consts::ARCH),
        memory.unwrap_or_default(),
        std::env::consts::OS
    )
}

/// A size in one of Linux's `name: value` files.
pub fn proc_kib(file: impl AsRef<Path>, name: &str) -> Option<u64> {
    proc_field(file, name)?.strip_suffix(" kB")?.parse().ok()
}

fn proc_field(file: impl AsRef<Path>, name: &str) -> Option<String> {
    let text = std::fs::read_to_string(file).ok()?;
    let (_, value) = text.lines().find(|line| line.starts_with(name))?.split_once(':')?;
    Some(value.trim().to_owned())
}
