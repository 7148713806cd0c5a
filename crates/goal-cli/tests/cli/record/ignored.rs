//! Ignored files, which are often what a person cannot get back.

use serde_json::json;

use super::noise;
use crate::harness::{Sandbox, assert_has};

/// It dies with its last change only in the log.
fn change(statements: &str) -> String {
    let script = "import os, sqlite3, sys; db = sqlite3.connect('app.db'); db.executescript(sys.argv[1]); os._exit(0)";
    format!("python3 -c \"{script}\" '{statements}'")
}

fn with_ignored_files() -> Sandbox {
    let sandbox =
        Sandbox::repository("printf '.env\ndata\nnode_modules\ndist\n*-wal\n*-shm\n' > .gitignore");
    sandbox
        .shell("echo KEY=mine > .env; mkdir -p data/deep; echo a > data/a; echo b > data/deep/b");
    sandbox
}

#[test]
fn what_a_turn_does_to_them_is_named_and_undone_and_is_in_no_diff() {
    let sandbox = with_ignored_files();
    let start = sandbox.files();
    sandbox.turns(&["touch work", "echo theirs > .env; rm data/deep/b"]);
    let end = sandbox.files();
    assert_eq!(sandbox.changed(&[]), ["work"]);
    assert_eq!(sandbox.goal(&["diff"]).stderr, "");
    let summary = sandbox.goal(&["summary", "--json"]).json();
    assert_has(
        &summary["attention"][0],
        json!({"kind": "changed_ignored", "files": [".env", "data/deep/b"]}),
    );

    sandbox.goal(&["undo"]).exits(0).says("undid turn 2");
    assert_eq!(sandbox.shell("cat .env data/deep/b work"), "KEY=mine\nb\n");
    assert!(!sandbox.goal(&["summary"]).stdout.contains(".env"));
    sandbox.goal(&["redo"]).exits(0);
    assert_eq!(sandbox.files(), end);
    sandbox.goal(&["undo", "--to", "0"]).exits(0);
    assert_eq!(sandbox.files(), start);
}

#[test]
fn they_are_no_progress_and_reach_no_judge() {
    let sandbox = with_ignored_files();
    sandbox.run("echo $GOAL_TURN_NUMBER > data/a", &[]).exits(3).says("No progress");
    let judge = r#"cat > $OUT/request; echo '{"decision": "accept", "reason": "fine"}'"#;
    let agent = "echo unseen > data/a; echo seen > work; echo GOAL COMPLETE: yes";
    sandbox.run(agent, &["--replace", "--judge", judge]).exits(0);
    let request = sandbox.read_out("request");
    assert!(request.contains("+seen") && !request.contains("data/a"), "{request}");
}

#[test]
fn an_undo_leaves_those_that_no_turn_changed_and_deletes_none() {
    let sandbox = with_ignored_files();
    sandbox.turns(&["touch work; echo result > data/result"]);
    sandbox.shell("echo later > .env; mkdir data/empty; echo new > data/new");
    sandbox.goal(&["undo", "--to", "0"]).exits(0);
    assert_eq!(
        sandbox.shell("cat .env data/result data/new; ls -d data/e*"),
        "later\nresult\nnew\ndata/empty\n"
    );
}

#[test]
fn a_folder_that_was_moved_is_moved_back_however_large_its_files() {
    for agent in ["mv data data_old", "mkdir x; mv data x/node", "mv data dist/../data-wal"] {
        let sandbox = with_ignored_files();
        sandbox.goal(&["config", "set", "record.maxFileMegabytes", "1"]).exits(0);
        sandbox.write("data/deep/huge", noise(0, 2_000_000));
        sandbox.write("dist/bundle", "built");
        let start = sandbox.files();
        sandbox.turns(&[agent]);
        sandbox.goal(&["summary"]).says("too large to record").says("  - `data/deep/huge`");
        sandbox.goal(&["undo"]).exits(0);
        assert!(sandbox.files() == start, "{agent}");
        assert!(!sandbox.goal(&["summary"]).stdout.contains("data/deep/huge"), "{agent}");
    }
}

#[test]
fn no_undo_deletes_what_may_be_the_only_copy_of_a_file_that_is_not_kept() {
    for (agent, copy) in [
        ("cp -r data copy; rm -r data", "copy/huge"),
        ("mv dist old", "old/bundle"),
        ("gzip < data/huge > huge.gz; rm data/huge", "huge.gz"),
    ] {
        let sandbox = with_ignored_files();
        sandbox.goal(&["config", "set", "record.maxStoreMegabytes", "3"]).exits(0);
        sandbox.write("data/huge", noise(0, 2_000_000));
        sandbox.write("dist/bundle", "built by hand");
        let agent = format!("{agent}; touch work");
        let run = sandbox.run(&agent, &["--maximize", "echo 1", "--max-turns", "1"]);
        assert!(sandbox.workspace().join(copy).exists(), "{run:?}");
        assert_eq!([sandbox.text("work"), sandbox.text("data/a")], [None, Some("a\n".into())]);
    }
}

