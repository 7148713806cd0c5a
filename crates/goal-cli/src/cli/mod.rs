//! The `goal` command: one module for each command or family of commands, with its arguments.

mod approve;
mod asking;
mod awake;
mod command_line;
mod completions;
mod config;
mod contract;
mod control;
mod demo;
mod detach;
mod diagnostics;
mod diff_options;
mod doctor;
mod draft;
mod drive;
mod exit;
mod help;
mod internal;
mod journal;
mod list;
mod log;
mod options;
mod parse;
mod plan;
mod prune;
mod record;
mod reference;
mod run;
mod stats;
mod status;
mod trust;
mod turn;
mod worker;

use std::process::ExitCode;

use clap::CommandFactory;

use self::exit::Exit;
use self::parse::{Cli, Command};
use crate::engine::channel;
use crate::error::{Error, Kind, OrLog, Result};
use crate::ops::context::{Context, FOR_AGENTS};
use crate::ops::error_file;
use crate::ops::target::Target;
use crate::{hook, mcp, ui};

/// Runs the `goal` command. It is no part of the library's interface.
pub fn main() -> ExitCode {
    let cli = Cli::read().unwrap_or_else(|error| hook::exit_on_bad_usage(&error));
    diagnostics::start();
    let exit = dispatch(cli.command, cli.target.clone()).unwrap_or_else(|error| {
        let error = cli.target.aim(error);
        if error.kind != Kind::ReaderGone {
            ui::report(&error);
        }
        if let Some(path) = &cli.error_file {
            error_file::write(path, &error).or_log("hand the error to the parent process");
        }
        error.kind.into()
    });
    exit.into()
}

fn dispatch(command: Command, target: Target) -> Result<Exit> {
    let context = || Context::new(target.clone(), ui::warn);
    if command.is_the_users() && channel::socket_of_runner().is_some() && context()?.is_shut_out() {
        return Err(Error::refused(
            "only the user may control or read Goals, and this is a Goal's sandbox",
        )
        .hint(FOR_AGENTS));
    }
    match command {
        Command::Run(command) => return command.run(&context()?),
        Command::Resume(command) => return command.run(&context()?),
        Command::Plan(command) => return command.run(&context()?),
        Command::Worker(command) => return command.run(&context()?),
        Command::Set(command) => command.run(&context()?),
        Command::Edit(command) => command.run(&context()?),
        Command::Pause(command) => command.run(&context()?),
        Command::Clear(command) => command.run(&context()?),
        Command::Budget(command) => command.run(&context()?),
        Command::Say(command) => command.run(&context()?),
        Command::Status(command) => command.run(&context()?),
        Command::Log(command) => command.run(&context()?),
        Command::Summary(command) => command.run(&context()?),
        Command::Diff(command) => command.run(&context()?),
        Command::Undo(command) => command.run(&context()?),
        Command::Redo(command) => command.run(&context()?),
        Command::Prune(command) => command.run(&context()?),
        Command::List(command) => command.run(&context()?),
        Command::Stats(command) => command.run(&context()?),
        Command::Journal(command) => command.run(&context()?),
        Command::Serve(command) => command.run(&context()?),
        Command::Draft(command) => command.run(&context()?),
        Command::Approve(command) => command.run(&context()?),
        Command::Propose(command) => command.run(&context()?),
        Command::Wait(command) => command.run(&context()?),
        Command::Report(command) => command.run(&context()?),
        Command::Mcp => mcp::serve(context()?),
        Command::Doctor(command) => return command.run(&context()?),
        Command::Trust(command) => command.run(&context()?),
        Command::Config(command) => command.run(&context()?),
        Command::Completions(command) => command.run(Cli::command()),
        Command::Hook(command) => command.run(target),
        Command::Demo => demo::run(),
        Command::Internal(command) => Ok(command.run(Cli::command)?),
    }?;
    Ok(Exit::Success)
}
