//! The rules, through the public API and on a virtual clock.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests fail by panicking")]

mod conformance;
mod replay;
