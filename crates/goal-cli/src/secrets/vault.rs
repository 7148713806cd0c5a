//! Keeps the secrets that were typed into a Goal's commands, so that those still run after a resume.
//!
//! Each has a file of its own, apart from every journal and export, that only its owner can read.
//! It is written in Base64, which keeps it out of a search's results and is no encryption.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::values::Secret;
use crate::error::{Error, OrLog, Result};
use crate::workspace::create_private_folder;

const FOLDER: &str = "goal.secrets";
/// For a secret that is known only by its shape.
const NAMELESS: &str = "key";

pub struct Vault(PathBuf);

impl Vault {
    pub fn beside(journal: &Path) -> Self {
        Self(journal.with_file_name(FOLDER))
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn all(&self) -> Vec<Secret> {
        let read = |name: String| {
            let encoded = std::fs::read(self.0.join(&name)).or_log("read a kept secret")?;
            let value = String::from_utf8(STANDARD.decode(encoded).ok()?).ok()?;
            Some(Secret { name, value })
        };
        let files = self.0.read_dir().into_iter().flatten().flatten();
        let names = files.filter_map(|file| file.file_name().into_string().ok());
        // A file that is still being written has a name that begins with a dot.
        let mut names: Vec<String> = names.filter(|name| !name.starts_with('.')).collect();
        names.sort();
        names.into_iter().filter_map(read).filter(|secret| !secret.value.is_empty()).collect()
    }

    /// Returns the name that `value` is kept under. It is `wanted`, unless another value has that.
    pub fn keep(&self, wanted: Option<&str>, value: &str) -> Result<String> {
        if let Some(kept) = self.all().into_iter().find(|kept| kept.value == value) {
            return Ok(kept.name);
        }
        create_private_folder(&self.0)?;
        self.add(wanted.unwrap_or(NAMELESS), value).map_err(Error::io("write in", &self.0))
    }

    fn add(&self, wanted: &str, value: &str) -> io::Result<String> {
        let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
        file.write_all(STANDARD.encode(value).as_bytes())?;
        file.as_file().sync_all()?;
        let mut name = wanted.to_owned();
        for number in 2.. {
            match file.persist_noclobber(self.0.join(&name)) {
                Ok(_) => break,
                Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => {
                    file = taken.file
                }
                Err(failed) => return Err(failed.error),
            }
            name = format!("{wanted}-{number}");
        }
        Ok(name)
    }
}
