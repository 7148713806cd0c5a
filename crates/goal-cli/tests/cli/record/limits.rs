//! The record's limits, its failures, and `goal prune`.

use std::fs;

use super::noise;
use crate::harness::{Outcome, Running, Sandbox, WORKER};

const NOT_RECORDED: &str = "not being recorded";

fn complaints(outcome: &Outcome) -> usize {
    outcome.stderr.matches(NOT_RECORDED).count() + outcome.stdout.matches(NOT_RECORDED).count()
}

#[test]
fn it_can_be_turned_off() {
    let sandbox = Sandbox::new();
    sandbox.run(WORKER, &["--max-turns", "1", "--record=false"]).exits(4);
    assert!(sandbox.current()["changes"].is_null() && !sandbox.record_folder().exists());
    sandbox.goal(&["diff"]).exits(6).says("--record=false");
    sandbox.goal(&["undo"]).exits(6);
    sandbox.goal(&["summary"]).exits(0).says("Turn 1: did turn 1");
}

#[test]
fn a_file_that_is_too_large_is_named_and_never_touched() {
    let sandbox = Sandbox::new();
    sandbox.goal(&["config", "set", "record.maxFileMegabytes", "1"]).exits(0);
    sandbox.write("shrinks", vec![b'x'; 1_000_001]);
    sandbox.write("grows", "small");
    sandbox
        .turns(&["cp shrinks new; cp shrinks grows; echo small > shrinks"])
        .says("shrinks")
        .says("grows, new");
    let end = sandbox.files();
    sandbox.goal(&["diff"]).exits(0).says("not shown: new (too large");
    sandbox
        .goal(&["undo", "--to", "0"])
        .exits(0)
        .says("left alone: grows")
        .says("left alone: shrinks");
    assert_eq!(sandbox.files(), end);
}

#[test]
fn a_full_record_is_said_once_and_stops_neither_the_goal_nor_an_undo() {
    let sandbox = Sandbox::new();
    sandbox.goal(&["config", "set", "record.maxStoreMegabytes", "1"]).exits(0);
    fs::write(sandbox.out().join("noise"), noise(0, 2_000_000)).unwrap();
    let run = sandbox.turns(&["touch a", "cp $OUT/noise b", "touch c"]).says("goal prune");
    assert_eq!(complaints(&run), 1);
    assert!(sandbox.record_bytes() <= 1_000_000);
    assert_eq!(sandbox.changed(&[]), ["a"]);
    sandbox.goal(&["summary"]).says("The latest work is not recorded");
    let end = sandbox.files();
    sandbox.goal(&["undo", "--to", "0"]).exits(0);
    assert!(sandbox.files().is_empty());
    sandbox.goal(&["redo"]).exits(0);
    assert_eq!(sandbox.files(), end);
}

#[test]
fn a_home_folder_a_huge_tree_and_a_broken_store_go_unrecorded() {
    let run = |sandbox: &Sandbox, home| {
        let mut command = sandbox.command(&["run", "x", "--exec", WORKER, "--max-turns", "2"]);
        let outcome = Running::start(command.env("HOME", home)).wait().exits(4);
        assert_eq!(complaints(&outcome), 1);
        outcome
    };
    let sandbox = Sandbox::new();
    run(&sandbox, sandbox.workspace()).says("project's own folder");
    sandbox.goal(&["diff"]).exits(6).says("home folder");

    let sandbox = Sandbox::new();
    sandbox.shell("for n in $(seq 60); do truncate -s 40M $n; done");
    run(&sandbox, sandbox.out()).says(".gitignore");

    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.record_folder()).unwrap();
    fs::write(sandbox.record_folder().join("states.sqlite"), noise(0, 5000)).unwrap();
    run(&sandbox, sandbox.out()).says("not a database");
}

#[test]
fn every_file_that_shares_a_damaged_object_is_named() {
    let sandbox = Sandbox::new();
    sandbox.shell("mkdir x y; echo the original text | tee a x/file y/file");
    sandbox.turns(&["touch new"]);
    let database = sandbox.record_folder().join("states.sqlite");
    let mut bytes = fs::read(&database).unwrap();
    let at = bytes.windows(8).position(|found| found == b"original").unwrap();
    bytes[at] ^= 1;
    fs::write(&database, bytes).unwrap();
    sandbox.goal(&["doctor"]).exits(1).says("no undo can bring it back: a, x/file, y/file");
}

#[test]
fn a_damaged_object_is_found_never_restored_and_keeps_no_other_file_from_coming_back() {
    let sandbox = Sandbox::new();
    sandbox.shell("echo the original text > file; echo old | tee a z");
    sandbox.turns(&["echo new | tee a file; echo the present text > z"]);
    let end = sandbox.files();
    let database = sandbox.record_folder().join("states.sqlite");
    let mut bytes = fs::read(&database).unwrap();
    for word in [b"original", b" present"] {
        let at = bytes.windows(8).position(|found| found == word).unwrap();
        bytes[at] ^= 1;
    }
    fs::write(&database, bytes).unwrap();
    sandbox.goal(&["doctor"]).exits(1).says("no undo can bring it back: file, z");
    sandbox.goal(&["undo"]).exits(1).says("left alone: file (damaged");
    assert_eq!(sandbox.shell("cat a file z"), "old\nnew\nold\n");
    sandbox.goal(&["redo"]).exits(0);
    assert_eq!(sandbox.files(), end);

    fs::remove_dir_all(sandbox.record_folder()).unwrap();
    sandbox.goal(&["diff"]).exits(1).says("does not hold");
    sandbox.goal(&["summary"]).exits(0).says("cannot be shown");
}

#[test]
fn a_state_adds_only_what_is_new() {
    let sandbox = Sandbox::new();
    sandbox.write("data", noise(0, 2_000_000));
    sandbox.turns(&["echo more >> data", "cp data copy"]);
    sandbox.turns(&["echo more >> data"]);
    assert!(sandbox.record_bytes() < 2_400_000, "{}", sandbox.record_bytes());
}

#[test]
fn prune_frees_only_what_no_current_goal_needs() {
    let sandbox = Sandbox::new();
    sandbox.write("shared", noise(0, 300_000));
    sandbox.write("old", noise(1, 1_000_000));
    sandbox.turns(&["rm old"]);
    let prune = |options: &[&str]| sandbox.goal(&[&["prune"], options].concat()).exits(0);
    prune(&["--older-than", "0"]).says("Nothing to free");
    let start = sandbox.files();
    sandbox.turns(&["rm shared"]);
    prune(&[]).says("Nothing to free");
    prune(&["--older-than", "0", "--dry-run"]).says("Would free 1.0 MB from 1 Goal");
    assert!(sandbox.record_bytes() > 1_300_000);
    prune(&["--older-than", "0"]).says("Freed 1.0 MB");
    assert!(sandbox.record_bytes() < 500_000);
    sandbox.goal(&["undo"]).exits(0);
    assert_eq!(sandbox.files(), start);

    sandbox.goal(&["clear"]).exits(0);
    fs::write(sandbox.record_folder().with_file_name("other.journal"), noise(2, 5000)).unwrap();
    prune(&["--older-than", "0"]).says("is left as it is");
    assert!(sandbox.record_bytes() > 300_000);
}
