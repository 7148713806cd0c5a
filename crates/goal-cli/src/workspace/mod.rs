//! What a workspace holds: a fingerprint of all of it, its recorded states, and digests of its protected files.

mod by_products;
mod cache;
mod files;
mod fingerprint;
mod git;
mod ignores;
mod object_id;
mod own_output;
mod parallel;
mod pattern;
mod protect;
pub mod record;
#[cfg(test)]
#[cfg(unix)]
mod tests;
mod walk;
pub mod worktree;

pub use cache::changed_after;
pub use fingerprint::Fingerprinter;
pub use protect::{
    check_globs, covered_by, digest_matching, digest_paths, is_executable, list_matching,
};
