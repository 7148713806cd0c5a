//! What model calls cost, with "unknown" kept apart from zero.

use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};

/// Token counts in which each token stands once, whatever the agent's own convention.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    input: u64,
    cached_input: u64,
    output: u64,
    unsplit: u64,
}

impl Tokens {
    /// Counts by kind. `input` leaves out the tokens counted in `cached_input`.
    pub const fn new(input: u64, cached_input: u64, output: u64) -> Self {
        Self { input, cached_input, output, unsplit: 0 }
    }

    /// A total from a source that does not say what kind they were.
    pub const fn from_total(total: u64) -> Self {
        Self { input: 0, cached_input: 0, output: 0, unsplit: total }
    }

    /// Input that was not read from a cache.
    pub const fn input(self) -> u64 {
        self.input
    }

    /// Input that was read from a cache.
    pub const fn cached_input(self) -> u64 {
        self.cached_input
    }

    /// Output, reasoning included.
    pub const fn output(self) -> u64 {
        self.output
    }

    /// Every token, of known kind or not.
    pub const fn total(self) -> u64 {
        self.input
            .saturating_add(self.cached_input)
            .saturating_add(self.output)
            .saturating_add(self.unsplit)
    }
}

impl Add for Tokens {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            cached_input: self.cached_input.saturating_add(other.cached_input),
            output: self.output.saturating_add(other.output),
            unsplit: self.unsplit.saturating_add(other.unsplit),
        }
    }
}

/// Tokens and cost, each of which may be unknown. The default knows neither.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    tokens: Option<Tokens>,
    cost_micros: Option<u64>,
}

impl Usage {
    /// This usage, with its cost in millionths of a dollar.
    #[must_use]
    pub const fn with_cost_micros(mut self, micros: u64) -> Self {
        self.cost_micros = Some(micros);
        self
    }

    /// The tokens, if any were reported.
    pub const fn tokens(self) -> Option<Tokens> {
        self.tokens
    }

    /// The cost in millionths of a dollar, if one was reported.
    pub const fn cost_micros(self) -> Option<u64> {
        self.cost_micros
    }

    /// Whether nothing at all was reported.
    pub const fn is_unknown(self) -> bool {
        self.tokens.is_none() && self.cost_micros.is_none()
    }
}

impl From<Tokens> for Usage {
    fn from(tokens: Tokens) -> Self {
        Self { tokens: Some(tokens), cost_micros: None }
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let costs = [self.cost_micros, other.cost_micros];
        Self {
            tokens: [self.tokens, other.tokens].into_iter().flatten().reduce(Tokens::add),
            cost_micros: costs.into_iter().flatten().reduce(u64::saturating_add),
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}
