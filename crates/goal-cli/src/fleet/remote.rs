//! The repository that a fleet shares, as git reaches it from one folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Output;

use goal_core::{CommitId, text};

use super::names::Address;
use crate::error::{Error, Result};
use crate::workspace::git::{Git, git};

const MESSAGE_CHARS: usize = 400;
const URL_VARIABLE: &str = "GOAL_REPOSITORY_URL";

#[derive(Clone)]
pub struct Remote {
    pub address: Address,
    pub folder: PathBuf,
    /// A remote's name, or a URL with no password.
    target: String,
    /// The URL, if it has a password. That reaches git in a variable, so it is in no file and no `ps`.
    with_password: Option<String>,
}

/// One reference of a push.
pub struct Update {
    pub reference: String,
    /// `None` deletes it.
    pub to: Option<CommitId>,
    pub expected: Expected,
}

/// Where a reference must be for a push to happen.
pub enum Expected {
    Anywhere,
    /// `None` if it must not exist.
    At(Option<CommitId>),
}

pub enum Pushed {
    Done,
    /// A reference was not where it was expected.
    Stale,
    Refused(Error),
}

impl Update {
    pub fn of(reference: String, from: Option<&CommitId>, to: &CommitId) -> Self {
        Self { reference, to: Some(to.clone()), expected: Expected::At(from.cloned()) }
    }

    pub fn deletion(reference: String) -> Self {
        Self { reference, to: None, expected: Expected::Anywhere }
    }
}

/// The id as an argument for git. It has come over the network, and must not pass for an option.
pub fn checked(commit: &CommitId) -> Result<&str> {
    let is_id = commit.as_str().bytes().all(|byte| byte.is_ascii_hexdigit());
    is_id
        .then(|| commit.as_str())
        .ok_or_else(|| Error::failure("the server has named a commit by no id"))
}

impl Remote {
    /// The remote `name` of the user's checkout in `folder`.
    pub fn named(folder: &Path, name: &str) -> Result<Self> {
        let url = git(folder, &["config", "--get"]).arg(format!("remote.{name}.url")).text().map_err(|_| {
            Error::usage(format!("{} has no remote named {name}", folder.display()))
                .hint("a fleet's code travels through one: add it with `git remote add`, or name another with --remote")
        })?;
        let top = crate::workspace::worktree::Repository::of(folder).top().to_owned();
        Ok(Self {
            address: Address::of(&url, &top),
            folder: top,
            target: name.to_owned(),
            with_password: None,
        })
    }

    /// The repository at `url`, as typed in the current folder.
    pub fn at(url: &str) -> Result<Self> {
        let folder = std::env::current_dir()?;
        let mut target = url.to_owned();
        let mut with_password = None;
        if let Some((scheme, rest)) = url.split_once("://")
            && scheme.starts_with("http")
            && let Some((user, _)) = rest.split('/').next().and_then(|it| it.rsplit_once('@'))
        {
            target = format!("{scheme}://{}", &rest[user.len() + 1..]);
            // A token may stand alone, in the place of a user.
            let password = if user.contains(':') { "" } else { ":" };
            with_password = Some(format!("{scheme}://{user}{password}{}", &rest[user.len()..]));
        } else if folder.join(url).exists() {
            target = folder.join(url).to_string_lossy().into_owned();
        }
        Ok(Self { address: Address::of(url, &folder), folder, target, with_password })
    }

    pub fn working_in(&self, folder: PathBuf) -> Self {
        Self { folder, ..self.clone() }
    }

