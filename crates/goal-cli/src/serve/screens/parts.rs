//! The few shapes that every screen is made of.

use std::ops::Range;

use goal_core::{Actor, Timestamp, text};
use schemars::JsonSchema;
use serde::Serialize;

use super::address::Address;
use super::plot::Chart;
use crate::ui::words::Tone;

#[derive(Clone, Serialize, JsonSchema)]
pub struct Badge {
    pub text: String,
    pub tone: Tone,
}

impl Badge {
    pub fn new(text: impl AsRef<str>, tone: Tone) -> Self {
        Self { text: capital(text), tone }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Link {
    pub label: String,
    pub to: Address,
}

impl Link {
    pub fn new(label: impl Into<String>, to: Address) -> Self {
        Self { label: label.into(), to }
    }
}

/// A titled part of a tab.
#[derive(Serialize, JsonSchema)]
pub struct Section {
    id: &'static str,
    title: String,
    /// Beside the title.
    #[serde(skip_serializing_if = "Option::is_none")]
    aside: Option<String>,
    content: Content,
    /// Below the content.
    links: Vec<Link>,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Content {
    Notes { notes: Vec<Note> },
    Meters { tiles: Vec<Tile> },
    Chart { chart: Chart },
    Table { columns: Vec<&'static str>, rows: Vec<Row> },
    Timeline { lines: Vec<Line> },
}

impl Section {
    pub fn new(id: &'static str, title: impl Into<String>, content: Content) -> Self {
        Self { id, title: title.into(), aside: None, content, links: Vec::new() }
    }

    /// `None` without any.
    pub fn notes(
        id: &'static str,
        title: &str,
        notes: impl IntoIterator<Item = Note>,
    ) -> Option<Self> {
        let notes: Vec<Note> = notes.into_iter().collect();
        (!notes.is_empty()).then(|| Self::new(id, title, Content::Notes { notes }))
    }

    pub fn aside(self, aside: impl Into<String>) -> Self {
        Self { aside: Some(aside.into()), ..self }
    }

    pub fn links(self, links: impl IntoIterator<Item = Link>) -> Self {
        Self { links: links.into_iter().collect(), ..self }
    }
}

/// A paragraph.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Note {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub badge: Option<Badge>,
    pub text: String,
    /// Whether the text is a command.
    pub is_code: bool,
    /// What a program printed. It is folded unless the badge is a bad one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<Link>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Timestamp>,
}

impl Note {
    pub fn new(words: &str) -> Self {
        Self { text: text::plain(words), ..Self::default() }
    }

    pub fn badge(self, label: &str, tone: Tone) -> Self {
        Self { badge: Some(Badge::new(label, tone)), ..self }
    }
}

/// A row of a table: a name, then a cell for each further column, then remarks.
#[derive(Serialize, JsonSchema)]
pub struct Row {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<Address>,
    pub cells: Vec<String>,
    pub badges: Vec<Badge>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Tile {
    pub title: String,
    /// Absent if it is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ceiling: Option<String>,
    /// How much of the ceiling is used, rounded down. At 100 it is spent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub percent: Option<u8>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Line {
    /// The position of its record; 0 for a line that has none.
    pub id: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Timestamp>,
    pub actor: Actor,
    pub tone: Tone,
    pub headline: String,
    /// The end of what someone else said or printed.
    pub excerpt: String,
    /// All of it, if that is more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub whole: Option<String>,
    pub begins_turn: bool,
}

/// Which rows of a long list, oldest first, the address asks for, and the links to the others.
pub fn window(address: &Address, count: usize, size: usize) -> (Range<usize>, Vec<Link>) {
    let end = address.end.map_or(count, |end| end.clamp(1, count.max(1)).min(count));
    let start = end.saturating_sub(size);
    let link = |label, end| Link::new(label, Address { end, filter: None, ..address.clone() });
    let links = [
        (end < count).then(|| link("Newest", None)),
        (end + size < count).then(|| link("Later", Some(end + size))),
        (start > 0).then(|| link("Earlier", Some(start))),
        (start > size).then(|| link("Oldest", Some(size))),
    ];
    (start..end, links.into_iter().flatten().collect())
}

pub fn capital(words: impl AsRef<str>) -> String {
    let mut rest = words.as_ref().chars();
    rest.next().into_iter().flat_map(char::to_uppercase).chain(rest).collect()
}

/// Words from an error or a story, to stand alone.
pub fn sentence(words: impl ToString) -> String {
    let words = capital(text::plain(&words.to_string()));
    if words.ends_with(['.', '!', '?', '…']) { words } else { words + "." }
}

/// Those of `parts` that there are, in a row.
pub fn row(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_a_long_list_cover_it_once_and_no_address_is_out_of_range() {
        let (mut address, mut seen) = (Address::default(), Vec::new());
        loop {
            let (range, links) = window(&address, 25, 10);
            seen.extend(range.rev());
            let Some(earlier) = links.into_iter().find(|link| link.label == "Earlier") else {
                break;
            };
            address = earlier.to;
        }
        assert!(seen.into_iter().eq((0..25).rev()));
        let ending =
            |end, count| window(&Address { end: Some(end), ..Address::default() }, count, 10).0;
        assert_eq!([ending(usize::MAX, 25), ending(0, 25), ending(3, 0)], [15..25, 0..1, 0..0]);
    }
}
