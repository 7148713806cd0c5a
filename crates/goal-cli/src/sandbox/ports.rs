//! Which of several sandboxes on one network has bound which port.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

/// Shared by the sandboxes of tasks that run side by side.
#[derive(Debug, Default)]
pub struct Ports(Arc<Mutex<Bindings>>);

/// By port, and then by owner, the inodes of the latest sockets.
type Bindings = BTreeMap<u16, BTreeMap<PathBuf, Vec<u64>>>;

/// What one task's sandbox knows of the ports.
#[derive(Clone, Debug)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux can act on it"))]
pub struct OwnPorts {
    all: Arc<Mutex<Bindings>>,
    owner: PathBuf,
}

impl Ports {
    /// For the task whose journal is `owner`.
    pub fn of(&self, owner: &Path) -> OwnPorts {
        OwnPorts { all: Arc::clone(&self.0), owner: owner.to_owned() }
    }
}

#[cfg(target_os = "linux")]
impl OwnPorts {
    /// `open` gives the sockets that listen on the port now. The others are forgotten in time.
    pub fn note_binding(&self, port: u16, socket: u64, open: impl FnOnce() -> Vec<u64>) {
        const KEPT: usize = 64;
        let mut all = self.all.lock();
        let sockets = all.entry(port).or_default().entry(self.owner.clone()).or_default();
        if sockets.len() >= KEPT {
            let open = open();
            sockets.retain(|socket| open.contains(socket));
        }
        sockets.push(socket);
    }

    /// The sockets that other tasks have bound to `port`.
    pub fn others_on(&self, port: u16) -> Vec<u64> {
        let all = self.all.lock();
        let others =
            all.get(&port).into_iter().flatten().filter(|(owner, _)| **owner != self.owner);
        others.flat_map(|(_, sockets)| sockets.iter().copied()).collect()
    }
}
