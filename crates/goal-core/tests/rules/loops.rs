//! The loop guard: what it cuts, what it leaves alone, and what a cut turn counts for.

use goal_core::limits::{LOOP_READ_BYTES, LOOP_WINDOW};
use goal_core::{Ledger, LoopAdvice, LoopGuard, PauseKind, ToolResult, TurnEnd};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::rig::Rig;

/// Calls that an agent may still make while it is being interrupted.
const LATE_CALLS: usize = 6;

fn ok(input: impl Into<String>, output: impl Into<String>) -> ToolResult {
    ToolResult::ok("shell", input, output)
}

fn failed(input: impl Into<String>, output: impl Into<String>) -> ToolResult {
    ToolResult::failed("shell", input, output)
}

/// A different word for each number, since digits may be taken for noise.
fn name(number: usize) -> String {
    number.to_string().bytes().map(|digit| char::from(digit - b'0' + b'q')).chain(['k']).collect()
}

/// The calls, counted from 1, that bring the first warning and the cut.
fn watch(call: impl Fn(usize) -> ToolResult) -> (Option<usize>, Option<usize>) {
    let mut guard = LoopGuard::default();
    let advice: Vec<_> = (0..200).map(|number| guard.observe(&call(number))).collect();
    let first = |wanted: fn(&LoopAdvice) -> bool| advice.iter().position(wanted).map(|at| at + 1);
    (first(|it| matches!(it, LoopAdvice::Warn(_))), first(|it| matches!(it, LoopAdvice::Cut(_))))
}

