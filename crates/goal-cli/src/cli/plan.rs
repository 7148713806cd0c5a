//! `goal plan`: a list of tasks in Markdown, each a Goal in a worktree of its own.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::thread;

use clap::builder::RangedU64ValueParser;
use goal_core::Grant;
use goal_core::plan::{Outcome, StopCause};
use goal_settings::{Key, Layer};

use super::awake::Awake;
use super::command_line::blank_hidden_checks;
use super::detach::{self, Detach};
use super::exit::Exit;
use super::options::Flags;
use crate::engine::Shutdown;
use crate::error::{Error, OrLog, Result};
use crate::home::PlanPlace;
use crate::ops::context::{Context, is_in_turn};
use crate::ops::plan::{self, Follower, Options, PlanPreview, PlanView, Request, Runner};
use crate::ops::target::shell_word;
use crate::process::Cancel;
use crate::ui::plan::PlanDisplay;
use crate::ui::{self, Format, notify, signals};

const MAX_JOBS: u64 = 256;

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub enum Plan {
    /// Run a plan's tasks, and land each on the branch goal/NAME once it is verified there
    #[command(after_help = Exit::help())]
    Run(Run),
    /// Show how a file is read, its order and the commands that would run, changing nothing
    Check(Check),
    /// Show each task of a plan, and what the plan has spent
    Status(Status),
    /// Pause a running plan, as Ctrl-C does
    Pause(Which),
}

#[derive(Debug, clap::Args)]
pub struct Check {
    #[command(flatten)]
    plan: Arguments,
    #[command(flatten)]
    format: Format,
}

// What `run` and `check` both take.
#[derive(Debug, clap::Args)]
struct Arguments {
    /// The plan: Markdown with sections, steps or boxes, or the JSON of a tracker
    file: PathBuf,
    /// Run up to N tasks at once [default: 1]
    #[arg(short, long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_JOBS))]
    jobs: Option<usize>,
    /// US dollars that all tasks together may cost; -1 for no limit
    #[arg(long, value_name = "USD", allow_negative_numbers = true, value_parser = |text: &str| total(Key::MaxCostUsd, text))]
    total_cost: Option<Grant>,
    /// Tokens that all tasks together may use; -1 for no limit
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = |text: &str| total(Key::TokenBudget, text))]
    total_tokens: Option<Grant>,
    /// Minutes that the plan may run; -1 for no limit
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = |text: &str| total(Key::MaxActiveMinutes, text))]
    total_minutes: Option<Grant>,
    /// Begin anew: forget what this plan has landed, spent and been given
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Debug, clap::Args)]
pub struct Run {
    #[command(flatten)]
    plan: Arguments,
    #[command(flatten)]
    detach: Detach,
    /// Print only the plan's status at the end, as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Debug, clap::Args)]
pub struct Which {
    /// The plan's name or file [default: the latest in this folder]
    plan: Option<PathBuf>,
}

#[derive(Debug, clap::Args)]
pub struct Status {
    #[command(flatten)]
    which: Which,
    /// Keep showing it until it no longer runs
    #[arg(short, long)]
    follow: bool,
    #[command(flatten)]
    format: Format,
}

/// A total is typed as the same ceiling of one Goal is.
fn total(key: Key, text: &str) -> Result<Grant, String> {
    let grant = Layer::from_words(key, &[text]).ok().and_then(|layer| layer.grants().pop());
    grant.ok_or_else(|| format!("it must be {}", key.accepts()))
}

impl Plan {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Run(run) if run.detach.is_wanted() => return detach::launch(context, false),
            Self::Run(Run { plan, detach, json }) => {
                let request = plan.request(context)?;
                if request.reading.is_worth_telling() {
                    ui::print_aside(ui::plan::reading(&request));
                }
                return drive(context, request, Format { json }, detach);
            }
            Self::Check(Check { plan, format }) => {
                let request = plan.request(context)?;
                if format.json {
                    ui::print_json(&PlanPreview::of(&request))
                } else {
                    ui::print(ui::plan::preview(&request, !is_in_turn()))
                }
            }
            Self::Status(status) => status.run(context),
            Self::Pause(which) => {
                let place = plan::find(context, which.plan.as_deref())?;
                plan::pause(&place)?;
                show(context, &place, Format { json: false })
            }
        }?;
        Ok(Exit::Success)
    }
}

impl Arguments {
    fn request(self, context: &Context) -> Result<Request> {
        let options = Options {
            flags: self.flags.layer()?,
            jobs: self.jobs.and_then(NonZeroUsize::new),
            totals: [self.total_cost, self.total_tokens, self.total_minutes]
                .into_iter()
                .flatten()
                .collect(),
            replace: self.replace,
        };
        let workspace = context.here()?.workspace;
        // With -C it is looked for in that folder first.
        let file =
            Some(workspace.join(&self.file)).filter(|it| context.is_elsewhere() && it.exists());
        Request::read(context, &workspace, &file.unwrap_or(self.file), options)
    }
}

