use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{expects_failure, exposing_failures, filters_output, may_hide_failure, scripts_run};

/// `/bin/sh`, and whichever others are installed. The `sh` of macOS is bash 3.2.
fn shells() -> Vec<PathBuf> {
    let others = ["dash", "bash", "bash-3.2"].into_iter().filter_map(|it| which::which(it).ok());
    others.chain(["/bin/sh".into()]).collect()
}

/// The exit status, stdout and stderr.
fn run(shell: &Path, script: &str) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    // Under the name `sh`, bash behaves as with `--posix`.
    let mut command = Command::new(shell);
    let output = command.arg0("sh").args(["-c", script]).current_dir(&folder).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

fn exposed(shell: &Path, command: &str) -> (i32, String, String) {
    assert!(!may_hide_failure(command), "{command}");
    run(shell, exposing_failures(command).as_deref().unwrap_or(command))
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
        ("set -o errexit; false | cat; echo on", 1),
        ("set -e; { false; echo on; } | cat", 1),
        ("for n in 1 2; do test $n = 1 | cat || exit 5; done", 5),
        ("if true; then { false | cat; } fi", 1),
        ("(false | cat) | cat", 1),
        ("sh -c 'kill -9 $$' | cat", 137),
        ("false | cat; exit $?", 1),
        ("false | tail -5 && echo lint --fix false", 1),
        ("false | tail && echo exit return", 1),
        ("false | tail && exit 0", 1),
        ("false | tail && { true || exit 1; }", 1),
        (r#"sh -c 'exit 3' "test/*.{js,cjs}" | tee log"#, 3),
        ("(false | cat)", 1),
        ("( (false | cat) )", 1),
        ("true && false 2>&1 | cat >log", 1),
        ("2>log A=é false | >log cat", 1),
        ("true && \\\n false | # it's (odd\n \\\n cat", 1),
        ("if true; then if true; then false; fi fi 2>&1 | if true; then cat; fi", 1),
        ("IFS=_; false | cat", 1),
    ] {
        for shell in &shells() {
            let statuses = (run(shell, command).0, exposed(shell, command).0);
            assert_eq!(statuses, (0, status), "{shell:?}: {command}");
        }
    }
    for shell in &shells() {
        let (.., stderr) = exposed(shell, "test 'a' = \"b\" | cat");
        assert_eq!(stderr, "(in a pipeline, `test 'a' = \"b\"` failed)\n");
    }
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
        r#"echo "test/*.{js,cjs}" | tee -a log; cat log"#,
        "(echo a | cat)",
        "set -e; false | false || echo on",
        "if true; then echo a | (cat)fi",
        "set -- a b; echo $# $2 | cat",
        "( (echo bad; exit 1) | grep -q bad ) && echo no && exit 6; true",
    ] {
        for shell in &shells() {
            assert_eq!(exposed(shell, command), run(shell, command), "{shell:?}: {command}");
        }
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
        "bash -ec 't | tail'",
        "docker run image sh -c 't | tail'",
        "((t | tail))",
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

#[test]
fn a_script_is_run_if_its_status_decides() {
    for (command, paths) in [
        ("./check.sh a.py", "check.sh"),
        ("CI=1 'my tests/run' >log 2>&1", "my tests/run"),
        ("sh -eu a.sh && bash -o pipefail ./b.sh && . ./c.sh", "a.sh b.sh c.sh"),
        ("python3.12 -u -W error t.py data.py", "t.py"),
        (".venv/bin/python t.py", ".venv/bin/python t.py"),
        ("node -r ./hook.js t.js && npx -y tsx t.ts", "t.js t.ts"),
        ("bun a.ts && bun run b.ts && deno run -A c.ts", "a.ts b.ts c.ts"),
        ("ruby -Itest a.rb && perl -Mstrict b.pl && php -d a=1 c.php", "a.rb b.pl c.php"),
        ("env -u A B=1 timeout -k 1 5m nice -n 5 python t.py", "t.py"),
        ("uv run --with rich python a.py && uv run b.py", "a.py b.py"),
        ("cd web && sh -c 'cd t && node ../a.js'", "web/a.js"),
        ("(cd web && ./a) && ./b && ./b", "web/a b"),
        ("python t.py 2>&1 | tee log | tail -5", "t.py"),
        ("python fizz.py | python judge.py", "judge.py"),
        ("./setup; ./a", "a"),
        ("set -e; ./a; ./b", "a b"),
        ("set -o errexit; ./a; ./b", "a b"),
        ("sh -ec './a; ./b'", "a b"),
        ("./a; status=$?; rm log; exit $status", "a"),
        ("./a || exit 1; ./b || ./c", "a b c"),
        ("if ./a; then echo ok; else exit 1; fi", "a"),
        ("! ./a", "a"),
        ("python t.py <<END\ninput\nEND\n", "t.py"),
    ] {
        assert_eq!(scripts_run(command).join(" "), paths, "{command}");
    }
}

#[test]
fn a_file_that_is_only_read_or_whose_output_is_judged_is_not_run() {
    for command in [
        "grep x app.py",
        "node --check a.js",
        "python -m py_compile a.py",
        "python -c 'import a' a.py",
        "ruff check src/a.py",
        "uv run ruff check a.py",
        "sh -n a.sh && ruby -wc a.rb && perl -ne print a.pl && php -l a.php",
        "bun test a.ts && bun run lint && deno check a.ts",
        "python fizz.py | grep Fizz",
        "(./fizz || exit 1) | tee log | diff - expected",
        "sh -c ./fizz | grep Fizz",
        r#"test "$(python fizz.py)" = Fizz"#,
        "./a || true",
        "./server & make test",
        "/usr/bin/true && ../a && ./$A && node --test test/",
        "cd $A && ./a",
        "echo './a",
    ] {
        assert_eq!(scripts_run(command), [""; 0], "{command}");
    }
}

#[test]
fn a_failure_is_expected_only_where_success_would_fail_the_check() {
    for command in [
        "! cargo test",
        "cd a && ! cargo test 2>&1 | tee log",
        "! (cd a && cargo test)",
        "if cargo test; then exit 1; fi",
        "if ! cargo test; then echo good; else false; fi",
        "cargo test && exit 1",
        "cargo test && { echo passed; exit 1; } || true",
        "cargo test; test $? -ne 0",
        "cargo test; [ $? -eq 101 ]",
        "timeout 5 sh -c '! cargo test'",
    ] {
        assert!(expects_failure(command), "{command}");
    }
    for command in [
        "cargo test",
        "cargo test || true",
        "cargo test || exit 1",
        "cargo test && exit 0",
        "cargo test && echo lint --fix false",
        "cargo test; [ $? -eq 0 ]",
        "cargo test; [ $? -ne 0 ] && exit 1; true",
        "if ! cargo test; then exit 1; fi",
        "if cargo test; then echo ok; else exit 1; fi",
        "while ! make ready; do sleep 1; done; cargo test",
        "! grep -r TODO src && cargo test",
        "! cargo test | grep FAILED",
        "echo '! cargo test'",
    ] {
        assert!(!expects_failure(command), "{command}");
    }
}

#[test]
fn no_input_crashes_or_stalls_the_parser() {
    let nestings = [
        ("(", ")"),
        ("( ", " )"),
        ("{ ", "; }"),
        ("$(", ")"),
        ("\"${a:-", "}\""),
        ("a[", "]"),
        ("a[$(", ")]"),
        ("if a; then ", "; fi"),
        ("case a in a) ", "; esac"),
        ("[[ ! ", " ]]"),
        ("f() { ", "; }"),
        ("env ", ""),
    ];
    let mut commands =
        ["99999999999>f t | u", "t | u <<'';;", "t | u $([||<<E\n) x\nE\n", "t | u <<-\\\n$[  "]
            .map(String::from)
            .to_vec();
    for (opening, closing) in nestings {
        for depth in [2, 4, 14, 48, 10_000] {
            let unclosed = format!("{}t | u", opening.repeat(depth));
            commands.extend([unclosed.clone() + &closing.repeat(depth), unclosed]);
        }
    }
    for command in &commands {
        let is_handled = exposing_failures(command).is_some() || may_hide_failure(command);
        let is_in_a_word = command.contains('$');
        assert!(is_handled || is_in_a_word, "{command}");
        assert!(scripts_run(command).is_empty() && !expects_failure(command), "{command}");
    }
}
