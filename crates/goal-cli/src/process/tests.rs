//! Tests with real processes.

use std::fs;
use std::io::Read;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::cancel::Cancel;
use super::capture::{Captured, capture, capture_watching};
use super::child::Exit;
use super::shell::shell;
use super::supervisor::Supervisor;

struct Fixture {
    folder: TempDir,
    supervisor: Supervisor,
}

impl Fixture {
    fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), supervisor: Supervisor::start(None, None).unwrap() }
    }

    fn command(&self, script: &str) -> Command {
        let mut command = shell(script);
        command.current_dir(&self.folder).stdin(Stdio::null());
        command
    }

    fn run(&self, script: &str, stdin: &[u8]) -> Captured {
        capture(&self.supervisor, self.command(script), stdin, None, &Cancel::new()).unwrap()
    }

    /// Waits for a script to write a line to the file `name`.
    fn line(&self, name: &str) -> String {
        let read = || fs::read_to_string(self.folder.path().join(name)).unwrap_or_default();
        eventually(|| read().ends_with('\n'));
        read().trim().to_owned()
    }
}

#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "the condition never held");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn captures_both_streams_and_the_exit() {
    let fixture = Fixture::new();
    let captured = fixture.run("cat; echo err >&2; exit 3", b"in");
    let expected = Captured { exit: Exit::Code(3), stdout: "in".into(), stderr: "err\n".into() };
    assert_eq!(captured, expected);
    assert_eq!(fixture.run("kill -9 $$", b"").exit, Exit::Signal(9));
}

#[test]
fn a_large_input_blocks_nobody_read_or_not() {
    let (fixture, input) = (Fixture::new(), vec![b'x'; 3_000_000]);
    assert_eq!(fixture.run("wc -c", &input).stdout.trim(), "3000000");
    assert_eq!(fixture.run("echo deaf", &input).stdout, "deaf\n");
}

#[test]
fn a_flood_keeps_its_two_ends() {
    let stdout =
        Fixture::new().run("echo first; head -c 20000000 /dev/zero; echo last", b"").stdout;
    assert!(stdout.starts_with("first\n") && stdout.ends_with("last\n"));
    assert!(stdout.len() < 257 * 1024);
}

#[test]
fn a_background_job_neither_holds_the_capture_nor_loses_its_pipe() {
    let fixture = Fixture::new();
    let job = "until test -e go; do sleep 0.02; done; head -c 1000000 /dev/zero && echo ok > after";
    let command = fixture.command(&format!("({job}) & echo started"));
    let captured =
        capture_watching(&fixture.supervisor, command, b"", None, &Cancel::new(), &|_, _| {});
    assert_eq!(captured.unwrap().stdout, "started\n");
    fs::write(fixture.folder.path().join("go"), "").unwrap();
    assert_eq!(fixture.line("after"), "ok");
}

#[test]
fn a_background_flood_does_not_hold_the_capture() {
    let captured = Fixture::new().run("yes >&2 & echo started", b"");
    assert_eq!((captured.exit, captured.stdout.as_str()), (Exit::Code(0), "started\n"));
}

#[test]
fn output_read_long_after_the_exit_is_whole() {
    let fixture = Fixture::new();
    let command = fixture.command("sleep 600 & echo one two");
    let mut child = fixture.supervisor.spawn(command).unwrap();
    child.wait();
    let (mut stdout, mut rest) = (child.stdout.take().unwrap(), String::new());
    stdout.read_exact(&mut [0; 4]).unwrap();
    std::thread::sleep(Duration::from_millis(150));
    stdout.read_to_string(&mut rest).unwrap();
    assert_eq!(rest, "two\n");
}

#[test]
fn a_timeout_ends_the_command() {
    let fixture = Fixture::new();
    let (command, timeout) = (fixture.command("sleep 600"), Some(Duration::from_millis(20)));
    let captured = capture(&fixture.supervisor, command, b"", timeout, &Cancel::new()).unwrap();
    assert_eq!(captured.exit, Exit::TimedOut);
}

#[test]
fn cancelling_kills_a_command_that_ignores_the_polite_signal() {
    let (fixture, cancel) = (Fixture::new(), Cancel::new());
    let child = fixture.supervisor.spawn(fixture.command("trap '' TERM; echo > up; sleep 600"));
    let child = child.unwrap();
    fixture.line("up");
    std::thread::scope(|scope| {
        scope.spawn(|| cancel.cancel());
        assert_eq!(child.wait_or_end(None, &cancel), Exit::Cancelled);
    });
    assert_eq!(child.wait(), Exit::Signal(9));
}

#[test]
fn the_first_signal_is_polite() {
    let fixture = Fixture::new();
    let child = fixture.supervisor.spawn(fixture.command("echo > up; exec sleep 600")).unwrap();
    fixture.line("up");
    child.end();
    assert_eq!(child.wait(), Exit::Signal(15));
}

