//! The folders outside the workspace in which build tools keep what they fetch and build.
//!
//! A tool's programs and settings are left out, since those would later run outside the sandbox.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::error::OrLog;
use crate::sandbox::{Access, Policy};

/// What a cache's path is relative to.
#[derive(Clone, Copy)]
enum Base {
    Home,
    /// The system's folder for caches.
    Caches,
    /// The folder that this variable names, or else this one in the home.
    Own(&'static str, &'static str),
}

const CARGO: Base = Base::Own("CARGO_HOME", ".cargo");
const GRADLE: Base = Base::Own("GRADLE_USER_HOME", ".gradle");
const PNPM: Base = Base::Own(
    "PNPM_HOME",
    if cfg!(target_os = "macos") { "Library/pnpm" } else { ".local/share/pnpm" },
);

/// Each row holds a program, the base of its caches, and their paths below that base.
const CACHES: &[(&str, Base, &[&str])] = &[
    ("cargo", CARGO, &["registry", "git"]),
    ("npm", Base::Home, &[".npm"]),
    ("npm", Base::Caches, &["node-gyp", "typescript"]),
    ("pnpm", PNPM, &["store"]),
    ("pnpm", Base::Caches, &["pnpm"]),
    ("pnpm", Base::Own("XDG_STATE_HOME", ".local/state"), &["pnpm"]),
    ("yarn", Base::Caches, &["yarn"]),
    ("yarn", Base::Home, &[".yarn/berry"]),
    ("bun", Base::Own("BUN_INSTALL", ".bun"), &["install/cache"]),
    ("corepack", Base::Own("XDG_CACHE_HOME", ".cache"), &["node/corepack"]),
    ("pre-commit", Base::Own("XDG_CACHE_HOME", ".cache"), &["pre-commit"]),
    ("deno", Base::Caches, &["deno"]),
    ("python3", Base::Caches, &["pip"]),
    ("uv", Base::Own("XDG_CACHE_HOME", ".cache"), &["uv"]),
    ("poetry", Base::Caches, &["pypoetry"]),
    ("go", Base::Own("GOPATH", "go"), &["pkg"]),
    ("go", Base::Caches, &["go-build"]),
    ("golangci-lint", Base::Caches, &["golangci-lint"]),
    ("mvn", Base::Home, &[".m2/repository", ".m2/wrapper"]),
    (
        "gradle",
        GRADLE,
        &["caches", "daemon", "native", "notifications", "workers", "wrapper", ".tmp"],
    ),
    ("dotnet", Base::Home, &[".nuget/packages", ".local/share/NuGet"]),
    ("composer", Base::Caches, &["composer"]),
    ("ccache", Base::Caches, &["ccache"]),
    ("sccache", Base::Caches, &["sccache"]),
    ("zig", Base::Caches, &["zig"]),
];
/// Variables with which a user has put a cache elsewhere.
const MOVED: [&str; 14] = [
    "CARGO_TARGET_DIR",
    "CCACHE_DIR",
    "DENO_DIR",
    "GOCACHE",
    "GOMODCACHE",
    "NPM_CONFIG_CACHE",
    "NUGET_PACKAGES",
    "PIP_CACHE_DIR",
    "SCCACHE_DIR",
    "UV_CACHE_DIR",
    "YARN_CACHE_FOLDER",
    "npm_config_cache",
    "npm_config_store_dir",
    "pnpm_config_store_dir",
];
/// Variables that keep a tool from writing where the user's own things are, each with the folder
/// in `TMPDIR` that it gets instead.
const SENT_TO_TEMPORARY: [(&str, &str); 2] = [
    // A headless Chromium makes its throwaway profile beside the user's real one.
    ("CHROME_CONFIG_HOME", "chrome"),
    // `uvx` takes a lock among the user's installed tools.
    ("UV_TOOL_DIR", "uv-tools"),
];
/// With these, cargo keeps two builds from fetching into its cache at once.
const CARGO_LOCKS: [&str; 2] = [".package-cache", ".package-cache-mutate"];

