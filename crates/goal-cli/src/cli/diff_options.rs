//! How `goal diff` and `goal plan diff` show a diff.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use crate::error::{OrLog, Result};
use crate::ops::context::Context;
use crate::ops::record::START_IS_MISSING;
use crate::ops::record::diff::{Binaries, Diff};
use crate::ui::pager::paged;
use crate::ui::{self, changes, warn};
use crate::workspace::worktree::Repository;

#[derive(Debug, clap::Args)]
pub struct DiffOptions {
    /// List the files, with the lines that each gained and lost
    #[arg(long, conflicts_with_all = ["name_only", "json"])]
    stat: bool,
    /// List only the paths, one a line
    #[arg(long, conflicts_with = "json")]
    name_only: bool,
    /// Print the list of files as JSON
    #[arg(long)]
    json: bool,
}

impl DiffOptions {
    /// Shows what `diff`, of the project in `workspace`, has of `paths`.
    pub fn show(
        &self,
        context: &Context,
        mut diff: Diff,
        paths: &[PathBuf],
        workspace: &Path,
    ) -> Result {
        if diff.start_is_missing {
            warn(START_IS_MISSING);
        }
        let repository = Repository::of(workspace);
        let top = if diff.is_of_commits() { repository.top() } else { workspace };
        let here = context.here().or_log("find the current folder").map(|here| here.workspace);
        let here = here.filter(|here| here.starts_with(workspace));
        diff.narrow(paths, here.as_deref().unwrap_or(workspace), top)?;
        if self.json {
            return ui::print_json(&diff.view()?);
        }
        paged(|out| self.write(&diff, out))?;
        diff.left_out().iter().for_each(|it| warn(format!("not shown: {}", changes::left_out(it))));
        Ok(())
    }

    fn write(&self, diff: &Diff, out: &mut dyn Write) -> Result {
        if self.name_only {
            return Ok(diff.paths().try_for_each(|path| writeln!(out, "{path}"))?);
        }
        if self.stat {
            let view = diff.view()?;
            changes::list(&view.files).try_for_each(|line| writeln!(out, "{line}"))?;
            return Ok(writeln!(out, "{}", view.changes)?);
        }
        let is_for_a_person = io::stdout().is_terminal();
        for place in 0..diff.paths().count() {
            if is_for_a_person {
                let mut patch = Vec::new();
                diff.write_patch(place, Binaries::Named, &mut patch)?;
                out.write_all(changes::patch(&patch).as_bytes())?;
            } else {
                diff.write_patch(place, Binaries::Whole, out)?;
            }
        }
        Ok(())
    }
}
