//! What git can tell about the repositories in a workspace. Nothing here writes to one or runs its
//! filters, and without git, or with a broken repository, the answers are merely empty.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bstr::{BString, ByteSlice};
use goal_core::GoalId;
use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};

use super::archive::Archive;
use crate::error::Result;
use crate::workspace::cache::Stamp;
use crate::workspace::git::git;
use crate::workspace::ignores::{GIT, own_git_folder};

fn ask(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let arguments = [&["-c", "core.fsmonitor=false"], arguments].concat();
    git(folder, &arguments).env("GIT_NO_LAZY_FETCH", "1").bytes().ok()
}

fn ask_line(folder: &Path, arguments: &[&str]) -> Option<String> {
    Some(ask(folder, arguments)?.to_str_lossy().trim_end_matches('\n').to_owned())
}

fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|item| !item.is_empty())
}

/// The top of the repository that `folder` is in.
fn top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(GIT).exists())
}

/// `path` from `folder` down, with `/` between its parts.
fn relative(folder: &Path, path: &Path) -> BString {
    let parts = path.strip_prefix(folder).unwrap_or(path).iter();
    bstr::join("/", parts.map(|part| part.as_encoded_bytes())).into()
}

/// The files that git tracks. It is asked only about a repository in which something is ignored,
/// and again only when the index has changed.
#[derive(Default)]
pub(super) struct Tracked(HashMap<PathBuf, Listing>);

struct Listing {
    index: Option<Stamp>,
    /// Sorted.
    paths: Vec<BString>,
}

impl Tracked {
    pub fn forget_changed(&mut self) {
        self.0.retain(|folder, listing| {
            listing.index.is_some() && listing.index == index_stamp(folder)
        });
    }

    /// Whether git, asked in `folder`, tracks `path` or something beneath it.
    pub fn contains(&mut self, folder: &Path, path: &Path) -> bool {
        let Listing { paths, .. } = self.0.entry(folder.to_owned()).or_insert_with(|| {
            let index = index_stamp(folder);
            let listed = top(folder).and_then(|_| ask(folder, &["ls-files", "-z"]));
            Listing {
                index,
                paths: items(&listed.unwrap_or_default()).map(BString::from).collect(),
            }
        });
        let mut path = relative(folder, path);
        paths.binary_search(&path).is_ok() || {
            path.push(b'/');
            paths
                .get(paths.partition_point(|other| *other < path))
                .is_some_and(|it| it.starts_with(&path))
        }
    }
}

fn index_stamp(folder: &Path) -> Option<Stamp> {
    let index = own_git_folder(top(folder)?).join("index");
    Stamp::settled(&index, &index.metadata().ok()?, SystemTime::now())
}

/// Where the repositories stood when a Goal's record began. Later releases read this.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// The workspace's path within a repository that tracks its files, ending in `/`.
    pub prefix: String,
    /// The commit of each repository, if it had one, by its path within the workspace.
    heads: BTreeMap<String, Option<String>>,
}

/// A file as a repository's commit has it.
pub struct Committed<'a> {
    repository: &'a str,
    pub id: String,
}

impl Origin {
    pub(super) fn find<'a>(root: &'a Path, repositories: impl Iterator<Item = &'a Path>) -> Self {
        let is_inside = top(root).is_some_and(|top| top != root)
            && ask(root, &["ls-files"]).is_some_and(|listed| !listed.is_empty());
        let prefix = is_inside.then(|| ask_line(root, &["rev-parse", "--show-prefix"])).flatten();
        let head = |folder: &Path| {
            (
                relative(root, folder).to_string(),
                ask_line(folder, &["rev-parse", "--verify", "HEAD"]),
            )
        };
        let heads = repositories.chain(is_inside.then_some(root)).map(head).collect();
        Self { prefix: prefix.unwrap_or_default(), heads }
    }

    pub fn has_repository(&self) -> bool {
        !self.heads.is_empty()
    }

    /// How many commits the repositories' present branches have gained.
    pub fn commits_since(&self, root: &Path) -> u64 {
        // The agent may have made the workspace a repository.
        let new = (!self.heads.contains_key("") && root.join(GIT).exists()).then_some(("", &None));
        let count = |(folder, head): (&str, &Option<String>)| {
            let range = head.as_ref().map_or("HEAD".to_owned(), |head| format!("{head}..HEAD"));
            ask_line(&root.join(folder), &["rev-list", "--count", &range, "--"])?
                .parse::<u64>()
                .ok()
        };
        self.heads.iter().map(|(folder, head)| (&**folder, head)).chain(new).filter_map(count).sum()
    }

    /// Every file that was committed, by its path within the workspace.
    pub fn committed_files(&self, root: &Path) -> HashMap<BString, Committed<'_>> {
        let mut files = HashMap::new();
        for (repository, head) in &self.heads {
            let list = |head| ask(&root.join(repository), &["ls-tree", "-r", "-z", head]);
            let listed = head.as_deref().and_then(list).unwrap_or_default();
            let folder =
                if repository.is_empty() { String::new() } else { format!("{repository}/") };
            files.extend(items(&listed).filter_map(|line| {
                let (about, path) = line.split_once_str("\t")?;
                let id = about.rsplit_str(" ").next()?.to_str().ok()?.to_owned();
                Some(([folder.as_bytes(), path].concat().into(), Committed { repository, id }))
            }));
        }
        files
    }
}

impl Committed<'_> {
    pub fn content(&self, root: &Path) -> Option<Vec<u8>> {
        ask(&root.join(self.repository), &["cat-file", "blob", &self.id])
    }
}

impl Archive {
    pub(super) fn set_origin(&self, goal: GoalId, origin: &Origin) -> Result {
        let row = (goal.to_string(), serde_json::to_string(origin)?);
        Ok(self.database.execute("INSERT OR REPLACE INTO origins VALUES (?, ?)", row).map(drop)?)
    }

    pub fn origin(&self, goal: GoalId) -> Result<Origin> {
        let query = "SELECT json FROM origins WHERE goal = ?";
        let json: Option<String> =
            self.database.query_row(query, [goal.to_string()], |row| row.get(0)).optional()?;
        Ok(json.map(|json| serde_json::from_str(&json)).transpose()?.unwrap_or_default())
    }
}
