//! A worker's copy of a repository that it serves.
//!
//! It is two repositories. Worktrees borrow the objects of the one with the code, so an agent can
//! read those. Records and checkpoints, which may name hidden checks, go to one that it cannot read.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::time::Instant;

use goal_core::CommitId;
use goal_journal::Lease;
use parking_lot::Mutex;

use crate::error::{Error, OrLog, Result};
use crate::fleet::names::PlanId;
use crate::fleet::remote::Remote;
use crate::home::{Home, Name, PlanPlace};
use crate::ops::context::Context;
use crate::workspace::create_private_folder;
use crate::workspace::git::clear_stale_lock;

const SHA256_DIGITS: usize = 64;

pub struct Project {
    /// No file is checked out in its folder.
    pub code: Remote,
    pub records: Remote,
    /// Which branch was fetched last, and when that began. Fetches that move references take turns.
    fetched: Mutex<Option<(String, Instant)>>,
}

/// A folder for the copies of this worker, which no other worker of the same home has meanwhile.
pub fn claim_folder(home: &Home) -> Result<(PathBuf, Lease)> {
    create_private_folder(&home.clones())?;
    let mut number = 1_u32;
    loop {
        let folder = home.clones().canonicalize()?.join(number.to_string());
        match Lease::take(&folder) {
            Err(goal_journal::Error::LeaseHeld) => number += 1,
            lease => return Ok((folder, lease?)),
        }
    }
}

impl Project {
    /// Fails if `remote` cannot be read.
    pub fn open(context: &Context, remote: &Remote, copies: &Path) -> Result<Self> {
        let branches = remote.list(&["refs/heads/*".to_owned()]).map_err(|error| {
            error.hint("see to --repository, and to git's credentials on this machine")
        })?;
        let is_sha256 = branches.values().any(|id| id.as_str().len() == SHA256_DIGITS);
        let format = if is_sha256 { "--object-format=sha256" } else { "--object-format=sha1" };

        let code = remote.working_in(copies.join(remote.address.folder_name()));
        let place = context.home.place(&code.folder, &Name::default());
        let records = remote.working_in(place.journal.with_file_name("goal.records"));
        for (copy, options) in [(&code, &[format][..]), (&records, &[format, "--bare"])] {
            create_private_folder(&copy.folder)?;
            copy.git(&[&["init", "--quiet", "--template="], options].concat()).run()?;
        }
        let alternates = records.folder.join("objects/info/alternates");
        let objects = code.folder.join(".git/objects");
        fs::write(&alternates, objects.as_os_str().as_encoded_bytes())
            .map_err(Error::io("write", &alternates))?;
        let project = Self { code, records, fetched: Mutex::default() };
        project.fetch_all()?;
        Ok(project)
    }

    /// Where a plan that was sent from the repository's `folder` is kept here.
    pub fn place(&self, home: &Home, plan: &PlanId, folder: &str) -> Result<PlanPlace> {
        let is_below = |part: Component| matches!(part, Component::Normal(name) if name != ".git");
        if !Path::new(folder).components().all(is_below) {
            return Err(Error::failure(format!("{folder} is no folder of the repository")));
        }
        let workspace: PathBuf = self.code.folder.iter().chain(Path::new(folder)).collect();
        create_private_folder(&workspace)?;
        Ok(home.plan(&workspace, &plan.checked_name()?))
    }

    /// Fetches every branch and tag, as an agent or a build may look at any.
    pub fn fetch_all(&self) -> Result {
        let _turn = self.fetched.lock();
        self.code.fetch(
            &["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"].map(str::to_owned),
        )
    }

    pub fn fetch_branch(&self, plan: &PlanId) -> Result {
        let wanted = Instant::now();
        let branch = plan.branch();
        let mut fetched = self.fetched.lock();
        if fetched.as_ref().is_some_and(|(last, began)| *last == branch && *began >= wanted) {
            return Ok(());
        }
        let began = Instant::now();
        clear_stale_lock(&self.code.folder.join(".git").join(&branch))?;
        self.code.fetch(&[format!("+{branch}:{branch}")])?;
        *fetched = Some((branch, began));
        Ok(())
    }

    /// Copies `commit` from the records' repository to that of the code.
    pub fn make_readable(&self, commit: &CommitId) -> Result {
        let fetch =
            ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-maintenance"];
        self.code.git(&fetch).arg(&self.records.folder).arg(commit.as_str()).run()
    }

    pub fn tidy(&self) {
        for copy in [&self.code, &self.records] {
            copy.git(&["maintenance", "run", "--auto", "--quiet"])
                .run()
                .or_log("pack a repository");
        }
    }
}
