//! Qwen Code's subagents in the background, and the turns that it begins to read their results.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::agent::acp::dialect::{Context, Progress, Stage};
use crate::agent::acp::peer::Peer;
use crate::agent::json::Lenient;

/// Lists the work that is under way. It comes at each change, and on a timer.
pub const WORK_REPORT: &str = "qwen/notify/channel/active-work";

/// Asks for those reports. Commands in the background are left out, as no turn waits for them.
pub fn greeting() -> Value {
    let categories = ["agent", "workflow", "notification"];
    json!({"qwen.daemon.activeWorkHeartbeat": {"v": 1, "categories": categories}})
}

#[derive(Default)]
pub struct Work {
    pub is_in_own_turn: bool,
    /// The kind and id of each subagent and workflow that runs.
    running: BTreeSet<(String, String)>,
    /// The tasks that have ended, and whose results the model has not read.
    unread: BTreeSet<String>,
    /// The subagents and workflows whose results a turn waits for.
    awaited: BTreeSet<String>,
    cancelled: BTreeSet<String>,
}

impl Work {
    /// Returns whether a task has begun or ended.
    pub fn read_report(&mut self, report: &Value, context: &mut Context) -> bool {
        let own =
            report["sessions"].items().iter().find(|s| s["sessionId"] == context.peer.session);
        let holds = own.map_or(&[][..], |session| session["holds"].items()).iter();
        let holds =
            holds.map(|hold| (hold["category"].text().to_owned(), hold["id"].text().to_owned()));
        let (unread, running): (BTreeSet<_>, _) =
            holds.partition(|(kind, _)| kind == "notification");
        self.unread = unread.into_iter().map(|(_, id)| id).collect();
        let has_changed = running != std::mem::replace(&mut self.running, running.clone());
        if context.stage == Stage::Turn {
            let ids = self.running.iter().map(|(_, id)| id);
            self.awaited.extend(ids.filter(|&id| !self.cancelled.contains(id)).cloned());
        } else {
            self.cancel(&mut context.peer);
        }
        has_changed
    }

    /// Whether it may begin a turn of its own, to read the result of a task. A remark on a command
    /// or on cancelled work would take the place of a closing line or a hand-off.
    pub fn admits(&mut self, turn: &Value, stage: Stage) -> bool {
        let is_wanted = turn["kind"] == "agent" && !self.cancelled.contains(turn["taskId"].text());
        // It takes results in order, so one that is turned down holds up the others.
        let is_in_the_way = self.progress(stage) != Progress::Over;
        self.is_in_own_turn = stage == Stage::Turn && (is_wanted || is_in_the_way);
        self.is_in_own_turn
    }

    pub fn is_delegating(&self) -> bool {
        !self.running.is_empty()
    }

    pub fn progress(&self, stage: Stage) -> Progress {
        if self.is_in_own_turn || self.is_delegating() {
            Progress::Working
        } else if stage == Stage::Turn && !self.unread.is_disjoint(&self.awaited) {
            Progress::Closing
        } else {
            Progress::Over
        }
    }

    pub fn cancel(&mut self, peer: &mut Peer) {
        self.cancelled.extend(self.unread.iter().cloned());
        for (kind, id) in &self.running {
            if self.cancelled.insert(id.clone()) {
                let task = json!({"taskId": id, "taskKind": kind});
                peer.request("qwen/control/session/task/cancel", task);
            }
        }
    }

    pub fn end_turn(&mut self) {
        self.awaited.clear();
        let is_running = |id: &String| self.running.iter().any(|(_, running)| running == id);
        self.cancelled.retain(|id| self.unread.contains(id) || is_running(id));
    }
}
