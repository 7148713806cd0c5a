//! What a workspace holds: a fingerprint of all of it, and digests of its protected files.

mod by_products;
mod cache;
mod files;
mod fingerprint;
mod ignores;
mod own_output;
mod protect;
#[cfg(test)]
#[cfg(unix)]
mod tests;

pub use fingerprint::Fingerprinter;
pub use protect::{check_globs, digest_matching, digest_paths};
