//! What a judge may look at: things that were said, and things that tools showed.

use serde::{Deserialize, Serialize};

use crate::limits::EVIDENCE_ITEM_BYTES;
use crate::named::named_enum;
use crate::text;

const TOOL_NAME_CHARS: usize = 100;
const TOOL_INPUT_BYTES: usize = 2_000;
/// Room for the words that [`Evidence::text`] puts around a tool's name, input and output.
const LABEL_BYTES: usize = 40;

named_enum! {
    /// Where an item of evidence comes from, and so what it can prove.
    pub enum EvidenceKind {
        /// The agent's words. They prove only that they were said.
        AgentText = "agent_text",
        /// The user's words.
        UserInput = "user_input",
        /// What a tool or a check showed.
        ToolResult = "tool_result",
    }
}

/// One finished tool call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolResult {
    pub(crate) tool: String,
    pub(crate) input: String,
    pub(crate) output: String,
    pub(crate) failed: bool,
}

impl ToolResult {
    /// A call that succeeded.
    pub fn ok(
        tool: impl Into<String>,
        input: impl Into<String>,
        output: impl Into<String>,
    ) -> Self {
        Self { tool: tool.into(), input: input.into(), output: output.into(), failed: false }
    }

    /// A call that failed.
    pub fn failed(
        tool: impl Into<String>,
        input: impl Into<String>,
        output: impl Into<String>,
    ) -> Self {
        Self { failed: true, ..Self::ok(tool, input, output) }
    }

    fn bounded(self) -> Self {
        let tool = text::one_line(&self.tool, TOOL_NAME_CHARS);
        let input = text::bounded(&self.input, TOOL_INPUT_BYTES);
        let room = EVIDENCE_ITEM_BYTES - LABEL_BYTES - tool.len() - input.len();
        Self { output: text::bounded(&self.output, room), tool, input, failed: self.failed }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Item {
    UserInput(String),
    AgentText(String),
    Tool(ToolResult),
    /// Run by the host, not by the agent.
    Check(ToolResult),
}

/// One item of evidence, free of control sequences and cut in the middle if it was long.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence(pub(crate) Item);

impl Evidence {
    /// Something the user said outside the Goal's own message queue.
    pub fn user_input(words: &str) -> Self {
        Self(Item::UserInput(text::bounded(words, EVIDENCE_ITEM_BYTES)))
    }

    /// Something the agent said. A turn's closing text is recorded without this.
    pub fn agent_text(words: &str) -> Self {
        Self(Item::AgentText(text::bounded(words, EVIDENCE_ITEM_BYTES)))
    }

    /// A check that the host ran, and that passed.
    pub fn passed_check(command: &str, output: &str) -> Self {
        Self(Item::Check(ToolResult::ok("check", command, output).bounded()))
    }

    /// A check that the host ran, and that failed.
    pub fn failed_check(command: &str, output: &str) -> Self {
        Self(Item::Check(ToolResult::failed("check", command, output).bounded()))
    }

    /// Where it comes from.
    pub const fn kind(&self) -> EvidenceKind {
        match self.0 {
            Item::UserInput(_) => EvidenceKind::UserInput,
            Item::AgentText(_) => EvidenceKind::AgentText,
            Item::Tool(_) | Item::Check(_) => EvidenceKind::ToolResult,
        }
    }

    /// The item as a judge reads it.
    pub fn text(&self) -> String {
        match &self.0 {
            Item::UserInput(words) | Item::AgentText(words) => words.clone(),
            Item::Tool(result) | Item::Check(result) => {
                let ToolResult { tool, input, output, failed } = result;
                let ending = if *failed { "failed" } else { "succeeded" };
                format!("{tool}: {input}\n{ending}, with output:\n{output}")
            }
        }
    }
}

impl From<ToolResult> for Evidence {
    fn from(result: ToolResult) -> Self {
        Self(Item::Tool(result.bounded()))
    }
}
