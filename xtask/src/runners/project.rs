//! A copy of a case's sample in git, with a home of its own.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::case::Case;
use super::tools::{GO_TELEMETRY, Tools};

const IGNORED: &str = "target\nbuild\nnode_modules\n__pycache__\n.turbo\n";
const GIT_USER: &str = "[user]\nname = Sample\nemail = sample@example.com\n";

/// Python and make would miss an edit that came in the same second as the file.
const COMMIT: &str = "\
    find . -type f -exec touch -d '1 hour ago' {} +
    git init -q -b main
    git add -A
    git commit -qm Start";

pub struct Project<'a> {
    tools: &'a Tools,
    root: PathBuf,
}

impl<'a> Project<'a> {
    pub fn create(tools: &'a Tools, root: PathBuf, case: &Case) -> Result<Self> {
        let project = Self { tools, root };
        fs::create_dir_all(project.home().join("tmp"))?;
        write(&project.home(), &[GO_TELEMETRY, (".gitconfig", GIT_USER)])?;
        write(&project.folder(), &[(".gitignore", IGNORED)])?;
        write(&project.folder(), case.sample.files)?;
        project.run(case.preparation)?;
        if case.starts_green {
            project.run(case.sample.fix)?;
        }
        project.run(COMMIT)?;
        Ok(project)
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    fn folder(&self) -> PathBuf {
        self.root.join("project")
    }

    /// `program` in the project. What it prints is added to `output.txt`.
    fn command(&self, program: &Path) -> Result<Command> {
        let output =
            File::options().create(true).append(true).open(self.root.join("output.txt"))?;
        let mut command = self.tools.command(program, &self.home());
        command.current_dir(self.folder()).stdout(output.try_clone()?).stderr(output);
        Ok(command)
    }

    pub fn goal(&self) -> Result<Command> {
        self.command(&self.tools.goal)
    }

    pub fn passes(&self, script: &str) -> Result<bool> {
        Ok(self.command("sh".as_ref())?.args(["-ec", script]).status()?.success())
    }

    pub fn run(&self, script: &str) -> Result<()> {
        ensure!(self.passes(script)?, "this failed: {script}");
        Ok(())
    }
}

fn write(folder: &Path, files: &[(&str, &str)]) -> Result<()> {
    for (name, text) in files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, text)?;
    }
    Ok(())
}
