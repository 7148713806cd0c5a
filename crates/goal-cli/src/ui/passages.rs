//! What there is to say of each kind of event.

use goal_core::view::{Decision, EventDetail, EventView};
use goal_core::{
    Actor, Budget, CancelCause, ScoreOutcome, Status, TestCounts, Timestamp, WaitKind, text,
};

use super::meters;
use super::words::{Passage, Tone, spaced, turn_purpose};

const BRIEF_CHARS: usize = 160;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    Brief,
    Full,
}

pub struct Wording {
    pub depth: Depth,
    /// Whether the last passage told what a verdict would repeat.
    pub after_failed_check: bool,
}

impl Wording {
    pub fn short(&self, words: &str) -> String {
        match self.depth {
            Depth::Brief => text::one_line(words, BRIEF_CHARS),
            Depth::Full => words.to_owned(),
        }
    }

    /// Output of little interest is shown only in full.
    fn output(&self, output: String, is_dull: bool) -> String {
        if is_dull && self.depth == Depth::Brief { String::new() } else { output }
    }

    fn check_line(
        &self,
        name: &str,
        passed: bool,
        command: Option<String>,
        tests: Option<TestCounts>,
    ) -> String {
        let command =
            command.map_or(String::new(), |command| format!(": {}", self.short(&command)));
        let tests = tests.map_or(String::new(), |tests| format!(" ({tests})"));
        format!("{name} {}{command}{tests}", if passed { "passed" } else { "failed" })
    }

