//! Adds the Stop hook to an agent's settings file, or takes it out.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use goal_settings::AgentName;
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

use crate::agent::files::own_folder;
use crate::error::{Error, Result};
use crate::ops::context::Context;
use crate::ops::target::{Target, shell_word};
use crate::ui;

/// Checks and waits have limits of their own, which the agent's limit must not undercut.
const TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_SETTINGS_BYTES: u64 = 4 << 20;
const BOM: char = '\u{feff}';

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Agent {
    Claude,
    Codex,
    Qwen,
}

impl Agent {
    fn name(self) -> AgentName {
        match self {
            Self::Claude => AgentName::Claude,
            Self::Codex => AgentName::Codex,
            Self::Qwen => AgentName::Qwen,
        }
    }

    fn file(self, in_project: bool) -> &'static str {
        match self {
            // The command holds a path of this machine, so it goes in the file that is not shared.
            Self::Claude if in_project => "settings.local.json",
            Self::Claude | Self::Qwen => "settings.json",
            Self::Codex => "hooks.json",
        }
    }

    fn timeout(self) -> u64 {
        match self {
            Self::Claude | Self::Codex => TIMEOUT.as_secs(),
            // Qwen Code reads a timeout of 1,000 or more as milliseconds.
            Self::Qwen => TIMEOUT.as_secs() * 1000,
        }
    }

    fn next_step(self) -> &'static str {
        match self {
            Self::Claude | Self::Qwen => "start the agent anew",
            Self::Codex => "start `codex`, trust the hook when it asks",
        }
    }
}

#[derive(Debug, clap::Args)]
pub struct Install {
    /// Whose settings to change
    #[arg(long)]
    agent: Agent,
    /// Change this workspace's settings instead of the user's
    #[arg(long)]
    project: bool,
    /// Take the hook out again
    #[arg(long)]
    remove: bool,
}

impl Install {
    pub fn run(self, target: Target) -> Result {
        let name = target.name.clone().filter(|name| !name.is_default());
        let arguments = name.map_or("hook stop".into(), |name| format!("hook stop --name {name}"));
        let context = Context::new(target, ui::warn)?;
        let path = self.settings_file(&context)?;
        let before = read(&path).map_err(Error::io("read", &path))?;
        let after = self.edit(&before, &format!("{} {arguments}", this_program()?), &arguments);
        let after = after.map_err(|problem| {
            Error::usage(format!("{}: {problem}", path.display()))
                .hint("mend the file and try again; it has not been changed")
        })?;
        if after != before {
            write(&path, &after).map_err(Error::io("write", &path))?;
        }
        let path = path.display();
        ui::print(match (self.remove, after != before) {
            (true, true) => format!("Removed the Stop hook from {path}."),
            (true, false) => format!("There is no Stop hook of goal's in {path}."),
            (false, changed) => format!(
                "The Stop hook is {} in {path}.\nRun `{} \"OBJECTIVE\"`, {}, and send it any message.",
                if changed { "now" } else { "already" },
                context.command("set"),
                self.agent.next_step()
            ),
        })
    }

    fn settings_file(&self, context: &Context) -> Result<PathBuf> {
        let name = self.agent.name();
        let folder = if self.project {
            context.here()?.workspace.join(format!(".{name}"))
        } else {
            own_folder(name).ok_or_else(|| {
                Error::usage("there is no home folder").hint("set HOME, or pass --project")
            })?
        };
        Ok(folder.join(self.agent.file(self.project)))
    }

    fn edit(&self, text: &str, command: &str, arguments: &str) -> Result<String, String> {
        let (bom, json) = text.split_at(text.len() - text.trim_start_matches(BOM).len());
        let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
        let tree = CstRootNode::parse(json, &options).map_err(|error| error.to_string())?;
        let root = tree.object_value_or_create().ok_or("it does not hold an object")?;
        let events = root.object_value_or_create("hooks").ok_or("`hooks` is not an object")?;
        let groups = events.array_value_or_create("Stop").ok_or("`hooks.Stop` is not a list")?;
        let ours = hooks_that_run(&groups, arguments);

        match (self.remove, ours.first()) {
            (true, None) => return Ok(text.to_owned()),
            (true, Some(_)) => {
                for (group, hook) in ours {
                    hook.remove();
                    if group.array_value("hooks").is_some_and(|rest| rest.elements().is_empty()) {
                        group.remove();
                    }
                }
                remove_if_bare(&events, "Stop");
                remove_if_bare(&root, "hooks");
            }
            // The program may have moved. The user's other changes to the entry stay.
            (false, Some((_, hook))) => {
                if command_of(hook).as_deref() != Some(command) {
                    hook.get("command").inspect(|member| member.set_value(command.into()));
                }
                if hook.get("timeout").is_none() {
                    hook.append("timeout", self.agent.timeout().into());
                }
            }
            (false, None) => {
                let timeout = CstInputValue::from(self.agent.timeout());
                groups.append(json!({
                    "hooks": [{"type": "command", "command": command, "timeout": timeout}]
                }));
            }
        }
        Ok(format!("{bom}{tree}"))
    }
}

/// The hooks that run any `goal` with `arguments`, each with its group.
fn hooks_that_run(groups: &CstArray, arguments: &str) -> Vec<(CstObject, CstObject)> {
    let objects = |list: &CstArray| list.elements().into_iter().filter_map(|item| item.as_object());
    let is_ours = |command: String| {
        let program = command.trim_end().strip_suffix(arguments).and_then(shlex::split);
        matches!(program.as_deref(), Some([program]) if Path::new(program).file_stem() == Some("goal".as_ref()))
    };
    let mut found = Vec::new();
    for group in objects(groups) {
        let hooks = group.array_value("hooks").into_iter().flat_map(|hooks| objects(&hooks));
        let ours = hooks.filter(|hook| command_of(hook).is_some_and(is_ours));
        found.extend(ours.map(|hook| (group.clone(), hook)));
    }
    found
}

fn command_of(hook: &CstObject) -> Option<String> {
    hook.get("command")?.value()?.as_string_lit()?.decoded_value().ok()
}

/// Removes a member that is an empty list or object, unless a comment is in it.
fn remove_if_bare(object: &CstObject, name: &str) {
    let is_bare = |text: String| text.chars().all(|c| c.is_whitespace() || "[]{},".contains(c));
    if let Some(member) = object.get(name)
        && member.value().is_some_and(|value| is_bare(value.to_string()))
    {
        member.remove();
    }
}

/// An absolute path, because an agent started from a desktop has a PATH of its own. A link on PATH
/// is preferred to its target, which an upgrade may move.
fn this_program() -> io::Result<String> {
    let this = env::current_exe()?;
    let on_path = which::which("goal").ok().filter(|found| found.is_absolute());
    let on_path = on_path.filter(|found| found.canonicalize().is_ok_and(|real| real == this));
    Ok(shell_word(&on_path.unwrap_or(this).to_string_lossy()))
}

fn read(path: &Path) -> io::Result<String> {
    match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        Ok(file) if !file.is_file() || file.len() > MAX_SETTINGS_BYTES => {
            Err(io::Error::other("it is not a file of settings"))
        }
        _ => fs::read_to_string(path),
    }
}

/// Replaces the file in one step. A link, as into someone's dotfiles, is written through.
fn write(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    if let Ok(old) = path.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
