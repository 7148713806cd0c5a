//! What a plan is asked to do: its file's tasks, each with the settings that it would run under.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use goal_core::Grant;
use goal_core::limits::MAX_OBJECTIVE_BYTES;
use goal_core::plan::{Outline, Plan, TaskName, Terms};
use goal_journal::Mask;
use goal_settings::plan::{Objection, admit, typed, with_hard_ceilings};
use goal_settings::{Key, Layer, Settings};

use super::find::{never_begun, other_file, place_of_file};
use crate::engine::{Config, checks};
use crate::error::{Error, OrLog, Result};
use crate::home::{Name, PlanPlace};
use crate::ops::configure::naming_agent_on_path;
use crate::ops::context::Context;
use crate::plan::file::{self, Entry, PlanFile, Remark, Shape};
use crate::plan::log;

/// What was typed. The rest stays as in the plan's last run.
#[derive(Clone, Default)]
pub struct Options {
    pub flags: Layer,
    pub jobs: Option<NonZeroUsize>,
    pub totals: Vec<Grant>,
    /// Forget that run, and what has landed.
    pub replace: bool,
}

pub struct Request {
    pub place: PlanPlace,
    pub file: PathBuf,
    pub reading: Reading,
    pub terms: Terms,
    /// The defaults of every task.
    pub settings: Settings,
    pub opening: String,
    pub tasks: Vec<TaskSpec>,
    /// The tasks that have run, and that the file has since marked as done.
    retired: Vec<TaskSpec>,
    /// Positions in `tasks`, in the order in which one job would take them.
    pub order: Vec<usize>,
    /// The plan as its last run left it.
    pub earlier: Plan,
    pub replace: bool,
    /// When the file was last written before it was read. `None` if it could not be read.
    pub written: Option<SystemTime>,
}

/// How the file was read, beside its tasks.
pub struct Reading {
    pub shape: Shape,
    /// The titles of the sections that every task gets.
    pub context: Vec<String>,
    /// The titles of the work that the file says is done.
    pub finished: Vec<String>,
    pub passed_over: Vec<Remark>,
}

pub struct TaskSpec {
    pub name: Name,
    pub outline: Outline,
    pub settings: Settings,
    /// Its own part of its objective.
    pub text: String,
}

impl Reading {
    /// Whether the file holds anything but a section for each task.
    pub fn is_worth_telling(&self) -> bool {
        self.shape != Shape::Sections || !self.context.is_empty() || !self.finished.is_empty()
    }
}

impl Request {
    /// Every task is held to the hidden checks of those that land before it.
    pub fn keep_hidden_checks(&self, config: &mut Config) {
        let all = self.tasks.iter().flat_map(|task| task.settings.hidden_checks());
        config.other_hidden_checks = all.cloned().collect();
        if !config.other_hidden_checks.is_empty() {
            config.private.push(self.file.clone());
        }
    }

    /// Nothing is changed or started.
    pub fn read(
        context: &Context,
        workspace: &Path,
        file: &Path,
        options: Options,
    ) -> Result<Self> {
        let written = last_written(file);
        let text = file::read(file)?;
        let place = place_of_file(&context.home, workspace, file)?;
        let earlier = if options.replace { Plan::default() } else { log::read(&place)? };
        let mut settings = defaults(context, workspace, earlier.terms(), &options.flags)?;
        context
            .secrets(&context.home.place(workspace, &Name::default()))
            .take_out_of(&mut settings)?;
        let terms = terms((&place, file), &settings, earlier.terms(), &options)?;
        let request = Self::of_text(context, (place, file, &text), (terms, settings), earlier)?;
        Ok(Self { written, replace: options.replace, ..request })
    }

