//! One number that follows the content of a workspace.
//!
//! Each file has a share: a hash of its path, kind and content. The fingerprint is the wrapping sum
//! of the shares, so the order of the walk does not matter and any number of threads can do it.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{SystemTime, UNIX_EPOCH};

use super::by_products::{self, CACHE_TAG, is_log};
use super::cache::{self, Cache, Stamp};
use super::files::{WorkspaceError, if_accessible, list, open_regular, reading, within_limit};
use super::ignores::{GIT, Rulebook, Rules};
use super::own_output::OwnOutput;

/// A larger file counts by its size and modification time, which errs towards seeing progress.
const MAX_FILE_BYTES: u64 = 64 << 20;
/// The most new content that one fingerprint reads.
const MAX_READ_GIB: u64 = 2;

/// Takes fingerprints of one workspace. A fingerprint stays the same across processes and releases.
///
/// It covers the paths, content and executable bits of files, and the targets of links. It leaves
/// out `.git`, what ignore files name, well-known caches, agents' own state, empty folders, special
/// files and this process's own output.
pub struct Fingerprinter {
    root: PathBuf,
    excluded: Vec<PathBuf>,
    own_output: OnceLock<OwnOutput>,
    rulebook: Rulebook,
    cache: Cache,
    cache_changed: bool,
    logs: u64,
}

/// What one folder holds.
#[derive(Default)]
struct Listing {
    folders: Vec<(PathBuf, Rules)>,
    known: Vec<(Stamp, u64)>,
    /// The sum of the shares in `known` that are logs.
    logs: u64,
    unread: Vec<Unread>,
}

struct Unread {
    path: PathBuf,
    stamp: Option<Stamp>,
    kind: Kind,
    bytes: u64,
    modified_nanos: u128,
}

/// The numbers go into the hash, so they never change.
#[derive(Clone, Copy)]
enum Kind {
    File = 0,
    Executable = 1,
    Link = 2,
}

impl Fingerprinter {
    pub fn new(root: impl AsRef<Path>) -> Self {
        Self {
            root: resolved(root.as_ref()),
            excluded: Vec::new(),
            own_output: OnceLock::new(),
            rulebook: Rulebook::new(),
            cache: Cache::new(),
            cache_changed: false,
            logs: 0,
        }
    }

    /// Leaves out a file or folder, which need not exist yet.
    pub fn exclude(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.excluded.extend(Some(resolved(path.as_ref())).filter(|it| it.starts_with(&self.root)));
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

    pub fn take(&mut self) -> Result<u64, WorkspaceError> {
        let Listing { mut known, mut logs, unread, .. } = self.walk()?;
        let sizes = unread.iter().map(|file| file.bytes).filter(|bytes| *bytes <= MAX_FILE_BYTES);
        if sizes.sum::<u64>() > MAX_READ_GIB << 30 {
            return Err(WorkspaceError::TooLarge(format!("{MAX_READ_GIB} GiB of files to read")));
        }
        let shares = map_in_parallel(&unread, |file| {
            if_accessible(file.share(&self.root)).map_err(reading(&file.path))
        })?;

        let hits = known.len();
        let mut sum = known.iter().fold(0, |sum: u64, (_, share)| sum.wrapping_add(*share));
        for (file, share) in unread.iter().zip(shares) {
            sum = sum.wrapping_add(share.unwrap_or(0));
            if file.path.file_name().is_some_and(is_log) {
                logs = logs.wrapping_add(share.unwrap_or(0));
            }
            known.extend(file.stamp.zip(share));
        }
        self.logs = logs;
        self.cache_changed |= known.len() > hits;
        // Stale entries do no harm, so they are swept only once they are many.
        if self.cache.len() > hits + hits / 8 {
            self.cache = known.into_iter().collect();
        } else {
            self.cache.extend(known.drain(hits..));
        }
        Ok(sum)
    }

    /// Lists the workspace one depth at a time. No file is opened but ignore files.
    fn walk(&self) -> Result<Listing, WorkspaceError> {
        fs::read_dir(&self.root).map_err(reading(&self.root))?;
        let (now, entries_seen) = (SystemTime::now(), AtomicUsize::new(0));
        let mut all = Listing::default();
        all.folders.push((self.root.clone(), self.rulebook.above(&self.root, &self.root)));
        while !all.folders.is_empty() {
            let level = std::mem::take(&mut all.folders);
            let visit = |(folder, rules): &(PathBuf, Rules)| {
                self.visit(folder, rules.clone(), now, &entries_seen)
            };
            for listing in map_in_parallel(&level, visit)? {
                all.folders.extend(listing.folders);
                all.known.extend(listing.known);
                all.logs = all.logs.wrapping_add(listing.logs);
                all.unread.extend(listing.unread);
            }
        }
        Ok(all)
    }

    fn visit(
        &self,
        folder: &Path,
        inherited: Rules,
        now: SystemTime,
        entries_seen: &AtomicUsize,
    ) -> Result<Listing, WorkspaceError> {
        let entries = list(folder)?;
        within_limit(entries_seen.fetch_add(entries.len(), Ordering::Relaxed) + entries.len())?;
        if folder != self.root && entries.iter().any(|(name, _)| name == CACHE_TAG) {
            return Ok(Listing::default());
        }
        let rules = self.rulebook.within(folder, inherited, &entries);
        let is_by_product =
            by_products::in_folder(folder.strip_prefix(&self.root).unwrap_or(folder));
        let own_output = self.own_output.get_or_init(OwnOutput::find);
        let mut listing = Listing::default();
        let mut path = PathBuf::new();
        for (name, entry) in entries.iter().filter(|(name, _)| name != GIT) {
            path.clear();
            path.extend([folder.as_os_str(), name]);
            if self.excluded.iter().any(|excluded| excluded.as_os_str() == path.as_os_str()) {
                continue;
            }
            let is_dir = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let ignored = is_by_product(name) || rules.ignoring(&path, is_dir).is_some();
            // A project ignores the clones inside it because they are sources of their own.
            if is_dir && (!ignored || path.join(GIT).exists()) {
                listing.folders.push((path.clone(), rules.clone()));
            }
            if is_dir || ignored {
                continue;
            }
            let metadata = if_accessible(entry.metadata()).map_err(reading(&path))?;
            let Some(metadata) = metadata.filter(|file| !own_output.contains(file)) else {
                continue;
            };
            let stamp = Stamp::settled(&path, &metadata, now);
            match stamp.and_then(|stamp| self.cache.get_key_value(&stamp)) {
                Some((stamp, share)) => {
                    listing.known.push((*stamp, *share));
                    listing.logs = listing.logs.wrapping_add(if is_log(name) { *share } else { 0 });
                }
                None => listing.unread.extend(Unread::new(&path, stamp, &metadata)),
            }
        }
        Ok(listing)
    }
}

impl Unread {
    fn new(path: &Path, stamp: Option<Stamp>, metadata: &Metadata) -> Option<Self> {
        let kind = match metadata.file_type() {
            kind if kind.is_symlink() => Kind::Link,
            kind if !kind.is_file() => return None,
            #[cfg(unix)]
            _ if std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0 => Kind::Executable,
            _ => Kind::File,
        };
        let modified = metadata.modified().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok());
        let modified_nanos = modified.unwrap_or_default().as_nanos();
        Some(Self { path: path.to_owned(), stamp, kind, bytes: metadata.len(), modified_nanos })
    }

