//! Work that the agent leaves running when it stops.
//!
//! The agent reads a job's report only once it has stopped, and the report then prompts it. So the
//! hook lets it stop, and what it does next is the Goal's next turn.

use std::path::Path;
use std::time::Duration;

use goal_core::facts::HookedTurn;
use goal_core::limits::BRIEF_JOB_WAIT;
use goal_core::{Background, Command, Event, Task, TurnKind, Wait, WaitKind, text};
use serde_json::Value;

use super::protocol::Request;
use crate::agent::files;
use crate::agent::json::Lenient;
use crate::agent::transcript::Transcript;
use crate::engine::{Journal, Monitor};
use crate::error::{OrLog, Result};
use crate::process::clock::now;

const POLL: Duration = Duration::from_millis(200);
const REASON_CHARS: usize = 200;

pub struct Jobs<'a> {
    pub kind: Background,
    /// Names them, as the reason for a wait.
    pub reason: String,
    ids: Vec<&'a str>,
    transcript: Option<&'a Path>,
}

impl<'a> Jobs<'a> {
    /// `None` if nothing is running.
    pub fn of(request: &'a Request) -> Option<Self> {
        let is_running = |task: &&Value| matches!(task["status"].text(), "running" | "pending");
        let tasks: Vec<_> = request.background_tasks.items().iter().filter(is_running).collect();
        let is_subagent = |task: &&Value| match task["type"].as_str() {
            Some(kind) => matches!(kind, "subagent" | "workflow"),
            None => task["agent_type"].is_string(),
        };
        let has_subagent = tasks.iter().any(is_subagent);
        let names: Vec<_> = tasks.iter().map(|task| task["description"].text()).collect();
        (!tasks.is_empty()).then(|| Self {
            kind: if has_subagent { Background::Subagents } else { Background::Commands },
            reason: text::one_line(
                &format!("background work ({})", names.join("; ")),
                REASON_CHARS,
            ),
            ids: tasks.iter().filter_map(|task| task["id"].as_str()).collect(),
            transcript: request.transcript_path.as_deref(),
        })
    }

    /// Sits out as much of `wait` as it must, and says whether a report will prompt the agent.
    /// If not, the wait is over. The transcript has been read up to `offset`.
    ///
    /// A subagent always ends, but a command may not. So the hook stays until the transcript shows
    /// a report, where it can show one.
    pub fn await_report(&self, wait: &Wait, offset: u64, monitor: &Monitor) -> Result<bool> {
        if self.kind == Background::Subagents {
            return Ok(true);
        }
        let path = self.transcript.filter(|path| files::mentions(path, &self.ids));
        if path.is_none() && wait.until().since(now()) > BRIEF_JOB_WAIT {
            return Ok(true);
        }
        let mut watched = path.map(|path| Transcript::resume(path, offset));
        while let Some(Task::Wait(_)) = monitor.next_task()? {
            if let Some(transcript) = &mut watched {
                let happenings = transcript.read().or_log("read the transcript");
                happenings.into_iter().flatten().for_each(drop);
                if transcript.has_queued() {
                    return Ok(true);
                }
            }
            std::thread::sleep(POLL);
        }
        Ok(false)
    }
}

/// Whether the rules began `wait` for work that the last turn left running. The other kinds of wait
/// are a provider's, and one that the agent asked for in that turn.
pub fn is_for_background_work(wait: &Wait, journal: &Journal) -> Result<bool> {
    if wait.kind() != WaitKind::Agent {
        return Ok(false);
    }
    for entry in journal.read_back() {
        match entry?.record().event {
            Event::WaitRequested { .. } => return Ok(false),
            Event::TurnStarted { .. } => break,
            _ => {}
        }
    }
    Ok(true)
}

/// Ends the wait, and counts what the agent has done since a report woke it as the next turn. That
/// work does not count if the next turn's prompt has news for the agent.
pub fn adopt_woken_turn(hooked: &mut HookedTurn, journal: &Journal) -> Result {
    journal.report([Command::end_wait()])?;
    hooked.awaits_report = false;
    if let Some(Task::Turn(turn)) = journal.state().task()
        && turn.kind() == TurnKind::Continuation
        && turn.permit().goal() == hooked.permit.goal()
    {
        hooked.permit = turn.permit();
    }
    Ok(())
}
