//! `goal plan draft`: the agent turns words or any file into a plan with checks.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use goal_core::text;
use goal_settings::Key;

use crate::cli::asking::ask_for_draft;
use crate::cli::options::{Flags, read_text};
use crate::engine::Config;
use crate::error::{Error, Result};
use crate::home::Name;
use crate::ops::configure;
use crate::ops::context::Context;
use crate::ops::target::shell_word;
use crate::plan::file::{self, Entry};
use crate::ui::{self, warn};

const NAME_BYTES: usize = 30;
const INSTRUCTIONS: &str = "\
Look through this workspace, changing nothing, and write a plan for the work below. Coding agents \
will carry out its tasks unattended, side by side, each seeing only the opening text and its own \
task. Reply with nothing but the plan, in Markdown of this form:

# A title for the whole change
What every task must know.

## a-short-name
after: the names of the tasks that must be done first, with commas between them
until: a shell command that fails now, and passes once the task is done
check: a shell command that must still pass then
What to do, where, and how to tell that it is done.

Make each task one change that a person can review by itself. Give each an `until` or a `check`, and \
leave out a line that you have no use for. Use only tools that you found in this workspace's build \
files, scripts or documentation, and no command that waits for input. Leave out work that is done \
already, and use `##` for nothing but tasks.

The work, as the user gave it:";

#[derive(Debug, clap::Args)]
pub struct Draft {
    /// What you want in your own words, or a file that says it; `-` is stdin
    #[arg(value_name = "WORDS|FILE")]
    source: String,
    #[command(flatten)]
    flags: Flags,
}

impl Draft {
    pub fn run(self, context: &Context) -> Result {
        let place = context.here()?;
        let (work, name) = self.read_source(&place.workspace)?;
        if work.trim().is_empty() {
            return Err(Error::usage("there is nothing to make a plan of")
                .hint("say what you want in a sentence"));
        }
        let config = configure::with_agent(context, &place, None, &self.flags.layer()?)?;
        let plan = draft(&config, &config.secrets.masked(&work))?;
        ui::print(&plan)?;
        if is_redirected_to_file() {
            ui::print_aside(
                "The agent chose the commands in this plan. Read them before you run it.",
            );
            return Ok(());
        }
        let file = save(&place.workspace, &name, &plan)?;
        let run = context.command(&format!("plan run {}", shell_word(&file)));
        ui::print_aside(format!(
            "\nThis is saved as {file}. The agent chose its commands. Read them, then run:\n{run}"
        ));
        Ok(())
    }

    /// The work, and a name for its plan.
    fn read_source(&self, workspace: &Path) -> Result<(String, String)> {
        let named_after = |words: &str| {
            Name::from_words(words, NAME_BYTES)
                .map_or_else(|| "plan".to_owned(), |it| it.to_string())
        };
        if self.source == "-" {
            return Ok((read_text(Path::new("-"))?, named_after("")));
        }
        let paths = [workspace.join(&self.source), PathBuf::from(&self.source)];
        let looks_like_path =
            !self.source.contains(char::is_whitespace) && self.source.contains(['.', '/']);
        match paths.iter().find(|path| path.is_file()).or(looks_like_path.then_some(&paths[1])) {
            Some(file) => {
                let stem = file.file_stem().unwrap_or_default().to_string_lossy();
                Ok((read_text(file)?, named_after(&format!("{stem} plan"))))
            }
            None => Ok((self.source.clone(), named_after(&self.source))),
        }
    }
}

/// The agent gets one chance to mend a plan that has a flaw.
fn draft(config: &Config, work: &str) -> Result<String> {
    let prompt = format!("{INSTRUCTIONS}\n{}\n", text::fenced("work", work));
    let first = unwrapped(&ask_for_draft(config, prompt.clone())?);
    let Some(flaw) = flaw_in(&first) else { return Ok(first) };
    let again = format!(
        "{prompt}\nThis draft cannot be used, since {flaw}. Write it again.\n{}\n",
        text::fenced("draft", &first)
    );
    let second = unwrapped(&ask_for_draft(config, again)?);
    match (flaw_in(&second), file::parse_as_sections(&second)) {
        (Some(flaw), Err(_)) => {
            return Err(Error::failure(format!("the agent's draft is no plan: {flaw}"))
                .hint("try again with more detail"));
        }
        (flaw, _) => flaw.into_iter().for_each(warn),
    }
    Ok(second)
}

fn flaw_in(plan: &str) -> Option<String> {
    let plan = match file::parse_as_sections(plan) {
        Ok(plan) => plan,
        Err(remark) => return Some(remark.text),
    };
    let has_check = |task: &&Entry| {
        task.options.iter().any(|(_, key, _)| matches!(key, Key::Until | Key::Checks))
    };
    let unchecked = plan.tasks.iter().find(|task| plan.checks.is_empty() && !has_check(task))?;
    Some(format!("the task {} has no check", unchecked.name))
}

/// The plan in a reply, without the fence or the greeting that a model may put around it.
fn unwrapped(reply: &str) -> String {
    let lines: Vec<&str> = reply.lines().collect();
    let start = lines.iter().position(|line| line.starts_with('#')).unwrap_or(0);
    let is_fenced = lines[..start]
        .iter()
        .rfind(|line| !line.is_empty())
        .is_some_and(|line| line.starts_with("```"));
    let closing = lines.iter().rposition(|line| line.starts_with("```"));
    let end = closing.filter(|end| is_fenced && *end > start).unwrap_or(lines.len());
    lines[start..end].join("\n").trim().to_owned()
}

#[cfg(unix)]
fn is_redirected_to_file() -> bool {
    use rustix::fs::FileType;
    let is_named_file =
        |it: rustix::fs::Stat| FileType::from_raw_mode(it.st_mode).is_file() && it.st_nlink > 0;
    rustix::fs::fstat(io::stdout()).is_ok_and(is_named_file)
}

#[cfg(not(unix))]
const fn is_redirected_to_file() -> bool {
    false
}

/// Writes `plan` to a new file in `folder`, and returns its name.
fn save(folder: &Path, name: &str, plan: &str) -> Result<String> {
    let mut file = format!("{name}.md");
    for number in 2.. {
        let path = folder.join(&file);
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                file = format!("{name}-{number}.md")
            }
            created => {
                created
                    .and_then(|mut it| writeln!(it, "{plan}"))
                    .map_err(Error::io("write", &path))?;
                break;
            }
        }
    }
    Ok(file)
}
