//! Commits such as a host and its user would make.

use goal_core::{
    Assurance, Command, GoalId, Host, NewGoal, Progress, Record, State, Status, Task, Timestamp,
    Tokens, ToolResult, TurnEnd, Verdict, decide,
};

use super::random::Random;

/// An endless, seeded run of Goals: turns with spend and evidence, verdicts, pauses and messages.
#[derive(Debug)]
pub struct Workload {
    random: Random,
    clock: u64,
    longest_text: usize,
}

impl Workload {
    /// The run that `seed` names.
    pub const fn new(seed: u64) -> Self {
        Self { random: Random::new(seed), clock: 1_800_000_000_000, longest_text: 12_000 }
    }

    /// With texts of a few bytes only.
    #[must_use]
    pub const fn terse(mut self) -> Self {
        self.longest_text = 4;
        self
    }

    /// The records of the next command that changes `state`.
    pub fn next_commit(&mut self, state: &State) -> Vec<Record> {
        loop {
            self.clock += self.random.up_to(3000) as u64;
            let now = Timestamp::from_millis(self.clock);
            match decide(state, self.next_command(state), now) {
                Ok(records) if !records.is_empty() => return records,
                _ => {}
            }
        }
    }

    fn next_command(&mut self, state: &State) -> Command {
        let new_goal = NewGoal::new(GoalId::from_u128(self.random.next().into()), self.text());
        let Some(goal) = state.goal() else { return Command::create(new_goal) };
        match (goal.status(), state.task(), self.random.up_to(19)) {
            (Status::Complete, ..) => Command::replace(goal.reference(), new_goal),
            (Status::Active, None, _) => Command::attach(Host::Heartbeating),
            (_, None, _) => Command::resume(goal.reference()),
            (.., 0) => Command::pause(goal.reference(), None),
            (.., 1) => Command::say(goal.reference(), self.text()),
            (_, Some(Task::Turn(turn)), roll @ ..18) => {
                let finish = |closing: &str| {
                    Command::finish_turn(turn.permit(), TurnEnd::new(closing, Progress::counted(1)))
                };
                match roll {
                    2 => finish("GOAL COMPLETE: done"),
                    3..6 => finish(&self.text()),
                    6..10 => Command::spend(turn.permit(), Tokens::new(900, 4000, roll as u64)),
                    _ => Command::add_evidence(
                        turn.permit(),
                        ToolResult::ok("sh", "make", self.text()),
                    ),
                }
            }
            (_, Some(Task::Verify(verification)), roll) => {
                let verdict = match roll {
                    ..10 => Verdict::accept(Assurance::Checks, "passes"),
                    _ => Verdict::reject(&self.text()),
                };
                Command::give_verdict(verification.permit(), verdict)
            }
            _ => Command::tick(),
        }
    }

    fn text(&mut self) -> String {
        let most = if self.random.one_in(4) { self.longest_text } else { self.longest_text / 40 };
        "x".repeat(1 + self.random.up_to(most))
    }
}
