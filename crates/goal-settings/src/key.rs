//! What the table says about each setting.

use std::fmt;
use std::str::FromStr;

use goal_core::Budget;

use crate::excerpt::excerpt;
use crate::kind::Kind;
use crate::table::{Key, WorkspaceRule};
use crate::value::Value;

/// Below this likeness a suggestion would mislead more than help.
const LEAST_LIKENESS: f64 = 0.5;

/// How a setting's flag takes its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    /// The bare flag means `true`; `=false` turns it off.
    Switch,
    /// One value.
    Single,
    /// Each use adds an item to a list.
    Repeating,
}

#[doc(hidden)]
impl Key {
    /// The dotted name, such as `model.goalMaxTurns`.
    pub const fn name(self) -> &'static str {
        self.row().name
    }

    /// The long flag without its dashes, such as `max-turns`.
    pub const fn flag(self) -> Option<&'static str> {
        self.row().flag
    }

    /// The environment variable, such as `GOAL_MAX_TURNS`.
    pub const fn env(self) -> &'static str {
        self.row().env
    }

    /// The budget that this setting grants, if it is one.
    pub const fn budget(self) -> Option<Budget> {
        match self.kind() {
            Kind::Budget(budget) => Some(budget),
            _ => None,
        }
    }

    /// How the flag takes its value.
    pub const fn arity(self) -> Arity {
        match self.kind() {
            Kind::Switch | Kind::SwitchedOn => Arity::Switch,
            kind if kind.is_list() => Arity::Repeating,
            _ => Arity::Single,
        }
    }

    /// The only values allowed; empty where they cannot be listed.
    pub const fn choices(self) -> &'static [&'static str] {
        match self.kind() {
            Kind::Choice { names, .. } => names,
            _ => &[],
        }
    }

    /// What stands for the value in a usage line, such as `N` or `CMD`.
    pub const fn value_name(self) -> &'static str {
        match self.kind() {
            Kind::Budget(Budget::Cost) => "USD",
            Kind::Budget(_) | Kind::Count { .. } => "N",
            Kind::Score => "N",
            Kind::Gain => "N|PERCENT%",
            Kind::Duration { .. } => "DURATION",
            Kind::Switch | Kind::SwitchedOn => "BOOL",
            Kind::Choice { .. } | Kind::Agents | Kind::Variables => "NAME",
            Kind::Overrun => "PERCENT|off",
            Kind::Prices => "[AGENT=]IN,OUT[,CACHED]",
            Kind::Name => "NAME",
            Kind::Program | Kind::Command | Kind::Commands => "CMD",
            Kind::Delegate { .. } => "agent|none|CMD",
            Kind::Globs => "GLOB",
            Kind::Paths => "PATH",
            Kind::Hosts => "HOST,…",
            Kind::Arguments => "ARG",
        }
    }

    /// What the setting does, in one sentence.
    pub const fn about(self) -> &'static str {
        self.row().about.trim_ascii()
    }

    /// The values allowed, in words that can follow "must be".
    pub fn accepts(self) -> String {
        self.kind().accepts()
    }

    /// The default as it would be typed, if there is one.
    pub fn default_text(self) -> Option<String> {
        let value = self.default_value();
        if value.is_empty() { None } else { Some(value.to_string()) }
    }

    /// One line of help for the flag: what it does, its range and its default.
    pub fn help(self) -> String {
        let about = self.about().trim_end_matches('.');
        let default = if self.kind() == Kind::Switch { None } else { self.default_text() };
        let default = default.map(|default| format!("default: {default}"));
        let notes: Vec<_> = self.kind().range().into_iter().chain(default).collect();
        if notes.is_empty() { about.to_owned() } else { format!("{about} [{}]", notes.join("; ")) }
    }

    /// What a workspace's file can do with this setting.
    pub const fn workspace_rule(self) -> WorkspaceRule {
        self.row().workspace
    }

    pub(crate) const fn kind(self) -> Kind {
        self.row().kind
    }

    pub(crate) fn default_value(self) -> Value {
        self.kind().default_value()
    }

    /// The object that holds this setting in a file, if any, and its name within it.
    pub(crate) fn section_and_leaf(self) -> (Option<&'static str>, &'static str) {
        let name = self.name();
        name.split_once('.').map_or((None, name), |(section, leaf)| (Some(section), leaf))
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|key| key.name() == name)
    }

    pub(crate) fn is_section(name: &str) -> bool {
        Self::ALL.iter().any(|key| key.section_and_leaf().0 == Some(name))
    }

    /// How much `given` resembles this setting, from 0 to 1. People misspell a name, put it in the
    /// wrong section, or write the flag in its place.
    pub(crate) fn likeness(self, given: &str) -> f64 {
        let alike = |a: &str, b: &str| {
            let letters = |name: &str| name.to_lowercase().replace(['-', '_'], "");
            strsim::normalized_damerau_levenshtein(&letters(a), &letters(b))
        };
        let given_leaf = given.rsplit('.').next().unwrap_or(given);
        let by_flag = self.flag().map_or(0.0, |flag| alike(given_leaf, flag));
        alike(given_leaf, self.section_and_leaf().1).max(by_flag)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Key {
    type Err = UnknownKey;

    fn from_str(name: &str) -> Result<Self, UnknownKey> {
        Self::named(name.trim()).ok_or_else(|| UnknownKey::new(name))
    }
}

/// A name that is no setting. Its message suggests the nearest that is.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{given}` is not a setting{}", .nearest.map(|key| format!("; did you mean `{key}`?")).unwrap_or_default())]
pub struct UnknownKey {
    given: String,
    nearest: Option<Key>,
}

impl UnknownKey {
    pub(crate) fn new(name: &str) -> Self {
        let given = excerpt(name);
        let nearest = (Key::ALL.iter().map(|&key| (key, key.likeness(&given))))
            .filter(|&(_, likeness)| likeness >= LEAST_LIKENESS)
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(key, _)| key);
        Self { given, nearest }
    }
}
