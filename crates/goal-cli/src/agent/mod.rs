//! The agents that a runner can drive.

pub mod driver;
pub mod exec;
