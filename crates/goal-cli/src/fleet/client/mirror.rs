//! A copy of a fleet's plan in a temporary home, where every reader of a local plan can read it.

use std::path::Path;

use goal_core::CommitId;
use goal_core::plan::{Approval, Command, Event, Plan, Stage};
use goal_journal::IfNotEmpty;
use goal_settings::plan::of_any_worker;
use tempfile::TempDir;

use super::link::Link;
use crate::error::{Error, OrLog, Result};
use crate::fleet::feed::{Feed, Standing};
use crate::fleet::names::{self, PlanId};
use crate::fleet::protocol::{Run, Signal};
use crate::fleet::record::{self, JOURNAL, Papers};
use crate::fleet::remote::Update;
use crate::fleet::seal::Seal;
use crate::fleet::sent_plan;
use crate::home::{Name, PlanPlace};
use crate::ops::context::Context;
use crate::ops::plan::{Request, never_begun};
use crate::plan::log::{self, Log};
use crate::process::clock::now;

pub struct Mirror<'a> {
    /// It has the temporary home.
    pub context: Context,
    pub place: PlanPlace,
    pub(super) link: &'a Link,
    pub(super) id: PlanId,
    /// The commit that it was read from, and its files. `None` if the plan has never been sent.
    pub(super) record: Option<(CommitId, Papers)>,
    live: Option<Live>,
    /// What brings the record to an end, if the server has lost a run that was under way.
    recovery: Vec<Command>,
    _home: TempDir,
}

/// A run that is under way. The log's lease shows readers that it is.
struct Live {
    run: Run,
    feed: Feed,
    log: Log,
}

pub enum Progress {
    /// With what keeps it from going on, if anything does.
    Running(Option<String>),
    /// Its workflow is reading the record, so the mirror may be behind.
    Starting(Option<String>),
    /// Neither the server nor a worker answers.
    Silent(Error),
    Over,
}

impl<'a> Mirror<'a> {
    /// The plan as its record has it. [`poll`](Self::poll) adds what a run has done since.
    pub fn of(link: &'a Link, name: &Name) -> Result<Self> {
        let home = tempfile::Builder::new().prefix("goal-mirror-").tempdir()?;
        let mut context = link.context.clone();
        context.home = context.home.with_state(home.path().to_owned());
        let place = PlanPlace {
            remote: Some(link.fleet.remote.clone()),
            ..context.home.plan(&link.workspace, name)
        };
        let id = link.plan(name);
        // In this order, a run that has ended is read to its end.
        let running = link.server.running(&id)?;
        let mut commit = link.remote.find(&id.record())?;
        commit.iter().try_for_each(|commit| link.remote.obtain(commit))?;
        if let Some(running) = &running {
            require_same_version(&id, &running.version)?;
            link.remote.obtain(&running.start)?;
            let has_opened = commit
                .as_ref()
                .map(|it| place.repository().descends(it, &running.start))
                .transpose()?;
            if has_opened != Some(true) {
                commit = Some(running.start.clone());
            }
        }
        let mut mirror = Self {
            context,
            place,
            link,
            id,
            record: None,
            live: None,
            recovery: Vec::new(),
            _home: home,
        };
        let Some(commit) = commit else { return Ok(mirror) };
        let (mut feed, papers) = Feed::open(&link.remote, &commit)?;
        let mut log = Log::open(&mirror.place, log::take_lease(&mirror.place)?)?;
        log.copy(&as_seen_from(&link.workspace, feed.take()))?;
        mirror.record = Some((commit, papers));
        if let Some(running) = running {
            mirror.live = Some(Live {
                run: Run { plan: mirror.id.clone(), start: running.start },
                feed,
                log,
            });
        } else {
            mirror.recovery = [Command::Close]
                .into_iter()
                .chain(mirror.unrecorded_landing(log.plan())?)
                .collect();
            log.send(mirror.recovery.clone())?;
        }
        Ok(mirror)
    }

