//! Exit codes, chosen in one place.

use goal_core::{Goal, PauseKind, Status, StopKind};

use crate::engine::{Cause, Shutdown};
use crate::error::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Exit {
    Success = 0,
    Failure = 1,
    Usage = 2,
    Paused = 3,
    UsageLimited = 4,
    Blocked = 5,
    Refused = 6,
    SessionTurns = 53,
    Interrupted = 130,
    Terminated = 143,
}

impl Exit {
    pub const MEANINGS: [(Self, &str); 10] = [
        (Self::Success, "Done; for `run` and `resume`, the Goal is complete"),
        (Self::Failure, "Failure, such as a damaged journal or an I/O error"),
        (Self::Usage, "Bad usage or settings"),
        (Self::Paused, "The Goal is paused or was cleared"),
        (Self::UsageLimited, "A budget is spent"),
        (Self::Blocked, "The Goal is blocked"),
        (Self::Refused, "Refused: a conflict, a wrong status, a stale turn or another runner"),
        (Self::SessionTurns, "The cap on a session's turns was reached"),
        (Self::Interrupted, "Ctrl-C"),
        (Self::Terminated, "SIGTERM"),
    ];

    /// How a run ends that leaves `goal` as it is.
    pub fn of(goal: Option<&Goal>) -> Self {
        goal.and_then(Goal::stop).map_or(Self::Paused, |stop| stop.kind().into())
    }

    /// A pause that a signal caused has that signal's code.
    pub fn under(self, shutdown: &Shutdown) -> Self {
        match (self, shutdown.cause()) {
            (Self::Paused, Some(Cause::User)) => Self::Interrupted,
            (Self::Paused, Some(Cause::Host)) => Self::Terminated,
            (exit, _) => exit,
        }
    }

    pub fn help() -> String {
        let lines = Self::MEANINGS.map(|(exit, meaning)| format!("  {:>3}  {meaning}", exit as u8));
        format!("Exit codes:\n{}", lines.join("\n"))
    }
}

impl From<StopKind> for Exit {
    fn from(stop: StopKind) -> Self {
        match (stop.status(), stop.pause_kind()) {
            (Status::Complete, _) => Self::Success,
            (Status::UsageLimited, _) => Self::UsageLimited,
            (Status::Blocked, _) => Self::Blocked,
            (_, Some(PauseKind::SessionTurns)) => Self::SessionTurns,
            _ => Self::Paused,
        }
    }
}

impl From<Kind> for Exit {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Failure => Self::Failure,
            Kind::Usage => Self::Usage,
            Kind::Refused => Self::Refused,
            Kind::ReaderGone => Self::Success,
        }
    }
}

impl From<Exit> for std::process::ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
