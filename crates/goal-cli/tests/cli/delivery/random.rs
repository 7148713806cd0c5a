//! Seeded repositories and agents. Whatever lands passes its checks in a fresh clone after the
//! setup, and `goal diff` is its commit.
//!
//! Each agent's check demands all that the agent has done, as it saw it in its own folder. So the
//! work may land only if a clone would look the same.

use std::fs;

use crate::harness::Sandbox;

/// `DELIVERY_SEEDS=500` tries more.
const SEEDS: u64 = 24;

const IGNORE_RULES: [&str; 6] = ["lib/", "*.tmp", "/out", "deep/**/gen", "!keep.tmp", "data/"];
const ATTRIBUTES: [&str; 3] = ["*.txt text", "*.up filter=up", "*.bat eol=crlf"];
const USER_SETTINGS: [&str; 5] = [
    "config core.ignorestat true",
    "config core.autocrlf input",
    "config core.safecrlf true",
    "config core.filemode false",
    "sparse-checkout set src",
];
const SETUPS: [&str; 5] = [
    "echo local > config",
    "mkdir -p out && echo made > out/f",
    "rm doc/f",
    "echo local > .env",
    "{ ! test -e .gitmodules || git -c protocol.file.allow=always submodule -q update --init; }",
];
const FOLDERS: [&str; 12] = [
    ".",
    ".",
    "src",
    "src",
    "doc",
    "new/dir",
    "app/lib",
    "out",
    "deep/a/gen",
    "src/.cache",
    "sub",
    "data",
];
const FILES: [&str; 9] = ["f", "f", "g", "a.txt", "b.up", "c.bat", "x.tmp", "keep.tmp", "config"];

struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    fn one_of<'a>(&mut self, all: &[&'a str]) -> &'a str {
        all[self.below(all.len())]
    }

    fn some_of<'a>(&mut self, all: &[&'a str]) -> Vec<&'a str> {
        all.iter().copied().filter(|_| self.below(3) == 0).collect()
    }
}

