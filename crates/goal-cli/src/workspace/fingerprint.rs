//! One number that follows the content of a workspace.
//!
//! Each file has a share: a hash of its path, kind and content. The fingerprint is the wrapping sum
//! of the shares, so the order of the walk does not matter and any number of threads can do it.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::cache::{self, Cache, Digest};
use super::classifier::{Class, Classifier};
use super::files::{WorkspaceError, if_accessible, open_regular, reading, relative};
use super::mode::Mode;
use super::names::is_log;
use super::object_id::{Identifier, ObjectKind};
use super::parallel::map_in_parallel;
use super::walk::{Folder, Found, FoundFile, Keeps, MAX_IGNORED_ENTRIES, Role, Walk};

/// A larger file counts by its size and modification time, which errs towards seeing progress.
const MAX_FILE_BYTES: u64 = 64 << 20;
/// The most new content that one fingerprint reads.
const MAX_READ_GIB: u64 = 2;

/// Takes fingerprints of one workspace. A fingerprint stays the same across processes and releases.
///
/// It covers the paths, content and executable bits of the files that are [work](Class::Work), and
/// the targets of such links.
pub struct Fingerprinter {
    classifier: Classifier,
    cache: Cache,
    cache_changed: bool,
    logs: u64,
}

/// Skips some of the files that a walk has found.
pub type Chooser<'a> = &'a dyn Fn(&mut [Folder]);

/// All that one walk found. The first folder is the workspace.
pub struct Survey {
    pub fingerprint: u64,
    pub folders: Vec<Folder>,
}

impl Fingerprinter {
    /// For a Goal that works in the user's own folder.
    pub fn new(root: impl AsRef<Path>) -> Self {
        Self::with(Classifier::in_place(resolved(root.as_ref())))
    }

    pub fn with(classifier: Classifier) -> Self {
        Self { classifier, cache: Cache::new(), cache_changed: false, logs: 0 }
    }

    /// Leaves out a file or folder, which need not exist yet.
    pub fn exclude(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.classifier.exclude(resolved(path.as_ref()));
        self
    }

    /// Picks up what [`save`](Self::save) wrote. A missing or damaged cache only costs time.
    pub fn load(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.cache = cache::load(path.as_ref()).unwrap_or_default();
        self
    }

    /// Writes the cache, unless it has learnt nothing since it was loaded.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        if self.cache_changed { cache::save(&self.cache, path.as_ref()) } else { Ok(()) }
    }

    /// The part of the last fingerprint that log files make up.
    pub fn logs(&self) -> u64 {
        self.logs
    }

    pub fn excluded(&self) -> &[PathBuf] {
        self.classifier.excluded()
    }

    pub fn root(&self) -> &Path {
        self.classifier.root()
    }

    pub fn take(&mut self) -> Result<u64, WorkspaceError> {
        Ok(self.survey(None, &|_| false, None)?.fingerprint)
    }

    /// The paths of the files that are work, in order.
    pub fn files(&mut self) -> Result<Vec<String>, WorkspaceError> {
        let mut folders = self.survey(None, &|_| false, None)?.folders;
        let paths = files_in(&mut folders).map(|(folder, name, _)| folder.join(name));
        let mut paths = Vec::from_iter(paths.map(|path| relative(self.root(), &path).to_string()));
        paths.sort();
        Ok(paths)
    }

    /// Takes the fingerprint, and in the same reading the ids of files of up to `identify` bytes.
    /// With `choose_ignored`, ignored files are listed too, and read unless it skips them.
    pub fn survey(
        &mut self,
        identify: Option<u64>,
        keeps: Keeps,
        choose_ignored: Option<Chooser>,
    ) -> Result<Survey, WorkspaceError> {
        let Self { classifier, cache, .. } = &*self;
        let root = classifier.root();
        let lists_ignored = choose_ignored.is_some();
        let mut folders = Walk { classifier, cache: Some(cache), keeps, lists_ignored }.run()?;
        if let Some(choose) = choose_ignored {
            choose(&mut folders);
        }
        let needs_id = |file: &FoundFile| identify.is_some_and(|most| file.bytes <= most);
        let is_unread =
            |file: &FoundFile| file.digest.is_none_or(|it| it.id.is_none() && needs_id(file));
        let unread = files_in(&mut folders).filter(|(_, _, file)| is_unread(file));
        let unread: Vec<_> = unread.map(|(folder, name, file)| (folder.join(name), file)).collect();
        let to_read = unread.iter().filter(|(_, file)| file.role == Role::Compared);
        let to_read = to_read.filter(|(_, file)| file.bytes <= MAX_FILE_BYTES || needs_id(file));
        if to_read.map(|(_, file)| file.bytes).sum::<u64>() > MAX_READ_GIB << 30 {
            return Err(WorkspaceError::TooLarge(format!("{MAX_READ_GIB} GiB of files to read")));
        }
        let digests = map_in_parallel(&unread, |(path, file)| {
            let digest = digest(root, path, file, needs_id(file));
            match file.role {
                Role::Compared => if_accessible(digest).map_err(reading(path)),
                Role::Kept => Ok(digest.ok()),
            }
        })?;
        for ((_, file), digest) in unread.into_iter().zip(digests) {
            file.digest = digest;
            self.cache_changed |= file.stamp.and(digest).is_some();
            self.cache.extend(file.stamp.zip(digest));
        }

        let mut fingerprint = 0_u64;
        let mut logs = 0_u64;
        let mut files = 0;
        for (_, name, file) in files_in(&mut folders) {
            let share = match file.digest {
                Some(digest) if file.class == Class::Work => digest.share,
                _ => 0,
            };
            fingerprint = fingerprint.wrapping_add(share);
            logs = logs.wrapping_add(if is_log(name) { share } else { 0 });
            files += 1;
        }
        self.logs = logs;
        // Stale entries do no harm, so they are swept only once they are many.
        let unlisted = if lists_ignored { 0 } else { MAX_IGNORED_ENTRIES };
        if self.cache.len() > files + files / 8 + unlisted {
            let known =
                files_in(&mut folders).filter_map(|(_, _, file)| file.stamp.zip(file.digest));
            self.cache = known.collect();
        }
        Ok(Survey { fingerprint, folders })
    }
}

