use super::{exposing_failures, filters_output, may_hide_failure};
use crate::process::shell;

/// The exit status, stdout and stderr.
fn run(script: &str) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    let output = shell(script).current_dir(folder.path()).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

fn exposed(command: &str) -> (i32, String, String) {
    assert!(!may_hide_failure(command), "{command}");
    run(exposing_failures(command).as_deref().unwrap_or(command))
}

#[test]
fn a_failure_anywhere_fails_the_pipeline() {
    for (command, status) in [
        ("(echo a; exit 3) | tail -5", 3),
        ("sh -c 'exit 3' 2>&1|tee log|tail -1", 3),
        ("echo a | (cat; exit 4) | cat", 4),
        ("false | true", 1),
        ("no-such-program | tail", 127),
        ("false | head -1", 1),
        ("(echo ok; exit 3) | grep -q ok", 3),
        ("false | tail && echo done", 1),
        ("false | tail || exit 9", 9),
        ("cd . &&\n  false |\n  cat # why not", 1),
        ("set -eu; false | cat; echo on", 1),
        ("set -e; { false; echo on; } | cat", 1),
        ("for n in 1 2; do test $n = 1 | cat || exit 5; done", 5),
        ("if true; then { false | cat; } fi", 1),
        ("(false | cat) | cat", 1),
        ("sh -c 'kill -9 $$' | cat", 137),
        ("false | cat; exit $?", 1),
    ] {
        assert_eq!((run(command).0, exposed(command).0), (0, status), "{command}");
    }
    assert_eq!(exposed("test 'a' = \"b\" | cat").2, "(in a pipeline, `test 'a' = \"b\"` failed)\n");
}

#[test]
fn all_else_runs_as_it_would_have() {
    for command in [
        "yes | head -1",
        "yes | head -1 && exit 7",
        "seq 200000 | grep -q 5 && echo found",
        "yes | cat | sed 1q",
        "(trap '' PIPE; while echo y; do :; done 2>/dev/null; exit 120) | head -1",
        "(trap '' PIPE; while echo y; do :; done 2>/dev/null; exit 1) | cat | grep --quiet y",
        "echo a | grep b",
        "! (echo bad; exit 1) | grep -q bad",
        "if (echo bad; exit 1) | grep -q bad; then exit 6; fi",
        "(echo bad; exit 1) | grep -q bad && { echo no; exit 6; }; true",
        "{ false | cat; } 2>/dev/null || true",
        r#"echo 'a|b' "c|$(echo ')|' | tr -d ')')" d\|e `echo f|cat` ${x:-g|h} $((1|2)) | cat >| f; cat f"#,
        r"echo 'a\tb' é | while read -r line; do echo $line >&2; done",
        "x=1; echo 2 | read x; echo $x",
        "(sleep 600 >/dev/null 2>&1 & echo $! > pid) | cat; kill $(cat pid)",
        "echo a \\\n | cat",
    ] {
        assert_eq!(exposed(command), run(command), "{command}");
    }
}

#[test]
fn what_cannot_be_wrapped_is_left_alone_and_known() {
    for command in [
        "cat <<END | tail\na\nEND",
        "case a in a|b) t | tail;; esac",
        "f() { t | tail; }; f",
        "t; echo $? | grep -q 0",
        "(flock 9; t | tail) 9>lock",
        "bash -c 't | tail'",
        "t | 'tail",
        "t | | tail",
        "t |",
        &format!("{}t | tail{}", "(".repeat(10_000), ")".repeat(10_000)),
    ] {
        assert!(exposing_failures(command).is_none() && may_hide_failure(command), "{command}");
    }
    for command in ["t || u", "grep 'a|b' f", "bash -c 'set -o pipefail; t | tail'", "é\\"] {
        assert!(exposing_failures(command).is_none() && !may_hide_failure(command), "{command}");
    }
}

#[test]
fn only_a_pipe_that_can_drop_lines_filters() {
    let commands = ["t | tail -5", "t | tee f | grep x", "t", "t | tee f", "ls | grep -q x && t"];
    assert_eq!(commands.map(filters_output), [true, true, false, false, false]);
}
