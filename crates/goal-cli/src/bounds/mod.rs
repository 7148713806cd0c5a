//! The bounds of a Goal's children: one sandbox for a run, and a policy for each role in it.

mod allowances;
mod caches;
mod checkout;
pub mod guard;
mod hidden_checks;
mod keys;
mod policies;
mod run;

pub use self::policies::{Ground, Role};
pub use self::run::{Bounds, Terms, clean_up_after_runner, require_sandbox};
