//! Replays conformance traces through the public API. The tests of `goal-core` share this file.

use std::collections::BTreeSet;

use goal_core::view::StatusView;
use goal_core::{
    Assurance, BlockerKind, Budget, Command, Goal, GoalId, GoalRef, Grant, Host, NewGoal, Permit,
    Progress, Proposal, Record, Refusal, State, Task, Timestamp, Tokens, TurnEnd, Verdict, decide,
};
use serde::Deserialize;
use serde_json::{Map, Value};

type Failure = Box<dyn std::error::Error>;

/// Fields that a trace leaves out to say "none".
const OPTIONAL_FIELDS: [&str; 5] =
    ["tokenBudget", "turnBudget", "activeTimeBudgetMs", "noProgressTurns", "limitKind"];

#[derive(Deserialize)]
struct Trace {
    name: String,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    at: u64,
    #[serde(flatten)]
    action: Action,
    #[serde(default)]
    stale: bool,
    error: Option<String>,
    expect: Option<Map<String, Value>>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
enum Action {
    Create { grants: Grants },
    Replace { grants: Grants },
    Edit { grants: Grants },
    Resume { grants: Grants },
    Pause,
    Clear,
    Say,
    Finish { tokens: u64, progress: Option<u64>, proposal: Option<Claim> },
    Verdict { decision: Decision, tokens: u64 },
    Restart,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Grants {
    tokens: Option<u64>,
    turns: Option<u64>,
    active_ms: Option<u64>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum Claim {
    Complete { reason: String },
    Blocked { blocker_kind: Option<BlockerKind>, reason: String },
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Decision {
    Accept,
    Reject,
    Fail,
}

/// Replays every line of `traces`. Returns how many passed, and the first difference of each other.
pub fn replay_all(traces: &str) -> (usize, Vec<String>) {
    let lines = traces.trim_start_matches('\u{feff}').lines().enumerate();
    let mut passed = 0;
    let mut failures = Vec::new();
    for (index, line) in lines.filter(|(_, line)| !line.trim().is_empty()) {
        let trace = serde_json::from_str(line);
        let trace = trace.map_err(|error| format!("line {}: not a trace: {error}", index + 1));
        match trace.and_then(|trace| replay(&trace)) {
            Ok(()) => passed += 1,
            Err(difference) => failures.push(difference),
        }
    }
    (passed, failures)
}

fn replay(trace: &Trace) -> Result<(), String> {
    let mut host = Replay::default();
    host.send(vec![Command::attach(Host::Resident)], Timestamp::default())
        .map_err(|refusal| refusal.to_string())?;
    trace.steps.iter().enumerate().try_for_each(|(index, step)| {
        host.step(step)
            .map_err(|why| format!("{}, step {} ({:?}): {why}", trace.name, index + 1, step.action))
    })
}

#[derive(Default)]
struct Replay {
    state: State,
    history: Vec<Record>,
}

impl Replay {
    fn step(&mut self, step: &Step) -> Result<(), Failure> {
        let now = Timestamp::from_millis(step.at);
        let commands = self.commands(step)?;
        let refusal = self.send(commands, now).err().map(|refusal| match refusal {
            Refusal::Conflict { .. } => "conflict".to_owned(),
            Refusal::Invalid { .. } => "invalid".to_owned(),
            other => other.to_string(),
        });
        if refusal != step.error {
            return Err(format!("expected the refusal {:?}, got {refusal:?}", step.error).into());
        }
        match (&step.expect, self.observe(now)?) {
            (None, None) => Ok(()),
            (Some(expected), Some(actual)) => compare(expected, &actual),
            (expected, actual) => Err(format!("expected {expected:?}, got {actual:?}").into()),
        }
    }

    /// All or nothing, as a store commits them.
    fn send(&mut self, commands: Vec<Command>, now: Timestamp) -> Result<(), Refusal> {
        let mut state = self.state.clone();
        let mut decided = Vec::new();
        for command in commands {
            for record in decide(&state, command, now)? {
                state.apply(&record);
                decided.push(record);
            }
        }
        self.state = state;
        self.history.extend(decided);
        Ok(())
    }

    fn commands(&mut self, step: &Step) -> Result<Vec<Command>, Failure> {
        let fresh_id = GoalId::from_u128(self.history.len() as u128);
        let current = self.state.goal().map_or(GoalRef::new(fresh_id, 1), Goal::reference);
        let expected = GoalRef::new(current.id(), current.revision() + u64::from(step.stale));
        let new_goal = |grants: &Grants| -> Result<NewGoal, Failure> {
            Ok(grants.list()?.into_iter().fold(NewGoal::new(fresh_id, "ship it"), NewGoal::grant))
        };
        let with_grants = |grants: &Grants, control| -> Result<Vec<Command>, Failure> {
            let grants = grants.list()?.into_iter();
            Ok(grants.map(|grant| Command::set_grant(expected, grant)).chain([control]).collect())
        };
        Ok(match &step.action {
            Action::Create { grants } => vec![Command::create(new_goal(grants)?)],
            Action::Replace { grants } => vec![Command::replace(expected, new_goal(grants)?)],
            Action::Edit { grants } => with_grants(grants, Command::edit(expected, "ship more"))?,
            Action::Resume { grants } => with_grants(grants, Command::resume(expected))?,
            Action::Pause => vec![Command::pause(expected, None)],
            Action::Clear => vec![Command::clear(expected)],
            Action::Say => vec![Command::say(expected, "hello")],
            Action::Finish { tokens, progress, proposal } => {
                let permit = self.permit()?;
                let mut commands = vec![Command::spend(permit, Tokens::from_total(*tokens))];
                if let Some(claim) = proposal {
                    commands.push(Command::propose(permit, claim.proposal()?));
                }
                let progress = progress.map_or(Progress::unmeasured(), Progress::counted);
                commands.push(Command::finish_turn(permit, TurnEnd::new("done", progress)));
                commands
            }
            Action::Verdict { decision, tokens } => {
                let permit = self.permit()?;
                let verdict = match decision {
                    Decision::Accept => Verdict::accept(Assurance::Judge, "proved"),
                    Decision::Reject => Verdict::reject("not proved"),
                    Decision::Fail => Verdict::missing("no answer"),
                };
                let spend = Command::spend(permit, Tokens::from_total(*tokens));
                vec![spend, Command::give_verdict(permit, verdict)]
            }
            Action::Restart => {
                self.state = State::default();
                self.history.iter().for_each(|record| self.state.apply(record));
                vec![Command::attach(Host::Resident)]
            }
        })
    }

    fn permit(&self) -> Result<Permit, Failure> {
        match self.state.task() {
            Some(Task::Turn(turn)) => Ok(turn.permit()),
            Some(Task::Verify(verification)) => Ok(verification.permit()),
            _ => Err("nothing is running".into()),
        }
    }

    fn observe(&self, now: Timestamp) -> Result<Option<Map<String, Value>>, Failure> {
        let view = StatusView::new(&self.state, now, true);
        let Value::Object(mut goal) = serde_json::to_value(view.goal)? else { return Ok(None) };
        let next = match self.state.task() {
            Some(Task::Turn(turn)) => turn.kind().as_str(),
            Some(Task::Verify(_)) => "verify",
            Some(_) => "something else",
            None => "none",
        };
        goal.insert("next".to_owned(), next.into());
        // The view leaves unreported tokens out, where a trace has the meter.
        let tokens = self.state.goal().map(|goal| goal.meter(Budget::Tokens).used());
        goal.insert("tokensUsed".to_owned(), tokens.into());
        Ok(Some(goal))
    }
}

fn compare(expected: &Map<String, Value>, actual: &Map<String, Value>) -> Result<(), Failure> {
    let fields: BTreeSet<&str> =
        expected.keys().map(String::as_str).chain(OPTIONAL_FIELDS).collect();
    let Some(field) = fields.into_iter().find(|field| expected.get(*field) != actual.get(*field))
    else {
        return Ok(());
    };
    let show = |goal: &Map<String, Value>| goal.get(field).map_or("none".into(), Value::to_string);
    Err(format!("{field}: expected {}, got {}", show(expected), show(actual)).into())
}

impl Grants {
    fn list(&self) -> Result<Vec<Grant>, Failure> {
        [(Budget::Tokens, self.tokens), (Budget::Turns, self.turns), (Budget::Time, self.active_ms)]
            .into_iter()
            .map(|(budget, amount)| match amount {
                Some(amount) => Ok(Grant::new(budget, amount)?),
                None => Ok(Grant::unlimited(budget)),
            })
            .collect()
    }
}

impl Claim {
    fn proposal(&self) -> Result<Proposal, Failure> {
        Ok(match self {
            Self::Complete { reason } => Proposal::complete(reason)?,
            Self::Blocked { blocker_kind, reason } => {
                Proposal::blocked(blocker_kind.unwrap_or(BlockerKind::Repeated), reason)?
            }
        })
    }
}
