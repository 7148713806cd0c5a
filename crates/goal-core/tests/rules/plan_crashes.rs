//! Seeded plans on a simulated host, which is killed before every one of its steps in turn.

use std::collections::{BTreeMap, BTreeSet};

use goal_core::plan::{
    Check, Chore, Command, Conflict, Event, Merge, Plan, Protection, Stage, Stop, StopCause,
    Submission, TaskName, Trial, TrialResult, Wish,
};
use goal_core::{Budget, CommitId, GoalId, Timestamp, Tokens, TreeId};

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
    /// Every commit that was made, as the tasks that it and its ancestors are of. Its id is its position.
    commits: Vec<Vec<TaskName>>,
    /// The commits whose trials have passed.
    checked: BTreeSet<usize>,
    /// The commit that the branch is at.
    tip: usize,
    /// A task that the user rejects once it has landed.
    unwanted: Option<TaskName>,
    /// The tasks whose Goals are verified.
    complete: BTreeSet<TaskName>,
    tokens: BTreeMap<TaskName, u64>,
    open: [Command; 2],
    /// It stops whenever it runs.
    doomed: Option<&'static str>,
    dice: Dice,
}

fn position(commit: &CommitId) -> usize {
    commit.as_str().parse().unwrap()
}

fn rejection_of(task: &TaskName) -> TaskName {
    format!("reject-{task}-1").as_str().into()
}

fn is_rejection(task: &TaskName) -> bool {
    task.as_str().starts_with("reject")
}

