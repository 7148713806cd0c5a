//! Turns what an agent reports into signals, charging each token and each cent once.

use goal_core::{Tokens, Usage};
use serde::Deserialize;
use serde_json::Value;

use super::bookmark::Bookmark;
use super::driver::{Observer, Signal, ToolCall};
use super::role::{Answer, Need, Role};
use super::{goal_tools, usage};

/// The longest line sent for display, in bytes.
const LINE_LIMIT: usize = 2_000;

/// Serves one attempt.
pub struct Relay<'a> {
    observer: &'a dyn Observer,
    role: Role,
    bookmark: Bookmark,
    began: bool,
}

impl<'a> Relay<'a> {
    pub fn new(observer: &'a dyn Observer, role: Role, bookmark: Bookmark) -> Self {
        Self { observer, role, bookmark, began: false }
    }

    pub fn role(&self) -> Role {
        self.role
    }

    pub fn into_bookmark(self) -> Bookmark {
        self.bookmark
    }

    /// Passes on a signal that needs no bookkeeping.
    pub fn signal(&self, signal: Signal) {
        self.observer.signal(signal);
    }

    /// The agent has opened the conversation `id`.
    pub fn begin(&mut self, id: &str) {
        if id.is_empty() {
            return;
        }
        self.began = true;
        if self.bookmark.id != id || self.bookmark.widening != self.role.widening() {
            self.bookmark.id = id.to_owned();
            self.bookmark.widening = self.role.widening();
            self.observer.signal(Signal::Conversation((&self.bookmark).into()));
        }
    }

    pub fn has_begun(&self) -> bool {
        self.began
    }

    /// Reads a report of tokens or cost. If it is no `R`, the user is told that it is not counted.
    #[track_caller]
    pub fn read_usage<'v, R: Deserialize<'v>>(&self, report: &'v Value) -> Option<R> {
        let typed = usage::read(report);
        if typed.is_none() {
            self.signal(Signal::Uncounted(usage::UNREADABLE.into()));
        }
        typed
    }

    /// Charges spend that no earlier report included.
    pub fn charge(&mut self, tokens: Tokens, cost_micros: u64) {
        let mut usage = if tokens.total() > 0 { Usage::from(tokens) } else { Usage::default() };
        // Agents that know no price report a cost of 0.
        if cost_micros > 0 {
            usage = usage.with_cost_micros(cost_micros);
        }
        if usage.is_unknown() {
            return;
        }
        self.bookmark.tokens = self.bookmark.tokens + tokens;
        self.bookmark.cost_micros = self.bookmark.cost_micros.saturating_add(cost_micros);
        self.observer.signal(Signal::Spent(usage, self.began.then(|| (&self.bookmark).into())));
    }

    /// Charges what a total for the whole conversation holds beyond the calls already charged.
    pub fn settle_conversation(&mut self, total: Tokens) {
        self.charge(shortfall(total, self.bookmark.tokens), 0);
    }

    /// Charges the growth of the conversation's running cost.
    pub fn settle_cost(&mut self, total_micros: u64) {
        // A lower total has started again from zero, in a new process.
        if (1..self.bookmark.cost_micros).contains(&total_micros) {
            self.bookmark.cost_micros = 0;
        }
        self.charge(Tokens::default(), total_micros.saturating_sub(self.bookmark.cost_micros));
    }

    pub fn alive(&self) {
        self.observer.signal(Signal::Alive);
    }

    pub fn said(&self, text: &str) {
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            self.observer.signal(Signal::Said(one_line(line)));
        }
    }

    pub fn notice(&self, text: &str) {
        self.observer.signal(Signal::Notice(one_line(text)));
    }

    pub fn retrying(&self, cause: &str) {
        self.observer.signal(Signal::Retrying(one_line(cause)));
    }

    /// A provider may bill a call that was cut off, and no agent reports one.
    pub fn cut_off_a_call(&self) {
        self.signal(Signal::Uncounted("any model call that an interruption cut off".into()));
    }

    pub fn tool_started(&self, tool: &str, input: &str) {
        self.observer.signal(Signal::ToolStarted(one_line(&describe(tool, input))));
    }

    pub fn tool_finished(&self, call: ToolCall) {
        self.observer.signal(Signal::ToolEnded(one_line(&describe(&call.tool, &call.input))));
        if !goal_tools::is_tool(&call.tool) && !goal_tools::is_command(&call.input) {
            self.observer.signal(Signal::ToolFinished(call));
        }
    }

    pub fn refused(&self, tool: &str, input: &str) {
        self.observer.signal(Signal::Refused(one_line(&describe(tool, input))));
    }

    /// Answers a permission request, and reports a refusal.
    pub fn permits(&self, need: Need, tool: &str, input: &str) -> bool {
        // In full: nobody should approve a command whose end they cannot see.
        self.answer(need, (tool, input), || self.observer.allows(&describe(tool, input)))
    }

    /// Answers a permission request without asking the user, and reports a refusal. It is for an
    /// agent whose users count on a run that never waits for them.
    pub fn permits_unasked(&self, need: Need, tool: &str, input: &str) -> bool {
        self.answer(need, (tool, input), || false)
    }

    fn answer(&self, need: Need, (tool, input): (&str, &str), ask: impl FnOnce() -> bool) -> bool {
        let allowed = match self.role.answer(need) {
            Answer::Allow => true,
            Answer::Refuse => false,
            Answer::AskUser => ask(),
        };
        if !allowed {
            self.refused(tool, input);
        }
        allowed
    }
}

/// What `total` holds beyond `charged`: by kind where the kinds add up, else as a bare total.
pub fn shortfall(total: Tokens, charged: Tokens) -> Tokens {
    let missing = total.total().saturating_sub(charged.total());
    let by_kind = Tokens::new(
        total.input().saturating_sub(charged.input()),
        total.cached_input().saturating_sub(charged.cached_input()),
        total.output().saturating_sub(charged.output()),
    );
    if by_kind.total() == missing { by_kind } else { Tokens::from_total(missing) }
}

fn describe(tool: &str, input: &str) -> String {
    if matches!(input, "" | "{}" | "null") { tool.to_owned() } else { format!("{tool}: {input}") }
}

fn one_line(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(LINE_LIMIT)];
    kept.trim_end().replace(['\r', '\n'], " ") + if kept.len() < text.len() { "…" } else { "" }
}
