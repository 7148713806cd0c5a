//! What `--allow-write`, `--allow-read` and `--allow-env` add to a policy.

use std::path::{Path, PathBuf};

use goal_settings::{Key, Origin, Settings};

use crate::error::{Error, Result};
use crate::sandbox::{Access, Policy, real_path};

/// Paths are resolved once, so that no link which an agent makes later can lead one elsewhere.
#[derive(Debug)]
pub struct Allowances {
    paths: Vec<(PathBuf, Access)>,
    variables: Vec<String>,
}

impl Allowances {
    /// Relative paths start at `project`. One that stays inside it is also allowed in `folder`.
    pub fn read(settings: &Settings, project: &Path, folder: &Path) -> Result<Self> {
        let mut paths = Vec::new();
        let lists = [
            (Key::AllowRead, settings.allow_read(), Access::Read),
            (Key::AllowWrite, settings.allow_write(), Access::Write),
        ];
        for (key, list, access) in lists {
            for text in list {
                let path = real_path(&project.join(in_home(text)));
                let is_in_project = path.starts_with(real_path(project));
                if is_in_project && Path::new(text).is_relative() && !text.starts_with('~') {
                    paths.push((real_path(&folder.join(text)), access));
                }
                if !is_in_project && !path.exists() && *settings.origin(key) == Origin::Flag {
                    let flag = key.flag().unwrap_or_default();
                    return Err(Error::usage(format!(
                        "--{flag} {text}: there is no {}",
                        path.display()
                    ))
                    .hint("create it first, or name the folder around it"));
                }
                paths.push((path, access));
            }
        }
        Ok(Self { paths, variables: settings.allow_env().to_vec() })
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.paths.iter().map(|(path, _)| path.as_path())
    }

    pub fn leave_out(&mut self, is_unwanted: impl Fn(&Path) -> bool) {
        self.paths.retain(|(path, _)| !is_unwanted(path));
    }

    pub fn apply(&self, policy: &mut Policy) {
        for (path, access) in &self.paths {
            if policy.access(path) < *access {
                policy.set(path, *access);
            }
        }
        policy.withheld.retain(|name| self.variables.iter().all(|allowed| name != &**allowed));
    }

    /// Whether the user has named exactly this path as one to write.
    pub fn names_for_writing(&self, path: &Path) -> bool {
        self.paths.iter().any(|(named, access)| named == path && *access == Access::Write)
    }
}

/// Expands a leading `~`, since no shell does that for a path in a settings file.
pub fn in_home(text: &str) -> PathBuf {
    match (Path::new(text).strip_prefix("~"), std::env::home_dir()) {
        (Ok(below), Some(home)) => home.join(below),
        _ => text.into(),
    }
}
