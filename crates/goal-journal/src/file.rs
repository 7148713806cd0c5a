//! Storage on a real file system.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::frame::Salt;
use crate::platform::{self, Identity};
use crate::storage::{Found, Lock, Storage};

/// How long a reader that must not hang waits for a writer, which may have been suspended.
const PATIENCE: Duration = Duration::from_millis(100);

/// A saved torn write is named after the journal, followed by this suffix.
const SET_ASIDE_SUFFIX: &str = ".torn-";

#[derive(Debug)]
pub(crate) struct FileStorage {
    path: PathBuf,
    file: File,
    /// Stands in for `file` where locking that would shut out its readers.
    lock_file: Option<File>,
    identity: Identity,
    writable: bool,
}

impl FileStorage {
    /// Opens the file, creating it and its folders if need be.
    pub(crate) fn create(path: &Path) -> Result<Arc<dyn Storage>> {
        create_folders(folder_of(path))?;
        let file = platform::private_file().create(true).open(path);
        Self::from_file(path, file, true)
    }

    /// Opens the file if it is there: for writing where that is allowed.
    pub(crate) fn open(path: &Path) -> Result<Option<Arc<dyn Storage>>> {
        let file = platform::private_file().open(path);
        match file.as_ref().map_err(io::Error::kind) {
            Err(ErrorKind::NotFound) => Ok(None),
            Err(ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) => {
                Self::from_file(path, File::open(path), false).map(Some)
            }
            _ => Self::from_file(path, file, true).map(Some),
        }
    }

    /// Opens a file that has to be there.
    pub(crate) fn require(path: &Path) -> Result<Arc<dyn Storage>> {
        Self::open(path)?.ok_or_else(|| Error::io("open", path)(ErrorKind::NotFound.into()))
    }

    fn from_file(path: &Path, file: io::Result<File>, writable: bool) -> Result<Arc<dyn Storage>> {
        let storage = file.and_then(|file| {
            Ok(Self {
                // A host may change its current folder while the store is open.
                path: std::path::absolute(path)?,
                identity: platform::identity(&file)?,
                lock_file: platform::lock_file(path)?,
                file,
                writable,
            })
        });
        Ok(Arc::new(storage.map_err(Error::io("open", path))?))
    }

    fn lockable(&self) -> &File {
        self.lock_file.as_ref().unwrap_or(&self.file)
    }

    fn lock_shared_if_prompt(&self) -> io::Result<bool> {
        let mut first_refusal = None;
        while !acquired(self.lockable().try_lock_shared())? {
            if first_refusal.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
                return Ok(false);
            }
            sleep(Duration::from_micros(200));
        }
        Ok(true)
    }
}

impl Storage for FileStorage {
    fn path(&self) -> &Path {
        &self.path
    }

    fn is_writable(&self) -> bool {
        self.writable
    }

    fn inspect(&self) -> Result<Found> {
        let (identity, len) =
            platform::look_up(&self.path).map_err(Error::io("find", &self.path))?;
        if identity == self.identity {
            return Ok(Found::Length(len));
        }
        Self::require(&self.path).map(Found::Replacement)
    }

    fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        platform::read_at(&self.file, offset, buffer).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => Error::damaged(&self.path, offset),
            _ => Error::io("read", &self.path)(error),
        })
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        platform::write_at(&self.file, offset, bytes).map_err(Error::io("write", &self.path))
    }

    fn truncate(&self, len: u64) -> Result<()> {
        self.file.set_len(len).map_err(Error::io("shorten", &self.path))
    }

    fn sync(&self) -> Result<()> {
        self.file.sync_data().map_err(Error::io("sync", &self.path))
    }

    fn establish(&self) -> Result<Salt> {
        sync_name(&self.path)?;
        new_salt()
    }

    fn set_aside(&self, offset: u64, bytes: &[u8]) -> Result<PathBuf> {
        // Named by content: a recovery that is itself cut short reuses the name, and a different
        // tear at the same offset does not.
        let suffix = format!("{SET_ASIDE_SUFFIX}{offset}-{:08x}", crc32fast::hash(bytes));
        let path = sibling(&self.path, &suffix);
        let save = || {
            let mut file = platform::private_file().create(true).open(&path)?;
            file.write_all(bytes)?;
            file.sync_all()
        };
        save().map_err(Error::io("write", &path))?;
        sync_name(&path)?;
        Ok(path)
    }

    fn lock(&self, lock: Lock) -> Result<bool> {
        loop {
            let outcome = match lock {
                Lock::Exclusive => self.lockable().lock().map(|()| true),
                Lock::Shared => self.lockable().lock_shared().map(|()| true),
                Lock::SharedIfPrompt => self.lock_shared_if_prompt(),
            };
            match outcome {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                outcome => return outcome.map_err(Error::io("lock", &self.path)),
            }
        }
    }

    fn unlock(&self) {
        // Fails only for a file that is not open.
        let _ = self.lockable().unlock();
    }
}

/// Turns "somebody else holds it" from an error into an answer.
pub(crate) fn acquired(attempt: Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(io::Error::other)
        .map_err(Error::io("read", Path::new("the system's random numbers")))?;
    Ok(bytes)
}

pub(crate) fn new_salt() -> Result<Salt> {
    Ok(Salt::new(u64::from_le_bytes(random()?)))
}

/// The path with `suffix` added to its file name.
pub(crate) fn sibling(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The files in which torn writes of this journal were saved.
pub(crate) fn set_aside_files(journal: &Path) -> Result<Vec<PathBuf>> {
    let folder = folder_of(journal);
    let prefix = sibling(Path::new(journal.file_name().unwrap_or_default()), SET_ASIDE_SUFFIX);
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).map_err(Error::io("list", folder))? {
        let entry = entry.map_err(Error::io("list", folder))?;
        if entry.file_name().as_encoded_bytes().starts_with(prefix.as_os_str().as_encoded_bytes()) {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}

/// Makes the directory entry of `path` durable.
pub(crate) fn sync_name(path: &Path) -> Result<()> {
    let folder = folder_of(path);
    platform::sync_folder(folder).map_err(Error::io("sync", folder))
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Creates whatever is missing of `folder`, privately and durably.
pub(crate) fn create_folders(folder: &Path) -> Result<()> {
    let is_missing = |path: &&Path| !path.as_os_str().is_empty() && !path.exists();
    let missing: Vec<&Path> = folder.ancestors().take_while(is_missing).collect();
    if !missing.is_empty() {
        let created = platform::private_folder().recursive(true).create(folder);
        created.map_err(Error::io("create", folder))?;
    }
    missing.into_iter().try_for_each(sync_name)
}
