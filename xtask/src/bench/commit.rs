//! What a durable commit costs, beside the least that durability can cost.

use std::fs::File;
use std::hint::black_box;
use std::io::{Seek, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use goal_core::{Command, Host, NewGoal, State, Task, ToolResult, decide};
use goal_journal::{Store, new_goal_id};
use rusqlite::Connection;

use super::measure::medians;
use super::{Context, Row};

const COMMIT_BYTES: usize = 300;
/// Enough that each round has its share of snapshots, file growth and checkpoints.
const BATCH: u32 = 250;
const MOST_ROUNDS: usize = 40;
/// On a slow disk there are fewer rounds, so that each contestant takes about this long in all.
const TIME_EACH: Duration = Duration::from_secs(4);

pub fn run(context: &Context) -> Result<Vec<Row>> {
    let folder = context.scratch()?;
    let mut store = Store::open(folder.path().join("journal"))?;
    store.dispatch(Command::create(NewGoal::new(new_goal_id()?, "Make the tests pass")))?;
    let now = store.attach(Host::Heartbeating)?[0].record().at;
    let Some(Task::Turn(turn)) = store.state().task() else { bail!("no turn started") };
    // With its framing and its other fields, this makes a frame of about COMMIT_BYTES.
    let command =
        Command::add_evidence(turn.permit(), ToolResult::ok("shell", "make", "x".repeat(230)));
    let mut state: State = store.state().clone();

    let payload = [b'x'; COMMIT_BYTES];
    let sqlite = steady_sqlite(&folder.path().join("sqlite"), &payload)?;
    let mut insert = sqlite.prepare("INSERT INTO log (payload) VALUES (?)")?;
    let mut preallocated = File::create(folder.path().join("preallocated"))?;
    for _ in 0..=MOST_ROUNDS {
        preallocated.write_all(&[0; COMMIT_BYTES * BATCH as usize])?;
    }
    preallocated.sync_all()?;
    preallocated.rewind()?;
    let mut growing = File::create(folder.path().join("growing"))?;
    let append = |file: &mut File| Ok(file.write_all(&payload).and_then(|()| file.sync_data())?);

    let [one_sync] = medians(21, [&mut || append(&mut growing)])?;
    let rounds = (TIME_EACH.div_duration_f64(one_sync * BATCH) as usize).clamp(3, MOST_ROUNDS);
    let [commit, sqlite, preallocated, growing, rules] = medians(
        rounds,
        [
            &mut || batch(|| Ok(store.dispatch(command.clone()).map(drop)?)),
            &mut || batch(|| Ok(insert.execute([payload]).map(drop)?)),
            &mut || batch(|| append(&mut preallocated)),
            &mut || batch(|| append(&mut growing)),
            &mut || {
                batch(|| {
                    let records = decide(
                        black_box(&state),
                        command.clone(),
                        now.after(Duration::from_secs(1)),
                    )?;
                    records.iter().for_each(|record| state.apply(record));
                    Ok(())
                })
            },
        ],
    )?
    .map(|time| time / BATCH);
    Ok(vec![
        Row::ratio(
            "A durable commit, against a SQLite WAL insert with synchronous=FULL",
            commit,
            sqlite,
            1.0,
        ),
        Row::ratio(
            "A durable commit, against a bare write and fdatasync that append",
            commit,
            growing,
            1.15,
        ),
        Row::ratio(
            "The same, where the bare file is written out in advance",
            commit,
            preallocated,
            1.15,
        ),
        Row::ratio(
            "Deciding and applying a command, against a durable commit",
            rules,
            commit,
            0.05,
        ),
    ])
}

fn batch(mut operation: impl FnMut() -> Result<()>) -> Result<()> {
    (0..BATCH).try_for_each(|_| operation())
}

/// A database that is past its first checkpoint, so that its log file no longer grows.
fn steady_sqlite(path: &Path, payload: &[u8]) -> Result<Connection> {
    let sqlite = Connection::open(path)?;
    sqlite.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
         CREATE TABLE log (id INTEGER PRIMARY KEY, payload BLOB)",
    )?;
    for _ in 0..1200 {
        sqlite.execute("INSERT INTO log (payload) VALUES (?)", [payload])?;
    }
    Ok(sqlite)
}