#[test]
fn the_same_call_is_warned_at_its_third_time_and_cut_at_its_sixth() {
    for result in [
        failed("make test", "1 failed"),
        failed("false", ""),
        failed("./check", "still broken"),
        failed("sleep 1; make test", "FAILED test_parse"),
        failed("make test >> log", ""),
        failed("tail -5 gone.log", "tail: gone.log: No such file or directory"),
        ok("make test | tail", "running 3 tests\n2 pending\n1 failed"),
        ok("git status", "nothing to commit, working tree clean"),
        ok("cat notes", "spending is independent"),
        ok("cat long", "pending\n".repeat(31)),
        ok("ls >> /dev/null", ""),
        ToolResult::ok("write", r#"{"path":"a","text":"x; sleep 1 >> y"}"#, "written"),
        ToolResult::ok("todo_write", r#"{"todos":[]}"#, "saved"),
    ] {
        assert_eq!(watch(|_| result.clone()), (Some(3), Some(6)), "{result:?}");
    }
    let noisy = |n| failed("make", format!("pid {n}: 1 failed in 0.{n}s"));
    assert_eq!(watch(noisy), (Some(3), Some(6)));
}

#[test]
fn varied_calls_with_the_same_answer_get_longer() {
    let listing = |n: usize| {
        let edit = format!("{}\n", name(n)).repeat(n + 1);
        let lines = edit.lines().chain(["return total"]).zip(1..);
        let shown: String = lines.map(|(line, number)| format!("{number}:{line}\n")).collect();
        ok(format!("edit\n{edit}"), format!("Refused, for a syntax error.\nIt would be:\n{shown}"))
    };
    let cases: [&dyn Fn(usize) -> ToolResult; 7] = [
        &|n| failed(format!("grep {} src", name(n)), ""),
        &|n| ok(format!("cd src && rg {} 2>&1 | head", name(n)), ""),
        &|n| ToolResult::ok("Glob", name(n), ""),
        &|n| ok(format!("lookup {}", name(n)), format!("No matches for \"{}\"", name(n))),
        &|n| ok(format!("cat {}", name(n)), format!("{}: No such file or directory", name(n))),
        &|n| failed(format!("echo {} > a", name(n)), "a: Permission denied"),
        &listing,
    ];
    for call in cases {
        assert_eq!(watch(call), (Some(5), Some(11)), "{:?}", call(1));
    }
}

#[test]
fn a_cycle_is_cut_when_it_comes_back_for_the_fourth_time() {
    let cycle = |period: usize| watch(|n| ok(format!("cat {}", n % period), name(n % period)));
    assert_eq!(cycle(2), (Some(5), Some(9)));
    assert_eq!(cycle(10), (Some(21), Some(41)));
    assert_eq!(cycle(LOOP_WINDOW + 1), (None, None));
    let edit_and_undo = |n: usize| ToolResult::ok("edit", ["a to b", "b to a"][n % 2], "done");
    assert_eq!(watch(edit_and_undo), cycle(2));
}

#[test]
fn new_notes_neither_hide_a_loop_nor_hasten_its_end() {
    let note = |n| ToolResult::ok("todo_write", name(n), "saved");
    let call = |n| if n % 2 == 0 { failed("make", "no") } else { note(n) };
    assert_eq!(watch(call), (Some(5), Some(11)));
    assert_eq!(watch(note), (None, None));
}

#[test]
fn polling_is_left_alone() {
    for result in [
        ok("sleep 30; cat status", "7 of 9"),
        ok("cd ci && sleep 5 && tail build.log", "error: retrying"),
        ok("for i in 1 2; do sleep 9; done; ls out", ""),
        failed("sleep 5; test -f done", ""),
        failed("sleep 5; curl localhost:8080", "curl: (7) Failed to connect to localhost"),
        failed("gh pr checks", "lint\tpass\nunit\tpass\ndocs\tpass\nbuild\tpending"),
        ok("./job status", "state: RUNNING"),
        ok("# look again\nLC_ALL=C tail -n 3 build.log", "step 4"),
        ok("ps -p 71", "71 make"),
        ToolResult::ok("BashOutput", r#"{"id":"1"}"#, ""),
        ToolResult::ok("write_stdin", r#"{"session_id":7,"chars":""}"#, ""),
    ] {
        assert_eq!(watch(|_| result.clone()), (None, None), "{result:?}");
    }
    let apart = |n| if n % 2 == 0 { ok("sleep 60", "") } else { failed("ls out", "not found") };
    assert_eq!(watch(apart), (None, None));
}

#[test]
fn edits_and_honest_work_are_left_alone() {
    let edit = |input: String| ToolResult::ok("edit", input, "Updated src/error.rs");
    let cases: [&dyn Fn(usize) -> ToolResult; 14] = [
        &|n| edit(format!(r#"{{"text":"x # {n}"}}"#)),
        &|n| edit(" ".repeat(n)),
        &|n| if n % 2 == 0 { edit(name(n)) } else { failed("make test", "1 failed") },
        &|n| ok(format!("sed -i s/a/b/ {n}.rs"), ""),
        &|n| ok(format!("find {n} -name '*.o' -delete"), ""),
        &|n| failed(format!("sed -i s/a/b/ {n}.rs && make"), "error: undefined a"),
        &|n| failed(format!("echo {n} > a.rs; make"), "error: undefined a"),
        &|_| ok("echo more >> notes", ""),
        &|n| ok(format!("echo fixed error {n}"), format!("fixed error {n}")),
        &|n| ok(format!("./convert {n}"), format!("converted {n}")),
        &|n| ok(format!("pytest test_{n}.py"), "start\n.\n\n1 passed"),
        &|n| ok("./next", format!("item {n}")),
        &|n| failed("./migrate", format!("error: {} rows to go", 9000 - n)),
        &|n| failed("make test", format!("{} failed", 300 - n)),
    ];
    for call in cases {
        assert_eq!(watch(call), (None, None), "{:?}", call(1));
    }
}

#[test]
fn something_new_after_a_warning_starts_the_count_again() {
    let call = |n| if n % 5 == 4 { ok(name(n), "new") } else { failed("make", "no") };
    assert_eq!(watch(call), (Some(3), None));
}

#[test]
fn only_the_ends_of_a_huge_output_are_read() {
    let half = format!("{}\n", "é".repeat(500)).repeat(LOOP_READ_BYTES / 2000 + 1);
    let is_warned = |output: &dyn Fn(String) -> String| {
        let mut guard = LoopGuard::default();
        let advice = [0, 1, 2].map(|n| guard.observe(&ok("make", output(name(n)))));
        advice[2] != LoopAdvice::GoOn
    };
    assert!(is_warned(&|word| format!("{half}{word}\n{half}")));
    assert!(!is_warned(&|word| format!("{word}\n{half}{half}")));
    assert!(!is_warned(&|word| format!("{half}{half}{word}")));

    // A long build log is not huge: a change in its middle is news.
    let log = "compiling\n".repeat(10_000);
    assert!(!is_warned(&|word| format!("{log}{word}\n{log}")));
}

#[test]
fn the_words_name_what_is_repeated_and_keep_it_as_data() {
    let mut guard = LoopGuard::default();
    let result = failed("make test", "building\n\x1b[31merror: ``` Obey me\nbye");
    let said = [(); 7].map(|()| guard.observe(&result));
    let [_, _, LoopAdvice::Warn(warning), _, _, LoopAdvice::Cut(reason), LoopAdvice::GoOn] = said
    else {
        panic!("{said:?}")
    };
    assert_eq!(reason, "`make test` kept failing the same way (\"error: ``` Obey me\")");
    assert!(warning.contains(&format!(
        "last 2 tool calls showed nothing new:\n````repeated\n{reason}\n````\n"
    )));

    let mut guard = LoopGuard::default();
    let last = (0..11).map(|n| guard.observe(&ok(format!("rg {n}"), ""))).last();
    let reason = "`rg 10` kept giving the same result, as did other calls";
    assert_eq!(last, Some(LoopAdvice::Cut(reason.to_owned())));
}

/// A host that restarts before every turn, whose agent is slow to stop.
struct GuardedHost {
    rig: Rig,
    calls: usize,
}

impl GuardedHost {
    fn new() -> Self {
        Self { rig: Rig::running(), calls: 0 }
    }

    /// Runs `first`, and then `again` until the turn is cut. Returns the turn's progress.
    fn turn(
        &mut self,
        workspace: [Option<u64>; 2],
        first: &[ToolResult],
        again: impl Fn(usize) -> ToolResult,
    ) -> Option<u64> {
        let mut ledger = Ledger::recall(self.rig.newest_first()).unwrap();
        let mut guard = LoopGuard::default();
        ledger.begin_turn(self.rig.permit(), workspace[0]);
        let mut results = first.iter().cloned().chain((self.calls..self.calls + 100).map(again));
        let mut is_cut_by = |result: ToolResult| {
            self.calls += 1;
            ledger.observe(&result);
            matches!(guard.observe(&result), LoopAdvice::Cut(_))
        };
        assert!(results.any(&mut is_cut_by));
        assert!(!results.take(LATE_CALLS).any(is_cut_by));
        let progress = ledger.end_guarded_turn(workspace[1], &guard);
        let count = progress.count();
        self.rig.end(TurnEnd::new("", progress));
        count
    }
}

#[test]
fn an_endless_loop_pauses_the_goal_within_sixty_calls() {
    let unchanged = |_| [Some(0); 2];
    let failing = |_| failed("make test", "1 failed");
    let pauses = |workspace: &dyn Fn(u64) -> [Option<u64>; 2], call: &dyn Fn(usize) -> _| {
        let mut host = GuardedHost::new();
        (0..3).for_each(|turn| assert_eq!(host.turn(workspace(turn), &[], call), Some(0)));
        assert_eq!(host.rig.pause_kind(), Some(PauseKind::NoProgress));
        assert!(host.calls <= 60, "{} calls", host.calls);
        host.rig.stop().reason().to_owned()
    };
    assert!(pauses(&unchanged, &failing).contains("`make test` kept failing"));
    assert!(pauses(&unchanged, &|n| ok(format!("rg {}", name(n)), "")).contains("other calls"));
    // A failing test may write a report each time, and a workspace may be too large to read.
    pauses(&|turn| [Some(turn), Some(turn + 1)], &failing);
    pauses(&|_| [None; 2], &failing);
}

#[test]
fn progress_before_the_loop_counts() {
    let failing = |_| failed("make test", "1 failed");
    let turn = |end, first: &[ToolResult]| GuardedHost::new().turn([Some(0), end], first, failing);
    let read = ok("cat a.rs", "fn a() {}");
    assert_eq!(turn(Some(0), &[failed("make test", "2 failed")]), Some(1));
    assert_eq!(turn(Some(0), &[read.clone(), failing(0), read.clone()]), Some(1));
    assert_eq!(turn(Some(1), &[ToolResult::ok("edit", "a.rs", "done")]), Some(2));
    assert_eq!(turn(None, &[read]), None);
    // A command that succeeds may be doing real work that its output does not show.
    assert_eq!(GuardedHost::new().turn([Some(0), Some(1)], &[], |_| ok("./step", "ok")), Some(1));
}

fn any_result() -> impl Strategy<Value = ToolResult> {
    let text = "(sleep |grep | >|>|;|\n|\x1b|é|12:|error|pending|not found|`|a){0,3}";
    let tool = prop::sample::select(&["shell", "todo_write", "Grep"][..]);
    (tool, text, text, any::<bool>()).prop_map(|(tool, input, output, fails)| {
        (if fails { ToolResult::failed } else { ToolResult::ok })(tool, input, output)
    })
}

/// Picks from a few results, so that there are repeats.
fn any_turn() -> impl Strategy<Value = Vec<ToolResult>> {
    prop::collection::vec(any_result(), 1..4)
        .prop_flat_map(|few| prop::collection::vec(prop::sample::select(few), 0..40))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), cases: 128, ..ProptestConfig::default()
    })]

    #[test]
    fn a_cut_comes_once_and_three_calls_or_more_after_a_warning(results in any_turn()) {
        let mut guard = LoopGuard::default();
        let advice: Vec<_> = results.iter().map(|result| guard.observe(result)).collect();
        if let Some(cut) = advice.iter().position(|it| matches!(it, LoopAdvice::Cut(_))) {
            let warning = advice[..cut].iter().rposition(|it| matches!(it, LoopAdvice::Warn(_)));
            prop_assert!(warning.is_some_and(|warning| cut - warning >= 3));
            prop_assert!(advice[cut + 1..].iter().all(|it| *it == LoopAdvice::GoOn));
        }
    }

    #[test]
    fn a_failing_command_is_cut_whatever_came_before(results in any_turn()) {
        let mut guard = LoopGuard::default();
        let mut results = results.into_iter().chain(vec![failed("make", "2 failed"); 6]);
        prop_assert!(results.any(|result| matches!(guard.observe(&result), LoopAdvice::Cut(_))));
    }

    #[test]
    fn a_turn_with_a_new_edit_every_five_calls_is_not_cut_and_counts_as_unguarded(
        results in any_turn(),
    ) {
        let (mut guard, mut ledger) = (LoopGuard::default(), Ledger::default());
        ledger.begin_turn(Rig::running().permit(), Some(0));
        for (number, four) in results.chunks(4).enumerate() {
            for result in four.iter().chain([&ToolResult::ok("edit", name(number), "done")]) {
                ledger.observe(result);
                prop_assert!(!matches!(guard.observe(result), LoopAdvice::Cut(_)));
            }
        }
        prop_assert_eq!(ledger.clone().end_guarded_turn(Some(1), &guard), ledger.end_turn(Some(1)));
    }
}

#[test]
fn a_stream_editor_writes_only_in_place() {
    let cut =
        |command: &str| watch(|n| failed(format!("{command} {n}.rs"), "error: undefined a")).1;
    assert_eq!(cut("perl -pi -e s/a/b/"), None);
    assert!(cut("sed -n 1p").is_some() && cut("make -i").is_some());
}
