//! How a turn begins and ends, and what is done between turns, for a runner and the Stop hook alike.

use std::path::PathBuf;
use std::time::Duration;

use goal_core::delivery::{NOTE_REQUEST, standing_conflicts};
use goal_core::{Check, CheckRun, Command, Fingerprint, Ledger, Permit, Task, Timeline, Turn};
use goal_journal::Store;
use goal_settings::AgentChoice;

use super::board::Board;
use super::checker::Checker;
use super::checks;
use super::config::Config;
use super::confinement::Confinement;
use super::environment::{Environment, fingerprinter};
use super::events::Sink;
use super::folders::{check_logs_folder, scratch_folder};
use super::job::Job;
use super::journal::Journal;
use super::merging::recover_files;
use super::monitor::Monitor;
use super::prompts::{Addressee, Prompter};
use super::record::RecordKeeper;
use super::ticket::Ticket;
use super::turn::{Closed, OpenTurn};
use super::verification::Verifier;
use crate::agent::driver::Prompt;
use crate::error::{OrLog, Result};
use crate::process::{Cancel, Supervisor};
use crate::verify::Site;
use crate::workspace::Fingerprinter;
use crate::workspace::worktree::Showing;

/// A check that takes this long costs more than showing it the commit does.
const SLOW_CHECK: Duration = Duration::from_secs(1);

const IN_WORKTREE: &str = "Your folder is a git repository of its own. Work only there, and do not \
    switch or move any branch, other than by a merge that the objective asks for: your files are \
    committed for you once they are verified. What git ignores is not committed. Of the ignored \
    files, the last checks see only installed packages.";

pub struct Lifecycle {
    pub config: Config,
    pub supervisor: Supervisor,
    pub(super) confinement: Confinement,
    pub environment: Environment,
    pub fingerprinter: Fingerprinter,
    pub(super) record: RecordKeeper,
    pub(super) board: Board,
    /// The last turn for which `prepare_score` has run.
    pub(super) prepared: Option<Permit>,
    /// The fingerprint of the latest recorded state, if that was taken after this turn's baseline.
    pub(super) after_baseline: Option<(Permit, Fingerprint)>,
    /// Whom `--judge agent` means, with its arguments.
    pub agent: Option<(AgentChoice, Vec<String>)>,
    /// The ledger as it was when this process last ended a turn.
    ledger: Option<Ledger>,
    /// The checks that have run since the turn with this permit ended, and that its verification may count.
    pub(super) runs: Option<(Permit, Vec<CheckRun>)>,
    until_took: Duration,
    scratch: PathBuf,
    /// What taking over has to tell the user.
    pub notice: Option<String>,
    explained_unmeasured: bool,
}

impl Lifecycle {
    /// Takes over from any earlier host, so the lease must be held: what that host left running
    /// is ended.
    pub fn take_over(config: Config, store: &mut Store) -> Result<Self> {
        let config = config.for_journal(store.path())?;
        config.secrets.load();
        store.mask_with(config.secrets.clone());
        let journal = &config.journal.clone();
        let scratch = scratch_folder(journal);
        let has_scratch = std::fs::create_dir_all(check_logs_folder(&scratch))
            .or_log("make the scratch folder")
            .is_some();
        let supervisor =
            config.supervisor(has_scratch.then(|| scratch.join("processes")).as_deref())?;
        supervisor.end_leftovers();
        let notice = recover_files(&config, store)?;
        let fingerprinter = fingerprinter(&config, journal)?;
        let confinement = Confinement::open(&config, supervisor.clone(), journal)?;
        Ok(Self {
            environment: Environment::new(&config, Some(&confinement.bounds)),
            confinement,
            agent: config.agent(),
            config,
            supervisor,
            fingerprinter,
            record: RecordKeeper::new(journal),
            board: Board::open(&scratch),
            prepared: None,
            after_baseline: None,
            ledger: None,
            runs: None,
            until_took: Duration::ZERO,
            scratch,
            notice,
            explained_unmeasured: false,
        })
    }

    /// Makes a new sandbox if the settings have come to ask for another, and says whether it has.
    /// Every child is then ended.
    pub(super) fn renew_sandbox(&mut self, sink: &dyn Sink) -> Result<bool> {
        if !self.confinement.is_outdated(&self.config) {
            return Ok(false);
        }
        self.confinement.end(sink)?;
        let supervisor = self.supervisor.clone();
        self.confinement = Confinement::open(&self.config, supervisor, &self.config.journal)?;
        self.environment = Environment::new(&self.config, Some(&self.confinement.bounds));
        Ok(true)
    }

