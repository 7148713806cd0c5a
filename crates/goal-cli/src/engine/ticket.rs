//! The value of `GOAL_TURN`, which tells a child process which turn it belongs to.

use std::fmt;

use goal_core::facts::Fact;
use goal_core::{Command, Goal, Permit};

use crate::error::{Error, Result};

pub const TURN: &str = "GOAL_TURN";
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ticket {
    /// For a process that lives for one turn.
    Once(Permit),
    /// For a process that serves this turn and the later ones, until one is cancelled.
    Onward(Permit),
}

impl Ticket {
    pub fn from_env() -> Result<Option<Self>> {
        let Some(value) = std::env::var_os(TURN).filter(|value| !value.is_empty()) else {
            return Ok(None);
        };
        Self::parse(&value.to_string_lossy()).map(Some)
    }

    pub fn parse(value: &str) -> Result<Self> {
        let ticket = match value.strip_suffix('+') {
            Some(first) => first.parse().map(Self::Onward),
            None => value.parse().map(Self::Once),
        };
        ticket.map_err(|_| {
            Error::refused(format!("{TURN} holds no permit of any turn"))
                .hint("leave it as the runner set it")
        })
    }

    pub const fn permit(self) -> Permit {
        let (Self::Once(permit) | Self::Onward(permit)) = self;
        permit
    }

    /// The permit to act under now. A stale one is passed on as it is, for the rules to refuse.
    pub fn resolve(self, goal: Option<&Goal>) -> Permit {
        match self {
            Self::Once(permit) => permit,
            Self::Onward(first) => {
                let since =
                    |goal: &Goal| goal.permit_since(goal.ticket_renewed(first).unwrap_or(first));
                goal.and_then(since).unwrap_or(first)
            }
        }
    }

    /// Makes the onward ticket for `first` good again, from `later` on.
    pub fn renew(first: Permit, later: Permit) -> Command {
        Command::set_fact(first.goal().id(), Fact::TicketRenewed { first, later })
    }
}

impl fmt::Display for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Once(permit) => write!(f, "{permit}"),
            Self::Onward(first) => write!(f, "{first}+"),
        }
    }
}
