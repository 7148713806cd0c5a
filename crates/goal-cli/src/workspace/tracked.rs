//! Which files git tracks.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use bstr::BString;

use super::cache::Stamp;
use super::files::relative;
use super::git::{ask, paths};
use super::ignores::{own_git_folder, top_of_repository};
use super::listing::Listing;

/// Git is asked only about a repository in which something is left out, and again only when the
/// index has changed. Without git, or with a broken repository, nothing is tracked.
#[derive(Default)]
pub(super) struct Tracked {
    indexes: HashMap<PathBuf, Index>,
    /// A worktree's top, and the commit that stands in for the index there.
    base: Option<(PathBuf, Arc<Listing>)>,
}

struct Index {
    stamp: Option<Stamp>,
    /// Sorted.
    paths: Vec<BString>,
}

impl Tracked {
    pub fn with_base(top: PathBuf, base: Arc<Listing>) -> Self {
        Self { indexes: HashMap::new(), base: Some((top, base)) }
    }

    pub fn forget_changed(&mut self) {
        self.indexes.retain(|folder, index| index.stamp.is_some() && index.stamp == stamp(folder));
    }

    /// Whether git, asked in `folder`, tracks `path` or something beneath it.
    pub fn contains(&mut self, folder: &Path, path: &Path) -> bool {
        if let Some((top, base)) = &self.base
            && top_of_repository(folder).is_none_or(|nearest| top.starts_with(nearest))
        {
            return base.reaches(&relative(top, path));
        }
        let index = self.indexes.entry(folder.to_owned()).or_insert_with(|| Index::read(folder));
        let mut path = relative(folder, path);
        if index.paths.binary_search(&path).is_ok() {
            return true;
        }
        path.push(b'/');
        let first_beneath = index.paths.partition_point(|other| *other < path);
        index.paths.get(first_beneath).is_some_and(|other| other.starts_with(&path))
    }
}

impl Index {
    fn read(folder: &Path) -> Self {
        let stamp = stamp(folder);
        let listed = top_of_repository(folder).and_then(|_| ask(folder, &["ls-files", "-z"]));
        Self { stamp, paths: paths(&listed.unwrap_or_default()) }
    }
}

fn stamp(folder: &Path) -> Option<Stamp> {
    let index = own_git_folder(top_of_repository(folder)?).join("index");
    Stamp::settled(index.as_os_str().as_encoded_bytes(), &index.metadata().ok()?, SystemTime::now())
}
