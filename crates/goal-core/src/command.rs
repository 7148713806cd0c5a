//! What users, agents and hosts ask for.

use std::num::NonZeroU64;
use std::time::Duration;

use crate::admission::Denied;
use crate::delivery::{Candidate, OwnChange};
use crate::facts::Fact;
use crate::{
    AgentTerms, Budget, CheckRun, Claims, CommitId, Evidence, GoalId, GoalRef, Grant, Host, Offer,
    Permit, Progress, Proposal, ProtectedFiles, Rule, Timestamp, Usage, Verdict,
};

/// A Goal that is about to be created.
#[derive(Clone, Debug)]
#[must_use]
pub struct NewGoal {
    pub(crate) id: GoalId,
    pub(crate) objective: String,
    pub(crate) grants: Vec<Grant>,
    pub(crate) rules: Vec<Rule>,
    pub(crate) branch: Option<String>,
}

impl NewGoal {
    /// A Goal with the default grants and rules.
    pub fn new(id: GoalId, objective: impl Into<String>) -> Self {
        let grants = Budget::ALL.iter().map(|budget| budget.default_grant()).collect();
        Self { id, objective: objective.into(), grants, rules: Vec::new(), branch: None }
    }

    /// With `grant` in place of that budget's default.
    pub fn grant(mut self, grant: Grant) -> Self {
        self.grants.retain(|other| other.budget() != grant.budget());
        self.grants.push(grant);
        self
    }

    /// With `rule` in place of its default.
    pub fn rule(mut self, rule: Rule) -> Self {
        self.rules.push(rule);
        self
    }

    /// With its work going to `branch`, in a checkout that the host keeps apart from the user's.
    pub fn branch(self, branch: impl Into<String>) -> Self {
        Self { branch: Some(branch.into()), ..self }
    }
}

/// How a turn ended.
#[derive(Clone, Debug)]
#[must_use]
pub struct TurnEnd {
    pub(crate) closing: String,
    pub(crate) progress: Progress,
    pub(crate) refused: Option<String>,
    pub(crate) finish_line: Option<FinishLine>,
    pub(crate) objective_check: Option<Box<CheckRun>>,
    pub(crate) violation: Option<String>,
    pub(crate) background: Option<(Background, String)>,
}

/// Work that an agent has left running at the end of its turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Background {
    /// Commands only. They are waited for if the turn did nothing else.
    Commands,
    /// At least one subagent. It is waited for in any case.
    Subagents,
}

#[derive(Clone, Debug)]
pub(crate) enum FinishLine {
    Crossed(String),
    Missed(String),
}

impl FinishLine {
    pub(crate) fn miss(&self) -> Option<&str> {
        if let Self::Missed(feedback) = self { Some(feedback) } else { None }
    }
}

impl TurnEnd {
    /// `closing` is the agent's own last message, never a tool's output. It becomes evidence, its
    /// last line may be a proposal, and after a wind-down it is the hand-off.
    pub fn new(closing: impl Into<String>, progress: Progress) -> Self {
        Self {
            closing: closing.into(),
            progress,
            refused: None,
            finish_line: None,
            objective_check: None,
            violation: None,
            background: None,
        }
    }

    /// The agent left `work` running, which may make the turn one that asked for a wait, for
    /// `reason`. Send [`Command::end_wait`] when the work reports.
    pub fn left_running(mut self, work: Background, reason: impl Into<String>) -> Self {
        self.background = Some((work, reason.into()));
        self
    }

    /// The agent was refused a permission. If the Goal pauses for getting nowhere, the pause is of
    /// kind `permission` and quotes `explanation`, so say there how to allow it.
    pub fn refused(mut self, explanation: impl Into<String>) -> Self {
        self.refused = Some(explanation.into());
        self
    }

    /// The host's own test of the objective passes, which proposes completion for `reason`.
    pub fn objective_met(mut self, reason: impl Into<String>) -> Self {
        self.finish_line = Some(FinishLine::Crossed(reason.into()));
        self
    }

    /// The host's own test of the objective fails. `feedback` goes into the next prompt.
    pub fn objective_unmet(mut self, feedback: impl Into<String>) -> Self {
        self.finish_line = Some(FinishLine::Missed(feedback.into()));
        self
    }

    /// The host's own test of the objective is a check, and this was its run. One that passed
    /// before the first turn too proposes only once the agent has come to rest.
    pub fn objective_checked(mut self, run: &CheckRun) -> Self {
        self.objective_check = Some(Box::new(run.clone()));
        self
    }

