//! Random trees come back byte for byte: by undo and redo, through `git apply`, and after kills.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::process::Signal;

use super::{Node, contents, noise};
use crate::harness::{Running, SLEEPER, Sandbox, eventually};

const NAMES: &[&[u8]] = &[
    b"a",
    b"a.b",
    b"a b",
    b"-n",
    b"tab\t",
    b"new\nline",
    b"quo\"te\\",
    b"*",
    b" ",
    "żółw".as_bytes(),
    #[cfg(target_os = "linux")]
    b"\xff\xfe",
];
const LINES: &[&[u8]] = &[
    b"one\n",
    b"two\n",
    b"three\n",
    b"\n",
    b"crlf\r\n",
    b"-- a/x\n",
    b"@@ -1 +1 @@\n",
    b"\xe9\n",
    b"\\ No newline at end of file\n",
    b"no end",
    b"\r",
];

struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 += 1;
        u32::from_le_bytes(noise(self.0, 4).try_into().unwrap()) as usize % limit
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    fn text(&mut self, most_lines: usize) -> Vec<u8> {
        (0..self.below(most_lines)).flat_map(|_| self.pick(LINES)).copied().collect()
    }

    /// Puts something at a path, in place of whatever is there or on the way; or alters a file.
    fn edit(&mut self, root: &Path) {
        let files = contents(root).into_iter().filter(|(_, it)| matches!(it, Node::File { .. }));
        let files: Vec<_> = files.collect();
        if !files.is_empty() && self.below(3) == 0 {
            let (path, Node::File { executable, mut content }) = self.pick(&files) else { return };
            for _ in 0..self.below(3) {
                let at = self.below(content.len() + 1);
                content.splice(at..content.len().min(at + self.below(9)), self.text(3));
            }
            let mode = if executable == (self.below(3) == 0) { 0o644 } else { 0o755 };
            fs::set_permissions(root.join(&path), Permissions::from_mode(mode)).unwrap();
            return fs::write(root.join(path), content).unwrap();
        }
        let mut path = root.to_owned();
        for _ in 0..=self.below(3) {
            if path.is_symlink() || !path.is_dir() {
                _ = fs::remove_file(&path);
                fs::create_dir(&path).unwrap();
            }
            path.push(OsStr::from_bytes(self.pick(NAMES)));
        }
        _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        match self.below(8) {
            0 => {}
            1 => fs::create_dir(path).unwrap(),
            2 => symlink(self.pick(&["a", "..", "../a b/missing"]), path).unwrap(),
            3 => fs::write(path, noise(self.0, self.pick(&[0, 53, 65_536, 65_537, 140_000])))
                .unwrap(),
            _ => fs::write(path, self.text(60)).unwrap(),
        }
    }

    fn edits(&mut self, root: &Path, count: usize) -> BTreeMap<PathBuf, Node> {
        (0..count).for_each(|_| self.edit(root));
        contents(root)
    }
}

/// Git knows no folders of their own.
fn without_folders(mut tree: BTreeMap<PathBuf, Node>) -> BTreeMap<PathBuf, Node> {
    tree.retain(|_, node| *node != Node::Folder);
    tree
}

