//! The installed test runners, and the environment in which they run.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

const INSTALL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/runners/install");

/// No runner may report home, look for an update or fetch anything.
const SETTINGS: [(&str, &str); 11] = [
    ("LANG", "C.UTF-8"),
    ("DO_NOT_TRACK", "1"),
    ("TURBO_TELEMETRY_DISABLED", "1"),
    ("TURBO_NO_UPDATE_NOTIFIER", "1"),
    ("npm_config_update_notifier", "false"),
    ("npm_config_offline", "true"),
    ("CARGO_NET_OFFLINE", "true"),
    ("GOPROXY", "off"),
    ("GOTOOLCHAIN", "local"),
    ("CGO_ENABLED", "0"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
];

/// Go takes this from no variable, so each new home needs the file.
pub const GO_TELEMETRY: (&str, &str) = (".config/go/telemetry/mode", "off");

pub struct Tools {
    pub goal: PathBuf,
    folder: PathBuf,
    path: OsString,
}

impl Tools {
    pub fn install(goal: PathBuf) -> Result<Self> {
        let xtask = env::current_exe()?;
        let target = xtask.ancestors().nth(2).context("cargo built in no target folder")?;
        let folder = target.join("runners");
        let status = Command::new(INSTALL).arg(&folder).status()?;
        ensure!(status.success(), "cannot install the test runners; that needs micromamba");

        // The proxies of rustup would look for a toolchain in the temporary home.
        let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output()?.stdout;
        let rust = Path::new(String::from_utf8(sysroot)?.trim()).join("bin");
        let own = [rust, folder.join("languages/bin"), folder.join("node_modules/.bin")];
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(own.into_iter().chain(env::split_paths(&inherited)))?;
        Ok(Self { goal, folder, path })
    }

    /// `program`, with none of the user's variables, since runners change their output by them.
    pub fn command(&self, program: &Path, home: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(SETTINGS).env("PATH", &self.path).stdin(Stdio::null());
        command.env("HOME", home).env("GOAL_HOME", home.join("goal"));
        // Where an agent in the sandbox may install.
        command.env("PYTHONUSERBASE", home.join("out/python"));
        command.env("TMPDIR", home.join("tmp")).env("GOAL_BINARY", &self.goal);
        // Shared, or else every case would compile the standard library.
        command.env("GOCACHE", self.folder.join("go-cache"));
        command
    }
}
