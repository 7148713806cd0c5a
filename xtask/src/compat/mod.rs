//! Holds today's code to every release, each of which is built from git history.
//!
//! A release's `goal` only makes data or shows what it printed. It is never given newer data.

mod command_line;
mod examples;
mod json;
mod output;
mod records;
mod released;
mod routes;
mod sandbox;
mod scripted;
mod settings;
mod stored;
mod worktrees;

use anyhow::{Context, Result, ensure};

use self::released::Release::{First, Second};
use self::released::{Builds, Release};
pub use self::released::{optimised_release, release};
use self::sandbox::Sandbox;

/// Check that what each release stored still opens, and that what it documented still works
#[derive(clap::Args)]
pub struct Compat {
    /// Run only the checks whose name, or whose release's commit, contains this
    only: Option<String>,
}

type Check = fn(&Builds, &Sandbox) -> Result<()>;

/// Each check has a name, and the earliest release that it applies to.
const CHECKS: &[(&str, Release, Check)] = &[
    ("stored: a Goal that never ran", First, stored::never_run),
    ("stored: an active Goal whose runner was killed", First, stored::active),
    ("stored: a paused Goal with a message", First, stored::paused),
    ("stored: a spent budget and a hand-off", First, stored::out_of_budget),
    ("stored: a waiting Goal", First, stored::waiting),
    ("stored: a Goal bound to a hook", First, stored::hook_bound),
    ("stored: a complete Goal", First, stored::complete),
    ("stored: protected files", First, stored::protected_files),
    ("stored: frozen files", Second, stored::frozen_files),
    ("stored: the conversation of a named agent", First, stored::named_conversation),
    ("stored: the conversation of an ACP program", First, stored::acp_conversation),
    ("stored: an --on-stop that is owed", First, stored::owed_on_stop),
    ("stored: an export", First, stored::export),
    ("stored: the index", First, stored::index),
    ("stored: a record", Second, records::in_place),
    ("stored: a finished Goal in a worktree", Second, worktrees::finished),
    ("stored: a paused Goal in a worktree", Second, worktrees::paused),
    ("stored: a half-run plan", Second, worktrees::half_run_plan),
    ("documented: example hosts", First, examples::still_run),
    ("documented: commands, flags and their values", First, command_line::still_parses),
    ("documented: settings, variables and defaults", First, settings::still_apply),
    ("documented: JSON schemas", First, output::schemas),
    ("documented: exit codes and JSON output", First, output::commands),
    ("documented: the JSON of plans and records", Second, output::plans_and_records),
    ("documented: MCP tools", First, output::tools),
    ("documented: routes", First, routes::still_answer),
    ("documented: the routes of plans and records", Second, routes::plans_and_records),
];

impl Compat {
    pub fn run(self) -> Result<()> {
        let only = self.only.unwrap_or_default();
        let mut passed = 0;
        let mut failed = 0;
        for release in Release::ALL {
            let builds = Builds::make(release)?;
            for (name, since, check) in CHECKS {
                let name = format!("{release} {name}");
                if release < *since || !name.contains(&only) {
                    continue;
                }
                let sandbox = Sandbox::new(release != Release::First)?;
                let outcome = check(&builds, &sandbox);
                match outcome.with_context(|| format!("see {}", sandbox.keep().display())) {
                    Ok(()) => {
                        passed += 1;
                        println!("ok      {name}");
                    }
                    Err(error) => {
                        failed += 1;
                        println!("FAILED  {name}: {error:#}");
                    }
                }
            }
        }
        ensure!(passed + failed > 0, "no check has {only:?} in its name");
        println!("{passed} passed, {failed} failed");
        ensure!(failed == 0, "today's code breaks a promise of a release");
        Ok(())
    }
}
