//! What a commit holds, and that the last checks see nothing else.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use rustix::process::Signal;

use crate::harness::{SLEEPER, Sandbox, assert_ends};

#[test]
fn work_that_needs_what_no_commit_holds_is_sent_back_with_the_cause() {
    for (make, path, why) in [
        ("mkdir -p app/lib; touch app/lib/x.py", "app/lib/x.py", "app/lib: git ignores it"),
        ("mkdir -p src/.cache; touch src/.cache/x", "src/.cache/x", "src/.cache: tools keep"),
        ("touch mine.local", "mine.local", "mine.local: git ignores it"),
        ("mkdir -p logs", "logs", "logs: git keeps no empty folder"),
        ("mkdir -p out; touch out/CACHEDIR.TAG out/x", "out/x", "out: a cache or build output"),
        ("touch key; chmod 600 key", "key -a $(stat -c %a key) = 600", "key: git does not keep"),
        (r#"ln -sf "$PWD/base.txt" link"#, "link", "link: a link to a place"),
    ] {
        let sandbox = Sandbox::with_files(&[(".gitignore", "lib/\n")]);
        sandbox.write(".git/info/exclude", "*.local\n");
        sandbox.in_worktree(make, &format!("test -e {path}"), &[]).exits(3);
        assert!(sandbox.read_out("prompt.2").contains(why), "{}", sandbox.read_out("prompt.2"));
        assert_eq!(sandbox.committed(), "");
        assert!(
            sandbox.only_worktree().join(path.split(' ').next().unwrap()).exists(),
            "{path} is lost"
        );
    }
}

#[test]
fn a_change_that_git_does_not_see_verifies_nothing() {
    for (change, check, path) in [
        (r"printf 'a\n' > run.bat", "test $(wc -c < run.bat) = 2", "run.bat"),
        ("chmod 600 src/a", "test $(stat -c %a src/a) = 600", "src/a"),
        ("chmod 700 src", "test $(stat -c %a src) = 700", "src"),
        ("mkdir -m 700 new; touch new/a", "test $(stat -c %a new) = 700", "new"),
        ("ln -f src/a b", "test src/a -ef b", "b"),
    ] {
        let files = [(".gitattributes", "*.bat eol=crlf\n"), ("run.bat", "a\r\n"), ("src/a", "")];
        let sandbox = Sandbox::with_files(&files);
        sandbox.in_worktree(&format!("{change}; touch work"), check, &[]).exits(3);
        let prompt = sandbox.read_out("prompt.2");
        assert!(prompt.contains(&format!("{path}: git does not keep")), "{prompt}");
        assert_eq!(sandbox.committed(), "");

        let mut in_worktree = Command::new("/bin/sh");
        in_worktree.args(["-c", check]).current_dir(sandbox.only_worktree());
        assert!(in_worktree.status().unwrap().success(), "`{change}` is lost");
    }
}

#[test]
fn the_last_checks_see_the_modes_that_the_setup_gave() {
    let sandbox = Sandbox::with_files(&[("keys/a", "")]);
    let setup = ["--setup", "chmod 700 keys; chmod 600 keys/a"];
    let check = "test -e keys/b -a $(stat -c %a keys) = 700 -a $(stat -c %a keys/a) = 600";
    sandbox.in_worktree("touch keys/b", check, &setup).exits(0);
    assert_eq!(sandbox.committed(), "A\tkeys/b");
}

#[test]
fn a_line_in_gitignore_lets_the_commit_take_it() {
    let sandbox = Sandbox::with_files(&[(".gitignore", "lib/\n"), (".ignore", "gen/\n")]);
    let agent = r"mkdir -p app/lib src/.cache gen; touch app/lib/x src/.cache/x gen/x
        [ $N = 1 ] || printf '!app/lib/\n!src/.cache/\n' >> .gitignore";
    sandbox.in_worktree(agent, "ls app/lib/x src/.cache/x gen/x", &[]).exits(0);
    assert_eq!(sandbox.committed(), "M\t.gitignore\nA\tapp/lib/x\nA\tgen/x\nA\tsrc/.cache/x");
}

#[test]
fn the_checks_see_installed_packages_and_the_commit_does_not() {
    let sandbox = Sandbox::with_files(&[(".gitignore", "node_modules/\n")]);
    let agent = "mkdir -p node_modules/a env; touch node_modules/a/i.js env/pyvenv.cfg work";
    let outcome = sandbox.in_worktree(agent, "ls node_modules/a/i.js env/pyvenv.cfg", &[]).exits(0);
    assert_eq!(sandbox.committed(), "A\twork");
    assert!(!outcome.stderr.contains("moved to"), "{}", outcome.stderr);
}

#[test]
fn a_link_to_the_users_packages_is_not_committed() {
    let sandbox = Sandbox::with_files(&[(".gitignore", "node_modules/\ndata/\n")]);
    sandbox.write("node_modules/a.js", "mine");
    sandbox.write("data/a.csv", "mine");
    let agent = r#"ln -s "$GOAL_WORKSPACE/node_modules" "$GOAL_WORKSPACE/data" .; touch work"#;
    sandbox.in_worktree(agent, "test -e node_modules/a.js", &[]).exits(0);
    assert_eq!(sandbox.committed(), "A\twork");
    assert!(sandbox.workspace().join("node_modules/a.js").exists());
}

#[test]
fn nothing_that_hides_an_edit_from_git_keeps_it_out_of_the_commit() {
    for (by_user, by_agent) in [
        ("config core.ignorestat true", "true"),
        ("config core.safecrlf true", "true"),
        ("sparse-checkout set other", "true"),
        ("status", "git update-index --assume-unchanged src/a"),
        ("status", "git update-index --skip-worktree src/a"),
        ("status", "echo '*' > .git/info/exclude"),
        ("status", "rm -rf .git"),
    ] {
        let files = [("src/a", "old\n"), ("other/b", ""), (".gitattributes", "*.txt text\n")];
        let sandbox = Sandbox::with_files(&files);
        sandbox.git(by_user);
        let agent = format!(r"{by_agent}; echo new > src/a; printf 'a\r\n' > crlf.txt");
        sandbox.in_worktree(&agent, "grep -q new src/a", &[]).exits(0);
        assert_eq!(sandbox.committed(), "A\tcrlf.txt\nM\tsrc/a", "{by_user}; {by_agent}");
    }
}

#[test]
fn the_checks_see_a_file_as_the_users_filter_commits_it() {
    let sandbox = Sandbox::with_files(&[(".gitattributes", "*.nb filter=strip\n")]);
    sandbox.git("config filter.strip.clean 'sed /output/d'");
    let agent = r"printf 'code\noutput\n' > a.nb; [ $N = 1 ] || echo output > b";
    sandbox
        .in_worktree(agent, "cat a.nb b 2>&1 | grep -qx output", &["--trust-exit-status"])
        .exits(0);
    assert!(sandbox.read_out("prompt.2").contains("a.nb: git does not keep"));
    assert_eq!(sandbox.git("show goal/x:a.nb"), "code");
    assert!(!sandbox.goal(&["diff", "a.nb"]).exits(0).stdout.contains("output"));
}

#[test]
fn a_check_that_asks_git_is_told_of_the_commit() {
    let sandbox = Sandbox::with_base_commit();
    let check = r#"git ls-files --error-unmatch new && test -z "$(git status --porcelain)""#;
    sandbox.run("touch new; echo GOAL COMPLETE: done", &["--worktree", "--check", check]).exits(0);
}

#[test]
fn what_a_check_writes_is_not_the_work() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.in_worktree("touch work", "date +%N > report.xml; test -e work", &[]).exits(0);
    assert_eq!(sandbox.committed(), "A\twork");
}

