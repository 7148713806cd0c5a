//! Uses the crates as a stranger would: from an empty project, and through `cargo install`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, ensure};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const LINKED: [&str; 2] = ["goal-core", "goal-journal"];

/// Build the example host outside the checkout, and install `goal`, from packages and from git
///
/// The git cases see the last commit only.
#[derive(clap::Args)]
pub struct Outside {}

struct Stranger {
    checkout: PathBuf,
    scratch: tempfile::TempDir,
}

impl Outside {
    pub fn run(self) -> Result<()> {
        let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").canonicalize()?;
        let stranger = Stranger { checkout, scratch: tempfile::tempdir()? };
        let path = stranger.checkout.to_str().context("the checkout's path is not Unicode")?;
        let url = format!("file://{path}");
        let cases: [(&str, &dyn Fn() -> Result<()>); 4] = [
            ("host against the packages", &|| stranger.host_from_packages()),
            ("host against a git URL", &|| {
                stranger.host("from-git", &format!("git = {url:?}"), "")
            }),
            ("install by path", &|| {
                stranger.install(&["--path", &format!("{path}/crates/goal-cli")])
            }),
            ("install by git URL", &|| stranger.install(&["--git", &url, "goal-cli"])),
        ];
        let mut failed = 0;
        for (name, case) in &cases {
            match case() {
                Ok(()) => println!("ok      {name}"),
                Err(error) => {
                    failed += 1;
                    println!("FAILED  {name}: {error:#}");
                }
            }
        }
        println!("{} passed, {failed} failed", cases.len() - failed);
        ensure!(failed == 0, "the crates do not work outside the checkout");
        Ok(())
    }
}

impl Stranger {
    /// The cases share a target folder, so that dependencies are built once.
    fn cargo(&self, folder: &Path) -> Command {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(folder).env("CARGO_TARGET_DIR", self.scratch.path().join("target"));
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").arg("--quiet");
        cargo
    }

    fn host_from_packages(&self) -> Result<()> {
        stdout_of(self.cargo(&self.checkout).args(["package", "--workspace", "--allow-dirty"]))?;
        let mut patches = "[patch.crates-io]\n".to_owned();
        for name in LINKED {
            let archive = format!("target/package/{name}-{VERSION}.crate");
            stdout_of(Command::new("tar").current_dir(&self.scratch).args(["xf", &archive]))?;
            patches += &format!("{name} = {{ path = \"../{name}-{VERSION}\" }}\n");
        }
        self.host("from-packages", &format!("version = {VERSION:?}"), &patches)
    }

    fn host(&self, name: &str, source: &str, patches: &str) -> Result<()> {
        let project = self.scratch.path().join(name);
        fs::create_dir_all(project.join("src"))?;
        let example = self.checkout.join("crates/goal-journal/examples/host.rs");
        fs::copy(example, project.join("src/main.rs"))?;
        let dependencies =
            LINKED.map(|name| format!("{name} = {{ {source}, default-features = false }}"));
        let manifest = format!(
            "[package]\nname = {name:?}\nedition = \"2024\"\n[dependencies]\n{}\n{patches}",
            dependencies.join("\n")
        );
        fs::write(project.join("Cargo.toml"), manifest)?;
        let said = stdout_of(self.cargo(&project).args(["run", "--", "state"]))?;
        ensure!(said.starts_with("Verified"), "the host said: {said}");
        Ok(())
    }

    fn install(&self, source: &[&str]) -> Result<()> {
        let root = tempfile::tempdir_in(&self.scratch)?;
        let mut install = self.cargo(self.scratch.path());
        stdout_of(
            install
                .args(["install", "--debug", "--locked", "--root"])
                .arg(root.path())
                .args(source),
        )?;
        let said = stdout_of(Command::new(root.path().join("bin/goal")).arg("demo"))?;
        ensure!(said.contains("complete (verified by its checks)"), "the demo said: {said}");
        Ok(())
    }
}

fn stdout_of(command: &mut Command) -> Result<String> {
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} ended with {}", output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
