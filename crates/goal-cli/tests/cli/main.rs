//! The `goal` binary, end to end, with scripted agents.

#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests fail by panicking")]

mod acp;
mod budgets;
mod config;
mod controls;
mod display;
mod doctor;
mod generated;
mod harness;
mod hook;
mod hook_install;
mod interruptions;
mod journal;
mod list;
mod mcp;
mod scripted;
mod suggestions;
mod supervision;