    /// Restores what the sandbox could not protect, and has the Goal keep what it has refused.
    pub fn inspect_sandbox(&mut self, journal: &Journal, sink: &dyn Sink) -> Result {
        self.confinement.inspect(journal, sink)
    }

    /// The rules' prompt, with how the work will be checked, and then what the host has to say.
    pub fn prompt(&self, journal: &Journal, turn: &Turn, of_host: Addressee) -> Prompt {
        let Config { settings, worktree, .. } = &self.config;
        let conflicts =
            worktree.as_ref().and_then(|it| it.standing_conflicts().or_log("look for conflicts"));
        let (conflicts, messages) = conflicts.unwrap_or_default();
        let briefing = journal.overseer().map(|it| it.briefing(&checks::all(settings), &conflicts));

        let mut news = Vec::from_iter(standing_conflicts(&conflicts, &messages));
        news.extend(briefing.into_iter().flatten());
        news.extend(of_host.news);
        let mut rules = checks::guidance(settings);
        rules.extend(worktree.as_ref().map(|_| format!("{IN_WORKTREE} {NOTE_REQUEST}")));
        rules.extend(self.confinement.guidance(&self.config));
        rules.extend(of_host.rules);

        let prompter = Prompter {
            turn: turn.clone(),
            addressee: Addressee { conversation: of_host.conversation, rules, news },
            scratch: self.scratch.clone(),
            secrets: self.config.secrets.clone(),
        };
        Box::new(move |knows| prompter.prompt(knows))
    }

    pub fn fingerprint(&mut self) -> Option<Fingerprint> {
        let whole = self.fingerprinter.take().or_log("fingerprint the workspace")?;
        Some(Fingerprint { whole, logs: self.fingerprinter.logs() })
    }

    /// Records the workspace as the agent is about to get it, and returns its fingerprint.
    pub fn hand_over_workspace(&mut self, job: &Job) -> Result<Option<Fingerprint>> {
        let hand_over = Command::hand_over_workspace(job.permit);
        // The turn follows its baseline at once, so the files need no second look.
        if let Some((permit, recorded)) = self.after_baseline.take()
            && permit == job.permit
        {
            return job.journal.report([hand_over]).map(|()| Some(recorded));
        }
        let recorded = self.record_workspace(job, Some(hand_over))?;
        Ok(recorded.or_else(|| self.fingerprint()))
    }

    /// Records what a turn that will not finish has left. Its agent must have stopped.
    pub fn abandon_turn(&mut self, job: &Job) -> Result {
        self.inspect_sandbox(job.journal, job.sink)?;
        if job.journal.state().goal().is_some_and(|goal| goal.recorded().open_turn().is_some()) {
            self.record_workspace(job, None)?;
        }
        self.discard(job)
    }

    pub(super) fn record_workspace(
        &mut self,
        job: &Job,
        then: Option<Command>,
    ) -> Result<Option<Fingerprint>> {
        self.after_baseline = None;
        self.record.record(job, (&self.config, &mut self.fingerprinter), then)
    }

    /// A cache that cannot be saved only costs time.
    pub fn save_cache(&self, journal: &Journal) {
        self.fingerprinter
            .save(self.config.fingerprint_cache(journal.store().path()))
            .or_log("save the fingerprints");
    }

    /// `workspace` is the fingerprint from when the agent got the turn's prompt.
    pub fn begin_turn(
        &mut self,
        journal: &Journal,
        permit: Permit,
        workspace: Option<Fingerprint>,
    ) -> Result<OpenTurn> {
        self.confinement.begin_turn(workspace.map(|now| now.whole));
        // There is a ledger only if the turn before has just ended here.
        let is_resumed =
            self.ledger.is_none() && Timeline::has_unfinished_work(journal.read_back())?;
        let ledger = self.ledger.take().map_or_else(|| Ledger::recall(journal.read_back()), Ok)?;
        Ok(OpenTurn::begin(journal.state().goal(), permit, ledger, workspace, is_resumed))
    }

