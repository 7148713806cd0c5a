//! The variables that tell a child process which turn it belongs to.

use std::fmt;
use std::path::PathBuf;

use goal_core::{Goal, Permit, Turn};

use crate::error::{Error, Result};
use crate::home::{HOME_VARIABLE, Home, Place};

pub const TURN: &str = "GOAL_TURN";
pub const NAME: &str = "GOAL_NAME";
pub const TURN_KIND: &str = "GOAL_TURN_KIND";
const TURN_NUMBER: &str = "GOAL_TURN_NUMBER";
const WORKSPACE: &str = "GOAL_WORKSPACE";

pub type Variables = Vec<(String, String)>;

/// The value of `GOAL_TURN`.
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
        let value = value.to_string_lossy();
        let ticket = match value.strip_suffix('+') {
            Some(first) => first.parse().map(Self::Onward),
            None => value.parse().map(Self::Once),
        };
        ticket.map(Some).map_err(|_| {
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
            Self::Onward(first) => goal.and_then(|goal| goal.permit_since(first)).unwrap_or(first),
        }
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

pub fn workspace() -> Option<PathBuf> {
    std::env::var_os(WORKSPACE).map(PathBuf::from)
}

/// What every child of a runner gets, so that its `goal` is this one and finds this Goal.
#[derive(Clone, Debug)]
pub struct Surroundings(Variables);

impl Surroundings {
    pub fn new(home: &Home, place: &Place) -> Self {
        let mut variables = vec![(NAME.to_owned(), place.name.to_string())];
        let mut add = |name: &str, value: Option<&str>| {
            variables.extend(value.map(|value| (name.to_owned(), value.to_owned())));
        };
        add(WORKSPACE, place.workspace.to_str());
        add(
            HOME_VARIABLE,
            std::env::var_os(HOME_VARIABLE)
                .filter(|root| !root.is_empty())
                .and(home.state.to_str()),
        );
        add("PATH", path_with_this_goal().as_deref());
        Self(variables)
    }

    /// For what is no part of any turn.
    pub fn outside_turn(&self) -> Variables {
        self.0.clone()
    }

    pub fn with_ticket(&self, ticket: Ticket) -> Variables {
        self.0.iter().cloned().chain([(TURN.to_owned(), ticket.to_string())]).collect()
    }

    pub fn for_turn(&self, turn: &Turn) -> Variables {
        let mut variables = self.with_ticket(Ticket::Once(turn.permit()));
        variables.push((TURN_KIND.to_owned(), turn.kind().to_string()));
        variables.push((TURN_NUMBER.to_owned(), turn.number().to_string()));
        variables
    }
}

/// `None` if PATH finds this program already: moving its folder up could shadow the user's tools.
fn path_with_this_goal() -> Option<String> {
    let this = std::env::current_exe().ok()?;
    if which::which("goal").is_ok_and(|found| found.canonicalize().is_ok_and(|found| found == this))
    {
        return None;
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = [this.parent()?.to_owned()].into_iter().chain(std::env::split_paths(&path));
    std::env::join_paths(folders).ok()?.into_string().ok()
}
