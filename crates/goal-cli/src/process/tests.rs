//! Tests with real processes.

use std::fs;
use std::io::Read;
use std::process::Stdio;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::*;

struct Fixture {
    folder: TempDir,
    supervisor: Supervisor,
}

impl Fixture {
    fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), supervisor: Supervisor::start().unwrap() }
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

impl Drop for Fixture {
    fn drop(&mut self) {
        self.supervisor.end_all();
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
    assert_eq!(fixture.run(&format!("({job}) & echo started"), b"").stdout, "started\n");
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
    let mut command = fixture.command("sleep 600 & echo one two");
    command.stdout(Stdio::piped());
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
