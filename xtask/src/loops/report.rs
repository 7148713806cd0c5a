//! Adds up what each rule did to the runs of each outcome.

use std::collections::BTreeMap;
use std::fmt;

use goal_core::text;

use super::rules::Rule;
use super::run::Run;

const OUTCOME_CHARS: usize = 40;

#[derive(Default)]
pub struct Report(BTreeMap<(Rule, String), Tally>);

#[derive(Default)]
struct Tally {
    runs: usize,
    warned: usize,
    stopped: usize,
    calls: usize,
    /// The calls that came after a stop.
    saved: usize,
}

impl Report {
    pub fn add(&mut self, run: &Run) {
        for rule in Rule::ALL {
            let effect = rule.apply(&run.steps);
            let tally =
                self.0.entry((rule, text::one_line(&run.outcome, OUTCOME_CHARS))).or_default();
            tally.runs += 1;
            tally.warned += usize::from(effect.warned);
            tally.calls += run.steps.len();
            if let Some(made) = effect.stopped_after {
                tally.stopped += 1;
                tally.saved += run.steps.len() - made;
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for ((_, outcome), tally) in self.0.iter().filter(|((rule, _), _)| *rule == Rule::Goal) {
            writeln!(f, "{outcome}: {} of {} cut", tally.stopped, tally.runs)?;
        }
        writeln!(f, "\nrule        outcome      runs  warned  stopped   share    calls   saved")?;
        for ((rule, outcome), Tally { runs, warned, stopped, calls, saved }) in &self.0 {
            let share = 100.0 * *stopped as f64 / *runs as f64;
            let warned = if *rule == Rule::Goal { warned.to_string() } else { "-".to_owned() };
            writeln!(
                f,
                "{:<12}{outcome:<10}{runs:>7}{warned:>8}{stopped:>9}{share:>7.1}%{calls:>9}{saved:>8}",
                rule.name()
            )?;
        }
        Ok(())
    }
}
