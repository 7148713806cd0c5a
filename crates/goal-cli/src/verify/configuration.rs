//! The files that say how a project is built and tested.

use std::fs;
use std::path::Path;

use crate::error::OrLog;
use crate::workspace::digest_paths;

const NAMES: &str = "\
    Cargo.toml build.rs nextest.toml rust-toolchain.toml \
    pyproject.toml setup.py setup.cfg pytest.ini pytest.toml .pytest.ini tox.ini noxfile.py \
    conftest.py sitecustomize.py .coveragerc \
    package.json .npmrc go.mod go.work \
    Makefile makefile GNUmakefile justfile Justfile CMakeLists.txt meson.build Rakefile .rspec \
    pom.xml build.gradle build.gradle.kts phpunit.xml .gitlab-ci.yml";
const PREFIXES: &str = "\
    jest.config. jest.setup. vitest.config. vitest.setup. vitest.workspace. vite.config. \
    playwright.config. babel.config. eslint.config. .eslintrc .mocharc. tsconfig.";
const FOLDERS: [&str; 2] = [".cargo/", ".github/workflows/"];

/// `path` is relative to the workspace, with `/` between its parts.
pub fn is_configuration(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    NAMES.split(' ').any(|known| name == known)
        || PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
        || FOLDERS.iter().any(|folder| path.starts_with(folder))
}

/// The words of `command`, any of which may be a file's path.
pub fn words(command: &str) -> impl Iterator<Item = &str> {
    let words = command.split(|c: char| c.is_whitespace() || "\"'=;&|<>()".contains(c));
    words.map(|word| word.trim_start_matches("./")).filter(|word| !word.is_empty())
}

/// A digest of the configuration at the top of `folder`, and of the scripts that `command` names.
pub fn digest(folder: &Path, command: &str) -> u64 {
    let names = fs::read_dir(folder).or_log("list the workspace").into_iter().flatten().flatten();
    let names = names.filter_map(|entry| entry.file_name().into_string().ok());
    let scripts = words(command).filter(|word| is_script(&folder.join(word))).map(str::to_owned);
    let paths = names.filter(|name| is_configuration(name)).chain(scripts);
    let mut hasher = blake3::Hasher::new();
    let digests = digest_paths(folder, paths).or_log("read the project's configuration");
    for (path, digest) in digests.unwrap_or_default() {
        hasher.update(path.as_bytes()).update(digest.as_bytes());
    }
    let mut digest = [0; 8];
    hasher.finalize_xof().fill(&mut digest);
    u64::from_le_bytes(digest)
}

/// Whether `path` may be what a check runs, and not merely what it reads or writes.
pub fn is_script(path: &Path) -> bool {
    const EXTENSIONS: [&str; 10] = ["sh", "bash", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "mk"];

    path.extension().is_some_and(|found| EXTENSIONS.iter().any(|known| found == *known))
        || (path.is_file() && crate::workspace::is_executable(path))
}
