//! What a transcript tells of.

use std::collections::HashMap;

use goal_core::Tokens;
use serde_json::Value;

use crate::agent::driver::ToolCall;
use crate::agent::json::Lenient;
use crate::agent::{goal_tools, usage};

#[derive(Debug, PartialEq)]
pub enum Happening {
    /// The person typed this while the agent was waiting.
    Prompt(String),
    /// The person typed this while the agent was at work.
    Interjection(String),
    Said(String),
    ToolStarted,
    ToolFinished(ToolCall),
    Spent(Tokens),
    /// Spend that is not recorded, in words that can follow "Not counted:".
    Uncounted(&'static str),
}

impl Happening {
    /// A model call's spend. `tokens` is `None` if its report was unreadable.
    pub fn spent(tokens: Option<Tokens>) -> Self {
        tokens.map_or(Self::Uncounted(usage::UNREADABLE), Self::Spent)
    }
}

/// The tool and input of each call that has no result yet, by its id.
#[derive(Default)]
pub struct Calls(HashMap<String, (String, String)>);

impl Calls {
    pub fn start(&mut self, id: &Value, tool: &str, input: String) -> Option<Happening> {
        if !goal_tools::is_tool(tool) && !goal_tools::is_command(&input) {
            self.0.insert(id.text().to_owned(), (tool.to_owned(), input));
        }
        Some(Happening::ToolStarted)
    }

    pub fn finish(&mut self, id: &Value, output: String, failed: bool) -> Option<Happening> {
        let (tool, input) = self.0.remove(id.text())?;
        Some(Happening::ToolFinished(ToolCall { tool, input, output, failed }))
    }
}
