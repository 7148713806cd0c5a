use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::digest::Gist;
use crate::ToolResult;

fn digest(result: &ToolResult) -> u64 {
    Gist::of(result).unwrap().digest
}

fn ok(output: &str) -> u64 {
    digest(&ToolResult::ok("shell", "make", output))
}

fn failed(input: &str, output: &str) -> u64 {
    digest(&ToolResult::failed("shell", input, output))
}

#[test]
fn noise_makes_nothing_new() {
    for (first, second) in [
        ("finished in 0.52s", "finished in 12.07s"),
        ("took 980ms", "took 1.2s"),
        ("done in 1 second", "done in 3.5 seconds"),
        ("real\t0m0.003s", "real\t1m2.100s"),
        ("duration_ms: 12.5", "duration_ms: 13"),
        ("pid 71 exited", "pid 4242 exited"),
        ("Process Group PGID: 71", "Process Group PGID: 72"),
        ("process group id=71", "process group id=72"),
        ("[2026-01-02T12:30:05.123Z] up", "[2026-01-03T01:00:59.999Z] up"),
        ("Fri Dec 25 19:08:08 UTC", "Sat Dec 25 7:01:02 UTC"),
        ("at 1798225688 up", "at 1798225699123.5 up"),
        ("0:01.25 elapsed", "10:01.25 elapsed"),
        ("<Foo at 0x7f3a9c001230>", "<Foo at 0x7f3a9c00ffff>"),
        ("run a3f1c2d4-0b1e-4c5d-8e9f-001122334455", "run 13f1c2d4-0b1e-4c5d-8e9f-0011223344ff"),
        ("wrote /tmp/tmp.Xa81bQ0cZz", "wrote /tmp/.tmpk3J9aa"),
        ("in /tmp/tmp.Xa81bQ0cZz/a.rs", "in /tmp/tmpk3j9aa_x/a.rs"),
        ("on 127.0.0.1:41234", "on 127.0.0.1:38001"),
        ("on http://localhost:41234/", "on http://localhost:38001/"),
        ("saved (12.5 MB/s) 81.2it/s", "saved (9 KB/s) 7it/s"),
        ("test a ... ok\ntest b ... ok", "test b ... ok\ntest a ... ok"),
        ("a.py ..FF.F [ 50%]", "a.py F.F.F. [ 66%]"),
        (
            "100   335  100   335    0     0   9625      0 --:--:-- --:--:-- --:--:--  9852\nup",
            "  0     0    0     0    0     0    12k      0 --:--:--  0:00:01 --:--:--     0up",
        ),
        ("waiting", "waiting\nwaiting"),
        ("ok  \tpkg\t0.004s", "ok  \tpkg\t(cached)"),
        ("Time: 0.61 s", "Time: 0.4 s, estimated 1 s"),
        ("\x1b[31mred\x1b[0m", "red"),
    ] {
        assert_eq!(ok(first), ok(second), "{first:?} and {second:?}");
    }
}