/// Each task of the file has one check, of its own name.
fn checks_of(task: &TaskName) -> Vec<Check> {
    Vec::from_iter(
        (!is_rejection(task)).then(|| Check { command: task.to_string(), ..Check::default() }),
    )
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
        let unwanted = NAMES.get(dice.below(2 * NAMES.len())).map(|name| TaskName::from(*name));
        Self {
            plan: Plan::default(),
            log: Vec::new(),
            commits: vec![Vec::new()],
            checked: BTreeSet::new(),
            tip: 0,
            unwanted,
            complete: BTreeSet::new(),
            tokens: BTreeMap::new(),
            open,
            doomed,
            dice,
        }
    }

    fn branch(&self) -> &[TaskName] {
        &self.commits[self.tip]
    }

    fn send(&mut self, command: Command) {
        let events = self.plan.handle(command, Timestamp::default());
        for event in &events {
            if let Event::Started { task, .. } = event {
                let after = &self.plan.task(task).unwrap().outline.after;
                assert!(
                    after.iter().all(|name| self.branch().contains(name)),
                    "{task} began early"
                );
                assert!(!self.branch().contains(task), "{task} ran again");
                let is_free = self.complete.contains(task) || is_rejection(task);
                assert!(is_free || self.plan.spent_budget().is_none(), "{task} began past a total");
            }
        }
        let busy = self.plan.tasks().iter().filter(|task| task.stage.is_busy());
        let slots: BTreeSet<_> =
            busy.clone().filter_map(|task| self.plan.slot(&task.outline.name)).collect();
        assert_eq!(slots.len(), self.plan.busy());
        assert!(busy.filter(|task| matches!(task.stage, Stage::Approved(_))).count() <= 1);
        assert!(self.plan.terms().is_none_or(|terms| self.plan.busy() <= terms.jobs.get()));
        self.log.push(serde_json::to_string(&events).unwrap());
    }

    fn report_spend(&mut self, task: &TaskName) {
        let usage = Tokens::from_total(self.tokens.get(task).copied().unwrap_or(0)).into();
        self.send(Command::Spend { task: task.clone(), goal: GoalId::from_u128(1), usage });
    }

    /// One step of the landing of an approved task, as the world now is.
    fn settle(&mut self, task: TaskName, merge: &Merge) {
        let id = self.plan.trial(&task).unwrap().commit.clone().unwrap();
        let commit = position(&id);
        if self.tip == commit {
            self.send(Command::Land { task, commit: id, assurance: None });
        } else {
            assert_eq!(position(&merge.parent), self.tip, "{task} was checked on another commit");
            assert!(self.checked.contains(&commit), "{task} was not checked as it lands");
            self.tip = commit;
        }
    }

    /// One step of a trial: making its commit, or ending it.
    fn try_out(&mut self, task: TaskName, trial: &Trial) {
        let parent = trial.onto.as_ref().map_or(self.tip, position);
        let number = trial.number;
        let result = match (&trial.commit, self.dice.below(8)) {
            (None, 0) => {
                TrialResult::Conflict(Conflict { files: vec!["shared".into()], with: Vec::new() })
            }
            (None, _) => {
                self.commits
                    .push([&self.commits[parent][..], std::slice::from_ref(&task)].concat());
                let commit = (self.commits.len() - 1).to_string().as_str().into();
                return self.send(Command::Build { task, trial: number, commit });
            }
            (Some(_), 0) => TrialResult::Failed,
            (Some(_), 1) => TrialResult::InDoubt,
            (Some(commit), _) => {
                let tasks = &self.commits[position(commit)];
                let is_guarding = |other: &&TaskName| {
                    !is_rejection(other) && **other != task && !tasks.contains(&rejection_of(other))
                };
                let due: BTreeSet<String> =
                    tasks.iter().filter(is_guarding).map(ToString::to_string).collect();
                let run =
                    self.plan.guards_for(&task).checks().into_iter().map(|check| check.command);
                assert_eq!(
                    run.collect::<BTreeSet<_>>(),
                    due,
                    "{task} is not checked against all before it"
                );
                self.checked.insert(position(commit));
                TrialResult::Passed(Merge {
                    goal: None,
                    parent: parent.to_string().as_str().into(),
                    tree: TreeId::new(""),
                    checks: checks_of(&task),
                    protection: Protection::default(),
                    own: Vec::new(),
                })
            }
        };
        self.send(Command::Report { task, trial: number, result });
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
        survives().then(|| self.open.clone().into_iter().for_each(|command| self.send(command)))
    }

    fn step(&mut self) {
        if let Some(task) = self.unwanted.clone().filter(|task| self.branch().contains(task)) {
            self.send(Command::Ask(Wish::Chore(Chore::Reject {
                tasks: vec![task],
                shared: Vec::new(),
            })));
        }
        let can_act = |task: &&goal_core::plan::Task| match task.stage {
            Stage::Merging => self.plan.trial(&task.outline.name).unwrap().result.is_none(),
            Stage::Running | Stage::Approved(_) => true,
            _ => false,
        };
        let busy: Vec<_> = self.plan.tasks().iter().filter(can_act).cloned().collect();
        assert!(!busy.is_empty(), "the plan is stuck");
        let chosen = &busy[self.dice.below(busy.len())];
        let task = chosen.outline.name.clone();
        let is_reported = self.plan.usage_of(&task).tokens().map(Tokens::total)
            == self.tokens.get(&task).copied();
        match (&chosen.stage, self.dice.below(4)) {
            (Stage::Running, _) if !is_reported => self.report_spend(&task),
            (Stage::Running, _) if self.complete.contains(&task) => {
                let files = vec![if self.dice.below(2) == 0 {
                    "shared".to_owned()
                } else {
                    task.to_string()
                }];
                let submission =
                    Submission { checks: checks_of(&task), files, ..Submission::default() };
                self.send(Command::AskToLand { task, submission });
            }
            (Stage::Running, 0 | 1) => *self.tokens.entry(task).or_default() += 1,
            (Stage::Running, _) if self.doomed == Some(task.as_str()) => {
                self.send(Command::Stop {
                    task,
                    stop: Stop { cause: StopCause::Failed, reason: String::new() },
                });
            }
            (Stage::Running, _) => assert!(self.complete.insert(task)),
            (Stage::Merging, _) => {
                let trial = self.plan.trial(&task).unwrap().clone();
                self.try_out(task, &trial);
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
        let is_held_up = |name: &&TaskName| {
            !self.branch().contains(name)
                && self.plan.awaited_by(self.plan.task(name).unwrap()).next().is_some()
        };
        let due: Vec<&TaskName> = self.complete.iter().filter(|name| !is_held_up(name)).collect();
        let mut landed: Vec<&TaskName> = self.branch().iter().collect();
        landed.sort();
        assert_eq!(landed, due);
        for task in self.plan.tasks() {
            let name = &task.outline.name;
            assert_eq!(task.stage.is_settled(), self.branch().contains(name));
            assert_eq!(task.stage == Stage::Rejected, self.branch().contains(&rejection_of(name)));
            let is_excused = self.doomed == Some(name.as_str())
                || self.plan.awaited_by(task).next().is_some()
                || self.plan.spent_budget().is_some();
            assert!(task.stage.is_settled() || is_excused, "{name} never landed");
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
