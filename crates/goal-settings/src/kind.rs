//! The kinds of value that a setting can have: what each accepts, and how to say so.

use std::num::NonZeroU32;
use std::time::Duration;

use goal_core::{Budget, Grant};
use jiff::SpanRelativeTo;
use jiff::fmt::friendly::SpanParser;
use jsonc_parser::ast::Value as Json;

use crate::choices::AgentName;
use crate::host::HostPattern;
use crate::value::{OFF, UNLIMITED, Value, duration_text, unit};
use crate::{price, score};

/// No timer needs to outlast the longest time budget, and deadlines this near cannot overflow.
const LONGEST: Duration = Duration::from_millis(Budget::Time.largest_grant());

const MAX_OVERRUN: u32 = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Budget(Budget),
    /// From 1 to `max`. It can be unlimited only if that is its default.
    Count {
        max: u32,
        default: Option<u32>,
    },
    Duration {
        min: Duration,
        default: Option<Duration>,
    },
    Switch,
    /// A switch that is on by default.
    SwitchedOn,
    Choice {
        names: &'static [&'static str],
        default: Option<&'static str>,
    },
    /// Never empty: `--exec "$TYPO"` must not start whichever agent is installed.
    Program,
    /// Empty turns it off.
    Command,
    /// One word that no program takes for a flag, or empty for none.
    Name,
    Delegate {
        default: Option<&'static str>,
    },
    Commands,
    Globs,
    Paths,
    /// Names of environment variables.
    Variables,
    /// An item may name several, with commas between them.
    Hosts,
    /// Unlike in other lists, an empty item is an item.
    Arguments,
    /// A whole percentage, or off.
    Overrun,
    /// Names of known agents.
    Agents,
    Prices,
    /// Any number, or empty for none.
    Score,
    /// A number or a percentage, or empty for none.
    Gain,
}

impl Kind {
    pub(crate) const fn timeout(default: Option<Duration>) -> Self {
        Self::Duration { min: Duration::from_millis(1), default }
    }

    pub(crate) const fn is_list(self) -> bool {
        matches!(
            self,
            Self::Commands
                | Self::Globs
                | Self::Paths
                | Self::Variables
                | Self::Hosts
                | Self::Arguments
                | Self::Agents
                | Self::Prices
        )
    }

    pub(crate) fn default_value(self) -> Value {
        match self {
            Self::Budget(budget) => Value::Grant(budget.default_grant()),
            Self::Count { default, .. } => Value::Count(default.and_then(NonZeroU32::new)),
            Self::Duration { default, .. } => Value::Duration(default),
            Self::Switch => Value::Switch(false),
            Self::SwitchedOn => Value::Switch(true),
            Self::Choice { default, .. } | Self::Delegate { default } => {
                Value::Text(default.map(str::to_owned))
            }
            Self::Program | Self::Command | Self::Name | Self::Score | Self::Gain => {
                Value::Text(None)
            }
            Self::Overrun => Value::Overrun(None),
            Self::Commands
            | Self::Globs
            | Self::Paths
            | Self::Variables
            | Self::Hosts
            | Self::Arguments
            | Self::Agents
            | Self::Prices => Value::List(Vec::new()),
        }
    }

    /// Reads a value as people type it. For a list, the text is one item.
    pub(crate) fn parse_text(self, text: &str) -> Option<Value> {
        let word = text.trim();
        match self {
            Self::Budget(Budget::Tokens) => self.number(&expand_suffix(word)),
            Self::Budget(Budget::Cost) => self.number(word.strip_prefix('$').unwrap_or(word)),
            Self::Budget(_) | Self::Count { .. } => self.number(word),
            Self::Switch | Self::SwitchedOn => match word {
                "true" | "1" => Some(Value::Switch(true)),
                "false" | "0" => Some(Value::Switch(false)),
                _ => None,
            },
            Self::Overrun => self.number(word.trim_end_matches('%')).or_else(|| self.string(word)),
            _ if self.is_list() => self.list([text]),
            _ => self.string(text),
        }
    }

    /// Reads a value as a file holds it.
    pub(crate) fn parse_json(self, json: &Json<'_>) -> Option<Value> {
        match (self, json) {
            (Self::Score | Self::Gain, Json::NumberLit(number)) => self.string(number.value),
            (Self::Score | Self::Gain, Json::NullKeyword(_)) => self.string(""),
            (_, Json::NumberLit(number)) => self.number(number.value),
            (_, Json::StringLit(text)) => self.string(&text.value),
            (_, Json::Array(array)) => {
                let items = array.elements.iter().map(|item| Some(&*item.as_string_lit()?.value));
                self.list(items.collect::<Option<Vec<_>>>()?)
            }
            (Self::Switch | Self::SwitchedOn, Json::BooleanLit(on)) => {
                Some(Value::Switch(on.value))
            }
            (
                Self::Command | Self::Name | Self::Delegate { .. } | Self::Overrun,
                Json::NullKeyword(_),
            ) => self.string(""),
            _ => None,
        }
    }

