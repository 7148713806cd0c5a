//! `goal plan revise`, `reject` and `update`. Each hands a wish to the plan's runner, or is that
//! runner if there is none, and waits for what comes of it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use goal_core::plan::{Chore, Event, Plan, Scope, Stage, TaskName, Wish};

use super::drive::{announce, drive, exit_of_stop, show, view};
use super::queue::Queue;
use super::site::Site;
use crate::cli::detach::{self, Detach};
use crate::cli::exit::Exit;
use crate::cli::options::read_text;
use crate::error::{Error, Result};
use crate::home::PlanPlace;
use crate::ops::context::Context;
use crate::ops::plan::{self, Follower, Request, inbox, refuse_inside_turn, wishes};
use crate::ui::plan::status::{raise_totals, short};
use crate::ui::{self, Format};

const POLL: Duration = Duration::from_millis(100);

#[derive(Debug, clap::Args)]
struct Manner {
    #[command(flatten)]
    queue: Queue,
    #[command(flatten)]
    detach: Detach,
    /// Print only the plan's status at the end, as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Debug, clap::Args)]
pub struct Revise {
    /// The task, or PLAN/TASK
    task: String,
    /// What is to change
    #[arg(required_unless_present = "file")]
    comments: Vec<String>,
    /// Read the comments from FILE; `-` is stdin
    #[arg(short, long, conflicts_with = "comments")]
    file: Option<PathBuf>,
    #[command(flatten)]
    manner: Manner,
}

#[derive(Debug, clap::Args)]
pub struct Reject {
    /// Each a task, or PLAN/TASK
    #[arg(required = true, value_name = "TASK")]
    tasks: Vec<String>,
    #[command(flatten)]
    manner: Manner,
}

#[derive(Debug, clap::Args)]
pub struct Update {
    /// The plan's name or file [default: the latest in this folder]
    plan: Option<PathBuf>,
    #[command(flatten)]
    manner: Manner,
}

/// The plan that `PLAN/TASK` names, if any.
fn plan_of(task: &str) -> Option<&Path> {
    task.split_once('/').map(|(plan, _)| Path::new(plan))
}

fn without_plan(task: &str) -> &str {
    task.rsplit('/').next().unwrap_or(task)
}

impl Revise {
    pub fn run(self, context: &Context) -> Result<Exit> {
        if self.manner.detach.is_wanted() {
            return detach::launch(context, self.file.as_deref() == Some(Path::new("-")));
        }
        let comments =
            self.file.as_deref().map_or_else(|| Ok(self.comments.join(" ")), read_text)?;
        self.manner.review(context, plan_of(&self.task), |context, request| {
            wishes::revision(context, request, without_plan(&self.task), &comments).map(Some)
        })
    }
}

impl Reject {
    pub fn run(self, context: &Context) -> Result<Exit> {
        if self.manner.detach.is_wanted() {
            return detach::launch(context, false);
        }
        let tasks: Vec<&str> = self.tasks.iter().map(|it| without_plan(it)).collect();
        let plans: BTreeSet<&Path> = self.tasks.iter().filter_map(|task| plan_of(task)).collect();
        if plans.len() > 1 {
            return Err(Error::usage("these tasks are of several plans")
                .hint("reject those of each plan with a command of its own"));
        }
        let plan = plans.first().copied();
        self.manner.review(context, plan, |_, request| wishes::rejection(request, &tasks).map(Some))
    }
}

impl Update {
    pub fn run(self, context: &Context) -> Result<Exit> {
        if self.manner.detach.is_wanted() {
            return detach::launch(context, false);
        }
        loop {
            let mut goes_on = false;
            let exit = self.manner.review(context, self.plan.as_deref(), |context, request| {
                let place = &request.place;
                match wishes::update(request)? {
                    Ok(wish) => {
                        // An earlier update that is unfinished comes first, and brings in only its own commit.
                        goes_on = request
                            .earlier
                            .task_for(&wish)
                            .is_ok_and(|it| request.earlier.task(&it).is_some());
                        Ok(Some(wish))
                    }
                    Err(_) if self.manner.json => {
                        show(context, place, self.manner.format()).map(|()| None)
                    }
                    Err(origin) => {
                        ui::print(format!("{} has all of {origin}.", place.branch())).map(|()| None)
                    }
                }
            })?;
            if exit != Exit::Success || !goes_on || self.manner.json {
                return Ok(exit);
            }
        }
    }
}

impl Manner {
    const fn format(&self) -> Format {
        Format { json: self.json }
    }

