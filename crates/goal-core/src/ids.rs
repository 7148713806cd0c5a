//! The names of Goals, their revisions and their turns, and of commits.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Declares a name that is stored as its text, and that cannot be taken for a name of another kind.
macro_rules! text_id {
    ($(#[$attribute:meta])* pub struct $name:ident;) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $name(String);

        impl $name {
            /// Its text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.to_owned())
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}
pub(crate) use text_id;

text_id! {
    /// Names a commit, as git does.
    pub struct CommitId;
}

/// Text that is not an id or a permit as they are printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a Goal id or permit")]
#[non_exhaustive]
pub struct MalformedId;

/// Names one Goal for ever. The host makes it, at random; it prints as 32 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct GoalId(u128);

impl GoalId {
    /// The id with these bits.
    pub const fn from_u128(bits: u128) -> Self {
        Self(bits)
    }
}

impl fmt::Display for GoalId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl FromStr for GoalId {
    type Err = MalformedId;

    fn from_str(text: &str) -> Result<Self, MalformedId> {
        if text.len() != 32 || text.starts_with('+') {
            return Err(MalformedId);
        }
        u128::from_str_radix(text, 16).map(Self).map_err(|_| MalformedId)
    }
}

impl From<GoalId> for String {
    fn from(id: GoalId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for GoalId {
    type Error = MalformedId;

    fn try_from(text: String) -> Result<Self, MalformedId> {
        text.parse()
    }
}

/// A Goal at one revision: what a control expects to find.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct GoalRef {
    id: GoalId,
    revision: u64,
}

impl GoalRef {
    /// The Goal `id` at `revision`.
    pub const fn new(id: GoalId, revision: u64) -> Self {
        Self { id, revision }
    }

    /// Which Goal.
    pub const fn id(self) -> GoalId {
        self.id
    }

    /// Which wording of its objective, from 1.
    pub const fn revision(self) -> u64 {
        self.revision
    }
}

/// The right to run one turn, and the verification or checkpoint that follows it.
///
/// It prints and parses as one word, so that it can travel in an environment variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Permit {
    pub(crate) goal: GoalRef,
    /// Counts the Goal's started turns, so unlike a turn's number it is never used twice.
    pub(crate) turn: u64,
}

impl Permit {
    /// One that no turn of `goal` ever has, for checks that run outside any turn.
    #[doc(hidden)]
    pub const fn unissued(goal: GoalId) -> Self {
        Self { goal: GoalRef::new(goal, 0), turn: 0 }
    }

    /// The Goal and revision that it was given for.
    pub const fn goal(self) -> GoalRef {
        self.goal
    }
}

impl fmt::Display for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.goal.id, self.goal.revision, self.turn)
    }
}

impl FromStr for Permit {
    type Err = MalformedId;

    fn from_str(text: &str) -> Result<Self, MalformedId> {
        let (id, counters) = text.split_once('.').ok_or(MalformedId)?;
        let (revision, turn) = counters.split_once('.').ok_or(MalformedId)?;
        let number = |digits: &str| digits.parse().map_err(|_| MalformedId);
        Ok(Self { goal: GoalRef::new(id.parse()?, number(revision)?), turn: number(turn)? })
    }
}