    /// Measures the turn, runs `--until`, and commits the end with what they showed.
    pub fn end_turn(&mut self, job: &Job, turn: OpenTurn, closing: String) -> Result {
        self.inspect_sandbox(job.journal, job.sink)?;
        let closing = self.config.secrets.masked(&goal_core::text::plain(&closing)).into_owned();
        // Before `--until`, whose by-products are not the agent's progress.
        let workspace =
            self.record_workspace(job, None)?.or_else(|| self.fingerprint_or_explain(job));
        self.runs = None;
        let after_scoring = self.score_turn(job, &closing)?;
        if self.config.worktree.is_some() {
            self.runs = None;
        }
        let Closed { mut end, ledger, keep_authorship } =
            turn.close(closing, workspace, self.config.settings.permissions());
        self.ledger = Some(ledger);
        let workspace = after_scoring.or(workspace);
        end = end.protected_compared(self.verifier(job).violation()?);
        let mut has_by_products = after_scoring.is_some();
        if let Some(until) = self.config.settings.until().map(Check::new) {
            has_by_products = true;
            let run = self.check_until(job, &until, workspace)?;
            end = end.objective_checked(&run);
        }
        if has_by_products {
            self.inspect_sandbox(job.journal, job.sink)?;
            // Now, so that what the score's command and the checks wrote is not taken for the user's.
            self.record_workspace(job, None)?;
        }
        job.conclude([keep_authorship, Command::finish_turn(job.permit, end)])
    }

    /// In a worktree the last checks must see the commit. If that is all there is to see, and `until`
    /// is slow, it runs on the commit now and need not run again.
    fn check_until(
        &mut self,
        job: &Job,
        until: &Check,
        workspace: Option<Fingerprint>,
    ) -> Result<CheckRun> {
        let _output = self.config.watch_check_output();
        let is_in_worktree = self.config.worktree.is_some();
        let may_show = is_in_worktree && self.until_took >= SLOW_CHECK && self.supervisor.is_idle();
        let showing = if may_show { self.config.show_as_it_is() } else { None };
        let run = self.verifier(job).check(until, workspace.map(|now| now.whole))?;
        if !is_in_worktree || showing.is_some() {
            self.runs.get_or_insert((job.permit, Vec::new())).1.push(run.clone());
        }
        showing.map(Showing::end).transpose()?;
        Ok(run)
    }

    /// Does a task that needs no turn of the agent's.
    pub fn between_turns(&mut self, monitor: &Monitor, task: Task) -> Result {
        match task {
            Task::Verify(task) => {
                let job = monitor.job(task.permit());
                let earlier = self.runs.take().filter(|(permit, _)| *permit == job.permit);
                let earlier = earlier.map(|(_, runs)| runs).unwrap_or_default();
                let runs = self.verifier(&job).verify(&task, earlier)?;
                self.runs = self.config.worktree.is_none().then_some((job.permit, runs));
                self.inspect_sandbox(job.journal, job.sink)
            }
            Task::Checkpoint(task) => self.verifier(&monitor.job(task.permit())).checkpoint(&task),
            _ => monitor.sit_out_wait(),
        }
    }

    pub(super) fn verifier<'a>(&'a mut self, job: &'a Job) -> Verifier<'a> {
        let (checker, config, record) = self.checker(job.permit, job.sink, &job.cancel);
        Verifier { job, config, checker, record }
    }

    /// A checker for the work under `permit`, and the parts that it leaves free.
    pub(super) fn checker<'a>(
        &'a mut self,
        permit: Permit,
        sink: &'a dyn Sink,
        cancel: &'a Cancel,
    ) -> (Checker<'a>, &'a Config, &'a mut RecordKeeper) {
        let site = Site {
            folder: &self.config.folder,
            settings: &self.config.settings,
            agent: self.agent.clone(),
            bounds: &self.confinement.bounds,
            secrets: &self.config.secrets,
            // A check runs code that the agent wrote, so it too is kept from the user's controls.
            variables: self.environment.with_ticket(Ticket::Once(permit)),
            cancel,
        };
        let checker = Checker {
            site,
            sink,
            fingerprinter: &mut self.fingerprinter,
            scratch: self.scratch.clone(),
            board: &self.board,
            company: self.config.company.as_deref(),
            until_took: &mut self.until_took,
            is_undisturbed: false,
            known: None,
        };
        (checker, &self.config, &mut self.record)
    }

    /// Says, once, why progress cannot be measured.
    fn fingerprint_or_explain(&mut self, job: &Job) -> Option<Fingerprint> {
        let taken = self.fingerprinter.take().inspect_err(|error| {
            if !std::mem::replace(&mut self.explained_unmeasured, true) {
                job.sink.notice(format!(
                    "progress is not measured, so only a budget stops a loop: {error}"
                ));
            }
        });
        Some(Fingerprint { whole: taken.ok()?, logs: self.fingerprinter.logs() })
    }
}