    pub fn git<'a>(&self, arguments: &[&'a str]) -> Git<'a> {
        git(&self.folder, arguments)
    }

    fn over_network<'a>(&self, arguments: &[&'a str]) -> Git<'a> {
        let command =
            self.git(arguments).setting("http.lowSpeedLimit=1").setting("http.lowSpeedTime=60");
        let Some(url) = &self.with_password else { return command };
        let helper =
            format!(r#"credential.helper=!f() {{ printf 'url=%s\n' "${URL_VARIABLE}"; }}; f"#);
        command.setting("credential.helper=").setting(helper).env(URL_VARIABLE, url)
    }

    fn failure(&self, action: &str, output: &Output) -> Error {
        let said = String::from_utf8_lossy(&output.stderr);
        let said =
            said.lines().filter(|line| !line.starts_with("hint:")).collect::<Vec<_>>().join(" ");
        Error::failure(format!(
            "cannot {action} {}: {}",
            self.address,
            text::one_line(&said, MESSAGE_CHARS)
        ))
    }

    /// Where the references that match `patterns` are.
    pub fn list(&self, patterns: &[String]) -> Result<BTreeMap<String, CommitId>> {
        let list = self.over_network(&["ls-remote", "--refs", "--"]).arg(&self.target);
        let output = patterns.iter().fold(list, Git::arg).output()?;
        if !output.status.success() {
            return Err(self.failure("reach", &output));
        }
        let listed = String::from_utf8_lossy(&output.stdout);
        let references = listed.lines().filter_map(|line| line.split_once('\t'));
        Ok(references.map(|(id, name)| (name.to_owned(), id.into())).collect())
    }

    pub fn find(&self, reference: &str) -> Result<Option<CommitId>> {
        Ok(self.list(&[reference.to_owned()])?.remove(reference))
    }

    pub fn fetch(&self, refspecs: &[String]) -> Result {
        let options = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-auto-maintenance",
            "--no-recurse-submodules",
            "--refmap=",
            "--",
        ];
        let output = refspecs
            .iter()
            .fold(self.over_network(&options).arg(&self.target), Git::arg)
            .output()?;
        if output.status.success() { Ok(()) } else { Err(self.failure("fetch from", &output)) }
    }

    pub fn has(&self, commit: &CommitId) -> Result<bool> {
        self.git(&["cat-file", "-e", checked(commit)?]).succeeds()
    }

    /// Fetches `commit` unless it is here. No reference keeps it.
    pub fn obtain(&self, commit: &CommitId) -> Result {
        if self.has(commit)? { Ok(()) } else { self.fetch(&[commit.to_string()]) }
    }

    /// Whether `branch`, a whole reference, has `commit` in its history.
    pub fn is_on(&self, branch: &str, commit: &CommitId) -> Result<bool> {
        let Some(tip) = self.find(branch)? else { return Ok(false) };
        self.obtain(&tip)?;
        self.git(&["merge-base", "--is-ancestor", checked(commit)?, tip.as_str()]).succeeds()
    }

    /// Makes all of `updates`, or none. It fails if the remote cannot be reached.
    pub fn push(&self, updates: &[Update]) -> Result<Pushed> {
        let options = [
            "push",
            "--atomic",
            "--porcelain",
            "--no-verify",
            "--no-follow-tags",
            "--no-signed",
            "--recurse-submodules=no",
        ];
        let mut push = self.over_network(&options);
        let mut refspecs = Vec::new();
        for Update { reference, to, expected } in updates {
            let to = to.as_ref().map(checked).transpose()?.unwrap_or_default();
            if let Expected::At(from) = expected {
                let from = from.as_ref().map(checked).transpose()?.unwrap_or_default();
                push = push.arg(format!("--force-with-lease={reference}:{from}"));
                refspecs.push(format!("{to}:{reference}"));
            } else {
                refspecs.push(format!("+{to}:{reference}"));
            }
        }
        let output = refspecs.iter().fold(push.arg("--").arg(&self.target), Git::arg).output()?;
        let report = String::from_utf8_lossy(&output.stdout);
        let refusals: Vec<&str> = report.lines().filter(|line| line.starts_with('!')).collect();
        if output.status.success() {
            Ok(Pushed::Done)
        } else if refusals.iter().any(|line| line.ends_with("(stale info)")) {
            Ok(Pushed::Stale)
        } else if refusals.iter().any(|line| line.contains("[remote rejected]")) {
            Ok(Pushed::Refused(self.refusal(&refusals, &output)))
        } else {
            Err(self.failure("push to", &output))
        }
    }

    fn refusal(&self, refusals: &[&str], output: &Output) -> Error {
        let said = String::from_utf8_lossy(&output.stderr);
        let words = said.lines().filter_map(|line| line.strip_prefix("remote:"));
        // The other references of an atomic push only fall with the one that is refused.
        let causes = refusals.iter().filter(|line| !line.contains("(atomic"));
        let causes =
            causes.filter_map(|line| line.split_once("[remote rejected] ")).map(|(_, why)| why);
        let why = words.chain(causes.take(1)).collect::<Vec<_>>().join(" ");
        Error::failure(format!(
            "{} has refused a push: {}",
            self.address,
            text::one_line(&why, MESSAGE_CHARS)
        ))
        .hint("a fleet must be able to push to refs/heads/goal/* and refs/goal/*")
    }

    /// As [`push`](Self::push), but a refusal is an error. Says whether all was where it was expected.
    pub fn push_or_fail(&self, updates: &[Update]) -> Result<bool> {
        match self.push(updates)? {
            Pushed::Done => Ok(true),
            Pushed::Stale => Ok(false),
            // Of two pushes at once, the remote refuses the second.
            Pushed::Refused(_) if self.has_moved(updates)? => Ok(false),
            Pushed::Refused(error) => Err(error),
        }
    }

    fn has_moved(&self, updates: &[Update]) -> Result<bool> {
        for Update { reference, expected, .. } in updates {
            if let Expected::At(expected) = expected
                && self.find(reference)? != *expected
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
