//! Goals with a score: what is kept, what counts as progress, and how they end.

use goal_core::{
    Aim, Budget, Command, Contest, ContestStep, Direction, Gain, PauseKind, Restore, Rule, Score,
    State, Status, Task, Timeline, Verdict,
};

use crate::rig::Rig;

pub fn score(value: f64) -> Score {
    Score::new(value).unwrap()
}

fn maximize() -> Aim {
    Aim::new("bench", Direction::Maximize)
}

impl Rig {
    /// In its first turn, with a baseline of 10 for the state `start`.
    fn scored(aim: Aim) -> Self {
        let mut rig = Self::aiming(aim);
        rig.baseline(&[10.0, 10.0]);
        rig
    }

    /// In its first turn, with the state `start` still to be scored.
    pub fn aiming(aim: Aim) -> Self {
        let mut rig = Self::running();
        rig.act(|permit| Command::set_aim(permit, Some(aim)));
        rig.record("start");
        rig
    }

    fn baseline(&mut self, scores: &[f64]) {
        let contest = Contest::before_turn(self.goal()).unwrap();
        self.contest(contest.credited_by(&self.timeline()), scores, true);
    }

    /// `scores` are all that may be asked for; NaN is a failure.
    fn contest(&mut self, mut contest: Contest, scores: &[f64], passes: bool) {
        let mut scores = scores.iter();
        let result = loop {
            match contest.step() {
                ContestStep::Measure(_) => {
                    contest.measured(Score::new(*scores.next().unwrap()).ok_or("it broke".into()));
                }
                ContestStep::Check => {
                    contest.checked((!passes).then(|| Verdict::failed_check("test", "1 failed")));
                }
                ContestStep::Conclude(result) => break result,
                step => panic!("{step:?}"),
            }
        };
        assert_eq!(scores.len(), 0, "it was measured too few times");
        self.act(|permit| Command::score(permit, result));
    }

    fn latest(&self) -> String {
        self.goal().recorded().latest().unwrap().as_str().to_owned()
    }

    /// A turn that leaves `tree` and says `closing`. Returns the state that is kept.
    fn attempt(&mut self, tree: &str, closing: &str, scores: &[f64], passes: bool) -> String {
        self.act(Command::hand_over_workspace);
        self.record(tree);
        self.contest(Contest::after_turn(self.goal(), closing).unwrap(), scores, passes);
        if let Some(discard) = self.goal().due_discard().cloned() {
            self.restore(discard);
        }
        self.finish(closing, 5);
        self.latest()
    }

    fn figures(&self) -> (Option<f64>, Option<f64>, Option<u64>, Option<f64>) {
        let score = self.view().goal.unwrap().score.unwrap();
        (score.baseline, score.best, score.best_turn, score.last)
    }
}

#[test]
fn the_score_is_the_last_number() {
    for (output, number) in [
        ("3 runs\nmean: 12.5ms\n", Some(12.5)),
        ("coverage 85%.", Some(85.0)),
        ("delta=-3", Some(-3.0)),
        ("run-3", Some(3.0)),
        ("1,234,567 bytes", Some(1_234_567.0)),
        ("1,2,30", Some(30.0)),
        ("loss 2.5e-3", Some(0.0025)),
        ("-.5", Some(-0.5)),
        ("it took 3 and was -.", Some(3.0)),
        ("4 runs, 5elapsed", Some(5.0)),
        ("done...7", Some(7.0)),
        ("12 ms (p95, x86_64)", Some(12.0)),
        ("real 0m1.25s", Some(1.25)),
        ("\u{1b}[32m42\u{1b}[0m\r\n", Some(42.0)),
        ("得点42", Some(42.0)),
        ("epoch 10 loss NaN", None),
        ("1e999", None),
        ("- . e", None),
        ("", None),
    ] {
        assert_eq!(Score::last_in(output).map(Score::get), number, "{output:?}");
    }
}

