//! A host's own agent, in place of one that the settings name.

use goal_core::{Failure, Usage};

use crate::agent::control::Control;
use crate::agent::driver::{
    Abilities, Driver, Ending, Knows, Observer, Retry, Signal, ToolCall, TurnInput,
};

/// An agent that lives in the host.
pub trait Agent: Send {
    /// Works on `turn.prompt()`, and returns the agent's own last message, never a tool's output:
    /// its last line can propose. Return soon after [`AgentTurn::must_end`] turns true.
    fn run_turn(&mut self, turn: &AgentTurn) -> Result<String, Failure>;
}

/// One turn of an [`Agent`]. Report as things happen, so that ceilings hold inside the turn.
pub struct AgentTurn<'a> {
    prompt: &'a str,
    observer: &'a dyn Observer,
    control: &'a Control,
}

impl AgentTurn<'_> {
    /// What to put to the model. The first that an engine gives also tells of earlier turns.
    pub fn prompt(&self) -> &str {
        self.prompt
    }

    /// Whether the turn was cancelled or cut short.
    pub fn must_end(&self) -> bool {
        self.control.must_end()
    }

    /// Reports one model call, with what it cost as far as that is known.
    pub fn model_called(&self, usage: impl Into<Usage>) {
        self.observer.signal(Signal::ModelCalled);
        self.observer.signal(Signal::Spent(usage.into(), None));
    }

    /// Reports a finished tool call: its output, or `Err` with its output if it failed.
    pub fn tool_finished(&self, tool: &str, input: &str, output: Result<&str, &str>) {
        let (Ok(text) | Err(text)) = output;
        let [tool, input, text] = [tool, input, text].map(str::to_owned);
        let call = ToolCall { tool, input, output: text, failed: output.is_err() };
        self.observer.signal(Signal::ToolFinished(call));
    }
}

pub struct HostDriver {
    agent: Box<dyn Agent>,
    /// The Goal's variables as the agent last answered: they change when it should start over.
    answered: Option<Vec<(String, String)>>,
}

impl HostDriver {
    pub fn new(agent: impl Agent + 'static) -> Self {
        Self { agent: Box::new(agent), answered: None }
    }
}

impl Driver for HostDriver {
    fn abilities(&self) -> Abilities {
        Abilities::UNSTEERABLE
    }

    fn run_turn(&mut self, turn: &TurnInput, observer: &dyn Observer, control: &Control) -> Ending {
        let is_new = self.answered.as_ref() != Some(&turn.session_env);
        let prompt = &(turn.prompt)(if is_new { Knows::Nothing } else { Knows::EarlierTurns });
        let outcome = self.agent.run_turn(&AgentTurn { prompt, observer, control });
        if outcome.is_ok() {
            self.answered = Some(turn.session_env.clone());
        }
        match outcome {
            _ if control.cancel.is_cancelled() => Ending::Cancelled,
            Ok(closing) => Ending::Finished { closing },
            Err(_) if control.must_end() => Ending::Interrupted,
            Err(Failure::Passing(message)) => Ending::PassingFault { message, retry: None },
            Err(Failure::PassingUntil(message, reset)) => {
                Ending::PassingFault { message, retry: Some(Retry::At(reset)) }
            }
            Err(Failure::OutOfQuota(message)) => Ending::OutOfQuota { message },
            Err(Failure::Provider(message)) => Ending::ProviderRefused { message },
            Err(Failure::Agent(message) | Failure::Timeout(message)) => Ending::Failed { message },
            Err(Failure::Denied(denied)) => Ending::Failed { message: denied.to_string() },
            Err(other) => Ending::Failed { message: format!("{other:?}") },
        }
    }
}
