//! What becomes of a verified candidate: it is delivered, or its Goal gets it back.

use super::Draft;
use crate::command::{CheckStep, DeliveryStep};
use crate::limits::EMPTY_PROPOSAL_LIMIT;
use crate::{Actor, CheckRun, Event, Goal, GoalId, Refusal, Streak, Verdict};

impl Draft {
    pub(super) fn delivery_step(&mut self, id: GoalId, step: DeliveryStep) -> Result<(), Refusal> {
        let goal = self.goal_with_id(id)?;
        match step {
            DeliveryStep::RecordChange(change) => {
                self.emit(Actor::Runtime, Event::ChangeRecorded { change });
            }
            DeliveryStep::Merge { from, onto, conflicts } => {
                self.emit(Actor::Runtime, Event::Merged { from, onto, conflicts });
            }
            DeliveryStep::SendBack { rejection, failed } => {
                self.send_back(&goal, rejection, failed)?;
            }
            DeliveryStep::Finish(commit) => self.emit(Actor::Runtime, Event::Delivered { commit }),
        }
        Ok(())
    }

    fn send_back(
        &mut self,
        goal: &Goal,
        rejection: Verdict,
        failed: Option<CheckRun>,
    ) -> Result<(), Refusal> {
        if goal.undelivered().is_none() {
            return Err(Refusal::Invalid { action: "send back", status: goal.status() });
        }
        if let Some(run) = failed {
            self.check_step(goal, CheckStep::Run(run));
        }
        self.emit(Actor::Runtime, Event::SentBack { reason: rejection.reason });

        // An agent that changes nothing is verified again at once, so that must count against it.
        let brought_nothing_new = goal.briefing.stall.is_some();
        if brought_nothing_new
            && self.extend_streak(Streak::EmptyProposals) >= EMPTY_PROPOSAL_LIMIT
            && let Some(goal) = self.goal()
        {
            self.pause_for_getting_nowhere(&goal, Streak::EmptyProposals);
        }
        Ok(())
    }
}
