//! A host's sandbox, with the channel into it and the guard on what it cannot protect.

use std::path::{Path, PathBuf};

use goal_core::facts::Fact;
use goal_core::{Command, Denial, Goal, SandboxKind, text};
use goal_journal::Store;
use goal_settings::HostPattern;

use super::channel;
use super::config::Config;
use super::events::Sink;
use super::journal::Journal;
use crate::bounds::guard::Guard;
use crate::bounds::{Bounds, Terms};
use crate::error::{Error, Result};
use crate::process::Supervisor;
use crate::sandbox::serving::Serving;

/// A Goal keeps the names of this many restored files.
const MAX_RESTORED: usize = 20;
const LIST_CHARS: usize = 400;

pub struct Confinement {
    pub bounds: Bounds,
    terms: Terms,
    guard: Guard,
    _channel: Option<Serving>,
    /// What the sandbox has lately refused.
    denials: Vec<Denial>,
    /// The workspace's fingerprint when the first turn after that began.
    workspace_after_denials: Option<u64>,
}

impl Confinement {
    pub fn open(config: &Config, supervisor: Supervisor, journal: &Path) -> Result<Self> {
        let terms = Terms::of(&config.settings);
        let bounds = config.bounds(supervisor)?;
        let guard = bounds.guard(&terms.roles(), config.guard_places())?;
        let listen = |socket: PathBuf| {
            let store = Store::open_existing(journal)?;
            let mut store = store.ok_or_else(|| Error::failure("the journal is gone"))?;
            store.mask_with(config.secrets.clone());
            channel::open(&socket, store, config.settings.model_proposed())
        };
        let channel = bounds.channel_socket().map(listen).transpose()?;
        Ok(Self {
            bounds,
            terms,
            guard,
            _channel: channel,
            denials: Vec::new(),
            workspace_after_denials: None,
        })
    }

    /// Whether the settings now ask for another sandbox.
    pub fn is_outdated(&self, config: &Config) -> bool {
        self.terms != Terms::of(&config.settings)
    }

    /// The commands that have `goal` say which sandbox it is in, if it says otherwise.
    pub fn declare(&self, goal: &Goal) -> Option<Command> {
        let kind = self.bounds.kind();
        let gaps = self.bounds.gaps();
        let is_news = goal.sandbox() != Some((kind, &gaps));
        is_news.then(|| Command::set_fact(goal.id(), Fact::Sandbox { kind, gaps }))
    }

    /// The lines that tell an agent its bounds.
    pub fn guidance(&self, config: &Config) -> Option<String> {
        if self.bounds.kind() == SandboxKind::None {
            return None;
        }
        let settings = &config.settings;
        let listed = |items: &[String]| text::one_line(&items.join(", "), LIST_CHARS);
        let also = match settings.allow_write() {
            [] => String::new(),
            paths => format!(", {}", listed(paths)),
        };
        let with_port = |host: HostPattern| match host.port {
            Some(port) => format!("{}:{port}", host.name),
            None => host.name,
        };
        let hosts: Vec<String> = settings.network().into_iter().map(with_port).collect();
        let network = match hosts.as_slice() {
            [] => String::new(),
            hosts => format!(", and can reach only {}", listed(hosts)),
        };
        Some(format!(
            "You are in a sandbox: you can write only in your folder{also}, $TMPDIR and package \
             caches{network}.\nThe user's keys, and git's hooks and settings, are not yours. If the \
             work needs more, name it and report that you are blocked."
        ))
    }

    /// What was refused before no longer explains a stop, once the work has got further.
    pub fn begin_turn(&mut self, workspace: Option<u64>) {
        let earlier = std::mem::replace(&mut self.workspace_after_denials, workspace);
        if earlier.is_some() && earlier != workspace {
            self.denials.clear();
        }
    }

    /// Restores what children have changed and should not have, and has the Goal keep that and
    /// what they were refused. Call it before anything that may stop the Goal.
    pub fn inspect(&mut self, journal: &Journal, sink: &dyn Sink) -> Result {
        let restored = self.restore(sink)?;
        let state = journal.state();
        let Some(goal) = state.goal() else { return Ok(()) };
        let mut facts = Vec::from_iter(self.declare(goal));

        let mut new = self.bounds.take_denials();
        new.extend(restored.first().cloned().map(Denial::Write));

        let mut all_restored = goal.restored_files().to_vec();
        for file in restored {
            if all_restored.len() < MAX_RESTORED && !all_restored.contains(&file) {
                all_restored.push(file);
            }
        }
        if all_restored != goal.restored_files() {
            facts.push(Command::set_fact(goal.id(), Fact::Restored(all_restored)));
        }

        if !new.is_empty() {
            self.denials = new;
            self.workspace_after_denials = None;
        }
        if self.denials != goal.denials() {
            facts.push(Command::set_fact(goal.id(), Fact::Denied(self.denials.clone())));
        }
        if facts.is_empty() { Ok(()) } else { journal.report(facts) }
    }

    /// Restores what children have changed and should not have, says so, and returns the paths.
    pub fn restore(&mut self, sink: &dyn Sink) -> Result<Vec<String>> {
        let restored = self.guard.restore()?;
        let restored: Vec<String> = restored.iter().map(|it| it.display().to_string()).collect();
        if !restored.is_empty() {
            sink.notice(format!(
                "restored {}, since a change there could later run outside the sandbox; the changed \
                 version is in {}, and --allow-write allows such a change",
                text::one_line(&restored.join(", "), LIST_CHARS),
                self.guard.aside_folder().display()
            ));
        }
        Ok(restored)
    }

    /// Ends every child, and with them the guard, so that the host itself may change guarded files.
    pub fn end(&mut self, sink: &dyn Sink) -> Result {
        self.bounds.end_all();
        self.restore(sink)?;
        self.guard = Guard::default();
        Ok(())
    }
}

impl Drop for Confinement {
    fn drop(&mut self) {
        // First, so that no child is left to change a file after the guard's last look.
        self.bounds.end_all();
        self.guard = Guard::default();
    }
}