#[cfg(target_os = "linux")]
mod escapes {
    use super::*;
    use crate::process::child::Child;

    fn is_running(pid: &str) -> bool {
        fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
    }

    /// Leaves a process with no parent, group, session or variable of ours, and returns its id.
    fn escape(fixture: &Fixture, name: &str) -> (Child, String) {
        let script = format!("(env -i setsid sh -c 'echo $$ > {name}; exec sleep 600' &)");
        let child = fixture.supervisor.spawn(fixture.command(&script)).unwrap();
        assert_eq!(child.wait(), Exit::Code(0));
        (child, fixture.line(name))
    }

    #[test]
    fn ending_reaches_a_daemon_and_spares_everyone_else() {
        let (ours, theirs) = (Fixture::new(), Fixture::new());
        let (child, first) = escape(&ours, "first");
        let (_, second) = escape(&ours, "second");
        let (_, stranger) = escape(&theirs, "stranger");
        let running = || [&first, &second, &stranger].map(|pid| is_running(pid));

        assert_eq!(running(), [true, true, true]);
        child.end();
        assert_eq!(running(), [false, true, true]);
        ours.supervisor.end_all();
        assert_eq!(running(), [false, false, true]);
    }

    #[test]
    fn a_capture_ends_its_own_daemon_and_no_other() {
        let fixture = Fixture::new();
        let (_, other) = escape(&fixture, "other");
        let daemon = "(env -i setsid sh -c 'echo $$ > own; exec sleep 600' &)";
        fixture.run(&format!("{daemon}; until test -s own; do sleep 0.01; done"), b"");
        assert_eq!([is_running(&fixture.line("own")), is_running(&other)], [false, true]);
    }

    #[test]
    fn dropping_a_supervisor_ends_what_it_started() {
        let fixture = Fixture::new();
        let (_, daemon) = escape(&fixture, "daemon");
        drop(fixture.supervisor.clone());
        assert!(is_running(&daemon));
        drop(fixture);
        assert!(!is_running(&daemon));
    }

    #[test]
    fn a_living_supervisor_keeps_its_children_but_not_the_record() {
        let home = TempDir::new().unwrap();
        let record = home.path().join("record");
        let start = || Supervisor::start(None, Some(&record)).unwrap();
        let first = Fixture { supervisor: start(), ..Fixture::new() };
        let (_, daemon) = escape(&first, "daemon");
        assert!(!record.exists());
        first.supervisor.end_leftovers();
        let of_first = fs::read(&record).unwrap();

        let second = start();
        second.end_leftovers();
        assert!(is_running(&daemon));
        drop(first);
        assert_ne!(fs::read(&record).unwrap(), of_first);
        drop(second);
        assert!(!record.exists());
    }

    #[test]
    fn a_damaged_record_ends_nothing_and_is_replaced() {
        let fixture = Fixture::new();
        let (_, daemon) = escape(&fixture, "daemon");
        let record = fixture.folder.path().join("record");
        let names_it = format!(r#"{{"random": 0, "owner": {{"started": 0, "id": {daemon}}}}}"#);
        for content in ["", "{", "[0, null]", &names_it] {
            fs::write(&record, content).unwrap();
            let supervisor = Supervisor::start(None, Some(&record)).unwrap();
            supervisor.end_leftovers();
            assert!(is_running(&daemon));
            assert_ne!(fs::read_to_string(&record).unwrap(), content);
        }
    }

    #[test]
    fn what_the_host_starts_meanwhile_is_not_marked() {
        let limit = || shell("grep 'file locks' /proc/self/limits").output().unwrap().stdout;
        let (fixture, unmarked) = (Fixture::new(), limit());
        std::thread::scope(|scope| {
            let spawner = scope.spawn(|| {
                for _ in 0..50 {
                    fixture.supervisor.spawn(fixture.command("true")).unwrap().wait();
                }
            });
            while !spawner.is_finished() {
                assert_eq!(limit(), unmarked);
            }
        });
    }

    #[test]
    fn ending_reaches_those_that_changed_the_limit() {
        let fixture = Fixture::new();
        let script = "ulimit -x unlimited; (setsid sleep 600 & echo $! > orphan); \
                      env -i setsid sh -c 'echo $$ > unmarked; exec sleep 600' & wait";
        let mut bash = Command::new("bash");
        bash.args(["-c", script]).current_dir(&fixture.folder);
        let child = fixture.supervisor.spawn(bash);
        let pids = [fixture.line("orphan"), fixture.line("unmarked")];
        assert!(pids.iter().all(|pid| is_running(pid)));
        drop(child.unwrap());
        assert!(!pids.iter().any(|pid| is_running(pid)));
    }
}
