//! Where the reader is. The page keeps this in its address, and nowhere else.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tab {
    #[default]
    Summary,
    Changes,
    Turns,
    Timeline,
    /// A plan's branch as a pull request.
    PullRequest,
    /// What an undo would change: of the last turn, or else back to the end of the address's.
    Undo,
    /// What a redo would change.
    Redo,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Address {
    /// The Goal that is open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tab: Option<Tab>,
    /// The one turn that the tab shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<u64>,
    /// Of a long list, the part that ends with its row of this number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<usize>,
    /// The one changed file that the tab shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Of a long list that is read from its top, which part, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<usize>,
    /// The words that the list of Goals is narrowed to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
}

impl Address {
    pub fn of(id: impl ToString) -> Self {
        Self { id: Some(id.to_string()), ..Self::default() }
    }

    /// Another tab of the same Goal.
    pub fn tab(&self, tab: Tab) -> Self {
        let tab = Some(tab).filter(|tab| *tab != Tab::default());
        Self { id: self.id.clone(), tab, ..Self::default() }
    }

    /// The screen of one turn of the same Goal.
    pub fn turn(&self, number: u64) -> Self {
        Self { turn: Some(number), ..self.tab(Tab::Turns) }
    }
}
