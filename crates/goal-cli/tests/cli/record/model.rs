//! Random agents, edits, ignore rules, undos, redos, clears and kills, against a simple model.
//!
//! Each content is written once and says whose it is, so the model is only sets of contents.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use rustix::process::Signal;
use serde_json::Value;

use super::Node;
use crate::harness::Sandbox;

const SEEDS: u64 = 5;
const STEPS: usize = 14;
const FILES: [&str; 7] = ["a", "b", ".env", "data/x", "data/deep/y", "src/c", "data/large"];
const RULES: [&str; 4] = [".env", "data", "b", "*_old*"];
/// The record's limit is set below it.
const LARGE_BYTES: usize = 1_100_000;

struct Model {
    sandbox: Sandbox,
    random: blake3::OutputReader,
    contents: usize,
    /// The paths that a turn has changed: of the previous Goal, and of the present one.
    changed_by_turns: [BTreeSet<PathBuf>; 2],
}

/// The first line of each file.
type Disk = BTreeMap<PathBuf, String>;

impl Model {
    fn pick(&mut self, count: usize) -> usize {
        let mut byte = [0];
        self.random.fill(&mut byte);
        usize::from(byte[0]) % count
    }

    /// One change as a script, by the `author` whose name its content gets.
    fn change(&mut self, author: &str) -> String {
        self.contents += 1;
        let file = FILES[self.pick(FILES.len())];
        let number = self.contents;
        let padding = if file.ends_with("large") { LARGE_BYTES } else { 0 };
        let write = format!(
            "mkdir -p $(dirname {file}); (echo {author}{number}; head -c {padding} /dev/zero) > {file}"
        );
        match self.pick(if author == "user" { 6 } else { 9 }) {
            0 => format!("rm -f {file}"),
            1 => {
                let rules: Vec<&str> = RULES.into_iter().filter(|_| self.pick(2) == 0).collect();
                format!("printf '%s\\n' '#{number}' '{}' > .gitignore", rules.join("' '"))
            }
            6 => format!("[ ! -e data ] || mv data data_old{number}"),
            7 => format!("[ ! -e {file} ] || mv {file} moved{number}"),
            8 => "rm -rf data .env".to_owned(),
            _ => write,
        }
    }

    fn disk(&self) -> Disk {
        let first_line = |(path, node)| match node {
            Node::File { content, .. } => Some((
                path,
                String::from_utf8_lossy(&content[..content.len().min(20)])
                    .lines()
                    .next()?
                    .to_owned(),
            )),
            _ => None,
        };
        self.sandbox.files().into_iter().filter_map(first_line).collect()
    }

    /// The files of `before` whose content was the user's, and is now nowhere on disk.
    fn gone_since(&self, before: &Disk) -> Vec<PathBuf> {
        let now: BTreeSet<String> = self.disk().into_values().collect();
        let gone = before.iter().filter(|(_, it)| it.starts_with("user") && !now.contains(*it));
        gone.map(|(path, _)| path.clone()).collect()
    }

    /// The files in the points of the summary whose text holds `words`.
    fn named(&self, options: &[&str], words: &str) -> Vec<PathBuf> {
        let summary =
            self.sandbox.goal(&[&["summary", "--json"], options].concat()).exits(0).json();
        let points = summary["attention"].as_array().unwrap().iter();
        let points = points.filter(|it| it["text"].as_str().unwrap().contains(words));
        let files = points.flat_map(|it| it["files"].as_array().unwrap()).filter_map(Value::as_str);
        files.map(PathBuf::from).collect()
    }