    pub fn passage(&self, event: EventView) -> Option<Passage> {
        use EventDetail as E;
        let plain = Tone::Plain;
        let bold = Tone::Strong;
        let dim = Tone::Faint;
        let good = Tone::Good;
        let bad = Tone::Bad;
        let note = Tone::Warning;
        let line = |tone, headline: String| Passage { headline, tone, quoted: String::new() };
        let quote = |tone, headline: String, quoted| Passage { headline, tone, quoted };
        let span = |until: Timestamp| {
            let millis = until.as_millis().saturating_sub(event.at.as_millis());
            meters::amount(Budget::Time, millis)
        };
        Some(match event.detail {
            E::Created { objective, .. } => {
                line(bold, format!("new Goal: {}", self.short(&objective)))
            }
            E::Edited { revision, objective, .. } => {
                line(bold, format!("edited, revision {revision}: {}", self.short(&objective)))
            }
            E::Stopped { status, reason, .. } => {
                line(Tone::of(status), stop_line(status, &self.short(&reason)))
            }
            E::Resumed { .. } => line(bold, "resumed".into()),
            E::Cleared { .. } => line(bold, "cleared".into()),
            E::HostLost { .. } => {
                line(note, "the runner had died; the time since is not charged".into())
            }
            E::CeilingMoved { budget, ceiling, .. } => {
                let ceiling = ceiling.map_or("none".into(), |value| meters::amount(budget, value));
                line(dim, format!("ceiling on {budget}: {ceiling}"))
            }
            E::FilesProtected { count, .. } => line(dim, format!("protected files: {count}")),
            E::MessageQueued { text, .. } => line(bold, format!("message: {}", self.short(&text))),
            E::MessageDropped { text, .. } => {
                line(note, format!("this message never ran: {}", self.short(&text)))
            }
            E::TurnStarted { turn, kind, .. } => {
                line(bold, format!("turn {turn} began{}", turn_purpose(kind)))
            }
            E::TurnAssigned { agent, changed: true, .. } => line(dim, format!("agent: {agent}")),
            E::AgentLimited { agent, until, reason, .. } => {
                line(note, format!("{agent} cannot work for {}: {reason}", span(until)))
            }
            E::WrapUpAsked { budget, .. } => {
                line(note, format!("the ceiling on {budget} is near; the agent is told to wrap up"))
            }
            E::TurnCut { reason, .. } => line(note, format!("the turn is cut: {reason}")),
            E::MessageDelivered { text, .. } => {
                line(dim, format!("the running turn has the message: {}", self.short(&text)))
            }
            E::QuestionAsked { question, .. } => {
                line(note, format!("needs you: {}", self.short(&question)))
            }
            E::SpendUncounted { what, .. } => line(note, format!("not counted: {what}")),
            E::ToolResult { tool, input, output, failed, .. } => {
                let (look, ending) = if failed { (bad, " (failed)") } else { (plain, "") };
                quote(
                    look,
                    format!("{tool}: {}{ending}", self.short(&input)),
                    self.output(output, !failed),
                )
            }
            E::AgentText { text, .. } => quote(plain, "said".into(), text),
            E::Check { command, passed, output, .. } => {
                let headline = self.check_line("check", passed, Some(command), None);
                quote(if passed { good } else { bad }, headline, self.output(output, passed))
            }
            E::Tests { tests, .. } => line(dim, format!("tests: {tests}")),
            E::Baseline { command, passed, output, tests, .. } => {
                let headline = self.check_line("baseline", passed, Some(command), tests);
                quote(plain, headline, self.output(output, passed))
            }
            E::HiddenCheck { baseline, passed, command, output, tests, .. } => {
                let name = if baseline { "hidden baseline" } else { "hidden check" };
                let look = if baseline {
                    plain
                } else if passed {
                    good
                } else {
                    bad
                };
                let headline = self.check_line(name, passed, command, tests);
                quote(look, headline, self.output(output.unwrap_or_default(), passed))
            }
            E::Doubted { doubts, .. } => {
                let reasons: Vec<String> = doubts.into_iter().map(|doubt| doubt.reason).collect();
                line(note, format!("in doubt: {}", reasons.join("\n")))
            }
            E::Proposed { proposal, .. } => {
                let kind = proposal.blocker_kind.map_or(String::new(), |kind| format!(" ({kind})"));
                line(
                    bold,
                    format!("proposed {}{kind}: {}", proposal.status, self.short(&proposal.reason)),
                )
            }
            E::GraceStarted { until, .. } => {
                line(note, format!("a budget is spent; the turn has {} to finish", span(until)))
            }
            E::Cancelled { cause, .. } => line(note, format!("cancelled: {}", cancel_cause(cause))),
            E::TurnFinished { turn, progress, tokens, cost_usd, .. } => line(
                dim,
                format!("turn {turn} ended: {}", turn_figures(progress, tokens, cost_usd)),
            ),
            E::Stalled { repeated, refused, .. } => {
                quote(note, format!("no progress: {repeated}"), refused.unwrap_or_default())
            }
            E::HandOff { text, .. } if event.actor == Actor::Runtime => {
                quote(note, "hand-off".into(), text)
            }
            E::HandOff { .. } => line(plain, "left that as the hand-off".into()),
            E::Verdict { decision, reason, .. } => {
                let (look, verb) = match decision {
                    Decision::Accept => (good, "accepted"),
                    Decision::Reject => (bad, "rejected"),
                    _ => (bad, "no verdict"),
                };
                let (first, rest) = reason.split_once('\n').unwrap_or((&reason, ""));
                let colon = if first.is_empty() { "" } else { ": " };
                // The output of a failed check has just been told.
                let rest = self.output(rest.to_owned(), self.after_failed_check);
                quote(look, format!("{verb}{colon}{}", self.short(first)), rest)
            }
            E::WaitStarted { wait, .. } => {
                let verb = if wait.kind == WaitKind::Provider { "retrying in" } else { "waiting" };
                line(note, format!("{verb} {}: {}", span(wait.until), wait.reason))
            }
            E::CheckpointFinished { claims, .. } => {
                let headline = format!("evidence summarised; claims: {}", claims.len());
                quote(dim, headline, self.output(claims.join("\n"), true))
            }
            E::CheckpointFailed { reason, .. } => {
                line(note, format!("checkpoint failed: {reason}"))
            }
            E::EvidenceDropped { .. } => line(note, "the evidence starts afresh".into()),
            E::Offered { objective, .. } => {
                line(bold, format!("suggested a Goal: {}", self.short(&objective)))
            }
            E::WorkspaceChanged { turn: Some(_), changes, .. } => {
                line(plain, format!("changed {changes}"))
            }
            E::WorkspaceChanged { changes, .. } => {
                line(dim, format!("changed outside any turn: {changes}"))
            }
            E::WorkspaceRestored { what, changes, .. } => line(note, format!("{what}: {changes}")),
            E::Merged { conflicts, .. } if conflicts.is_empty() => {
                line(dim, "merged what has landed".into())
            }
            E::Merged { conflicts, .. } => line(
                note,
                format!("merged what has landed, with conflicts in {}", conflicts.join(", ")),
            ),
            E::SentBack { reason, .. } => quote(note, "sent back from its landing".into(), reason),
            E::Delivered { commit, .. } => line(good, format!("committed as {commit:.9}")),
            E::Scored { score, outcome, problem, .. } => {
                let look = if outcome == ScoreOutcome::Best { good } else { plain };
                let score = score.map_or("no score".into(), |score| format!("score {score}"));
                quote(look, format!("{score}: {}", outcome.words()), problem)
            }
            _ => return None,
        })
    }
}

/// Names the status once, though the reason may begin with it.
fn stop_line(status: Status, reason: &str) -> String {
    // The verdict on the line before has said why.
    if reason.starts_with("Verified: ") {
        return "complete, verified".to_owned();
    }
    match reason.split_at_checked(status.as_str().len()) {
        Some((start, rest)) if start.eq_ignore_ascii_case(status.as_str()) => {
            format!("{status}{rest}")
        }
        _ => format!("{}: {reason}", spaced(status)),
    }
}

pub fn cancel_cause(cause: CancelCause) -> &'static str {
    match cause {
        CancelCause::Control => "the Goal was paused, changed or interrupted",
        CancelCause::HostGone => "the runner stopped",
        CancelCause::Grace => "the grace period ran out",
        _ => "the turn could not finish",
    }
}

fn turn_figures(progress: Option<u64>, tokens: Option<u64>, cost_usd: Option<f64>) -> String {
    let progress = match progress {
        None => "progress not measured",
        Some(0) => "no progress",
        Some(_) => "made progress",
    };
    let tokens = tokens.map(|tokens| meters::quantity(Budget::Tokens, tokens));
    let cost = cost_usd.map(|dollars| meters::amount(Budget::Cost, meters::micros(dollars)));
    [Some(progress.to_owned()), tokens, cost]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(meters::SEPARATOR)
}