    /// What [`ProtectedFiles::violation`] found after the turn. It goes into the next prompt.
    pub fn protected_compared(mut self, violation: Option<Verdict>) -> Self {
        self.violation = violation.map(|verdict| verdict.reason);
        self
    }
}

/// Why a turn could not finish. Such a turn is not counted, and is no lack of progress.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Failure {
    /// The agent crashed or could not start. The Goal pauses.
    Agent(String),
    /// The turn ran or stayed silent for too long. The Goal pauses.
    Timeout(String),
    /// The provider needs a person, as with a bad key or an exhausted plan. The Goal pauses.
    Provider(String),
    /// A rate limit or an overload. The turn is offered again after a back-off.
    Passing(String),
    /// As [`Passing`](Self::Passing), where the provider said when to try again.
    PassingUntil(String, Timestamp),
    /// The host's own ceilings did not admit the send.
    Denied(Denied),
    /// A plan or a credit is used up, and nothing says until when. As [`Provider`](Self::Provider),
    /// unless another [declared agent](Command::declare_agents) can go on.
    OutOfQuota(String),
}

/// A request to [`decide`](crate::decide). Making one does nothing.
#[derive(Clone, Debug)]
#[must_use]
pub struct Command(pub(crate) Request);

#[derive(Clone, Debug)]
pub(crate) enum Request {
    Create(NewGoal),
    Control(GoalRef, Control),
    Approve(Offer, NewGoal),
    Decline,
    Suggest(String),
    Attach(Host),
    Detach,
    HostLost,
    Tick,
    EndWait,
    ShutDown,
    Note(GoalId, String, Option<String>),
    SetFact(GoalId, Fact),
    Spend(Permit, Usage),
    NoteUncounted(Permit, String),
    DeclareAgents(Vec<AgentTerms>),
    Work(Permit, Step),
    Record(GoalId, RecordStep),
    Deliver(GoalId, DeliveryStep),
}

/// What happens to work that goes to a branch.
#[derive(Clone, Debug)]
pub(crate) enum DeliveryStep {
    RecordChange(OwnChange),
    Merge { from: CommitId, onto: CommitId, conflicts: Vec<String> },
    SendBack { rejection: Verdict, failed: Option<CheckRun> },
    Finish(CommitId),
}

/// What happens to the record of the workspace.
#[derive(Clone, Debug)]
pub(crate) enum RecordStep {
    Add(crate::Recording),
    StartRestore(crate::Restore),
    FinishRestore(crate::Recording),
}

/// What the user does to a Goal that they have seen.
#[derive(Clone, Debug)]
pub(crate) enum Control {
    Replace(NewGoal),
    Edit(String),
    Pause(Option<String>),
    Interrupt,
    Resume,
    Clear,
    Say(String, Urgency),
    SetCeiling(Budget, Option<NonZeroU64>),
    SetGrant(Grant),
    SetRule(Rule),
    Protect(ProtectedFiles),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Urgency {
    NextTurn,
    Now,
    Interrupting,
}

/// What happens under a permit that is still good.
#[derive(Clone, Debug)]
pub(crate) enum Step {
    AddEvidence(Evidence),
    Check(CheckStep),
    SpendTime(Duration),
    HandOverWorkspace,
    SetAim(Option<crate::Aim>),
    Score(crate::ContestResult),
    ReportProgress(u64),
    Propose(Proposal),
    RequestWait(Duration, Option<String>),
    ConfirmDelivery(u64),
    SetQuestion(Option<String>),
    ExpectModelCall(u32),
    CutLoop(String),
    FinishTurn(TurnEnd),
    FailTurn(Failure),
    Postpone(String, Option<Timestamp>),
    VerifyCandidate(Candidate),
    GiveVerdict(Verdict),
    EndCheckpoint(Result<Claims, String>),
}

#[derive(Clone, Debug)]
pub(crate) enum CheckStep {
    MarkOrigin(u64),
    Baseline(CheckRun),
    Run(CheckRun),
    OldTests(CheckRun),
    Doubts(Vec<crate::Doubt>),
    Proof(crate::Proof),
}

/// The user's controls. Each but `create` names the Goal and revision that it expects.
impl Command {
    /// Starts a Goal where there is none.
    pub fn create(goal: NewGoal) -> Self {
        Self(Request::Create(goal))
    }

    /// Starts a Goal in place of the current one, whatever its status.
    pub fn replace(expected: GoalRef, goal: NewGoal) -> Self {
        Self(Request::Control(expected, Control::Replace(goal)))
    }

    /// Changes the objective of an unfinished Goal, and re-arms it. Meters and status stay.
    pub fn edit(expected: GoalRef, objective: impl Into<String>) -> Self {
        Self(Request::Control(expected, Control::Edit(objective.into())))
    }

