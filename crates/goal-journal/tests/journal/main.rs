//! The public API on real files.

// Clippy takes only `#[test]` functions for tests, not their helpers.
#![allow(clippy::unwrap_used, clippy::panic)]

mod examples;
#[cfg(feature = "index")]
mod index;
mod processes;
mod repair;
mod store;
mod support;
mod transfer;
