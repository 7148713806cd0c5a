//! The commands of a plan that runs on a fleet. Each reads a mirror of it, as if it ran here.

use std::collections::BTreeSet;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use goal_core::limits::MAX_MESSAGE_BYTES;
use goal_core::plan::{Command, Plan, Stage, TaskName, Wish};
use goal_core::text;

use super::drive::{conclude, show};
use crate::cli::detach::Detach;
use crate::cli::exit::Exit;
use crate::engine::{Cause, Shutdown, UserCommand};
use crate::error::{Error, Result};
use crate::fleet::client::{Link, Mirror, Progress, Sending, send};
use crate::home::Name;
use crate::ops::context::Context;
use crate::ops::plan::{Follower, Options, wishes};
use crate::ops::say::Message;
use crate::ops::target::shell_word;
use crate::process::Cancel;
use crate::process::clock::now;
use crate::ui::plan::PlanDisplay;
use crate::ui::{self, Format, signals};

const POLL: Duration = Duration::from_millis(400);
/// How long a command that only reads waits for a workflow that is starting.
const STARTING: Duration = Duration::from_secs(3);
/// How long a run may be silent or held up before its follower says so.
const TROUBLE_DELAY: Duration = Duration::from_secs(5);

/// The plan with all that its status, its diff and its summary need.
pub fn read<'a>(link: &'a Link, plan: Option<&Path>) -> Result<Mirror<'a>> {
    complete(Mirror::find(link, plan)?, link)
}

fn complete<'a>(mut mirror: Mirror<'a>, link: &Link) -> Result<Mirror<'a>> {
    let began = Instant::now();
    while mirror.is_running() {
        match mirror.poll()? {
            Progress::Over => mirror = mirror.anew()?,
            Progress::Starting(None) if began.elapsed() < STARTING => thread::sleep(POLL),
            progress => {
                troubles(link, &progress).into_iter().for_each(ui::warn);
                break;
            }
        }
    }
    mirror.fetch_branches()?;
    if let Some(commit) = mirror.unobtainable_landing()? {
        ui::warn(format!(
            "neither this checkout nor the remote has {commit}; \
             push it from a worker's clone, or run the plan with --replace"
        ));
    }
    mirror.fetch_journals()?;
    Ok(mirror)
}

fn troubles(link: &Link, progress: &Progress) -> Vec<String> {
    match progress {
        Progress::Running(trouble) | Progress::Starting(trouble) => {
            Vec::from_iter(trouble.as_ref().map(|it| format!("{it}; the workers keep trying")))
        }
        Progress::Silent(cause) => match link.warnings() {
            Ok(warnings) if warnings.is_empty() => {
                vec!["no worker answers for the plan, so this is as it was last seen".to_owned()]
            }
            Ok(warnings) => warnings,
            Err(_) => vec![format!("{cause}; the plan goes on once it is back")],
        },
        Progress::Over => Vec::new(),
    }
}

/// Shows a run's news until it is over or `is_enough`. Ctrl-C pauses the plan if this `may_pause`.
fn follow(
    link: &Link,
    mirror: &mut Mirror,
    (format, shutdown): (Format, Option<&Shutdown>),
    is_enough: impl Fn(&Plan) -> bool,
) -> Result {
    let context = mirror.context.clone();
    let place = mirror.place.clone();
    let follower = Follower::caught_up(&place)?;
    let display = PlanDisplay::new(&context);
    let done = Cancel::new();
    thread::scope(|threads| {
        let _finished = done.on_drop();
        let draw = || display.follow((&place, follower), format, &done, || done.is_cancelled());
        thread::Builder::new().spawn_scoped(threads, draw)?;
        let mut told = BTreeSet::new();
        let mut was_well = Instant::now();
        let mut has_paused = false;
        loop {
            match shutdown.and_then(Shutdown::cause) {
                // This machine is going away, which the plan can do without.
                Some(Cause::Host) => return Ok(()),
                Some(Cause::User) if !has_paused => {
                    mirror.tell(Command::Halt)?;
                    has_paused = true;
                    shutdown.inspect(|shutdown| shutdown.mark_safe());
                }
                _ => {}
            }
            match mirror.poll()? {
                Progress::Over => return Ok(()),
                Progress::Running(_) if is_enough(&mirror.plan()?) => return Ok(()),
                Progress::Running(None) | Progress::Starting(None) => was_well = Instant::now(),
                Progress::Silent(_) if has_paused => return Ok(()),
                progress if was_well.elapsed() > TROUBLE_DELAY => {
                    let new =
                        troubles(link, &progress).into_iter().filter(|it| told.insert(it.clone()));
                    new.for_each(|trouble| crate::ops::plan::Watcher::notice(&display, trouble));
                }
                _ => {}
            }
            thread::sleep(POLL);
        }
    })
}