    /// The plan in `text`, which was read from `file`, with `settings` as the defaults of every task.
    pub fn of_text(
        context: &Context,
        (place, file, text): (PlanPlace, &Path, &str),
        (mut terms, settings): (Terms, Settings),
        earlier: Plan,
    ) -> Result<Self> {
        let parsed = parse(text, &earlier).map_err(|remark| Error::usage(remark.in_file(file)))?;
        parsed.warnings.iter().map(|remark| remark.in_file(file)).for_each(context.warn);
        let secrets = context.secrets(&context.home.place(&place.workspace, &Name::default()));
        terms.title = parsed.title().map(|title| secrets.masked(title).into_owned());
        let settings =
            if terms.totals.is_empty() { settings } else { with_hard_ceilings(settings) };

        let specify = |entry: &Entry| {
            let warn = |remark: Remark| (context.warn)(remark.in_file(file));
            let mut own = settings_of(entry, &parsed, &settings, warn)
                .map_err(|it| Error::usage(it.in_file(file)))?;
            secrets.take_out_of(&mut own)?;
            let mut outline = Outline { has_setup: own.setup().is_some(), ..entry.outline() };
            secrets.mask(&mut outline.title);
            let text = secrets.masked(&entry.text).into_owned();
            Ok(TaskSpec { outline, name: entry.name.clone(), settings: own, text })
        };
        let tasks = parsed.tasks.iter().map(specify).collect::<Result<_>>()?;
        let retired =
            parsed.finished.iter().filter(|it| earlier.task(&it.name.as_str().into()).is_some());
        let retired = retired.map(specify).collect::<Result<_>>()?;
        let finished = parsed.finished.iter().map(|it| secrets.masked(&it.title).into_owned());
        Ok(Self {
            place,
            file: file.to_owned(),
            reading: Reading {
                shape: parsed.shape,
                context: parsed.context_titles,
                finished: finished.collect(),
                passed_over: parsed.passed_over,
            },
            terms,
            settings,
            opening: secrets.masked(&parsed.context).into_owned(),
            tasks,
            retired,
            written: None,
            order: parsed.order,
            earlier,
            replace: false,
        })
    }

    /// The plan at `place` as it last ran, for a wish of the user's. If its file cannot be read, it
    /// has no task to start, and chores can still be done.
    pub fn for_review(context: &Context, place: &PlanPlace) -> Result<Self> {
        let earlier = log::read(place)?;
        let terms = earlier.terms().cloned().ok_or_else(|| never_begun(place))?;
        let file = PathBuf::from(&terms.file);
        let quiet = context.without_warnings();
        let read = Self::read(&quiet, &place.workspace, &file, Options::default());
        if let Some(request) = read.or_log("read the plan's file").filter(|it| it.place == *place) {
            return Ok(request);
        }
        let settings = defaults(context, &place.workspace, Some(&terms), &Layer::new())?;
        Ok(Self {
            place: place.clone(),
            file,
            reading: Reading {
                shape: Shape::Sections,
                context: Vec::new(),
                finished: Vec::new(),
                passed_over: Vec::new(),
            },
            settings: if terms.totals.is_empty() { settings } else { with_hard_ceilings(settings) },
            terms,
            opening: String::new(),
            tasks: Vec::new(),
            retired: Vec::new(),
            order: Vec::new(),
            earlier,
            replace: false,
            written: None,
        })
    }

    pub fn outlines(&self) -> Vec<Outline> {
        self.tasks.iter().map(|task| task.outline.clone()).collect()
    }

    /// The commands that the file gives to those tasks on the branch of `plan` that are not `leaving`.
    pub fn checks_that_stay(&self, plan: &Plan, leaving: &[TaskName]) -> Vec<String> {
        let staying = plan
            .tasks()
            .iter()
            .filter(|it| it.is_on_branch() && !leaving.contains(&it.outline.name));
        let settings = staying.filter_map(|it| Some(&self.task(&it.outline.name)?.settings));
        let commands: BTreeSet<String> =
            settings.flat_map(checks::all).map(|it| it.command().to_owned()).collect();
        // The others stay anyway, since the log names an owner of theirs.
        let has_no_other_owner =
            |command: &String| plan.guards().owners(command).iter().all(|it| leaving.contains(it));
        commands.into_iter().filter(has_no_other_owner).collect()
    }

    pub fn task(&self, name: &TaskName) -> Option<&TaskSpec> {
        self.tasks.iter().chain(&self.retired).find(|task| task.outline.name == *name)
    }

    pub fn objective(&self, task: &TaskSpec) -> String {
        format!("{}\n\n{}", self.opening, task.text).trim().to_owned()
    }

    /// Whether it has landed, be it rejected since.
    pub fn has_landed(&self, task: &TaskSpec) -> bool {
        self.earlier.task(&task.outline.name).is_some_and(|task| task.stage.is_settled())
    }
}

