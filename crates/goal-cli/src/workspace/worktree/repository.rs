//! The user's repository. Only objects, `goal`'s own branches and its pins are written to it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bstr::{BString, ByteSlice};

use goal_core::delivery::Candidate;
use goal_core::{CommitId, TreeId};

use super::listings::Listings;
use crate::error::{Error, Result};
use crate::workspace::files::relative;
use crate::workspace::git::{Git, clear_stale_lock, git, paths};
use crate::workspace::ignores::{common_git_folder, own_git_folder, top_of_repository};
use crate::workspace::listing::Listing;

/// The first with `git merge-tree --write-tree`.
const OLDEST_GIT_THAT_MERGES: (u32, u32) = (2, 38);

#[derive(Clone, Debug)]
pub struct Repository {
    project: PathBuf,
    /// The remote whose branches, as last fetched, stand in for its own.
    remote: Option<String>,
    /// Git is asked for it once.
    configuration: Arc<OnceLock<Vec<(String, String)>>>,
    listings: Arc<Listings>,
}

/// Where a branch is.
pub struct Tip {
    pub commit: CommitId,
    pub tree: TreeId,
    pub checked_out_in: Option<PathBuf>,
}

impl Tip {
    /// A branch is not moved under someone who has it checked out.
    pub fn require_free(&self, branch: &str) -> Result {
        let Some(folder) = &self.checked_out_in else { return Ok(()) };
        Err(Error::refused(format!("{branch} is checked out in {}", folder.display()))
            .hint(format!("switch to another branch there; `git switch --detach {branch}` shows the same files")))
    }
}

