//! The tables. A row's columns serve to find it; all that is read back is in its checksummed body.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::slice;
use std::time::Duration;

use goal_core::view::GoalView;
use goal_core::{Status, Timestamp};
use rusqlite::{Connection, OptionalExtension, Result, Row, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::goal::{IndexedGoal, Span, Tenure};
use super::listing::{Filter, Listing, Problem};
use super::projection::{Change, Projection};
use super::stamp::Stamp;
use crate::file::{self, FileStorage};
use crate::log::Log;
use crate::{Error, codec, platform};

/// Raise this when the tables or a body change; an index of any other version is rebuilt. A body
/// whose state is too new to decode has the same effect, so a new format of journal needs no change.
const SCHEMA_VERSION: u32 = 3;

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS journals (
        path BLOB PRIMARY KEY,
        stamp BLOB,   -- null: read the journal next time, whatever its stamp
        problem TEXT,
        body BLOB NOT NULL
    );
    CREATE TABLE IF NOT EXISTS goals (
        journal BLOB NOT NULL,
        first INTEGER NOT NULL,
        id TEXT NOT NULL,
        status TEXT,   -- null: it was replaced or cleared while active
        created_at INTEGER NOT NULL,
        updated_at INTEGER NOT NULL,
        lowercase_objective TEXT NOT NULL,
        body BLOB NOT NULL,
        PRIMARY KEY (journal, id)
    );
    CREATE INDEX IF NOT EXISTS goals_by_time ON goals (updated_at, first);
    CREATE INDEX IF NOT EXISTS goals_by_id ON goals (id);";

/// How long to wait for another process that is bringing the index up to date.
const PATIENCE: Duration = Duration::from_secs(10);

/// Stands for anything in the file that this code would not have put there.
const UNUSABLE: rusqlite::Error = rusqlite::Error::InvalidQuery;

/// Journals by the bytes of their paths, which are their keys in the database.
pub(super) type Journals<'a> = BTreeMap<&'a [u8], Journal<'a>>;

pub(super) struct Journal<'a> {
    pub(super) path: &'a Path,
    pub(super) stamp: Stamp,
}

pub(super) struct Database(Connection);

impl Database {
    pub(super) fn open(path: &Path) -> Result<Self> {
        // SQLite would make the file readable by all. It reports whatever goes wrong here.
        if !path.exists() && file::create_folders(file::folder_of(path)).is_ok() {
            let _ = platform::private_file().create_new(true).open(path);
        }
        Self::prepare(Connection::open(path)?)
    }

    pub(super) fn in_memory() -> Result<Self> {
        Self::prepare(Connection::open_in_memory()?)
    }

    fn prepare(connection: Connection) -> Result<Self> {
        connection.busy_timeout(PATIENCE)?;
        match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            SCHEMA_VERSION => {}
            0 => connection.execute_batch(&format!(
                "BEGIN IMMEDIATE; {SCHEMA} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;"
            ))?,
            _ => return Err(UNUSABLE),
        }
        Ok(Self(connection))
    }

    pub(super) fn list(mut self, journals: &Journals<'_>, filter: &Filter) -> Result<Listing> {
        let reading = self.0.transaction()?;
        if stale_paths(&reading, journals)?.is_empty() {
            return query(&reading, journals, filter);
        }
        drop(reading);

        let writing = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut journals_read = 0;
        for path in stale_paths(&writing, journals)? {
            match journals.get(&path[..]) {
                Some(journal) => {
                    update(&writing, &path, journal)?;
                    journals_read += 1;
                }
                None => forget(&writing, &path)?,
            }
        }
        let listing = query(&writing, journals, filter)?;
        writing.commit()?;
        Ok(Listing { journals_read, ..listing })
    }
}

/// The journals that are new, changed or gone.
fn stale_paths(connection: &Connection, journals: &Journals<'_>) -> Result<Vec<Vec<u8>>> {
    let mut statement = connection.prepare("SELECT path, stamp FROM journals")?;
    let rows = statement.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?;
    let mut known: HashMap<Vec<u8>, Option<Vec<u8>>> = rows.collect::<Result<_>>()?;
    let mut stale = Vec::new();
    for (&path, journal) in journals {
        if known.remove(path).flatten() != Some(journal.stamp.bytes()) {
            stale.push(path.to_vec());
        }
    }
    stale.extend(known.into_keys());
    Ok(stale)
}

fn forget(connection: &Connection, path: &[u8]) -> Result<()> {
    connection.prepare_cached("DELETE FROM goals WHERE journal = ?")?.execute([path])?;
    connection.prepare_cached("DELETE FROM journals WHERE path = ?")?.execute([path]).map(drop)
}

