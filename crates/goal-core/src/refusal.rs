//! Why a command was refused. A refused command changes nothing.

use crate::{Goal, Status};

/// Why [`decide`](crate::decide) refused a command.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The Goal is not the one that the command expected.
    #[error("{}", conflict(.current.as_deref()))]
    #[non_exhaustive]
    Conflict {
        /// The Goal as it is now.
        current: Option<Box<Goal>>,
    },
    /// The Goal's status does not allow the command.
    #[error("cannot {action} a Goal that is {status}")]
    #[non_exhaustive]
    Invalid {
        /// What was tried, in words.
        action: &'static str,
        /// The status that forbids it.
        status: Status,
    },
    /// The permit's turn is over or was cancelled.
    #[error("that turn is over or was cancelled, so it can no longer act on the Goal")]
    StalePermit,
    /// The turn has made another proposal.
    #[error("this turn has already made a proposal, and the first one stands")]
    AlreadyProposed,
    /// The offer was withdrawn or replaced, or its Goal has changed.
    #[error("the offer or the Goal has changed since the offer was made; ask for a new one")]
    StaleOffer,
    /// An argument is empty or out of range.
    #[error(transparent)]
    Input(#[from] InputError),
}

fn conflict(current: Option<&Goal>) -> String {
    match current {
        None => "there is no Goal".to_owned(),
        Some(goal) => format!(
            "the Goal is not as expected: it is now {} at revision {}; look again, then retry",
            goal.status(),
            goal.revision()
        ),
    }
}

/// An argument that is empty or out of range. The message names it and its limit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InputError(pub(crate) String);

/// A limit on one kind of text.
pub(crate) enum Limit {
    Bytes(usize),
    Chars(usize),
}

impl Limit {
    pub(crate) fn check(&self, what: &str, size: usize) -> Result<(), InputError> {
        let (limit, unit) = match *self {
            Self::Bytes(limit) => (limit, "bytes"),
            Self::Chars(limit) => (limit, "characters"),
        };
        if size > limit {
            return Err(InputError(format!(
                "{what} is too long: {size} {unit}, and the limit is {limit}; shorten it"
            )));
        }
        Ok(())
    }

    /// `text` as it is stored: plain, trimmed, not empty and within this limit.
    pub(crate) fn admit(&self, what: &str, text: &str) -> Result<String, InputError> {
        let text = crate::text::plain(text);
        let text = text.trim();
        if text.is_empty() {
            return Err(InputError(format!("{what} is empty; give it in words")));
        }
        let size = if let Self::Bytes(_) = self { text.len() } else { text.chars().count() };
        self.check(what, size)?;
        Ok(text.to_owned())
    }
}
