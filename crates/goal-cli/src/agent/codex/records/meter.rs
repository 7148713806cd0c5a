//! Charges the calls of one thread once, though both Codex and its rollout tell of them.

use goal_core::Tokens;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::agent::driver::Signal;
use crate::agent::relay::{Relay, shortfall};

/// Codex counts cached tokens within the input, and reasoning within the output. The server spells
/// the names in camel case.
#[derive(Deserialize)]
pub struct TokenUsage {
    #[serde(alias = "inputTokens")]
    input_tokens: u64,
    #[serde(alias = "cachedInputTokens")]
    cached_input_tokens: u64,
    #[serde(alias = "outputTokens")]
    output_tokens: u64,
}

impl TokenUsage {
    pub fn tokens(self) -> Tokens {
        let uncached = self.input_tokens.saturating_sub(self.cached_input_tokens);
        Tokens::new(uncached, self.cached_input_tokens, self.output_tokens)
    }
}

/// A thread's last call, and its running total with that call. The aliases are the names in a
/// rollout's `token_count` and `token_usage_record`.
#[derive(Clone, Copy, Deserialize)]
pub struct Reading {
    #[serde(alias = "last_token_usage", alias = "usage", deserialize_with = "tokens")]
    pub last: Tokens,
    #[serde(
        alias = "total_token_usage",
        alias = "thread_token_usage",
        deserialize_with = "tokens"
    )]
    pub total: Tokens,
}

fn tokens<'de, D: Deserializer<'de>>(usage: D) -> Result<Tokens, D::Error> {
    TokenUsage::deserialize(usage).map(TokenUsage::tokens)
}

/// Whether a `token_count` tells of usage. Before the first call it holds only the plan's limits.
pub fn has_usage(token_count: &Value) -> bool {
    token_count.get("info") != Some(&Value::Null)
}

/// Where the part of the running total that is already charged is kept.
pub enum Charged {
    /// The main thread's outlasts the process, so a call that a crash hid is charged later.
    InTheBookmark,
    /// A subagent's starts with what the thread had spent before the first call that is seen.
    Here(Option<Tokens>),
}

pub struct Meter {
    charged: Charged,
    recorded_calls: u64,
    reported_calls: u64,
    reported_total: u64,
}

impl Meter {
    pub fn new(charged: Charged) -> Self {
        Self { charged, recorded_calls: 0, reported_calls: 0, reported_total: 0 }
    }

    pub fn reported_calls(&self) -> u64 {
        self.reported_calls
    }

    pub fn has_calls(&self) -> bool {
        self.has_records() || self.reported_calls > 0
    }

    /// Whether the rollout tells of calls, and so of those that Codex does not report.
    pub fn has_records(&self) -> bool {
        self.recorded_calls > 0
    }

    /// A rollout has one record for each call.
    pub fn recorded(&mut self, reading: Reading, relay: &mut Relay) {
        self.recorded_calls += 1;
        if self.recorded_calls > self.reported_calls {
            relay.signal(Signal::ModelCalled);
        }
        self.charge(reading, relay);
    }

    /// A report is repeated whenever anything else about the thread's limits changes.
    pub fn reported(&mut self, reading: Reading, relay: &mut Relay) {
        if reading.total.total() > self.reported_total {
            self.reported_calls += 1;
            if self.reported_calls > self.recorded_calls {
                relay.signal(Signal::ModelCalled);
            }
            self.reported_total = reading.total.total();
            self.charge(reading, relay);
        }
    }

    /// A total that comes with no new call, as when the thread is restored.
    pub fn restated(&mut self, total: Tokens, relay: &mut Relay) {
        self.reported_total = total.total();
        self.charge(Reading { last: Tokens::default(), total }, relay);
    }

    fn charge(&mut self, Reading { last, total }: Reading, relay: &mut Relay) {
        let Charged::Here(charged) = &mut self.charged else {
            return relay.settle_conversation(total);
        };
        let charged = charged.get_or_insert_with(|| shortfall(total, last));
        let new = shortfall(total, *charged);
        if new.total() > 0 {
            *charged = *charged + new;
            relay.signal(Signal::Spent(new.into(), None));
        }
    }
}
