//! The work that a file lists, whatever its shape, and which of it is left to do.

use std::collections::{BTreeMap, BTreeSet};

use goal_core::delivery::subject_line;
use goal_core::plan::{Flaw, Outline, TaskName, order};
use goal_core::text;
use goal_settings::Key;

use super::remark::{Remark, Shape};
use crate::home::Name;

const MAX_TASKS: usize = 5_000;

/// The most that a name takes of an item's words.
const NAME_BYTES: usize = 40;
/// Sets a task's own text apart from the context above it, which may have any headings.
pub const OWN_HEADING: &str = "## Your task: ";

#[derive(Debug)]
pub struct PlanFile {
    pub shape: Shape,
    /// The text that every task gets.
    pub context: String,
    /// The titles of the sections that are in the context.
    pub context_titles: Vec<String>,
    /// The commands that every task must pass, each with its line.
    pub checks: Vec<(usize, String)>,
    /// What is left to do.
    pub tasks: Vec<Entry>,
    /// Positions in `tasks`, in the order in which one job would take them.
    pub order: Vec<usize>,
    /// The work that the file says is done.
    pub finished: Vec<Entry>,
    /// All else that no task gets.
    pub passed_over: Vec<Remark>,
    pub warnings: Vec<Remark>,
}

/// One piece of work in a file.
#[derive(Debug)]
pub struct Entry {
    pub line: Option<usize>,
    pub name: Name,
    pub title: String,
    /// A heading, then the prose.
    pub text: String,
    /// Each with its line.
    pub(super) after: Vec<(Option<usize>, TaskName)>,
    pub options: Vec<(usize, Key, String)>,
    pub(super) standing: Standing,
    /// It comes after the open entry before it that is numbered too, unless it names others.
    pub(super) is_numbered: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Open,
    Done,
    /// Nobody waits for it. The words follow "it is".
    Dropped(String),
    /// It is not to be done now, and so neither is what depends on it. The words follow "it is".
    OnHold(String),
}

/// Gives each of a file's items a name of its own.
#[derive(Default)]
pub(super) struct Names(BTreeMap<String, usize>);

impl Names {
    pub fn for_words(&mut self, words: &str) -> Name {
        self.unused(Name::from_words(words, NAME_BYTES))
    }

    pub fn unused(&mut self, wanted: Option<Name>) -> Name {
        let wanted = wanted.map_or_else(|| "task".to_owned(), |name| name.to_string());
        let mut name = wanted.clone();
        while self.0.contains_key(&name.to_lowercase()) {
            let repeats = self.0.entry(wanted.to_lowercase()).or_default();
            *repeats += 1;
            name =
                format!("{}-{}", &wanted[..wanted.floor_char_boundary(NAME_BYTES)], *repeats + 1);
        }
        self.0.insert(name.to_lowercase(), 0);
        name.parse().unwrap_or_default()
    }
}

impl Entry {
    pub(super) fn new(line: Option<usize>, name: Name, title: &str, details: &str) -> Self {
        let whole_title = text::one_line(title, usize::MAX);
        Self {
            line,
            name,
            title: subject_line(title),
            text: format!("{OWN_HEADING}{whole_title}\n{}", text::plain(details)).trim_end().into(),
            after: Vec::new(),
            options: Vec::new(),
            standing: Standing::Open,
            is_numbered: false,
        }
    }

    pub fn outline(&self) -> Outline {
        let after = self.after.iter().map(|(_, name)| name.clone()).collect();
        Outline { name: self.task_name(), title: self.title.clone(), after, has_setup: false }
    }

    pub(super) fn task_name(&self) -> TaskName {
        self.name.as_str().into()
    }

    pub fn remark(&self, text: String) -> Remark {
        Remark { line: self.line, text }
    }
}