/// Each file, with its folder and its name.
fn files_in(folders: &mut [Folder]) -> impl Iterator<Item = (&Path, &OsStr, &mut FoundFile)> {
    folders.iter_mut().flat_map(|Folder { path, entries, .. }| {
        let path = &**path;
        entries.iter_mut().flatten().filter_map(move |(name, found)| match found {
            Found::File(file) => Some((path, &**name, file)),
            _ => None,
        })
    })
}

fn digest(root: &Path, path: &Path, file: &FoundFile, needs_id: bool) -> io::Result<Digest> {
    let mut hasher = blake3::Hasher::new();
    for part in path.strip_prefix(root).unwrap_or(path) {
        hasher.update(b"/").update(part.as_encoded_bytes());
    }
    // The numbers go into the hash, so they never change.
    let kind = match file.mode.kind() {
        Mode::LINK => 2,
        Mode::EXECUTABLE => 1,
        _ => 0,
    };
    hasher.update(&[0, kind]);
    let counts_by_content = file.bytes <= MAX_FILE_BYTES;
    if !counts_by_content {
        hasher
            .update(&file.bytes.to_le_bytes())
            .update(&u128::from(file.written.nanos).to_le_bytes());
    }
    let mut identifier = None;
    if counts_by_content || needs_id {
        let (content, bytes) = open_content(path, file.mode)?;
        identifier = needs_id.then(|| Identifier::new(ObjectKind::Blob, bytes));
        let mut content = BufReader::with_capacity(1 << 16, content);
        while let piece @ [_, ..] = content.fill_buf()? {
            if counts_by_content {
                hasher.update(piece);
            }
            identifier.iter_mut().for_each(|identifier| identifier.update(piece));
            let read = piece.len();
            content.consume(read);
        }
    }
    let mut share = [0; 8];
    hasher.finalize_xof().fill(&mut share);
    Ok(Digest { share: u64::from_le_bytes(share), id: identifier.and_then(Identifier::finish) })
}

/// A file's bytes or a link's target, and how long that is.
pub fn open_content(path: &Path, mode: Mode) -> io::Result<(Box<dyn Read>, u64)> {
    if mode != Mode::LINK {
        let file = open_regular(path)?;
        let bytes = file.limit();
        return Ok((Box::new(file), bytes));
    }
    let target = path.read_link().map_err(|error| match error.kind() {
        // It has been replaced by something else since it was listed.
        io::ErrorKind::InvalidInput => io::ErrorKind::NotFound.into(),
        _ => error,
    })?;
    let target = target.into_os_string().into_encoded_bytes();
    let bytes = target.len() as u64;
    Ok((Box::new(io::Cursor::new(target)), bytes))
}

/// The path without links or `..`, as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    match (path.canonicalize(), path.parent().zip(path.file_name())) {
        (Ok(real), _) => real,
        (Err(_), Some((parent, name))) => resolved(parent).join(name),
        (Err(_), None) => path,
    }
}