    fn number(self, digits: &str) -> Option<Value> {
        let number: f64 = digits.parse().ok()?;
        let unlimited = number == f64::from(UNLIMITED);
        // The cast saturates, so whatever is negative or huge falls outside every range.
        let whole = (number.fract() == 0.0).then_some(number as u64);
        match self {
            Self::Budget(budget) if unlimited => Some(Value::Grant(Grant::unlimited(budget))),
            Self::Budget(budget) => {
                let amount = if budget == Budget::Cost {
                    if number.is_nan() || number < smallest_cost() {
                        return None;
                    }
                    (number * unit(budget) as f64).round() as u64
                } else {
                    whole?.checked_mul(unit(budget))?
                };
                Grant::new(budget, amount).ok().map(Value::Grant)
            }
            Self::Overrun => {
                if number < 0.0 {
                    return None;
                }
                let percent = u32::try_from(whole?).ok()?;
                (percent <= MAX_OVERRUN).then_some(Value::Overrun(Some(Some(percent))))
            }
            Self::Count { default: None, .. } if unlimited => Some(Value::Count(None)),
            Self::Count { max, .. } => {
                let count = NonZeroU32::new(whole?.try_into().ok()?)?;
                (count.get() <= max).then_some(Value::Count(Some(count)))
            }
            _ => None,
        }
    }

    fn string(self, text: &str) -> Option<Value> {
        let word = text.trim();
        match self {
            Self::Duration { .. } if word == OFF || word.is_empty() => Some(Value::Duration(None)),
            Self::Duration { min, .. } => {
                let duration = parse_duration(word)?;
                (min..=LONGEST).contains(&duration).then_some(Value::Duration(Some(duration)))
            }
            Self::Choice { names, .. } => {
                names.contains(&word).then(|| Value::Text(Some(word.to_owned())))
            }
            Self::Score | Self::Gain | Self::Name if word.is_empty() => Some(self.default_value()),
            Self::Name => {
                let is_word = !word.starts_with('-') && !word.contains(char::is_whitespace);
                (is_word && can_be_passed(word)).then(|| Value::Text(Some(word.to_owned())))
            }
            Self::Score => score::parse(word).map(|_| Value::Text(Some(word.to_owned()))),
            Self::Gain => score::parse_gain(word).map(|_| Value::Text(Some(word.to_owned()))),
            Self::Overrun if word == OFF => Some(Value::Overrun(Some(None))),
            Self::Command | Self::Delegate { .. } | Self::Overrun if word.is_empty() => {
                Some(self.default_value())
            }
            Self::Program | Self::Command | Self::Delegate { .. } => {
                let is_usable = !word.is_empty() && can_be_passed(text);
                is_usable.then(|| Value::Text(Some(text.to_owned())))
            }
            _ => None,
        }
    }

