//! What a turn has shown so far. It touches no process and no file.

use goal_core::facts::Fact;
use goal_core::{
    Authorship, Background, Command, Fingerprint, Goal, Ledger, LoopAdvice, LoopGuard, Permit,
    ToolResult, TurnEnd, text,
};
use goal_settings::Permissions;

use crate::agent::driver::ToolCall;

pub struct OpenTurn {
    permit: Permit,
    ledger: Ledger,
    /// It sees nothing unless the host can act on its advice.
    guard: LoopGuard,
    authorship: Authorship,
    a_call_failed: bool,
    /// The last call that the agent was not allowed to make.
    refused: Option<String>,
    /// What the agent has left running, in kind and in words, where no driver waits for it.
    pub background: Option<(Background, String)>,
}

/// A turn's end, with what the next turn needs of it.
pub struct Closed {
    pub end: TurnEnd,
    pub ledger: Ledger,
    /// To be committed with the end.
    pub keep_authorship: Command,
}

impl OpenTurn {
    /// `is_resumed` if an earlier attempt at the turn has left changes.
    pub(super) fn begin(
        goal: Option<&Goal>,
        permit: Permit,
        mut ledger: Ledger,
        workspace: Option<Fingerprint>,
        is_resumed: bool,
    ) -> Self {
        let mut authorship = goal.and_then(Goal::authorship).cloned().unwrap_or_default();

        let begin = if is_resumed { Authorship::resume_turn } else { Authorship::begin_turn };
        ledger.begin_turn(permit, workspace.map(|now| begin(&mut authorship, now)));
        Self {
            permit,
            ledger,
            guard: LoopGuard::default(),
            authorship,
            a_call_failed: false,
            refused: None,
            background: None,
        }
    }

    /// Takes in a finished call, and returns the command that records it.
    pub fn observe(&mut self, call: ToolCall) -> Command {
        let result = ToolResult::from(call);
        self.a_call_failed |= result.shows_failure();
        self.ledger.observe(&result);
        Command::add_evidence(self.permit, result)
    }

    /// For a host that is there while the turn runs, before it [observes](Self::observe) the call.
    pub(super) fn guard(&mut self, call: &ToolCall) -> LoopAdvice {
        self.guard.observe(&call.clone().into())
    }

    pub(super) fn refuse(&mut self, call: String) {
        self.refused = Some(call);
    }

    pub(super) fn close(
        mut self,
        closing: String,
        workspace: Option<Fingerprint>,
        permissions: Permissions,
    ) -> Closed {
        let state = workspace.map(|now| self.authorship.end_turn(now, self.a_call_failed));
        let mut end = TurnEnd::new(closing, self.ledger.end_guarded_turn(state, &self.guard));
        if let Some((work, reason)) = self.background {
            end = end.left_running(work, reason);
        }
        if let Some(call) = self.refused {
            let call = text::one_line(&call, 200);
            end = end.refused(format!("the agent was refused {call}. {}", way_out(permissions)));
        }
        let keep_authorship =
            Command::set_fact(self.permit.goal().id(), Fact::Authorship(self.authorship));
        Closed { end, ledger: self.ledger, keep_authorship }
    }
}

fn way_out(permissions: Permissions) -> &'static str {
    match permissions {
        Permissions::All => {
            "Despite --permissions all, the agent's own settings forbid it, or say to ask first"
        }
        Permissions::Edits => "Resume with --permissions all to let it run commands",
        _ => {
            "Resume with --permissions edits to let it change files, or --permissions all to let \
             it run commands too"
        }
    }
}
