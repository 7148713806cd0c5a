//! The few shapes that every screen is made of.

use goal_core::{Actor, Timestamp, text};
use schemars::JsonSchema;
use serde::Serialize;

use super::address::Address;
use super::patch::DiffLine;
use super::plot::Chart;
use super::submission::Submission;
use crate::ui::meters::SEPARATOR;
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
#[serde(rename_all = "camelCase")]
pub struct Section {
    id: &'static str,
    title: String,
    /// Beside the title.
    #[serde(skip_serializing_if = "Option::is_none")]
    aside: Option<String>,
    content: Content,
    /// Below the content.
    links: Vec<Link>,
    /// A button, which carries out what the section shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    act: Option<Act>,
    /// It tells of an obstacle that may go though the Goal stays as it is.
    is_passing: bool,
}

#[derive(Serialize, JsonSchema)]
struct Act {
    label: &'static str,
    submission: Submission,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Content {
    Notes { notes: Vec<Note> },
    Meters { tiles: Vec<Tile> },
    Chart { chart: Chart },
    Table { columns: Vec<String>, rows: Vec<Row> },
    Timeline { lines: Vec<Line> },
    Files { files: Vec<FileEntry> },
}

impl Content {
    /// `titles` are those of a row's name and of its cells. A column that is empty is left out.
    pub fn table(titles: &[&str], mut rows: Vec<Row>) -> Self {
        let mut columns: Vec<String> = titles.iter().chain(&["remarks"]).map(capital).collect();
        for cell in (0..titles.len() - 1).rev() {
            if rows.iter().all(|row| row.cells[cell].is_empty()) {
                columns.remove(cell + 1);
                rows.iter_mut().for_each(|row| _ = row.cells.remove(cell));
            }
        }
        Self::Table { columns, rows }
    }
}

impl Section {
    pub fn new(id: &'static str, title: impl Into<String>, content: Content) -> Self {
        Self {
            id,
            title: title.into(),
            aside: None,
            content,
            links: Vec::new(),
            act: None,
            is_passing: false,
        }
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

    pub fn act(self, label: &'static str, submission: Submission) -> Self {
        Self { act: Some(Act { label, submission }), ..self }
    }

    pub fn passing(self) -> Self {
        Self { is_passing: true, ..self }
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
    /// What a program printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// Whether the output begins unfolded.
    pub is_open: bool,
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

/// A meter.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tile {
    pub title: String,
    /// Beside the title: how much of the ceiling is used, or that there is none.
    pub share: String,
    pub used: String,
    /// To follow `used`.
    pub of: String,
    /// How full its bar is; without a ceiling it has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub percent: Option<u8>,
    pub is_spent: bool,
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

/// A changed file.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileEntry {
    pub path: String,
    pub badge: Badge,
    pub insertions: u64,
    pub deletions: u64,
    /// What there is to know that its lines do not show.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// To its diff, if that is not here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<Link>,
    pub lines: Vec<DiffLine>,
    /// Whether the lines begin unfolded.
    pub is_open: bool,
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
    parts.into_iter().flatten().collect::<Vec<_>>().join(SEPARATOR)
}
