//! The lock that says a host is attached, and that the system drops when the host dies.
//!
//! A host locks the lease file exclusively and a probe locks it shared for an instant, so probes
//! never take each other for a host.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::file::{acquired, sibling};
use crate::platform;

/// The file is opened close-on-exec, so no program that the host starts keeps the lease alive.
#[derive(Debug)]
pub struct Lease(File);

impl Lease {
    /// The lease on a journal, or on any other log.
    pub fn take(journal: &Path) -> Result<Self> {
        let path = lease_path(journal);
        let take = || {
            let file = platform::private_file().create(true).open(&path)?;
            while !acquired(file.try_lock())? {
                if has_host(&file)? {
                    return Ok(None);
                }
                // Only probes were in the way.
                sleep(Duration::from_micros(100));
            }
            Ok(Some(Self(file)))
        };
        take().map_err(Error::io("lock", &path))?.ok_or(Error::LeaseHeld)
    }

    /// Whether any process has taken it.
    pub fn is_held(journal: &Path) -> Result<bool> {
        let path = lease_path(journal);
        match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            file => file.and_then(|file| has_host(&file)).map_err(Error::io("lock", &path)),
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // Closing is not enough: a child between fork and exec shares the open file.
        let _ = self.0.unlock();
    }
}

fn lease_path(journal: &Path) -> PathBuf {
    sibling(journal, ".lease")
}

fn has_host(file: &File) -> io::Result<bool> {
    let free = acquired(file.try_lock_shared())?;
    if free {
        file.unlock()?;
    }
    Ok(!free)
}
