//! `goal hook`: drives a Goal from inside an interactive agent, one Stop event at a time.

mod background;

mod install;
mod locate;
mod protocol;
mod review;
mod stop;

use goal_core::Command;
use goal_core::facts::Fact;

use crate::error::{Error, Result};
use crate::ops::context::Context;
use crate::ops::target::Target;
use crate::ui;

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub enum Hook {
    /// Add the Stop hook to an agent's settings, and keep the rest as it is
    Install(install::Install),
    /// For the agent: end its turn, verify, and answer with the next prompt if there is one
    Stop,
    /// Free the Goal from its conversation, so that the next one to stop takes it over
    Unbind,
}

impl Hook {
    pub fn run(self, target: Target) -> Result {
        match self {
            Self::Install(install) => install.run(target),
            Self::Stop => {
                // Whatever goes wrong, the agent may stop and its user is told why.
                let reply =
                    protocol::Request::read().and_then(|request| stop::run(target, &request));
                reply.unwrap_or_else(|error| protocol::Reply::failure(&error)).send();
                Ok(())
            }
            Self::Unbind => unbind(&Context::new(target, ui::warn)?),
        }
    }
}

/// Exits as clap does, except for `hook stop`: to an agent, exit code 2 means that it may not stop.
pub fn exit_on_bad_usage(error: &clap::Error) -> ! {
    let arguments: Vec<_> = std::env::args_os().collect();
    if error.use_stderr() && arguments.array_windows().any(|pair| pair == &["hook", "stop"]) {
        let cause = error.to_string();
        let cause = cause.lines().next().unwrap_or_default().trim_start_matches("error: ");
        protocol::Reply::failure(&Error::usage(cause)).send();
        std::process::exit(0);
    }
    error.exit()
}

fn unbind(context: &Context) -> Result {
    let mut current = context.controlled()?;
    current.store.take_lease()?;
    let forget = Command::set_fact(current.goal.id(), Fact::Hook(None));
    // The work that the conversation is waiting for reports to no other.
    let turn = current.goal.hook().and_then(|binding| binding.turn.as_ref());
    let end_wait = turn.is_some_and(|turn| turn.awaits_report).then(Command::end_wait);
    current.store.dispatch_all([forget, Command::detach()].into_iter().chain(end_wait))?;
    ui::print("The next conversation to stop in this workspace takes the Goal over.")
}