pub fn last_written(file: &Path) -> Option<SystemTime> {
    file.metadata().and_then(|it| it.modified()).or_log("look at the plan's file")
}

/// A plan that has begun with a task for each section goes on so, whatever else its file looks like.
fn parse(text: &str, earlier: &Plan) -> Result<PlanFile, Remark> {
    let knows_begun_task = |parsed: &PlanFile| {
        let mut entries = parsed.tasks.iter().chain(&parsed.finished);
        entries.any(|it| {
            earlier.task(&it.name.as_str().into()).is_some_and(|task| task.goal.is_some())
        })
    };
    let parsed = file::parse(text);
    if earlier.tasks().is_empty() || parsed.as_ref().is_ok_and(knows_begun_task) {
        return parsed;
    }
    file::parse_as_sections(text).ok().filter(knows_begun_task).map_or(parsed, Ok)
}

/// The user's `defaults`, with the checks that `file` gives all tasks and the options of `entry`.
fn settings_of(
    entry: &Entry,
    file: &PlanFile,
    defaults: &Settings,
    warn: impl Fn(Remark),
) -> Result<Settings, Remark> {
    let mut own = defaults.clone();
    let checks = file.checks.iter().map(|(line, command)| (line, &Key::Checks, command));
    for (line, key, value) in
        checks.chain(entry.options.iter().map(|(line, key, value)| (line, key, value)))
    {
        match admit(defaults, &mut own, *key, value) {
            Ok(()) => {}
            Err(Objection::Overruled(why)) => warn(Remark::at(*line, why)),
            Err(objection) => return Err(Remark::at(*line, objection.to_string())),
        }
    }
    let aim = own.aim().map_err(|why| entry.remark(why.to_string()))?;
    if aim.is_some() && own.until().is_none() && own.value(Key::Target).to_string().is_empty() {
        warn(entry.remark(
            "with a score but neither `target` nor `until`, this task can never land".to_owned(),
        ));
    }
    if file.context.len() + entry.text.len() + 2 > MAX_OBJECTIVE_BYTES {
        return Err(entry.remark(format!(
            "the task {} and the text for all tasks are over {MAX_OBJECTIVE_BYTES} bytes; name a file for the details",
            entry.name
        )));
    }
    Ok(own)
}

pub fn defaults(
    context: &Context,
    workspace: &Path,
    earlier: Option<&Terms>,
    flags: &Layer,
) -> Result<Settings> {
    let remembered = earlier.map(|terms| Layer::from_remembered(&terms.options)).transpose()?;
    let sources = context.home.settings(workspace).remembered(remembered.unwrap_or_default());
    let settings = sources.clone().flags(flags.clone()).load()?;
    settings.warnings().iter().map(ToString::to_string).for_each(context.warn);
    // Finding no agent on PATH is no error here. It matters only to a run, which reports it.
    let needs_agent = settings.agent().is_none() && context.fleet().is_none();
    if needs_agent && let Ok(flags) = naming_agent_on_path(flags) {
        return Ok(sources.flags(flags).load()?);
    }
    Ok(settings)
}

pub fn terms(
    (place, file): (&PlanPlace, &Path),
    settings: &Settings,
    earlier: Option<&Terms>,
    options: &Options,
) -> Result<Terms> {
    let file = file.canonicalize().map_err(Error::io("find", file))?;
    if let Some(other) = earlier.and_then(|_| other_file(place, &file)) {
        return Err(Error::refused(format!(
            "a plan of this name has run from {}",
            other.display()
        ))
        .hint("rename this file, or begin anew with --replace"));
    }
    let mut totals = earlier.map_or_else(BTreeMap::new, |terms| terms.totals.clone());
    for total in &options.totals {
        match total.amount() {
            Some(amount) => totals.insert(total.budget(), amount.get()),
            None => totals.remove(&total.budget()),
        };
    }
    Ok(Terms {
        file: file.to_string_lossy().into_owned(),
        options: typed(settings),
        jobs: options.jobs.or(earlier.map(|terms| terms.jobs)).unwrap_or(NonZeroUsize::MIN),
        totals,
        title: None,
        origin: earlier.and_then(|terms| terms.origin.clone()),
    })
}
