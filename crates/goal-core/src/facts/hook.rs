//! What one call of the Stop hook leaves for the next.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::admission::{Denied, Scope, SendKind, Session};
use crate::{Fingerprint, Permit, Timestamp};

/// Ties a Goal to the conversation whose Stop hook drives it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HookBinding {
    /// The only conversation that drives the Goal.
    pub conversation: String,
    /// The turn whose prompt the agent was last given, until its answer has been dealt with.
    pub turn: Option<HookedTurn>,
    /// How many times in a row the hook has kept the agent from stopping.
    pub hops: u32,
    /// What counts towards the session's cap on turns.
    pub session_turns: u32,
    /// Whether the user has been told that this agent reports no tokens.
    pub warned_of_no_tokens: bool,
}

/// A turn that runs between two calls of the hook.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HookedTurn {
    /// What it runs under.
    pub permit: Permit,
    /// The workspace as it began.
    pub workspace: Option<Fingerprint>,
    /// The moment up to which its time has been charged.
    pub charged_until: Timestamp,
    /// How many bytes of the conversation's transcript have been charged.
    pub transcript_offset: u64,
    /// How far its subagents' transcripts have been charged.
    pub subagents: SubagentPlaces,
    /// It has ended in a wait for background work, whose report prompts the agent.
    pub awaits_report: bool,
}

/// How far the transcripts of a conversation's subagents have been read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SubagentPlaces {
    /// By the name of the file.
    pub places: BTreeMap<String, SubagentPlace>,
    /// In a file with no place, what happened until then has been dealt with.
    pub horizon: Timestamp,
    /// When they were last read.
    pub read_at: Timestamp,
}

/// How far one subagent's transcript has been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SubagentPlace {
    /// In bytes.
    pub offset: u64,
    /// When that last grew.
    pub moved_at: Timestamp,
}

impl HookBinding {
    /// Counts one more block, if the caps of `session` on a chain and on its turns allow it.
    pub fn admit(&mut self, session: Session, begins_a_chain: bool) -> Result<(), Denied> {
        let mut session = session.with_turns(self.session_turns);
        if self.hops == 0 || begins_a_chain {
            self.hops = 0;
            session.admit(SendKind::UserPrompt, Scope::default())?;
        }
        session.admit(SendKind::StopHookHop, Scope::default().after_hops(self.hops))?;
        self.hops += 1;
        self.session_turns = session.turns();
        Ok(())
    }
}

impl SubagentPlaces {
    /// Passes over what happened until `horizon`.
    pub const fn after(horizon: Timestamp) -> Self {
        Self { places: BTreeMap::new(), horizon, read_at: horizon }
    }
}
