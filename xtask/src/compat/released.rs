//! Builds the released commits.
//!
//! They use the checkout's target folder, so that they share its dependencies. Cargo tells a
//! workspace's own crates apart by their relative paths and its binaries by name, so each release's
//! get other ones, or they would take the place of today's.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};

use super::sandbox::{Goal, Sandbox};
use crate::cargo;

const BINARY: &str = "goal-released";

/// In the order of their dates.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Release {
    First,
    /// It added the record, worktrees and plans.
    Second,
}

impl Release {
    pub const ALL: [Self; 2] = [Self::First, Self::Second];

    const fn commit(self) -> &'static str {
        match self {
            Self::First => "ea220b29cebcb535e8c98b9f3f596ccb8f5e7cbe",
            Self::Second => "1255b092ae97278a644e6dcd970acf129caa106d",
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.7}", self.commit())
    }
}

pub struct Builds {
    release: Release,
    /// The release's `goal`.
    old: PathBuf,
    /// Today's `goal`.
    new: PathBuf,
    pub checkout: PathBuf,
    pub target: PathBuf,
}

/// The first release's `goal`.
pub fn release() -> Result<PathBuf> {
    Ok(Builds::make(Release::First)?.old)
}

/// The first release's `goal`, built in the same way as `today`, which is an optimised build.
pub fn optimised_release(today: &Path) -> Result<PathBuf> {
    let options = ["--release", "--package", "goal-cli"];
    Ok(Builds::beside(Release::First, today.to_owned(), "goal-optimised", &options)?.old)
}

impl Builds {
    pub fn make(release: Release) -> Result<Self> {
        let today = cargo::build(&["--workspace", "--bin", "goal"])?;
        Self::beside(release, today, "goal", &["--workspace"])
    }

    /// Builds the release's `goal` with `options`, unless it is already kept under `name`.
    fn beside(release: Release, new: PathBuf, name: &str, options: &[&str]) -> Result<Self> {
        let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").canonicalize()?;
        require_commit(&checkout, release.commit())?;
        let target = new.ancestors().nth(2).context("cargo built in no target folder")?.to_owned();
        let old = target.join("compat").join(release.commit()).join(name);
        let builds = Self { release, old, new, checkout, target };
        if !builds.old.exists() {
            let source = builds.extract()?;
            let selection = ["--locked", "--bin", BINARY, "--target-dir", builds.target_text()?];
            fs::rename(cargo::build_in(&source, &[&selection, options].concat())?, &builds.old)?;
        }
        Ok(builds)
    }

    /// The release's `goal` and today's.
    pub fn both<'a>(&'a self, sandbox: &'a Sandbox) -> [Goal<'a>; 2] {
        [sandbox.with(&self.old), sandbox.with(&self.new)]
    }

    /// A file of the release.
    pub fn released_file(&self, path: &str) -> Result<String> {
        let object = format!("{}:{path}", self.release.commit());
        let output = git(&self.checkout).args(["show", &object]).output()?;
        ensure!(output.status.success(), "the release has no {path}");
        Ok(String::from_utf8(output.stdout)?)
    }

    /// Unpacks the release, with its `crates` folder and its binary renamed.
    fn extract(&self) -> Result<PathBuf> {
        let commit = self.release.commit();
        let source = self.old.with_file_name("source");
        if source.exists() {
            fs::remove_dir_all(&source)?;
        }
        fs::create_dir_all(&source)?;
        let mut archive =
            git(&self.checkout).args(["archive", commit]).stdout(Stdio::piped()).spawn()?;
        let stream = archive.stdout.take().context("git has no output")?;
        let unpacked = Command::new("tar").arg("x").current_dir(&source).stdin(stream).status()?;
        ensure!(archive.wait()?.success() && unpacked.success(), "cannot unpack {commit}");

        let name = format!("crates-{}", self.release);
        let manifest = source.join("Cargo.toml");
        fs::rename(source.join("crates"), source.join(&name))?;
        replace(&manifest, "\"crates/", &format!("\"{name}/"))?;
        let cli = source.join(name).join("goal-cli/Cargo.toml");
        replace(&cli, "name = \"goal\"\n", &format!("name = {BINARY:?}\n"))?;
        Ok(source)
    }

    pub fn target_text(&self) -> Result<&str> {
        self.target.to_str().context("the target folder's path is not Unicode")
    }
}

fn git(checkout: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(checkout);
    git
}

fn require_commit(checkout: &Path, commit: &str) -> Result<()> {
    let found =
        git(checkout).args(["cat-file", "-e", commit]).output().context("cannot run git")?;
    ensure!(
        found.status.success(),
        "the released commit {commit} is not in this checkout's history; in a shallow clone, run \
         `git fetch --unshallow`\n{}",
        String::from_utf8_lossy(&found.stderr)
    );
    Ok(())
}

fn replace(file: &Path, from: &str, to: &str) -> Result<()> {
    let text = fs::read_to_string(file)?;
    ensure!(text.contains(from), "{} lacks {from}", file.display());
    Ok(fs::write(file, text.replace(from, to))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_history_without_the_release_says_how_to_get_it() {
        let folder = tempfile::tempdir().unwrap();
        assert!(git(folder.path()).args(["init", "--quiet"]).status().unwrap().success());
        let error = require_commit(folder.path(), Release::First.commit()).unwrap_err();
        assert!(error.to_string().contains("git fetch --unshallow"), "{error}");
    }
}
