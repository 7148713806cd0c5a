//! Finds an agent's latest conversation in a folder, where that agent keeps them.
//!
//! No agent promises to keep these places, so whatever is not understood is passed over.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use goal_settings::AgentName;
use serde_json::Value;

use super::bookmark::Bookmark;
use super::codex::TokenUsage;
use super::driver::Conversation;
use super::files::{entries, own_folder, records};
use super::json::Lenient;
use super::usage;
use crate::error::OrLog;

/// Claude Code cuts a longer name for a folder here, and adds a hash.
const CLAUDE_NAME_CHARS: usize = 200;

/// What the conversation has spent counts as charged.
pub fn latest_conversation(agent: AgentName, folder: &Path) -> Option<Conversation> {
    let with_id = |id| Bookmark { id, ..Bookmark::default() };
    let bookmark = match agent {
        AgentName::Claude => with_id(claude(&own_folder(agent)?, folder)?),
        AgentName::Codex => codex(&own_folder(agent)?, folder)?,
        AgentName::Qwen => with_id(qwen(&own_folder(agent)?, folder)?),
        AgentName::Gemini => with_id(gemini(&own_folder(agent)?, folder)?),
        AgentName::Opencode => with_id(opencode(folder)?),
        _ => return None,
    };
    Some((&bookmark).into())
}

fn claude(home: &Path, folder: &Path) -> Option<String> {
    let name = dashed(folder);
    let cut = name.get(..CLAUDE_NAME_CHARS).filter(|cut| cut.len() < name.len());
    let projects = entries(&home.join("projects")).filter(|project| {
        let own = project.file_name().unwrap_or_default().to_string_lossy();
        cut.map_or(own == name, |cut| own.starts_with(cut))
    });
    newest_first(projects.flat_map(|project| entries(&project))).find_map(|file| {
        let first = records(&file).find(|record| record["type"] == "user")?;
        let is_main = first["isSidechain"] != true && is_in(&first["cwd"], folder);
        if is_main { id(&first["sessionId"]) } else { None }
    })
}

fn codex(home: &Path, folder: &Path) -> Option<Bookmark> {
    let days = entries(&home.join("sessions"))
        .flat_map(|year| entries(&year))
        .flat_map(|month| entries(&month));
    newest_first(days.flat_map(|day| entries(&day))).find_map(|file| {
        let mut records = records(&file).map(|mut record| record["payload"].take());
        // A subagent's source is an object.
        let first =
            records.next().filter(|it| is_in(&it["cwd"], folder) && !it["source"].is_object())?;
        let total = |record: Value| {
            let totals = [&record["thread_token_usage"], &record["info"]["total_token_usage"]];
            let total = totals.into_iter().find(|total| total.is_object())?;
            usage::read(total).map(TokenUsage::tokens)
        };
        let tokens = records.filter_map(total).max_by_key(|it| it.total()).unwrap_or_default();
        Some(Bookmark { id: id(&first["id"])?, tokens, ..Bookmark::default() })
    })
}

fn qwen(home: &Path, folder: &Path) -> Option<String> {
    newest_first(entries(&home.join("projects").join(dashed(folder)).join("chats"))).find_map(
        |file| {
            id(&records(&file).next().filter(|first| is_in(&first["cwd"], folder))?["sessionId"])
        },
    )
}

fn gemini(home: &Path, folder: &Path) -> Option<String> {
    let is_ours = |project: &PathBuf| {
        fs::read_to_string(project.join(".project_root"))
            .is_ok_and(|root| Path::new(root.trim_end()) == folder)
    };
    let chats =
        entries(&home.join("tmp")).filter(is_ours).flat_map(|it| entries(&it.join("chats")));
    newest_first(chats).find_map(|file| {
        id(&records(&file).next().filter(|first| first["kind"] != "subagent")?["sessionId"])
    })
}

/// opencode keeps conversations in a database, and lists the project's main ones, newest first.
fn opencode(folder: &Path) -> Option<String> {
    let mut command = Command::new(which::which(AgentName::Opencode.as_str()).ok()?);
    command.args(["session", "list", "--format", "json"]).current_dir(folder).stdin(Stdio::null());
    let output = command.output().or_log("list opencode's sessions")?;
    let listed: Value =
        serde_json::from_slice(&output.stdout).or_log("parse opencode's sessions")?;
    let own = listed.items().iter().filter(|session| is_in(&session["directory"], folder));
    id(&own.max_by_key(|session| session["updated"].count())?["id"])
}

fn dashed(folder: &Path) -> String {
    let units = folder.to_string_lossy().encode_utf16().collect::<Vec<_>>().into_iter();
    units
        .map(|unit| char::from_u32(unit.into()).filter(char::is_ascii_alphanumeric).unwrap_or('-'))
        .collect()
}

fn is_in(recorded: &Value, folder: &Path) -> bool {
    Path::new(recorded.text()).canonicalize().is_ok_and(|recorded| recorded == folder)
}

fn id(value: &Value) -> Option<String> {
    Some(value.text().to_owned()).filter(|id| !id.is_empty())
}

fn newest_first(paths: impl Iterator<Item = PathBuf>) -> impl Iterator<Item = PathBuf> {
    let mut files: Vec<PathBuf> =
        paths.filter(|path| path.extension().is_some_and(|it| it == "jsonl")).collect();
    files.sort_by_cached_key(|file| file.metadata().and_then(|it| it.modified()).ok());
    files.into_iter().rev()
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::time::{Duration, SystemTime};

    use goal_core::Tokens;
    use serde_json::json;

    use super::*;

    fn write(path: PathBuf, age: u64, records: &[Value]) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, records.iter().map(|record| format!("{record}\n")).collect::<String>())
            .unwrap();
        let file = File::options().write(true).open(path).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
    }

    #[test]
    fn the_newest_main_conversation_of_this_very_folder_is_found() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        let [home, folder, twin] = ["home", "my_app", "my.app"].map(|name| root.join(name));
        [&folder, &twin].into_iter().for_each(|it| fs::create_dir(it).unwrap());
        assert_eq!(claude(&home, &folder), None);
        for (age, id, cwd, is_sub) in [
            (4, "old", &folder, false),
            (3, "new", &folder, false),
            (2, "twin", &twin, false),
            (1, "sub", &folder, true),
        ] {
            let (file, project) = (format!("{id}.jsonl"), home.join("projects").join(dashed(cwd)));
            let user = json!({"type": "user", "sessionId": id, "cwd": cwd, "isSidechain": is_sub});
            write(project.join(&file), age, &[json!({"type": "queue-operation"}), user]);
            let source = if is_sub { json!({"subagent": {}}) } else { json!("cli") };
            let spent = json!({"input_tokens": 100, "cached_input_tokens": 40, "output_tokens": 5});
            let rollout = [
                json!({"payload": {"id": id, "cwd": cwd, "source": source}}),
                json!({"payload": {"thread_token_usage": spent}}),
            ];
            write(home.join("sessions/2026/01/02").join(&file), age, &rollout);
        }
        assert_eq!(claude(&home, &folder).as_deref(), Some("new"));
        let found = codex(&home, &folder).unwrap();
        assert_eq!((&*found.id, found.tokens), ("new", Tokens::new(60, 40, 5)));
    }
}
