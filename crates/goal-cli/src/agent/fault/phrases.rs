//! The words, in lower case, by which providers and local servers name their errors.

pub const OVERFLOW: &[&str] = &[
    // OpenAI, and with it Ollama, LM Studio, vLLM and SGLang.
    "context length",
    "context_length",
    "context window",
    "context_window",
    // Anthropic, Gemini, DashScope, xAI, Bedrock.
    "prompt is too long",
    "request_too_large",
    "exceeds the maximum number of tokens",
    "range of input length",
    "maximum prompt length",
    "input is too long",
    // Qwen Code, when compaction did not help.
    "context is too large",
    // llama.cpp, also behind LM Studio and Ollama.
    "context size",
    "exceed_context_size",
    "context shift is disabled",
    // Ollama.
    "prompt too long",
    // vLLM.
    "maximum model length",
    "is too long and exceeds limit",
    // SGLang.
    "tokens) exceeds the maximum allowed length",
    // TGI.
    "`inputs` tokens + `max_new_tokens` must be",
    "`inputs` must have less than",
];

/// Anthropic sends this as a rate limit, with the plan's reset time, but no reset lifts it.
pub const NOT_IN_THE_PLAN: &[&str] = &["for long context", "for 1m context"];

pub const USED_UP: &[&str] = &[
    "billing",
    "credit balance",
    "daily quota",
    "hit your limit",
    "hour limit",
    "insufficient balance",
    "insufficient credits",
    "insufficient_quota",
    "out of credits",
    "quota exceeded",
    "quota exhausted",
    "quota has been exhausted",
    "session limit",
    "spend limit",
    "usage limit",
    "usage_limit",
    "weekly limit",
];

pub const BAD_CREDENTIALS: &[&str] = &["api key", "api_key", "authentication"];

pub const PASSING: &[&str] = &[
    "at capacity",
    "cannot connect",
    "connection",
    "econnre",
    "enotfound",
    "error sending request",
    "fetch failed",
    "flex_unavailable",
    "high demand",
    "overloaded",
    "rate limit",
    "stream disconnected",
    // Qwen Code, after five streams in a row that were cut off or empty.
    "stream ended",
    "timed out",
    "unable to connect",
];
