//! An error is an exit code, a cause and a way out.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

use goal_core::{InputError, Refusal};
use goal_settings::Origin;

use crate::agent::OpenError;
use crate::exit::Exit;
use crate::workspace::WorkspaceError;

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub struct Error {
    pub exit: Exit,
    pub cause: String,
    pub hint: Option<String>,
}

impl Error {
    fn new(exit: Exit, cause: impl Display) -> Self {
        Self { exit, cause: cause.to_string(), hint: None }
    }

    pub fn failure(cause: impl Display) -> Self {
        Self::new(Exit::Failure, cause)
    }

    pub fn usage(cause: impl Display) -> Self {
        Self::new(Exit::Usage, cause)
    }

    pub fn refused(cause: impl Display) -> Self {
        Self::new(Exit::Refused, cause)
    }

    /// For `map_err`: says what could not be done to which file.
    pub fn io(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::failure(format!("cannot {action} {}: {cause}", path.display()))
    }

    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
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
            Origin::Workspace(_) => Some("--workspace "),
            _ => None,
        };
        let hint = which_file.zip(error.key()).map(|(file, key)| {
            format!("edit the file, or remove the value with `goal config unset {file}{key}`")
        });
        Self { hint, ..if error.is_io() { Self::failure(error) } else { Self::usage(error) } }
    }
}

impl From<OpenError> for Error {
    fn from(error: OpenError) -> Self {
        Self::usage(error)
    }
}

impl From<WorkspaceError> for Error {
    fn from(error: WorkspaceError) -> Self {
        match error {
            WorkspaceError::Io { .. } => Self::failure(error),
            WorkspaceError::TooLarge(_) | WorkspaceError::BadGlob { .. } => Self::usage(error),
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        // A reader such as `head` has seen enough.
        let exit =
            if error.kind() == io::ErrorKind::BrokenPipe { Exit::Success } else { Exit::Failure };
        Self::new(exit, error)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        io::Error::from(error).into()
    }
}