#[test]
fn only_a_confirmed_gain_that_passes_the_checks_is_kept() {
    let mut rig = Rig::scored(maximize());
    assert_eq!(rig.attempt("a", "cached it", &[12.0, 12.0], true), "a");
    assert_eq!(rig.attempt("b", "tied", &[12.0], true), "a");
    assert_eq!(rig.attempt("c", "", &[11.0], true), "a");
    rig.attempt("d", "", &[13.0, 13.0], true);
    assert_eq!(rig.attempt("e", "", &[20.0, f64::NAN], true), "d");
    assert_eq!(rig.attempt("f", "cheated", &[99.0, 99.0], false), "d");
    assert_eq!(rig.figures(), (Some(10.0), Some(13.0), Some(4), Some(99.0)));
    let prompt = rig.prompt();
    for words in ["best score is 13, from turn 4", "turn 2, scored 12", "tied", "1 failed"] {
        assert!(prompt.contains(words), "no {words:?} in {prompt}");
    }
    assert_eq!(rig.undone_turns(), [2, 3, 5, 6]);
}

#[test]
fn luck_on_unchanged_files_is_no_gain() {
    let mut rig = Rig::scored(maximize());
    rig.attempt("start", "", &[50.0], true);
    assert_eq!(rig.figures(), (Some(10.0), Some(10.0), Some(0), Some(50.0)));
}

#[test]
fn a_gain_below_the_least_counts_only_if_it_reaches_the_target() {
    let aim = Aim::new("bench", Direction::Minimize).with_target(Some(score(8.9)));
    let mut rig = Rig::scored(aim.with_min_gain(Some(Gain::Percent(score(10.0)))));
    assert_eq!(rig.attempt("a", "", &[9.1], true), "start");
    assert_eq!(rig.attempt("b", "", &[9.0, 9.0], true), "b");
    assert!(matches!(rig.state.task(), Some(Task::Turn(_))));
    assert_eq!(rig.attempt("c", "", &[8.9, 8.9], true), "c");
    assert!(matches!(rig.state.task(), Some(Task::Verify(_))));
}

#[test]
fn other_work_and_claims_of_completion_end_on_a_plateau() {
    let mut rig = Rig::scored(maximize());
    for tree in ["a", "b", "c"] {
        assert_eq!(rig.goal().status(), Status::Active);
        rig.act(|permit| Command::report_progress(permit, 3));
        rig.attempt(tree, "GOAL COMPLETE: good enough", &[9.0], true);
    }
    let goal = rig.view().goal.unwrap();
    assert_eq!(goal.pause_kind, Some(PauseKind::NoProgress));
    assert!(goal.last_reason.unwrap().contains("plateau"));
}

#[test]
fn a_turn_that_was_cut_short_is_taken_back_and_a_redo_reaches_it() {
    let mut rig = Rig::scored(maximize());
    rig.act(Command::hand_over_workspace);
    rig.pause();
    rig.record("half");
    assert_eq!(rig.restore(rig.goal().due_discard().unwrap().clone()), "start");
    assert_eq!(rig.goal().due_discard(), None);
    assert_eq!(rig.timeline().redo().unwrap().to().as_str(), "half");
}

#[test]
fn the_users_changes_are_scored_afresh_and_never_taken_back() {
    let mut rig = Rig::scored(maximize());
    rig.attempt("a", "", &[20.0, 20.0], true);
    assert!(Contest::before_turn(rig.goal()).is_none());
    rig.record("a edited");
    rig.baseline(&[15.0]);
    assert_eq!(rig.attempt("b", "", &[14.0], true), "a edited");
    assert_eq!(rig.figures(), (Some(10.0), Some(15.0), Some(1), Some(14.0)));

    rig.pause();
    rig.restore(rig.timeline().undo_to(0).unwrap());
    assert!(Contest::before_turn(rig.goal()).is_some());
}

#[test]
fn a_turn_that_holds_the_target_is_kept_though_it_gains_nothing() {
    let mut rig = Rig::scored(maximize().with_target(Some(score(20.0))));
    assert_eq!(rig.attempt("there", "", &[20.0, 20.0], true), "there");
    for (tree, scores, kept) in [("worse", &[19.0][..], "there"), ("mended", &[20.0; 2], "mended")]
    {
        rig.act(|permit| Command::give_verdict(permit, Verdict::reject("a conflict")));
        assert_eq!(rig.attempt(tree, "", scores, true), kept);
    }
}