impl Base {
    fn folder(self, home: &Path) -> PathBuf {
        let (variable, usual) = match self {
            Self::Home => return home.to_owned(),
            Self::Caches if cfg!(target_os = "macos") => return home.join("Library/Caches"),
            Self::Caches => ("XDG_CACHE_HOME", ".cache"),
            Self::Own(variable, usual) => (variable, usual),
        };
        path_in_variable(variable).unwrap_or_else(|| home.join(usual))
    }
}

fn path_in_variable(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

pub fn allow(policy: &mut Policy, project: &Path) {
    for folder in MOVED.into_iter().filter_map(path_in_variable) {
        allow_folder(policy, &folder);
    }
    let Some(home) = std::env::home_dir().filter(|home| home.is_dir()) else { return };
    for (program, base, names) in CACHES {
        let folders: Vec<PathBuf> =
            names.iter().map(|name| base.folder(&home).join(name)).collect();
        // A missing folder cannot be made from inside. It is made now, if its tool is installed.
        let has_wrapper = project.join(format!("{program}w")).is_file();
        let is_wanted =
            folders.iter().all(|it| it.is_dir()) || has_wrapper || which::which(program).is_ok();
        for folder in folders.iter().filter(|folder| is_wanted || folder.is_dir()) {
            allow_folder(policy, folder);
        }
    }
    name_pnpm_store(policy, &home, project);
    if let Some(temporary) = policy.variables.get(OsStr::new("TMPDIR")).map(PathBuf::from) {
        for (variable, folder) in SENT_TO_TEMPORARY {
            policy.set_variable(variable, temporary.join(folder));
        }
    }
    let cargo = CARGO.folder(&home);
    if cargo.is_dir() {
        for lock in CARGO_LOCKS.map(|name| cargo.join(name)) {
            File::options().append(true).create(true).open(&lock).or_log("make cargo's lock");
            policy.allow(lock, Access::Write);
        }
    }
}

/// Where pnpm cannot link into the folder above its store, it makes another store in the project.
fn name_pnpm_store(policy: &mut Policy, home: &Path, project: &Path) {
    let variables = ["npm_config_store_dir", "pnpm_config_store_dir"];
    let settings = [
        project.join(".npmrc"),
        project.join("pnpm-workspace.yaml"),
        Base::Own("XDG_CONFIG_HOME", ".config").folder(home).join("pnpm/rc"),
    ];
    let names_one = |file: &PathBuf| {
        let text = fs::read_to_string(file).unwrap_or_default();
        text.contains("store-dir") || text.contains("storeDir")
    };
    let store = PNPM.folder(home).join("store");
    // npm warns about the store's variable, so a project that uses npm does not get it.
    let is_for_npm = project.join("package-lock.json").exists();
    let is_chosen = variables.into_iter().any(|it| path_in_variable(it).is_some())
        || settings.iter().any(names_one);
    if store.is_dir() && !is_for_npm && !is_chosen {
        variables.iter().for_each(|variable| policy.set_variable(variable, &store));
    }
}

fn allow_folder(policy: &mut Policy, folder: &Path) {
    fs::create_dir_all(folder).or_log("make a tool's cache");
    policy.allow(folder, Access::Write);
}

/// A crate that is a member of a workspace builds in that workspace's folder, above its own.
pub fn allow_enclosing_build(policy: &mut Policy, folder: &Path) {
    let is_workspace = |above: &&Path| {
        let manifest = fs::read_to_string(above.join("Cargo.toml")).unwrap_or_default();
        manifest.parse::<toml::Table>().is_ok_and(|manifest| manifest.contains_key("workspace"))
    };
    if !folder.join("Cargo.toml").is_file() {
        return;
    }
    if let Some(top) =
        folder.ancestors().find(is_workspace).filter(|top| policy.access(top) < Access::Write)
    {
        allow_folder(policy, &top.join("target"));
        policy.allow(top.join("Cargo.lock"), Access::Write);
    }
}
