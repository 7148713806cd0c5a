//! What repositories, plans, queues and workers are called on the server and on the remote.

use std::fmt;
use std::path::Path;

use goal_core::CommitId;
use goal_core::plan::{PlanName, TaskName};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::home::Name;

/// Only workers of one version can share a plan, since each replays the others' decisions.
pub fn version() -> String {
    std::env::var("GOAL_TEST_VERSION").unwrap_or_else(|_| env!("CARGO_PKG_VERSION").to_owned())
}

/// Every reference that a fleet keeps on a remote begins so.
pub const PLANS: &str = "refs/goal/plans";

/// Names a repository, whatever the protocol and the user in its URL.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Address(String);

impl Address {
    /// A relative path in `url` starts from `folder`.
    pub fn of(url: &str, folder: &Path) -> Self {
        let url = url.strip_prefix("file://").unwrap_or(url);
        let host_and_path = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/').or(Some((rest, ""))),
            None => url.split_once(':').filter(|(host, _)| !host.contains('/')),
        };
        let whole = match host_and_path {
            Some((authority, path)) => {
                let host = authority.rsplit('@').next().unwrap_or(authority);
                let host = host.rsplit_once(':').map_or(host, |(host, _port)| host);
                format!("{}/{}", host.to_lowercase(), path.trim_start_matches('/'))
            }
            None => {
                let path = folder.join(url);
                path.canonicalize().unwrap_or(path).to_string_lossy().into_owned()
            }
        };
        let whole = whole.trim_end_matches('/');
        Self(whole.strip_suffix(".git").unwrap_or(whole).trim_end_matches('/').to_owned())
    }

    pub fn digest(&self) -> String {
        short_digest(&self.0)
    }

    /// The name of a folder for its files.
    pub fn folder_name(&self) -> String {
        let last = self.0.rsplit('/').next().and_then(Name::after).unwrap_or_default();
        format!("{last}-{}", self.digest())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn short_digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..10].to_owned()
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanId {
    pub repository: Address,
    pub name: PlanName,
}

impl PlanId {
    /// The queue is no part of it, so that no second copy starts on another.
    pub fn workflow(&self) -> String {
        format!("goal/{}/{}", self.repository, self.name)
    }

    /// Its name, which has come over the network, as one that is safe in a path.
    pub fn checked_name(&self) -> Result<Name> {
        self.name.as_str().parse().map_err(Error::failure)
    }

    pub fn branch(&self) -> String {
        format!("refs/heads/goal/{}", self.name)
    }

    /// A pattern for all its references but the branch.
    pub fn references(&self) -> String {
        self.reference("*")
    }

    pub fn record(&self) -> String {
        self.reference("record")
    }

    /// Keeps the start of a run until the workflow has made that the record.
    pub fn sent(&self, start: &CommitId) -> String {
        self.reference(&format!("sent/{start}"))
    }

    pub fn checkpoint(&self, task: &TaskName) -> String {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        let name = task.as_str();
        let leaf = if name.chars().all(is_plain) { name.to_owned() } else { short_digest(name) };
        self.reference(&format!("work/{leaf}"))
    }

    pub fn trial(&self, attempt: u64) -> String {
        self.reference(&format!("trials/{attempt}"))
    }

    fn reference(&self, leaf: &str) -> String {
        format!("{PLANS}/{}/{leaf}", self.name)
    }
}

/// The task queue that workers of every version poll, only so that a sender can see them.
pub fn presence_queue(queue: &Name) -> String {
    format!("goal/{queue}")
}

/// The task queue for workflows, and for the activities that take moments.
pub fn plan_queue(queue: &Name) -> String {
    format!("goal/{queue}/{}", version())
}

/// The version in the name of a [`plan_queue`].
pub fn version_of(plan_queue: &str) -> &str {
    plan_queue.rsplit('/').next().unwrap_or_default()
}

/// The task queue for attempts. It is apart, so that a landing never waits for a free job.
pub fn attempt_queue(plan_queue: &str) -> String {
    format!("{plan_queue}/attempts")
}

/// How a worker introduces itself. Every version must be able to read this.
#[derive(Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    pub version: String,
    /// The [digests](Address::digest) of those that it serves.
    pub repositories: Vec<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_url_of_a_repository_gives_one_address_without_its_password() {
        for url in [
            "git@GitHub.com:team/shop.git",
            "ssh://git@github.com:22/team/shop",
            "https://me:p%40ss@github.com/team/shop.git/",
        ] {
            assert_eq!(Address::of(url, Path::new("/")).to_string(), "github.com/team/shop");
        }
        for url in ["file:///none/shop.git", "/none/shop/.git", "shop"] {
            assert_eq!(Address::of(url, Path::new("/none")).to_string(), "/none/shop");
        }
    }
}
