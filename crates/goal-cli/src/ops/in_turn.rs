//! What an agent may do from inside a turn, by a command or by a tool.

use std::time::Duration;

use goal_core::{Command, Goal, Permit, Proposal, Refusal, Usage};
use goal_journal::Store;
use goal_journal::index::Filter;
use goal_settings::{Key, Layer, ModelProposed};

use super::catalog::Catalog;
use super::context::Context;
use crate::engine::ticket::{TURN, Ticket};
use crate::error::{Error, Result};

fn this_turn(context: &Context) -> Result<(Store, Permit)> {
    let ticket = Ticket::from_env()?.ok_or_else(|| {
        Error::refused(format!("this is for an agent inside a turn, and {TURN} is not set"))
            .hint("to steer a Goal yourself, use `goal say`, `goal pause` or `goal clear`")
    })?;
    let id = ticket.permit().goal().id();
    let has_goal = |store: &Store| store.state().goal().is_some_and(|goal| goal.id() == id);
    let mut store = context.of_turn()?.store;
    // Under a Stop hook nothing but the ticket says where the Goal is.
    if !store.as_ref().is_some_and(has_goal) {
        let listed = Catalog::read(&context.home, &Filter::default().id(id))?.goals;
        let stores = listed.iter().filter_map(|it| Store::open_existing(&it.place.journal).ok()?);
        store = stores.into_iter().find(has_goal).or(store);
    }
    let store = store.ok_or(Refusal::StalePermit)?;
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
    let found = context.of_turn()?;
    let place = found.place;
    require_offers_enabled(&context.settings(&place, None, Layer::new())?)?;
    let mut store = found.store.map_or_else(|| place.create(), Ok)?;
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

/// Reads `90s` or `1h 30m`; a bare number is seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let spelled = || Duration::try_from(text.parse::<jiff::SignedDuration>().ok()?).ok();
    let duration = text.parse().ok().map(Duration::from_secs).or_else(spelled);
    duration.ok_or_else(|| "write a duration such as 90s, 10m or 1h".to_owned())
}

pub fn report(context: &Context, usage: Usage, progress: Option<u64>) -> Result {
    let (mut store, permit) = this_turn(context)?;
    let state = store.state();
    // What a cancelled turn spent still counts, but a turn that finished has had its say.
    if !state.holds(permit) && !state.goal().is_some_and(|goal: &Goal| goal.just_cancelled(permit))
    {
        return Err(Refusal::StalePermit.into());
    }
    // Apart, so that a refusal of the progress does not lose the spend.
    store.dispatch(Command::spend(permit, usage))?;
    store.dispatch_all(progress.map(|count| Command::report_progress(permit, count)))?;
    Ok(())
}
