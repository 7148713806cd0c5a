//! The engine of `goal`, for a Rust host: it drives Claude Code, Codex, Qwen Code, Gemini CLI,
//! opencode, any command or an [`Agent`] of your own under a Goal, runs the checks, and leaves no
//! process behind.
//!
//! Give an [`Engine`] a store and a [`Config`], and [`run`](Engine::run) it. It never prints,
//! looks for a home folder, installs a signal handler or exits. With `default-features = false`
//! the `goal` command is left out, and with it everything for a terminal or a browser.
//!
//! `examples/run_agent.rs` is a whole host.

// The command alone uses parts of the lower layers; the build with every feature finds what nothing uses.
#![cfg_attr(not(feature = "fleet"), allow(dead_code, unused_imports))]

mod agent;
mod bounds;
mod engine;
mod error;
mod process;
mod sandbox;
mod secrets;
mod verify;
mod workspace;

#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "fleet")]
mod fleet;
#[cfg(feature = "cli")]
mod home;
#[cfg(feature = "cli")]
mod hook;
#[cfg(feature = "cli")]
mod mcp;
#[cfg(feature = "cli")]
mod ops;
#[cfg(feature = "cli")]
mod plan;
#[cfg(feature = "cli")]
mod serve;
#[cfg(feature = "cli")]
mod ui;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main;
pub use engine::{Agent, AgentTurn, Config, Engine, Event, Shutdown};
pub use error::Error;
