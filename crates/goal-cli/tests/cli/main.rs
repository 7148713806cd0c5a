//! The `goal` binary, end to end, with scripted agents.

#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests fail by panicking")]

mod budgets;
mod config;
mod generated;
mod harness;
mod journal;
mod list;
mod scripted;
