//! What a workspace holds: a fingerprint of all of it, its recorded states, and digests of its protected files.

mod cache;
mod classifier;
mod files;
mod fingerprint;
pub mod git;
mod git_setup;
mod ignores;
mod listing;
mod local_files;
#[cfg(all(unix, any(test, not(target_os = "linux"))))]
mod lsof;
mod mode;
mod names;
mod object_id;
mod own_output;
mod parallel;
mod pattern;
mod protect;
pub mod record;
#[cfg(test)]
#[cfg(unix)]
mod tests;
mod trace;
mod tracked;
mod walk;
pub mod worktree;
mod writing;

pub use cache::changed_after;
pub use files::{all_within, is_executable, is_same_entry, open_regular};
pub use fingerprint::Fingerprinter;
pub use git::REPOSITORY_VARIABLES;
pub use git_setup::{GitSetup, git_settings_in};
pub use local_files::env_files;
pub use own_output::lands_in;
pub use protect::{check_globs, covered_by, digest_matching, digest_paths, list_matching};
pub use writing::{copy_entry, create_private_folder, remove, write_atomically, write_durably};
