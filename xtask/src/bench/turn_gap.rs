//! How long each real agent stands still between turns, beside the same under the released `goal`.

use anyhow::Result;

use super::measure::median;
use super::{Context, Row};
use crate::agents::families::Family;
use crate::agents::programs::PROGRAMS;
use crate::agents::{gaps, install_agents};
use crate::compat;

const ROUNDS: usize = 2;

pub fn run(context: &Context) -> Result<Vec<Row>> {
    let goal = context.goal()?;
    let released = compat::optimised_release(context.goal()?)?;
    install_agents()?;
    let mut rows = Vec::new();
    for program in PROGRAMS.iter().filter(|program| program.is_named()) {
        let mut now = Vec::new();
        let mut before = Vec::new();
        for _ in 0..ROUNDS {
            now.extend(gaps::measure(goal, program)?);
            before.extend(gaps::measure(&released, program)?);
        }
        let at_most =
            if matches!(program.family, Family::Codex | Family::Opencode) { 0.1 } else { 1.0 };
        let name = format!("Between two turns of {}, against release 0.1", program.name);
        rows.push(Row::ratio(name, median(now), median(before), at_most));
    }
    Ok(rows)
}
