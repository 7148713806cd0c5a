//! `goal doctor`: what is installed, and whether settings and journal are in order.

use std::path::Path;
use std::thread;
use std::time::Duration;

use console::style;
use goal_core::{SandboxGap, SandboxKind, text};
use goal_settings::{AgentName, Settings};
use schemars::JsonSchema;
use serde::Serialize;

use super::exit::Exit;
use crate::agent::driver::{Abilities, Profile, Support};
use crate::agent::{self, version};
use crate::bounds::require_sandbox;
use crate::error::{Error, Result};
use crate::home::Place;
use crate::ops::context::Context;
use crate::ops::record::prune::DiskView;
use crate::process::Supervisor;
use crate::ui;
use crate::ui::Format;
use crate::workspace::record::{Archive, display_paths};

const NAMES_CHARS: usize = 600;
const VERSION_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, clap::Args)]
pub struct Doctor {
    #[command(flatten)]
    format: Format,
}

/// What `goal doctor --json` prints.
#[derive(Serialize, JsonSchema)]
pub struct Checkup {
    version: &'static str,
    agents: Vec<AgentCheck>,
    sandbox: SandboxCheck,
    settings: Check,
    journal: JournalCheck,
    record: RecordSize,
    disk: DiskView,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RecordSize {
    path: String,
    bytes: u64,
    limit_bytes: u64,
    /// Of all workspaces.
    total_bytes: u64,
    #[serde(flatten)]
    check: Check,
}

#[derive(Serialize, JsonSchema)]
struct AgentCheck {
    name: &'static str,
    found: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
    /// Why there is no version.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    reports: Abilities,
    /// It is too old to be run, or older than the version that `goal` is tested with.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct SandboxCheck {
    /// What a run here would be confined by.
    kind: SandboxKind,
    /// What that cannot stop.
    gaps: Vec<SandboxGap>,
    #[serde(flatten)]
    check: Check,
}

#[derive(Serialize, JsonSchema)]
struct Check {
    ok: bool,
    errors: Vec<String>,
    warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct JournalCheck {
    path: String,
    /// Absent if there is no journal, or it cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    records: Option<u64>,
    #[serde(flatten)]
    check: Check,
}

impl Doctor {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let place = context.find_place()?;
        let (settings, errors) = context.home.settings(&place.workspace).inspect();
        let record = Archive::folder(&place.journal);
        let disk = DiskView::of(&context.home)?;
        let checkup = Checkup {
            version: env!("CARGO_PKG_VERSION"),
            agents: check_agents()?,
            sandbox: check_sandbox(&settings, &place.workspace),
            settings: Check::new(errors, settings.warnings()),
            journal: check_journal(context, &place),
            record: RecordSize {
                path: record.display().to_string(),
                bytes: Archive::size(&record),
                limit_bytes: settings.record_store_bytes(),
                total_bytes: disk.record_bytes,
                check: check_record(&record),
            },
            disk,
        };
        if self.format.json {
            ui::print_json(&checkup)?;
        } else {
            ui::print(checkup.lines().join("\n"))?;
        }
        let is_sound = checkup.journal.check.ok && checkup.record.check.ok;
        Ok(match (is_sound, checkup.settings.ok && checkup.sandbox.check.ok) {
            (false, _) => Exit::Failure,
            (true, false) => Exit::Usage,
            (true, true) => Exit::Success,
        })
    }
}

/// Checks the agents in parallel, since each can take seconds to start.
fn check_agents() -> Result<Vec<AgentCheck>> {
    let supervisor = &Supervisor::start(std::env::current_exe().ok().as_deref(), None)?;
    Ok(thread::scope(|scope| {
        let spawn = |&name| scope.spawn(move || check_agent(name, supervisor));
        let checks: Vec<_> = AgentName::ALL.iter().map(spawn).collect();
        checks.into_iter().filter_map(|check| check.join().ok()).collect()
    }))
}

fn check_agent(name: AgentName, supervisor: &Supervisor) -> AgentCheck {
    let path = agent::locate(name);
    let version = path.as_deref().map(|program| version::ask(program, supervisor, VERSION_TIMEOUT));
    let profile = agent::profile(name);
    let installed = version.as_ref().and_then(|version| version.as_deref().ok());
    AgentCheck {
        warning: profile.zip(installed).and_then(|(profile, found)| warning(name, &profile, found)),
        name: name.as_str(),
        found: path.is_some(),
        path: path.map(|path| path.display().to_string()),
        error: version.clone().and_then(Result::err),
        version: version.and_then(Result::ok),
        reports: profile.map_or(Abilities::UNKNOWN, |profile| profile.abilities),
    }
}

fn warning(name: AgentName, profile: &Profile, found: &str) -> Option<String> {
    if let Err(too_old) = version::check(name, profile, found) {
        return Some(too_old.to_string());
    }
    let tried = profile.version_tried;
    version::is_older(found, tried)
        .then(|| format!("goal is tested with {tried}; upgrade if a run fails"))
}

fn check_sandbox(settings: &Settings, workspace: &Path) -> SandboxCheck {
    let (kind, gaps, errors) = match require_sandbox(settings, workspace) {
        Ok((kind, gaps)) => (kind, gaps, Vec::new()),
        Err(error) => (SandboxKind::None, Vec::new(), vec![error]),
    };
    SandboxCheck { kind, gaps, check: Check::new(errors, &[""; 0]) }
}

fn check_journal(context: &Context, place: &Place) -> JournalCheck {
    let path = &place.journal;
    let mut records = None;
    let mut errors = Vec::new();
    let mut warnings = Vec::new();
    match path.exists().then(|| goal_journal::verify(path)) {
        _ if place.is_emptied() => {
            errors.push(format!("it is empty; see `{}`", context.command("journal verify")));
        }
        None => {}
        Some(Err(error)) => errors.push(Error::from(error).to_string()),
        Some(Ok(findings)) => {
            records = Some(findings.records());
            let repair = context.command("journal repair");
            errors.extend(findings.damage().iter().map(|at| format!("{at}; run `{repair}`")));
            warnings.extend(findings.torn_write().map(ToString::to_string));
        }
    }
    JournalCheck { path: path.display().to_string(), records, check: Check::new(errors, &warnings) }
}

fn check_record(folder: &Path) -> Check {
    let damaged =
        Archive::open_existing(folder).and_then(|it| it.map(|it| it.damaged_paths()).transpose());
    let error = match damaged.map(Option::unwrap_or_default) {
        Ok(paths) if paths.is_empty() => None,
        Ok(paths) => Some(format!(
            "a recorded version of these is damaged, and no undo can bring it back: {}",
            display_paths(&paths, NAMES_CHARS)
        )),
        Err(error) => Some(error.to_string()),
    };
    Check::new(Vec::from_iter(error), &[""; 0])
}

impl Check {
    fn new(errors: Vec<impl ToString>, warnings: &[impl ToString]) -> Self {
        Self {
            ok: errors.is_empty(),
            errors: errors.iter().map(ToString::to_string).collect(),
            warnings: warnings.iter().map(ToString::to_string).collect(),
        }
    }

