//! Knows a project's tests, and what decides how they run, from its code.

mod build_file;
mod digest;
mod examples;
mod manifest;
mod roles;
mod rust;
mod scripts;
mod split;
mod survey;
#[cfg(test)]
mod tests;

pub use self::digest::digest_of_tests;
pub use self::roles::Role;
pub use self::scripts::scripts_behind;
pub use self::split::{Side, Version};
pub use self::survey::{Conventions, Survey};

/// A longer file is a test or code as a whole, by its name alone.
pub const MAX_SOURCE_BYTES: u64 = 2 << 20;
