//! The one interface between the engine and any agent.

use std::time::Duration;

use goal_core::{Timestamp, ToolResult, Usage};
use serde::Serialize;

use super::control::Control;
use crate::process::Cancel;

pub type Variables = Vec<(String, String)>;

/// Runs turns of one conversation with one agent.
pub trait Driver: Send {
    fn abilities(&self) -> Abilities;

    /// Runs one turn to its end, telling `observer` what happens on the way.
    ///
    /// The turn lasts while a subagent runs, and until the agent has answered every message that it
    /// was sent. Once `control` asks for an end, it returns promptly, having reported what the turn
    /// spent; an agent that ignores an interruption is ended.
    fn run_turn(&mut self, turn: &TurnInput, observer: &dyn Observer, control: &Control) -> Ending;

    /// Reads a live agent while no turn runs, until `over` fires, so that its background jobs never
    /// block on their output. It reports what is spent, and lets no new work begin.
    fn watch_between_turns(&mut self, _observer: &dyn Observer, _over: &Cancel) {}

    /// The agent is about to be ended: reports the spend that it is slow to record.
    fn settle(&mut self, _observer: &dyn Observer) {}
}

/// Whether an agent has some ability.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Support {
    Yes,
    No,
    /// It depends on the command, or on how the agent is configured.
    Maybe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Abilities {
    /// It reports tokens.
    pub tokens: Support,
    /// It reports cost.
    pub cost: Support,
    /// It reports tokens for each model call, and not only at a turn's end.
    pub each_call: Support,
    /// It takes a message in a running turn.
    pub steering: Support,
}

impl Abilities {
    /// Of an agent that has not yet said what it is.
    pub const UNKNOWN: Self = Self {
        tokens: Support::Maybe,
        cost: Support::Maybe,
        each_call: Support::Maybe,
        steering: Support::Maybe,
    };

    /// Of one that reports what it likes, and hears nothing after its prompt.
    pub const UNSTEERABLE: Self = Self { steering: Support::No, ..Self::UNKNOWN };
}

/// What is known of a named agent.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
    /// The version that `goal` is tested with.
    pub version_tried: &'static str,
    /// An older version is refused, as it lacks something that the driver relies on.
    pub oldest_version: Option<&'static str>,
    pub abilities: Abilities,
}

/// What a conversation knows as it gets a prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Knows {
    EarlierTurns,
    Nothing,
}

/// Words a prompt, once its driver has found out whether the conversation is a new one.
pub type Prompt = Box<dyn Fn(Knows) -> String + Send + Sync>;

pub struct TurnInput {
    pub prompt: Prompt,
    /// The conversation to go on with. `None` starts a new one.
    pub conversation: Option<Conversation>,
    /// Variables for a process that lives for this turn only.
    pub turn_env: Variables,
    /// Variables for a process that also serves later turns. When they change, as after a
    /// cancelled turn, the driver must start a new process.
    pub session_env: Variables,
    /// The most that the turn may cost, in millionths of a dollar. A driver that follows the cost
    /// may stop the turn there, which then ends as [`Ending::Interrupted`].
    pub cost_limit: Option<u64>,
}

#[cfg(test)]
impl TurnInput {
    pub fn saying(going_on: &'static str, anew: &'static str) -> Self {
        Self {
            prompt: Box::new(move |knows| {
                if knows == Knows::Nothing { anew } else { going_on }.into()
            }),
            conversation: None,
            turn_env: Variables::new(),
            session_env: Variables::new(),
            cost_limit: None,
        }
    }
}

/// All that a driver needs to pick a conversation up in a new process: its id, and any running
/// totals already charged. The engine journals it and never looks inside.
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
    /// The agent has shown that it can do more, or less, than its driver assumed.
    Abilities(Abilities),
    /// A model call of the agent or a subagent: once for each, as early as it is known.
    ModelCalled,
    /// The conversation holds the message with this id, and the next model call reads it.
    Delivered(u64),
    /// Spend that the agent does not report, in words that can follow "Not counted:".
    Uncounted(String),
    /// New spend, committed together with the conversation that records it as charged.
    Spent(Usage, Option<Conversation>),
    /// A line of the agent's own words, for the display.
    Said(String),
    /// A tool call began; one line for the display.
    ToolStarted(String),
    /// It is no longer running, whether or not its result is evidence.
    ToolEnded(String),
    /// A tool call ended. Calls of the Goal's own MCP tools and refused calls are left out.
    ToolFinished(ToolCall),
    /// A call was refused for want of permission; one line that names it.
    Refused(String),
    /// Something the user should know, such as a conversation that was lost.
    Notice(String),
    /// A model call failed for this reason, and the agent waits to try it again.
    Retrying(String),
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
    /// It was cut short, and the conversation can go on.
    Interrupted,
    Cancelled,
    /// A rate limit, an overload or a lost connection: worth another try.
    PassingFault {
        message: String,
        retry: Option<Retry>,
    },
    /// A plan or a credit is used up, and nothing says when it comes back.
    OutOfQuota {
        message: String,
    },
    /// A bad key or an unknown model: a person has to act.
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

impl Retry {
    pub fn moment(self, now: Timestamp) -> Timestamp {
        match self {
            Self::After(wait) => now.after(wait),
            Self::At(reset) => reset,
        }
    }
}
