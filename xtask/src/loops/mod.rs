//! Replays recorded runs of agents through the loop guard, and through models of two other rules.

mod report;
mod rules;
mod run;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use anyhow::Context as _;

use self::report::Report;
use self::run::Run;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Count the recorded runs that the loop guard would have cut, by their outcome
#[derive(clap::Args)]
pub struct Loops {
    /// JSON Lines, or `-` for stdin. A line has `outcome` and `steps`; a step has `tool`, `input`,
    /// `output` and `failed`
    file: PathBuf,
}

impl Loops {
    pub fn run(self) -> anyhow::Result<()> {
        let report = if self.file.as_os_str() == "-" {
            replay(std::io::stdin().lock())
        } else {
            File::open(&self.file).map_err(Into::into).and_then(|file| replay(BufReader::new(file)))
        };
        print!("{}", report.with_context(|| format!("cannot replay {}", self.file.display()))?);
        Ok(())
    }
}

/// Holds one run at a time.
fn replay(mut runs: impl BufRead) -> anyhow::Result<Report> {
    anyhow::ensure!(
        !runs.fill_buf()?.starts_with(&GZIP_MAGIC),
        "it is compressed; run `gzip -dc FILE | cargo xtask loops -`"
    );
    let mut report = Report::default();
    for (number, line) in (1_u64..).zip(runs.lines()) {
        let line = line.with_context(|| format!("line {number} is unreadable"))?;
        if !line.trim().is_empty() {
            let run: Run =
                serde_json::from_str(&line).with_context(|| format!("line {number} is no run"))?;
            report.add(&run);
        }
    }
    anyhow::ensure!(!report.is_empty(), "it holds no run");
    Ok(report)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::replay;

    fn run(outcome: &str, inputs: &[&str]) -> String {
        let step = |input| json!({"tool": "sh", "input": input, "output": "no", "failed": null});
        let steps: Vec<_> = inputs.iter().map(step).collect();
        json!({"outcome": outcome, "steps": steps}).to_string()
    }

    #[test]
    fn each_outcome_has_its_line() {
        let runs = [
            run("resolved", &["a", "b"]),
            run("exhausted", &["a"; 10]),
            String::new(),
            run("resolved", &["a"; 4]),
        ];
        assert_eq!(
            replay(runs.join("\n").as_bytes()).unwrap().to_string(),
            "\
exhausted: 1 of 1 cut
resolved: 0 of 2 cut

rule        outcome      runs  warned  stopped   share    calls   saved
goal        exhausted       1       1        1  100.0%       10       4
goal        resolved        2       1        0    0.0%        6       0
OpenHands   exhausted       1       -        1  100.0%       10       6
OpenHands   resolved        2       -        1   50.0%        6       0
Gemini CLI  exhausted       1       -        1  100.0%       10       5
Gemini CLI  resolved        2       -        0    0.0%        6       0
"
        );
    }

    #[test]
    fn bad_input_is_named() {
        let error = |input: &[u8]| replay(input).err().unwrap().to_string();
        assert_eq!(error(format!("{}\n{{}}", run("failed", &[])).as_bytes()), "line 2 is no run");
        assert_eq!(error(b"\n"), "it holds no run");
        assert!(error(b"\x1f\x8b\x08").contains("gzip -dc"));
    }
}
