//! Where states are kept: one SQLite database for all the Goals of a workspace.
//!
//! A state is one transaction and one sync, so it is there whole or not at all. Whatever an object
//! names is stored before it, so finding a folder's object means that all of it is there.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};
use goal_core::{GoalId, TreeId};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Transaction, TransactionBehavior};

use super::room::{Limits, Room, disk_is_full};
use super::tree::{Blob, Tree};
use crate::error::{Error, OrLog, Result};
use crate::workspace::mode::Mode;
use crate::workspace::object_id::{Identifier, ObjectId, ObjectKind};

const FOLDER: &str = "goal.record";
const DATABASE: &str = "states.sqlite";
const VERSION: u32 = 2;
/// A longer object is stored as the ids of its pieces, so that memory does not follow its size, and
/// a file that grows adds only its end.
pub(super) const PIECE_BYTES: u64 = 64 << 10;
/// Below this, compressing costs more than it saves.
const SMALL_BYTES: usize = 128;
/// Another Goal may be recording a large workspace for the first time.
const PATIENCE: Duration = Duration::from_mins(5);

const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    BEGIN;
    CREATE TABLE objects (id BLOB PRIMARY KEY NOT NULL, size INTEGER NOT NULL, body BLOB NOT NULL);
    CREATE TABLE states (
        goal TEXT NOT NULL, tree BLOB NOT NULL, recorded_at INTEGER NOT NULL,
        PRIMARY KEY (goal, tree)
    ) WITHOUT ROWID;
    CREATE TABLE origins (goal TEXT PRIMARY KEY NOT NULL, json TEXT NOT NULL);
    PRAGMA user_version = 2;
    COMMIT;";

pub struct Archive {
    pub(super) database: Connection,
    compressor: RefCell<Compress>,
    folder: PathBuf,
    room: Room,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let failure = Self::failure(format!("the record's database failed: {error}"));
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => disk_is_full(),
            Some(ErrorCode::SystemIoFailure) => failure.hint("see whether its disk is full"),
            _ => failure,
        }
    }
}

impl Archive {
    /// The folder that holds the states of `journal`'s Goals.
    pub fn folder(journal: &Path) -> PathBuf {
        journal.with_file_name(FOLDER)
    }

    /// The bytes that it takes on disk.
    pub fn size(folder: &Path) -> u64 {
        let files = fs::read_dir(folder).into_iter().flatten().flatten();
        files.filter_map(|file| Some(file.metadata().ok()?.len())).sum()
    }

