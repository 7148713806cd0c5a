//! What one call of the hook leaves for the next, as a note on the Goal.

use goal_core::admission::{Denied, Scope, SendKind, Session};
use goal_core::{Command, Fingerprint, Goal, Permit, Timestamp};
use goal_settings::Settings;
use serde::{Deserialize, Serialize};

use crate::agent::transcript::Subagents;
use crate::error::Result;

const NOTE: &str = "hook";

/// Later releases read this, so a new field needs a default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Binding {
    /// The only conversation that drives the Goal.
    pub conversation: String,
    /// The prompt that the agent was last given, until its answer has been dealt with.
    pub delivery: Option<Delivery>,
    /// Blocks in a row.
    pub hops: u32,
    /// What counts towards `model.maxSessionTurns`.
    pub session_turns: u32,
    pub warned_of_no_tokens: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delivery {
    pub permit: Permit,
    /// The workspace's fingerprint as the turn began.
    pub workspace: Option<u64>,
    /// The part of it that log files made up.
    #[serde(default)]
    pub logs: Option<u64>,
    /// How far the turn has been charged, in time and in the transcript.
    pub charged_until: Timestamp,
    pub transcript_offset: u64,
    #[serde(default)]
    pub subagents: Option<Subagents>,
    /// The turn has ended in a wait for background work, whose report prompts the agent.
    #[serde(default)]
    pub awaits_report: bool,
}

impl Delivery {
    /// `now` stands in for what an earlier release did not keep.
    pub fn fingerprint(&self, now: impl FnOnce() -> Option<Fingerprint>) -> Option<Fingerprint> {
        Some(Fingerprint { whole: self.workspace?, logs: self.logs.or_else(|| Some(now()?.logs))? })
    }
}

impl Binding {
    /// `None` if the Goal belongs to another conversation.
    pub fn of(goal: &Goal, conversation: &str) -> Result<Option<Self>> {
        let kept: Option<Self> = goal.note(NOTE).map(serde_json::from_str).transpose()?;
        // An earlier release could bind a Goal to no conversation at all.
        let kept = kept.filter(|binding| !binding.conversation.trim().is_empty());
        let new = || Self { conversation: conversation.to_owned(), ..Self::default() };
        Ok(Some(kept.unwrap_or_else(new)).filter(|binding| binding.conversation == conversation))
    }

    pub fn exists(goal: &Goal) -> bool {
        goal.note(NOTE).is_some()
    }

    pub fn awaits_report(goal: &Goal) -> bool {
        let kept = goal.note(NOTE).and_then(|kept| serde_json::from_str::<Self>(kept).ok());
        kept.and_then(|binding| binding.delivery).is_some_and(|delivery| delivery.awaits_report)
    }

    /// Counts one more block, if the caps on a chain and a session allow it.
    pub fn admit(&mut self, settings: &Settings, begins_a_chain: bool) -> Result<(), Denied> {
        let mut session = Session::default()
            .with_turn_cap(settings.max_session_turns())
            .with_hook_cap(settings.stop_hook_blocking_cap())
            .with_turns(self.session_turns);
        if self.hops == 0 || begins_a_chain {
            self.hops = 0;
            session.admit(SendKind::UserPrompt, Scope::default())?;
        }
        session.admit(SendKind::StopHookHop, Scope::default().after_hops(self.hops))?;
        (self.hops, self.session_turns) = (self.hops + 1, session.turns());
        Ok(())
    }

    pub fn keep(&self, goal: &Goal) -> Result<Command> {
        Ok(Command::note(goal.id(), NOTE, Some(serde_json::to_string(self)?)))
    }

    pub fn forget(goal: &Goal) -> Command {
        Command::note(goal.id(), NOTE, None)
    }
}