    /// The record has a landing's approval when the branch moves, and the landing itself only later.
    fn unrecorded_landing(&self, plan: &Plan) -> Result<Option<Command>> {
        let Some(Approval { task, commit, assurance, .. }) = plan.approval() else {
            return Ok(None);
        };
        let is_landed = self.link.remote.is_on(&self.id.branch(), commit)?;
        Ok(is_landed.then(|| Command::Land {
            task: task.outline.name.clone(),
            commit: commit.clone(),
            assurance,
        }))
    }

    /// The plan with this name or file, or else the latest.
    pub fn find(link: &'a Link, wanted: Option<&Path>) -> Result<Self> {
        let names = link.plans()?;
        let is_wanted = |name: &&Name| wanted.is_none_or(|it| it == Path::new(name.as_str()));
        let by_file =
            || wanted.and_then(crate::ops::plan::name_of).filter(|name| names.contains(name));
        let name = names.iter().find(is_wanted).cloned().or_else(by_file).ok_or_else(|| {
            let which = wanted.map(|it| format!(" {}", it.display())).unwrap_or_default();
            Error::refused(format!("no plan{which} has been sent to {}", link.remote.address)).hint(
                format!("send one with `{}`", link.context.named(None).command("plan run FILE")),
            )
        })?;
        Self::of(link, &name)
    }

    pub fn is_running(&self) -> bool {
        self.live.is_some()
    }

    pub fn plan(&self) -> Result<Plan> {
        self.live
            .as_ref()
            .map_or_else(|| log::read(&self.place), |live| Ok(live.log.plan().clone()))
    }

    /// Adds the run's news to the log. Once it is over, only a new mirror shows that it is.
    pub fn poll(&mut self) -> Result<Progress> {
        let Some(Live { run, feed, log }) = &mut self.live else { return Ok(Progress::Over) };
        let standing = feed.poll(&self.link.server, run);
        if let Ok(Standing::Over) = standing
            && let Some(record) = self.link.remote.find(&self.id.record())?
        {
            feed.read_record(&record)?;
        }
        log.copy(&as_seen_from(&self.link.workspace, feed.take()))?;
        Ok(match standing {
            Ok(Standing::Current { trouble }) => Progress::Running(trouble),
            Ok(Standing::Loading { trouble }) => Progress::Starting(trouble),
            Ok(Standing::Over) => Progress::Over,
            Err(error) => Progress::Silent(error),
        })
    }

    /// The plan as it is now, in a new mirror.
    pub fn anew(&self) -> Result<Self> {
        Self::of(self.link, &self.place.name)
    }

    /// Brings the checkout's view of the plan's branch up to date, and of the branch that it began from.
    pub fn fetch_branches(&self) -> Result {
        let origin = self.plan()?.terms().and_then(|terms| terms.origin.clone());
        let wanted: Vec<String> = origin
            .map(|it| format!("refs/heads/{it}"))
            .into_iter()
            .chain([self.id.branch()])
            .collect();
        let tracking = |branch: &str| {
            branch.replacen("refs/heads", &format!("refs/remotes/{}", self.link.fleet.remote), 1)
        };
        let found = self.link.remote.list(&wanted)?;
        if !found.contains_key(&self.id.branch()) {
            self.link.remote.git(&["update-ref", "-d", &tracking(&self.id.branch())]).run()?;
        }
        let refspecs = wanted
            .iter()
            .filter(|it| found.contains_key(*it))
            .map(|it| format!("+{it}:{}", tracking(it)));
        let refspecs: Vec<String> = refspecs.collect();
        if refspecs.is_empty() {
            return Ok(());
        }
        // Git fails if another command in this checkout has just moved the same reference.
        self.link.remote.fetch(&refspecs).or_else(|_| self.link.remote.fetch(&refspecs))
    }

    /// Fetches the last commit that landed, which a branch that was deleted no longer brings along.
    /// Returns that commit if it cannot be had.
    pub fn unobtainable_landing(&self) -> Result<Option<CommitId>> {
        let last = self.plan()?.last_commit().cloned();
        Ok(last.filter(|it| self.link.remote.obtain(it).or_log("fetch a lost commit").is_none()))
    }

