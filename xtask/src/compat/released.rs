//! Builds the released commit, alone and against today's libraries.
//!
//! Both builds use the checkout's target folder, so that they share its dependencies. Cargo tells
//! a workspace's own crates apart by their relative paths and its binaries by name, so the release's
//! get other ones, or they would take the place of today's.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::sandbox::{Goal, Sandbox};
use crate::cargo;

/// Release 0.1.0.
const COMMIT: &str = "ea220b29cebcb535e8c98b9f3f596ccb8f5e7cbe";

const LIBRARIES: [&str; 3] = ["goal-core", "goal-journal", "goal-settings"];
const BINARY: &str = "goal-released";

pub struct Builds {
    /// The release's `goal`.
    pub old: PathBuf,
    /// Today's.
    pub new: PathBuf,
    pub checkout: PathBuf,
    target: PathBuf,
}

/// The release's `goal`.
pub fn release() -> Result<PathBuf> {
    Ok(Builds::make()?.old)
}

/// The release's `goal`, built in the same way as `today`, which is an optimised build.
pub fn optimised_release(today: &Path) -> Result<PathBuf> {
    let options = ["--release", "--package", "goal-cli"];
    Ok(Builds::beside(today.to_owned(), "goal-optimised", &options)?.old)
}

impl Builds {
    pub fn make() -> Result<Self> {
        Self::beside(cargo::build(&["--workspace", "--bin", "goal"])?, "goal", &["--workspace"])
    }

    /// Builds the release's `goal` with `options`, unless it is already kept under `name`.
    fn beside(new: PathBuf, name: &str, options: &[&str]) -> Result<Self> {
        let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").canonicalize()?;
        require_commit(&checkout)?;
        let target = new.ancestors().nth(2).context("cargo built in no target folder")?.to_owned();
        let old = target.join("compat").join(COMMIT).join(name);
        let builds = Self { old, new, checkout, target };
        if !builds.old.exists() {
            let source = builds.extract("released")?;
            let selection = ["--locked", "--bin", BINARY, "--target-dir", builds.target()?];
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
        let output = git(&self.checkout).args(["show", &format!("{COMMIT}:{path}")]).output()?;
        ensure!(output.status.success(), "the release has no {path}");
        Ok(String::from_utf8(output.stdout)?)
    }

    /// Type-checks the release's `goal-cli` and examples against today's libraries.
    pub fn check_dependents(&self) -> Result<()> {
        let source = self.extract("dependents")?;
        let crates = source.join("dependents");
        let examples = crates.join("goal-cli/examples");
        fs::create_dir(&examples)?;
        for library in LIBRARIES {
            for example in fs::read_dir(crates.join(library).join("examples")).into_iter().flatten()
            {
                let example = example?;
                fs::rename(example.path(), examples.join(example.file_name()))?;
            }
            fs::remove_dir_all(crates.join(library))?;
            replace(
                &source.join("Cargo.toml"),
                &format!(r#"path = "dependents/{library}", version = "0.1.0""#),
                &format!("path = {:?}", self.checkout.join("crates").join(library)),
            )?;
        }
        ensure!(fs::read_dir(&examples)?.next().is_some(), "the release has no examples");
        fs::copy(self.checkout.join("Cargo.lock"), source.join("Cargo.lock"))?;
        let mut check = cargo::command(&source);
        check.args(["check", "--quiet", "--workspace", "--bin", BINARY, "--examples"]);
        let status = check.args(["--target-dir", self.target()?]).status()?;
        ensure!(status.success(), "they do not compile; the errors are above");
        Ok(())
    }

    /// Unpacks the release into a folder of this name, with `crates` renamed likewise.
    fn extract(&self, name: &str) -> Result<PathBuf> {
        let source = self.old.with_file_name(name);
        if source.exists() {
            fs::remove_dir_all(&source)?;
        }
        fs::create_dir_all(&source)?;
        let mut archive =
            git(&self.checkout).args(["archive", COMMIT]).stdout(Stdio::piped()).spawn()?;
        let stream = archive.stdout.take().context("git has no output")?;
        let unpacked = Command::new("tar").arg("x").current_dir(&source).stdin(stream).status()?;
        ensure!(archive.wait()?.success() && unpacked.success(), "cannot unpack {COMMIT}");

        let manifest = source.join("Cargo.toml");
        fs::rename(source.join("crates"), source.join(name))?;
        replace(&manifest, "\"crates/", &format!("\"{name}/"))?;
        let cli = source.join(name).join("goal-cli/Cargo.toml");
        replace(&cli, "name = \"goal\"\n", &format!("name = {BINARY:?}\n"))?;
        Ok(source)
    }

    fn target(&self) -> Result<&str> {
        self.target.to_str().context("the target folder's path is not Unicode")
    }
}

fn git(checkout: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(checkout);
    git
}

fn require_commit(checkout: &Path) -> Result<()> {
    let found =
        git(checkout).args(["cat-file", "-e", COMMIT]).output().context("cannot run git")?;
    ensure!(
        found.status.success(),
        "the released commit {COMMIT} is not in this checkout's history; in a shallow clone, run \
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
        let error = require_commit(folder.path()).unwrap_err();
        assert!(error.to_string().contains("git fetch --unshallow"), "{error}");
    }
}
