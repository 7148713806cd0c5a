//! Turns a command into events. Each submodule holds one group of rules.

mod agents;
mod background;
mod checkpoint;
mod checks;
mod controls;
mod cut;
mod delivery;
mod failure;
mod gate;
mod host;
mod messages;
pub(crate) mod reasons;
mod recording;
mod scoring;
mod spend;
mod turn;
mod turn_end;
mod verification;

use std::sync::Arc;

use self::gate::LastTurn;
use crate::command::{Request, Step};
use crate::sandbox::with_denials;
use crate::state::Work;
use crate::{
    Actor, CancelCause, Command, CutCause, Event, Evidence, Goal, GoalId, Permit, Record, Refusal,
    State, Stop, StopKind, Streak, Timestamp, TurnKind,
};

/// Decides what `command` causes at `now`, without changing anything.
///
/// Store the records as one unit, then [`apply`](State::apply) them, and only then act on
/// [`State::task`]. There may be none.
pub fn decide(state: &State, command: Command, now: Timestamp) -> Result<Vec<Record>, Refusal> {
    let mut draft = Draft { state: state.clone(), now, records: Vec::new() };
    if !matches!(command.0, Request::Attach(_) | Request::HostLost) {
        draft.charge_time();
    }
    let last_turn = draft.handle(command.0)?;
    draft.enforce_grace();
    draft.enforce_overrun();
    draft.run_gate(&last_turn);
    Ok(draft.records)
}

/// The records decided so far and the state that they give, so that each rule sees what the ones
/// before it did. A refusal drops it whole.
struct Draft {
    state: State,
    now: Timestamp,
    records: Vec<Record>,
}

impl Draft {
    fn handle(&mut self, request: Request) -> Result<LastTurn, Refusal> {
        match request {
            Request::Create(goal) => self.create(goal)?,
            Request::Control(expected, control) => self.control(expected, control)?,
            Request::Approve(offer, goal) => self.approve(&offer, goal)?,
            Request::Decline => self.close_offer(),
            Request::Suggest(objective) => self.suggest(&objective)?,
            Request::Attach(host) => self.attach(host),
            Request::Detach => self.leave(Event::Detached),
            Request::HostLost => self.leave(Event::HostLost),
            Request::Tick => {}
            Request::EndWait => self.end_wait(),
            Request::ShutDown => self.shut_down(),
            Request::Note(goal, key, value) => self.note(goal, key, value)?,
            Request::SetFact(goal, fact) => self.set_fact(goal, fact)?,
            Request::Deliver(goal, step) => self.delivery_step(goal, step)?,
            Request::Spend(permit, usage) => self.spend(permit, usage),
            Request::NoteUncounted(permit, what) => self.note_uncounted(permit, &what),
            Request::DeclareAgents(agents) => self.declare_agents(agents)?,
            Request::Record(goal, step) => self.record_step(goal, step)?,
            Request::Work(permit, step) => return self.step(permit, step),
        }
        Ok(LastTurn::default())
    }

