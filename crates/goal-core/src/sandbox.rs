//! What a Goal keeps of the sandbox that its commands run in.

use serde::{Deserialize, Serialize};

use crate::named::named_enum;
use crate::{PauseKind, StopKind, text};

const TARGET_CHARS: usize = 300;

named_enum! {
    /// What confines a Goal's agent and checks.
    pub enum SandboxKind {
        /// Nothing.
        None = "none",
        /// Linux namespaces.
        Namespaces = "namespaces",
        /// Landlock, on Linux.
        Landlock = "landlock",
        /// Seatbelt, on macOS.
        Seatbelt = "seatbelt",
    }
}

named_enum! {
    /// Something that a sandbox should stop, and that this system's cannot.
    pub enum SandboxGap {
        /// Connecting to an abstract Unix socket of another program, such as an X server's.
        AbstractSockets = "abstract_sockets",
        /// Changing the mode or the times of a file that cannot be written.
        FileModes = "file_modes",
        /// Reaching this machine's own servers under `--network`.
        SharedLoopback = "shared_loopback",
    }
}

impl SandboxGap {
    /// Words that can follow "it cannot stop".
    #[doc(hidden)]
    pub const fn words(self) -> &'static str {
        match self {
            Self::AbstractSockets => "a connection to an abstract socket, such as an X server's",
            Self::FileModes => "a change to the mode of a file outside the workspace",
            Self::SharedLoopback => "a connection to a server on this machine",
        }
    }
}

/// Something that the sandbox has refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Denial {
    /// A write to this path, or a connection to this socket.
    Write(String),
    /// A read of this path.
    Read(String),
    /// A connection to this host.
    Host(String),
    /// This variable, which holds a credential.
    Variable(String),
    /// From a worktree, this path in the user's own copy of the project.
    Project(String),
}

impl Denial {
    /// What was refused and how to allow it, as a sentence.
    #[doc(hidden)]
    pub fn sentence(&self) -> String {
        let (start, target, way_out) = match self {
            Self::Write(path) => ("refused a write to", path, "--allow-write allows it"),
            Self::Read(path) => ("refused a read of", path, "--allow-read allows it"),
            Self::Host(host) => ("refused a connection to", host, "add it to --network"),
            Self::Variable(name) => ("withholds", name, "--allow-env passes it in"),
            Self::Project(path) => (
                "keeps a worktree from your own",
                path,
                "give it its own with --setup or .worktreeinclude",
            ),
        };
        format!("The sandbox {start} {}; {way_out}.", text::one_line(target, TARGET_CHARS))
    }
}

/// A stop's `reason`, followed by the `denials` that may have caused a stop of this kind.
pub(crate) fn with_denials(reason: String, kind: StopKind, denials: &[Denial]) -> String {
    match kind {
        StopKind::Complete(_) => reason,
        StopKind::Paused(PauseKind::Command | PauseKind::Interrupted) => reason,
        _ => denials.iter().fold(reason, |reason, it| format!("{reason} {}", it.sentence())),
    }
}
