//! Charges what one Claude Code process spends, once, from three accounts that overlap.
//!
//! Each call shows as it happens, but without cost, compaction or a subagent's output. The running
//! totals have all of that, and must be asked for. Results have it too, when a prompt ends. None of
//! them is ever more than was spent, so the highest is charged.

use std::collections::HashMap;

use goal_core::Tokens;
use serde::Deserialize;
use serde_json::Value;

use super::calls::Seen;
use crate::agent::driver::Signal;
use crate::agent::relay::{Relay, shortfall};
use crate::agent::usage::Dollars;

const BEFORE_FIRST_RESULT: &str =
    "the cost and some tokens of the first turn in a process, with this version of Claude Code";

/// What was spent on one model.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ModelUsage {
    input_tokens: u64,
    cache_creation_input_tokens: u64,
    cache_read_input_tokens: u64,
    output_tokens: u64,
    #[serde(rename = "costUSD")]
    cost: Dollars,
}

/// The spend that a result states. Unlike its `usage`, this covers subagents and compaction.
#[derive(Deserialize)]
struct ResultUsage {
    #[serde(rename = "modelUsage")]
    total: Spend,
    /// It is left out after a failure to start, and by versions before 2.1.309.
    #[serde(rename = "model_usage_since_last_result")]
    added: Option<Spend>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(from = "HashMap<String, ModelUsage>")]
struct Spend {
    tokens: Tokens,
    cost_micros: u64,
}

impl From<HashMap<String, ModelUsage>> for Spend {
    fn from(models: HashMap<String, ModelUsage>) -> Self {
        let each = models.into_values().map(|used| {
            let input = used.input_tokens.saturating_add(used.cache_creation_input_tokens);
            let tokens = Tokens::new(input, used.cache_read_input_tokens, used.output_tokens);
            Self { tokens, cost_micros: used.cost.micros() }
        });
        each.fold(Self::default(), Self::plus)
    }
}

impl Spend {
    fn plus(self, more: Self) -> Self {
        let cost_micros = self.cost_micros.saturating_add(more.cost_micros);
        Self { tokens: self.tokens + more.tokens, cost_micros }
    }

    fn beyond(self, other: Self) -> Self {
        let cost_micros = self.cost_micros.saturating_sub(other.cost_micros);
        Self { tokens: shortfall(self.tokens, other.tokens), cost_micros }
    }

    fn max(self, other: Self) -> Self {
        self.plus(other.beyond(self))
    }
}

#[derive(Default)]
pub struct Meter {
    /// It has stated its running totals when asked. It calls that request experimental.
    pub states_totals: bool,
    /// For a subscription, each request for the totals may also look up the plan's limits online.
    is_on_plan: bool,
    /// The running totals before the first prompt: a restored conversation brings its own.
    opening: Option<Spend>,
    by_calls: Spend,
    by_totals: Spend,
    by_results: Spend,
    /// Calls of earlier turns that were cut short, which Claude Code's own figures leave out.
    unstated: Spend,
    charged: Spend,
    cost_before_turn: u64,
}

impl Meter {
    /// For a new conversation.
    pub fn from_zero() -> Self {
        Self { opening: Some(Spend::default()), ..Self::default() }
    }

    pub fn begin_turn(&mut self) {
        self.cost_before_turn = self.charged.cost_micros;
    }

    /// Call it when every call has ended and the totals are in.
    pub fn square_accounts(&mut self) {
        self.by_calls = self.charged;
        self.unstated = self.charged.beyond(self.stated());
    }

    /// Whether a call has been charged for its tokens, but will never have a cost.
    pub fn has_unpriced_calls(&self) -> bool {
        self.states_totals && self.unstated.tokens.total() > 0
    }

    /// Ends a turn where the totals cannot be asked for, so a later result may hold its last calls.
    pub fn carry_over(&mut self) {
        self.by_calls = self.charged;
    }

    pub fn turn_cost(&self) -> u64 {
        self.charged.cost_micros.saturating_sub(self.cost_before_turn)
    }

    /// Whether to ask for the totals now. On a plan that waits until the calls since the last
    /// answer, at the price that it implies, have used a quarter of what `cost_limit` left.
    pub fn totals_are_due(&self, cost_limit: Option<u64>) -> bool {
        let priced = self.stated();
        let unpriced = self.charged.beyond(priced.plus(self.unstated)).tokens.total();
        let cost = u128::from(unpriced) * u128::from(priced.cost_micros);
        let estimate = cost.checked_div(priced.tokens.total().into()).unwrap_or(u128::MAX);
        let left = cost_limit.map(|limit| limit.saturating_sub(self.turn_cost()));
        !self.is_on_plan || left.is_some_and(|left| estimate >= u128::from(left / 4))
    }

    pub fn call(&mut self, seen: Seen, relay: &mut Relay) {
        if seen.is_new_call {
            relay.signal(Signal::ModelCalled);
        }
        self.by_calls.tokens = self.by_calls.tokens + seen.tokens;
        self.charge(relay);
    }

    /// Reads the answer to a request for the totals.
    pub fn read_totals(&mut self, answer: &Value, relay: &mut Relay) {
        let totals = relay.read_usage::<Spend>(&answer["session"]["model_usage"]);
        self.states_totals = totals.is_some();
        let Some(now) = totals else { return };
        self.is_on_plan = answer["rate_limits_available"] == true;
        self.by_totals = now.beyond(*self.opening.get_or_insert(now));
        self.charge(relay);
    }

    pub fn read_result(&mut self, result: &Value, relay: &mut Relay) {
        let Some(ResultUsage { total, added }) = relay.read_usage(result) else { return };
        match (added, self.opening) {
            (Some(added), _) => {
                self.by_results = self.by_results.plus(added);
                // The first answer may have come late, and hold a call of this process.
                self.opening = Some(total.beyond(self.by_results));
            }
            (None, Some(opening)) => self.by_totals = total.beyond(opening),
            (None, None) if total.tokens.total() == 0 => {}
            // Nothing tells this process's spend from what the conversation brought along.
            (None, None) => {
                relay.signal(Signal::Uncounted(BEFORE_FIRST_RESULT.into()));
                self.opening = Some(total.beyond(self.charged));
            }
        }
        self.charge(relay);
    }

    fn stated(&self) -> Spend {
        self.by_totals.max(self.by_results)
    }

    fn charge(&mut self, relay: &mut Relay) {
        let more = self.by_calls.max(self.stated().plus(self.unstated)).beyond(self.charged);
        self.charged = self.charged.plus(more);
        relay.charge(more.tokens, more.cost_micros);
    }
}
