//! Uses the crates as a stranger would: from an empty project, and through `cargo install`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, ensure};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const CRATES: [&str; 4] = ["goal-core", "goal-journal", "goal-settings", "goal-cli"];
/// What a host of the engine must not be made to build.
const FOR_THE_COMMAND: [&str; 5] = ["axum", "clap", "console", "signal-hook", "tokio"];

/// Build the example hosts outside the checkout, and install `goal`, from packages and from git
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
            ("hosts against the packages", &|| stranger.hosts_from_packages()),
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

    fn hosts_from_packages(&self) -> Result<()> {
        stdout_of(self.cargo(&self.checkout).args(["package", "--workspace", "--allow-dirty"]))?;
        let mut patches = "[patch.crates-io]\n".to_owned();
        for name in CRATES {
            let archive = format!("target/package/{name}-{VERSION}.crate");
            stdout_of(Command::new("tar").current_dir(&self.scratch).args(["xf", &archive]))?;
            patches += &format!("{name} = {{ path = \"../{name}-{VERSION}\" }}\n");
        }
        let source = format!("version = {VERSION:?}");
        self.host("from-packages", &source, &patches)?;
        self.engine_host(&source, &patches)
    }

    /// A new project whose program is `example`.
    fn project(&self, name: &str, example: &str, dependencies: &str) -> Result<PathBuf> {
        let project = self.scratch.path().join(name);
        fs::create_dir_all(project.join("src"))?;
        fs::copy(self.checkout.join("crates").join(example), project.join("src/main.rs"))?;
        let manifest = format!(
            "[package]\nname = {name:?}\nedition = \"2024\"\n[dependencies]\n{dependencies}"
        );
        fs::write(project.join("Cargo.toml"), manifest)?;
        Ok(project)
    }

    fn host(&self, name: &str, source: &str, patches: &str) -> Result<()> {
        let dependencies = dependencies(&CRATES[..2], source) + patches;
        let project = self.project(name, "goal-journal/examples/host.rs", &dependencies)?;
        let said = stdout_of(self.cargo(&project).args(["run", "--", "state"]))?;
        ensure!(said.starts_with("Verified"), "the host said: {said}");
        Ok(())
    }

    fn engine_host(&self, source: &str, patches: &str) -> Result<()> {
        let dependencies = dependencies(&CRATES, source) + patches;
        let project = self.project("engine", "goal-cli/examples/run_agent.rs", &dependencies)?;
        stdout_of(self.cargo(&project).arg("build"))?;
        // brush-parser 0.4 lists its snapshot tester, which brings `console`, as a normal dependency.
        let tree = ["tree", "--prefix", "none", "--prune", "insta"];
        let linked = stdout_of(self.cargo(&project).args(tree))?;
        let mut names = linked.lines().filter_map(|line| line.split(' ').next());
        let extra = names.find(|name| FOR_THE_COMMAND.contains(name));
        ensure!(extra.is_none(), "a host of the engine links {}", extra.unwrap_or_default());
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

fn dependencies(crates: &[&str], source: &str) -> String {
    let line = |name| format!("{name} = {{ {source}, default-features = false }}\n");
    crates.iter().map(line).collect()
}

fn stdout_of(command: &mut Command) -> Result<String> {
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} ended with {}", output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
