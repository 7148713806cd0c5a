//! What the engine, the Stop hook and a plan keep with a Goal. The newest fact of each kind holds.

mod hook;
mod predecessor;
pub(crate) mod upgrade;

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

pub use self::hook::{HookBinding, HookedTurn, SubagentPlace, SubagentPlaces};
pub use self::predecessor::Predecessor;
use crate::command::Request;
use crate::plan::{Definition, PlanName};
use crate::{
    Authorship, Budget, Command, CommitId, Denial, Goal, GoalId, Permit, SandboxGap, SandboxKind,
    TreeId,
};

/// One thing that `goal` keeps with a Goal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fact {
    /// The Goal's options, in the form in which the settings remember them.
    Options(String),
    /// The conversation that one agent goes on with.
    Conversation {
        /// The agent's name, or its command line.
        agent: String,
        /// What its driver needs to resume it.
        bookmark: String,
    },
    /// Which of the workspace's recent changes were the agent's.
    Authorship(Authorship),
    /// What the latest list of protected files holds them to, beside their content.
    Protection(ProtectionTerms),
    /// The workspace's fingerprint when the Goal was set.
    FingerprintWhenSet(u64),
    /// The workspace's recorded state when the Goal was set.
    StateWhenSet(TreeId),
    /// Why the last attempt to record the workspace failed, if it did.
    RecordingProblem(Option<String>),
    /// Whether the user's commands for a stop have yet to run.
    StopCommandsOwed(bool),
    /// An agent's process has outlived a cancelled turn.
    TicketRenewed {
        /// The permit that the process was started for.
        first: Permit,
        /// The permit from which it serves again.
        later: Permit,
    },
    /// The conversation whose Stop hook drives the Goal, if one does.
    Hook(Option<HookBinding>),
    /// The plan that the Goal is a task of.
    Plan(PlanName),
    /// What that plan last said of the task.
    Definition(Definition),
    /// A plan has lowered one of the Goal's ceilings.
    CeilingLowered {
        /// Of which budget.
        budget: Budget,
        /// The Goal's own ceiling; `None` is unlimited.
        own: Option<NonZeroU64>,
    },
    /// The Goal has its own ceiling on this budget again.
    CeilingRestored(Budget),
    /// The first recorded state already holds some of the agent's work.
    RecordedLate,
    /// A digest of the tests before the work, for a workspace that is not recorded.
    TestsAtStart(u64),
    /// The sandbox of the latest host.
    Sandbox {
        /// What confines the agent and the checks.
        kind: SandboxKind,
        /// What it cannot stop.
        gaps: Vec<SandboxGap>,
    },
    /// What the sandbox has lately refused.
    Denied(Vec<Denial>),
    /// The hooks and settings that were changed during the Goal, and were put back.
    Restored(Vec<String>),
    /// The user's commits that the agent has merged into its work.
    MergedIn(Vec<CommitId>),
    /// The Goal that this one follows up.
    FollowsUp(Predecessor),
}

/// What protected files are held to, beside their content.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProtectionTerms {
    /// The places, in the list of protected files, of those that are executable.
    pub executable: BTreeSet<u32>,
    /// The globs that no new file may match.
    pub frozen: Vec<String>,
    /// Digests of the ignore rules that were in force. A newer rule hides no file from `frozen`.
    pub ignore_lines: BTreeSet<u32>,
}

impl Fact {
    /// Whether this fact takes the place of `earlier`.
    pub(crate) fn replaces(&self, earlier: &Self) -> bool {
        self.subject() == earlier.subject()
    }

    /// An order that does not depend on when facts were set, so that equal states are stored alike.
    pub(crate) fn order(&self, other: &Self) -> Ordering {
        self.subject().cmp(&other.subject())
    }

    /// Its kind, and the agent or the budget that it is about.
    fn subject(&self) -> (u8, &str) {
        match self {
            Self::Options(_) => (0, ""),
            Self::Conversation { agent, .. } => (1, agent),
            Self::Authorship(_) => (2, ""),
            Self::Protection(_) => (3, ""),
            Self::FingerprintWhenSet(_) => (4, ""),
            Self::StateWhenSet(_) => (5, ""),
            Self::RecordingProblem(_) => (6, ""),
            Self::StopCommandsOwed(_) => (7, ""),
            Self::TicketRenewed { .. } => (8, ""),
            Self::Hook(_) => (9, ""),
            Self::Plan(_) => (10, ""),
            Self::Definition(_) => (11, ""),
            Self::CeilingLowered { budget, .. } | Self::CeilingRestored(budget) => {
                (12, budget.as_str())
            }
            Self::RecordedLate => (13, ""),
            Self::TestsAtStart(_) => (14, ""),
            Self::Sandbox { .. } => (15, ""),
            Self::Denied(_) => (16, ""),
            Self::Restored(_) => (17, ""),
            Self::MergedIn(_) => (18, ""),
            Self::FollowsUp(_) => (19, ""),
        }
    }