#[test]
fn a_job_of_the_agents_does_not_answer_for_the_commit() {
    let sandbox = Sandbox::with_base_commit();
    let agent = r#"touch work; (until [ -e "$OUT/checking" ]; do sleep 0.02; done; touch late) >&- 2>&- &
        echo GOAL COMPLETE: done"#;
    let check = r#"touch "$OUT/checking"; sleep 0.3; rm "$OUT/checking"; test -e late"#;
    sandbox.run(agent, &["--worktree", "--baseline=false", "--check", check]).exits(3);
}

const CONFIG: &str = "key = none\n1\n2\n3\n4\nport = 1\n";
const LOCAL_KEY: &str = "sed -i s/none/SECRET/ config; rm base.txt; echo SECRET > .env";

#[test]
fn what_the_setup_changed_stays_out_of_the_commit_and_the_agents_own_lines_go_in() {
    for (agent, committed) in [
        ("git add -A; touch work", "A\twork"),
        (
            "sed -i 's/port = 1/port = 2/' config; echo more >> .env; touch work",
            "M\tconfig\nA\twork",
        ),
    ] {
        let sandbox = Sandbox::with_files(&[("config", CONFIG)]);
        let check = "test -e work && grep -q SECRET config .env && ! test -e base.txt";
        sandbox.in_worktree(agent, check, &["--setup", LOCAL_KEY]).exits(0);
        assert_eq!(sandbox.committed(), committed);
        assert!(!sandbox.git("show goal/x -- .").contains("+SECRET"));
        assert!(!sandbox.git("show goal/x:config").contains("SECRET"));
    }
}

