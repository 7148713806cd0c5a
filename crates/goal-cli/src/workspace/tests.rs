//! Tests on real folders.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use super::cache::Stamp;
use super::files::WorkspaceError;
use super::*;

struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Waits until the file is old enough to be cached.
    fn settle(&self, name: &str) {
        let path = self.path(name);
        while Stamp::settled(b"", &path.metadata().unwrap(), SystemTime::now()).is_none() {
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Those of `names` whose creation changes the fingerprint of the folder `root`.
    fn noticed<'a>(&self, root: &str, names: &[&'a str]) -> Vec<&'a str> {
        let mut fingerprinter = Fingerprinter::new(self.path(root));
        let mut is_noticed = |name: &&str| {
            let before = fingerprinter.take().unwrap();
            self.write(name, "new");
            fingerprinter.take().unwrap() != before
        };
        names.iter().copied().filter(&mut is_noticed).collect()
    }

    fn protected(&self, glob: &str) -> Vec<String> {
        digest_matching(self.0.path(), &[glob.into()]).unwrap().files.into_keys().collect()
    }
}

#[test]
fn the_fingerprint_is_the_same_in_every_release() {
    let folder = Folder::with(&[("a", "one"), ("sub/b", "two")]);
    symlink("a", folder.path("link")).unwrap();
    assert_eq!(Fingerprinter::new(&folder.0).take().unwrap(), 13_042_464_344_227_759_085);
}

#[test]
fn it_follows_content_and_not_time() {
    let folder = Folder::with(&[("a", "one"), ("b", "two")]);
    let mut fingerprinter = Fingerprinter::new(&folder.0);
    let mut seen = vec![fingerprinter.take().unwrap()];
    folder.write("a", "one");
    assert_eq!(fingerprinter.take().unwrap(), seen[0]);
    folder.write("a", "eno");
    seen.push(fingerprinter.take().unwrap());
    folder.write("a", "one");
    assert_eq!(fingerprinter.take().unwrap(), seen[0]);

    let changes: [&dyn Fn() -> std::io::Result<()>; 5] = [
        &|| fs::set_permissions(folder.path("a"), Permissions::from_mode(0o755)),
        &|| fs::rename(folder.path("b"), folder.path("c")),
        &|| symlink("a", folder.path("link")),
        &|| fs::remove_file(folder.path("link")).and_then(|()| symlink("c", folder.path("link"))),
        &|| fs::remove_file(folder.path("c")),
    ];
    for change in changes {
        change().unwrap();
        let fingerprint = fingerprinter.take().unwrap();
        assert!(!seen.contains(&fingerprint), "change {} went unseen", seen.len() - 1);
        seen.push(fingerprint);
    }
}

#[test]
fn an_edit_that_keeps_size_and_modification_time_is_seen() {
    let folder = Folder::with(&[("a", "one")]);
    let modified = folder.path("a").metadata().unwrap().modified().unwrap();
    folder.settle("a");
    let mut fingerprinter = Fingerprinter::new(&folder.0);
    let before = fingerprinter.take().unwrap();
    folder.write("a", "two");
    File::open(folder.path("a")).unwrap().set_modified(modified).unwrap();
    folder.settle("a");
    assert_ne!(fingerprinter.take().unwrap(), before);
}

#[test]
fn a_file_is_not_cached_within_a_tick_of_its_last_change() {
    let path = Folder::with(&[("a", "")]);
    let metadata = path.path("a").metadata().unwrap();
    let at = |millis| metadata.modified().unwrap() + Duration::from_millis(millis);
    assert_eq!(Stamp::settled(b"a", &metadata, at(10)), None);
    assert!(Stamp::settled(b"a", &metadata, at(60_000)).is_some());
}

#[test]
fn ignore_files_hold_without_a_repository() {
    let rules = [(".gitignore", "\u{feff}*.log\r\nout/\r\n"), ("sub/.ignore", "!kept.log\n/tmp")];
    let names = ["a.log", "out/a", "sub/tmp", "sub/b.log", "sub/kept.log", ".hidden", "tmp"];
    assert_eq!(Folder::with(&rules).noticed("", &names), ["sub/kept.log", ".hidden", "tmp"]);
}

