//! What the page shows, in the words and by the rules of the commands. The page only draws it.

mod address;
mod changes;
mod chart;
mod difference;
mod filter;
mod folders;
mod forms;
mod goal;
mod history;
mod list;
mod long_lines;
mod messages;
mod meters;
mod paging;
mod parts;
mod patch;
mod plan;
mod plan_controls;
mod plans;
mod plot;
mod review;
mod score;
mod sections;
mod standing;
mod submission;
mod submit;
mod timeline;
mod turns;
mod undo;
mod verification;

use goal_journal::index::Filter;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::address::Address;
pub use self::history::Histories;
pub use self::parts::Section;
use self::plans::{Plan, Plans};
pub use self::submission::{Receipt, Submission};
use super::goals;
use super::reply::Reply;
use crate::home::Home;
use crate::ops::catalog::Catalog;

/// All that may change from one moment to the next.
#[derive(Serialize, JsonSchema)]
pub struct Frame {
    list: list::List,
    /// What the address names; absent if it names nothing, or nothing that is there.
    #[serde(skip_serializing_if = "Option::is_none")]
    screen: Option<goal::Screen>,
    /// Why there is no screen for the address.
    #[serde(skip_serializing_if = "Option::is_none")]
    missing: Option<String>,
}

pub fn frame(home: &Home, address: &Address) -> Reply<Frame> {
    let catalog = Catalog::read(home, &Filter::default())?;
    let plans = Plans::read(home, &catalog)?;
    let list = list::List::new(&catalog, &plans, address);
    let Some(id) = &address.id else { return Ok(Frame { list, screen: None, missing: None }) };
    let listed = catalog.goals.iter().find(|listed| listed.found.goal().id().to_string() == *id);
    let screen = match (listed, plans.get(id)) {
        (Some(listed), _) => Some(goal::Screen::new(listed, plans.owner(id), address)?),
        (None, Some(plan)) => Some(goal::Screen::of_plan(plan, address)?),
        (None, None) => None,
    };
    let missing = screen.is_none().then(|| "No Goal or plan has this address.".to_owned());
    Ok(Frame { list, screen, missing })
}

/// The sections of the tab that the address names.
pub fn sections(home: &Home, histories: &Histories, address: &Address) -> Reply<Vec<Section>> {
    let id = address.id.as_deref().unwrap_or_default();
    match id.parse() {
        Ok(goal) => sections::of_goal(home, histories, goal, address),
        Err(_) => with_plan(home, id, |plan| plan::sections(plan, address))?.map_err(Into::into),
    }
}

/// Carries out a control of the Goal or the plan with this id.
pub fn submit(home: &Home, id: &str, submission: Submission) -> Reply<Receipt> {
    match id.parse() {
        Ok(goal) => submission.apply(home, goal),
        Err(_) => with_plan(home, id, |plan| {
            plan_controls::carry_out(plan, &submission).unwrap_or_else(|refusal| refusal)
        }),
    }
}

fn with_plan<T>(home: &Home, id: &str, act: impl FnOnce(&Plan) -> T) -> Reply<T> {
    let catalog = Catalog::read(home, &Filter::default())?;
    Plans::read(home, &catalog)?.get(id).map(act).ok_or_else(goals::unknown)
}
