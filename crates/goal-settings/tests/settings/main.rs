//! The settings crate, through its public API and real files.

#![allow(clippy::unwrap_used)]

mod editing;
mod files;
mod in_turn;
mod layers;
mod plans;
mod properties;
mod remembering;
mod table;
mod values;

use std::fs;
use std::path::PathBuf;

use goal_settings::{Key, Layer, Settings, Sources};
use tempfile::TempDir;

/// A folder with room for a system, a user and a workspace file.
struct Files(TempDir);

impl Files {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn with_user(contents: impl AsRef<[u8]>) -> Self {
        Self::new().with("user", contents)
    }

    fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::write(self.path(name), contents).unwrap();
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn sources(&self) -> Sources {
        Sources::new()
            .system_file(self.path("system"))
            .user_file(self.path("user"))
            .workspace_file(self.path("workspace"))
    }

    fn load(&self) -> Settings {
        self.sources().load().unwrap()
    }

    fn error(&self) -> String {
        self.message(self.sources().load().unwrap_err())
    }

    fn warnings(&self) -> Vec<String> {
        self.load().warnings().iter().map(|warning| self.message(warning)).collect()
    }

    fn message(&self, message: impl ToString) -> String {
        message.to_string().replace(&self.path("").display().to_string(), "")
    }
}

fn flags(given: &[(Key, &str)]) -> Layer {
    let mut layer = Layer::new();
    for (key, text) in given {
        layer.set_text(*key, text).unwrap();
    }
    layer
}

fn from_flags(given: &[(Key, &str)]) -> Settings {
    Sources::new().flags(flags(given)).load().unwrap()
}

/// A file in the nested form that gives `key` this JSON.
fn file_with(key: Key, json: &str) -> String {
    key.name().rsplit('.').fold(json.to_owned(), |inner, name| format!(r#"{{"{name}": {inner}}}"#))
}

fn shown(settings: &Settings, key: Key) -> String {
    settings.value(key).to_string()
}
