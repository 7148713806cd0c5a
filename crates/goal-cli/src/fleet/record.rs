//! A plan's record: commits on the remote, under one reference.
//!
//! Each commit's message is a JSON array of sealed events, so their history is the plan's log. Each
//! has the same three files until a sender changes them. Later releases read all of this.

use goal_core::plan::Event;
use goal_core::{CommitId, Timestamp};

use super::remote::{Remote, checked};
use crate::error::{Error, Result};

/// The one file of a task's checkpoint.
pub const JOURNAL: &str = "journal.jsonl";

/// The files of a record.
#[derive(Clone, PartialEq, Eq)]
pub struct Papers {
    /// The project's folder, from the repository's top.
    pub folder: String,
    /// What seals its events.
    pub key: String,
    /// The plan's file, with its secrets masked.
    pub plan: String,
}

impl Papers {
    pub fn of(remote: &Remote, record: &CommitId) -> Result<Self> {
        let read = |name| {
            file_of(remote, record, name).map(|it| String::from_utf8_lossy(&it).into_owned())
        };
        Ok(Self { folder: read("folder")?, key: read("key")?, plan: read("plan")? })
    }

    /// Makes them a tree.
    pub fn write(&self, remote: &Remote) -> Result<String> {
        let files = [("folder", &self.folder), ("key", &self.key), ("plan", &self.plan)];
        write_tree(remote, &files.map(|(name, text)| (name, text.as_bytes())))
    }
}

pub fn file_of(remote: &Remote, commit: &CommitId, name: &str) -> Result<Vec<u8>> {
    remote.git(&["cat-file", "blob", &format!("{}:{name}", checked(commit)?)]).bytes()
}

pub fn write_tree(remote: &Remote, files: &[(&str, &[u8])]) -> Result<String> {
    let mut listing = String::new();
    for (name, content) in files {
        let blob = remote.git(&["hash-object", "-w", "--stdin"]).input(content).text()?;
        listing += &format!("100644 blob {blob}\t{name}\n");
    }
    remote.git(&["mktree"]).input(listing.as_bytes()).text()
}

/// Makes a commit of `goal`'s own. The same arguments give the same one on any machine.
pub fn write_commit(
    remote: &Remote,
    (tree, parent): (&str, Option<&CommitId>),
    message: &[u8],
    at: Timestamp,
) -> Result<CommitId> {
    let mut arguments = vec!["commit-tree", "--no-gpg-sign", tree];
    if let Some(parent) = parent {
        arguments.extend(["-p", checked(parent)?]);
    }
    let mut commit = remote.git(&arguments).setting("i18n.commitEncoding=UTF-8").input(message);
    for role in ["AUTHOR", "COMMITTER"] {
        commit = commit
            .env(&format!("GIT_{role}_NAME"), "goal")
            .env(&format!("GIT_{role}_EMAIL"), "goal@localhost")
            .env(&format!("GIT_{role}_DATE"), format!("@{} +0000", at.as_millis() / 1000));
    }
    Ok(commit.text()?.as_str().into())
}

/// The commit that adds `events` to `record`, and keeps its papers.
pub fn append(
    remote: &Remote,
    record: &CommitId,
    events: &[Event],
    at: Timestamp,
) -> Result<CommitId> {
    let papers = format!("{}^{{tree}}", checked(record)?);
    write_commit(remote, (&papers, Some(record)), &serde_json::to_vec(events)?, at)
}

/// The sealed events of `record` that come `after` an earlier commit of it. It must have been fetched.
pub fn events(remote: &Remote, after: Option<&CommitId>, record: &CommitId) -> Result<Vec<Event>> {
    let mut list = vec![
        "rev-list",
        "--reverse",
        "--no-commit-header",
        "--encoding=UTF-8",
        "--format=%B",
        checked(record)?,
    ];
    list.extend(after.map(checked).transpose()?.into_iter().flat_map(|after| ["--not", after]));
    list.push("--");
    let messages = remote.git(&list).bytes()?;
    let mut events = Vec::new();
    for commit in serde_json::Deserializer::from_slice(&messages).into_iter::<Vec<Event>>() {
        events.extend(commit.map_err(|_| {
            Error::failure(format!(
                "a plan's record in {} was written by a later release",
                remote.address
            ))
            .hint("upgrade `goal`")
        })?);
    }
    Ok(events)
}

/// When `record` was last added to, in seconds since 1970.
pub fn written_at(remote: &Remote, record: &CommitId) -> Result<u64> {
    let date = remote.git(&[
        "rev-list",
        "--no-walk",
        "--no-commit-header",
        "--format=%ct",
        checked(record)?,
        "--",
    ]);
    Ok(date.text()?.parse().unwrap_or_default())
}