/// A first run of `first`, and twelve more that lie 1 to either side of `mean`.
fn around(first: f64, mean: f64) -> Vec<f64> {
    [vec![first], [mean + 1.0, mean - 1.0].repeat(6)].concat()
}

#[test]
fn under_noise_the_mean_of_the_later_runs_counts_and_the_noise_is_shown() {
    let mut rig = Rig::aiming(maximize());
    rig.baseline(&around(3.0, 10.0));
    assert_eq!(rig.attempt("a", "", &around(30.0, 13.0), true), "a");
    let score = rig.view().goal.unwrap().score.unwrap();
    assert_eq!(score.to_string(), "best 13 (turn 1), noise ±1, baseline 10");
    assert!(rig.prompt().contains("vary by about ±1,"), "{}", rig.prompt());
    assert!(!Rig::scored(maximize()).prompt().contains("noisy"));

    let stored = serde_json::to_value(&rig.state).unwrap();
    assert_eq!(serde_json::from_value::<State>(stored).unwrap(), rig.state);
}

#[test]
fn a_lead_within_the_noise_loses_and_a_hopeless_one_loses_early() {
    let mut rig = Rig::aiming(maximize());
    rig.baseline(&around(8.0, 10.0));
    assert_eq!(rig.attempt("slight", "", &around(12.0, 10.9), true), "start");
    assert_eq!(rig.attempt("hopeless", "", &[10.3; 7], true), "start");
    assert!(rig.prompt().contains("(no clear gain when measured again)"), "{}", rig.prompt());
}

#[test]
fn a_lead_that_wins_at_the_first_try_is_too_little_after_many() {
    for (earlier_tries, kept) in [(0, "a"), (30, "start")] {
        let mut rig = Rig::aiming(maximize());
        rig.control(|goal| Command::set_rule(goal, Rule::NoProgressLimit(100)));
        rig.set_ceiling(Budget::Turns, 100);
        rig.baseline(&around(8.0, 10.0));
        for _ in 0..earlier_tries {
            rig.attempt("lucky once", "", &[11.0, 9.0], true);
        }
        assert_eq!(rig.attempt("a", "", &around(12.0, 11.5), true), kept);
    }
}

#[test]
fn noise_that_shows_late_has_the_best_measured_again() {
    let mut rig = Rig::scored(maximize());
    assert_eq!(rig.attempt("lucky", "", &[20.0, 9.0], true), "start");
    rig.baseline(&[f64::NAN]);
    assert_eq!(rig.figures().1, Some(10.0));
    rig.baseline(&around(10.0, 10.5));
    assert_eq!(rig.figures(), (Some(10.5), Some(10.5), Some(0), Some(10.5)));
    assert!(Contest::before_turn(rig.goal()).is_none());
}

#[test]
fn a_mean_that_is_past_the_target_by_less_than_the_noise_has_not_reached_it() {
    let mut rig = Rig::aiming(maximize().with_target(Some(score(20.0))));
    rig.baseline(&around(8.0, 10.0));
    assert_eq!(rig.attempt("barely", "", &around(21.0, 20.2), true), "barely");
    assert!(matches!(rig.state.task(), Some(Task::Turn(_))));
    assert_eq!(rig.attempt("clearly", "", &around(21.0, 21.3), true), "clearly");
    assert!(matches!(rig.state.task(), Some(Task::Verify(_))));
}

#[test]
fn scores_at_the_ends_of_the_range_leave_finite_figures() {
    let mut rig = Rig::aiming(maximize());
    rig.baseline(&[f64::MAX, f64::MIN, f64::MAX].repeat(5)[..13]);
    let score = rig.view().goal.unwrap().score.unwrap();
    assert!(score.best.unwrap().is_finite() && score.noise.unwrap().is_finite(), "{score}");
}

