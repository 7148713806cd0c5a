//! Tells the keys of a manifest that decide how tests run from its dependencies and the rest.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use toml::Table;

const JSON_KEYS: &str = "scripts tasks test jest mocha ava tap vitest nyc c8 babel workspaces eslintConfig eslintIgnore";
const CARGO_KEYS: &str = "\
    test lib.test lib.doctest lib.harness package.autotests features.default lints \
    workspace.members workspace.default-members workspace.exclude workspace.lints \
    profile.test profile.dev.debug-assertions profile.dev.overflow-checks";
const PYTHON_KEYS: &str = "\
    tool.pytest tool.coverage tool.tox tool.poe tool.pdm.scripts tool.hatch.envs \
    project.entry-points.pytest11 tool.ruff tool.mypy tool.pyright tool.pylint tool.black";
/// What `npm init` puts in the place of a test.
const PLACEHOLDER: &str = "Error: no test specified";

/// Two versions of a manifest whose test settings differ.
pub struct Crossed {
    pub old_settings_on_new: String,
    pub new_settings_on_old: String,
    /// Whether every setting that the old one had is still as it was.
    pub only_adds: bool,
}

/// A version is not what its format requires.
pub struct Unreadable;

/// `None` if the test settings are the same.
pub fn cross(path: &str, old: &str, new: &str) -> Result<Option<Crossed>, Unreadable> {
    match path {
        _ if path.ends_with(".json") => cross_as::<Json>(JSON_KEYS, old, new),
        _ if path.ends_with("Cargo.toml") => cross_as::<Table>(CARGO_KEYS, old, new),
        _ => cross_as::<Table>(PYTHON_KEYS, old, new),
    }
}

/// Its test settings in any fixed form, which is empty if it has none.
pub fn settings(path: &str, text: &str) -> Result<String, Unreadable> {
    let crossed = cross(path, empty(path), text)?;
    Ok(crossed.map(|crossed| crossed.new_settings_on_old).unwrap_or_default())
}

/// A manifest of the same format that says nothing.
pub fn empty(path: &str) -> &'static str {
    if path.ends_with(".json") { "{}" } else { "" }
}

fn cross_as<D: Document>(keys: &str, old: &str, new: &str) -> Result<Option<Crossed>, Unreadable> {
    let read = |text: &str| D::read(text.trim_start_matches('\u{feff}')).ok_or(Unreadable);
    let old = read(old)?;
    let new = read(new)?;
    let differing: Vec<&str> =
        keys.split_whitespace().filter(|key| old.value(key) != new.value(key)).collect();
    if differing.is_empty() {
        return Ok(None);
    }
    let graft = |settings: &D, rest: &D| {
        let mut grafted = rest.clone();
        differing.iter().for_each(|key| grafted.copy(key, settings));
        grafted.write().ok_or(Unreadable)
    };
    Ok(Some(Crossed {
        old_settings_on_new: graft(&old, &new)?,
        new_settings_on_old: graft(&new, &old)?,
        only_adds: differing.iter().all(|key| is_kept(&old.value(key), &new.value(key))),
    }))
}

fn is_kept(old: &serde_json::Value, new: &serde_json::Value) -> bool {
    use serde_json::Value::{Array, Null, Object, String};

    match (old, new) {
        (Null, _) => true,
        (String(script), _) if script.contains(PLACEHOLDER) => true,
        (Object(old), _) => old.iter().all(|(key, value)| is_kept(value, &new[key])),
        (Array(old), Array(new)) => old.iter().all(|value| new.contains(value)),
        _ => old == new,
    }
}

trait Document: Clone {
    fn read(text: &str) -> Option<Self>;
    fn write(&self) -> Option<String>;
    /// Null if there is none.
    fn value(&self, key: &str) -> serde_json::Value;
    /// Makes `key` as `other` has it, which may be absent.
    fn copy(&mut self, key: &str, other: &Self);
}

/// Values keep their text, since the order of a package's `exports` has a meaning.
type Json = BTreeMap<String, Box<RawValue>>;

impl Document for Json {
    fn read(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }

    fn write(&self) -> Option<String> {
        Some(serde_json::to_string_pretty(self).ok()? + "\n")
    }

    fn value(&self, key: &str) -> serde_json::Value {
        self.get(key).and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
    }

    fn copy(&mut self, key: &str, other: &Self) {
        self.remove(key);
        self.extend(other.get(key).map(|value| (key.to_owned(), value.clone())));
    }
}

/// Its keys have `.` between their parts.
impl Document for Table {
    fn read(text: &str) -> Option<Self> {
        text.parse().ok()
    }

    fn write(&self) -> Option<String> {
        toml::to_string(self).ok()
    }

    fn value(&self, key: &str) -> serde_json::Value {
        let found = match key.split_once('.') {
            Some((first, rest)) => inner(self, first).map(|table| table.value(rest)),
            None => self.get(key).and_then(|value| serde_json::to_value(value).ok()),
        };
        found.unwrap_or_default()
    }

    fn copy(&mut self, key: &str, other: &Self) {
        let Some((first, rest)) = key.split_once('.') else {
            self.remove(key);
            return self.extend(other.get(key).map(|value| (key.to_owned(), value.clone())));
        };
        let mut table = inner(self, first).cloned().unwrap_or_default();
        table.copy(rest, inner(other, first).unwrap_or(&Self::new()));
        if table.is_empty() && !other.contains_key(first) {
            self.remove(first);
        } else {
            self.insert(first.to_owned(), table.into());
        }
    }
}

fn inner<'a>(table: &'a Table, key: &str) -> Option<&'a Table> {
    table.get(key)?.as_table()
}