    fn share(&self, root: &Path) -> io::Result<u64> {
        let mut hasher = blake3::Hasher::new();
        for part in self.path.strip_prefix(root).unwrap_or(&self.path) {
            hasher.update(b"/").update(part.as_encoded_bytes());
        }
        hasher.update(&[0, self.kind as u8]);
        match self.kind {
            Kind::Link => match self.path.read_link() {
                // It has been replaced by something else since it was listed.
                Err(error) if error.kind() == io::ErrorKind::InvalidInput => &mut hasher,
                target => hasher.update(target?.as_os_str().as_encoded_bytes()),
            },
            _ if self.bytes > MAX_FILE_BYTES => {
                hasher.update(&self.bytes.to_le_bytes()).update(&self.modified_nanos.to_le_bytes())
            }
            _ => hasher.update_reader(open_regular(&self.path)?)?,
        };
        let mut share = [0; 8];
        hasher.finalize_xof().fill(&mut share);
        Ok(u64::from_le_bytes(share))
    }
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

/// Maps `items` in order, with helper threads if there are enough items to pay for them.
fn map_in_parallel<T: Sync, R: Send + Sync>(
    items: &[T],
    map: impl Fn(&T) -> Result<R, WorkspaceError> + Sync,
) -> Result<Vec<R>, WorkspaceError> {
    const ITEMS_PER_THREAD: usize = 16;
    const MAX_THREADS: usize = 16;

    let wanted = (items.len() / ITEMS_PER_THREAD).min(MAX_THREADS);
    if wanted < 2 {
        return items.iter().map(map).collect();
    }
    let results: Vec<OnceLock<R>> = items.iter().map(|_| OnceLock::new()).collect();
    let (next, failure) = (AtomicUsize::new(0), OnceLock::new());
    let work = || {
        while failure.get().is_none() {
            let index = next.fetch_add(1, Ordering::Relaxed);
            match items.get(index).map(&map) {
                Some(Ok(result)) => _ = results[index].set(result),
                Some(Err(error)) => _ = failure.set(error),
                None => break,
            }
        }
    };
    thread::scope(|scope| {
        for _ in 1..wanted.min(thread::available_parallelism().map_or(1, usize::from)) {
            // A helper that cannot start leaves its part to the others.
            _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    let results = results.into_iter().filter_map(OnceLock::into_inner);
    failure.into_inner().map_or_else(|| Ok(results.collect()), Err)
}
