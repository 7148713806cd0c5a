//! The `goal` command: the first host of `goal-core`. It holds no rule of its own.

#[expect(dead_code, reason = "the engine does not steer yet")]
mod agent;
mod catalog;
mod cli;
mod commands;
mod configure;
mod context;
mod contract;
mod demo;
mod display;
mod error;
mod exit;
mod home;
mod hook;
mod internal;
mod mcp;
mod options;
mod process;
mod reference;
mod runner;
mod serve;
mod turn_env;
mod verify;
mod workspace;

use std::process::ExitCode;

fn main() -> ExitCode {
    let cli = cli::Cli::read().unwrap_or_else(|error| hook::exit_on_bad_usage(&error));
    let exit = cli.run().unwrap_or_else(|error| {
        if error.exit != exit::Exit::Success {
            display::report(&error);
        }
        error.exit
    });
    exit.into()
}
