//! A complete, durable host with its own model loop. The model is scripted.
//!
//! Run it with a folder as its argument, kill it at any point, and run it again: it goes on.

use std::path::{Path, PathBuf};
use std::{env, error::Error, fs, process, thread, time::Duration};

use goal_core::admission::{Scope, SendKind, Session};
use goal_core::{Assurance, Command, Failure, Grant, Host, Ledger, NewGoal, Task, Tokens};
use goal_core::{ToolResult, Turn, TurnEnd, Verdict};
use goal_journal::{Store, new_goal_id};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let scratch = env::temp_dir().join(format!("goal-host-{}", process::id()));
    println!("{}", run(&env::args_os().nth(1).map_or(scratch, PathBuf::from))?);
    Ok(())
}

/// Drives the folder's Goal until it stops, and says why it did.
pub fn run(folder: &Path) -> Result<String> {
    let mut store = Store::open(folder.join("goal.journal"))?;
    if store.state().goal().is_none() {
        let goal = NewGoal::new(new_goal_id()?, "Write two notes").grant(Grant::turns(10)?);
        store.dispatch(Command::create(goal))?;
    }
    store.attach(Host::Resident)?;
    let (mut session, mut ledger) = (Session::default(), Ledger::recall(store.read_back())?);

    while let Some(task) = store.state().task() {
        let command = match task {
            Task::Turn(turn) => run_turn(&turn, &mut store, &mut session, &mut ledger, folder)?,
            Task::Verify(claim) if folder.join("note-2").exists() => {
                Command::give_verdict(claim.permit(), Verdict::accept(Assurance::Checks, "2 notes"))
            }
            Task::Verify(claim) => {
                Command::give_verdict(claim.permit(), Verdict::reject("note-2 is missing"))
            }
            _ => {
                thread::sleep(Duration::from_secs(1));
                Command::tick()
            }
        };
        store.dispatch(command)?;
    }
    store.detach()?;
    let stop = store.state().goal().and_then(|goal| goal.stop());
    Ok(stop.map_or("The Goal was cleared.", |stop| stop.reason()).to_owned())
}

/// Calls the model until it stops asking for tools. Returns the command that ends the turn.
fn run_turn(
    turn: &Turn,
    store: &mut Store,
    session: &mut Session,
    ledger: &mut Ledger,
    folder: &Path,
) -> Result<Command> {
    let (permit, mut input) = (turn.permit(), turn.prompt().to_string());
    let (mut kind, mut scope) = (turn.kind().into(), Scope::default());
    ledger.begin_turn(permit, Some(0)); // With a real workspace, pass a digest of its content.
    loop {
        scope = match session.admit(kind, scope) {
            Ok(inner) => inner,
            Err(denied) => return Ok(Command::fail_turn(permit, Failure::Denied(denied))),
        };
        let reply = scripted_model(&input);
        store.dispatch(Command::spend(permit, Tokens::new(input.len() as u64, 0, 10)))?;
        let Some(name) = reply.strip_prefix("write ") else {
            return Ok(Command::finish_turn(permit, TurnEnd::new(reply, ledger.end_turn(Some(0)))));
        };
        fs::write(folder.join(name), "a note")?;
        (kind, input) = (SendKind::ToolContinuation, format!("wrote {name}"));
        let result = ToolResult::ok("write", name, &input);
        ledger.observe(&result);
        store.dispatch(Command::add_evidence(permit, result))?;
    }
}

/// Claims to be done after one note, and writes the other only when told that it is missing.
fn scripted_model(input: &str) -> &'static str {
    match input {
        _ if input.starts_with("wrote") => "GOAL COMPLETE: the notes are written",
        _ if input.contains("note-2 is missing") => "write note-2",
        _ => "write note-1",
    }
}