fn repository(dice: &mut Dice) -> Sandbox {
    let sandbox = Sandbox::with_base_commit();
    fs::create_dir(sandbox.user_home()).unwrap();
    fs::write(sandbox.user_home().join(".gitconfig"), "[filter \"up\"]\nclean = tr a-z A-Z\n")
        .unwrap();
    for path in ["src/f", "doc/f", "config"] {
        sandbox.write(path, "base\n");
    }
    std::os::unix::fs::symlink("src", sandbox.workspace().join("alias")).unwrap();
    if dice.below(2) == 0 {
        sandbox.git("clone -q . ../out/sub");
        sandbox.git(r#"-c protocol.file.allow=always submodule -q add "$PWD/../out/sub" sub"#);
    }
    sandbox.write(".gitignore", dice.some_of(&IGNORE_RULES).join("\n"));
    sandbox.write(".gitattributes", dice.some_of(&ATTRIBUTES).join("\n"));
    sandbox.commit();
    sandbox.write(".git/info/exclude", dice.some_of(&IGNORE_RULES).join("\n"));
    sandbox.write("data/mine", "the user's\n");
    for setting in dice.some_of(&USER_SETTINGS) {
        sandbox.git(setting);
    }
    sandbox
}

/// Something that an agent does, and the path that its check then looks at.
fn action(dice: &mut Dice) -> (String, String) {
    let folder = dice.one_of(&FOLDERS);
    let path = format!("{folder}/{}", dice.one_of(&FILES));
    let word = dice.below(1000);
    let write = format!("echo w{word} > {path}");
    let command = match dice.below(16) {
        0 => format!(r"printf 'w{word}\r\n' > {path}"),
        1 => format!("{write}; chmod +x {path}"),
        2 => format!("rm -f {path}"),
        3 => format!("rm -f {path}; mkdir {path}"),
        4 => {
            format!("ln -sfn {} {path}", dice.one_of(&["f", "$PWD/src/f", "$GOAL_WORKSPACE/data"]))
        }
        5 => format!("git update-index --assume-unchanged {path}; {write}"),
        6 => format!("git update-index --skip-worktree {path}; {write}"),
        7 => {
            format!("{write}; git add -f {path}; git -c user.name=n -c user.email=e commit -qm own")
        }
        8 => format!("git -C {folder} init -q; {write}"),
        9 => format!("{write}; printf '\\n%s\\n' {} >> .gitignore", dice.one_of(&FILES)),
        _ => write,
    };
    (format!("mkdir -p {folder}; {command}"), path)
}

/// Returns how many of two tasks landed.
fn try_seed(seed: u64) -> usize {
    let dice = &mut Dice(seed);
    let sandbox = repository(dice);
    let setup = [&["true"], &dice.some_of(&SETUPS)[..]].concat().join(" && ");
    let mut plan = String::new();
    for task in ["a", "b"] {
        let (commands, paths): (Vec<_>, Vec<_>) = (0..=dice.below(2)).map(|_| action(dice)).unzip();
        let look = format!(
            "for p in {}; do test -d $p && echo folder; test -x $p && echo runs; cat $p; done 2> /dev/null; true",
            paths.join(" ")
        );
        let agent = format!(
            "await a.1; await b.1; [ $N = 1 ] || exit 0\n{}\ntouch done-{task}; sh \"$OUT/{task}.look\" > \"$OUT/{task}.saw\"",
            commands.join("\n")
        );
        fs::write(sandbox.out().join(format!("{task}.look")), look).unwrap();
        fs::write(sandbox.out().join(format!("{task}.sh")), agent).unwrap();
        plan += &format!("## {task}\nuntil: {}\n", check_of(task));
    }
    sandbox.plan(&plan, &[]);
    let outcome = sandbox
        .start_plan(&["--jobs", "2", "--strict", "--max-turns", "1", "--setup", &setup])
        .wait();
    assert!(matches!(outcome.code, Some(0 | 4)), "seed {seed}: {outcome:#?}");

    let landed = sandbox.landed();
    let commits = sandbox.git("rev-list --reverse main..goal/plan");
    for (place, commit) in commits.lines().enumerate() {
        let checks: Vec<String> = landed[..=place].iter().map(|task| check_of(task)).collect();
        let script = format!("{setup} && {}", checks.join(" && "));
        assert!(
            sandbox.passes_in_clone(commit, &script),
            "seed {seed}: {} fails in a clone",
            landed[place]
        );

        let diff = sandbox.goal(&["diff", "--name", &landed[place]]).exits(0).stdout;
        fs::write(sandbox.out().join("patch"), diff).unwrap();
        let applies = format!(
            r#"git read-tree {commit}~ && git apply --cached "$OUT/patch" && test $(git write-tree) = $(git rev-parse {commit}:)"#
        );
        assert!(
            sandbox.passes_in_clone(commit, &applies),
            "seed {seed}: the diff is not the commit"
        );
    }
    assert_eq!(fs::read_to_string(sandbox.workspace().join("data/mine")).unwrap(), "the user's\n");
    landed.len()
}

fn check_of(task: &str) -> String {
    format!(r#"test -e done-{task} && sh "$OUT/{task}.look" | cmp - "$OUT/{task}.saw""#)
}

#[test]
fn whatever_lands_passes_in_a_fresh_clone_and_its_diff_is_its_commit() {
    let seeds = std::env::var("DELIVERY_SEEDS").map_or(SEEDS, |count| count.parse().unwrap());
    let landed: usize = (0..seeds).map(try_seed).sum();
    let tasks = 2 * seeds as usize;
    println!("{landed} of {tasks} tasks landed");
    assert!(
        tasks / 4 < landed && landed < tasks,
        "{landed} of {tasks} landed, which tries too little"
    );
}
