//! Seeded simulations of Goals whose score is noisy. `--nocapture` prints the figures.

use std::f64::consts::TAU;

use goal_core::{Aim, Command, Contest, ContestStep, Direction, Score, Task};

use crate::rig::Rig;
use crate::scoring::score;

const GOALS: u64 = 200;

/// SplitMix64.
struct Dice(u64);

impl Dice {
    /// Above 0, and at most 1.
    fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (((mixed ^ (mixed >> 31)) >> 11) + 1) as f64 / (1u64 << 53) as f64
    }

    fn normal(&mut self) -> f64 {
        (-2.0 * self.uniform().ln()).sqrt() * (TAU * self.uniform()).cos()
    }
}

/// What one run prints for a state with this true score.
type Noise = fn(&mut Dice, f64) -> f64;

fn uniform(dice: &mut Dice, truth: f64) -> f64 {
    truth * (0.95 + 0.1 * dice.uniform())
}

fn normal(dice: &mut Dice, truth: f64) -> f64 {
    truth * (1.0 + 0.05 * dice.normal())
}

/// A run is only ever slowed: by 5% on average, and now and then by far more.
fn delays(dice: &mut Dice, truth: f64) -> f64 {
    truth * (1.0 - 0.05 * dice.uniform().ln())
}

struct Simulation {
    rig: Rig,
    dice: Dice,
    noise: Noise,
    /// The true score of the state that is kept.
    truth: f64,
    runs: u64,
}

impl Simulation {
    fn new(aim: Aim, noise: Noise, truth: f64, seed: u64) -> Self {
        let mut simulation =
            Self { rig: Rig::aiming(aim), dice: Dice(seed), noise, truth, runs: 0 };
        simulation.measure_the_best();
        simulation
    }

    /// A copy that goes on by itself, with other luck.
    fn fork(&self) -> Self {
        let rig = Rig { state: self.rig.state.clone(), history: Vec::new(), now: self.rig.now };
        Self { rig, dice: Dice(!self.dice.0), ..*self }
    }

    fn measure_the_best(&mut self) {
        if let Some(contest) = Contest::before_turn(self.rig.goal()) {
            self.hold(contest, self.truth);
        }
    }

    fn hold(&mut self, mut contest: Contest, truth: f64) {
        let runs_before = self.runs;
        loop {
            match contest.step() {
                ContestStep::Measure(_) => {
                    self.runs += 1;
                    contest.measured(Ok(score((self.noise)(&mut self.dice, truth))));
                }
                ContestStep::Check => contest.checked(None),
                ContestStep::Conclude(result) => {
                    self.rig.act(|permit| Command::score(permit, result));
                    break;
                }
                step => panic!("{step:?}"),
            }
        }
        assert!(self.runs - runs_before <= 13);
    }

    /// Whether an edit with this true score is kept. The turn never ends, so no limit stops the Goal.
    fn keeps(&mut self, truth: f64) -> bool {
        self.measure_the_best();
        self.rig.act(Command::hand_over_workspace);
        self.rig.record(&format!("edit after {} runs", self.runs));
        self.hold(Contest::after_turn(self.rig.goal(), "").unwrap(), truth);
        let Some(discard) = self.rig.goal().due_discard().cloned() else {
            self.truth = truth;
            return true;
        };
        self.rig.restore(discard);
        false
    }
}

/// At most `most_lucky` Goals in 100 keep any of 100 edits that do nothing. At least 95 keep a gain
/// of 20%, whether it is their first try, their tenth or their hundredth.
fn assert_holds(direction: Direction, noise: Noise, start: f64, most_lucky: u64) {
    let better = start * if direction == Direction::Maximize { 1.2 } else { 0.8 };
    let mut lucky = [0; 3];
    let mut kept = [0; 3];
    let mut runs = 0;
    for seed in 0..GOALS {
        let mut simulation = Simulation::new(Aim::new("bench", direction), noise, start, seed);
        let mut was_lucky = false;
        for number in 1..=100 {
            let mark = [1, 10, 100].iter().position(|mark| *mark == number);
            if let Some(mark) = mark {
                kept[mark] += u64::from(simulation.fork().keeps(better));
            }
            was_lucky |= simulation.keeps(start);
            if let Some(mark) = mark {
                lucky[mark] += u64::from(was_lucky);
            }
        }
        runs += simulation.runs;
    }
    let figures = format!(
        "{direction:?} from {start}, of {GOALS} Goals, at 1, 10 and 100 tries: {lucky:?} were \
         lucky, and {kept:?} kept the gain; {} runs a Goal",
        runs / GOALS
    );
    println!("{figures}");
    assert!(lucky[2] * 100 <= most_lucky * GOALS, "{figures}");
    assert!(kept.iter().all(|kept| kept * 100 >= 95 * GOALS), "{figures}");
}

#[test]
fn uniform_noise_wins_nothing_and_hides_no_gain() {
    assert_holds(Direction::Minimize, uniform, 100.0, 5);
}

#[test]
fn normal_noise_wins_nothing_and_hides_no_gain() {
    assert_holds(Direction::Maximize, normal, 100.0, 5);
}

#[test]
fn delays_win_nothing_and_hide_no_gain() {
    assert_holds(Direction::Minimize, delays, 100.0, 5);
}

#[test]
fn noise_in_whole_numbers_wins_nothing_and_hides_no_gain() {
    assert_holds(Direction::Maximize, |dice, truth| normal(dice, truth).round(), 100.0, 5);
}

/// The runs give 19, 20 or 21. In 9 Goals of 100, two agree on the start and two on a better score.
/// A true gain with no noise looks the same, and may cost no further run.
#[test]
fn noise_of_a_single_step_wins_only_where_it_looks_like_none() {
    assert_holds(Direction::Minimize, |dice, truth| uniform(dice, truth).round(), 20.0, 9 + 5);
}

#[test]
fn a_target_just_out_of_reach_is_not_reached_by_luck() {
    let aim = Aim::new("bench", Direction::Maximize).with_target(Score::new(101.0));
    let is_reached = |seed: &u64| {
        let mut simulation = Simulation::new(aim.clone(), normal, 100.0, *seed);
        for _ in 0..30 {
            if matches!(simulation.rig.state.task(), Some(Task::Verify(_))) {
                return true;
            }
            if simulation.keeps(100.0) {
                simulation.rig.finish("", 1);
            }
        }
        false
    };
    let reached = (0..GOALS).filter(is_reached).count() as u64;
    println!("{reached} of {GOALS} Goals reached the target by luck");
    assert!(reached * 100 <= 2 * GOALS, "{reached} of {GOALS}");
}

#[test]
fn a_score_with_no_noise_costs_one_run_for_a_loss_two_for_a_win_and_two_at_the_start() {
    let aim = Aim::new("bench", Direction::Maximize);
    let mut simulation = Simulation::new(aim, |_, truth| truth, 100.0, 0);
    let kept = [100.0, 99.0, 100.001, 50.0, 120.0].map(|truth| simulation.keeps(truth));
    assert_eq!(kept, [false, false, true, false, true]);
    assert_eq!(simulation.runs, 2 + 3 + 2 * 2);
}
