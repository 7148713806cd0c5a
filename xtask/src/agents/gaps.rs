//! The time from a turn's last model call to the next turn's first.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::programs::Program;
use super::script::{say, shell};
use super::trial::Trial;

const TURNS: usize = 6;

/// The gaps in one Goal whose turns each change a file and say so.
pub fn measure(goal: &Path, program: &Program) -> Result<Vec<Duration>> {
    let files = (1..TURNS).map(|turn| format!("file-{turn}")).chain(["done".to_owned()]);
    let steps: Vec<_> = files
        .flat_map(|file| [shell(&format!("touch {file}")), say(&format!("I made {file}."))])
        .collect();
    Trial::conduct(goal, None, program, |trial| {
        trial.run(
            &trial.new_goal(&["--permissions", "all", "--until", "test -f done"]),
            &steps,
            0,
        )?;
        trial.expect("turnCount", TURNS)?;
        let calls = trial.calls()?;
        ensure!(calls.len() == steps.len(), "{} calls took {} steps", calls.len(), steps.len());
        let gaps = calls[1..].chunks_exact(2).map(|pair| pair[1].time - pair[0].time);
        Ok(gaps.map(Duration::try_from_secs_f64).collect::<Result<_, _>>()?)
    })
}
