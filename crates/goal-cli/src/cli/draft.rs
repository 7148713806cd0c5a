//! `goal draft`: the agent turns an intent into an objective and a command line.

use goal_core::text;
use goal_settings::{Key, Layer};

use super::asking::ask_for_draft;
use super::options::Flags;
use crate::error::{Error, Result};
use crate::ops::configure;
use crate::ops::context::Context;
use crate::ops::target::shell_word;
use crate::ui;

const INSTRUCTIONS: &str = "\
Look through this workspace, changing nothing, and write an objective that a coding agent can work \
on alone for hours. Reply with nothing but these lines, each starting with its label:

Outcome: what will be true at the end
Done when: what proves it, as facts that can be checked
Must not: what may not be changed or done on the way
On block: what to do when stuck
Check: a shell command that must pass
Protect: a glob of files that must stay unchanged, such as the tests that define success
Budget: a flag and its value

Give Check, Protect and Budget once for each, or not at all. Name only commands that you found in \
this workspace's build files, scripts or documentation. Give a Budget only if the intent states a \
limit, as one of --max-tokens N, --max-turns N, --max-minutes N or --max-cost USD, and mention no \
limit on any other line.

The user's intent:";

#[derive(Debug, clap::Args)]
pub struct Draft {
    /// What you want, in your own words
    intent: String,
    #[command(flatten)]
    flags: Flags,
}

impl Draft {
    pub fn run(self, context: &Context) -> Result {
        if self.intent.trim().is_empty() {
            return Err(Error::usage("the intent is empty").hint("say what you want in a sentence"));
        }
        let place = context.here()?;
        let config = configure::with_agent(context, &place, None, &self.flags.layer()?)?;
        let prompt = format!("{INSTRUCTIONS}\n{}\n", text::fenced("intent", &self.intent));
        let (objective, suggested) = read_draft(&ask_for_draft(&config, prompt)?);
        if objective.is_empty() {
            return Err(
                Error::failure("the agent's draft is empty").hint("try again with more detail")
            );
        }
        let given = self.flags.given;
        let suggested =
            suggested.into_iter().filter(|(key, _)| given.iter().all(|(own, _)| own != key));
        let flags: Vec<(Key, String)> = suggested.chain(given.iter().cloned()).collect();
        ui::print_aside(format!(
            "\n{objective}\n\nThe agent chose the commands below. Read them, then run:\n"
        ));
        ui::print(context.command(&run_line(&objective, &flags)))
    }
}

/// Takes the lines that are options out of the agent's reply. The rest is the objective.
fn read_draft(reply: &str) -> (String, Vec<(Key, String)>) {
    let mut objective = Vec::new();
    let mut flags = Vec::new();
    for line in reply.lines().filter(|line| !line.starts_with("```")) {
        let (label, value) = line.split_once(':').unwrap_or_default();
        let value = value.trim().strip_prefix("**").unwrap_or(value).trim();
        let value =
            value.strip_prefix('`').and_then(|code| code.strip_suffix('`')).unwrap_or(value);
        let flag = match label.trim_matches(['*', '-', ' ']).to_lowercase().as_str() {
            "check" => Some((Key::Checks, value)),
            "protect" => Some((Key::Protect, value)),
            "budget" => budget_flag(value),
            _ => {
                objective.push(line);
                continue;
            }
        };
        let usable = |(key, value): &(Key, &str)| {
            !matches!(value.to_lowercase().as_str(), "" | "none")
                && Layer::new().set_text(*key, value).is_ok()
        };
        flags.extend(flag.filter(usable).map(|(key, value)| (key, value.to_owned())));
    }
    (objective.join("\n").trim().to_owned(), flags)
}

fn budget_flag(words: &str) -> Option<(Key, &str)> {
    let (flag, value) = words.strip_prefix("--")?.split_once([' ', '='])?;
    let key = Key::ALL.iter().find(|key| key.budget().is_some() && key.flag() == Some(flag))?;
    // An agent may suggest a limit, but not the lack of one.
    Some((*key, value.trim())).filter(|(_, value)| !value.starts_with('-'))
}

fn run_line(objective: &str, flags: &[(Key, String)]) -> String {
    // A leading dash would make it a flag.
    let mut words = vec!["run".to_owned(), shell_word(objective.trim_start_matches(['-', ' ']))];
    let mut agent_args = Vec::new();
    for (key, value) in flags {
        match key.flag() {
            Some(flag) if value.starts_with('-') || *key == Key::Fresh => {
                words.push(format!("--{flag}={}", shell_word(value)));
            }
            Some(flag) => words.push(format!("--{flag} {}", shell_word(value))),
            None => agent_args.push(shell_word(value)),
        }
    }
    if !agent_args.is_empty() {
        words.push(format!("-- {}", agent_args.join(" ")));
    }
    words.join(" ")
}