pub fn run(
    link: &Link,
    (file, options): (&Path, &Options),
    (format, detach): (Format, Detach),
) -> Result<Exit> {
    let shutdown = signals::listen()?;
    let mut mirror = link.mirror_of(file)?;
    let sending = Sending::of_file(&mirror, file, options)?;
    if mirror.is_running() {
        attach(&mirror, &sending)?;
    } else {
        if let Some(exit) = super::preview::before_run(&sending.request, !format.json)? {
            return Ok(exit);
        }
        send(&mirror, &sending)?;
        mirror = mirror.anew()?;
    }
    link.warnings()?.into_iter().for_each(ui::warn);
    let project = link.context.home.place(&link.workspace, &Name::default());
    let notify = UserCommand::notify(&link.context.config(&project, None, sending.settings));
    if detach.is_done() {
        announce(&mirror, format, detach)?;
        // Only a notice at the end needs this machine.
        if notify.is_none() {
            return Ok(Exit::Success);
        }
    }
    follow(link, &mut mirror, (format, Some(&shutdown)), |_| false)?;
    let mirror = complete(mirror.anew()?, link)?;
    if mirror.is_running() && shutdown.cause().is_some() {
        return show(&mirror.context, &mirror.place, format)
            .map(|()| Exit::Paused.under(&shutdown));
    }
    Ok(conclude((&mirror.context, &mirror.place), &mirror.plan()?, (format, notify), &shutdown))
}

fn attach(mirror: &Mirror, sending: &Sending) -> Result {
    let name = &mirror.place.name;
    let pause = mirror.context.named(None).command(&format!("plan pause {name}"));
    if sending.request.replace {
        return Err(Error::refused(format!("the plan {name} is running"))
            .hint(format!("stop it first, with `{pause}`")));
    }
    ui::print_aside(format!("The plan {name} is running already, and this follows it."));
    if !sending.is_as_sent(mirror) {
        ui::warn(format!(
            "it keeps the file and the options that it was sent with; to change them, run `{pause}` and then this again"
        ));
    }
    Ok(())
}

fn announce(mirror: &Mirror, format: Format, detach: Detach) -> Result {
    let name = shell_word(mirror.place.name.as_str());
    let command = |words| mirror.context.named(None).command(&format!("plan {words} {name}"));
    let view = super::drive::view(&mirror.context, &mirror.place)?;
    detach.announce_as(
        "Sent to the workers.",
        format,
        &view,
        ["status --follow", "pause"].map(command),
    );
    Ok(())
}

pub fn status(link: &Link, plan: Option<&Path>, (is_followed, format): (bool, Format)) -> Result {
    let mut mirror = read(link, plan)?;
    if is_followed && mirror.is_running() {
        follow(link, &mut mirror, (format, None), |_| false)?;
        mirror = complete(mirror.anew()?, link)?;
    }
    show(&mirror.context, &mirror.place, format)
}

pub fn pause(link: &Link, plan: Option<&Path>) -> Result {
    let mut mirror = Mirror::find(link, plan)?;
    if !mirror.tell(Command::Halt)? {
        return Err(Error::refused(format!("the plan {} is not running", mirror.place.name)));
    }
    loop {
        match mirror.poll()? {
            Progress::Over => break,
            Progress::Running(None) | Progress::Starting(None) => thread::sleep(POLL),
            _ => {
                ui::warn("the plan pauses as soon as a worker can tell it".to_owned());
                break;
            }
        }
    }
    let mirror = complete(mirror.anew()?, link)?;
    show(&mirror.context, &mirror.place, Format { json: false })
}

/// Has `task` carry out `wish`, in the plan's run or in a new one. Returns the plan after that.
pub fn see_through<'a>(
    link: &'a Link,
    mirror: &Mirror<'a>,
    (wish, task): (&Wish, &TaskName),
    (format, detach): (Format, Detach),
) -> Result<(Mirror<'a>, Option<Exit>)> {
    let shutdown = signals::listen()?;
    let is_due = |plan: &Plan| {
        plan.task(task).is_some_and(|it| it.stage.is_busy() || it.stage == Stage::Pending)
    };
    let mut mirror = mirror.anew()?;
    // A run that is ending may take the wish and no longer start it.
    for _ in 0..2 {
        if !mirror.tell(Command::Ask(wish.clone()))? {
            mirror = mirror.anew()?;
            if !mirror.is_running() && !send(&mirror, &Sending::of_wish(&mirror, wish.clone())?)? {
                mirror = mirror.anew()?;
                continue;
            }
            mirror = mirror.anew()?;
            link.warnings()?.into_iter().for_each(ui::warn);
        }
        if detach.is_done() {
            return announce(&mirror, format, detach).map(|()| (mirror, Some(Exit::Success)));
        }
        follow(link, &mut mirror, (format, Some(&shutdown)), |plan| {
            plan.is_open() && !is_due(plan)
        })?;
        mirror = complete(mirror.anew()?, link)?;
        let plan = mirror.plan()?;
        if !is_due(&plan) || plan.is_paused() || shutdown.cause().is_some() {
            break;
        }
    }
    show(&mirror.context, &mirror.place, format)?;
    Ok((mirror, shutdown.cause().map(|_| Exit::Paused.under(&shutdown))))
}

