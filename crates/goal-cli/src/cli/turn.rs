//! `propose`, `wait` and `report`: the commands for an agent inside a turn.

use std::time::Duration;

use goal_core::BlockerKind;

use crate::engine::channel::Request;
use crate::error::{Error, Result};
use crate::ops::context::Context;
use crate::ops::in_turn::{ask, parse_duration, tell};
use crate::ui;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Claim {
    /// The objective is met
    Complete,
    /// The work cannot go on
    Blocked,
}

#[derive(Debug, clap::Args)]
pub struct Propose {
    /// What you claim
    claim: Claim,
    /// Why, with what shows it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: String,
    /// The kind of blocker [default: repeated]
    #[arg(long, value_parser = blocker_kinds())]
    kind: Option<BlockerKind>,
}

fn blocker_kinds() -> impl clap::builder::TypedValueParser<Value = BlockerKind> {
    use clap::builder::{PossibleValuesParser, TypedValueParser};
    PossibleValuesParser::new(BlockerKind::ALL.iter().map(|kind| kind.as_str()))
        .try_map(|name| name.parse::<BlockerKind>())
}

impl Propose {
    pub fn run(self, context: &Context) -> Result {
        let blocker = match (self.claim, self.kind) {
            (Claim::Complete, None) => None,
            (Claim::Complete, Some(_)) => {
                return Err(
                    Error::usage("--kind describes a blocker").hint("leave it out for `complete`")
                );
            }
            (Claim::Blocked, kind) => Some(kind.unwrap_or(BlockerKind::Repeated)),
        };
        tell_agent(tell(context, Request::Propose { blocker, reason: self.reason })?);
        Ok(())
    }
}

/// On stderr, because the stdout of an `--exec` agent is its closing text.
fn tell_agent(reply: &str) {
    ui::print_aside(reply);
}

#[derive(Debug, clap::Args)]
pub struct Wait {
    /// How long, such as 90s or 10m
    #[arg(value_parser = parse_duration)]
    duration: Duration,
    /// What you are waiting for
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Wait {
    pub fn run(self, context: &Context) -> Result {
        tell_agent(tell(context, Request::Wait { duration: self.duration, reason: self.reason })?);
        Ok(())
    }
}

#[derive(Debug, clap::Args)]
#[group(required = true)]
pub struct Report {
    /// Tokens used
    #[arg(long, value_name = "N")]
    tokens: Option<u64>,
    /// US dollars spent
    #[arg(long, value_name = "USD", value_parser = parse_micros)]
    cost: Option<u64>,
    /// New results that left no trace in the workspace
    #[arg(long, value_name = "N")]
    progress: Option<u64>,
}

fn parse_micros(text: &str) -> Result<u64, String> {
    let dollars = text.parse::<f64>().ok().filter(|dollars| dollars.is_finite() && *dollars >= 0.0);
    let micros = dollars.map(ui::meters::micros);
    micros.ok_or_else(|| "write dollars as a number that is not negative, such as 0.25".to_owned())
}

impl Report {
    pub fn run(self, context: &Context) -> Result {
        let Self { tokens, cost, progress } = self;
        ask(context, Request::Report { tokens, cost_micros: cost, progress }).map(drop)
    }
}
