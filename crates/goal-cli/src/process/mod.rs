//! Child processes: starting them, reading them in bounded memory, and leaving none behind.

mod cancel;
mod capture;
mod child;
mod clipped;
pub mod clock;
mod family;
mod lines;
pub mod open_files;
mod output;
mod record;
mod registry;
mod shell;
mod supervisor;
#[cfg(test)]
#[cfg(unix)]
mod tests;
pub mod watchdog;

pub use cancel::{Cancel, Subscription};
pub use capture::{Captured, Stream, capture, capture_watching};
pub use child::{Child, Exit};
pub use clipped::Clipped;
pub use family::{detach, outlive_terminal};
pub use lines::{Line, Lines};
pub use shell::shell;
pub use supervisor::{Errand, Supervisor};
