//! Files that are generated from the code, so that nothing is described in two places.

mod journal_page;
mod settings_page;
mod typescript;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::cargo;

const CONTRACT: &str = "schema/goal.schema.json";

/// Writes the schemas, the TypeScript types and the reference pages.
#[derive(clap::Args)]
pub struct Codegen {
    /// Write nothing, and fail if a file is out of date.
    #[arg(long)]
    check: bool,
}

impl Codegen {
    pub fn run(self) -> Result<()> {
        let mut files = from_libraries()?;
        files.push(Generated::new("docs/commands.md", from_binary(&["reference"])?));
        let contract = from_binary(&["schema"])?;
        files.extend([declarations(&contract)?, Generated::new(CONTRACT, contract)]);
        let page = serde_json::from_str(&from_binary(&["page-schema"])?)?;
        files.push(Generated::new("schema/page.d.ts", typescript::declarations(&page)?));
        write_or_check(&root(), &files, if self.check { Mode::Check } else { Mode::Write })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Write,
    Check,
}

struct Generated {
    /// From the root of the repository.
    path: PathBuf,
    text: String,
}

impl Generated {
    fn new(path: impl Into<PathBuf>, text: String) -> Self {
        Self { path: path.into(), text }
    }
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn from_libraries() -> Result<Vec<Generated>> {
    Ok(vec![
        Generated::new("schema/settings.schema.json", goal_settings::json_schema()),
        Generated::new(journal_page::PATH, journal_page::render(&root())?),
        Generated::new("docs/settings.md", settings_page::render()),
    ])
}

fn declarations(contract: &str) -> Result<Generated> {
    let text = typescript::declarations(&serde_json::from_str(contract)?)?;
    Ok(Generated::new("schema/goal.d.ts", text))
}

/// What `goal internal ARGS` prints. goal-cli's own tests check that such files are fresh.
fn from_binary(args: &[&str]) -> Result<String> {
    let goal = cargo::build(&["--workspace", "--bin", "goal"])?;
    let output = Command::new(goal).arg("internal").args(args).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "goal internal {} failed", args.join(" "));
    Ok(String::from_utf8(output.stdout)?)
}

fn write_or_check(root: &Path, files: &[Generated], mode: Mode) -> Result<()> {
    let mut stale = Vec::new();
    for Generated { path, text } in files {
        let target = root.join(path);
        // Compared by line, since git may check text out with CRLF.
        if fs::read_to_string(&target).is_ok_and(|old| old.lines().eq(text.lines())) {
            continue;
        }
        match mode {
            Mode::Check => stale.push(path.display().to_string()),
            Mode::Write => {
                fs::create_dir_all(target.parent().unwrap_or(root))
                    .and_then(|()| fs::write(&target, text))
                    .with_context(|| format!("writing {}", path.display()))?;
                println!("wrote {}", path.display());
            }
        }
    }
    ensure!(stale.is_empty(), "out of date: {}; run `cargo xtask codegen`", stale.join(", "));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_files_are_fresh() {
        let mut files = from_libraries().unwrap();
        files.push(declarations(&fs::read_to_string(root().join(CONTRACT)).unwrap()).unwrap());
        write_or_check(&root(), &files, Mode::Check).unwrap();
    }

    #[test]
    fn a_check_fails_until_the_file_is_written() {
        let root = tempfile::tempdir().unwrap();
        for text in ["missing\n", "changed\n"] {
            let files = [Generated::new("docs/page.md", text.to_owned())];
            let run = |mode| write_or_check(root.path(), &files, mode);
            assert!(run(Mode::Check).unwrap_err().to_string().contains("docs/page.md"));
            assert!(run(Mode::Check).is_err(), "a check must not write");
            run(Mode::Write).unwrap();
            run(Mode::Check).unwrap();
        }
    }
}