    /// Fetches the journals of the tasks that have stopped, which hold their hand-offs.
    pub fn fetch_journals(&self) -> Result {
        let plan = self.plan()?;
        let mut stopped = plan
            .tasks()
            .iter()
            .filter(|it| it.stage == Stage::Stopped && it.goal.is_some())
            .peekable();
        if stopped.peek().is_none() {
            return Ok(());
        }
        let remote = &self.link.remote;
        let references = remote.list(&[self.id.references()])?;
        for name in stopped.map(|task| &task.outline.name) {
            let Some(checkpoint) = references.get(&self.id.checkpoint(name)) else { continue };
            name.as_str().parse::<Name>().map_err(Error::failure)?;
            remote.obtain(checkpoint)?;
            let journal = record::file_of(remote, checkpoint, JOURNAL)?;
            let place = self.context.home.place_of_task(&self.place, name);
            goal_journal::import(&place.journal, journal.as_slice(), IfNotEmpty::Refuse)
                .or_log("read a task's journal");
        }
        Ok(())
    }

    fn papers(&self) -> Result<&(CommitId, Papers)> {
        self.record.as_ref().ok_or_else(|| never_begun(&self.place))
    }

    /// The plan as it was last sent, for a wish of the user's.
    pub fn request(&self) -> Result<Request> {
        let plan = self.plan()?;
        let terms = plan.terms().cloned().ok_or_else(|| never_begun(&self.place))?;
        let text = &self.papers()?.1.plan;
        sent_plan::request(
            &self.context.without_warnings(),
            (self.place.clone(), text),
            (terms, &of_any_worker()),
            plan,
        )
    }

    /// Gives `command` to the run. Says whether there still was one.
    pub fn tell(&self, command: Command) -> Result<bool> {
        let seal = Seal::of(&self.papers()?.1.key)?;
        Ok(self.is_running()
            && self.link.server.tell(&self.id, Signal::User(seal.close(command)))?)
    }

    /// Adds `command` to the record of a plan that is not running. Says whether that was still as read.
    pub fn add_to_record(&self, command: Command) -> Result<bool> {
        let (from, papers) = self.papers()?;
        let remote = &self.link.remote;
        let events = sealed_outcome(self, Some(from), &Seal::of(&papers.key)?, vec![command])?;
        let record = record::append(remote, from, &events, now())?;
        let mut updates = vec![Update::of(self.id.record(), Some(from), &record)];
        for event in &events {
            // No run may follow, whose end would remove the checkpoint.
            if let Event::Dropped { task } = event {
                updates.push(Update::deletion(self.id.checkpoint(task)));
            }
        }
        remote.push_or_fail(&updates)
    }
}

/// The sealed events that `commands` make of the plan in `record`, once any lost run is closed.
pub(super) fn sealed_outcome(
    mirror: &Mirror,
    record: Option<&CommitId>,
    seal: &Seal,
    commands: Vec<Command>,
) -> Result<Vec<Event>> {
    let mut plan = Plan::default();
    for event in record
        .map(|it| record::events(&mirror.link.remote, None, it))
        .transpose()?
        .unwrap_or_default()
    {
        plan.apply(&event);
    }
    let commands = mirror.recovery.iter().cloned().chain(commands);
    Ok(commands.flat_map(|command| plan.handle(seal.close(command), now())).collect())
}

/// The record names a plan's file from the project's folder, and a local log names its whole path.
fn as_seen_from(workspace: &Path, mut events: Vec<Event>) -> Vec<Event> {
    for event in &mut events {
        if let Event::Opened { terms, .. } = event {
            terms.file = workspace.join(&terms.file).to_string_lossy().into_owned();
        }
    }
    events
}

fn require_same_version(plan: &PlanId, version: &str) -> Result {
    let own = names::version();
    if version == own {
        return Ok(());
    }
    let name = &plan.name;
    let workflow = crate::ops::target::shell_word(&plan.workflow());
    let cause =
        format!("the plan {name} is running on workers with goal {version}, and this is {own}");
    let way_out = format!(
        "use that version, or end the run with `temporal workflow terminate -w {workflow}` \
         and run the plan again"
    );
    Err(Error::refused(cause).hint(way_out))
}
