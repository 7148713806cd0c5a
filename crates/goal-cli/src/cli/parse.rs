//! The command line: every command and its arguments.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};

use super::exit::Exit;
use super::internal::Internal;
use super::prune::Prune;
use super::record::{Diff, Redo, Summary, Undo};
use super::{
    approve, completions, config, control, demo, doctor, draft, help, journal, list, log, plan,
    run, stats, status, trust, turn, worker,
};
use crate::hook::Hook;
use crate::ops::target::Target;
use crate::serve::Serve;

/// Keeps a coding agent going until the work is verified, and stops it, with a hand-off and a
/// reason, at a budget or when it gets nowhere.
#[derive(Debug, Parser)]
#[command(name = "goal", version, after_help = format!("Examples:\n  goal demo\n  {}", demo::EXAMPLE), max_term_width = help::WIDTH)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub target: Target,
    /// For the `goal` that started this one: write an error to FILE too, as JSON
    #[arg(long, value_name = "FILE", hide = true)]
    pub error_file: Option<std::path::PathBuf>,
}

// Deferred, as most families of commands are: building arguments is much of `goal status`.
#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Create a Goal and drive it until it stops; with no objective, go on with the active one
    #[command(after_help = Exit::help())]
    Run(run::Run),
    /// Resume a stopped Goal and drive it; each spent budget is granted again
    #[command(after_help = Exit::help())]
    Resume(run::Resume),
    /// Work through a list of tasks, each verified and landed on one branch
    #[command(subcommand, after_help = help::PLAN_EXAMPLE)]
    Plan(plan::Plan),
    /// Lend this machine to the plans that are sent to a queue
    Worker(worker::Worker),
    /// Create a Goal for `run` or a hook to drive; with no objective, change its options
    Set(run::Set),
    /// Change the objective; what was spent stays spent
    Edit(control::Edit),
    /// Pause the Goal and cancel its turn
    Pause(control::Pause),
    /// Remove the Goal; its history stays in the journal
    Clear(control::Clear),
    /// Set new ceilings, which count all that is spent so far; with no flag, show them
    Budget(control::Budget),
    /// Send the agent a message, into its running turn if it can take one
    Say(control::Say),
    /// Show the Goal, what it has spent, and what to do next
    Status(status::Status),
    /// Show what has happened in the workspace's Goals, event by event
    Log(log::Log),
    /// Report on the Goal's work, as Markdown for a pull request
    Summary(Summary),
    /// Show what the Goal has changed, as a patch
    Diff(Diff),
    /// Take back the last turn's changes to the files
    Undo(Undo),
    /// Return the files to how they were before the last undo
    Redo(Redo),
    /// List the present and past Goals of every workspace
    List(list::List),
    /// Add up how Goals ended and what they spent
    Stats(stats::Stats),
    /// See and steer every Goal from a browser
    Serve(Serve),
    /// Have the agent write an objective and find its checks, changing nothing
    Draft(draft::Draft),
    /// Show the Goal that the agent suggested, and accept it
    Approve(approve::Approve),
    /// Drive the Goal from inside an interactive Claude Code, Codex or Qwen Code
    #[command(subcommand)]
    Hook(Hook),
    /// Claim that the Goal is complete or blocked
    Propose(turn::Propose),
    /// Put off the next turn while a long job runs
    Wait(turn::Wait),
    /// Add to this turn's tokens, cost or progress
    Report(turn::Report),
    /// Serve the Goal's tools over MCP, on stdio
    Mcp,
    /// Find, check, repair, export or import the workspace's history
    #[command(subcommand)]
    Journal(journal::Journal),
    /// Free the states, worktrees and set-aside files of old Goals, in every workspace
    Prune(Prune),
    /// Show which agents are installed, and check the settings and the journal
    Doctor(doctor::Doctor),
    /// Show and change settings, which give lasting values to the options of `run`
    #[command(subcommand)]
    Config(config::Config),
    /// Show the commands and allowances in .goal/settings.json, and accept them
    Trust(trust::Trust),
    /// Print a script that makes a shell complete commands, flags and settings
    Completions(completions::Completions),
    /// Watch a scripted agent go through a Goal; needs no agent and no key
    Demo,
    #[command(subcommand, hide = true)]
    Internal(Internal),
}

/// Keeps text such as `- fix the build` from being read as a flag, by a blank that the rules trim
/// again. Letting arguments start with a dash would also make an objective of every mistyped flag.
fn shield_prose(argument: OsString) -> OsString {
    let is_prose = |text: &&str| {
        text.starts_with('-') && text.chars().take_while(|c| *c != '=').any(char::is_whitespace)
    };
    argument.to_str().filter(is_prose).map(|text| format!(" {text}").into()).unwrap_or(argument)
}

impl Cli {
    pub fn read() -> Result<Self, clap::Error> {
        Self::try_parse().or_else(|error| {
            use ErrorKind::{DisplayHelp, DisplayHelpOnMissingArgumentOrSubcommand};
            if matches!(error.kind(), DisplayHelp | DisplayHelpOnMissingArgumentOrSubcommand) {
                let grouped = help::with_grouped_commands(Self::command());
                return Err(grouped.try_get_matches().err().unwrap_or(error));
            }
            if error.kind() != ErrorKind::UnknownArgument {
                return Err(error);
            }
            let arguments: Vec<OsString> = std::env::args_os().collect();
            let own = arguments.iter().take_while(|argument| *argument != "--").count();
            let (own, agents) = arguments.split_at(own);
            Self::try_parse_from(own.iter().cloned().map(shield_prose).chain(agents.to_vec()))
        })
    }
}

impl Command {
    /// Whether it needs `goal`'s home, which a sandbox hides.
    pub fn is_the_users(&self) -> bool {
        !matches!(
            self,
            Self::Status(_)
                | Self::Propose(_)
                | Self::Wait(_)
                | Self::Report(_)
                | Self::Mcp
                | Self::Hook(_)
                | Self::Completions(_)
                | Self::Demo
                | Self::Internal(_)
        )
    }
}