#[test]
fn nested_repositories_count_under_their_own_rules() {
    let folder = Folder::with(&[
        (".git/info/exclude", "*.tmp"),
        (".gitignore", "clone"),
        ("clone/.git/info/exclude", "*.bak"),
        ("linked/.git", "gitdir: ../.git/worktrees/linked\n"),
        (".git/worktrees/linked/commondir", "../..\n"),
    ]);
    let names =
        [".git/HEAD", "a.tmp", "clone/.git/HEAD", "clone/a.bak", "clone/a.tmp", "linked/a.tmp"];
    assert_eq!(folder.noticed("", &names), ["clone/a.tmp"]);
}

#[test]
fn an_enclosing_repository_lends_its_rules_unless_they_hide_the_workspace() {
    let folder = Folder::with(&[
        (".git/HEAD", ""),
        (".gitignore", "*.log\nscratch/\ntmp/*"),
        ("app/a", ""),
        ("scratch/deep/a", ""),
        ("tmp/a", ""),
    ]);
    assert_eq!(folder.noticed("app", &["app/a.log", "app/b"]), ["app/b"]);
    assert_eq!(folder.noticed("scratch/deep", &["scratch/deep/b"]), ["scratch/deep/b"]);
    assert_eq!(folder.noticed("tmp", &["tmp/b"]), ["tmp/b"]);
}

#[test]
fn links_and_special_files_are_not_entered() {
    let folder = Folder::with(&[("outside/a", ""), ("root/a", "")]);
    symlink("../outside", folder.path("root/out")).unwrap();
    symlink(".", folder.path("root/loop")).unwrap();
    let fifos = [folder.path("root/fifo"), folder.path("root/.gitignore")];
    assert!(std::process::Command::new("mkfifo").args(fifos).status().unwrap().success());
    assert_eq!(folder.noticed("root", &["outside/a", "outside/b", "root/b"]), ["root/b"]);
}

#[test]
fn an_excluded_folder_need_not_exist_yet() {
    let folder = Folder::with(&[("a", "")]);
    let mut fingerprinter = Fingerprinter::new(&folder.0);
    let before = fingerprinter.exclude(folder.path("state/home")).take().unwrap();
    folder.write("state/home/journal", "grows");
    assert_eq!(fingerprinter.take().unwrap(), before);
}

#[test]
fn a_saved_cache_is_used_and_a_damaged_one_is_not() {
    let folder = Folder::with(&[]);
    (0..100).for_each(|n| folder.write(&format!("root/{n}/file"), "text"));
    folder.settle("root/99/file");
    let (root, saved) = (folder.path("root"), folder.path("cache"));
    let mut fingerprinter = Fingerprinter::new(&root);
    let fingerprint = fingerprinter.take().unwrap();
    fingerprinter.save(&saved).unwrap();
    assert_eq!(Fingerprinter::new(&root).load(&saved).take().unwrap(), fingerprint);

    let mut planted = cache::load(&saved).unwrap();
    planted.values_mut().for_each(|digest| digest.share = 1);
    cache::save(&planted, &saved).unwrap();
    assert_eq!(Fingerprinter::new(&root).load(&saved).take().unwrap(), 100);

    let mut bytes = fs::read(&saved).unwrap();
    bytes[40] ^= 1;
    fs::write(&saved, bytes).unwrap();
    assert_eq!(Fingerprinter::new(&root).load(&saved).take().unwrap(), fingerprint);
}

#[test]
fn files_may_vanish_during_a_walk() {
    let folder = Folder::with(&[]);
    let mut fingerprinter = Fingerprinter::new(&folder.0);
    std::thread::scope(|scope| {
        let churn = scope.spawn(|| {
            for _ in 0..30 {
                (0..20).for_each(|n| folder.write(&format!("churn/{n}/file"), "text"));
                fs::remove_dir_all(folder.path("churn")).unwrap();
            }
        });
        while !churn.is_finished() {
            fingerprinter.take().unwrap();
        }
    });
    assert_eq!(fingerprinter.take().unwrap(), 0);
}

