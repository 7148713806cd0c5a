//! The places that a value can come from.

use std::path::{Path, PathBuf};

use crate::table::Key;

/// Where a value comes from. Each overrides those before it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// Nothing set it.
    Default,
    /// The file for every user of the machine.
    System(PathBuf),
    /// The user's own file.
    User(PathBuf),
    /// The workspace's file.
    Workspace(PathBuf),
    /// The workspace's file, just as the user has accepted it.
    TrustedWorkspace(PathBuf),
    /// The setting's environment variable.
    Environment,
    /// What the Goal was last run with.
    Remembered,
    /// The command line.
    Flag,
}

impl Origin {
    /// One lower-case word, such as `user`.
    pub const fn as_str(&self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::System(_) => "system",
            Self::User(_) => "user",
            Self::Workspace(_) | Self::TrustedWorkspace(_) => "workspace",
            Self::Environment => "environment",
            Self::Remembered => "remembered",
            Self::Flag => "flag",
        }
    }

    /// The file, if this is one.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::System(path)
            | Self::User(path)
            | Self::Workspace(path)
            | Self::TrustedWorkspace(path) => Some(path),
            _ => None,
        }
    }

    /// What the user calls `key` in this place.
    pub(crate) fn spell(&self, key: Key) -> String {
        match (self, key.flag()) {
            (Self::Flag, Some(flag)) => format!("--{flag}"),
            (Self::Environment, _) => key.env().to_owned(),
            _ => key.name().to_owned(),
        }
    }
}
