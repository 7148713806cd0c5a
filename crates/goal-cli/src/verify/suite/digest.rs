//! One number for all of a workspace's tests. Without a record, it still tells that none has changed.

use std::fs;
use std::path::Path;

use super::roles::{Role, reads_like_tests};
use super::rust::Source;
use super::survey::Conventions;
use super::{MAX_SOURCE_BYTES, examples, manifest};
use crate::error::Result;
use crate::workspace::digest_paths;

/// `paths` are the workspace's files, relative to `root` and in any fixed order.
pub fn digest_of_tests(root: &Path, paths: &[String], conventions: &Conventions) -> Result<u64> {
    let mut hasher = blake3::Hasher::new();
    for path in paths {
        let role = conventions.role(path);
        let share = match role {
            Role::Test | Role::Harness | Role::BuildFile => {
                digest_paths(root, [path])?.into_values().collect()
            }
            _ => {
                text_of(&root.join(path)).map(|text| share_of(path, role, text)).unwrap_or_default()
            }
        };
        if !share.is_empty() {
            hasher.update(path.as_bytes()).update(blake3::hash(share.as_bytes()).as_bytes());
        }
    }
    let mut digest = [0; 8];
    hasher.finalize_xof().fill(&mut digest);
    Ok(u64::from_le_bytes(digest))
}

fn text_of(file: &Path) -> Option<String> {
    let metadata = file.symlink_metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_SOURCE_BYTES {
        return None;
    }
    fs::read_to_string(file).ok()
}

/// The part of a file that is a test, or decides how tests run.
fn share_of(path: &str, role: Role, text: String) -> String {
    if role == Role::Manifest {
        return manifest::settings(path, &text).unwrap_or(text);
    }
    if reads_like_tests(path, &text) {
        return text;
    }
    let mut share = String::new();
    if path.ends_with(".rs") {
        share = Source::default().with_tests_of(&Source::read(&text));
    }
    if path.ends_with(".rs") || path.ends_with(".py") {
        share.extend(examples::all_in(path, &text).into_iter().flatten());
    }
    share
}
