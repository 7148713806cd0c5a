//! A host on a virtual clock, with its history in memory.

use std::convert::Infallible;
use std::num::NonZeroU64;
use std::time::Duration;

use goal_core::view::StatusView;
use goal_core::{
    AgentTerms, Budget, Command, Event, Goal, GoalId, GoalRef, Host, NewGoal, PauseKind, Permit,
    Progress, Record, Refusal, State, Stop, Task, Timestamp, Tokens, Turn, TurnEnd, Verdict,
    Verification, decide,
};

pub const SECOND: Duration = Duration::from_secs(1);
pub const MINUTE: Duration = Duration::from_secs(60);
pub const COMPLETE: &str = "GOAL COMPLETE: it works";

#[derive(Default)]
pub struct Rig {
    pub state: State,
    pub history: Vec<Record>,
    pub now: Timestamp,
}

pub fn new_goal(id: u128) -> NewGoal {
    NewGoal::new(GoalId::from_u128(id), "Make the tests pass")
}

/// An agent that takes messages in a turn, with the usual overrun.
pub fn live(name: &str) -> AgentTerms {
    AgentTerms::new(name).steerable(true).overrun(Some(10))
}

impl Rig {
    /// A Goal with the defaults, in its first turn.
    pub fn running() -> Self {
        Self::with(|goal| goal)
    }

    pub fn with(options: impl FnOnce(NewGoal) -> NewGoal) -> Self {
        Self::hosted(Host::Resident, options)
    }

    pub fn hosted(host: Host, options: impl FnOnce(NewGoal) -> NewGoal) -> Self {
        let mut rig = Self { now: Timestamp::from_millis(1_000_000), ..Self::default() };
        rig.send(Command::create(options(new_goal(1))));
        rig.send(Command::attach(host));
        rig
    }

    /// As [`with`](Self::with), under a host that acts inside turns.
    pub fn assigned(agents: &[AgentTerms], options: impl FnOnce(NewGoal) -> NewGoal) -> Self {
        let mut rig = Self::with(options);
        rig.send(Command::declare_agents(agents.to_vec()));
        rig
    }

    pub fn try_send(&mut self, command: Command) -> Result<Vec<Record>, Refusal> {
        let records = decide(&self.state, command, self.now)?;
        records.iter().for_each(|record| self.state.apply(record));
        self.history.extend(records.clone());
        Ok(records)
    }

    #[track_caller]
    pub fn send(&mut self, command: Command) -> Vec<Record> {
        self.try_send(command).unwrap()
    }

    /// The message of the refusal that `command` must meet.
    #[track_caller]
    pub fn refusal(&mut self, command: Command) -> String {
        self.try_send(command).unwrap_err().to_string()
    }

    #[track_caller]
    pub fn control(&mut self, command: impl FnOnce(GoalRef) -> Command) -> Vec<Record> {
        self.send(command(self.goal().reference()))
    }

    #[track_caller]
    pub fn act(&mut self, command: impl FnOnce(Permit) -> Command) -> Vec<Record> {
        self.send(command(self.permit()))
    }

    pub fn say(&mut self, message: &str) {
        self.control(|goal| Command::say(goal, message));
    }

    pub fn pause(&mut self) {
        self.control(|goal| Command::pause(goal, None));
    }

    pub fn resume(&mut self) {
        self.control(Command::resume);
    }

    pub fn edit(&mut self, objective: &str) {
        self.control(|goal| Command::edit(goal, objective));
    }

    pub fn set_ceiling(&mut self, budget: Budget, ceiling: u64) {
        self.control(|goal| Command::set_ceiling(goal, budget, NonZeroU64::new(ceiling)));
    }

    pub fn spend(&mut self, tokens: u64) {
        self.act(|permit| Command::spend(permit, Tokens::from_total(tokens)));
    }

    #[track_caller]
    pub fn end(&mut self, end: TurnEnd) -> Vec<Record> {
        self.act(|permit| Command::finish_turn(permit, end))
    }

    #[track_caller]
    pub fn finish(&mut self, closing: &str, progress: u64) -> Vec<Record> {
        self.end(TurnEnd::new(closing, Progress::counted(progress)))
    }

    #[track_caller]
    pub fn verdict(&mut self, verdict: Verdict) {
        self.act(|permit| Command::give_verdict(permit, verdict));
    }

    pub fn advance(&mut self, duration: Duration) {
        self.now = self.now.after(duration);
    }

    pub fn tick_after(&mut self, duration: Duration) -> Vec<Record> {
        self.advance(duration);
        self.send(Command::tick())
    }

    /// The process died, and a new one rebuilds the state from the records alone.
    pub fn restart(&mut self) {
        self.state = State::default();
        self.history.iter().for_each(|record| self.state.apply(record));
        self.send(Command::attach(Host::Resident));
    }

    #[track_caller]
    pub fn goal(&self) -> &Goal {
        self.state.goal().unwrap()
    }

    pub fn used(&self, budget: Budget) -> u64 {
        self.goal().meter(budget).used()
    }

    #[track_caller]
    pub fn stop(&self) -> &Stop {
        self.goal().stop().unwrap()
    }

    pub fn pause_kind(&self) -> Option<PauseKind> {
        self.goal().stop()?.kind().pause_kind()
    }

    pub fn view(&self) -> StatusView {
        StatusView::new(&self.state, self.now, self.state.needs_lease())
    }

    /// What the host is asked to do, in a word.
    pub fn next(&self) -> &'static str {
        match self.state.task() {
            Some(Task::Turn(turn)) => turn.kind().as_str(),
            Some(Task::Verify(_)) => "verify",
            Some(Task::Checkpoint(_)) => "checkpoint",
            Some(_) => "wait",
            None => "none",
        }
    }

    pub fn try_permit(&self) -> Option<Permit> {
        match self.state.task()? {
            Task::Turn(turn) => Some(turn.permit()),
            Task::Verify(verification) => Some(verification.permit()),
            Task::Checkpoint(checkpoint) => Some(checkpoint.permit()),
            _ => None,
        }
    }

    #[track_caller]
    pub fn permit(&self) -> Permit {
        self.try_permit().unwrap()
    }

    #[track_caller]
    pub fn turn(&self) -> Turn {
        let Some(Task::Turn(turn)) = self.state.task() else { panic!("next: {}", self.next()) };
        turn
    }

    /// The prompt of the running turn, for an agent that remembers nothing.
    #[track_caller]
    pub fn fresh_prompt(&self) -> String {
        self.turn().prompt().for_new_conversation().to_string()
    }

    #[track_caller]
    pub fn verification(&self) -> Verification {
        let Some(Task::Verify(task)) = self.state.task() else { panic!("next: {}", self.next()) };
        task
    }

    #[track_caller]
    pub fn prompt(&self) -> String {
        self.turn().prompt().to_string()
    }

    pub fn newest_first(&self) -> impl Iterator<Item = Result<&Record, Infallible>> {
        self.history.iter().rev().map(Ok)
    }

    /// What a judging program would be given.
    pub fn judge_json(&self) -> serde_json::Value {
        serde_json::to_value(self.verification().judge_request(self.newest_first()).unwrap())
            .unwrap()
    }

    /// The turns of which an attempt has been taken back.
    pub fn undone_turns(&self) -> Vec<u64> {
        let undone = self.timeline().undone_attempts().into_iter();
        undone.filter(|(_, attempts)| attempts.contains(&true)).map(|(turn, _)| turn).collect()
    }

    pub fn count(&self, wanted: impl Fn(&Event) -> bool) -> usize {
        self.history.iter().filter(|record| wanted(&record.event)).count()
    }
}
