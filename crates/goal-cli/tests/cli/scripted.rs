//! One shell script as either kind of agent. `scripted.sh` says what a script can call.

use std::fs;

use crate::harness::{Outcome, Running, Sandbox};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    /// The runner sees the workspace and the reply.
    Exec,
    /// It sees the tool calls too.
    Acp,
}

impl Via {
    pub const BOTH: [Self; 2] = [Self::Exec, Self::Acp];
}

impl Sandbox {
    /// Runs a Goal whose agent plays `script` at each prompt.
    pub fn drive(&self, via: Via, script: &str, options: &[&str]) -> Outcome {
        self.start_driving(via, script, options).wait()
    }

    /// As [`drive`](Self::drive), in the background.
    pub fn start_driving(&self, via: Via, script: &str, options: &[&str]) -> Running {
        let [flag, command] = self.scripted(via, script);
        self.spawn(&[&["run", "x", &flag, &command], options].concat())
    }

    /// The option that names such an agent.
    pub fn scripted(&self, via: Via, script: &str) -> [String; 2] {
        fs::write(self.out().join("scripted.sh"), include_str!("scripted.sh")).unwrap();
        fs::write(self.out().join("script"), script).unwrap();
        let via = if via == Via::Exec { "exec" } else { "acp" };
        [format!("--{via}"), format!(r#"sh "$OUT/scripted.sh" {via} "$OUT/script""#)]
    }

    /// The agent's `number`th prompt, from 1, a judge's included.
    pub fn prompt(&self, number: u64) -> String {
        self.read_out(&format!("prompt.{number}"))
    }
}
