//! Remembers each file's share of the fingerprint, so that an unchanged file is not read again.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Stands for a path together with its metadata. Should another build hash it differently, a saved
/// cache only goes cold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp(u64);

impl Stamp {
    /// `None` while the file is so new that a second write could leave its timestamps as they are.
    pub fn settled(path: &Path, metadata: &Metadata, now: SystemTime) -> Option<Self> {
        let changed = last_change(metadata)?;
        // Whole seconds betray a file system that keeps no more, and FAT keeps only even ones.
        let tick = Duration::from_millis(if changed.subsec_nanos() == 0 { 2100 } else { 50 });
        if now.duration_since(UNIX_EPOCH).ok()?.checked_sub(changed)? < tick {
            return None;
        }
        let mut hasher = DefaultHasher::new();
        (path.as_os_str(), metadata.len(), metadata.modified().ok(), changed).hash(&mut hasher);
        #[cfg(unix)]
        std::os::unix::fs::MetadataExt::ino(metadata).hash(&mut hasher);
        Some(Self(hasher.finish()))
    }
}

/// The status-change time, which unlike the modification time cannot be set back.
#[cfg(unix)]
fn last_change(metadata: &Metadata) -> Option<Duration> {
    use std::os::unix::fs::MetadataExt;
    Some(Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?))
}

#[cfg(not(unix))]
fn last_change(metadata: &Metadata) -> Option<Duration> {
    metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()
}

pub type Cache = HashMap<Stamp, u64>;

/// Changes whenever a share is worked out differently.
const FORMAT: &str = "goal fingerprint cache 1";

/// Writes a checksum and then 16 bytes for each file.
pub fn save(cache: &Cache, path: &Path) -> io::Result<()> {
    let words = cache.iter().flat_map(|(stamp, share)| [stamp.0, *share]);
    let body: Vec<u8> = words.flat_map(u64::to_le_bytes).collect();
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(&blake3::derive_key(FORMAT, &body))?;
    file.write_all(&body)?;
    file.persist(path)?;
    Ok(())
}

pub fn load(path: &Path) -> Option<Cache> {
    let bytes = fs::read(path).ok()?;
    let (checksum, body) = bytes.split_first_chunk()?;
    let (pairs, _) = body.as_chunks::<8>().0.as_chunks::<2>();
    let pairs = pairs.iter().map(|pair| pair.map(u64::from_le_bytes));
    (*checksum == blake3::derive_key(FORMAT, body))
        .then(|| pairs.map(|[stamp, share]| (Stamp(stamp), share)).collect())
}
