//! Calls `goal hook stop` as an agent does.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::harness::{Running, Sandbox};

/// One conversation in a workspace that has a Goal.
pub struct Chat(pub Sandbox);

pub struct Reply(pub Value);

impl Chat {
    pub fn with_goal(options: &[&str]) -> Self {
        let sandbox = Sandbox::new();
        sandbox.goal(&[&["set", "paint the fence"], options].concat()).exits(0);
        Self(sandbox)
    }

    pub fn event(&self, fields: Value) -> String {
        let mut event = json!({
            "session_id": "one",
            "hook_event_name": "Stop",
            "cwd": self.0.workspace(),
            "transcript_path": self.0.out().join("transcript"),
            "stop_hook_active": true,
        });
        event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        event.to_string()
    }

    pub fn start_hook(&self, fields: Value) -> Running {
        let input = self.0.out().join("event");
        fs::write(&input, self.event(fields)).unwrap();
        let mut command = self.0.command(&["hook", "stop"]);
        Running::start(command.current_dir("/").stdin(Stdio::from(File::open(input).unwrap())))
    }

    pub fn stop_with(&self, fields: Value) -> Reply {
        Reply::of(self.start_hook(fields))
    }

    /// The agent stops, having only talked.
    pub fn say(&self, closing: &str) -> Reply {
        self.stop_with(json!({"last_assistant_message": closing}))
    }

    /// The agent stops, having changed the workspace.
    pub fn work(&self, closing: &str) -> Reply {
        let count = fs::read_dir(self.0.workspace()).unwrap().count();
        self.0.write(format!("board-{count}"), "painted");
        self.say(closing)
    }

    pub fn record(&self, text: &str) {
        self.record_in("transcript", text);
    }

    /// Appends to the file at `path` within `$OUT`.
    pub fn record_in(&self, path: &str, text: &str) {
        let path = self.0.out().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut file = File::options().create(true).append(true).open(path).unwrap();
        file.write_all(text.as_bytes()).unwrap();
    }
}

impl Reply {
    pub fn of(hook: Running) -> Self {
        let outcome = hook.wait().exits(0);
        Self(if outcome.stdout.is_empty() { Value::Null } else { outcome.json() })
    }

    #[track_caller]
    pub fn blocks(self, words: &str) -> Self {
        assert_eq!(self.0["decision"], "block", "{:#}", self.0);
        assert!(self.0["reason"].as_str().unwrap().contains(words), "{:#}", self.0);
        self
    }

    #[track_caller]
    pub fn lets_stop(self, words: &str) {
        assert!(self.0["decision"].is_null() && self.message().contains(words), "{:#}", self.0);
    }

    #[track_caller]
    pub fn is_silent(&self) {
        assert_eq!(self.0, Value::Null);
    }

    pub fn message(&self) -> &str {
        self.0["systemMessage"].as_str().unwrap_or_default()
    }
}
