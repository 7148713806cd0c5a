//! What an agent may do from inside a turn. The MCP tools call the same functions.

use std::time::Duration;

use goal_core::{BlockerKind, Command, Goal, Permit, Proposal, Refusal, Tokens, Usage};
use goal_journal::Store;
use goal_settings::{Key, Layer, ModelProposed};

use crate::context::Context;
use crate::display;
use crate::error::{Error, Result};
use crate::turn_env::{self, Ticket};

fn this_turn(context: &Context) -> Result<(Store, Permit)> {
    let ticket = Ticket::from_env()?.ok_or_else(|| {
        Error::refused(format!(
            "this is for an agent inside a turn, and {} is not set",
            turn_env::TURN
        ))
        .hint("to steer a Goal yourself, use `goal say`, `goal pause` or `goal clear`")
    })?;
    let store = context.of_turn()?.store.ok_or(Refusal::StalePermit)?;
    let permit = ticket.resolve(store.state().goal());
    Ok((store, permit))
}

/// Returns what to tell the agent.
pub fn propose(context: &Context, proposal: Proposal) -> Result<&'static str> {
    let (mut store, permit) = this_turn(context)?;
    store.dispatch(Command::propose(permit, proposal))?;
    Ok("The proposal is recorded. End your turn now, so that it can be verified.")
}

/// Returns what to tell the agent.
pub fn wait(context: &Context, duration: Duration, reason: Option<&str>) -> Result<&'static str> {
    let (mut store, permit) = this_turn(context)?;
    store.dispatch(Command::request_wait(permit, duration, reason))?;
    Ok("The wait is recorded. End your turn now; the next one starts when the wait is over.")
}

/// Leaves an offer, inside a turn or outside any. Returns what to tell the agent.
pub fn suggest(context: &Context, objective: &str) -> Result<&'static str> {
    let place = context.of_turn()?.place;
    require_offers_enabled(&context.settings(&place, None, Layer::new())?)?;
    let mut store = place.create()?;
    if let Some(ticket) = Ticket::from_env()?
        && !store.state().holds(ticket.resolve(store.state().goal()))
    {
        return Err(Refusal::StalePermit.into());
    }
    store.dispatch(Command::suggest(objective))?;
    Ok(
        "The offer is recorded, and nothing has changed. The user can accept it with `goal approve`.",
    )
}

pub fn require_offers_enabled(settings: &goal_settings::Settings) -> Result {
    if settings.model_proposed() == ModelProposed::Disabled {
        let key = Key::ModelProposed.name();
        return Err(Error::refused(format!("Goals suggested by an agent are turned off by {key}")));
    }
    Ok(())
}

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
        let proposal = match (self.claim, self.kind) {
            (Claim::Complete, None) => Proposal::complete(&self.reason)?,
            (Claim::Complete, Some(_)) => {
                return Err(
                    Error::usage("--kind describes a blocker").hint("leave it out for `complete`")
                );
            }
            (Claim::Blocked, kind) => {
                Proposal::blocked(kind.unwrap_or(BlockerKind::Repeated), &self.reason)?
            }
        };
        tell_agent(propose(context, proposal)?);
        Ok(())
    }
}

/// On stderr, because the stdout of an `--exec` agent is its closing text.
fn tell_agent(reply: &str) {
    display::print_aside(reply);
}

/// Reads `90s` or `1h 30m`; a bare number is seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let spelled = || Duration::try_from(text.parse::<jiff::SignedDuration>().ok()?).ok();
    let duration = text.parse().ok().map(Duration::from_secs).or_else(spelled);
    duration.ok_or_else(|| "write a duration such as 90s, 10m or 1h".to_owned())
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
        tell_agent(wait(context, self.duration, self.reason.as_deref())?);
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
    let micros = dollars.map(display::meters::micros);
    micros.ok_or_else(|| "write dollars as a number that is not negative, such as 0.25".to_owned())
}

impl Report {
    pub fn run(self, context: &Context) -> Result {
        let (mut store, permit) = this_turn(context)?;
        let state = store.state();
        // What a cancelled turn spent still counts, but a turn that finished has had its say.
        if !state.holds(permit)
            && !state.goal().is_some_and(|goal: &Goal| goal.just_cancelled(permit))
        {
            return Err(Refusal::StalePermit.into());
        }
        let usage = self.tokens.map(Tokens::from_total).map(Usage::from).unwrap_or_default();
        let usage = self.cost.map_or(usage, |micros| usage.with_cost_micros(micros));
        // Apart, so that a refusal of the progress does not lose the spend.
        store.dispatch(Command::spend(permit, usage))?;
        store.dispatch_all(self.progress.map(|count| Command::report_progress(permit, count)))?;
        Ok(())
    }
}