#[test]
fn real_differences_are_new() {
    for (first, second) in [
        ("3 passed in 0.5s", "4 passed in 0.5s"),
        ("src/a.rs:12:30", "src/a.rs:12:31"),
        ("rows: 100", "rows: 200"),
        ("pid 7 wrote 1", "pid 7 wrote 2"),
        ("group 1", "group 2"),
        ("size 1234567890", "size 2234567890"),
        ("size 17000000", "size 18000000"),
        ("flags 0x10", "flags 0x20"),
        ("due in may", "due in jun"),
        ("sha 12ab", "sha 13ab"),
        ("1s1", "2s1"),
        ("a-b-c-d-e", "a-b-c-d-f"),
        ("zzzzzzzz-zzzz-zzzz-zzzz-zzzzzzzzzzza", "zzzzzzzz-zzzz-zzzz-zzzz-zzzzzzzzzzzb"),
        ("/tmp/tmp.Xa81bQ0cZz/a.rs", "/tmp/tmp.Xa81bQ0cZz/b.rs"),
        ("src/tmp_first.rs", "src/tmp_other.rs"),
        ("/tmp/tmp1", "/tmp/tmp2"),
        ("ab c", "a bc"),
        ("job 7 done", "job 8 done"),
        ("used 12M", "used 13M"),
        ("did 4711, 0 failed", "did 4712, 0 failed"),
        (r#"{"id": 4711, "error": null}"#, r#"{"id": 4712, "error": null}"#),
        ("at 9f86d081", "at 60303ae2"),
    ] {
        assert_ne!(ok(first), ok(second), "{first:?} and {second:?}");
    }
    assert_ne!(ok("same"), digest(&ToolResult::ok("shell", "make all", "same")));
    assert_ne!(ok("same"), digest(&ToolResult::ok("read", "make", "same")));
}

#[test]
fn a_failure_is_the_same_whatever_was_tried() {
    assert_eq!(failed("ls", "sandbox: denied"), failed("cat x", "sandbox: denied"));
    assert_eq!(failed("cat a.txt", "a.txt: not found"), failed("cat b.md", "b.md: not found"));
    assert_eq!(failed("make", "worker 812 died"), failed("make", "worker 90210 died"));
    assert_ne!(failed("make", "12 failed"), failed("make", "11 failed"));
    assert_ne!(failed("make", "error: one"), failed("make", "error: two"));
}

#[test]
fn a_failure_has_more_noise_whether_or_not_it_is_reported_as_one() {
    for (first, second) in [
        ("worker 812 failed", "worker 90210 failed"),
        ("812: failed", "90210: failed"),
        ("[gw0] FAILED a.py", "[gw1] FAILED a.py"),
        ("ld: /tmp/ccTkeari.o: error", "ld: /tmp/cc4mA7Ch.o: error"),
        ("line 1: 29474 Segmentation fault", "line 1: 29511 Segmentation fault"),
        ("attempt 1 failed", "attempt 2 failed"),
        ("error, request req_011CUa7xK2", "error, request req_011CVb9Qz4"),
        ("fatal: container 9f86d081", "fatal: container 60303ae2"),
        ("fatal: job x7Kq2m", "fatal: job p3Zr8w"),
        ("fatal: object abcdefa", "fatal: object fedcbab"),
        ("fatal: handle qwertyuiopas1", "fatal: handle zxcvbnmlkjhg2"),
        ("timeout at 10.0.0.7:41234", "timeout at 10.0.0.8:38001"),
        ("error in /tmp/build-aXbQcZ/a.c", "error in /tmp/build-k3j9aa/a.c"),
        ("error in /tmp/pytest-8/out", "error in /tmp/pytest-9/out"),
        ("   Compiling a v0.1.0\nerror: no", "error: no"),
    ] {
        assert_eq!(failed("make", first), failed("make", second), "{first:?} and {second:?}");
        assert_eq!(ok(first), ok(second), "{first:?} and {second:?}");
    }
}

#[test]
fn a_failure_that_has_moved_on_is_new() {
    for (first, second) in [
        ("== 312 failed, 5 passed", "== 208 failed, 5 passed"),
        ("error: there are 1200 rows to go", "error: there are 1100 rows to go"),
        ("failed at 120/900", "failed at 240/900"),
        ("error[E0308]", "error[E0425]"),
        ("step 3 failed", "step 4 failed"),
        ("error in sha256", "error in sha512"),
        ("error in serialization", "error in authentication"),
        ("error in /tmp/work/a1.c", "error in /tmp/work/a2.c"),
        ("error in /tmp/work/lexer/mod.rs", "error in /tmp/work/parser/mod.rs"),
    ] {
        assert_ne!(failed("make", first), failed("make", second), "{first:?} and {second:?}");
        assert_ne!(ok(first), ok(second), "{first:?} and {second:?}");
    }
}

#[test]
fn a_comment_or_a_longer_sleep_makes_no_new_command() {
    let ran = |command: &str| digest(&ToolResult::ok("shell", command, "pending"));
    assert_eq!(ran("sleep 30; ./poll"), ran("sleep 60; ./poll"));
    assert_eq!(ran("# once more\n./poll"), ran("./poll # try 3"));
    assert_ne!(ran("sleep 30; ./poll 1"), ran("sleep 30; ./poll 2"));
    assert_ne!(ran("grep '#a' x"), ran("grep '#b' x"));
}

#[test]
fn talk_is_no_result() {
    let is_talk = |tool: &str, input: &str| Gist::of(&ToolResult::ok(tool, input, "ok")).is_none();
    assert!(is_talk("todo_write", "") && is_talk("mcp__x__sequential-thinking", ""));
    assert!(is_talk("other", r#"{"todos":[]}"#));
    assert!(!is_talk("mcp__todoist__add", "") && !is_talk("grep", "todo"));

    let thought = |input: &str, output: &str| digest(&ToolResult::ok("think", input, output));
    assert_eq!(thought("maybe x", "noted: maybe x"), thought("or y", "noted: or y"));
    assert_ne!(thought("find it", "see lexer.rs"), thought("find it", "see parser.rs"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_output_has_a_digest_that_the_order_of_its_lines_does_not_change(
        mut lines in prop::collection::vec("([-0-9:./\\\\ %#\\]sFé目]|/tmp/|error|pid){0,30}", 0..6),
    ) {
        let digests = |output: String| (ok(&output), failed("make", &output));
        let forwards = digests(lines.join("x\n") + "x");
        lines.reverse();
        prop_assert_eq!(forwards, digests(lines.join("x\n") + "x"));
    }
}

#[test]
fn only_a_short_refusal_counts_as_a_failure_whatever_was_tried() {
    let gist =
        |input: &str, output: &str| Gist::of(&ToolResult::ok("shell", input, output)).unwrap();
    let refusal = |name: &str| gist(&format!("cat {name}"), &format!("{name}: No such file"));
    assert!(refusal("a").failed && refusal("a").digest == refusal("b").digest);
    let document = "one\ntwo\nthree\nNo such file";
    assert!(!gist("cat a", document).failed);
    assert_ne!(gist("cat a", document).digest, gist("cat b", document).digest);
    assert!(
        Gist::of(&ToolResult::failed("shell", "make", "one\ntwo\nthree\nfour")).unwrap().failed
    );
}

#[test]
fn what_only_looks_like_noise_is_kept() {
    assert_ne!(ok(" Compiling a"), ok(" Compiling b"));
    assert_ne!(ok("12:00:01 12:00:02 12:00:03 7"), ok("12:00:01 12:00:02 12:00:03 7 up"));
    assert_ne!(ok("1 2 3 4 5 6 7 8 9 10 11 12"), ok("1 2 3 4 5 6 7 8 9 10 11 13"));
}
