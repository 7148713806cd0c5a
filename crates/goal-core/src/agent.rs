//! What a host says of the agents that it can run.

use serde::{Deserialize, Serialize};

use crate::Tokens;

/// One agent, and the rules that hold in its turns. See
/// [`Command::declare_agents`](crate::Command::declare_agents).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct AgentTerms {
    pub(crate) name: String,
    pub(crate) steerable: bool,
    pub(crate) overrun_percent: Option<u32>,
    pub(crate) price: Option<Price>,
}

impl AgentTerms {
    /// An agent that takes no message in a turn, whose turns are never cut at a ceiling, and whose
    /// cost is what it reports.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), steerable: false, overrun_percent: None, price: None }
    }

    /// Whether the host can put words into its running turn.
    pub fn steerable(self, steerable: bool) -> Self {
        Self { steerable, ..self }
    }

    /// How far past a token, cost or time ceiling a turn may go, as a share of the grant. With one,
    /// the hand-off turn is bounded too.
    pub fn overrun(self, percent: Option<u32>) -> Self {
        Self { overrun_percent: percent, ..self }
    }

    /// The price at which tokens that come with no cost are charged, as an estimate.
    pub fn price(self, price: Option<Price>) -> Self {
        Self { price, ..self }
    }
}

/// What a million tokens of each kind cost, in millionths of a dollar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Price {
    input: u64,
    cached_input: u64,
    output: u64,
}

impl Price {
    /// The kinds are those of [`Tokens::new`]. Tokens of no stated kind are priced as input.
    pub const fn new(input: u64, cached_input: u64, output: u64) -> Self {
        Self { input, cached_input, output }
    }

    /// Rounded up, so that many small calls are not free.
    pub(crate) fn of(self, tokens: Tokens) -> u64 {
        let cached = tokens.cached_input();
        let output = tokens.output();
        let input = tokens.total().saturating_sub(cached).saturating_sub(output);
        let parts = [(input, self.input), (cached, self.cached_input), (output, self.output)];
        let costs = parts.map(|(count, price)| u128::from(count) * u128::from(price));
        let total = costs.into_iter().fold(0, u128::saturating_add);
        total.div_ceil(1_000_000).try_into().unwrap_or(u64::MAX)
    }
}
