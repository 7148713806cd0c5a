//! Plans, for people.

mod live;
mod preview;
pub mod status;
mod worker;

pub use self::live::PlanDisplay;
pub use self::preview::{preview, reading};
pub use self::status::{dependents, rows, status};
pub use self::worker::WorkerLog;