impl Status {
    fn run(self, context: &Context) -> Result {
        let place = plan::find(context, self.which.plan.as_deref())?;
        if self.follow {
            let (follower, is_over) = (Follower::caught_up(&place)?, || !plan::is_running(&place));
            PlanDisplay::new(context).follow(
                (&place, follower),
                self.format,
                &Cancel::new(),
                is_over,
            )?;
        }
        show(context, &place, self.format)
    }
}

fn view(context: &Context, place: &PlanPlace) -> Result<PlanView> {
    PlanView::read(&context.home, place)?.ok_or_else(|| {
        Error::refused(format!("the plan {} has never begun", place.name))
            .hint("start it with `goal plan run FILE`")
    })
}

fn show(context: &Context, place: &PlanPlace, format: Format) -> Result {
    let view = view(context, place)?;
    if format.json { ui::print_json(&view) } else { ui::print(ui::plan::status(context, &view)) }
}

/// For `goal run` and `goal resume` on a task, which only its plan can land.
pub fn go_on(context: &Context, place: &PlanPlace, format: Format, detach: Detach) -> Result<Exit> {
    let file = PathBuf::from(view(context, place)?.file);
    let request = Request::read(context, &place.workspace, &file, Options::default())?;
    if request.tasks.iter().all(|task| task.name != context.name().own()) {
        return Err(Error::refused(format!(
            "{} is no longer a task of {}",
            context.name(),
            file.display()
        ))
        .hint("put it back there, or remove its Goal with `goal clear`"));
    }
    drive(context, request, format, detach)
}

fn drive(context: &Context, request: Request, format: Format, detach: Detach) -> Result<Exit> {
    let (shutdown, place) = (signals::listen()?, request.place.clone());
    blank_hidden_checks().or_log("hide the hidden checks from `ps`");
    let _awake = Awake::keep(&request.settings);
    let runner = Runner::take_over(context, request)?;
    runner.warnings().into_iter().for_each(ui::warn);
    if detach.is_done() {
        runner.warnings_of_tasks().into_iter().for_each(ui::warn);
    }
    let follower = Follower::caught_up(&place)?;
    runner.open()?;
    if detach.is_done() {
        let command = |words| {
            context
                .named(None)
                .command(&format!("plan {words} {}", shell_word(&place.name.to_string())))
        };
        detach.announce(format, &view(context, &place)?, ["status --follow", "pause"].map(command));
    }

    let (display, done) = (PlanDisplay::new(context), Cancel::new());
    let (outcome, plan, notify) = thread::scope(|scope| {
        let _finished = done.on_drop();
        // If nobody reads the output any more, the plan still goes on.
        let follow = || display.follow((&place, follower), format, &done, || done.is_cancelled());
        thread::Builder::new().spawn_scoped(scope, follow)?;
        let outcome = runner.run(&shutdown, &display);
        let (plan, notify) = runner.finish();
        shutdown.mark_safe();
        Result::<_>::Ok((outcome, plan, notify))
    })?;
    if let Err(error) = outcome {
        let next = context.named(None).command("plan status");
        notify
            .and_then(|it| notify::tell_failure(&it, &error, next))
            .into_iter()
            .for_each(ui::warn);
        return Err(error);
    }
    if let Some(view) = PlanView::of(&context.home, &place, &plan, false) {
        // The exit code tells of the plan, whether or not anyone is left to read this.
        let printed = match format.json {
            true => ui::print_json(&view),
            false => ui::print(format!("\n{}", ui::plan::status(context, &view))),
        };
        printed.or_log("print the plan's status");
        notify
            .and_then(|it| notify::send(&it, &ui::plan::rows(context, &view)))
            .into_iter()
            .for_each(ui::warn);
    }
    Ok(exit_of(plan.outcome(), &shutdown))
}

fn exit_of(outcome: Outcome, shutdown: &Shutdown) -> Exit {
    match outcome {
        Outcome::Landed => Exit::Success,
        _ if shutdown.cause().is_some() => Exit::Paused.under(shutdown),
        Outcome::Spent(_) => Exit::UsageLimited,
        Outcome::Stopped(_, stop) => match stop.cause {
            StopCause::Goal(kind) => kind.into(),
            StopCause::Cleared => Exit::Paused,
            StopCause::Failed => Exit::Failure,
        },
        Outcome::Unfinished => Exit::Paused,
    }
}
