//! Real processes on one journal. They are this test program, started again in another role.

use std::env;
use std::io::{BufRead, BufReader, stdin};
use std::process::{Child, Command as Process, Stdio};

use goal_core::{Command, Event, Host};
use goal_journal::{Position, Store, verify};

use crate::support::{Journal, current, messages};

const WRITERS: usize = 8;
const COMMITS: usize = 60;

fn start(role: &str, journal: &Journal, name: usize) -> Child {
    Process::new(env::current_exe().unwrap())
        .args(["--ignored", "--exact", "--nocapture", &format!("processes::{role}")])
        .env("JOURNAL", &journal.path)
        .env("NAME", name.to_string())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

/// The store of a process in a role; `None` if the role was run as a test.
fn store_of_role() -> Option<Store> {
    env::var_os("JOURNAL").map(|path| Store::open(path).unwrap())
}

fn wait_until_ready(child: &mut Child) {
    let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("ready")));
}

fn say_ready_and_wait() {
    println!("ready");
    stdin().read_line(&mut String::new()).unwrap();
}

#[test]
#[ignore = "a role that another test starts"]
fn writer() {
    let Some(mut store) = store_of_role() else { return };
    let name = env::var("NAME").unwrap();
    say_ready_and_wait();
    for number in 0..COMMITS {
        let half = |half| Command::say(current(&store), format!("{name} {number} {half}"));
        store.dispatch_all([half("a"), half("b")]).unwrap();
        assert_eq!(store.recovery(), None);
    }
}

#[test]
fn eight_writers_lose_and_duplicate_nothing() {
    let (journal, mut follower) = Journal::with_goal();
    let mut writers: Vec<_> = (0..WRITERS).map(|name| start("writer", &journal, name)).collect();
    writers.iter_mut().for_each(wait_until_ready);
    writers.iter_mut().for_each(|writer| drop(writer.stdin.take()));

    let (mut cursor, mut said) = (Position::START, Vec::new());
    let mut running = true;
    while running {
        running = writers.iter_mut().any(|writer| writer.try_wait().unwrap().is_none());
        let newcomer = Store::open_existing(&journal.path).unwrap().unwrap();
        assert_eq!((newcomer.recovery(), messages(&newcomer).len() % 2), (None, 0));
        follower.refresh().unwrap();
        for entry in follower.read_after(cursor) {
            if let Event::MessageQueued { text } = entry.unwrap().into_record().event {
                said.push(text);
            }
        }
        cursor = follower.position();
    }
    assert!(writers.iter_mut().all(|writer| writer.wait().unwrap().success()));

    let mut next = [0; WRITERS];
    for commit in said.chunks(2) {
        let name: usize = commit[0][..1].parse().unwrap();
        assert_eq!(commit, ["a", "b"].map(|half| format!("{name} {} {half}", next[name])));
        next[name] += 1;
    }
    assert_eq!(next, [COMMITS; WRITERS]);
    assert_eq!(messages(&journal.open()), said);
    assert!(verify(&journal.path).unwrap().is_sound());
}

#[test]
#[ignore = "a role that another test starts"]
fn host() {
    let Some(mut store) = store_of_role() else { return };
    store.attach(Host::Resident).unwrap();
    // It shares this process's pipes, and lives until the test closes them.
    let mut child = Process::new(env::current_exe().unwrap());
    child.stderr(Stdio::null());
    child
        .args(["--ignored", "--exact", "--nocapture", "processes::child_of_host"])
        .status()
        .unwrap();
}

#[test]
#[ignore = "a role that another test starts"]
fn child_of_host() {
    if env::var_os("JOURNAL").is_some() {
        say_ready_and_wait();
    }
}

#[test]
fn the_lease_dies_with_its_host_though_a_child_lives_on() {
    let (journal, mut store) = Journal::with_goal();
    let mut host = start("host", &journal, 0);
    wait_until_ready(&mut host);
    assert!(store.is_attached());

    let _keeps_the_child_alive = host.stdin.take();
    host.kill().unwrap();
    host.wait().unwrap();
    assert!(!store.is_attached());
    assert_eq!(store.attach(Host::Resident).unwrap()[0].record().event, Event::HostLost);
}