    /// Carries out the wish that `wish_of` makes of a plan, if it makes one.
    fn review(
        &self,
        context: &Context,
        plan: Option<&Path>,
        wish_of: impl FnOnce(&Context, &Request) -> Result<Option<Wish>>,
    ) -> Result<Exit> {
        match Site::of(context, &self.queue)? {
            Site::Here(context) => {
                let request = Request::for_review(context, &plan::find(context, plan)?)?;
                let Some(wish) = wish_of(context, &request)? else { return Ok(Exit::Success) };
                self.fulfil(context, &request, &wish, |task| {
                    let exit = self.see_through(context, &request.place, (&wish, task))?;
                    Ok((Follower::caught_up(&request.place)?.plan().clone(), exit))
                })
            }
            #[cfg(feature = "fleet")]
            Site::Fleet(link) => {
                let mirror = super::fleet::read(&link, plan)?;
                let request = mirror.request()?;
                let Some(wish) = wish_of(&mirror.context, &request)? else {
                    return Ok(Exit::Success);
                };
                self.fulfil(&mirror.context, &request, &wish, |task| {
                    let (after, exit) = super::fleet::see_through(
                        &link,
                        &mirror,
                        (&wish, task),
                        (self.format(), self.detach),
                    )?;
                    Ok((after.plan()?, exit))
                })
            }
        }
    }

    /// `see_through` has a task carry out `wish`. It returns the plan after that, and the exit of
    /// the run if that was this process's own.
    fn fulfil(
        &self,
        context: &Context,
        request: &Request,
        wish: &Wish,
        see_through: impl FnOnce(&TaskName) -> Result<(Plan, Option<Exit>)>,
    ) -> Result<Exit> {
        let place = &request.place;
        refuse_inside_turn(&request.earlier)?;
        let status = view(context, place)?;
        let task_for =
            |plan: &Plan| wishes::task_for(context, plan, wish, || raise_totals(context, &status));
        let mut earlier = request.earlier.clone();
        if !plan::is_running(place) {
            // Its last runner may have been killed with tasks under way.
            earlier.apply(&Event::Closed);
        }
        let task = task_for(&earlier)?;
        if !self.json
            && let Wish::Chore(Chore::Reject { tasks, .. }) = wish
        {
            ui::plan::dependents(&request.earlier, tasks).into_iter().for_each(ui::print_aside);
        }
        let (plan, exit_of_run) = see_through(&task)?;
        let plan = &plan;
        let before = request.earlier.task(&task).and_then(|it| it.commits.last());
        match (plan.task(&task), plan.given_up()) {
            (Some(now), _) if now.stage.commit().is_some_and(|commit| Some(commit) != before) => {
                if !self.json
                    && let Wish::Chore(Chore::Reject { tasks, .. }) = wish
                    && let Some(commit) = now.stage.commit()
                {
                    ui::print(way_back(context, plan, tasks, short(commit.as_str())))?;
                }
                Ok(Exit::Success)
            }
            _ if let Some(exit @ (Exit::Interrupted | Exit::Terminated)) = exit_of_run => Ok(exit),
            (Some(now), _) if let Some(stop) = &now.stop => Ok(exit_of_stop(stop)),
            (None, Some((_, stop))) => Err(Error::refused(&stop.reason)),
            _ => task_for(plan)
                .map(|_| exit_of_run.filter(|it| *it != Exit::Success).unwrap_or(Exit::Paused)),
        }
    }

    /// Returns once `task` is done with `wish`, or can get no further. Gives the exit of the run, if
    /// that was this process's own.
    fn see_through(
        &self,
        context: &Context,
        place: &PlanPlace,
        (wish, task): (&Wish, &TaskName),
    ) -> Result<Option<Exit>> {
        let manner = (self.format(), self.detach);
        let posted = inbox::post(place, wish)?;
        let mut follower = Follower::caught_up(place)?;
        if plan::is_running(place) {
            ui::print_aside("The running plan takes this up.");
        }
        while plan::is_running(place) {
            let is_taken = !posted.is_waiting();
            follower.catch_up()?;
            let stage = follower.plan().task(task).map(|task| &task.stage);
            if is_taken && !stage.is_some_and(|stage| stage.is_busy() || *stage == Stage::Pending) {
                return show(context, place, self.format()).map(|()| None);
            }
            if is_taken && self.detach.is_done() {
                announce(context, place, manner)?;
                return Ok(Some(Exit::Success));
            }
            thread::sleep(POLL);
        }
        if !posted.is_waiting() {
            return show(context, place, self.format()).map(|()| None);
        }
        let ran = Request::for_review(context, place)
            .and_then(|it| drive(context, it, Scope::Asked, manner));
        // A wish that was refused must not come true in some later run.
        ran.map(Some).or_else(|error| posted.withdraw().and(Err(error)))
    }
}

fn way_back(context: &Context, plan: &Plan, tasks: &[TaskName], rejection: &str) -> String {
    let commits = plan.commits_of(tasks);
    let commits: Vec<&str> = commits.iter().map(|commit| short(commit.as_str())).collect();
    let first = tasks.first().map_or("TASK", TaskName::as_str);
    format!(
        "\nThe rejected work stays in {}. `git revert {rejection}` on the branch puts it back, and `{}` has it done anew.",
        commits.join(", "),
        context.named(None).command(&format!("plan revise {first} \"COMMENTS\""))
    )
}
