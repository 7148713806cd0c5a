//! Remembers each file's digest, so that an unchanged file is not read again.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::object_id::ObjectId;
use super::writing::write_atomically;

/// Stands for a path together with its metadata. Should another build hash it differently, a saved
/// cache only goes cold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp(u64);

impl Stamp {
    /// `None` while the file is so new that a second write could leave its timestamps as they are.
    /// `name` is its path from the workspace, so that a cache can move with the files.
    pub fn settled(name: &[u8], metadata: &Metadata, now: SystemTime) -> Option<Self> {
        let changed = last_change(metadata)?;
        // Whole seconds betray a file system that keeps no more, and FAT keeps only even ones.
        let tick = Duration::from_millis(if changed.subsec_nanos() == 0 { 2100 } else { 50 });
        if now.duration_since(UNIX_EPOCH).ok()?.checked_sub(changed)? < tick {
            return None;
        }
        let mut hasher = DefaultHasher::new();
        (name, metadata.len(), metadata.modified().ok(), changed).hash(&mut hasher);
        #[cfg(unix)]
        std::os::unix::fs::MetadataExt::ino(metadata).hash(&mut hasher);
        Some(Self(hasher.finish()))
    }
}

/// Whether the file at `path` was written or put there after `time`, counted from the Unix epoch.
pub fn changed_after(path: &Path, time: Duration) -> bool {
    path.symlink_metadata().is_ok_and(|file| {
        last_change(&file) > Some(time) || file.modified().is_ok_and(|at| at > UNIX_EPOCH + time)
    })
}

/// The status-change time, which unlike the modification time cannot be set back.
#[cfg(unix)]
pub(super) fn last_change(metadata: &Metadata) -> Option<Duration> {
    use std::os::unix::fs::MetadataExt;
    Some(Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?))
}

#[cfg(not(unix))]
pub(super) fn last_change(metadata: &Metadata) -> Option<Duration> {
    metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()
}

/// What reading a file has shown.
#[derive(Clone, Copy, Debug)]
pub struct Digest {
    pub share: u64,
    /// Only if a record has asked for it.
    pub id: Option<ObjectId>,
}

pub type Cache = HashMap<Stamp, Digest>;

/// Changes whenever a digest is worked out or stored differently.
const FORMAT: &str = "goal fingerprint cache 2";

/// Writes a checksum, and then each file's stamp, share and id, which is zero if there is none.
pub fn save(cache: &Cache, path: &Path) -> io::Result<()> {
    let mut body = Vec::new();
    for (stamp, Digest { share, id }) in cache {
        body.extend(stamp.0.to_le_bytes());
        body.extend(share.to_le_bytes());
        body.extend(id.unwrap_or_default().0);
    }
    write_atomically(path, &[&blake3::derive_key(FORMAT, &body)[..], &body].concat())
}

pub fn load(path: &Path) -> Option<Cache> {
    let bytes = fs::read(path).ok()?;
    let (checksum, body) = bytes.split_first_chunk()?;
    if *checksum != blake3::derive_key(FORMAT, body) {
        return None;
    }
    let (entries, _) = body.as_chunks::<{ 16 + ObjectId::BYTES }>();
    let mut cache = Cache::with_capacity(entries.len());
    for entry in entries {
        let (stamp, rest) = entry.split_first_chunk()?;
        let (share, id) = rest.split_first_chunk()?;
        let id = Some(ObjectId(id.try_into().ok()?)).filter(|id| *id != ObjectId::default());
        let digest = Digest { share: u64::from_le_bytes(*share), id };
        cache.insert(Stamp(u64::from_le_bytes(*stamp)), digest);
    }
    Some(cache)
}