    /// Whether it only takes an earlier fact back, and so leaves nothing to keep.
    pub(crate) const fn is_withdrawal(&self) -> bool {
        matches!(
            self,
            Self::RecordingProblem(None)
                | Self::StopCommandsOwed(false)
                | Self::Hook(None)
                | Self::CeilingRestored(_)
        )
    }
}

#[doc(hidden)]
impl Command {
    /// Keeps `fact` with the Goal, in place of any earlier one of its kind.
    pub fn set_fact(goal: GoalId, fact: Fact) -> Self {
        Self(Request::SetFact(goal, fact))
    }
}

/// The value that `$pattern` finds among a Goal's facts.
macro_rules! find {
    ($goal:ident, $pattern:pat $(if $guard:expr)? => $value:expr) => {
        $goal.facts.iter().find_map(|fact| match fact {
            $pattern $(if $guard)? => Some($value),
            _ => None,
        })
    };
}

/// Each reads the [`Fact`] of the same name.
#[doc(hidden)]
impl Goal {
    pub fn options(&self) -> Option<&str> {
        find!(self, Fact::Options(options) => options.as_str())
    }

    pub fn conversation(&self, with: &str) -> Option<&str> {
        find!(self, Fact::Conversation { agent, bookmark } if agent == with => bookmark.as_str())
    }

    pub fn authorship(&self) -> Option<&Authorship> {
        find!(self, Fact::Authorship(authorship) => authorship)
    }

    pub fn protection(&self) -> Option<&ProtectionTerms> {
        find!(self, Fact::Protection(terms) => terms)
    }

    pub fn fingerprint_when_set(&self) -> Option<u64> {
        find!(self, Fact::FingerprintWhenSet(fingerprint) => *fingerprint)
    }

    pub fn state_when_set(&self) -> Option<&TreeId> {
        find!(self, Fact::StateWhenSet(tree) => tree)
    }

    pub fn recording_problem(&self) -> Option<&str> {
        find!(self, Fact::RecordingProblem(Some(problem)) => problem.as_str())
    }

    pub fn tests_at_start(&self) -> Option<u64> {
        find!(self, Fact::TestsAtStart(digest) => *digest)
    }

    pub fn sandbox(&self) -> Option<(SandboxKind, &[SandboxGap])> {
        find!(self, Fact::Sandbox { kind, gaps } => (*kind, gaps.as_slice()))
    }

    pub fn denials(&self) -> &[Denial] {
        find!(self, Fact::Denied(denials) => denials.as_slice()).unwrap_or_default()
    }

    pub fn restored_files(&self) -> &[String] {
        find!(self, Fact::Restored(files) => files.as_slice()).unwrap_or_default()
    }

    pub fn merged_in(&self) -> &[CommitId] {
        find!(self, Fact::MergedIn(commits) => commits.as_slice()).unwrap_or_default()
    }

    pub fn follows_up(&self) -> Option<GoalId> {
        self.predecessor().map(|earlier| earlier.id)
    }

    pub(crate) fn predecessor(&self) -> Option<&Predecessor> {
        find!(self, Fact::FollowsUp(earlier) => earlier)
    }

    pub fn was_recorded_late(&self) -> bool {
        self.facts.contains(&Fact::RecordedLate)
    }

    pub fn stop_commands_owed(&self) -> bool {
        self.facts.contains(&Fact::StopCommandsOwed(true))
    }

    /// The permit from which the process that was started for `started_for` serves again.
    pub fn ticket_renewed(&self, started_for: Permit) -> Option<Permit> {
        find!(self, Fact::TicketRenewed { first, later } if *first == started_for => *later)
    }

    pub fn hook(&self) -> Option<&HookBinding> {
        find!(self, Fact::Hook(Some(binding)) => binding)
    }

    pub fn plan(&self) -> Option<&PlanName> {
        find!(self, Fact::Plan(name) => name)
    }

    pub fn definition(&self) -> Option<&Definition> {
        find!(self, Fact::Definition(definition) => definition)
    }

    /// The Goal's own ceiling on `lowered`, while a plan has lowered that.
    pub(crate) fn ceiling_lowered(&self, lowered: Budget) -> Option<&Option<NonZeroU64>> {
        find!(self, Fact::CeilingLowered { budget, own } if *budget == lowered => own)
    }
}