    pub(crate) fn list<'a>(self, items: impl IntoIterator<Item = &'a str>) -> Option<Value> {
        let items = items.into_iter();
        let items: Vec<&str> = match self {
            Self::Arguments => items.collect(),
            Self::Commands => items.filter(|item| !item.trim().is_empty()).collect(),
            Self::Globs | Self::Paths | Self::Agents | Self::Prices => {
                items.map(str::trim).filter(|item| !item.is_empty()).collect()
            }
            Self::Variables | Self::Hosts => {
                let items = items.flat_map(|item| item.split(','));
                items.map(str::trim).filter(|item| !item.is_empty()).collect()
            }
            _ => return None,
        };
        let usable = items.iter().all(|item| match self {
            Self::Agents => AgentName::named(item).is_some(),
            Self::Prices => price::parse(item).is_some(),
            Self::Hosts => HostPattern::parse(item).is_some(),
            Self::Variables => can_be_passed(item) && !item.contains('='),
            _ => can_be_passed(item),
        });
        usable.then(|| Value::List(items.into_iter().map(str::to_owned).collect()))
    }

    /// The largest number allowed, in the setting's own unit.
    pub(crate) const fn max(self) -> Option<u64> {
        match self {
            Self::Budget(budget) => Some(budget.largest_grant() / unit(budget)),
            Self::Count { max, .. } => Some(max as u64),
            Self::Overrun => Some(MAX_OVERRUN as u64),
            _ => None,
        }
    }

    pub(crate) const fn can_be_unlimited(self) -> bool {
        matches!(self, Self::Budget(_) | Self::Count { default: None, .. })
    }

    /// The values allowed, in words that can follow "must be".
    pub(crate) fn accepts(self) -> String {
        match self {
            Self::Budget(_) | Self::Count { .. } => {
                let numbers = if self == Self::Budget(Budget::Cost) {
                    format!("a number from {}", smallest_cost())
                } else {
                    "a whole number from 1".to_owned()
                };
                format!("{numbers} to {}", self.upper_end())
            }
            Self::Duration { min, .. } => {
                let min = duration_text(min);
                let max = duration_text(LONGEST);
                format!("a duration such as 90s or 1h30m, from {min} to {max}, or {OFF}")
            }
            Self::Switch | Self::SwitchedOn => "true or false".to_owned(),
            Self::Choice { names, .. } => format!("one of {}", names.join(", ")),
            Self::Score => "a number, or empty for none".to_owned(),
            Self::Gain => {
                "a number from 0 or a percentage such as 2%, or empty for none".to_owned()
            }
            Self::Name => "a name with no blank in it, or empty for none".to_owned(),
            Self::Program => "a command".to_owned(),
            Self::Command => "a shell command, or empty for none".to_owned(),
            Self::Delegate { .. } => "agent, none or a shell command".to_owned(),
            Self::Commands => r#"a list of shell commands, such as ["cargo test"]"#.to_owned(),
            Self::Globs => r#"a list of globs, such as ["tests/**"]"#.to_owned(),
            Self::Paths => r#"a list of paths, such as ["~/data"]"#.to_owned(),
            Self::Variables => r#"a list of variables' names, such as ["NPM_TOKEN"]"#.to_owned(),
            Self::Hosts => {
                r#"a list of HOST[:PORT], such as ["pypi.org", "*.crates.io"]"#.to_owned()
            }
            Self::Arguments => r#"a list of arguments, such as ["--model", "small"]"#.to_owned(),
            Self::Overrun => format!("a whole number from 0 to {MAX_OVERRUN}, or {OFF}"),
            Self::Agents => format!("a list of agents among {}", AgentName::NAMES.join(", ")),
            Self::Prices => {
                r#"a list of [AGENT=]INPUT,OUTPUT[,CACHED], such as ["codex=1.25,10,0.125"]"#
                    .to_owned()
            }
        }
    }

    /// The short form of [`accepts`](Self::accepts), where a flag's help needs one.
    pub(crate) fn range(self) -> Option<String> {
        match self {
            Self::Budget(Budget::Tokens) => {
                Some(format!("such as 500k or 2m, up to {}", self.upper_end()))
            }
            Self::Budget(_) | Self::Count { .. } => Some(format!("up to {}", self.upper_end())),
            Self::Duration { .. } => Some(format!("such as 90s, or {OFF}")),
            Self::Choice { .. } => Some(self.accepts()),
            Self::Overrun => Some(format!("up to {MAX_OVERRUN}")),
            Self::Prices => {
                Some("such as 1.25,10 or codex=1.25,10,0.125; may be repeated".to_owned())
            }
            Self::Hosts => Some("such as pypi.org,*.crates.io".to_owned()),
            Self::Commands | Self::Globs | Self::Paths | Self::Variables | Self::Agents => {
                Some("may be repeated".to_owned())
            }
            _ => None,
        }
    }

    fn upper_end(self) -> String {
        let max = self.max().unwrap_or_default();
        if self.can_be_unlimited() {
            format!("{max}, or {UNLIMITED} for no limit")
        } else {
            max.to_string()
        }
    }
}

pub(crate) const fn smallest_cost() -> f64 {
    1.0 / unit(Budget::Cost) as f64
}

fn parse_duration(text: &str) -> Option<Duration> {
    let span = SpanParser::new().parse_span(text).ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}

/// `1.1m` becomes `1.1e6`, which parses exactly where multiplying would not.
fn expand_suffix(text: &str) -> String {
    let thousands = text.strip_suffix(['k', 'K']).map(|number| format!("{number}e3"));
    let millions = text.strip_suffix(['m', 'M']).map(|number| format!("{number}e6"));
    thousands.or(millions).unwrap_or_else(|| text.to_owned())
}

/// No operating system passes a NUL to a program.
fn can_be_passed(text: &str) -> bool {
    !text.contains('\0')
}