/// `goal say --name TASK`.
pub fn say(context: &Context, link: &Link, mut message: Message, format: Format) -> Result {
    let secrets = context.secrets(&context.home.place(&link.workspace, &Name::default()));
    message.text = secrets.masked(text::plain(&message.text).trim()).into_owned();
    if message.text.is_empty() || message.text.len() > MAX_MESSAGE_BYTES {
        return Err(Error::usage(format!(
            "a message must have from 1 to {MAX_MESSAGE_BYTES} bytes"
        )));
    }
    loop {
        let (mirror, task) = named_task(context, link)?;
        let plan = mirror.plan()?;
        let name = format!("{}/{task}", mirror.place.name);
        let stage = plan.task(&task).map_or(&Stage::Pending, |task| &task.stage);
        if !matches!(stage, Stage::Pending | Stage::Running | Stage::Stopped) {
            let revise =
                link.context.named(None).command(&format!("plan revise {name} \"COMMENTS\""));
            return Err(Error::refused(format!("{name} is verified already"))
                .hint(format!("once it has landed, ask for changes with `{revise}`")));
        }
        let say = Command::Say { task: task.clone(), message: serde_json::to_string(&message)? };
        let words = match stage {
            _ if !mirror.is_running() && mirror.add_to_record(say.clone())? => {
                let again = ui::plan::status::run_again(
                    &mirror.context,
                    &super::drive::view(&mirror.context, &mirror.place)?,
                );
                format!("{name} gets the message when the plan goes on, with `{again}`.")
            }
            _ if !mirror.tell(say)? => continue,
            Stage::Stopped => format!("{name} goes on with the message."),
            _ => format!("The message is on its way to {name}."),
        };
        if !format.json {
            return ui::print(words);
        }
        let mirror = complete(mirror.anew()?, link)?;
        return show(&mirror.context, &mirror.place, format);
    }
}

/// `goal clear --name TASK`, which gives up a revision, a rejection or an update that has stopped.
pub fn give_up(context: &Context, link: &Link, format: Format) -> Result {
    loop {
        let (mirror, task) = named_task(context, link)?;
        let give_up = Command::Drop { task: task.clone() };
        if !mirror.plan()?.is_changed_by(give_up.clone(), now()) {
            return Err(Error::refused(format!(
                "{task} is no revision, rejection or update that has stopped"
            ))
            .hint("to drop a task, pause the plan and take the task out of its file"));
        }
        let is_taken = if mirror.is_running() {
            mirror.tell(give_up)?
        } else {
            mirror.add_to_record(give_up)?
        };
        if is_taken {
            let mirror = complete(mirror.anew()?, link)?;
            return show(&mirror.context, &mirror.place, format);
        }
    }
}

/// The task that `--name` gives, with its plan.
fn named_task<'a>(context: &Context, link: &'a Link) -> Result<(Mirror<'a>, TaskName)> {
    let name = context.name();
    if name.is_default() {
        return Err(Error::usage("on a fleet, this needs a task").hint("give it with --name"));
    }
    let plan = match name.plan() {
        Some(plan) => Some(plan.to_owned()),
        None => only_plan_with(link, name.as_str())?,
    };
    let mirror = read(link, plan.as_deref().map(Path::new))?;
    let task = wishes::task_or_chore_named(&mirror.plan()?, name.own().as_str())?;
    Ok((mirror, task))
}

/// The plan that has yet to finish the task `typed`. It fails if there are several.
fn only_plan_with(link: &Link, typed: &str) -> Result<Option<String>> {
    let mut found = Vec::new();
    for name in link.plans()? {
        let mut mirror = Mirror::of(link, &name)?;
        mirror.poll()?;
        let plan = mirror.plan()?;
        let task = wishes::task_or_chore_named(&plan, typed).ok();
        if task.and_then(|task| plan.task(&task)).is_some_and(|task| !task.stage.is_settled()) {
            found.push(name.to_string());
        }
    }
    if found.len() < 2 {
        return Ok(found.pop());
    }
    let flags: Vec<String> = found.iter().map(|plan| format!("--name {plan}/{typed}")).collect();
    Err(Error::usage(format!("several plans have a task {typed}"))
        .hint(format!("say which: {}", flags.join(" or "))))
}
