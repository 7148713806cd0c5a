//! What is said to a new server before the first prompt.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::approvals;
use crate::agent::attempt::{Outcome, heed};
use crate::agent::control::Control;
use crate::agent::goal_tools::SERVER;
use crate::agent::json::Lenient;
use crate::agent::link::{Event, Link};
use crate::agent::relay::Relay;

/// A program that says nothing for this long is no server.
const HELLO_PATIENCE: Duration = Duration::from_secs(60);
/// A process that is being ended holds on to its thread for a moment.
const WRITER_RETRIES: usize = 10;
const WRITER_PAUSE: Duration = Duration::from_millis(300);
/// A background command's output is no sign that the agent works, and the others can be large.
const UNWANTED: [&str; 3] =
    ["item/commandExecution/outputDelta", "item/fileChange/patchUpdated", "turn/diff/updated"];

pub struct Handshake<'a> {
    pub link: &'a mut Link,
    pub control: &'a Control,
    pub relay: &'a Relay<'a>,
}

pub enum Error {
    /// The server answered with an error.
    Refused(String),
    /// The server is gone.
    Exited(String),
    /// The turn is to end.
    Ended(Outcome),
}

impl Handshake<'_> {
    /// Gives Codex's own folder.
    pub fn greet(&mut self) -> Result<PathBuf, Error> {
        let hello = json!({
            "clientInfo": {"name": "goal", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {"experimentalApi": true, "optOutNotificationMethods": UNWANTED},
        });
        let server = self.call_within(HELLO_PATIENCE, "initialize", &hello)?;
        self.link.send(&json!({"method": "initialized"}));
        Ok(server["codexHome"].text().into())
    }

    pub fn sign_in(&mut self, key: &str) -> Result<(), Error> {
        self.call("account/login/start", &json!({"type": "apiKey", "apiKey": key})).map(drop)
    }

    pub fn start(&mut self, thread: &Value) -> Result<Value, Error> {
        self.call("thread/start", thread)
    }

    /// A restored thread would keep the model and the permissions that it last had, whatever the
    /// settings and arguments now say. So a thread that is never used shows what those come to.
    pub fn settings_for(&mut self, mut thread: Value) -> Result<Value, Error> {
        thread["ephemeral"] = true.into();
        thread["config"] =
            json!({format!("mcp_servers.{SERVER}"): {"command": SERVER, "enabled": false}});
        let sample = self.start(&thread)?;
        self.call("thread/unsubscribe", &json!({"threadId": sample["thread"]["id"]}))?;
        let copied = [
            "approvalPolicy",
            "approvalsReviewer",
            "cwd",
            "model",
            "modelProvider",
            "runtimeWorkspaceRoots",
        ];
        let mut settings: Value =
            copied.into_iter().map(|key| (key, sample[key].clone())).collect();
        match (sample["activePermissionProfile"]["id"].as_str(), sample["sandbox"]["type"].text()) {
            (Some(profile), _) => settings["permissions"] = profile.into(),
            (None, "dangerFullAccess") => settings["sandbox"] = "danger-full-access".into(),
            (None, "workspaceWrite") => settings["sandbox"] = "workspace-write".into(),
            (None, _) => settings["sandbox"] = "read-only".into(),
        }
        Ok(settings)
    }

    pub fn resume(&mut self, id: &str, mut settings: Value) -> Result<Value, Error> {
        settings["threadId"] = id.into();
        settings["excludeTurns"] = true.into();
        for _ in 0..WRITER_RETRIES {
            match self.call("thread/resume", &settings) {
                Err(Error::Refused(why)) if why.contains("active writer") => {
                    self.control.cancel.wait_timeout(WRITER_PAUSE);
                }
                result => return result,
            }
        }
        self.call("thread/resume", &settings)
    }

    fn call(&mut self, method: &str, params: &Value) -> Result<Value, Error> {
        self.call_within(Duration::MAX, method, params)
    }

    /// Only one request is open at a time, so its method serves as its id.
    fn call_within(
        &mut self,
        patience: Duration,
        method: &str,
        params: &Value,
    ) -> Result<Value, Error> {
        let _wake = self.link.wake_on(self.control);
        self.link.send(&json!({"id": method, "method": method, "params": params}));
        let asked = Instant::now();
        while let Some(left) = patience.checked_sub(asked.elapsed()) {
            heed(self.control).map_err(Error::Ended)?;
            match self.link.next(left, self.relay) {
                Event::Frame(mut frame) if frame["id"] == method => {
                    return match frame.get("error") {
                        Some(error) => Err(Error::Refused(error["message"].text().to_owned())),
                        None => Ok(frame["result"].take()),
                    };
                }
                Event::Frame(frame) if frame.get("id").is_some() => {
                    self.link.send(&approvals::dismissal(&frame))
                }
                Event::Closed => return Err(Error::Exited(self.link.describe_exit())),
                _ => {}
            }
        }
        Err(Error::Refused("it gave no answer".into()))
    }
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(why) => Self::failed(format!("Codex could not start: {why}")),
            Error::Exited(why) => Self::failed(why),
            Error::Ended(outcome) => outcome,
        }
    }
}