impl PlanFile {
    /// `tasks` are all the file's entries until [`finish`](Self::finish) has sorted them.
    pub(super) fn new(shape: Shape, tasks: Vec<Entry>) -> Self {
        Self {
            shape,
            context: String::new(),
            context_titles: Vec::new(),
            checks: Vec::new(),
            tasks,
            order: Vec::new(),
            finished: Vec::new(),
            passed_over: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// The heading at the top of the file, if it has one.
    pub fn title(&self) -> Option<&str> {
        let heading =
            self.context.lines().find(|line| !line.is_empty())?.strip_prefix("# ")?.trim();
        let labels = ["Plan:", "Implementation Plan:", "Tasks:"];
        Some(labels.iter().find_map(|label| heading.strip_prefix(label)).unwrap_or(heading).trim())
    }

    /// Leaves only what is to be done in `tasks`, and puts that in order.
    pub(super) fn finish(mut self) -> Result<Self, Remark> {
        self.chain_numbered();
        self.hold_dependents();
        let mut settled = BTreeSet::new();
        for entry in std::mem::take(&mut self.tasks) {
            if entry.standing != Standing::Open {
                settled.insert(entry.task_name());
            }
            match &entry.standing {
                Standing::Open => self.tasks.push(entry),
                Standing::Done => self.finished.push(entry),
                Standing::Dropped(why) | Standing::OnHold(why) => {
                    self.passed_over.push(entry.remark(format!("{}: it is {why}", entry.name)));
                }
            }
        }
        if let Some(extra) = self.tasks.get(MAX_TASKS) {
            return Err(extra.remark(format!("a plan may have up to {MAX_TASKS} tasks")));
        }
        for task in &mut self.tasks {
            task.after.retain(|(_, name)| !settled.contains(name));
        }
        let outlines: Vec<Outline> = self.tasks.iter().map(Entry::outline).collect();
        self.order = order(&outlines).map_err(|flaw| explain(flaw, &self.tasks))?;
        self.passed_over.sort_by_key(|remark| remark.line);
        Ok(self)
    }

    fn chain_numbered(&mut self) {
        let mut previous: Option<TaskName> = None;
        for task in
            self.tasks.iter_mut().filter(|it| it.is_numbered && it.standing == Standing::Open)
        {
            if task.after.is_empty() {
                task.after.extend(previous.map(|name| (task.line, name)));
            }
            previous = Some(task.task_name());
        }
    }

    fn hold_dependents(&mut self) {
        let mut dependents: BTreeMap<TaskName, Vec<usize>> = BTreeMap::new();
        for (position, task) in self.tasks.iter().enumerate() {
            for (_, name) in &task.after {
                dependents.entry(name.clone()).or_default().push(position);
            }
        }
        let held = self.tasks.iter().filter(|it| matches!(it.standing, Standing::OnHold(_)));
        let mut held: Vec<TaskName> = held.map(Entry::task_name).collect();
        while let Some(name) = held.pop() {
            for position in dependents.remove(&name).unwrap_or_default() {
                let task = &mut self.tasks[position];
                if task.standing == Standing::Open {
                    task.standing = Standing::OnHold(format!("waiting for {name}"));
                    held.push(task.task_name());
                }
            }
        }
    }
}

fn explain(flaw: Flaw, tasks: &[Entry]) -> Remark {
    let line_of = |task: &Entry, name: &str| {
        let named = task.after.iter().find(|(_, other)| other.as_str() == name);
        named.map_or(task.line, |(line, _)| *line)
    };
    match flaw {
        Flaw::Repeated(first, second) => {
            let Entry { name, line, .. } = &tasks[first];
            let other = line.map_or_else(|| "another task".to_owned(), |it| format!("line {it}"));
            tasks[second].remark(format!("the name `{name}` is repeated: {other} has it too"))
        }
        Flaw::Unknown(task, name) => Remark {
            line: line_of(&tasks[task], name.as_str()),
            text: format!(
                "unknown name: {} comes after `{name}`, and no task is called that",
                tasks[task].name
            ),
        },
        Flaw::Cycle(cycle) => {
            let round = cycle.iter().chain(&cycle[..1]);
            let names: Vec<String> = round.map(|task| tasks[*task].name.to_string()).collect();
            Remark {
                line: line_of(&tasks[cycle[0]], &names[1]),
                text: format!("these tasks are in a cycle: {}", names.join(" after ")),
            }
        }
    }
}