    fn lines(&self, heading: &str, when_ok: &str) -> Vec<String> {
        let state = if self.ok { style(when_ok).green() } else { style("not usable").red() };
        let errors = self.errors.iter().map(|error| format!("  error: {error}"));
        let warnings = self.warnings.iter().map(|warning| format!("  warning: {warning}"));
        let details = errors.chain(warnings).map(|line| text::plain(&line).to_string());
        [format!("\n{} {state}", style(heading).bold())].into_iter().chain(details).collect()
    }
}

impl Checkup {
    fn lines(&self) -> Vec<String> {
        let mut lines = vec![format!("goal {}\n\n{}", self.version, style("Agents:").bold())];
        lines.extend(self.agents.iter().map(AgentCheck::line));
        if !self.agents.iter().any(|agent| agent.found) {
            lines.push("  Install one, or use --acp or --exec. `goal demo` needs none.".into());
        }
        let SandboxCheck { kind, gaps, check } = &self.sandbox;
        lines.extend(check.lines("Sandbox:", &ui::summary::sandbox(*kind, gaps)));
        lines.extend(self.settings.lines("Settings:", "ok"));
        let JournalCheck { path, records, check } = &self.journal;
        let state = records.map_or("none here yet".into(), |n| format!("ok, {n} records"));
        lines.extend(check.lines("Journal:", &state));
        lines.push(format!("  {}", text::plain(path)));
        let RecordSize { path, bytes, limit_bytes, check, .. } = &self.record;
        let [here, limit] = [*bytes, *limit_bytes].map(ui::changes::size);
        lines.extend(check.lines("Record:", &format!("{here} of at most {limit}")));
        lines.push(format!("  {}", text::plain(path)));
        let DiskView { total_bytes, record_bytes, worktree_bytes, set_aside_bytes } = self.disk;
        let [total, records, worktrees, aside] =
            [total_bytes, record_bytes, worktree_bytes, set_aside_bytes].map(ui::changes::size);
        lines.push(format!(
            "\n{} {total} for all workspaces; see `goal prune`",
            style("Disk:").bold()
        ));
        lines.push(format!("  {records} of records, {worktrees} of worktrees, {aside} set aside"));
        lines
    }
}

impl AgentCheck {
    fn line(&self) -> String {
        let Some(path) = &self.path else {
            return format!("  {:9} {}", self.name, style("not found").dim());
        };
        let reports = match self.reports.cost {
            Support::Yes => "reports tokens and cost",
            Support::Maybe => "reports tokens, and cost if it knows the prices",
            Support::No => "reports tokens, not cost",
        };
        let state = match (&self.version, &self.error) {
            (Some(version), _) => format!("{version:9} {reports}"),
            (None, error) => style(error.as_deref().unwrap_or_default()).red().to_string(),
        };
        let when = match self.reports.each_call {
            Support::Yes => "usage comes with each model call",
            Support::Maybe => "usage may come only at a turn's end",
            Support::No => "usage comes only at a turn's end",
        };
        let messages = match self.reports.steering {
            Support::Yes => "messages reach a running turn",
            Support::Maybe => "messages may wait for the next turn",
            Support::No => "messages wait for the next turn",
        };
        let mut lines = vec![format!("  {:9} {state}", self.name)];
        if self.version.is_some() {
            lines.push(format!("{when}; {messages}"));
        }
        lines.extend(
            self.warning.iter().map(|it| style(format!("warning: {it}")).yellow().to_string()),
        );
        lines.push(style(text::plain(path)).dim().to_string());
        lines.join(&format!("\n  {:9} ", ""))
    }
}
