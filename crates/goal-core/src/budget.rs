//! One mechanism for all four budgets: a meter, a ceiling on it, and a grant that moves the ceiling.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::named::named_enum;
use crate::time::millis;

const MINUTE_MS: u64 = 60_000;

named_enum! {
    /// Something a Goal can run out of. With several spent, a stop names the first.
    pub enum Budget {
        /// All tokens of the Goal's turns and of its verifier.
        Tokens = "tokens",
        /// Finished turns of every kind.
        Turns = "turns",
        /// Milliseconds spent active with a host attached.
        Time = "time",
        /// What the agent reports, in millionths of a dollar.
        Cost = "cost",
    }
}

impl Budget {
    /// The largest [`Grant`], in this budget's unit.
    pub const fn largest_grant(self) -> u64 {
        match self {
            Self::Tokens => 300_000_000,
            Self::Turns => 10_000,
            Self::Time => 10_080 * MINUTE_MS,
            Self::Cost => 10_000 * 1_000_000,
        }
    }

    /// The grant that applies unless the user chooses another.
    pub const fn default_grant(self) -> Grant {
        let amount = match self {
            Self::Tokens => NonZeroU64::new(30_000_000),
            Self::Turns | Self::Time | Self::Cost => None,
        };
        Grant { budget: self, amount }
    }

    /// As it stands before "budget" or "ceiling".
    pub(crate) const fn adjective(self) -> &'static str {
        match self {
            Self::Tokens => "token",
            Self::Turns => "turn",
            Self::Time | Self::Cost => self.as_str(),
        }
    }

    /// `used` against `ceiling`, with the unit named once: `3 of 20 turns`.
    pub(crate) fn describe_share(self, used: u64, ceiling: u64) -> String {
        let described = self.describe(used);
        let used = described.split(' ').next().unwrap_or_default();
        format!("{used} of {}", self.describe(ceiling))
    }

    /// An amount of this budget in words, rounded down: `3 turns`, `12 minutes`, `$1.50`.
    pub fn describe(self, amount: u64) -> String {
        let counted = |count: u64, unit: &str| {
            format!("{} {unit}{}", grouped(count), if count == 1 { "" } else { "s" })
        };
        match self {
            Self::Tokens => counted(amount, "token"),
            Self::Turns => counted(amount, "turn"),
            Self::Time => counted(amount / MINUTE_MS, "minute"),
            Self::Cost => {
                let micros = format!("{:06}", amount % 1_000_000);
                format!("${}.{:0<2}", amount / 1_000_000, micros.trim_end_matches('0'))
            }
        }
    }
}

/// `count` with commas between its thousands.
fn grouped(count: u64) -> String {
    match count {
        ..1_000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1_000), count % 1_000),
    }
}

/// How much of one budget a Goal gets at creation, and again each time that it is re-armed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grant {
    budget: Budget,
    amount: Option<NonZeroU64>,
}

/// A grant of zero, or one above [`Budget::largest_grant`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a grant of {0} must be above zero and at most {largest}, or unlimited", largest = .0.describe(.0.largest_grant()))]
pub struct GrantOutOfRange(Budget);

impl Grant {
    /// A finite grant, in the budget's unit.
    pub fn new(budget: Budget, amount: u64) -> Result<Self, GrantOutOfRange> {
        match NonZeroU64::new(amount) {
            Some(amount) if amount.get() <= budget.largest_grant() => {
                Ok(Self { budget, amount: Some(amount) })
            }
            _ => Err(GrantOutOfRange(budget)),
        }
    }

    /// So many tokens.
    pub fn tokens(count: u64) -> Result<Self, GrantOutOfRange> {
        Self::new(Budget::Tokens, count)
    }

    /// So many turns.
    pub fn turns(count: u64) -> Result<Self, GrantOutOfRange> {
        Self::new(Budget::Turns, count)
    }

    /// So much active time.
    pub fn time(duration: Duration) -> Result<Self, GrantOutOfRange> {
        Self::new(Budget::Time, millis(duration))
    }

    /// So many millionths of a dollar.
    pub fn cost_micros(micros: u64) -> Result<Self, GrantOutOfRange> {
        Self::new(Budget::Cost, micros)
    }

    /// No ceiling on `budget`.
    pub const fn unlimited(budget: Budget) -> Self {
        Self { budget, amount: None }
    }

    /// The budget that this is a grant of.
    pub const fn budget(self) -> Budget {
        self.budget
    }

    /// The amount in the budget's unit; `None` is unlimited.
    pub const fn amount(self) -> Option<NonZeroU64> {
        self.amount
    }
}

/// One budget of one Goal: how much is used, against what ceiling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meter {
    pub(crate) used: u64,
    pub(crate) ceiling: Option<NonZeroU64>,
    pub(crate) grant: Option<NonZeroU64>,
}

impl Meter {
    /// How much was charged, in the budget's unit. It never falls.
    pub const fn used(self) -> u64 {
        self.used
    }

    /// The value of [`used`](Self::used) at which the budget is spent, if there is one.
    pub fn ceiling(self) -> Option<u64> {
        self.ceiling.map(NonZeroU64::get)
    }

    /// How far a re-arm moves a spent ceiling past the meter; `None` removes it.
    pub fn grant(self) -> Option<u64> {
        self.grant.map(NonZeroU64::get)
    }

    /// Whether the meter has reached its ceiling.
    pub fn is_spent(self) -> bool {
        self.ceiling().is_some_and(|ceiling| self.used >= ceiling)
    }

    /// The ceiling to print beside a meter that is rounded down. An unspent time ceiling is rounded
    /// up to a minute, so that it never reads as reached.
    pub(crate) fn shown_ceiling(self, budget: Budget) -> Option<u64> {
        let step = if budget == Budget::Time && !self.is_spent() { MINUTE_MS } else { 1 };
        self.ceiling().map(|ceiling| ceiling.div_ceil(step).saturating_mul(step))
    }

    /// The ceiling that leaves exactly one grant to spend.
    pub(crate) fn rearmed_ceiling(self) -> Option<NonZeroU64> {
        self.grant.map(|grant| grant.saturating_add(self.used))
    }
}

/// Keyed by budget, so that a new budget changes no stored bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Meters(BTreeMap<Budget, Meter>);

impl Meters {
    pub(crate) fn get(&self, budget: Budget) -> Meter {
        self.0.get(&budget).copied().unwrap_or_default()
    }

    pub(crate) fn get_mut(&mut self, budget: Budget) -> &mut Meter {
        self.0.entry(budget).or_default()
    }

    pub(crate) fn charge(&mut self, budget: Budget, amount: u64) {
        let meter = self.get_mut(budget);
        meter.used = meter.used.saturating_add(amount);
    }

    pub(crate) fn spent(&self) -> impl Iterator<Item = Budget> {
        self.0.iter().filter(|(_, meter)| meter.is_spent()).map(|(budget, _)| *budget)
    }
}