    pub fn open_existing(folder: &Path) -> Result<Option<Self>> {
        folder.join(DATABASE).exists().then(|| Self::open(folder)).transpose()
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let _only_one_creates = prepare(folder).map_err(Error::io("write in", folder))?;
        let database = Connection::open(folder.join(DATABASE))?;
        database.busy_timeout(PATIENCE)?;
        match database.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => database.execute_batch(SCHEMA)?,
            // The second version only adds kinds of entries, which the first release cannot read.
            1 => database.pragma_update(None, "user_version", VERSION)?,
            VERSION => {}
            _ => {
                let cause = format!("{} was written by a newer goal", folder.display());
                return Err(Error::failure(cause).hint("upgrade"));
            }
        }
        database.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
             PRAGMA wal_autocheckpoint = 256; PRAGMA journal_size_limit = 2097152;",
        )?;
        let compressor = RefCell::new(Compress::new(Compression::fast(), true));
        Ok(Self { database, compressor, folder: folder.to_owned(), room: Room::default() })
    }

    pub(super) fn begin(&self) -> Result<Transaction<'_>> {
        Ok(Transaction::new_unchecked(&self.database, TransactionBehavior::Immediate)?)
    }

    /// How many bytes it can still take.
    pub(super) fn room_left(&self, limits: Limits) -> Result<u64> {
        let pragma =
            |name| self.database.pragma_query_value(None, name, |row| row.get::<_, u64>(0));
        let used = (pragma("page_count")? - pragma("freelist_count")?) * pragma("page_size")?;
        self.room.reset(limits, &self.folder, used);
        Ok(self.room.left())
    }

    /// Does `work` as one transaction, in which what is put must stay within `limits`.
    pub(super) fn write<T>(&self, limits: Limits, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction = self.begin()?;
        self.room_left(limits)?;
        let outcome = work().and_then(move |done| Ok(transaction.commit().map(|()| done)?));
        if outcome.is_err() {
            // The log keeps the space of what was rolled back. That is not worth waiting for.
            self.database.busy_timeout(Duration::ZERO)?;
            self.database
                .execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
                .or_log("shrink the record's log");
            self.database.busy_timeout(PATIENCE)?;
        }
        outcome
    }

    /// Keeps `tree` for as long as `goal` is not pruned.
    pub(super) fn add_state(&self, goal: GoalId, tree: ObjectId) -> Result {
        let insert = "INSERT OR REPLACE INTO states VALUES (?, ?, unixepoch())";
        self.database.prepare_cached(insert)?.execute((goal.to_string(), tree.0))?;
        Ok(())
    }

    pub(super) fn has_state(&self, goal: GoalId, tree: ObjectId) -> Result<bool> {
        let query = "SELECT 1 FROM states WHERE goal = ? AND tree = ?";
        Ok(self.database.prepare_cached(query)?.exists((goal.to_string(), tree.0))?)
    }

    /// The object of a state that a journal names, unless it is gone.
    pub(super) fn find(&self, tree: &TreeId) -> Result<Option<ObjectId>> {
        let Ok(id) = tree.as_str().parse() else { return Ok(None) };
        Ok(self.size_of(id)?.map(|_| id))
    }

    pub fn holds(&self, tree: &TreeId) -> Result<bool> {
        Ok(self.find(tree)?.is_some())
    }

    pub(super) fn require(&self, tree: &TreeId) -> Result<ObjectId> {
        self.find(tree)?.ok_or_else(Self::missing_state)
    }

    pub fn missing_state() -> Error {
        Error::failure("the journal names a state that the record does not hold")
            .hint("it was pruned or deleted, or the journal was imported, which brings no files")
    }

    pub(super) fn size_of(&self, id: ObjectId) -> Result<Option<u64>> {
        let mut query = self.database.prepare_cached("SELECT size FROM objects WHERE id = ?")?;
        Ok(query.query_row([id.0], |row| row.get(0)).optional()?)
    }

    /// Stores `size` bytes of `content`. `None` if it cannot be read to that length.
    pub(super) fn put(
        &self,
        kind: ObjectKind,
        size: u64,
        mut content: impl Read,
    ) -> Result<Option<ObjectId>> {
        let mut whole = Identifier::new(kind, size);
        let mut body = Vec::new();
        let mut piece = Vec::new();
        while content.by_ref().take(PIECE_BYTES).read_to_end(&mut piece).is_ok_and(|read| read > 0)
        {
            whole.update(&piece);
            if size <= PIECE_BYTES {
                body = self.pack(&piece);
            } else {
                let id = ObjectId::of(ObjectKind::Blob, &piece);
                self.insert(id, piece.len() as u64, || self.pack(&piece))?;
                body.extend(id.0);
            }
            piece.clear();
        }
        let Some(id) = whole.finish() else { return Ok(None) };
        self.insert(id, size, || body)?;
        Ok(Some(id))
    }

    pub(super) fn put_bytes(&self, kind: ObjectKind, content: &[u8]) -> Result<ObjectId> {
        let id = self.put(kind, content.len() as u64, content)?;
        id.ok_or_else(|| Error::failure("the record could not take a file's content"))
    }

    fn insert(&self, id: ObjectId, size: u64, body: impl FnOnce() -> Vec<u8>) -> Result {
        /// About what the id, the size and the index take.
        const ROW_BYTES: u64 = 64;

        if self.size_of(id)?.is_some() {
            return Ok(());
        }
        let body = body();
        self.room.take(body.len() as u64 + ROW_BYTES)?;
        let mut insert = self.database.prepare_cached("INSERT INTO objects VALUES (?, ?, ?)")?;
        Ok(insert.execute((id.0, size, body)).map(drop)?)
    }

    /// A zlib stream if that is shorter, or else `piece` itself.
    fn pack(&self, piece: &[u8]) -> Vec<u8> {
        if piece.len() >= SMALL_BYTES {
            let mut compressor = self.compressor.borrow_mut();
            let mut packed = Vec::with_capacity(piece.len());
            compressor.reset();
            let status = compressor.compress_vec(piece, &mut packed, FlushCompress::Finish);
            if matches!(status, Ok(Status::StreamEnd)) && packed.len() < piece.len() {
                return packed;
            }
        }
        piece.to_vec()
    }

    /// Writes an object's content, and fails at the end if that is not what its id says.
    pub(super) fn copy(&self, kind: ObjectKind, id: ObjectId, out: &mut dyn Write) -> Result {
        if self.copy_if_whole(kind, id, out)? { Ok(()) } else { Err(damaged(id)) }
    }

    /// Writes an object's content, and returns false if the object is missing or damaged.
    pub(super) fn copy_if_whole(
        &self,
        kind: ObjectKind,
        id: ObjectId,
        out: &mut dyn Write,
    ) -> Result<bool> {
        let Some((size, body)) = self.row(id)? else { return Ok(false) };
        let mut whole = Identifier::new(kind, size);
        let rows: Box<dyn Iterator<Item = _>> = match size {
            ..=PIECE_BYTES => Box::new([Ok(Some((size, body)))].into_iter()),
            _ => Box::new(pieces(&body).map(|piece| self.row(piece))),
        };
        for row in rows {
            let Some(piece) = row?.and_then(|(size, body)| unpack(size, body)) else {
                return Ok(false);
            };
            whole.update(&piece);
            out.write_all(&piece)?;
        }
        Ok(whole.finish() == Some(id))
    }

    pub(super) fn read(&self, kind: ObjectKind, id: ObjectId) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        self.copy(kind, id, &mut content)?;
        Ok(content)
    }

    /// The bytes of a file. `None` for a link, or if there are more than `max_bytes`.
    pub fn content(&self, blob: Blob, max_bytes: u64) -> Result<Option<Vec<u8>>> {
        let is_short = self.size_of(blob.id)?.is_some_and(|size| size <= max_bytes);
        let is_wanted = is_short && blob.mode != Mode::LINK;
        is_wanted.then(|| self.read(ObjectKind::Blob, blob.id)).transpose()
    }

    pub(super) fn tree(&self, id: ObjectId) -> Result<Tree> {
        Tree::decode(&self.read(ObjectKind::Tree, id)?).ok_or_else(|| damaged(id))
    }

    pub(super) fn row(&self, id: ObjectId) -> Result<Option<(u64, Vec<u8>)>> {
        let mut query =
            self.database.prepare_cached("SELECT size, body FROM objects WHERE id = ?")?;
        // A row with values of other types is as damaged as one that is missing.
        Ok(query.query_row([id.0], |row| Ok(row.try_into().ok())).optional()?.flatten())
    }
}

