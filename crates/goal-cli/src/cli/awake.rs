//! Keeps the machine from sleeping while a run is active, with the system's own program for that.

use std::process::{Child, Command, Stdio};

use goal_settings::Settings;

use crate::error::OrLog;
use crate::process::outlive_terminal;

/// The program runs `cat` on a pipe of ours, so it ends with this process however that ends.
const INHIBITOR: &[&str] = if cfg!(target_os = "macos") {
    &["/usr/bin/caffeinate", "-i", "cat"]
} else {
    &["systemd-inhibit", "--what=idle:sleep", "--who=goal", "--why=A Goal is running", "cat"]
};

/// The machine may sleep again once it is dropped.
pub struct Awake(Option<Child>);

impl Awake {
    /// A machine without the program, such as a container, has no sleep to prevent.
    pub fn keep(settings: &Settings) -> Self {
        if !settings.keep_awake() {
            return Self(None);
        }
        let mut command = Command::new(INHIBITOR[0]);
        command
            .args(&INHIBITOR[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // With a terminal it might ask for a password.
        outlive_terminal(&mut command);
        Self(command.spawn().or_log("keep the machine awake"))
    }
}

impl Drop for Awake {
    fn drop(&mut self) {
        if let Some(mut inhibitor) = self.0.take() {
            inhibitor.kill().and_then(|()| inhibitor.wait()).or_log("let the machine sleep again");
        }
    }
}
