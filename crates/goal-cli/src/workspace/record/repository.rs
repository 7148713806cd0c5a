//! What git can tell about the repositories in a workspace. Nothing here writes to one or runs its
//! filters, and without git, or with a broken repository, the answers are merely empty.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use bstr::{BString, ByteSlice};
use goal_core::{CommitId, GoalId};
use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};

use super::archive::Archive;
use crate::error::Result;
use crate::workspace::files::relative;
use crate::workspace::git::ask;
use crate::workspace::ignores::{GIT, top_of_repository};
use crate::workspace::listing::Listing;

fn ask_line(folder: &Path, arguments: &[&str]) -> Option<String> {
    Some(ask(folder, arguments)?.to_str_lossy().trim_end_matches('\n').to_owned())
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
        let is_inside = top_of_repository(root).is_some_and(|top| top != root)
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

    /// The commit of the repository that the workspace is, or is in.
    pub fn head(&self) -> Option<CommitId> {
        self.heads.get("")?.as_deref().map(CommitId::from)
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

    /// Every file that was committed, by its path within the workspace. `None` if git can no longer
    /// tell, as when a repository is gone.
    pub fn committed_files(&self, root: &Path) -> Option<HashMap<BString, Committed<'_>>> {
        let mut files = HashMap::new();
        for (repository, head) in &self.heads {
            let Some(head) = head else { continue };
            let listed =
                Listing::parse(&ask(&root.join(repository), &["ls-tree", "-r", "-z", head])?);
            let folder =
                if repository.is_empty() { String::new() } else { format!("{repository}/") };
            for (path, entry) in listed.iter() {
                let file = Committed { repository, id: entry.id.clone() };
                files.insert([folder.as_bytes(), path].concat().into(), file);
            }
        }
        Some(files)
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