#[test]
fn an_edit_that_cannot_be_told_from_the_setups_is_sent_back() {
    let sandbox = Sandbox::with_files(&[("config", CONFIG)]);
    let agent = "[ $N != 1 ] || sed -i 's/^key/token/' config";
    sandbox.in_worktree(agent, "grep -q token config", &["--setup", LOCAL_KEY]).exits(3);
    assert!(sandbox.read_out("prompt.2").contains("The setup command changed config"));
}

#[test]
fn the_checks_see_what_the_setup_made_as_it_made_it() {
    let sandbox = Sandbox::with_files(&[(".gitignore", "out/\n")]);
    let setup = ["--setup", "mkdir out; echo old > out/a"];
    let agent = "echo new > out/a; touch out/b";
    sandbox.in_worktree(agent, "grep -q new out/a || test -e out/b", &setup).exits(3);
    assert!(sandbox.read_out("prompt.2").contains("out/a: the setup command makes it"));
    assert_eq!(fs::read_to_string(sandbox.only_worktree().join("out/a")).unwrap(), "new\n");
}

#[test]
fn work_in_a_submodule_or_a_new_repository_is_sent_back_and_kept() {
    let fill = ["--setup", "git -c protocol.file.allow=always submodule update --init"];
    let commit = "git -c user.name=n -c user.email=e commit -qm";
    let in_lib = "The submodule lib holds work";
    let hidden = "git -C lib update-index --assume-unchanged new; echo x > lib/new";
    for (agent, path, options, why) in [
        ("touch lib/x".to_owned(), "lib/x", &[][..], in_lib),
        ("touch lib/x".to_owned(), "lib/x", &fill, in_lib),
        (hidden.to_owned(), "lib/new", &fill, in_lib),
        (format!("cd lib; touch x; git add x; {commit} x"), "lib/x", &fill, in_lib),
        ("git init -q in; touch in/x".to_owned(), "in/x", &[], "in is a repository of its own"),
        (
            format!("git init -q in; cd in; touch x; git add x; {commit} x"),
            "in/x",
            &[],
            "in is a repo",
        ),
    ] {
        let sandbox = Sandbox::with_submodule();
        sandbox
            .in_worktree(&format!("touch work; {agent}; true"), "test -e work", options)
            .exits(3)
            .says(why);
        assert_eq!(sandbox.committed(), "", "{agent}");
        assert!(sandbox.only_worktree().join(path).exists(), "{agent}");
    }
}

#[test]
fn a_kill_during_the_last_checks_loses_nothing() {
    let sandbox = Sandbox::with_files(&[(".gitignore", "results/\n")]);
    let agent = "mkdir -p results; echo night > results/a; touch work; echo GOAL COMPLETE: done";
    let check = format!(r#"test -e work && {{ test -e "$OUT/pid" || {{ {SLEEPER}; }}; }}"#);
    let runner = sandbox.start(agent, &["--worktree", "--check", &check]);
    let sleeper = sandbox.read_out("pid");
    runner.signal(Signal::KILL);
    assert_ends(&sleeper);
    let results = sandbox.only_worktree().join("results");
    fs::create_dir(&results).unwrap();
    fs::write(results.join("a"), "morning\n").unwrap();

    let outcome = sandbox.goal(&["run"]).exits(0);
    let folders = outcome.stderr.lines().filter_map(|line| Some(line.split_once("moved to ")?.1));
    let kept: Vec<_> =
        folders.map(|it| fs::read_to_string(format!("{it}/results/a")).unwrap()).collect();
    assert_eq!(kept, ["morning\n", "night\n"]);
    assert_eq!(sandbox.committed(), "A\twork");
}

#[test]
fn a_score_counts_only_what_a_commit_would_hold() {
    let sandbox = Sandbox::with_files(&[(".gitignore", "tuned\n")]);
    let agent = "echo $GOAL_TURN_NUMBER > work; echo 9 > tuned";
    let score = ["--maximize", "cat tuned || echo 1", "--target", "9"];
    sandbox
        .run(agent, &[&score[..], &["--worktree", "--no-progress-limit", "2"]].concat())
        .exits(3);
    assert_eq!(sandbox.current()["score"]["best"], 1.0);
}

#[test]
fn deleting_a_committed_file_raises_no_alarm() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.in_worktree("rm base.txt", "! test -e base.txt", &[]).exits(0);
    assert_eq!(
        sandbox.goal(&["summary", "--json"]).exits(0).json()["attention"],
        serde_json::json!([])
    );
}