    /// What is gone since `before` comes back by the command `back`, or has been named as lost.
    fn require_way_back(&self, before: &Disk, [back, forth]: [&str; 2], options: &[&str]) {
        if self.gone_since(before).is_empty() {
            return;
        }
        let after = self.disk();
        let lost = self.named(options, "Undo cannot");
        let is_named = |path: &PathBuf| lost.iter().any(|named| path.starts_with(named));
        if self.gone_since(before).iter().all(is_named) {
            return;
        }
        println!("  {back} and {forth} {options:?}");
        self.sandbox.goal(&[&[back], options].concat()).exits(0);
        assert_eq!(self.gone_since(before).into_iter().find(|path| !is_named(path)), None);
        self.sandbox.goal(&[&[forth], options].concat()).exits(0);
        assert_eq!(self.gone_since(&after), [""; 0].map(PathBuf::from));
    }

    /// One turn, which ends as the Goal is paused or as its runner is killed.
    fn turn(&mut self, is_killed: bool) {
        let script = [(); 3].map(|()| self.change("agent")).join("; ");
        println!("turn, killed: {is_killed}: {script}");
        let before = self.disk();
        let sandbox = &self.sandbox;
        let first = format!("[ -e $OUT/turn ] || {{ touch $OUT/turn; {script}; }}");
        let agent =
            if is_killed { first } else { format!("[ -e $OUT/turn ] || {{ {first}; exit; }}") };
        let agent = format!("{agent}; echo $$ > $OUT/pid; exec sleep 60");
        let runner = sandbox.spawn(&["resume", "--exec", &agent, "--no-progress-limit", "99"]);
        sandbox.read_out("pid");
        runner.signal(if is_killed { Signal::KILL } else { Signal::INT });
        runner.wait();
        sandbox.shell("rm $OUT/pid $OUT/turn");
        let after = self.disk();
        let differs = |path: &&PathBuf| before.get(*path) != after.get(*path);
        self.changed_by_turns[1].extend(before.keys().chain(after.keys()).filter(differs).cloned());
    }

    fn begin_goal(&mut self) {
        self.changed_by_turns = [std::mem::take(&mut self.changed_by_turns[1]), BTreeSet::new()];
        self.sandbox.shell("$GOAL set x --exec true; $GOAL pause");
    }

    fn step(&mut self) {
        let before = self.disk();
        match self.pick(10) {
            0..=2 => {
                let script = self.change("user");
                println!("user: {script}");
                self.sandbox.shell(&script);
            }
            kind @ 3..=5 => {
                self.turn(kind == 5);
                if kind == 5 {
                    // Until something records, an edit would count as the killed turn's.
                    self.sandbox.shell("$GOAL pause; $GOAL internal record");
                }
                self.require_way_back(&before, ["undo", "redo"], &[]);
            }
            kind @ 6..=8 => {
                let commands = if kind == 8 { ["redo", "undo"] } else { ["undo", "redo"] };
                println!("{}", commands[0]);
                self.sandbox.goal(&commands[..1]);
                self.require_way_back(&before, [commands[1], commands[0]], &[]);
            }
            _ => {
                self.turn(true);
                println!("clear");
                self.sandbox.goal(&["clear"]).exits(0);
                self.require_way_back(&before, ["undo", "redo"], &["--previous"]);
                self.begin_goal();
            }
        }
        let blames = [("The Goal before", 0), ("The agent", 1), ("A turn", 1)];
        for (words, goal) in blames {
            for path in self.named(&[], words) {
                assert!(self.changed_by_turns[goal].contains(&path), "{words}: {}", path.display());
            }
        }
    }
}

#[test]
fn no_content_of_the_users_is_lost_in_silence_and_only_turns_are_blamed_on_the_agent() {
    let seeds = std::env::var("GOAL_TEST_SEEDS").map_or(SEEDS, |count| count.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        let sandbox = Sandbox::repository("printf '.env\ndata\n' > .gitignore");
        sandbox.goal(&["config", "set", "record.maxFileMegabytes", "1"]).exits(0);
        let random = blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof();
        let mut model =
            Model { sandbox, random, contents: 0, changed_by_turns: Default::default() };
        for _ in 0..8 {
            let script = model.change("user");
            println!("user: {script}");
            model.sandbox.shell(&script);
        }
        model.begin_goal();
        (0..STEPS).for_each(|_| model.step());
    }
}
