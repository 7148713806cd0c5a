//! Finds the files with which a commit would add one of the user's secret values. They are looked
//! for before git stores them, since even an object that no branch has can be copied by a clone.

use std::io::{self, Read};

use bstr::BString;
use goal_core::CommitId;
use goal_core::delivery::Obstacle;

use super::checkout::Worktree;
use crate::error::{OrLog, Result};
use crate::workspace::files::open_regular;
use crate::workspace::record::display_path;

/// A value of the user's, with the name of the variable that has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub name: String,
    pub value: String,
}

/// Knows the user's secret values.
pub trait Screen {
    fn has_secrets(&self) -> bool;

    fn secrets_in(&self, content: &mut dyn Read) -> io::Result<Vec<&Secret>>;
}

impl Worktree {
    /// The obstacle in the file at `path`, as it is on disk.
    pub(super) fn leak_in_file(
        &self,
        screen: &dyn Screen,
        base: &CommitId,
        path: &BString,
    ) -> Result<Option<Obstacle>> {
        let file = self.path(path);
        if let Ok(target) = file.read_link() {
            return self.leak_in(screen, base, path, target.as_os_str().as_encoded_bytes());
        }
        match open_regular(&file) {
            Ok(content) => self.leak_in(screen, base, path, content),
            // Git cannot store it either.
            Err(_) => Ok(None),
        }
    }

    /// The obstacle in a file that is to be committed at `path` with `content`.
    pub(super) fn leak_in(
        &self,
        screen: &dyn Screen,
        base: &CommitId,
        path: &BString,
        content: impl Read,
    ) -> Result<Option<Obstacle>> {
        let mut name_and_content = path.as_slice().chain(&b"\n"[..]).chain(content);
        let found = screen.secrets_in(&mut name_and_content);
        for secret in found.or_log("search a file for secrets").unwrap_or_default() {
            // One that is committed already, such as an example's default, is no secret.
            if !self.repository.holds_text(base, &secret.value)? {
                let path = display_path(path);
                let name = secret.name.clone();
                return Ok(Some(Obstacle::Secret { path, name }));
            }
        }
        Ok(None)
    }
}
