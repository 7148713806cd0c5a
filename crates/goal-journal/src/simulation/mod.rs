//! Crash schedules on a simulated disk, for this project's own tests and `cargo xtask crash`.
//! No part of the stable API.

pub(crate) mod disk;
pub(crate) mod random;
pub(crate) mod schedule;
pub(crate) mod workload;

pub use schedule::{Tally, run_schedule};
pub use workload::Workload;
