//! Seeded plans on a simulated host, which is killed before every one of its steps in turn.

use std::collections::{BTreeMap, BTreeSet};

use goal_core::plan::{
    Check, Command, Event, Merge, Plan, Protection, Stage, Stop, StopCause, TaskName,
};
use goal_core::{Budget, GoalId, Timestamp, Tokens, TreeId};

use crate::plans::open;

const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
const SEEDS: u64 = 40;

struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % bound
    }
}

/// Only `plan` is lost in a crash.
struct World {
    plan: Plan,
    log: Vec<String>,
    /// The task of each commit. A commit's id is its number, from 1.
    branch: Vec<TaskName>,
    /// The tasks whose Goals are verified.
    complete: BTreeSet<TaskName>,
    tokens: BTreeMap<TaskName, u64>,
    open: Command,
    /// It stops whenever it runs.
    doomed: Option<&'static str>,
    dice: Dice,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut dice = Dice(seed);
        let mut earlier =
            |count| NAMES[..count].iter().copied().filter(|_| dice.below(4) == 0).collect();
        let after: Vec<Vec<&str>> = (0..NAMES.len()).map(&mut earlier).collect();
        let tasks: Vec<(&str, &[&str])> =
            NAMES.into_iter().zip(after.iter().map(Vec::as_slice)).rev().collect();
        let totals = [(Budget::Tokens, 5 + dice.below(10) as u64)];
        let open = open(&tasks, 1 + dice.below(4), &totals[..usize::from(seed.is_multiple_of(4))]);
        let doomed = NAMES.get(dice.below(2 * NAMES.len())).copied();
        let (plan, log, branch, complete, tokens) = Default::default();
        Self { plan, log, branch, complete, tokens, open, doomed, dice }
    }

    fn send(&mut self, command: Command) {
        let events = self.plan.handle(command, Timestamp::default());
        for event in &events {
            if let Event::Started { task } = event {
                let after = &self.plan.task(task).unwrap().outline.after;
                assert!(after.iter().all(|name| self.branch.contains(name)), "{task} began early");
                assert!(!self.branch.contains(task), "{task} ran again");
                let is_free = self.complete.contains(task);
                assert!(is_free || self.plan.spent_budget().is_none(), "{task} began past a total");
            }
        }
        let is_landing = |stage: &&Stage| matches!(stage, Stage::Merging | Stage::Approved(_));
        assert!(self.plan.tasks().iter().map(|task| &task.stage).filter(is_landing).count() <= 1);
        assert!(self.plan.terms().is_none_or(|terms| self.plan.busy() <= terms.jobs.get()));
        self.log.push(serde_json::to_string(&events).unwrap());
    }

    fn report_spend(&mut self, task: &TaskName) {
        let usage = Tokens::from_total(self.tokens.get(task).copied().unwrap_or(0)).into();
        self.send(Command::Spend { task: task.clone(), goal: GoalId::from_u128(1), usage });
    }

    /// One step of the landing of an approved task, as the world now is.
    fn settle(&mut self, task: TaskName, merge: &Merge) {
        if let Some(position) = self.branch.iter().position(|landed| *landed == task) {
            self.send(Command::Land {
                task,
                commit: (position + 1).to_string().as_str().into(),
                assurance: None,
            });
        } else if self.complete.contains(&task) {
            assert_eq!(
                merge.parent.as_str(),
                self.branch.len().to_string(),
                "{task} was checked on another commit"
            );
            self.branch.push(task);
        } else {
            self.send(Command::SendBack { task });
        }
    }

    /// What a new host does, one step for each call of `survives`.
    fn start(&mut self, survives: &mut impl FnMut() -> bool) -> Option<()> {
        let mut folded = Plan::default();
        let stored =
            self.log.iter().flat_map(|line| serde_json::from_str::<Vec<Event>>(line).unwrap());
        stored.for_each(|event| folded.apply(&event));
        assert_eq!(folded, self.plan);
        survives().then(|| self.send(Command::Close))?;
        for task in self.tokens.clone().keys() {
            survives().then(|| self.report_spend(task))?;
        }
        for task in self.complete.clone() {
            survives().then(|| self.send(Command::FindVerified { task }))?;
        }
        while let Some((task, merge)) =
            self.plan.approved().map(|(task, merge)| (task.to_owned(), merge.clone()))
        {
            survives().then(|| self.settle(task, &merge))?;
        }
        survives().then(|| self.send(Command::Close))?;
        survives().then(|| self.send(self.open.clone()))
    }

    fn step(&mut self) {
        let can_act = |stage: &Stage| stage.is_busy() && *stage != Stage::Queued;
        let busy: Vec<_> =
            self.plan.tasks().iter().filter(|task| can_act(&task.stage)).cloned().collect();
        assert!(!busy.is_empty(), "the plan is stuck");
        let chosen = &busy[self.dice.below(busy.len())];
        let task = chosen.outline.name.clone();
        let is_reported = self.plan.usage_of(&task).tokens().map(Tokens::total)
            == self.tokens.get(&task).copied();
        match (&chosen.stage, self.dice.below(4)) {
            (Stage::Running, _) if !is_reported => self.report_spend(&task),
            (Stage::Running, _) if self.complete.contains(&task) => {
                self.send(Command::AskToLand { task })
            }
            (Stage::Running, 0 | 1) => *self.tokens.entry(task).or_default() += 1,
            (Stage::Running, _) if self.doomed == Some(task.as_str()) => {
                self.send(Command::Stop {
                    task,
                    stop: Stop { cause: StopCause::Failed, reason: String::new() },
                });
            }
            (Stage::Running, _) => assert!(self.complete.insert(task)),
            (Stage::Merging, 0) => {
                self.complete.remove(&task);
                self.send(Command::SendBack { task });
            }
            (Stage::Merging, _) => {
                let checked = self.plan.checks().iter().map(|check| check.command.as_str());
                assert!(
                    checked.eq(self.branch.iter().map(TaskName::as_str)),
                    "{task} is not checked against all that has landed"
                );
                let checks = vec![Check { command: task.to_string(), ..Check::default() }];
                let parent = self.branch.len().to_string().as_str().into();
                let merge = Merge {
                    goal: GoalId::from_u128(1),
                    parent,
                    tree: TreeId::new(""),
                    checks,
                    protection: Protection::default(),
                };
                self.send(Command::Approve { task, merge });
            }

            (Stage::Approved(merge), _) => self.settle(task, merge),
            (stage, _) => panic!("{task} is {stage:?}"),
        }
    }

    /// Returns how many steps it took.
    fn run(&mut self, crashes: &[usize]) -> usize {
        let mut steps = 0;
        let mut survives = || {
            steps += 1;
            !crashes.contains(&steps)
        };
        'host: loop {
            if self.start(&mut survives).is_none() {
                continue;
            }
            while !self.plan.is_over() {
                if !survives() {
                    continue 'host;
                }
                self.step();
            }
            return steps;
        }
    }

    fn assert_whole(&self) {
        assert_eq!(self.plan.used(Budget::Tokens), self.tokens.values().sum::<u64>());
        assert_eq!(self.branch.iter().cloned().collect::<BTreeSet<_>>(), self.complete);
        assert_eq!(self.branch.len(), self.complete.len());
        for task in self.plan.tasks() {
            let name = &task.outline.name;
            assert_eq!(task.stage.has_landed(), self.branch.contains(name));
            let is_excused = self.doomed == Some(name.as_str())
                || self.plan.awaited_by(task).next().is_some()
                || self.plan.spent_budget().is_some();
            assert!(task.stage.has_landed() || is_excused, "{name} never landed");
        }
    }
}

#[test]
fn no_crash_loses_a_task_repeats_one_or_lands_one_unchecked() {
    let mut crashes = 0;
    for seed in 0..SEEDS {
        for step in 1..=World::new(seed).run(&[]) {
            // The second crash falls into the recovery from the first, or soon after it.
            let mut world = World::new(seed);
            world.run(&[step, step + 1 + (step + seed as usize) % 12]);
            world.assert_whole();
            crashes += 1;
        }
    }
    assert!(crashes > 1_000, "only {crashes} schedules ran");
}
