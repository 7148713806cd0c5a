//! An error is a kind, a cause and a way out.

use std::fmt::{self, Display};
use std::io;
use std::panic::Location;
use std::path::Path;

use goal_core::{InputError, Refusal};
use goal_settings::Origin;

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Kind {
    Failure,
    /// Bad arguments or settings.
    Usage,
    /// The rules, or another runner, stand in the way.
    Refused,
    /// Whoever read the output has seen enough, as `head` does.
    ReaderGone,
}

/// Why the engine could not do as asked. It displays as the cause and the way out.
#[derive(Debug)]
pub struct Error {
    pub(crate) kind: Kind,
    pub(crate) cause: String,
    pub(crate) hint: Option<String>,
}

impl Error {
    fn new(kind: Kind, cause: impl Display) -> Self {
        Self { kind, cause: cause.to_string(), hint: None }
    }

    pub(crate) fn failure(cause: impl Display) -> Self {
        Self::new(Kind::Failure, cause)
    }

    pub(crate) fn usage(cause: impl Display) -> Self {
        Self::new(Kind::Usage, cause)
    }

    pub(crate) fn refused(cause: impl Display) -> Self {
        Self::new(Kind::Refused, cause)
    }

    /// For `map_err`: says what could not be done to which file.
    pub(crate) fn io(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::failure(format!("cannot {action} {}: {cause}", path.display()))
    }

    #[must_use]
    pub(crate) fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

/// For an error that the caller can do without.
pub trait OrLog<T> {
    /// The value, or `None` after the error has gone to the diagnostic log. `action` says what was
    /// tried, as in "remove the stale lock".
    fn or_log(self, action: &str) -> Option<T>;
}

impl<T, E: Display> OrLog<T> for Result<T, E> {
    #[track_caller]
    fn or_log(self, action: &str) -> Option<T> {
        let at = Location::caller();
        // The debug form escapes control characters, which an error may quote from an agent.
        self.inspect_err(
            |error| tracing::debug!(%at, error = ?error.to_string(), "cannot {action}"),
        )
        .ok()
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        self.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

impl std::error::Error for Error {}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Input(input) => input.into(),
            Refusal::Invalid { .. } => {
                Self::refused(refusal).hint("`goal status` says what can be done next")
            }
            _ => Self::refused(refusal),
        }
    }
}

impl From<InputError> for Error {
    fn from(error: InputError) -> Self {
        Self::usage(error)
    }
}

impl From<goal_journal::Error> for Error {
    fn from(error: goal_journal::Error) -> Self {
        use goal_journal::Error::{Damaged, Io, LeaseHeld, Refused};
        match error {
            Refused(refusal) => refusal.into(),
            LeaseHeld => Self::refused("another runner is driving this Goal").hint(
                "watch it with `goal log --follow`, stop it with `goal pause`, or start a second \
                 Goal with --name",
            ),
            Io { cause, .. } if cause.kind() == io::ErrorKind::BrokenPipe => cause.into(),
            Damaged { .. } => Self::failure(error).hint("run `goal journal repair`"),
            _ => Self::failure(error),
        }
    }
}

impl From<goal_settings::Error> for Error {
    fn from(error: goal_settings::Error) -> Self {
        let which_file = match error.origin() {
            Origin::User(_) => Some(""),
            Origin::Workspace(_) | Origin::TrustedWorkspace(_) => Some("--workspace "),
            _ => None,
        };
        let hint = which_file.zip(error.key()).map(|(file, key)| {
            format!("edit the file, or remove the value with `goal config unset {file}{key}`")
        });
        let converted = if error.is_io() { Self::failure(error) } else { Self::usage(error) };
        Self { hint, ..converted }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let kind = if error.kind() == io::ErrorKind::BrokenPipe {
            Kind::ReaderGone
        } else {
            Kind::Failure
        };
        Self::new(kind, error)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        io::Error::from(error).into()
    }
}