pub(super) fn pieces(body: &[u8]) -> impl Iterator<Item = ObjectId> {
    body.as_chunks().0.iter().copied().map(ObjectId)
}

fn unpack(size: u64, body: Vec<u8>) -> Option<Vec<u8>> {
    if body.len() as u64 == size {
        return Some(body);
    }
    let mut piece = Vec::with_capacity(size.min(PIECE_BYTES) as usize);
    Decompress::new(true).decompress_vec(&body, &mut piece, FlushDecompress::Finish).ok()?;
    Some(piece)
}

pub(super) fn damaged(id: ObjectId) -> Error {
    Error::failure(format!("the record is damaged: the object {id} is missing or altered"))
        .hint("other states may be whole; `goal doctor` names the files that are not")
}

/// Makes the folder and the database's file for their owner alone, and takes a lock. The lock has a
/// file of its own, since closing the database's file would drop SQLite's locks on it.
fn prepare(folder: &Path) -> io::Result<File> {
    let mut builder = fs::DirBuilder::new();
    let mut options = File::options();
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    builder.recursive(true).create(folder)?;
    let lock = options.append(true).create(true).open(folder.join("lock"))?;
    lock.lock()?;
    if !folder.join(DATABASE).exists() {
        options.open(folder.join(DATABASE))?;
        #[cfg(unix)]
        folder.ancestors().take(2).try_for_each(|made| File::open(made)?.sync_all())?;
    }
    Ok(lock)
}
