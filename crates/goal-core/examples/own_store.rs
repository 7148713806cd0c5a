//! A host that keeps the records in a store of its own, with `goal-core` alone. The store here is a
//! list of JSON rows, standing in for a database table; the agent is scripted.

use std::error::Error;
use std::time::SystemTime;

use goal_core::{
    Command, GoalId, Grant, Host, NewGoal, Progress, Record, State, Task, TurnEnd, TurnKind, decide,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct OwnStore {
    /// One row for each decision, so that its records are stored all or none.
    rows: Vec<String>,
    state: State,
}

impl OwnStore {
    /// Rebuilds the state. A long history would start from a serialized `State` instead.
    fn open(rows: Vec<String>) -> Result<Self> {
        let mut state = State::default();
        for row in &rows {
            serde_json::from_str::<Vec<Record>>(row)?.iter().for_each(|record| state.apply(record));
        }
        Ok(Self { rows, state })
    }

    /// Decide, store, apply: in this order, and one command at a time.
    fn dispatch(&mut self, command: Command) -> Result<()> {
        let records = decide(&self.state, command, SystemTime::now().into())?;
        self.rows.push(serde_json::to_string(&records)?);
        records.iter().for_each(|record| self.state.apply(record));
        Ok(())
    }
}

fn main() -> Result<()> {
    let state = run()?;
    let goal = state.goal().ok_or("there is no Goal")?;
    println!("{}: {}", goal.status(), goal.hand_off().unwrap_or_default());
    Ok(())
}

/// Drives a Goal to its budget, with a restart after every turn.
pub fn run() -> Result<State> {
    let mut store = OwnStore::open(Vec::new())?;
    // An id must never be used twice: take it from a random source, such as a UUID.
    let goal = NewGoal::new(GoalId::from_u128(1), "Port the parser").grant(Grant::turns(2)?);
    store.dispatch(Command::create(goal))?;
    loop {
        store = OwnStore::open(store.rows)?;
        store.dispatch(Command::attach(Host::Resident))?;
        let Some(Task::Turn(turn)) = store.state.task() else { return Ok(store.state) };
        let closing = match turn.kind() {
            TurnKind::WindDown => "The lexer is ported. Next: expressions.",
            _ => "Ported one more file.",
        };
        let end = TurnEnd::new(closing, Progress::counted(1));
        store.dispatch(Command::finish_turn(turn.permit(), end))?;
    }
}
