//! Telling that a journal has not changed, without opening it.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The coarsest tick of a file system's clock that counts fractions of a second.
const FINE_TICK: Duration = Duration::from_millis(20);
/// The coarsest tick of a file system's clock that counts only whole seconds.
const COARSE_TICK: Duration = Duration::from_secs(2);

/// A file's times and length. `modified` is `None` if the file system does not report it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Stamp {
    modified: Option<SystemTime>,
    created: Option<SystemTime>,
    len: u64,
}

impl Stamp {
    /// `None` if there is no such file.
    pub(super) fn of(path: &Path) -> Option<Self> {
        match fs::metadata(path) {
            Ok(metadata) => Some(Self {
                modified: metadata.modified().ok(),
                created: metadata.created().ok(),
                len: metadata.len(),
            }),
            Err(error) => (error.kind() != ErrorKind::NotFound).then(Self::default),
        }
    }

    /// The stamp as it is stored and compared.
    pub(super) fn bytes(self) -> Vec<u8> {
        let nanos = |time| since_epoch(time).as_nanos().to_le_bytes();
        [&nanos(self.modified)[..], &nanos(self.created), &self.len.to_le_bytes()].concat()
    }

    /// Whether any write from now on would change the stamp. Most commits leave the length as it
    /// is, so one in the same tick as the last would go unseen; a short tick is waited out.
    pub(super) fn settle(self) -> bool {
        let Some(modified) = self.modified else { return false };
        let age = modified.elapsed();
        if since_epoch(self.modified).subsec_nanos() == 0 {
            return age.is_ok_and(|age| age > COARSE_TICK);
        }
        let Ok(age) = age else { return false };
        sleep(FINE_TICK.saturating_sub(age));
        true
    }
}

fn since_epoch(time: Option<SystemTime>) -> Duration {
    time.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default()
}
