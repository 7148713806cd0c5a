//! Replays a file of conformance traces through `goal-core`.

mod replay;

use std::path::PathBuf;

use anyhow::Context as _;

const BUNDLED: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/goal-core/tests/fixtures/traces.jsonl");

/// Replay conformance traces, and print the first difference of each that fails
#[derive(clap::Args)]
pub struct Conform {
    /// Traces as JSON Lines [default: those that the tests run]
    file: Option<PathBuf>,
}

impl Conform {
    pub fn run(self) -> anyhow::Result<()> {
        let file = self.file.unwrap_or_else(|| BUNDLED.into());
        let traces = std::fs::read_to_string(&file)
            .with_context(|| format!("cannot read {}", file.display()))?;
        let (passed, failures) = replay::replay_all(&traces);
        anyhow::ensure!(passed + failures.len() > 0, "{} holds no trace", file.display());
        for failure in &failures {
            println!("{failure}");
        }
        println!("{passed} passed, {} failed", failures.len());
        if !failures.is_empty() {
            std::process::exit(1);
        }
        Ok(())
    }
}
