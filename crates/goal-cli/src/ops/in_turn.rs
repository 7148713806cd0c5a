//! Takes an agent's request to its Goal: through the runner's channel from a sandbox, and else
//! straight to the journal.

use std::time::Duration;

use goal_core::Refusal;
use goal_core::view::StatusView;
use goal_journal::Store;
use goal_journal::index::Filter;
use goal_settings::Layer;

use super::catalog::Catalog;
use super::context::{Context, Found};
use crate::engine::channel::{self, Request};
use crate::engine::ticket::Ticket;
use crate::error::Result;

/// Returns the status from after the request.
pub fn ask(context: &Context, request: Request) -> Result<StatusView> {
    if let Some(socket) = channel::socket_of_runner() {
        return channel::ask(&socket, request);
    }
    if let Request::Status = request {
        return Ok(context.of_turn()?.status());
    }
    let ticket = Ticket::from_env()?;
    if let Request::Suggest { .. } = request {
        let Found { place, store } = context.of_turn()?;
        let offers = context.settings(&place, None, Layer::new())?.model_proposed();
        channel::require_offers_enabled(offers)?;
        let mut store = store.map_or_else(|| place.create(), Ok)?;
        return request.carry_out(&mut store, ticket, offers);
    }
    let mut store = journal_of(context, ticket.ok_or_else(channel::outside_any_turn)?)?;
    request.carry_out(&mut store, ticket, Default::default())
}

/// Returns what to tell the agent.
pub fn tell(context: &Context, request: Request) -> Result<&'static str> {
    let reply = match request {
        Request::Propose { .. } => {
            "The proposal is recorded. End your turn now, so that it can be verified."
        }
        Request::Wait { .. } => {
            "The wait is recorded. End your turn now; the next one starts when the wait is over."
        }
        Request::Suggest { .. } => {
            "The offer is recorded, and nothing has changed. The user can accept it with `goal approve`."
        }
        Request::Status | Request::Report { .. } => "",
    };
    ask(context, request).map(|_| reply)
}

fn journal_of(context: &Context, ticket: Ticket) -> Result<Store> {
    let id = ticket.permit().goal().id();
    let has_goal = |store: &Store| store.state().goal().is_some_and(|goal| goal.id() == id);
    let mut store = context.of_turn()?.store;
    // Under a Stop hook nothing but the ticket says where the Goal is.
    if !store.as_ref().is_some_and(has_goal) {
        let listed = Catalog::read(&context.home, &Filter::default().id(id))?.goals;
        let stores = listed.iter().filter_map(|it| it.place.open().ok()?);
        store = stores.into_iter().find(has_goal).or(store);
    }
    Ok(store.ok_or(Refusal::StalePermit)?)
}

/// Reads `90s` or `1h 30m`; a bare number is seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let spelled = || Duration::try_from(text.parse::<jiff::SignedDuration>().ok()?).ok();
    let duration = text.parse().ok().map(Duration::from_secs).or_else(spelled);
    duration.ok_or_else(|| "write a duration such as 90s, 10m or 1h".to_owned())
}
