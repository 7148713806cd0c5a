//! Reads an agent's file of settings, in JSON with comments or in TOML.

use std::io::Read;
use std::path::Path;

use serde_json::{Map, Value};

use crate::workspace::open_regular;

const MAX_BYTES: u64 = 4 << 20;

/// The settings in `file`. A missing or empty file gives an empty map, and one that cannot be read
/// or parsed gives `None`.
pub fn read(file: &Path) -> Option<Map<String, Value>> {
    if file.symlink_metadata().is_err() {
        return Some(Map::new());
    }
    let text = text(file)?;
    let text = text.trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Some(Map::new());
    }
    if file.extension().is_some_and(|ending| ending == "toml") {
        return toml::from_str(text).ok();
    }
    jsonc_parser::parse_to_serde_value(text, &Default::default()).ok()
}

/// `None` for what is no text, or is too long.
pub fn text(file: &Path) -> Option<String> {
    let mut text = String::new();
    let mut file = open_regular(file).ok().filter(|file| file.limit() <= MAX_BYTES)?;
    file.read_to_string(&mut text).ok()?;
    Some(text)
}
