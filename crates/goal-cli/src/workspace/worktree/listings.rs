//! The listings of a project's trees, which all of its tasks in this process share.
//!
//! Git lists one tree in full. Of each other it says only how that differs from the first.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::error::{OrLog, Result};
use crate::workspace::git::git;
use crate::workspace::listing::Listing;

/// Each landing compares three trees, and many run at once.
const KEPT: usize = 32;

static BY_PROJECT: Mutex<Vec<(PathBuf, Weak<Listings>)>> = Mutex::new(Vec::new());

#[derive(Debug, Default)]
pub(super) struct Listings {
    /// The one that git has listed in full.
    whole: Mutex<Option<Listed>>,
    /// The most recently used is last.
    recent: Mutex<VecDeque<Listed>>,
}

#[derive(Clone, Debug)]
struct Listed {
    /// Of a tree or a commit.
    id: String,
    files: Arc<Listing>,
}

impl Listings {
    pub fn of(project: &Path) -> Arc<Self> {
        let mut all = BY_PROJECT.lock();
        all.retain(|(_, listings)| listings.strong_count() > 0);
        let known = all.iter().find(|(known, _)| known == project);
        known.and_then(|(_, listings)| listings.upgrade()).unwrap_or_else(|| {
            let new = Arc::default();
            all.push((project.to_owned(), Arc::downgrade(&new)));
            new
        })
    }

    /// The files of the tree or commit `id`, in the repository at `top`.
    pub fn get(&self, top: &Path, id: &str) -> Result<Arc<Listing>> {
        let known = self.recent.lock().iter().find(|it| it.id == id).cloned();
        let listed = known.map_or_else(|| self.ask_git(top, id), Ok)?;

        let mut recent = self.recent.lock();
        recent.retain(|it| it.id != id);
        if recent.len() == KEPT {
            recent.pop_front();
        }
        recent.push_back(listed.clone());
        Ok(listed.files)
    }

    fn ask_git(&self, top: &Path, id: &str) -> Result<Listed> {
        let known = self.whole.lock().clone();
        let whole = known.map_or_else(|| self.list_whole(top, id), Ok)?;
        if whole.id == id {
            return Ok(whole);
        }
        let options = ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"];
        let compared = git(top, &options).arg(&whole.id).arg(id).arg("--").bytes();
        match compared.or_log("compare two trees") {
            Some(changes) => {
                Ok(Listed { id: id.to_owned(), files: whole.files.changed(&changes).into() })
            }
            // `git gc` may have taken the first tree.
            None => self.list_whole(top, id),
        }
    }

    fn list_whole(&self, top: &Path, id: &str) -> Result<Listed> {
        // Tasks that begin together wait for the first of them.
        let mut whole = self.whole.lock();
        if let Some(listed) = whole.as_ref().filter(|it| it.id == id) {
            return Ok(listed.clone());
        }
        let output = git(top, &["ls-tree", "-r", "-z", "--full-tree", id]).bytes()?;
        let listed = Listed { id: id.to_owned(), files: Listing::parse(&output).into() };
        Ok(whole.insert(listed).clone())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Git sorts a folder as if its name ended in a slash, which some of these come before.
    const PATHS: [&str; 9] = ["a", "a.b", "a/b", "a/b/c", "a/d", "a0", "b\tc", "d/e f", "é"];
    const MODES: [&str; 4] = ["100644", "100755", "120000", "160000"];

    /// Each path, with its mode and a number that stands for its content.
    type Files = BTreeMap<&'static str, (&'static str, u8)>;

    fn files() -> impl Strategy<Value = Files> {
        let entry = (prop::sample::select(&MODES[..]), 1..3_u8);
        prop::collection::btree_map(prop::sample::select(&PATHS[..]), entry, 0..PATHS.len())
    }

    fn repository() -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        git(folder.path(), &["init", "--object-format=sha1"]).run().unwrap();
        git(folder.path(), &["config", "diff.ignoreSubmodules", "all"]).run().unwrap();
        folder
    }

    fn write_tree(top: &Path, files: &Files) -> String {
        let line = |(path, (mode, content)): (&&str, &(&str, u8))| {
            format!("{mode} {content:040}\t{path}\0")
        };
        let lines: String = files.iter().map(line).collect();
        git(top, &["read-tree", "--empty"]).run().unwrap();
        git(top, &["update-index", "-z", "--index-info"]).input(lines.as_bytes()).run().unwrap();
        git(top, &["write-tree", "--missing-ok"]).text().unwrap()
    }

    fn in_full(top: &Path, tree: &str) -> Listing {
        Listing::parse(&git(top, &["ls-tree", "-r", "-z", tree]).bytes().unwrap())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_listing_that_is_worked_out_is_as_one_in_full(trees in [files(), files(), files()]) {
            let folder = repository();
            let top = folder.path();
            let listings = Listings::of(top);
            let trees = trees.map(|files| write_tree(top, &files));
            let [_, older, newer] = trees.each_ref().map(|tree| listings.get(top, tree).unwrap());
            let [_, whole_older, whole_newer] = trees.each_ref().map(|tree| in_full(top, tree));

            prop_assert!(newer.iter().eq(whole_newer.iter()));
            for path in PATHS.iter().chain(&["d"]).map(|path| path.as_bytes()) {
                prop_assert_eq!(newer.get(path), whole_newer.get(path));
                prop_assert_eq!(newer.reaches(path), whole_newer.reaches(path));
            }
            let found = older.differences(&newer).map(|it| (it.path, it.old, it.new));
            let expected = whole_older.differences(&whole_newer).map(|it| (it.path, it.old, it.new));
            prop_assert!(found.eq(expected));
        }
    }

    #[test]
    fn a_tree_is_listed_after_git_has_dropped_the_first() {
        let folder = repository();
        let top = folder.path();
        let listings = Listings::of(top);
        let first = write_tree(top, &Files::from([("a", ("160000", 1))]));
        listings.get(top, &first).unwrap();
        std::fs::remove_file(top.join(".git/objects").join(&first[..2]).join(&first[2..])).unwrap();

        let second = write_tree(top, &Files::from([("b", ("160000", 1))]));
        let listing = listings.get(top, &second).unwrap();
        assert_eq!(Vec::from_iter(listing.iter().map(|(path, _)| path)), ["b"]);
    }
}