    /// Pauses an active Goal.
    pub fn pause(expected: GoalRef, reason: Option<&str>) -> Self {
        Self(Request::Control(expected, Control::Pause(reason.map(str::to_owned))))
    }

    /// Pauses an active Goal because the user interrupted the host, as with Ctrl-C.
    pub fn interrupt(expected: GoalRef) -> Self {
        Self(Request::Control(expected, Control::Interrupt))
    }

    /// Makes a paused, blocked or usage-limited Goal active, and re-arms it: each spent ceiling
    /// moves to its meter plus its grant.
    pub fn resume(expected: GoalRef) -> Self {
        Self(Request::Control(expected, Control::Resume))
    }

    /// Leaves no Goal.
    pub fn clear(expected: GoalRef) -> Self {
        Self(Request::Control(expected, Control::Clear))
    }

    /// Queues a message for the agent. It gets a turn of its own, even past a ceiling.
    pub fn say(expected: GoalRef, message: impl Into<String>) -> Self {
        Self(Request::Control(expected, Control::Say(message.into(), Urgency::NextTurn)))
    }

    /// Sends a message into the running turn if its agent is [steerable](AgentTerms::steerable).
    /// Otherwise, or if it does not arrive, this is [`say`](Self::say).
    pub fn say_now(expected: GoalRef, message: impl Into<String>) -> Self {
        Self(Request::Control(expected, Control::Say(message.into(), Urgency::Now)))
    }

    /// As [`say`](Self::say), and ends the running turn, unless the host is [`Host::Intermittent`].
    pub fn interrupt_to_say(expected: GoalRef, message: impl Into<String>) -> Self {
        Self(Request::Control(expected, Control::Say(message.into(), Urgency::Interrupting)))
    }

    /// Adds, moves or removes a ceiling. The meter and the grant stay.
    pub fn set_ceiling(expected: GoalRef, budget: Budget, ceiling: Option<NonZeroU64>) -> Self {
        Self(Request::Control(expected, Control::SetCeiling(budget, ceiling)))
    }

    /// Changes what later re-arms grant. The ceiling stays.
    pub fn set_grant(expected: GoalRef, grant: Grant) -> Self {
        Self(Request::Control(expected, Control::SetGrant(grant)))
    }

    /// Changes a rule.
    pub fn set_rule(expected: GoalRef, rule: Rule) -> Self {
        Self(Request::Control(expected, Control::SetRule(rule)))
    }

    /// Records the files that must be unchanged at completion, in place of any earlier list.
    pub fn protect(expected: GoalRef, files: ProtectedFiles) -> Self {
        Self(Request::Control(expected, Control::Protect(files)))
    }

    /// Accepts the `offer` that the user was shown: `goal` takes its objective, and the place of
    /// the current Goal. Refused if the offer or that Goal has changed.
    pub fn approve(offer: Offer, goal: NewGoal) -> Self {
        Self(Request::Approve(offer, goal))
    }

    /// Discards the offer.
    pub fn decline() -> Self {
        Self(Request::Decline)
    }
}

/// What an agent may ask for. None of it changes the Goal's status, objective or ceilings.
impl Command {
    /// Claims that the Goal is complete or blocked. Verification starts when the turn ends.
    pub fn propose(permit: Permit, proposal: Proposal) -> Self {
        Self(Request::Work(permit, Step::Propose(proposal)))
    }

    /// Asks that the next turn start `duration` after this one ends.
    pub fn request_wait(permit: Permit, duration: Duration, reason: Option<&str>) -> Self {
        Self(Request::Work(permit, Step::RequestWait(duration, reason.map(str::to_owned))))
    }

    /// Adds to the turn's count of new results, for work that the host cannot see.
    pub fn report_progress(permit: Permit, count: u64) -> Self {
        Self(Request::Work(permit, Step::ReportProgress(count)))
    }

    /// Leaves an [`Offer`] of a new Goal for the user.
    pub fn suggest(objective: impl Into<String>) -> Self {
        Self(Request::Suggest(objective.into()))
    }
}

/// What the host reports.
impl Command {
    /// This host now drives the Goal; turns start only while one does. An earlier host that never
    /// left is taken to have died at its last record.
    pub fn attach(host: Host) -> Self {
        Self(Request::Attach(host))
    }

    /// The host leaves. A running turn is cancelled; a verification, checkpoint or wait is kept
    /// for the next host.
    pub fn detach() -> Self {
        Self(Request::Detach)
    }

    /// As [`detach`](Self::detach), for a host that died: the time since its last record is free.
    pub fn host_lost() -> Self {
        Self(Request::HostLost)
    }

