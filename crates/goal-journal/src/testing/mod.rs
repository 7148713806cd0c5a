//! What this project's own tests and `cargo xtask` need of the crate's insides: crash schedules on
//! a simulated disk, and the shapes of the stored types. No part of the stable API.

mod bulk;
pub(crate) mod disk;
mod random;
pub(crate) mod schedule;
pub(crate) mod shapes;
mod tracer;
mod workload;

pub use bulk::{append, write_journal};
pub use schedule::{Tally, run_schedule};
pub use shapes::StoredTypes;
pub use workload::Workload;