pub(super) fn reference(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

/// Where it is, and how it is set up.
impl Repository {
    pub fn of(project: &Path) -> Self {
        Self {
            project: project.to_owned(),
            remote: None,
            configuration: Arc::default(),
            listings: Listings::of(project),
        }
    }

    /// The same, but [`tip`](Self::tip) tells where a branch of `remote` is.
    pub fn with_branches_of(self, remote: Option<String>) -> Self {
        Self { remote, ..self }
    }

    /// What the user calls `branch` in a command for git.
    pub fn name_of(&self, branch: &str) -> String {
        self.remote
            .as_ref()
            .map_or_else(|| branch.to_owned(), |remote| format!("{remote}/{branch}"))
    }

    /// The words after `git` that put `branch` at `commit`.
    pub fn how_to_move(&self, branch: &str, commit: &str) -> String {
        match (&self.remote, self.tip(branch)) {
            (Some(remote), _) => format!("push -f {remote} {commit}:{}", reference(branch)),
            (None, Ok(None)) => format!("branch {branch} {commit}"),
            (None, _) => format!("branch -f {branch} {commit}"),
        }
    }

    pub(super) fn git<'a>(&self, arguments: &[&'a str]) -> Git<'a> {
        git(&self.project, arguments)
    }

    pub fn top(&self) -> &Path {
        top_of_repository(&self.project).unwrap_or(&self.project)
    }

    /// The project's path from the repository's top.
    pub(super) fn below_top(&self) -> &Path {
        self.project.strip_prefix(self.top()).unwrap_or(Path::new(""))
    }

    /// A path from the repository's top as one from the project, if it lies there.
    pub fn in_project<'a>(&self, path: &'a [u8]) -> Option<&'a [u8]> {
        let project = relative(self.top(), &self.project);
        if project.is_empty() {
            return Some(path);
        }
        path.strip_prefix(project.as_bytes())?.strip_prefix(b"/")
    }

    pub(super) fn git_folder(&self) -> PathBuf {
        own_git_folder(self.top())
    }

    pub fn common_folder(&self) -> PathBuf {
        common_git_folder(self.top())
    }

    /// Each key with its value, the weakest first.
    pub(super) fn configuration(&self) -> Result<&[(String, String)]> {
        if let Some(known) = self.configuration.get() {
            return Ok(known);
        }
        let setting = |item: &BString| {
            let item = item.to_str_lossy();
            let (key, value) = item.split_once('\n').unwrap_or((&item, "true"));
            (key.to_owned(), value.to_owned())
        };
        let listed = paths(&self.git(&["config", "--list", "-z"]).bytes()?);
        Ok(self.configuration.get_or_init(|| listed.iter().map(setting).collect()))
    }

    /// The ignore files that lie outside its tree, the weakest first.
    pub(super) fn excludes(&self) -> Result<Vec<PathBuf>> {
        let named = self.configuration()?.iter().rfind(|(key, _)| key == "core.excludesfile");
        let own = match named {
            Some((_, path)) => match path.strip_prefix("~/") {
                Some(in_home) => std::env::home_dir().map(|home| home.join(in_home)),
                None => Some(self.top().join(path)),
            },
            None => ignore::gitignore::gitconfig_excludes_path(),
        };
        Ok(own.into_iter().chain([self.common_folder().join("info/exclude")]).collect())
    }

    pub fn content(&self, blob: &str) -> Result<Vec<u8>> {
        self.git(&["cat-file", "blob"]).arg(blob).bytes()
    }

    /// Whether a file of `commit` holds the longest line of `text`.
    pub fn holds_text(&self, commit: &CommitId, text: &str) -> Result<bool> {
        let line = text.lines().max_by_key(|line| line.len()).unwrap_or_default();
        // On stdin, since any user can read a program's arguments.
        let search = git(self.top(), &["grep", "--quiet", "--fixed-strings", "-f", "-"]);
        search.arg(commit.as_str()).input(line.as_bytes()).succeeds()
    }

    pub fn require_merging(&self) -> Result {
        let said = self.git(&["version"]).text()?;
        let mut numbers = said.split([' ', '.']).filter_map(|word| word.parse::<u32>().ok());
        let (major, minor) = OLDEST_GIT_THAT_MERGES;
        match numbers.next().zip(numbers.next()) {
            Some(version) if version < OLDEST_GIT_THAT_MERGES => {
                Err(Error::usage(format!("a plan needs git {major}.{minor}, and this is {said}")))
            }
            _ => Ok(()),
        }
    }

    /// No commit could hold the work in a folder that git ignores.
    pub fn require_unignored(&self) -> Result {
        if self.project == self.top() || !self.git(&["check-ignore", "--quiet", "."]).succeeds()? {
            return Ok(());
        }
        let cause = format!(
            "the repository in {} ignores {}",
            self.top().display(),
            self.project.display()
        );
        Err(Error::usage(cause).hint("run `git init` there, and commit your files"))
    }

    pub fn has_submodules(&self) -> bool {
        self.top().join(".gitmodules").exists()
    }

    /// The files that differ from the last commit, from the repository's top.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        let options = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal"];
        let listed = paths(&self.git(&options).bytes()?);
        let names = listed.iter().filter_map(|entry| entry.get("XY ".len()..));
        Ok(names.map(|name| name.to_str_lossy().into_owned()).collect())
    }

    pub(super) fn forget_linked_worktree(&self, root: &Path) -> Result {
        if !self.common_folder().join("worktrees").exists() {
            return Ok(());
        }
        // Twice forced, as a half-added one is locked.
        self.git(&["worktree", "remove", "--force", "--force"]).arg(root).succeeds().map(drop)
    }
}

/// Its branches and other references.
impl Repository {
    /// The commit that the user has checked out.
    pub fn head(&self) -> Result<CommitId> {
        let output = self.git(&["rev-parse", "--verify", "--quiet", "HEAD^{commit}"]).output()?;
        let project = self.project.display();
        let said = String::from_utf8_lossy(output.stderr.trim_ascii());
        match output.status.code() {
            Some(0) => Ok(String::from_utf8_lossy(&output.stdout).trim().into()),
            Some(1) => Err(Error::usage(format!("{project} has no commit to start a branch from"))
                .hint("commit your files first")),
            _ if top_of_repository(&self.project).is_some() => {
                Err(Error::usage(format!("git cannot use the repository of {project}: {said}")))
            }
            _ => Err(Error::usage(format!(
                "a worktree needs a git repository, and {project} is in none"
            ))
            .hint("run `git init` there, and commit your files")),
        }
    }

    /// The branch that the user has checked out, if any.
    pub fn current_branch(&self) -> Result<Option<String>> {
        Ok(Some(self.git(&["branch", "--show-current"]).text()?).filter(|name| !name.is_empty()))
    }

