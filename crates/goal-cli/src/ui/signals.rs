//! Ctrl-C and SIGTERM, as a shutdown.

use std::sync::Arc;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::engine::{Cause, Shutdown};
use crate::error::Result;

/// Once the pause is recorded, a second signal ends the process at once.
pub fn listen() -> Result<Shutdown> {
    let shutdown = Shutdown::new();
    for (signal, cause) in [(SIGINT, Cause::User), (SIGTERM, Cause::Host)] {
        flag::register_conditional_shutdown(signal, 128 + signal, Arc::clone(&shutdown.is_safe))?;
        flag::register_usize(signal, Arc::clone(&shutdown.cause), cause as usize)?;
    }
    Ok(shutdown)
}