#[test]
fn the_diff_of_a_project_below_the_top_has_all_that_its_commit_does() {
    let sandbox = Sandbox::with_files(&[("app/a", "a\n")]);
    let run = ["-C", "app", "run", "x", "--worktree", "--until", "test -e work", "--exec"];
    sandbox.goal(&[&run[..], &["touch work; echo more >> ../base.txt"]].concat()).exits(0);
    assert_eq!(sandbox.goal(&["-C", "app", "diff", "--name-only"]).stdout, "work\n../base.txt\n");
    assert_eq!(
        sandbox.goal(&["-C", "app", "diff"]).stdout.trim_end(),
        sandbox.git("diff main goal/x")
    );
}

#[test]
fn source_beside_a_python_environment_is_work() {
    for folder in ["tools", "new", "."] {
        let sandbox = Sandbox::with_files(&[("tools/old.py", "")]);
        let agent =
            format!("mkdir -p {folder}/bin; cd {folder}; touch pyvenv.cfg bin/python new.py");
        sandbox.in_worktree(&agent, &format!("cd {folder} && ls new.py bin/python"), &[]).exits(0);
        assert_eq!(sandbox.committed(), format!("A\t{folder}/new.py").replace("./", ""));
    }
}

#[test]
fn the_setup_runs_again_for_work_that_changes_what_it_reads() {
    let setup = ["--setup", r#"echo >> "$OUT/setups"; mkdir gen && cp src gen/out"#];
    for (agent, check, code, setups) in [
        ("touch a", "grep -q 1 gen/out", 0, 1),
        ("touch a; echo 2 > src; cp src gen/out", "grep -q 2 gen/out", 0, 2),
        ("touch a; echo 2 > src", "grep -q 1 gen/out", 4, 3),
        ("touch a; rm -f src", "true", 4, 3),
    ] {
        let sandbox = Sandbox::with_files(&[(".gitignore", "gen/\n"), ("src", "1\n")]);
        let options = [&setup[..], &["--max-turns", "1"]].concat();
        sandbox.in_worktree(agent, &format!("test -e a && {check}"), &options).exits(code);
        assert_eq!(sandbox.read_out("setups").len(), setups, "{agent}");
    }
}

#[test]
fn a_lock_file_that_the_setup_and_the_agent_have_both_changed_is_committed_whole() {
    let sandbox = Sandbox::with_files(&[("yarn.lock", "v1\n")]);
    let setup = ["--setup", "sed -i s/v1/v2/ yarn.lock"];
    sandbox.in_worktree("echo v2 ms > yarn.lock", "grep -q ms yarn.lock", &setup).exits(0);
    assert_eq!(sandbox.git("show goal/x:yarn.lock"), "v2 ms");
}

#[test]
fn clearing_a_goal_that_was_killed_during_the_last_checks_brings_its_files_back() {
    let sandbox = Sandbox::with_files(&[(".gitignore", "notes\n")]);
    let agent = "mkdir -m 700 own; touch notes work own/a; echo GOAL COMPLETE: done";
    let runner = sandbox
        .start(agent, &["--worktree", "--check", &format!("test -e work && {{ {SLEEPER}; }}")]);
    sandbox.read_out("pid");
    runner.signal(Signal::KILL);
    runner.wait();
    sandbox.goal(&["clear"]).exits(0);
    assert!(sandbox.only_worktree().join("notes").exists());
    assert_eq!(sandbox.only_worktree().join("own").metadata().unwrap().mode() & 0o777, 0o700);
}
