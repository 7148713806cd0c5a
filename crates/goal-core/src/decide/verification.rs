//! What a verdict does.

use super::gate::LastTurn;
use super::{Draft, reasons};
use crate::verdict::Ruling;
use crate::{Actor, Event, PauseKind, Proposal, StopKind, Streak, Verdict};

impl Draft {
    pub(super) fn give_verdict(
        &mut self,
        proposal: &Proposal,
        empty: bool,
        verdict: Verdict,
    ) -> LastTurn {
        self.emit(Actor::Runtime, Event::VerdictGiven { verdict: verdict.clone() });
        match (verdict.ruling, proposal.blocker_kind()) {
            (Ruling::Accepted(assurance), None) => {
                self.drop_messages();
                let in_doubt = self.state.goal().is_some_and(|goal| !goal.checks.doubts.is_empty());
                let reason = reasons::complete(assurance, proposal, &verdict, in_doubt);
                self.stop(Actor::Runtime, StopKind::Complete(assurance), reason);
            }
            (Ruling::Accepted(_), Some(kind)) => {
                self.stop(
                    Actor::Runtime,
                    StopKind::Blocked(kind),
                    reasons::blocked(kind, proposal),
                );
            }
            (Ruling::Missing, _) => {
                let reason = reasons::verifier_failed(&verdict.reason);
                self.stop(Actor::Runtime, StopKind::Paused(PauseKind::VerifierFailed), reason);
            }
            (Ruling::Withheld, _) => {
                let reason = reasons::unverified(&verdict.reason);
                self.stop(Actor::Runtime, StopKind::Paused(PauseKind::Unverified), reason);
            }
            (Ruling::Rejected, _) if empty => _ = self.extend_streak(Streak::EmptyProposals),
            (Ruling::Rejected, _) => {}
        }
        LastTurn { empty_proposal: empty, ..LastTurn::default() }
    }
}