    /// Time has passed: a heartbeat, which also ends a wait or a grace period that is over.
    pub fn tick() -> Self {
        Self(Request::Tick)
    }

    /// What the agent waits for has happened, so its wait is over. A provider's is not.
    pub fn end_wait() -> Self {
        Self(Request::EndWait)
    }

    /// Pauses the Goal, if it is active, because something other than its user stops the host.
    pub fn shut_down() -> Self {
        Self(Request::ShutDown)
    }

    /// Keeps a text that only this host understands, such as a conversation's id. `None` removes it.
    pub fn note(goal: GoalId, key: impl Into<String>, value: Option<String>) -> Self {
        Self(Request::Note(goal, key.into(), value))
    }

    /// Charges tokens or money. Never refused: a cancelled turn's spend counts too.
    pub fn spend(permit: Permit, usage: impl Into<Usage>) -> Self {
        Self(Request::Spend(permit, usage.into()))
    }

    /// Charges active time, for a [`Host::Intermittent`], whose clock does not run by itself.
    pub fn spend_time(permit: Permit, duration: Duration) -> Self {
        Self(Request::Work(permit, Step::SpendTime(duration)))
    }

    /// Records evidence for the judge.
    pub fn add_evidence(permit: Permit, evidence: impl Into<Evidence>) -> Self {
        Self(Request::Work(permit, Step::AddEvidence(evidence.into())))
    }

    /// Ends the turn, and decides what follows in the same commit.
    pub fn finish_turn(permit: Permit, end: TurnEnd) -> Self {
        Self(Request::Work(permit, Step::FinishTurn(end)))
    }

    /// Gives the turn up.
    pub fn fail_turn(permit: Permit, failure: Failure) -> Self {
        Self(Request::Work(permit, Step::FailTurn(failure)))
    }

    /// The judge or the summariser met a passing fault, perhaps with a time to try again. The
    /// verification or checkpoint is offered again after the same wait as a turn would be.
    pub fn postpone(permit: Permit, why: impl Into<String>, reset: Option<Timestamp>) -> Self {
        Self(Request::Work(permit, Step::Postpone(why.into(), reset)))
    }

    /// Ends the verification.
    pub fn give_verdict(permit: Permit, verdict: Verdict) -> Self {
        Self(Request::Work(permit, Step::GiveVerdict(verdict)))
    }

    /// Ends the checkpoint with the summariser's claims.
    pub fn finish_checkpoint(permit: Permit, claims: Claims) -> Self {
        Self(Request::Work(permit, Step::EndCheckpoint(Ok(claims))))
    }

    /// Ends the checkpoint without claims.
    pub fn fail_checkpoint(permit: Permit, why: impl Into<String>) -> Self {
        Self(Request::Work(permit, Step::EndCheckpoint(Err(why.into()))))
    }
}

/// For a host that acts inside turns.
impl Command {
    /// Says which agents the attached host can run, in order of preference; it holds until the host
    /// leaves. From now on each turn [has an agent](crate::Goal::agent) and runs under that
    /// agent's terms, the next agent takes over from one that is limited, a new conversation gets
    /// the Goal's memory, and a wind-down always leaves a hand-off.
    pub fn declare_agents(agents: impl IntoIterator<Item = AgentTerms>) -> Self {
        Self(Request::DeclareAgents(agents.into_iter().collect()))
    }

    /// The conversation holds the message that had this `number` in
    /// [`Turn::messages_after`](crate::Turn::messages_after).
    pub fn confirm_delivery(permit: Permit, number: u64) -> Self {
        Self(Request::Work(permit, Step::ConfirmDelivery(number)))
    }

    /// The turn waits for the user to answer `question`; with `None`, it no longer does.
    pub fn set_question(permit: Permit, question: Option<&str>) -> Self {
        Self(Request::Work(permit, Step::SetQuestion(question.map(str::to_owned))))
    }

    /// The turn makes, or is about to make, its `number`th model call. Only a wind-down counts them.
    pub fn expect_model_call(permit: Permit, number: u32) -> Self {
        Self(Request::Work(permit, Step::ExpectModelCall(number)))
    }

    /// Cuts the turn, for the reason that [`LoopAdvice::Cut`](crate::LoopAdvice::Cut) gave.
    pub fn cut_loop(permit: Permit, reason: impl Into<String>) -> Self {
        Self(Request::Work(permit, Step::CutLoop(reason.into())))
    }

    /// Says that something is spent which no meter shows, in words that can follow "Not counted:".
    /// Never refused.
    pub fn note_uncounted(permit: Permit, what: impl Into<String>) -> Self {
        Self(Request::NoteUncounted(permit, what.into()))
    }
}
