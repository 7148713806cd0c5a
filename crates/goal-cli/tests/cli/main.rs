//! The `goal` binary, end to end, with scripted agents.

#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests fail by panicking")]

mod budgets;
mod config;
mod controls;
mod display;
mod generated;
mod harness;
mod hook;
mod hook_install;
mod interruptions;
mod journal;
mod list;
mod scripted;
mod suggestions;
mod supervision;
