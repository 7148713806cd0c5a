//! Timing that is fair to both sides of a ratio.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// The median time of each contestant. They take turns, so that a busy spell slows all alike, and
/// a first round warms the caches without counting.
pub fn medians<const N: usize>(
    rounds: usize,
    mut contestants: [&mut dyn FnMut() -> Result<()>; N],
) -> Result<[Duration; N]> {
    let mut times = [(); N].map(|()| Vec::new());
    for round in 0..=rounds {
        for (contestant, times) in contestants.iter_mut().zip(&mut times) {
            let start = Instant::now();
            contestant()?;
            if round > 0 {
                times.push(start.elapsed());
            }
        }
    }
    Ok(times.map(median))
}

pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times.get(times.len() / 2).copied().unwrap_or_default()
}

/// The stdout of a command that must succeed.
pub fn stdout(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
