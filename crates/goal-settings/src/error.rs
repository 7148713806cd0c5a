//! What can be wrong with settings, and where.

use std::{fmt, io};

use crate::excerpt::excerpt;
use crate::key::UnknownKey;
use crate::origin::Origin;
use crate::table::Key;
use crate::value::Value;

/// Settings that cannot be used or saved. The message names the place, the key and what it takes.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Finding>);

#[doc(hidden)]
impl Error {
    /// The setting at fault, unless it is the file as a whole.
    pub fn key(&self) -> Option<Key> {
        match self.0.problem {
            Problem::Invalid { key, .. }
            | Problem::Repeated { key, .. }
            | Problem::NotAList(key)
            | Problem::TwoAgents(key, _)
            | Problem::NotFromWorkspace(key)
            | Problem::Loosens { key, .. } => Some(key),
            _ => None,
        }
    }

    /// Where the fault is.
    pub fn origin(&self) -> &Origin {
        &self.0.origin
    }

    /// Whether a file could not be read or written, as against holding something wrong.
    pub fn is_io(&self) -> bool {
        matches!(self.0.problem, Problem::Read(_) | Problem::Write(_))
    }
}

/// Something in a file that was ignored, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning(String);

impl Warning {
    pub(crate) fn trust_has_lapsed(origin: &Origin) -> Self {
        let path = origin.path().map(|path| path.display().to_string()).unwrap_or_default();
        Self(format!(
            "{path} has changed since you trusted it, so it is trusted no more; see `goal trust`"
        ))
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Debug)]
pub(crate) enum Problem {
    Read(io::Error),
    Write(io::Error),
    NoFile,
    TooLarge { max_bytes: usize },
    TooManyMembers { max_members: usize },
    NotUtf8,
    Syntax { message: String, column: usize },
    NotAnObject { section: Option<String> },
    Invalid { key: Key, found: String },
    NotAList(Key),
    Repeated { key: Key, first_line: usize },
    TwoAgents(Key, Key),
    Unknown(UnknownKey),
    MoreIgnored(usize),
    NotFromWorkspace(Key),
    Loosens { key: Key, wanted: Value, limit: Value },
}

impl Problem {
    pub(crate) fn invalid_text(key: Key, text: &str) -> Self {
        Self::Invalid { key, found: format!("`{}`", excerpt(text)) }
    }

    pub(crate) fn at(self, origin: &Origin) -> Finding {
        Finding { origin: origin.clone(), line: None, problem: self }
    }
}

/// A problem in its place. Whether it is an error or a warning is up to whoever found it.
#[derive(Debug, thiserror::Error)]
pub(crate) struct Finding {
    origin: Origin,
    line: Option<usize>,
    problem: Problem,
}

impl Finding {
    pub(crate) fn on_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }
}

impl From<Finding> for Error {
    fn from(finding: Finding) -> Self {
        Self(Box::new(finding))
    }
}

impl From<Finding> for Warning {
    fn from(finding: Finding) -> Self {
        let place = Place(&finding);
        Self(format!("{place}ignored: {}", finding.describe()))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", Place(self), self.describe())
    }
}

impl Finding {
    fn describe(&self) -> String {
        let spell = |key: &Key| self.origin.spell(*key);
        match &self.problem {
            Problem::Read(error) => format!("cannot be read: {error}"),
            Problem::Write(error) => format!("cannot be saved: {error}"),
            Problem::NoFile => "no settings file was given for that scope".to_owned(),
            Problem::TooLarge { max_bytes } => {
                format!("is larger than the {} KiB that a settings file may be", max_bytes / 1024)
            }
            Problem::TooManyMembers { max_members } => {
                format!("has over {max_members} members; change it in an editor")
            }
            Problem::NotUtf8 => "is not UTF-8 text (UTF-16, perhaps); save it as UTF-8".to_owned(),
            Problem::Syntax { message, column } => {
                format!("not valid JSON at column {column}: {message}")
            }
            Problem::NotAnObject { section: None } => {
                r#"must hold one JSON object, such as {"model": {"goalMaxTurns": 20}}"#.to_owned()
            }
            Problem::NotAnObject { section: Some(section) } => {
                format!(r#"{section} must be an object that holds settings: "{section}": {{...}}"#)
            }
            Problem::Invalid { key, found } => {
                format!("{} must be {}; found {found}", spell(key), key.accepts())
            }
            Problem::NotAList(key) => format!("{key} takes one value; quote one that has spaces"),
            Problem::Repeated { key, first_line } => {
                format!("{key} has another value on line {first_line}; keep one")
            }
            Problem::TwoAgents(first, second) => {
                format!("{} and {} both name the agent; keep one", spell(first), spell(second))
            }
            Problem::Unknown(unknown) => unknown.to_string(),
            Problem::MoreIgnored(count) => format!("{count} more entries"),
            Problem::NotFromWorkspace(key) => {
                format!(
                    "a workspace file may not set {key} unless you accept the file with `goal trust`"
                )
            }
            Problem::Loosens { key, wanted, limit } => format!(
                "a workspace file may only tighten {key}, and {wanted} is looser than {limit}; \
                 accept the file with `goal trust`, or raise it in your user settings"
            ),
        }
    }
}

/// The start of a message. A flag or a variable needs none: its name says where it is.
struct Place<'a>(&'a Finding);

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Finding { origin, line, .. } = self.0;
        match (origin.path(), line) {
            (Some(path), Some(line)) => write!(f, "{}:{line}: ", path.display()),
            (Some(path), None) => write!(f, "{}: ", path.display()),
            (None, _) if *origin == Origin::Remembered => {
                f.write_str("the Goal's remembered options: ")
            }
            (None, _) => Ok(()),
        }
    }
}
