//! The shape of a chart.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::address::Address;
use crate::ui::words::Tone;

/// With more turns, a column stands for several.
pub const MAX_COLUMNS: usize = 120;

#[derive(Serialize, JsonSchema)]
pub struct Chart {
    style: Style,
    /// The reader chooses one.
    measures: Vec<Measure>,
    columns: Vec<Column>,
    /// The marks that are in it.
    legend: Vec<Meaning>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    Bars,
    Points,
}

#[derive(Serialize, JsonSchema)]
pub struct Measure {
    pub name: String,
    /// The scale's labels, evenly spaced from its foot to its top.
    pub scale: Vec<String>,
    /// For each column, from 0 to 1; null where there is no value.
    pub heights: Vec<Option<f64>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Column {
    /// The number of its first turn.
    pub label: String,
    pub reading: String,
    /// The weightiest that its turns have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mark: Option<Mark>,
    /// The stop that followed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<Tone>,
    pub to: Address,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    Best,
    Undone,
    Rejected,
    Cut,
    Quiet,
}

#[derive(Serialize, JsonSchema)]
struct Meaning {
    mark: Mark,
    label: &'static str,
}

impl Mark {
    pub const fn words(self) -> &'static str {
        match self {
            Self::Best => "the best",
            Self::Undone => "undone",
            Self::Rejected => "proposal rejected",
            Self::Cut => "cut short",
            Self::Quiet => "no progress",
        }
    }
}

impl Chart {
    pub fn new(style: Style, measures: Vec<Measure>, columns: Vec<Column>) -> Self {
        let marks: BTreeSet<Mark> = columns.iter().filter_map(|column| column.mark).collect();
        let legend = marks.into_iter().map(|mark| Meaning { mark, label: mark.words() }).collect();
        Self { style, measures, columns, legend }
    }
}