#[test]
fn a_missing_or_huge_workspace_has_no_fingerprint() {
    let folder = Folder::with(&[]);
    assert!(matches!(
        Fingerprinter::new(folder.path("gone")).take(),
        Err(WorkspaceError::Io { .. })
    ));
    let sparse =
        |name: &str, bytes| File::create(folder.path(name)).unwrap().set_len(bytes).unwrap();
    sparse("giant", 100 << 30);
    assert!(Fingerprinter::new(&folder.0).take().is_ok());
    (0..33).for_each(|n| sparse(&n.to_string(), 64 << 20));
    assert!(matches!(Fingerprinter::new(&folder.0).take(), Err(WorkspaceError::TooLarge(_))));
}

#[test]
fn globs_mean_what_they_look_like() {
    let names = ["a.snap", "app/[id]/x.ts", "tests/b.snap", "tests/deep/c.rs"];
    let folder = Folder::with(&names.map(|name| (name, "")));
    let absolute = folder.path("tests");
    for glob in
        ["tests", "tests/", "./tests", "tests/**", "tests/*", "te*", absolute.to_str().unwrap()]
    {
        assert_eq!(folder.protected(glob), names[2..], "{glob}");
    }
    assert_eq!(folder.protected("."), names);
    assert_eq!(folder.protected("*.snap"), ["a.snap", "tests/b.snap"]);
    assert_eq!(folder.protected("./*.snap"), ["a.snap"]);
    assert_eq!(folder.protected("./a.snap"), ["a.snap"]);
    assert_eq!(folder.protected("tests/*.{rs,snap}"), ["tests/b.snap"]);
    assert_eq!(folder.protected("app/[id]/*.ts"), ["app/[id]/x.ts"]);
}

#[test]
fn bad_and_idle_globs_are_named() {
    let folder = Folder::with(&[("a", "")]);
    let digest = |globs: &[&str]| {
        digest_matching(folder.0.path(), &Vec::from_iter(globs.iter().map(|glob| glob.to_string())))
    };
    assert_eq!(digest(&["a", "b/**", "*.c"]).unwrap().unmatched, ["b/**", "*.c"]);
    for glob in ["tests/[", "../x", "/elsewhere/x", ""] {
        let message = digest(&[glob]).unwrap_err().to_string();
        assert!(message.starts_with(&format!("cannot protect `{glob}`: ")), "{message}");
    }
}

#[test]
fn ignored_files_are_protected_but_by_products_are_not() {
    let folder = Folder::with(&[
        (".gitignore", "*.log\nout/\nsecret\ngolden/"),
        ("golden/a", ""),
        ("tests/__pycache__/a.pyc", ""),
        ("tests/a.py", ""),
        ("tests/out/a.py", ""),
        ("tests/run.log", ""),
        ("tests/secret", ""),
    ]);
    assert_eq!(folder.protected("tests/**"), ["tests/a.py", "tests/secret"]);
    assert_eq!(folder.protected("*.py"), ["tests/a.py"]);
    assert_eq!(folder.protected("tests/*.{py,log}"), ["tests/a.py", "tests/run.log"]);
    assert_eq!(folder.protected("tests/out"), ["tests/out/a.py"]);
    assert_eq!(folder.protected("**/golden/*"), ["golden/a"]);
}

#[test]
fn every_way_to_alter_a_protected_file_shows() {
    let names = ["t/deleted", "t/edited", "t/kept", "t/now-a-folder", "t/now-a-link"];
    let folder = Folder::with(&names.map(|name| (name, "same")));
    folder.write("target", "same");
    symlink("../target", folder.path("t/link")).unwrap();
    let before = digest_matching(folder.0.path(), &["t".into()]).unwrap().files;
    assert_eq!(before["t/kept"], blake3::hash(b"same").to_string());

    for name in ["t/deleted", "t/now-a-folder", "t/now-a-link"] {
        fs::remove_file(folder.path(name)).unwrap();
    }
    symlink("kept", folder.path("t/now-a-link")).unwrap();
    for name in ["t/edited", "t/now-a-folder/file", "target", ".gitignore"] {
        folder.write(name, "t");
    }
    let after = digest_paths(folder.0.path(), before.keys()).unwrap();
    let unchanged: Vec<_> =
        before.keys().filter(|path| before.get(*path) == after.get(*path)).collect();
    assert_eq!((before.len(), unchanged), (6, vec![&"t/kept".to_owned()]));
}
