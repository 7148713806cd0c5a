//! Holds today's code to the last release, which is built from git history.

mod command_line;
mod json;
mod live;
mod newer;
mod output;
mod released;
mod routes;
mod sandbox;
mod scripted;
mod settings;
mod stored;

use anyhow::{Context, Result, ensure};

use self::released::Builds;
pub use self::released::{optimised_release, release};
use self::sandbox::Sandbox;

/// Check that what the last release stored, and programs written against it, still work
#[derive(clap::Args)]
pub struct Compat {
    /// Run only the checks whose name contains this
    only: Option<String>,
}

type Check = fn(&Builds, &Sandbox) -> Result<()>;

const CHECKS: &[(&str, Check)] = &[
    ("stored: a Goal that never ran", stored::never_run),
    ("stored: an active Goal whose runner was killed", stored::active),
    ("stored: a paused Goal with a message", stored::paused),
    ("stored: a spent budget and a hand-off", stored::out_of_budget),
    ("stored: a waiting Goal", stored::waiting),
    ("stored: a Goal bound to a hook", stored::hook_bound),
    ("stored: a complete Goal", stored::complete),
    ("stored: protected files", stored::protected_files),
    ("stored: an export", stored::export),
    ("stored: the index", stored::index),
    ("api: the release's command and examples compile", |builds, _| builds.check_dependents()),
    ("surface: commands, flags and their values", command_line::still_parses),
    ("surface: settings, variables and defaults", settings::still_apply),
    ("surface: JSON schemas", output::schemas),
    ("surface: exit codes and JSON output", output::commands),
    ("surface: MCP tools", output::tools),
    ("surface: routes", routes::still_answer),
    ("newer: the release refuses a newer journal", newer::journal),
    ("newer: the release refuses a newer export", newer::export),
    ("newer: the two share an index", newer::index),
    ("newer: the release goes on with a Goal that uses nothing new", newer::nothing_new),
    ("upgrade: a released runner is steered to the end", live::finishes),
    ("upgrade: a released runner is paused and replaced", live::hands_over),
    (
        "upgrade: a released runner that cannot take new options loses nothing",
        live::takes_new_options,
    ),
];

impl Compat {
    pub fn run(self) -> Result<()> {
        let only = self.only.unwrap_or_default();
        let chosen: Vec<_> = CHECKS.iter().filter(|(name, _)| name.contains(&only)).collect();
        ensure!(!chosen.is_empty(), "no check has {only:?} in its name");
        let builds = Builds::make()?;
        let mut failed = 0;
        for (name, check) in &chosen {
            let sandbox = Sandbox::new()?;
            let outcome = check(&builds, &sandbox);
            match outcome.with_context(|| format!("see {}", sandbox.keep().display())) {
                Ok(()) => println!("ok      {name}"),
                Err(error) => {
                    failed += 1;
                    println!("FAILED  {name}: {error:#}");
                }
            }
        }
        println!("{} passed, {failed} failed", chosen.len() - failed);
        ensure!(failed == 0, "today's code breaks a promise of the release");
        Ok(())
    }
}
