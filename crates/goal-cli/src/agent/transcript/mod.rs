//! Reads the JSON Lines file in which Claude Code, Codex or Qwen Code records a conversation.
//!
//! No agent promises to keep its format, so a record that is not understood is passed over.

mod claude;
mod codex;
mod happening;
mod qwen;
mod reader;
mod subagents;

pub use self::happening::Happening;
pub use self::qwen::QwenUsage;
pub use self::reader::Transcript;
pub use self::subagents::Subagents;
