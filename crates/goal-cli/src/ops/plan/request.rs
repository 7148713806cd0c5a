//! What a plan is asked to do: its file's tasks, each with the settings that it would run under.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use goal_core::limits::MAX_OBJECTIVE_BYTES;
use goal_core::plan::{Outline, Plan, Terms};
use goal_core::{Goal, Grant};
use goal_journal::Mask;
use goal_settings::plan::{Objection, admit, typed, with_hard_ceilings};
use goal_settings::{Key, Layer, Settings};

use crate::engine::Config;
use crate::error::{Error, Result};
use crate::home::{Home, Name, Place, PlanPlace};
use crate::ops::configure::naming_agent_on_path;
use crate::ops::context::Context;
use crate::plan::file::{self, Section};
use crate::plan::log;

/// What was typed. The rest stays as in the plan's last run.
#[derive(Default)]
pub struct Options {
    pub flags: Layer,
    pub jobs: Option<NonZeroUsize>,
    pub totals: Vec<Grant>,
    /// Forget that run, and what has landed.
    pub replace: bool,
}

pub struct Request {
    pub place: PlanPlace,
    file: PathBuf,
    pub terms: Terms,
    /// The defaults of every task.
    pub settings: Settings,
    pub opening: String,
    pub tasks: Vec<TaskSpec>,
    /// Positions in `tasks`, in the order in which one job would take them.
    pub order: Vec<usize>,
    /// The plan as its last run left it.
    pub earlier: Plan,
    pub replace: bool,
}

pub struct TaskSpec {
    pub name: Name,
    pub outline: Outline,
    pub settings: Settings,
    text: String,
}

/// The plan that `goal`, the Goal of `place`, is a task of.
pub fn plan_of(home: &Home, place: &Place, goal: &Goal) -> Option<PlanPlace> {
    Some(home.plan(&place.workspace, &goal.plan()?.as_str().parse().ok()?))
}

/// The plan with this name or file, or else the latest, in the nearest folder that has one.
pub fn find(context: &Context, wanted: Option<&Path>) -> Result<PlanPlace> {
    let here = context.here()?.workspace;
    let here = context.home.owner_of_worktree(&here).map_or(here, |owner| owner.workspace);
    let is_wanted = |plan: &PlanPlace| {
        // A run that was killed at once leaves an empty log.
        plan.log.metadata().is_ok_and(|log| log.len() > 0)
            && wanted.is_none_or(|it| {
                it == Path::new(&plan.name.to_string()) || name_of(it).as_ref() == Some(&plan.name)
            })
    };
    for folder in here.ancestors() {
        let plans = context.home.plans_of(folder)?.into_iter().filter(is_wanted);
        let written = |plan: &PlanPlace| plan.log.metadata().and_then(|it| it.modified()).ok();
        if let Some(plan) = plans.max_by_key(|plan| (log::is_running(plan), written(plan))) {
            return Ok(plan);
        }
    }
    let which =
        wanted.map_or_else(|| "no plan".to_owned(), |it| format!("no plan {}", it.display()));
    Err(Error::refused(format!("{which} has run in {}", here.display()))
        .hint("start one with `goal plan run FILE`"))
}

fn name_of(file: &Path) -> Option<Name> {
    Some(Name::after(&file.file_stem()?.to_string_lossy())?.for_branch())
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

    /// `text` is the content of `file`. Nothing is changed or started.
    pub fn read(
        context: &Context,
        workspace: &Path,
        (file, text): (&Path, &str),
        options: Options,
    ) -> Result<Self> {
        let at = |(line, what): (usize, String)| format!("{}, line {line}: {what}", file.display());
        let parsed = file::parse(text).map_err(|remark| Error::usage(at(remark)))?;
        parsed.warnings.into_iter().map(at).for_each(context.warn);
        let name = name_of(file).ok_or_else(|| {
            Error::usage(format!(
                "a plan is named after its file, and {} gives no name",
                file.display()
            ))
            .hint("rename it, as to plan.md")
        })?;
        let place = context.home.plan(workspace, &name);
        let earlier = if options.replace { Plan::default() } else { log::read(&place)? };
        let secrets = context.secrets(&context.home.place(workspace, &Name::default()));
        let mut settings = defaults(context, workspace, earlier.terms(), &options.flags)?;
        secrets.take_out_of(&mut settings)?;
        let terms = terms(file, &settings, earlier.terms(), &options)?;
        let settings =
            if terms.totals.is_empty() { settings } else { with_hard_ceilings(settings) };

        let specify = |section: Section| {
            let mut own = settings.clone();
            for (line, key, value) in &section.options {
                match admit(&settings, &mut own, *key, value) {
                    Ok(()) => {}
                    Err(Objection::Overruled(why)) => (context.warn)(at((*line, why))),
                    Err(objection) => return Err(Error::usage(at((*line, objection.to_string())))),
                }
            }
            let aim = own.aim().map_err(|why| Error::usage(at((section.line, why.to_string()))))?;
            if aim.is_some()
                && own.until().is_none()
                && own.value(Key::Target).to_string().is_empty()
            {
                let why = "with a score but neither `target` nor `until`, this task can never land";
                (context.warn)(at((section.line, why.to_owned())));
            }
            if parsed.opening.len() + section.text.len() + 2 > MAX_OBJECTIVE_BYTES {
                let why =
                    format!("this task and the opening text are over {MAX_OBJECTIVE_BYTES} bytes");
                return Err(
                    Error::usage(at((section.line, why))).hint("name a file for the details")
                );
            }
            secrets.take_out_of(&mut own)?;
            let mut outline = section.outline();
            secrets.mask(&mut outline.title);
            Ok(TaskSpec {
                outline,
                name: section.name,
                settings: own,
                text: secrets.masked(&section.text).into_owned(),
            })
        };
        let tasks = parsed.sections.into_iter().map(specify).collect::<Result<_>>()?;
        let opening = secrets.masked(&parsed.opening).into_owned();
        Ok(Self {
            place,
            file: file.to_owned(),
            terms,
            settings,
            opening,
            tasks,
            order: parsed.order,
            earlier,
            replace: options.replace,
        })
    }

    pub fn objective(&self, task: &TaskSpec) -> String {
        format!("{}\n\n{}", self.opening, task.text).trim().to_owned()
    }

    pub fn has_landed(&self, task: &TaskSpec) -> bool {
        self.earlier.task(&task.outline.name).is_some_and(|task| task.stage.has_landed())
    }
}

fn defaults(
    context: &Context,
    workspace: &Path,
    earlier: Option<&Terms>,
    flags: &Layer,
) -> Result<Settings> {
    let remembered = earlier.map(|terms| Layer::from_remembered(&terms.options)).transpose()?;
    let sources = context.home.settings(workspace).remembered(remembered.unwrap_or_default());
    let settings = sources.clone().flags(flags.clone()).load()?;
    settings.warnings().iter().map(ToString::to_string).for_each(context.warn);
    // That none is found matters only to a run, which says so.
    match settings.agent().is_none().then(|| naming_agent_on_path(flags).ok()).flatten() {
        Some(flags) => Ok(sources.flags(flags).load()?),
        None => Ok(settings),
    }
}

fn terms(
    file: &Path,
    settings: &Settings,
    earlier: Option<&Terms>,
    options: &Options,
) -> Result<Terms> {
    let file = file.canonicalize().map_err(Error::io("find", file))?;
    let other = earlier.and_then(|terms| Path::new(&terms.file).canonicalize().ok());
    if let Some(other) = other.filter(|other| *other != file) {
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
    })
}