#[test]
fn after_an_undo_or_a_redo_the_best_is_credited_to_the_turn_that_made_it() {
    let mut rig = Rig::scored(maximize());
    rig.attempt("a", "", &[20.0, 20.0], true);
    rig.attempt("lost", "", &[15.0], true);
    rig.attempt("c", "", &[30.0, 30.0], true);
    let mut credit_after = |choose: fn(&Timeline) -> Restore, score: f64| {
        rig.pause();
        rig.restore(choose(&rig.timeline()));
        rig.resume();
        rig.baseline(&[score]);
        rig.figures().2
    };
    assert_eq!(credit_after(|timeline| timeline.undo().unwrap(), 20.0), Some(1));
    assert_eq!(credit_after(|timeline| timeline.redo().unwrap(), 30.0), Some(3));
    assert_eq!(credit_after(|timeline| timeline.undo_to(2).unwrap(), 15.0), Some(2));
    assert_eq!(credit_after(|timeline| timeline.undo_to(0).unwrap(), 10.0), Some(0));
}

#[test]
fn a_new_target_keeps_the_scores_and_a_new_measure_does_not() {
    let mut rig = Rig::scored(maximize());
    let with_target = maximize().with_target(Some(score(50.0)));
    rig.act(|permit| Command::set_aim(permit, Some(with_target.clone())));
    assert_eq!((rig.goal().aim(), rig.figures().1), (Some(&with_target), Some(10.0)));
    assert!(rig.prompt().contains("Higher is better"));
    rig.act(|permit| Command::set_aim(permit, Some(Aim::new("bench", Direction::Minimize))));
    assert_eq!(rig.figures(), (None, None, None, None));
    assert!(rig.prompt().contains("Lower is better"));
}

#[test]
fn neither_what_scoring_writes_nor_a_turn_that_is_taken_back_calls_for_a_new_baseline() {
    let mut rig = Rig::scored(maximize());
    rig.record("start, with a report");
    assert!(Contest::before_turn(rig.goal()).is_none());
    rig.attempt("a", "", &[9.0], true);
    assert!(Contest::before_turn(rig.goal()).is_none());
}

#[test]
fn only_turns_that_changed_something_are_told_as_lost() {
    let mut rig = Rig::scored(maximize());
    rig.attempt("start", "only looked", &[10.0], true);
    assert!(rig.prompt().contains("no new best score (no file changed)"), "{}", rig.prompt());
    assert!(!rig.prompt().contains("tried and lost"));
}

#[test]
fn a_start_that_has_no_score_is_a_baseline_that_any_score_beats() {
    let mut rig = Rig::running();
    rig.act(|permit| Command::set_aim(permit, Some(maximize())));
    rig.record("start");
    rig.contest(Contest::before_turn(rig.goal()).unwrap(), &[f64::NAN], true);
    assert!(Contest::before_turn(rig.goal()).is_none() && !rig.prompt().contains("tried and lost"));
    assert_eq!(rig.attempt("a", "", &[-5.0, -5.0], true), "a");
}

#[test]
fn a_start_that_reaches_the_target_is_verified_with_no_turn() {
    let rig = Rig::scored(maximize().with_target(Some(score(10.0))));
    assert!(rig.verification().reached_target().unwrap().contains("reaches the target of 10"));
}

#[test]
fn only_a_huge_or_tiny_score_is_written_with_an_exponent() {
    let written = [0.0, 0.25, 1e-9, -2e20].map(|value| score(value).to_string());
    assert_eq!(written, ["0", "0.25", "1e-9", "-2e20"]);
}

#[test]
fn what_a_verification_writes_calls_for_no_new_baseline() {
    let mut rig = Rig::scored(maximize().with_target(Some(score(20.0))));
    rig.attempt("there", "", &[20.0, 20.0], true);
    rig.record("there, with a report");
    rig.verdict(Verdict::reject("a conflict"));
    assert!(Contest::before_turn(rig.goal()).is_none());
}

#[test]
fn an_edit_made_while_a_lost_turn_was_scored_stays_in_reach() {
    let mut rig = Rig::scored(maximize());
    rig.act(Command::hand_over_workspace);
    rig.record("a");
    rig.contest(Contest::after_turn(rig.goal(), "").unwrap(), &[9.0], true);
    rig.record("a edited");
    let discard = rig.goal().due_discard().unwrap().clone();
    rig.send(Command::start_restore(rig.goal().id(), discard.clone()));
    rig.record("half restored, and edited");
    assert_eq!(rig.restore(discard), "start");
    assert_eq!(rig.timeline().undo_to(1).unwrap().to().as_str(), "a edited");
}
