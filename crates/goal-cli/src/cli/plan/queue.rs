//! The flags that put a plan on a fleet.

use crate::error::{Error, Result};
use crate::home::Name;
use crate::ops::target::Fleet;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Queue {
    /// The plan runs on the workers of this queue, and not on this machine
    #[arg(long, value_name = "NAME")]
    queue: Option<Name>,
    /// The git remote through which its code travels [default: origin]
    #[arg(long, value_name = "NAME", requires = "queue")]
    remote: Option<String>,
}

impl Queue {
    /// `None` for a plan on this machine.
    pub fn fleet(&self) -> Result<Option<Fleet>> {
        let Some(queue) = self.queue.clone() else { return Ok(None) };
        require_feature()?;
        let remote = self.remote.clone().unwrap_or_else(|| Fleet::USUAL_REMOTE.to_owned());
        Ok(Some(Fleet { queue, remote }))
    }
}

pub fn require_feature() -> Result {
    if cfg!(feature = "fleet") {
        return Ok(());
    }
    Err(Error::usage("this `goal` was built without fleets")
        .hint("install it with `cargo install --locked --path crates/goal-cli --features fleet`"))
}
