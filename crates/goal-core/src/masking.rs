//! Takes secrets out of a command's free text, before any of it becomes a record.

use crate::command::{CheckStep, Control, DeliveryStep, FinishLine, Request, Step};
use crate::evidence::Item;
use crate::facts::Fact;
use crate::{CheckRun, Command, Evidence, Failure, TurnEnd};

/// Replaces each secret in a text.
pub type Mask<'a> = &'a dyn Fn(&mut String);

impl Command {
    /// The same command, with `mask` applied to all that a user, an agent or a tool has worded.
    ///
    /// Names, paths and the commands of checks identify things, and so stay as they are.
    #[doc(hidden)]
    pub fn masked(mut self, mask: Mask) -> Self {
        match &mut self.0 {
            Request::Create(goal) | Request::Approve(_, goal) => mask(&mut goal.objective),
            Request::Control(_, control) => mask_control(control, mask),
            Request::Suggest(text) | Request::NoteUncounted(_, text) => mask(text),
            Request::SetFact(_, Fact::RecordingProblem(Some(problem))) => mask(problem),
            Request::Work(_, step) => mask_step(step, mask),
            Request::Deliver(_, DeliveryStep::SendBack { rejection, failed }) => {
                mask(&mut rejection.reason);
                failed.iter_mut().for_each(|run| mask_run(run, mask));
            }
            Request::Decline
            | Request::Attach(_)
            | Request::Detach
            | Request::HostLost
            | Request::Tick
            | Request::EndWait
            | Request::ShutDown
            | Request::Note(..)
            | Request::SetFact(..)
            | Request::Spend(..)
            | Request::DeclareAgents(_)
            | Request::Record(..)
            | Request::Deliver(..) => {}
        }
        self
    }
}

fn mask_control(control: &mut Control, mask: Mask) {
    match control {
        Control::Replace(goal) => mask(&mut goal.objective),
        Control::Edit(text) | Control::Say(text, _) => mask(text),
        Control::Pause(reason) => reason.iter_mut().for_each(mask),
        Control::Interrupt
        | Control::Resume
        | Control::Clear
        | Control::SetCeiling(..)
        | Control::SetGrant(_)
        | Control::SetRule(_)
        | Control::Protect(_) => {}
    }
}

fn mask_step(step: &mut Step, mask: Mask) {
    match step {
        Step::AddEvidence(evidence) => mask_evidence(evidence, mask),
        Step::Check(CheckStep::Baseline(run) | CheckStep::Run(run) | CheckStep::OldTests(run)) => {
            mask_run(run, mask);
        }
        Step::Propose(proposal) => mask(&mut proposal.reason),
        Step::RequestWait(_, text) | Step::SetQuestion(text) => text.iter_mut().for_each(mask),
        Step::CutLoop(text) | Step::Postpone(text, _) | Step::EndCheckpoint(Err(text)) => {
            mask(text);
        }
        Step::FinishTurn(end) => mask_turn_end(end, mask),
        Step::FailTurn(failure) => mask_failure(failure, mask),
        Step::GiveVerdict(verdict) => mask(&mut verdict.reason),
        Step::EndCheckpoint(Ok(claims)) => claims.0.iter_mut().for_each(|it| mask(&mut it.text)),
        // These are worded by the rules, from output that the host has masked as it read it.
        Step::Check(CheckStep::Doubts(_) | CheckStep::Proof(_)) | Step::Score(_) => {}
        Step::Check(CheckStep::MarkOrigin(_))
        | Step::SpendTime(_)
        | Step::HandOverWorkspace
        | Step::SetAim(_)
        | Step::ReportProgress(_)
        | Step::ConfirmDelivery(_)
        | Step::ExpectModelCall(_)
        | Step::VerifyCandidate(_) => {}
    }
}

fn mask_evidence(evidence: &mut Evidence, mask: Mask) {
    match &mut evidence.0 {
        Item::UserInput(words) | Item::AgentText(words) => mask(words),
        Item::Tool(result) | Item::Check(result) => {
            mask(&mut result.tool);
            mask(&mut result.input);
            mask(&mut result.output);
        }
    }
}

fn mask_run(run: &mut CheckRun, mask: Mask) {
    mask(&mut run.output);
}

fn mask_turn_end(end: &mut TurnEnd, mask: Mask) {
    mask(&mut end.closing);
    end.progress.repeated.iter_mut().for_each(mask);
    end.refused.iter_mut().for_each(mask);
    end.objective_check.iter_mut().for_each(|run| mask_run(run, mask));
    end.background.iter_mut().for_each(|(_, reason)| mask(reason));
    if let Some(FinishLine::Crossed(words) | FinishLine::Missed(words)) = &mut end.finish_line {
        mask(words);
    }
}

fn mask_failure(failure: &mut Failure, mask: Mask) {
    match failure {
        Failure::Agent(why)
        | Failure::Timeout(why)
        | Failure::Provider(why)
        | Failure::Passing(why)
        | Failure::PassingUntil(why, _)
        | Failure::OutOfQuota(why) => mask(why),
        Failure::Denied(_) => {}
    }
}
