//! One module for each command or family of commands: its arguments, and what it does.

pub mod approve;
pub mod completions;
pub mod config;
pub mod control;
pub mod doctor;
pub mod draft;
pub mod journal;
pub mod list;
pub mod log;
pub mod run;
pub mod stats;
pub mod status;
pub mod turn;
