//! The one interface between the runner and any agent.

use std::time::Duration;

use goal_core::{Timestamp, ToolResult, Usage};
use serde::Serialize;

use crate::process::Cancel;

/// Runs turns of one conversation with one agent.
pub trait Driver: Send {
    /// What this agent is able to report.
    fn reports(&self) -> Reports;

    /// Runs one turn to its end, telling `observer` what happens on the way.
    ///
    /// Once `cancel` fires it returns promptly, having reported what the turn spent.
    fn run_turn(&mut self, turn: &TurnInput, observer: &dyn Observer, cancel: &Cancel) -> Ending;
}

/// Whether an agent reports some figure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Support {
    Yes,
    No,
    /// It depends on the command, or on how the agent is configured.
    Maybe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Reports {
    pub tokens: Support,
    pub cost: Support,
}

pub struct TurnInput {
    /// The prompt for a conversation that has seen the Goal's earlier turns.
    pub prompt: String,
    /// The prompt for a new conversation: it also carries the last hand-off or closing words.
    pub fresh_prompt: String,
    /// The conversation to go on with. `None` starts a new one.
    pub conversation: Option<Conversation>,
    /// Variables for a process that lives for this turn only.
    pub turn_env: Vec<(String, String)>,
    /// Variables for a process that also serves later turns. When they change, as after a
    /// cancelled turn, the driver must start a new process.
    pub session_env: Vec<(String, String)>,
}

/// All that a driver needs to pick a conversation up in a new process: its id, and any running
/// totals already charged. The runner journals it and never looks inside.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conversation(pub String);

/// Receives a turn's signals. A call may block, which keeps a flood from growing memory.
pub trait Observer: Sync {
    fn signal(&self, signal: Signal);

    /// Puts a permission request to the user; `false` when nobody is there to ask.
    fn allows(&self, request: &str) -> bool;
}

#[derive(Clone, Debug, PartialEq)]
pub enum Signal {
    /// Output with nothing else to report. It only shows that the agent is not idle.
    Alive,
    /// The conversation began or changed.
    Conversation(Conversation),
    /// New spend, committed together with the conversation that records it as charged.
    Spent(Usage, Option<Conversation>),
    /// A line of the agent's own words, for the display.
    Said(String),
    /// A tool call began; one line for the display.
    ToolStarted(String),
    /// A tool call ended. Calls of the Goal's own MCP tools and refused calls are left out.
    ToolFinished(ToolCall),
    /// A call was refused for want of permission; one line that names it.
    Refused(String),
    /// Something the user should know, such as a retry or a conversation that was lost.
    Notice(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolCall {
    pub tool: String,
    /// The command line for a shell tool, otherwise the arguments as compact JSON.
    pub input: String,
    /// The tool's own output, without the agent's wrapping.
    pub output: String,
    pub failed: bool,
}

impl From<ToolCall> for ToolResult {
    fn from(ToolCall { tool, input, output, failed }: ToolCall) -> Self {
        if failed { Self::failed(tool, input, output) } else { Self::ok(tool, input, output) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The agent ended its turn. `closing` is its own last message, never tool output.
    Finished {
        closing: String,
    },
    Cancelled,
    /// A rate limit, an overload or a lost connection: worth another try.
    PassingFault {
        message: String,
        retry: Option<Retry>,
    },
    /// A bad key or an exhausted plan: a person has to act.
    ProviderRefused {
        message: String,
    },
    /// The agent could not start, crashed or broke its protocol.
    Failed {
        message: String,
    },
}

/// When the provider said to try again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    After(Duration),
    At(Timestamp),
}
