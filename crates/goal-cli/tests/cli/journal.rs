//! `goal journal`.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::harness::{SLEEPER, Sandbox, WORKER, assert_has};

pub fn journal_of(sandbox: &Sandbox) -> PathBuf {
    sandbox.goal(&["journal", "path"]).exits(0).stdout.trim_end().into()
}

/// Flips a bit in the first occurrence of `text`, and returns the file as it then is.
pub fn spoil(sandbox: &Sandbox, text: &str) -> Vec<u8> {
    let journal = journal_of(sandbox);
    let mut bytes = fs::read(&journal).unwrap();
    let at = bytes.windows(text.len()).position(|window| window == text.as_bytes()).unwrap();
    bytes[at] ^= 1;
    fs::write(journal, &bytes).unwrap();
    bytes
}

fn with_messages(messages: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.goal(&["set", "Fix the build"]).exits(0);
    messages.iter().for_each(|message| drop(sandbox.goal(&["say", message]).exits(0)));
    sandbox
}

#[test]
fn without_a_journal_there_is_a_path_but_nothing_to_work_on() {
    let sandbox = Sandbox::new();
    assert!(journal_of(&sandbox).starts_with(sandbox.home()));
    for action in ["verify", "repair", "export"] {
        sandbox.goal(&["journal", action]).exits(6).says("there is no journal");
    }
    assert!(!sandbox.home().exists());
}

#[test]
fn damage_stops_commands_until_a_repair_says_what_was_lost() {
    let sandbox = with_messages(&["first", "second", "third"]);
    sandbox.goal(&["journal", "verify"]).exits(0).says("Every checksum holds");
    sandbox.goal(&["journal", "repair"]).exits(0).says("Nothing to repair");
    let damaged = spoil(&sandbox, "second");

    for command in [&["status"][..], &["pause"], &["journal", "export"], &["journal", "verify"]] {
        sandbox.goal(command).exits(1).says("damaged at byte").says("goal journal repair");
    }
    assert_eq!(fs::read(journal_of(&sandbox)).unwrap(), damaged);

    sandbox.goal(&["journal", "repair"]).exits(0).says("held record").says("lacks what was lost");
    assert_eq!(
        fs::read(journal_of(&sandbox).with_extension("journal.original-1")).unwrap(),
        damaged
    );
    assert_has(&sandbox.current(), json!({"unansweredMessages": ["first", "third"]}));
    sandbox.goal(&["journal", "verify"]).exits(0);
}

#[test]
fn a_torn_last_write_is_never_passed_over_in_silence() {
    let sandbox = with_messages(&["first", "second"]);
    spoil(&sandbox, "second");
    sandbox.goal(&["status"]).exits(0).says("last write is incomplete");
    sandbox.goal(&["journal", "verify"]).exits(1).says("torn by a crash");
    sandbox.goal(&["say", "third"]).exits(0).says("last write is incomplete");
    sandbox.goal(&["journal", "verify"]).exits(0).says(".torn-");
    assert_has(&sandbox.current(), json!({"unansweredMessages": ["first", "third"]}));
}

#[test]
fn an_imported_goal_has_the_same_history_and_goes_on() {
    let source = Sandbox::new();
    source.run(WORKER, &["--max-turns", "2"]).exits(4);
    let export = source.goal(&["journal", "export"]).exits(0).stdout;

    let copy = Sandbox::new();
    copy.goal_with_input(&["journal", "import"], &export).exits(0).says("Imported");
    assert_eq!(copy.status(), source.status());
    assert_eq!(copy.goal(&["log", "--json"]).stdout, source.goal(&["log", "--json"]).stdout);
    assert_eq!(copy.goal(&["journal", "export"]).stdout, export);
    assert_eq!(
        copy.goal(&["list", "--json"]).json()["goals"][0]["workspace"],
        json!(copy.workspace())
    );
    copy.goal(&["resume"]).exits(4);
    assert_has(&copy.current(), json!({"turnBudget": 5}));
}

#[test]
fn an_import_replaces_nothing_unless_it_is_whole_and_asked_to() {
    let export = with_messages(&["theirs"]).goal(&["journal", "export"]).stdout;
    let sandbox = with_messages(&["mine"]);
    sandbox.write("whole.jsonl", &export);
    sandbox.write("cut.jsonl", &export[..export.trim_end().rfind('\n').unwrap()]);

    sandbox.goal(&["journal", "import", "whole.jsonl"]).exits(6).says("--replace");
    sandbox.goal(&["journal", "import", "--replace", "cut.jsonl"]).exits(2).says("cut short");
    sandbox.goal(&["journal", "import", "--replace", "absent"]).exits(1).says("cannot read absent");
    assert_has(&sandbox.current(), json!({"unansweredMessages": ["mine"]}));

    sandbox.goal(&["journal", "import", "--replace", "whole.jsonl"]).exits(0).says(".original-1");
    assert_has(&sandbox.current(), json!({"unansweredMessages": ["theirs"]}));
}

#[cfg(target_os = "linux")]
#[test]
fn a_gigabyte_with_no_line_break_is_refused_within_400_megabytes() {
    use std::io::{self, Read};
    use std::process::Stdio;

    use rustix::process::{Pid, Resource, Rlimit, prlimit};

    let first = "{\"goalJournal\":{\"version\":1}}\n";
    let in_a_string =
        format!(r#"{first}{{"commit":[{{"at":1,"actor":"user","event":{{"HandedOff":{{"text":""#);
    for (start, expected) in [("", "line 1"), (first, "line 2"), (&in_a_string, "over 512 MiB")] {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(&["journal", "import"]);
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let cap = Rlimit { current: Some(400_000_000), maximum: Some(400_000_000) };
        prlimit(Some(Pid::from_child(&child)), Resource::As, cap).unwrap();

        let mut input = start.as_bytes().chain(io::repeat(b'x').take(1 << 30));
        let written = io::copy(&mut input, &mut child.stdin.take().unwrap());
        assert_eq!(written.unwrap_err().kind(), io::ErrorKind::BrokenPipe);
        let output = child.wait_with_output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && said.contains(expected), "{output:?}");
    }
}

#[test]
fn a_running_goal_can_be_read_but_not_rewritten() {
    let sandbox = Sandbox::new();
    let _runner = sandbox.start(SLEEPER, &[]);
    sandbox.read_out("pid");
    sandbox.goal(&["journal", "verify"]).exits(0);
    let export = sandbox.goal(&["journal", "export"]).exits(0).stdout;
    sandbox.goal(&["journal", "repair"]).exits(6).says("goal pause");
    sandbox.goal_with_input(&["journal", "import", "--replace"], export).exits(6);
}
