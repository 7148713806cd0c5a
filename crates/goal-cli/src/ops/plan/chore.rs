//! What git alone makes of a rejection or an update, and how that lands.

use goal_core::delivery::{Candidate, Note};
use goal_core::plan::{Chore, Plan, TaskName};
use goal_core::{CommitId, Goal, text};
use goal_journal::Store;

use super::assignment::Assignment;
use super::landing::Landing;
use crate::engine::{Objection, Work};
use crate::error::{Error, Result};
use crate::ops::record::note;
use crate::workspace::worktree::{Merged, Tip};

const REASON_CHARS: usize = 300;

pub struct ChoreRun<'a> {
    pub chore: &'a Chore,
    pub assignment: &'a Assignment,
    pub landing: &'a Landing<'a>,
}

impl ChoreRun<'_> {
    /// The files of `tip` with the chore done, which may leave conflicts.
    pub fn by_git(&self, tip: &Tip) -> Result<Merged> {
        let repository = &self.landing.worktree.repository;
        match self.chore {
            Chore::Update { branch, commit } => repository.merge_branch(tip, (commit, branch)),
            Chore::Reject { .. } => {
                repository.replay(tip, &repository.reversal_of(&self.rejected_commits())?)
            }
        }
    }

    /// The commits that it takes back, in the order in which they landed.
    fn rejected_commits(&self) -> Vec<CommitId> {
        let Chore::Reject { tasks, .. } = self.chore else { return Vec::new() };
        self.landing.book.read(|plan| plan.commits_of(tasks))
    }

    /// The work that git has done alone.
    pub fn work_of_git(&self, by_git: Merged) -> Work {
        let candidate = Candidate { base: by_git.onto.clone(), tree: by_git.tree.clone() };
        self.work(candidate, by_git, Note::default())
    }

    /// The work that the agent of `goal` has finished. The inner error is why it cannot land.
    pub fn work_of_agent(
        &self,
        store: &Store,
        goal: &Goal,
        candidate: &Candidate,
    ) -> Result<Result<Work, String>> {
        let repository = &self.landing.worktree.repository;
        if let Chore::Update { branch, commit } = self.chore
            && !repository.has_merged(candidate, commit)?
        {
            return Ok(Err(format!(
                "Your files have none of the changes of {branch} any more. Put those back."
            )));
        }
        let by_git = self.by_git(&repository.as_tip(&candidate.base)?)?;
        if let Some(file) = self.file_with_rejected_work(candidate, &by_git)? {
            return Ok(Err(format!(
                "{file} still has every line of the rejected work. Take that work out."
            )));
        }
        let mut work = self.work(candidate.clone(), by_git, note::of(store, goal));
        work.goal = Some(goal.clone());
        Ok(Ok(work))
    }

    /// A file that was in conflict, and in which `candidate` keeps all that a rejected commit added.
    fn file_with_rejected_work(
        &self,
        candidate: &Candidate,
        by_git: &Merged,
    ) -> Result<Option<String>> {
        let repository = &self.landing.worktree.repository;
        for commit in self.rejected_commits() {
            let change = repository.change_of(&commit)?;
            for file in by_git.conflict.iter().flat_map(|conflict| &conflict.files) {
                if repository.keeps_additions(&candidate.tree, &change, file)? {
                    return Ok(Some(file.clone()));
                }
            }
        }
        Ok(None)
    }

    fn work(&self, candidate: Candidate, by_git: Merged, note: Note) -> Work {
        let reverts =
            self.rejected_commits().into_iter().map(|it| format!("This reverts commit {it}."));
        let paragraphs = [reverts.collect::<Vec<_>>().join("\n"), note.body];
        let note = Note { subject: None, body: paragraphs.join("\n\n").trim().to_owned() };
        let has_checks = self
            .landing
            .book
            .read(|plan| !plan.guards_once_landed(self.landing.task).checks().is_empty());
        let evidence = if has_checks {
            "Verified: the checks of every task on the branch pass."
        } else {
            "Unverified: no task on the branch has a check."
        };
        let mut work =
            Work::of_chore(candidate, by_git, note.message(&self.assignment.subject, evidence));
        if let Chore::Update { commit, .. } = self.chore {
            work.merges.push(commit.clone());
        }
        work
    }

    /// Fails if no agent should be asked to resolve the conflicts of `by_git`: a task that depends
    /// on a rejected one has built on those lines.
    pub fn require_resolvable(&self, by_git: &Merged) -> Result {
        let (Chore::Reject { tasks, .. }, Some(conflict)) = (self.chore, &by_git.conflict) else {
            return Ok(());
        };
        let Some(first) = self.rejected_commits().into_iter().next() else { return Ok(()) };
        let mut with = self.landing.describe(conflict.files.clone(), &first, &by_git.onto).with;
        let is_dependent = |plan: &Plan, name: &TaskName| {
            plan.dependents(tasks).iter().any(|it| it.outline.name == *name)
        };
        with.retain(|name| self.landing.book.read(|plan| is_dependent(plan, name)));
        if with.is_empty() {
            return Ok(());
        }
        let files = text::one_line(&conflict.files.join(", "), REASON_CHARS);
        Err(self.refusal(tasks, &with, &format!("later work builds on it in {files}")))
    }

    /// The objective of the agent that takes over after `objection`. A rejection has none, since
    /// an agent could only make the checks pass by writing the rejected work again.
    pub fn objective_after(&self, objection: &Objection) -> Result<String> {
        let Chore::Reject { tasks, .. } = self.chore else {
            let why = text::fenced("feedback", objection.verdict.reason());
            return Ok(format!(
                "{}\n\nAs git merged them, the files do not pass:\n{why}",
                self.assignment.objective
            ));
        };
        let Some(run) = &objection.failed else {
            return Err(self.refusal(
                tasks,
                &[],
                &text::one_line(objection.verdict.reason(), REASON_CHARS),
            ));
        };
        let needing =
            self.landing.book.read(|plan| self.needing(plan, tasks, run.check().command()));
        let check = if run.check().is_hidden() {
            "a hidden check".to_owned()
        } else {
            format!("`{}`", text::one_line(run.check().command(), REASON_CHARS))
        };
        Err(self.refusal(tasks, &needing, &format!("{check} fails without it")))
    }

    /// The tasks that seem to need the rejected `tasks`, given that the check `command` fails without them.
    fn needing(&self, plan: &Plan, tasks: &[TaskName], command: &str) -> Vec<TaskName> {
        let guards = plan.guards_once_landed(self.landing.task);
        let mut owners = guards.owners(command);
        // A check that many share does not tell whose work has broken.
        if owners.len() > 1 {
            let dependents = plan.dependents(tasks);
            owners.retain(|owner| dependents.iter().any(|it| it.outline.name == **owner));
        }
        owners.into_iter().cloned().collect()
    }

    fn refusal(&self, tasks: &[TaskName], others: &[TaskName], why: &str) -> Error {
        let listed = |names: &[TaskName], gap| {
            names.iter().map(TaskName::as_str).collect::<Vec<_>>().join(gap)
        };
        let context = self.landing.context.named(None);
        let whose =
            if others.is_empty() { String::new() } else { format!(" ({})", listed(others, ", ")) };
        let first = tasks.first().map_or("TASK", TaskName::as_str);
        let revise = format!(
            "ask for changes with `{}`",
            context.command(&format!("plan revise {first} \"COMMENTS\""))
        );
        let all =
            context.command(&format!("plan reject {}", listed(&[tasks, others].concat(), " ")));
        Error::refused(format!("{} stays on the branch, since {why}{whose}", listed(tasks, ", ")))
            .hint(if others.is_empty() {
                revise
            } else {
                format!("reject them together with `{all}`, or {revise}")
            })
    }
}
