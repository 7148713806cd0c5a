//! Finding and ending everything that descends from a child, in each platform's way.
//!
//! Each platform gives three types. A `Family` is a set of processes that can be ended, and that
//! can be described to the watchdog. A `Lineage` starts children and knows their families. A
//! `Trace` finds a lineage's processes again, however long after its owner's death.

mod detach;
#[cfg(unix)]
mod grace;
#[cfg(all(unix, not(target_os = "linux")))]
mod groups;
#[cfg(target_os = "linux")]
mod marks;
#[cfg(target_os = "linux")]
mod procfs;
#[cfg(all(unix, any(test, not(target_os = "linux"))))]
mod ps;
#[cfg(windows)]
mod trees;

pub use detach::{detach, outlive_terminal};
#[cfg(all(unix, not(target_os = "linux")))]
pub use groups::{Family, Lineage, Trace};
#[cfg(target_os = "linux")]
pub use marks::{Family, Lineage, Trace};
#[cfg(windows)]
pub use trees::{Family, Lineage, Trace};
