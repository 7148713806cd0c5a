//! Windows: a family is the tree under a living child. What outlives its parent is out of reach.

use std::io;
use std::process::{self, Command, Stdio};
use std::sync::{Arc, Weak};

use serde::{Deserialize, Serialize};

use super::detach::detach;
use crate::error::OrLog;

/// The id of each child is known for as long as its `Child` is: after that it may be reused.
pub struct Lineage(Vec<Weak<u32>>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Family {
    roots: Vec<Arc<u32>>,
}

/// Nothing tells an id here from a stranger's that came later, so no process is found again.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trace;

impl Trace {
    pub fn orphans(&self) -> Option<Family> {
        None
    }
}

impl Lineage {
    pub fn new() -> io::Result<Self> {
        Ok(Self(Vec::new()))
    }

    pub fn spawn(&mut self, command: &mut Command) -> io::Result<(process::Child, Family)> {
        detach(command);
        let child = command.spawn()?;
        let root = Arc::new(child.id());
        self.0.push(Arc::downgrade(&root));
        Ok((child, Family { roots: vec![root] }))
    }

    pub fn trace(&self) -> Trace {
        Trace
    }

    pub fn everyone(&mut self) -> Family {
        self.0.retain(|root| root.strong_count() > 0);
        Family { roots: self.0.iter().filter_map(Weak::upgrade).map(|id| Arc::new(*id)).collect() }
    }
}

impl Family {
    /// A process can leave its family unseen here, so that is never certain.
    pub const fn is_gone(&self) -> bool {
        false
    }

    pub fn end(&self) {
        for root in &self.roots {
            let mut taskkill = Command::new("taskkill");
            taskkill.args(["/T", "/F", "/PID", &root.to_string()]);
            taskkill.stdout(Stdio::null()).stderr(Stdio::null()).status().or_log("run taskkill");
        }
    }
}