#[test]
fn the_smallest_are_kept_and_packages_and_build_output_are_not() {
    let sandbox = with_ignored_files();
    sandbox.goal(&["config", "set", "record.maxStoreMegabytes", "4"]).exits(0);
    let sizes = [
        ("data/0", 1_500_000),
        ("data/1", 900_000),
        ("data/node_modules/p", 200_000),
        ("dist/d", 200_000),
    ];
    for (seed, (path, bytes)) in (0..).zip(sizes) {
        sandbox.write(path, noise(seed, bytes));
    }
    sandbox.turns(&["git clean -qfdx; touch work"]);
    assert!(sandbox.record_bytes() < 1_100_000, "{}", sandbox.record_bytes());
    sandbox.goal(&["undo"]).exits(0).says("left alone: data/0 (too large");
    assert_eq!(sandbox.shell("ls . data"), ".:\ndata\n\ndata:\n1\na\ndeep\n");
    sandbox.goal(&["summary"]).says("  - `data/0`").says("  - `dist`");
}

#[test]
fn a_score_takes_back_a_turn_that_changed_only_them_and_keeps_its_own_log() {
    let sandbox = with_ignored_files();
    sandbox.write("data/score", "1");
    let score = "echo ran >> data/a; cat data/score";
    sandbox.run("echo 9 > data/score", &["--maximize", score, "--max-turns", "1"]).exits(4);
    assert_eq!(sandbox.text("data/score").unwrap(), "1");
    assert_has(&sandbox.current()["score"], json!({"best": 1.0}));
    assert!(sandbox.text("data/a").unwrap().lines().count() > 3);
}

#[test]
fn a_database_comes_back_sound_whatever_its_log_has_become() {
    let sandbox = with_ignored_files();
    sandbox
        .shell(&change("create table t (a); insert into t values (1); pragma journal_mode = wal;"));
    sandbox.turns(&[&change(
        "create table u (b); insert into u values (zeroblob(99999)); pragma wal_checkpoint;",
    )]);
    sandbox.shell(&change("insert into u values (2); delete from t;"));
    let read = "import sqlite3; db = sqlite3.connect('app.db'); print(*db.execute('pragma integrity_check'), *db.execute('select count(*) from t'))";
    sandbox.goal(&["undo"]).exits(0);
    assert_eq!(sandbox.shell(&format!("python3 -c \"{read}\"")), "('ok',) (1,)\n");
    sandbox.goal(&["redo"]).exits(0);
    assert_eq!(sandbox.shell(&format!("python3 -c \"{read}\"")), "('ok',) (0,)\n");
}

#[test]
fn the_history_of_any_version_control_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.shell("mkdir -p .hg/store .jj/repo; echo one | tee .hg/store/log .jj/repo/log");
    sandbox.turns(&["touch work"]);
    sandbox.shell("echo two | tee -a .hg/store/log .jj/repo/op");
    sandbox.goal(&["undo", "--to", "0"]).exits(0);
    assert_eq!(sandbox.shell("cat .hg/store/log .jj/repo/op; ls"), "one\ntwo\ntwo\n");
}

#[test]
fn an_ignored_database_goes_back_if_a_turn_wrote_its_log_and_not_if_the_user_closed_it() {
    let python = |statements: &str| {
        format!(
            "python3 -c \"import sqlite3; db = sqlite3.connect('app.db'); {statements}; db.close()\""
        )
    };
    let rows = python("print(*db.execute('select count(*) from t'))");
    let sandbox = Sandbox::repository("echo '*.db*' > .gitignore");
    sandbox
        .shell(&change("create table t (a); insert into t values (1); pragma journal_mode = wal;"));
    sandbox.turns(&[&change("delete from t;")]);
    sandbox.goal(&["summary"]).says("A turn changed").says("  - `app.db`");
    sandbox.goal(&["undo"]).exits(0);
    assert_eq!(sandbox.shell(&rows), "(1,)\n");

    sandbox.shell(&change("insert into t values (2);"));
    sandbox.turns(&["touch work"]);
    sandbox.shell(&python("db.executescript('insert into t values (3)')"));
    sandbox.goal(&["undo"]).exits(0);
    assert_eq!(sandbox.shell(&rows), "(3,)\n");
}

#[test]
fn one_that_a_turn_laid_bare_and_another_overwrote_comes_back_and_stays_the_agents_doing() {
    let sandbox = with_ignored_files();
    sandbox.turns(&[": > .gitignore", "echo gone > .env"]);
    sandbox.goal(&["undo", "--to", "0"]).exits(0);
    assert_eq!(sandbox.text(".env").unwrap(), "KEY=mine\n");
    sandbox.goal(&["undo", "--to", "2"]).exits(0);
    assert!(!sandbox.goal(&["summary"]).says("  - `.env`").stdout.contains("An undo took"));
}
