//! The typed values of settings that choose between alternatives.

use std::fmt;

/// Declares an enum together with the one list of its names.
macro_rules! choice {
    ($(#[$meta:meta])* $type:ident { $($(#[$doc:meta])* $variant:ident = $name:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $type {
            $($(#[$doc])* $variant,)+
        }

        impl $type {
            /// Every value, in order.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];
            pub(crate) const NAMES: &'static [&'static str] = &[$($name),+];

            /// The name used in files and on command lines.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }

            pub(crate) fn named(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|choice| choice.as_str() == name)
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

choice! {
    /// An agent that needs no more than its name.
    AgentName {
        /// Claude Code.
        Claude = "claude",
        /// Codex.
        Codex = "codex",
        /// Qwen Code.
        Qwen = "qwen",
        /// Gemini CLI.
        Gemini = "gemini",
        /// OpenCode.
        Opencode = "opencode",
    }
}

choice! {
    /// What the agent may do without asking.
    #[derive(Default)]
    Permissions {
        /// Whatever the agent's own configuration allows.
        #[default]
        Default = "default",
        /// Edit files in the workspace.
        Edits = "edits",
        /// Edit files and run commands.
        All = "all",
    }
}

choice! {
    /// What becomes of a Goal that an agent suggests.
    #[derive(Default)]
    ModelProposed {
        /// It waits for the user's approval.
        #[default]
        AlwaysAsk = "alwaysAsk",
        /// It is refused.
        Disabled = "disabled",
    }
}

/// The agent that works on a Goal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AgentChoice {
    /// A known agent.
    Known(AgentName),
    /// A command that speaks the Agent Client Protocol.
    Acp(String),
    /// A shell command, run once a turn.
    Exec(String),
}

/// Who does a job beside the work itself, such as judging or summarising.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Delegate {
    /// A fresh conversation of the Goal's agent.
    Agent,
    /// Nobody: the job is not done.
    None,
    /// A shell command.
    Command(String),
}

impl Delegate {
    pub(crate) const AGENT: &'static str = "agent";
    pub(crate) const NONE: &'static str = "none";
    pub(crate) const NAMES: &'static [&'static str] = &[Self::AGENT, Self::NONE];

    pub(crate) fn from_text(text: &str) -> Self {
        match text.trim() {
            Self::AGENT => Self::Agent,
            // Durations are turned off with this word; nobody means a program of that name.
            Self::NONE | crate::value::OFF => Self::None,
            _ => Self::Command(text.to_owned()),
        }
    }
}