    fn step(&mut self, permit: Permit, step: Step) -> Result<LastTurn, Refusal> {
        if !self.state.holds(permit) {
            return Err(Refusal::StalePermit);
        }
        let goal = self.goal().ok_or(Refusal::StalePermit)?;
        match (step, goal.work().ok_or(Refusal::StalePermit)?) {
            (Step::AddEvidence(evidence), _) => self.add_evidence(evidence),
            (Step::Check(step), _) => self.check_step(&goal, step),
            (Step::SpendTime(duration), _) => self.spend_time(duration),
            (Step::HandOverWorkspace, Work::Turn(turn)) => {
                self.emit(Actor::Runtime, Event::WorkspaceHandedOver { turn: turn.number });
            }
            (Step::SetAim(aim), Work::Turn(_)) => self.set_aim(&goal, aim),
            (Step::Score(result), Work::Turn(turn)) => self.score(turn, result),
            (Step::ReportProgress(count), Work::Turn(_)) => {
                self.emit(Actor::Agent, Event::ProgressReported { count });
            }
            (Step::Propose(proposal), Work::Turn(turn)) => self.propose(turn, proposal)?,
            (Step::RequestWait(duration, reason), Work::Turn(_)) => {
                self.request_wait(duration, reason.as_deref())?;
            }
            (Step::ConfirmDelivery(number), Work::Turn(turn)) => {
                self.confirm_delivery(turn, number)
            }
            (Step::SetQuestion(question), Work::Turn(turn)) => {
                self.set_question(turn, question.as_deref());
            }
            (Step::ExpectModelCall(number), Work::Turn(turn)) => {
                self.expect_model_call(turn, number)
            }
            (Step::CutLoop(reason), Work::Turn(_)) => {
                self.cut_turn(Actor::Runtime, CutCause::Loop, &reason);
            }
            (Step::FailTurn(failure), Work::Turn(_)) => self.fail_turn(&goal, failure),
            (Step::FinishTurn(end), Work::Turn(turn)) => {
                return Ok(self.finish_turn(&goal, turn, end));
            }
            (Step::Postpone(why, reset), Work::Verification { .. } | Work::Checkpoint { .. }) => {
                self.postpone(&goal, &why, reset);
            }
            (Step::VerifyCandidate(candidate), Work::Verification { .. }) => {
                self.emit(Actor::Runtime, Event::CandidateVerified { candidate, permit });
            }
            (Step::GiveVerdict(verdict), Work::Verification { proposal, empty, .. }) => {
                self.set_streak(Streak::ProviderFaults, 0);
                return Ok(self.give_verdict(proposal, *empty, verdict));
            }
            (Step::EndCheckpoint(claims), Work::Checkpoint { .. }) => {
                self.set_streak(Streak::ProviderFaults, 0);
                self.end_checkpoint(&goal, claims);
            }
            _ => return Err(Refusal::StalePermit),
        }
        Ok(LastTurn::default())
    }

    /// The Goal as it is now. It does not follow later events.
    fn goal(&self) -> Option<Arc<Goal>> {
        self.state.goal.clone()
    }

    fn goal_with_id(&self, id: GoalId) -> Result<Arc<Goal>, Refusal> {
        self.goal().filter(|goal| goal.id() == id).ok_or_else(|| self.conflict())
    }

    fn conflict(&self) -> Refusal {
        Refusal::Conflict { current: self.state.goal().cloned().map(Box::new) }
    }

    fn emit(&mut self, actor: Actor, event: Event) {
        let record = Record { at: self.now, actor, event };
        self.state.apply(&record);
        self.records.push(record);
    }

    fn record_evidence(&mut self, actor: Actor, evidence: Evidence) {
        let id = self.state.goal().map_or(0, |goal| goal.catalog.newest).saturating_add(1);
        self.emit(actor, Event::EvidenceAdded { id, evidence });
    }

    fn streak(&self, streak: Streak) -> u32 {
        self.state.goal().map_or(0, |goal| goal.streak(streak))
    }

    fn set_streak(&mut self, streak: Streak, count: u32) {
        if self.streak(streak) != count {
            self.emit(Actor::Runtime, Event::StreakSet { streak, count });
        }
    }

    fn extend_streak(&mut self, streak: Streak) -> u32 {
        let count = self.streak(streak).saturating_add(1);
        self.set_streak(streak, count);
        count
    }

    /// Voids the permit, if there is one.
    fn cancel_work(&mut self, actor: Actor, cause: CancelCause) {
        let Some(goal) = self.goal() else { return };
        let Some(work) = goal.work() else { return };
        self.emit(actor, Event::Cancelled { permit: work.permit(), cause });
        // After an accident the message gets its turn again. After a decision to cut that turn
        // short it must not, and is carried by the next prompt instead.
        let deliberate = matches!(cause, CancelCause::Control | CancelCause::Grace);
        if deliberate && goal.turn().is_some_and(|turn| turn.kind == TurnKind::User) {
            self.emit(Actor::Runtime, Event::MessageDeferred);
        }
    }

    /// Reports the messages that will never run, because their Goal ends.
    fn drop_messages(&mut self) {
        let Some(goal) = self.goal() else { return };
        for message in goal.inbox.deferred.iter().chain(&goal.inbox.waiting) {
            self.emit(Actor::Runtime, Event::MessageDropped { text: message.to_string() });
        }
    }

    fn stop(&mut self, actor: Actor, kind: StopKind, reason: String) {
        let denials = self.state.goal().map(Goal::denials).unwrap_or_default();
        let reason = with_denials(reason, kind, denials);
        self.emit(actor, Event::Stopped { stop: Stop { kind, reason } });
    }
}