fn update(connection: &Connection, path: &[u8], journal: &Journal<'_>) -> Result<()> {
    let settled = journal.stamp.settle();
    let mut select = connection.prepare_cached("SELECT body FROM journals WHERE path = ?")?;
    let mut projection: Projection = select.query_row([path], body).optional()?.unwrap_or_default();

    let log = FileStorage::require(journal.path).map(Log::new);
    let log = log.and_then(|mut log| log.glance().map(|()| log));
    if log.as_ref().is_ok_and(|log| !projection.is_part_of(log)) {
        forget(connection, path)?;
        projection = Projection::default();
    }
    let torn = log.as_ref().ok().and_then(Log::torn).map(ToString::to_string);
    let mut changes = Vec::new();
    let problem = log.and_then(|log| projection.advance(&log, &mut changes)).err();
    for change in changes {
        match change {
            Change::Ended(span) => put(connection, path, &span)?,
            Change::LateSpend(id, record) => {
                let sql = "SELECT body FROM goals WHERE journal = ? AND id = ?";
                let mut select = connection.prepare_cached(sql)?;
                let span = select.query_row(params![path, id.to_string()], body::<Span>);
                if let Some(mut span) = span.optional()? {
                    span.state.apply(&record);
                    put(connection, path, &span)?;
                }
            }
        }
    }
    if let Some(span) = projection.current() {
        put(connection, path, span)?;
    }

    // Damage lasts until the file changes, so the stamp is kept. Any other error may pass by
    // itself, so the journal is read again next time.
    let lasting = matches!(problem, None | Some(Error::Damaged { .. }));
    let stamp = (settled && lasting).then(|| journal.stamp.bytes());
    let problem = problem.map(|error| error.to_string()).or(torn);
    let mut insert = connection.prepare_cached("REPLACE INTO journals VALUES (?, ?, ?, ?)")?;
    insert.execute(params![path, stamp, problem, seal(&projection)?]).map(drop)
}

fn put(connection: &Connection, path: &[u8], span: &Span) -> Result<()> {
    let goal = GoalView::from(span.state.goal().ok_or(UNUSABLE)?);
    let mut insert =
        connection.prepare_cached("REPLACE INTO goals VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
    let row = params![
        path,
        integer(span.first),
        goal.goal_id,
        (goal.status != Status::Active || span.tenure == Tenure::Current)
            .then(|| goal.status.as_str()),
        time(goal.created_at),
        time(span.updated_at),
        goal.objective.to_lowercase(),
        seal(span)?,
    ];
    insert.execute(row).map(drop)
}

fn query(connection: &Connection, journals: &Journals<'_>, filter: &Filter) -> Result<Listing> {
    let mut select = connection.prepare(
        "SELECT body, journal FROM goals
         WHERE (?1 IS NULL OR id = ?1)
           AND (?2 = '[]' OR status IN (SELECT value FROM json_each(?2)))
           AND (?3 IS NULL OR updated_at >= ?3)
           AND (?4 IS NULL OR created_at < ?4)
           AND (?5 IS NULL OR instr(lowercase_objective, ?5))
         ORDER BY updated_at DESC, first DESC LIMIT ?6",
    )?;
    let statuses =
        serde_json::Value::from_iter(filter.statuses.iter().copied().map(Status::as_str));
    let conditions = params![
        filter.id.map(|id| id.to_string()),
        statuses.to_string(),
        filter.since.map(time),
        filter.before.map(time),
        filter.text,
        filter.limit.map_or(-1, i64::from),
    ];
    let journal = |row: &Row<'_>| -> Result<&Path> {
        Ok(journals.get(row.get_ref(1)?.as_blob()?).ok_or(UNUSABLE)?.path)
    };
    let goal = |row: &Row<'_>| IndexedGoal::new(journal(row)?, body(row)?).ok_or(UNUSABLE);
    let goals = select.query_map(conditions, goal)?.collect::<Result<_>>()?;

    let mut select = connection.prepare(
        "SELECT body, journal FROM goals
         WHERE id IN (SELECT id FROM goals GROUP BY id HAVING count(*) > 1) ORDER BY id",
    )?;
    let copies = select.query_map([], goal)?.collect::<Result<_>>()?;

    let mut select =
        connection.prepare("SELECT problem, path FROM journals WHERE problem NOT NULL")?;
    let problems = select
        .query_map([], |row| Ok(Problem { journal: journal(row)?.into(), reason: row.get(0)? }))?;
    Ok(Listing { goals, copies, problems: problems.collect::<Result<_>>()?, journals_read: 0 })
}

fn integer(number: u64) -> i64 {
    i64::try_from(number).unwrap_or(i64::MAX)
}

fn time(timestamp: Timestamp) -> i64 {
    integer(timestamp.as_millis())
}

/// SQLite checks the shape of its pages but not their contents.
fn seal<T: Serialize + DeserializeOwned>(value: &T) -> Result<Vec<u8>> {
    let mut bytes = codec::encode(slice::from_ref(value)).ok_or(UNUSABLE)?;
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    Ok(bytes)
}

/// The value that [`seal`] made of the row's first column.
fn body<T: DeserializeOwned>(row: &Row<'_>) -> Result<T> {
    let (bytes, checksum) = row.get_ref(0)?.as_blob()?.split_last_chunk().ok_or(UNUSABLE)?;
    if crc32fast::hash(bytes).to_le_bytes() != *checksum {
        return Err(UNUSABLE);
    }
    let mut values: Vec<T> = codec::decode(bytes, 1).ok_or(UNUSABLE)?;
    values.pop().ok_or(UNUSABLE)
}
