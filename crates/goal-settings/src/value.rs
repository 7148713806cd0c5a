//! A valid value of a setting, and how it is written back.

use std::fmt;
use std::num::NonZeroU32;
use std::time::Duration;

use goal_core::limits::DEFAULT_OVERRUN_PERCENT;
use goal_core::{Budget, Grant};
use jiff::fmt::friendly::SpanPrinter;
use serde::{Serialize, Serializer};

pub(crate) const UNLIMITED: i8 = -1;
pub(crate) const OFF: &str = "off";

/// In each limit, `None` is no limit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    Grant(Grant),
    Count(Option<NonZeroU32>),
    Duration(Option<Duration>),
    /// The outer `None` leaves it to the kind of agent.
    Overrun(Option<Option<u32>>),
    Switch(bool),
    Text(Option<String>),
    List(Vec<String>),
}

impl Value {
    pub(crate) fn grant(&self) -> Option<Grant> {
        if let Self::Grant(grant) = self { Some(*grant) } else { None }
    }

    pub(crate) fn is_empty(&self) -> bool {
        matches!(self, Self::Text(None) | Self::Overrun(None))
            || matches!(self, Self::List(items) if items.is_empty())
    }

    pub(crate) fn is_looser_than(&self, other: &Self) -> bool {
        self.limit().unwrap_or(u128::MAX) > other.limit().unwrap_or(u128::MAX)
    }

    fn limit(&self) -> Option<u128> {
        match self {
            Self::Grant(grant) => grant.amount().map(|amount| amount.get().into()),
            Self::Count(count) => count.map(|count| count.get().into()),
            Self::Duration(duration) => duration.map(|duration| duration.as_nanos()),
            Self::Overrun(set) => set.unwrap_or(Some(DEFAULT_OVERRUN_PERCENT)).map(u128::from),
            Self::Switch(_) | Self::Text(_) | Self::List(_) => None,
        }
    }

    pub(crate) fn to_json(&self) -> serde_json::Value {
        match self {
            Self::Grant(grant) => grant.amount().map_or(UNLIMITED.into(), |amount| {
                let amount = amount.get();
                let unit = unit(grant.budget());
                if amount % unit == 0 {
                    (amount / unit).into()
                } else {
                    (amount as f64 / unit as f64).into()
                }
            }),
            Self::Count(count) => count.map_or(UNLIMITED.into(), |count| count.get().into()),
            Self::Duration(None) | Self::Overrun(Some(None)) => OFF.into(),
            Self::Overrun(percent) => percent.flatten().into(),
            Self::Duration(Some(duration)) => duration_text(*duration).into(),
            Self::Switch(on) => (*on).into(),
            Self::Text(text) => text.clone().into(),
            Self::List(items) => items.clone().into(),
        }
    }
}

/// As it would be typed.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_json() {
            serde_json::Value::Null => Ok(()),
            serde_json::Value::String(text) => f.write_str(&text),
            other => write!(f, "{other}"),
        }
    }
}

/// As a file would hold it.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}

/// How many of a meter's units make one of the setting's: a minute, or a dollar.
pub(crate) const fn unit(budget: Budget) -> u64 {
    match budget {
        Budget::Time => 60_000,
        Budget::Cost => 1_000_000,
        _ => 1,
    }
}

pub(crate) fn duration_text(duration: Duration) -> String {
    SpanPrinter::new().unsigned_duration_to_string(&duration)
}
