//! A record together with its place in the journal.

use std::fmt;

use goal_core::Record;

/// The number of a record in its journal: 1 for the first, and one more for each after it.
///
/// Export and import keep the numbers. A repair that loses records renumbers those after the loss.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position(u64);

impl Position {
    /// The place before the first record.
    pub const START: Self = Self(0);

    /// The place just before this record, so that reading after it begins with this record.
    #[must_use]
    pub const fn previous(self) -> Self {
        Self(self.0.saturating_sub(1))
    }
}

impl From<u64> for Position {
    fn from(number: u64) -> Self {
        Self(number)
    }
}

impl From<Position> for u64 {
    fn from(position: Position) -> Self {
        position.0
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A committed record.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    position: Position,
    record: Record,
}

impl Entry {
    /// Numbers the records of a commit that has `preceding` records before it.
    pub(crate) fn number(preceding: u64, records: Vec<Record>) -> Vec<Self> {
        let positions = (1..).map(|n| Position(preceding.saturating_add(n)));
        records
            .into_iter()
            .zip(positions)
            .map(|(record, position)| Self { position, record })
            .collect()
    }

    /// Where the record stands.
    #[doc(hidden)]
    pub const fn position(&self) -> Position {
        self.position
    }

    /// What happened.
    pub const fn record(&self) -> &Record {
        &self.record
    }

    /// What happened, by value.
    #[doc(hidden)]
    pub fn into_record(self) -> Record {
        self.record
    }
}

impl AsRef<Record> for Entry {
    fn as_ref(&self) -> &Record {
        &self.record
    }
}
