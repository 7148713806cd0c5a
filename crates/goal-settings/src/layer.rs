//! The values of one source.

use std::collections::BTreeMap;

use goal_core::Grant;

use crate::error::{Error, Problem};
use crate::key::Arity;
use crate::kind::Kind;
use crate::origin::Origin;
use crate::table::Key;
use crate::value::Value;

/// The valid values that one source sets, such as the flags of a command line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Layer {
    pub(crate) values: BTreeMap<Key, Value>,
}

impl Layer {
    /// A layer that sets nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// A layer that sets `key` alone, from words typed as for its flag; an error names the key.
    /// A list takes several words, or one JSON array.
    #[doc(hidden)]
    pub fn from_words(key: Key, words: &[impl AsRef<str>]) -> Result<Self, Error> {
        let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
        let value = match words[..] {
            [word] => parse_whole(key, word),
            _ if key.arity() != Arity::Repeating => Err(Problem::NotAList(key)),
            _ => (key.kind().list(words.iter().copied()))
                .ok_or_else(|| Problem::invalid_text(key, &words.join(" "))),
        };
        let value = value.map_err(|problem| problem.at(&Origin::Default))?;
        Ok(Self { values: BTreeMap::from([(key, value)]) })
    }

    /// Sets `key` from the text of its flag; an error names that flag and what it takes.
    ///
    /// A setting that is a list gains one item a call. Empty text turns a
    /// command, a list or a timeout off, whatever lower layers say.
    pub fn set_text(&mut self, key: Key, text: &str) -> Result<(), Error> {
        let value = key.kind().parse_text(text);
        let value = value.ok_or_else(|| Problem::invalid_text(key, text).at(&Origin::Flag))?;
        match (self.values.get_mut(&key), value) {
            (Some(Value::List(items)), Value::List(more)) => items.extend(more),
            (_, value) => self.insert(key, value).map_err(|problem| problem.at(&Origin::Flag))?,
        }
        Ok(())
    }

    /// The grants that this layer itself sets.
    #[doc(hidden)]
    pub fn grants(&self) -> Vec<Grant> {
        self.values.values().filter_map(Value::grant).collect()
    }

    /// Whether this layer sets `key`.
    #[doc(hidden)]
    pub fn contains(&self, key: Key) -> bool {
        self.values.contains_key(&key)
    }

    /// Whether this layer sets nothing.
    #[doc(hidden)]
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub(crate) fn insert(&mut self, key: Key, value: Value) -> Result<(), Problem> {
        match self.agent() {
            Some((other, _)) if other != key && Key::AGENTS.contains(&key) => {
                Err(Problem::TwoAgents(other, key))
            }
            _ => {
                self.values.insert(key, value);
                Ok(())
            }
        }
    }

    pub(crate) fn agent(&self) -> Option<(Key, &Value)> {
        Key::AGENTS.into_iter().find_map(|key| Some((key, self.values.get(&key)?)))
    }
}

/// Reads a whole value from one piece of text, where no flag can be repeated. A list is then a
/// JSON array, or else its only item.
pub(crate) fn parse_whole(key: Key, text: &str) -> Result<Value, Problem> {
    let kind = key.kind();
    let value = match serde_json::from_str::<Vec<String>>(text) {
        Ok(items) if key.arity() == Arity::Repeating => kind.list(items.iter().map(String::as_str)),
        // `--model small` is surely meant as two arguments, and only a shell could split it.
        _ if kind == Kind::Arguments && text.contains(char::is_whitespace) => None,
        _ if kind == Kind::Arguments && text.is_empty() => kind.list([]),
        _ => kind.parse_text(text),
    };
    value.ok_or_else(|| Problem::invalid_text(key, text))
}