#[test]
fn random_trees_come_back_from_any_undo_and_redo_and_their_patches_apply() {
    const TURNS: usize = 3;
    let seeds = std::env::var("GOAL_TEST_SEEDS").map_or(4, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let (sandbox, dice) = (Sandbox::new(), &mut Dice(seed << 32));
        let root = &sandbox.workspace();
        let mut ends = vec![dice.edits(root, 25)];
        sandbox.shell("cp -RP . $OUT/copy");
        // The test does each turn's work, while the agent waits.
        let agent = "n=$GOAL_TURN_NUMBER; touch $OUT/began$n; until [ -e $OUT/done$n ]; do sleep 0.01; done";
        let runner = sandbox.start(agent, &["--max-turns", &(TURNS - 1).to_string()]);
        for turn in 1..=TURNS {
            sandbox.read_out(&format!("began{turn}"));
            ends.push(dice.edits(root, 15));
            fs::write(sandbox.out().join(format!("done{turn}")), "").unwrap();
        }
        runner.wait().exits(4);

        for (options, turn) in [("", TURNS), ("-R", 0)] {
            sandbox.shell("find $OUT/copy -mindepth 1 -type d -empty -delete");
            sandbox.shell(&format!(
                "$GOAL diff | git -C $OUT/copy apply --whitespace=nowarn {options}"
            ));
            let applied = without_folders(contents(&sandbox.out().join("copy")));
            assert!(applied == without_folders(ends[turn].clone()), "seed {seed}, apply {options}");
        }

        let mut left = Vec::new();
        for step in 0..8 {
            let edits = dice.pick(&[0, 0, 3]);
            let present = dice.edits(root, edits);
            let expected = if let Some(earlier) = left.pop_if(|_| dice.below(2) == 0) {
                sandbox.goal(&["redo"]).exits(0);
                earlier
            } else {
                let turn = dice.below(TURNS + 1);
                sandbox.goal(&["undo", "--to", &turn.to_string()]).exits(0);
                left.push(present);
                ends[turn].clone()
            };
            assert!(sandbox.files() == expected, "seed {seed}, step {step}");
        }
    }
}

const MANY: u64 = 400;

fn many_files(sandbox: &Sandbox, folder: &Path, seed: u64) {
    (0..MANY).for_each(|n| {
        sandbox.write(folder.join(format!("{n:03}")), noise(seed * MANY + n, 20_000))
    });
}

/// Kills `running` as soon as `is_due`, which must come true in the end.
fn kill_when(running: Running, is_due: impl Fn() -> bool) {
    eventually("the moment to kill", || (0..2000).any(|_| is_due()).then_some(()));
    running.signal(Signal::KILL);
    running.wait();
}

#[test]
fn a_kill_during_an_undo_loses_nothing() {
    let sandbox = Sandbox::new();
    many_files(&sandbox, Path::new(""), 0);
    let start = sandbox.files();
    sandbox.turns(&["for f in *; do echo $f > $f; done"]);
    sandbox.write("399", "the user's edit");
    let end = sandbox.files();
    let mut cut_short = 0;
    for (round, file) in ["000", "100", "200"].iter().cycle().enumerate() {
        let path = sandbox.workspace().join(file);
        kill_when(sandbox.spawn(&["undo"]), || path.metadata().unwrap().len() > 100);
        let is_cut_short = sandbox.goal(&["summary"]).stdout.contains("was cut short");
        if is_cut_short && cut_short % 2 == 0 {
            sandbox.goal(&["undo"]).exits(0);
            assert!(sandbox.files() == start, "round {round}");
        }
        sandbox.goal(&["redo"]).exits(0);
        assert!(sandbox.files() == end, "round {round}");
        cut_short += usize::from(is_cut_short);
        if cut_short == 4 {
            break;
        }
        assert!(round < 60, "no kill came in time");
    }
}

#[test]
fn a_kill_during_a_record_loses_nothing() {
    // The database's log passes 2 MB midway through the first state of 8 MB; or, where that state
    // is small, midway through the first turn's.
    for fills_the_start in [true, false] {
        let sandbox = Sandbox::new();
        sandbox.write("000", "the user's");
        many_files(&sandbox, &if fills_the_start { sandbox.workspace() } else { sandbox.out() }, 0);
        let (start, log) = (sandbox.files(), sandbox.record_folder().join("states.sqlite-wal"));
        let runner = sandbox.start(
            &format!("[ -e $OUT/000 ] || {{ {SLEEPER}; }}; cp $OUT/??? ."),
            &["--no-progress-limit", "9999"],
        );
        kill_when(runner, || log.metadata().is_ok_and(|log| log.len() > 2_000_000));

        sandbox.goal(&["run", "--exec", "echo later > 000", "--max-turns", "1"]).exits(4);
        let end = sandbox.files();
        sandbox.goal(&["undo", "--to", "0"]).exits(0);
        assert!(sandbox.files() == start);
        sandbox.goal(&["redo"]).exits(0);
        assert!(sandbox.files() == end);
    }
}
