//! Settings files on disk: bounded reads, and saves that are atomic and take turns.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use crate::error::Problem;

const MAX_BYTES: usize = 1024 * 1024;
const BOM: &str = "\u{feff}";
/// As many as Linux follows; past that, opening the path reports the loop.
const MAX_LINKS: usize = 40;

/// The text of a file. One that does not exist is empty.
#[derive(Default)]
pub(crate) struct Contents {
    pub(crate) text: String,
    has_bom: bool,
}

pub(crate) fn read(path: &Path) -> Result<Contents, Problem> {
    let bytes = match read_bounded(path) {
        Ok(bytes) => bytes,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Contents::default());
        }
        Err(error) => return Err(Problem::Read(error)),
    };
    if bytes.len() > MAX_BYTES {
        return Err(Problem::TooLarge { max_bytes: MAX_BYTES });
    }
    let text = str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or(Problem::NotUtf8)?;
    Ok(Contents { text: text.trim_start_matches(BOM).to_owned(), has_bom: text.starts_with(BOM) })
}

fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe or a terminal, which a repository can link to, would wait for ever.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A file that no other editor will change while this lives.
pub(crate) struct Locked {
    /// Links are followed, so that a file kept among someone's dotfiles stays there.
    target: PathBuf,
    folder: PathBuf,
    lock: File,
}

impl Locked {
    pub(crate) fn acquire(path: &Path) -> io::Result<Self> {
        let mut target = std::path::absolute(path)?;
        for _ in 0..MAX_LINKS {
            let Ok(link) = fs::read_link(&target) else { break };
            target.pop();
            target.push(link);
        }
        let folder = target.parent().unwrap_or(&target).to_owned();
        fs::create_dir_all(&folder)?;
        // A save replaces the file, so the lock is on something that stays.
        let lock = if cfg!(unix) {
            File::open(&folder)?
        } else {
            File::create(target.with_added_extension("lock"))?
        };
        lock.lock()?;
        Ok(Self { target, folder, lock })
    }

    pub(crate) fn read(&self) -> Result<Contents, Problem> {
        read(&self.target)
    }

    pub(crate) fn save(self, contents: &Contents) -> Result<(), Problem> {
        let text = [if contents.has_bom { BOM } else { "" }, &contents.text].concat();
        if text.len() > MAX_BYTES {
            return Err(Problem::TooLarge { max_bytes: MAX_BYTES });
        }
        self.replace(text.as_bytes()).map_err(Problem::Write)
    }

    fn replace(&self, bytes: &[u8]) -> io::Result<()> {
        let permissions = fs::metadata(&self.target).ok().map(|file| file.permissions());
        if permissions.as_ref().is_some_and(fs::Permissions::readonly) {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
        }
        // Created the ordinary way, a new file gets the user's usual mode.
        let mut draft =
            tempfile::Builder::new().make_in(&self.folder, |path| File::create_new(path))?;
        if let Some(permissions) = permissions {
            draft.as_file().set_permissions(permissions)?;
        }
        draft.write_all(bytes)?;
        draft.as_file().sync_all()?;
        draft.persist(&self.target)?;
        // On Unix the lock is the folder, and syncing that makes the rename last.
        self.lock.sync_all()
    }
}
