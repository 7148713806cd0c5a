//! What an agent is told when its work cannot go to the branch as it is.

use crate::{Verdict, text};

/// A longer list ends with how many it leaves out.
const LISTED: usize = 20;
const MESSAGE_CHARS: usize = 600;
const PATH_CHARS: usize = 200;

/// Why something in a Goal's folder is not in its commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LeftOut {
    /// A checkout would give it other bytes or another mode, or would not make its hard link.
    Converted,
    /// The setup made it, and it has changed since.
    Setup,
    /// It is a link that leads out of the repository, or that names this machine's folders.
    LocalLink,
    /// A rule of git's ignores it.
    Ignored,
    /// It lies where a tool keeps its own state.
    ToolState,
    /// It appeared while a check ran.
    CheckOutput,
    /// It is a folder with no file in it.
    EmptyFolder,
    /// It is a tool's cache or build output.
    Cache,
}

/// What keeps a Goal's files from becoming a commit, whatever the checks say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// A merge left conflict markers in this file.
    Markers(String),
    /// A merge left a conflict that markers cannot show.
    Conflict {
        /// The file.
        path: String,
        /// The file beside it whose removal says that it is to stay as it is.
        note: String,
    },
    /// This folder is a new repository of its own.
    NestedRepository(String),
    /// This submodule holds changes or commits that its remote lacks.
    SubmoduleWork(String),
    /// The agent's edits to this tracked file cannot be told from the setup's.
    MixedWithSetup(String),
    /// This file or folder cannot be read.
    Unreadable(String),
    /// A file adds one of the user's secret values.
    Secret {
        /// The file.
        path: String,
        /// The variable that has the value.
        name: String,
    },
}

/// What a candidate does to a file that a landed task protects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Touch {
    /// It adds the file.
    Added,
    /// It changes the file's content or mode.
    Changed,
    /// It deletes the file.
    Deleted,
}

impl LeftOut {
    const fn words(self) -> &'static str {
        match self {
            Self::Converted => "git does not keep its exact bytes, its mode or its hard link",
            Self::Setup => "the setup command makes it, so your changes to it are not committed",
            Self::LocalLink => "a link to a place that only this machine has",
            Self::Ignored => "git ignores it; move it, or add a `!` line for it to .gitignore",
            Self::ToolState => {
                "tools keep their state there; move it, or add a `!` line for it to .gitignore"
            }
            Self::CheckOutput => "a check wrote it; write it yourself if it is part of the work",
            Self::EmptyFolder => "git keeps no empty folder",
            Self::Cache => "a cache or build output",
        }
    }
}

impl Obstacle {
    fn words(&self) -> String {
        match self {
            Self::Markers(path) => format!(
                "Merge conflict in {}. Resolve it so that both sides keep working, and remove \
                 every marker.",
                shown(path)
            ),
            Self::Conflict { path, note } => format!(
                "Merge conflict in {}, which has no markers. Make that path what it should be; or, if it \
                 is right as it is, delete {}.",
                shown(path),
                shown(note)
            ),
            Self::NestedRepository(path) => format!(
                "{} is a repository of its own, so no commit can hold its files. Delete its .git \
                 if they belong to the work, and otherwise move it out of the project.",
                shown(path)
            ),
            Self::SubmoduleWork(path) => format!(
                "The submodule {} holds work that its remote lacks, and a commit here only points \
                 to that remote. Do the work outside the submodule, or report that you are blocked.",
                shown(path)
            ),
            Self::MixedWithSetup(path) => format!(
                "The setup command changed {} for this machine alone, and your edits overlap its \
                 own. Begin again from the committed file, or leave those lines alone.",
                shown(path)
            ),
            Self::Secret { path, name } => format!(
                "{} holds one of the user's secrets, the value of {name}, which must never be \
                 committed. Take it out, and read it from the environment where it is needed.",
                shown(path)
            ),
            Self::Unreadable(path) => {
                format!("{} cannot be read. Make it readable, or remove it.", shown(path))
            }
        }
    }
}

#[doc(hidden)]
impl Verdict {
    /// The rejection of work that has `obstacles`, if it has any.
    pub fn obstructed(obstacles: &[Obstacle]) -> Option<Self> {
        let listed = list(obstacles.iter().map(Obstacle::words))?;
        Some(Self::reject(&format!("Your work cannot be committed as it is.\n{listed}")))
    }

    /// This rejection, led by what the checks did not see because the commit would lack it.
    #[must_use]
    pub fn lacking(self, left_out: &[(String, LeftOut)]) -> Self {
        let mut likeliest_first = left_out.to_vec();
        likeliest_first.sort_by_key(|(_, why)| *why);
        let lines = likeliest_first.iter();
        let lines = lines.map(|(path, why)| format!("{}: {}", shown(path), why.words()));
        let Some(listed) = list(lines) else { return self };
        Self::reject(&format!(
            "It failed on what the commit would hold, which differs from your folder.\n{listed}\n\n{}",
            self.reason
        ))
    }

    /// The rejection of work that conflicts with its branch. Each prompt names what is left of that.
    pub fn conflicting() -> Self {
        Self::reject("Your work conflicts with what has landed.")
    }

    /// The rejection of work that touches what landed tasks protect, if it does.
    pub fn touching_landed(touched: &[(String, Touch)]) -> Option<Self> {
        let line = |(path, touch): &(String, Touch)| match touch {
            Touch::Added => format!("added: {}", shown(path)),
            Touch::Changed => format!("changed: {}", shown(path)),
            Touch::Deleted => format!("deleted: {}", shown(path)),
        };
        let listed = list(touched.iter().map(line))?;
        Some(Self::reject(&format!("Those tasks protect these files. Restore them:\n{listed}")))
    }

    /// This rejection, as one of work that was verified by itself and cannot land on `branch`.
    #[must_use]
    pub fn on_branch(self, branch: &str) -> Self {
        Self::reject(&format!(
            "Your work passes by itself, but not together with the tasks that have landed on \
             {branch}. Their changes are in your files, and their checks must keep passing too. \
             You need not commit.\n\n{}",
            self.reason
        ))
    }
}

/// Tells an agent of the `files` that are still in conflict, with those of git's `messages` that are
/// about them.
pub fn standing_conflicts(files: &[String], messages: &[String]) -> Option<String> {
    let line = |file: &String| {
        let names_it = |message: &&String| {
            let is_edge = |rest: &str| {
                rest.is_empty()
                    || rest.starts_with([' ', ',', ';', ':'])
                    || rest == "."
                    || rest.starts_with(". ")
            };
            message.split(&format!(" {file}")).skip(1).any(is_edge)
        };
        let message = messages.iter().find(names_it);
        message.map_or_else(|| shown(file), |message| text::one_line(message, MESSAGE_CHARS))
    };
    Some(format!(
        "These files are in conflict:\n{}\nResolve each by editing the files, so that both sides keep \
         working; git has no merge in progress. Between markers your side comes first, and then what \
         is on the branch. Beside a file that has no markers lies a note that says what to do.",
        list(files.iter().map(line))?
    ))
}

fn shown(path: &str) -> String {
    text::one_line(path, PATH_CHARS)
}

/// `None` for no lines.
fn list(lines: impl ExactSizeIterator<Item = String>) -> Option<String> {
    let unlisted = lines.len().saturating_sub(LISTED);
    let mut listed: Vec<String> = lines.take(LISTED).map(|line| format!("- {line}")).collect();
    if unlisted > 0 {
        listed.push(format!("- and {unlisted} more"));
    }
    (!listed.is_empty()).then(|| listed.join("\n"))
}
