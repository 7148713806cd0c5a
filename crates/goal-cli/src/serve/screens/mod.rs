//! What the page shows, in the words and by the rules of the commands. The page only draws it.

mod address;
mod changes;
mod chart;
mod difference;
mod forms;
mod goal;
mod history;
mod list;
mod messages;
mod meters;
mod paging;
mod parts;
mod patch;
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
pub use self::sections::sections;
pub use self::submission::{Receipt, Submission};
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
    let list = list::List::new(&catalog, address);
    let Some(id) = &address.id else { return Ok(Frame { list, screen: None, missing: None }) };
    let listed = catalog.goals.iter().find(|listed| listed.found.goal().id().to_string() == *id);
    let screen = listed.map(|listed| goal::Screen::new(listed, address)).transpose()?;
    let missing = screen.is_none().then(|| "No Goal has this address.".to_owned());
    Ok(Frame { list, screen, missing })
}