    pub fn tip(&self, branch: &str) -> Result<Option<Tip>> {
        let name = match &self.remote {
            Some(remote) => format!("refs/remotes/{remote}/{branch}"),
            None => reference(branch),
        };
        let format = "--format=%(refname) %(objectname) %(tree) %(worktreepath)";
        let listed = self.git(&["for-each-ref", format, &name]).text()?;
        Ok(listed.lines().find_map(|line| match line.splitn(4, ' ').collect::<Vec<_>>()[..] {
            [found, commit, tree, folder] if found == name => Some(Tip {
                commit: commit.into(),
                tree: TreeId::new(tree),
                checked_out_in: (!folder.is_empty()).then(|| folder.into()),
            }),
            _ => None,
        }))
    }

    /// Its branches and tags, in the form of `packed-refs`.
    pub(super) fn references(&self) -> Result<Vec<u8>> {
        let format = "--format=%(objectname) %(refname)";
        self.git(&["for-each-ref", format, "refs/heads", "refs/remotes", "refs/tags"]).bytes()
    }

    fn branches(&self) -> Result<Vec<String>> {
        let listed =
            self.git(&["for-each-ref", "--format=%(refname:strip=2)", "refs/heads"]).text()?;
        Ok(listed.lines().map(str::to_owned).collect())
    }

    /// Git cannot have a branch `a` beside a branch `a/b`.
    pub fn require_room_for(&self, branch: &str) -> Result {
        let is_above = |one: &str, other: &str| other.starts_with(&format!("{one}/"));
        let branches = self.branches()?;
        let clash = branches.iter().find(|it| is_above(it, branch) || is_above(branch, it));
        let Some(clash) = clash else { return Ok(()) };
        Err(Error::refused(format!(
            "git cannot make the branch {branch} while there is one named {clash}"
        ))
        .hint(format!("rename yours, as with `git branch -m {clash} my-{clash}`")))
    }

    /// `wanted`, with a number if a branch has that name.
    pub fn unused_branch(&self, wanted: &str) -> Result<String> {
        let taken = self.branches()?;
        let is_free = |name: &String| {
            taken.iter().all(|it| it != name && !it.starts_with(&format!("{name}/")))
        };
        let numbered = (2..).map(|number: u64| format!("{wanted}-{number}"));
        let name =
            [wanted.to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default();
        self.require_room_for(&name).map(|()| name)
    }

    /// Moves `branch` to `commit`, provided that it is still at `from`, or else does not exist.
    pub fn move_branch(&self, branch: &str, from: Option<&CommitId>, commit: &CommitId) -> Result {
        self.set_reference(&reference(branch), commit, Some(from.map_or("", CommitId::as_str)))
    }

    pub(super) fn set_reference(
        &self,
        name: &str,
        commit: &CommitId,
        expected: Option<&str>,
    ) -> Result {
        clear_stale_lock(&self.common_folder().join(name))?;
        let mut update = vec!["update-ref", "-m", "goal", name, commit.as_str()];
        update.extend(expected);
        self.git(&update).run()
    }

    pub(super) fn delete_references(&self, names: &[String]) -> Result {
        let orders: String = names.iter().map(|name| format!("delete {name}\n")).collect();
        self.git(&["update-ref", "--stdin"]).input(orders.as_bytes()).run()
    }
}

/// The files of its commits.
impl Repository {
    pub fn files_of(&self, commit: &CommitId) -> Result<Arc<Listing>> {
        self.listings.get(self.top(), commit.as_str())
    }

    pub fn files_in(&self, tree: &TreeId) -> Result<Arc<Listing>> {
        self.listings.get(self.top(), tree.as_str())
    }

    /// The paths in which `candidate` differs from its base.
    pub fn changed_by(&self, Candidate { base, tree }: &Candidate) -> Result<Vec<String>> {
        let compare =
            ["diff-tree", "-r", "-z", "--name-only", "--no-renames", base.as_str(), tree.as_str()];
        Ok(paths(&git(self.top(), &compare).bytes()?).iter().map(ToString::to_string).collect())
    }

    /// Git, ready to read objects.
    pub fn cat_file<'a>(&self, mode: &'a str) -> Git<'a> {
        self.git(&["cat-file", mode])
    }

    /// The file at `path` of `commit`, through the filters that a checkout applies.
    pub fn checked_out(&self, commit: &CommitId, path: &[u8]) -> Result<Vec<u8>> {
        let name = format!("{commit}:{}", path.to_str_lossy());
        self.cat_file("--filters").arg(name).bytes()
    }

    pub fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        self.git(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).text().map(TreeId::new)
    }
}
