//! Translates the arguments of `codex exec`, which users pass after `--`, for the server.

use std::path::{Path, PathBuf};
use std::{fs, io};

use lexopt::Arg::{Long, Short};
use lexopt::{Parser, ValueExt};
use serde_json::{Value, json};

use crate::agent::codex::config;
use crate::sandbox::real_path;

/// What `--approve-for-me` stands for.
const REVIEWED: [&str; 3] = [
    r#"approvals_reviewer="auto_review""#,
    r#"approval_policy="on-request""#,
    r#"sandbox_mode="workspace-write""#,
];

/// What the server can do as `exec` does it.
#[derive(Debug, Default)]
pub struct Options {
    settings: Vec<String>,
    /// Flags that the server takes as they are.
    flags: Vec<String>,
    model: Option<String>,
    sandbox: Option<String>,
    unconfined: bool,
    folder: Option<PathBuf>,
    added_folders: Vec<PathBuf>,
    ephemeral: bool,
    thread_source: Option<String>,
    images: Vec<PathBuf>,
    output_schema: Option<PathBuf>,
    closing_file: Option<PathBuf>,
}

impl Options {
    /// Fails at an argument that has to be left to `exec`, in words that can follow "as".
    pub fn read(args: &[String]) -> Result<Self, String> {
        Self::parse(&mut Parser::from_args(args)).map_err(|error| match error {
            lexopt::Error::UnexpectedOption(flag) => {
                format!("`codex app-server` cannot take `{flag}`")
            }
            error => format!("`codex app-server` cannot take these arguments ({error})"),
        })
    }

    fn parse(args: &mut Parser) -> Result<Self, lexopt::Error> {
        let mut options = Self::default();
        let word = |args: &mut Parser| args.value()?.string();
        while let Some(arg) = args.next()? {
            match arg {
                Short('c') | Long("config") => options.settings.push(word(args)?),
                Long("approve-for-me") => options.settings.extend(REVIEWED.map(String::from)),
                Long("enable") => options.flags.push(format!("--enable={}", word(args)?)),
                Long("disable") => options.flags.push(format!("--disable={}", word(args)?)),
                Long("strict-config") => options.flags.push("--strict-config".into()),
                Short('m') | Long("model") => options.model = Some(word(args)?),
                Short('s') | Long("sandbox") => options.sandbox = Some(word(args)?),
                Long("yolo" | "dangerously-bypass-approvals-and-sandbox") => {
                    options.unconfined = true
                }
                Short('C') | Long("cd") => options.folder = Some(args.value()?.into()),
                Long("add-dir") => options.added_folders.push(args.value()?.into()),
                Long("ephemeral") => options.ephemeral = true,
                Long("thread-source") => options.thread_source = Some(word(args)?),
                Short('i') | Long("image") => {
                    for list in args.values()? {
                        options.images.extend(list.string()?.split(',').map(PathBuf::from));
                    }
                }
                Long("output-schema") => options.output_schema = Some(args.value()?.into()),
                Short('o') | Long("output-last-message") => {
                    options.closing_file = Some(args.value()?.into())
                }
                // These change nothing here.
                Long("color") => drop(args.value()?),
                Long("skip-git-repo-check") => {}
                _ => return Err(arg.unexpected()),
            }
        }
        Ok(options)
    }

    /// Where Codex works.
    pub fn folder(&self, workspace: &Path) -> PathBuf {
        self.folder.as_ref().map_or_else(|| workspace.to_owned(), |folder| workspace.join(folder))
    }

    pub fn server_args(&self) -> Vec<String> {
        [config::arguments(self.settings.clone()), self.flags.clone()].concat()
    }

    /// For `thread/start`. A `cwd` there would have Codex mark the project as trusted in the user's
    /// settings, so the folder is the process's own.
    pub fn thread(&self, workspace: &Path) -> Value {
        let folder = self.folder(workspace);
        let added = self.added_folders.iter().map(|added| folder.join(added));
        let roots: Vec<_> = [folder.clone()].into_iter().chain(added).map(text).collect();
        json!({
            "model": self.model,
            "sandbox": if self.unconfined { Some("danger-full-access") } else { self.sandbox.as_deref() },
            "approvalPolicy": self.unconfined.then_some("never"),
            "runtimeWorkspaceRoots": (roots.len() > 1).then_some(roots),
            "ephemeral": self.ephemeral.then_some(true),
            "threadSource": self.thread_source,
        })
    }

    /// What goes with each prompt.
    pub fn images(&self, workspace: &Path) -> Vec<Value> {
        let paths = self.images.iter().map(|path| text(workspace.join(path)));
        paths.map(|path| json!({"type": "localImage", "path": path})).collect()
    }

    pub fn output_schema(&self, workspace: &Path) -> io::Result<Value> {
        let Some(path) = &self.output_schema else { return Ok(Value::Null) };
        let schema =
            fs::read(workspace.join(path)).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
        schema.map_err(|error| {
            io::Error::other(format!("--output-schema {}: {error}", path.display()))
        })
    }

    /// Where the closing words of each turn are to be written.
    pub fn closing_file(&self, workspace: &Path) -> Option<PathBuf> {
        self.closing_file.as_ref().map(|path| real_path(&workspace.join(path)))
    }
}

fn text(path: PathBuf) -> String {
    path.to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Result<Options, String> {
        Options::read(&shlex::split(line).unwrap())
    }

    #[test]
    fn arguments_go_to_the_process_or_to_the_thread() {
        let line = "-mbig -c a=1 --config=b=2 --enable x --color never -s read-only -C sub --add-dir /data";
        let (options, workspace) = (read(line).unwrap(), Path::new("/work"));
        assert_eq!(options.server_args(), ["-c", "a=1", "-c", "b=2", "--enable=x"]);
        let thread = options.thread(workspace);
        assert_eq!((&thread["model"], &thread["sandbox"]), (&json!("big"), &json!("read-only")));
        assert_eq!(thread["runtimeWorkspaceRoots"], json!([workspace.join("sub"), "/data"]));

        let thread = read("--dangerously-bypass-approvals-and-sandbox").unwrap().thread(workspace);
        assert_eq!(thread["sandbox"], "danger-full-access");
        assert_eq!(thread["approvalPolicy"], "never");
    }

    #[test]
    fn no_arguments_override_nothing() {
        let options = read("").unwrap();
        let thread = options.thread(Path::new("/work"));
        assert!(thread.as_object().unwrap().values().all(Value::is_null), "{thread}");
        assert!(options.server_args().is_empty());
    }

    #[test]
    fn an_argument_that_only_exec_takes_is_named() {
        for flag in ["--profile", "-p", "--oss", "--ignore-rules", "--worktree", "--json"] {
            let why = read(&format!("-m big {flag}")).unwrap_err();
            assert_eq!(why, format!("`codex app-server` cannot take `{flag}`"));
        }
    }
}
