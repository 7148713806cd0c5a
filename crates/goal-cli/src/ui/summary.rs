//! Where a Goal stands, and what to type next.

use console::style;
use goal_core::view::{GoalView, RunningView, StatusView};
use goal_core::{
    Activity, Assurance, BlockerKind, Budget, Host, PauseKind, SandboxGap, SandboxKind, Status,
    Timestamp, WaitKind, text,
};
use jiff::tz::TimeZone;

use super::output::hang;
use super::words::{spaced, status_style, turn_kind_note};
use super::{meters, story};
use crate::ops::context::Context;
use crate::ops::subject::subject;
use crate::process::clock::now;

const LABEL_WIDTH: usize = 10;
const OBJECTIVE_CHARS: usize = 300;
const DAY_MILLIS: u64 = 24 * 60 * 60 * 1_000;
/// Takes the place of an unfinished Goal's reason, which would invite a resume.
const FOLDER_GONE: &str =
    "Its folder is gone, so it cannot go on. Put the folder back, or clear the Goal.";

/// All that `goal status` shows, and how a run ends.
pub fn status(context: &Context, view: &StatusView) -> String {
    status_leading_to(context, view, next_step(context, view))
}

pub fn status_leading_to(context: &Context, view: &StatusView, next: Option<String>) -> String {
    let mut rows: Vec<(&str, String)> = Vec::new();
    if let Some(goal) = &view.goal {
        rows.push(("Goal", text::one_line(subject(goal, &context.name()), OBJECTIVE_CHARS)));
        rows.push(("Status", standing(goal, view)));
        rows.extend(view.running.iter().map(|it| ("Running", running(it))));
        rows.extend(view.question.iter().map(|question| ("Question", text::plain(question))));
        rows.extend(goal.agent.iter().map(|agent| ("Agent", text::plain(agent))));
        rows.extend(goal.sandbox.iter().map(|it| ("Sandbox", sandbox(it.kind, &it.gaps))));
        let pending = if goal.undelivered { ", which does not have this work yet" } else { "" };
        rows.extend(
            goal.branch
                .iter()
                .map(|branch| ("Branch", format!("{}{pending}", text::plain(branch)))),
        );
        rows.push(("Used", meters::line(goal)));
        let uncounted = goal.not_counted.iter();
        rows.extend(uncounted.map(|what| ("", format!("Not counted: {}", text::plain(what)))));
        rows.extend(goal.changes.filter(|it| it.files > 0).map(|it| ("Changes", it.to_string())));
        rows.extend(goal.score.as_ref().map(|score| ("Score", score.to_string())));
        rows.extend(tests(goal).map(|tests| ("Tests", tests)));
        // A stop for these doubts has them in its reason.
        let told = goal.last_reason.as_deref().unwrap_or_default();
        let doubts = goal.doubts.iter().filter(|doubt| !told.contains(&doubt.reason));
        rows.extend(doubts.map(|doubt| ("Doubt", text::plain(&doubt.reason))));
        let reason = reason(goal, context.folder_is_gone());
        rows.extend(reason.map(|reason| ("Reason", text::plain(reason))));
        // Once the work has gone on, the hand-off no longer says where it stands.
        if goal.status == Status::UsageLimited {
            rows.extend(goal.hand_off.iter().map(|words| ("Hand-off", text::plain(words))));
        }
        let label = if goal.status == Status::Complete { "Never ran" } else { "Message" };
        let messages = goal.unanswered_messages.iter();
        rows.extend(messages.map(|message| (label, text::one_line(message, OBJECTIVE_CHARS))));
    }
    if view.goal.is_none() && view.attached {
        rows.push(("Status", "a run is preparing its Goal".to_owned()));
        rows.extend(view.running.iter().map(|it| ("Running", running(it))));
    }
    if view.question.is_some() {
        rows.push(("Next", style("answer at the terminal where the Goal runs").bold().to_string()));
    }
    if let Some(offer) = &view.offer {
        let review = context.command("approve");
        rows.push(("Offer", format!("{} (see `{review}`)", text::one_line(offer, 80))));
    }
    rows.extend(next.map(|next| ("Next", style(next).bold().to_string())));
    labelled(&rows)
}

pub fn labelled(rows: &[(&str, String)]) -> String {
    let row = |(label, value): &(&str, String)| {
        format!("{}{}", style(format!("{label:LABEL_WIDTH$}")).dim(), hang(value, LABEL_WIDTH))
    };
    rows.iter().map(row).collect::<Vec<_>>().join("\n")
}

/// What runs, and for how long it has.
pub fn running(running: &RunningView) -> String {
    let time = meters::amount(Budget::Time, running.elapsed_ms);
    format!("{} (for {time})", text::plain(&running.what))
}

/// Which sandbox is in force, and what it cannot stop.
pub fn sandbox(kind: SandboxKind, gaps: &[SandboxGap]) -> String {
    let gaps: Vec<&str> = gaps.iter().map(|gap| gap.words()).collect();
    if gaps.is_empty() {
        kind.to_string()
    } else {
        format!("{kind}, which cannot stop {}", gaps.join(", or "))
    }
}

/// The latest counts, and the first if they differ.
pub fn tests(goal: &GoalView) -> Option<String> {
    let tests = goal.tests?;
    Some(match goal.baseline_tests.filter(|first| *first != tests) {
        Some(first) => format!("{tests} (at the start: {first})"),
        None => tests.to_string(),
    })
}

/// Why a current Goal is not going on.
pub fn reason(goal: &GoalView, folder_is_gone: bool) -> Option<&str> {
    let is_stranded = folder_is_gone && goal.status != Status::Complete;
    // The status, which is shown beside the reason, already says that the work was verified.
    let reason = goal.last_reason.as_deref().map(|it| it.strip_prefix("Verified: ").unwrap_or(it));
    if is_stranded { Some(FOLDER_GONE) } else { reason }
}

/// The kind of its stop, if it has stopped.
pub fn stop_kind(goal: &GoalView) -> Option<&'static str> {
    let kinds = [
        goal.pause_kind
            .map(|kind| if kind == PauseKind::Command { "by you" } else { kind.as_str() }),
        goal.limit_kind.map(|kind| kind.as_str()),
        goal.blocker_kind.map(|kind| kind.as_str()),
        goal.assurance.map(|assurance| match assurance {
            Assurance::Judge => "verified by the judge",
            Assurance::Checks => "verified by its checks",
            _ => "unverified",
        }),
    ];
    kinds.into_iter().flatten().next()
}

pub fn standing(goal: &GoalView, view: &StatusView) -> String {
    let detail = match (stop_kind(goal), view.host) {
        (Some(kind), _) if goal.undone => {
            format!(" ({}), but an undo has changed its files since", spaced(kind))
        }
        (Some(kind), _) => format!(" ({})", spaced(kind)),
        _ if goal.status != Status::Active => String::new(),
        (None, None) => ", not running".to_owned(),
        (None, Some(Host::Intermittent)) => ", driven by a Stop hook".to_owned(),
        (None, Some(_)) => format!(", {}", activity(goal, view)),
    };
    format!("{}{detail}", status_style(goal.status).apply_to(spaced(goal.status)))
}

/// What became of a new Goal. A host that was driving the last one goes on with it.
pub fn goal_is_set(view: &StatusView) -> String {
    let (Some(goal), Some(host)) = (&view.goal, view.host) else {
        return "The Goal is set.".to_owned();
    };
    let ceilings = [
        (Budget::Turns, goal.turn_budget),
        (Budget::Time, goal.active_time_budget_ms),
        (Budget::Tokens, goal.token_budget),
        (Budget::Cost, goal.cost_budget_usd.map(meters::micros)),
    ];
    let ceilings = ceilings.map(|(budget, ceiling)| {
        format!("{budget} {}", ceiling.map_or("none".into(), |it| meters::amount(budget, it)))
    });
    let host = if host == Host::Intermittent { "the Stop hook" } else { "the live runner" };
    format!(
        "The Goal is set, and {host} takes it up now. Its ceilings are its own: {}.",
        ceilings.join(", ")
    )
}

/// What an active Goal's host is doing, in a few words.
pub fn activity(goal: &GoalView, view: &StatusView) -> String {
    match (view.activity, &view.wait) {
        (Activity::Running, _) => {
            let kind = view.turn_kind.map_or("", turn_kind_note);
            let asks = if view.question.is_some() { " needs your answer" } else { "" };
            format!("turn {}{kind}{asks}", goal.turn_count.saturating_add(1))
        }
        (Activity::Waiting, Some(wait)) => {
            let left = wait.until.as_millis().saturating_sub(now().as_millis()).saturating_add(999);
            let verb = if wait.kind == WaitKind::Provider { "retrying in" } else { "waiting" };
            // Whoever looks at a long wait wants to know when to come back.
            let end = match left {
                ..60_000 => String::new(),
                60_000..DAY_MILLIS => clock_time(wait.until, " (at %H:%M)"),
                _ => clock_time(wait.until, " (on %Y-%m-%d at %H:%M)"),
            };
            format!(
                "{verb} {}{end}: {}",
                meters::amount(Budget::Time, left),
                text::one_line(&wait.reason, 200)
            )
        }
        (activity, _) => activity.to_string(),
    }
}

pub fn clock_time(at: Timestamp, format: &str) -> String {
    story::local(&TimeZone::system(), at).strftime(format).to_string()
}

/// The command that moves the Goal on, if it needs one.
pub fn next_step(context: &Context, view: &StatusView) -> Option<String> {
    next_step_with_resume(context, view, &context.command("resume"))
}

/// As [`next_step`], for a host whose Goal is resumed in the way that `resume` tells.
pub fn next_step_with_resume(context: &Context, view: &StatusView, resume: &str) -> Option<String> {
    let goal = view.goal.as_ref()?;
    let then_resume = |first: &str| format!("{} && {resume}", context.command(first));
    let has_message = !goal.unanswered_messages.is_empty();
    Some(match (goal.status, goal.pause_kind, goal.blocker_kind) {
        (Status::Complete, ..) if goal.undelivered => context.command("run"),
        (Status::Complete, ..) => context.merge(goal.branch.as_ref()?)?,
        _ if context.folder_is_gone() => context.command("clear"),
        (Status::Active, ..) if view.host.is_some() => return None,
        (Status::Active, ..) => context.command("run"),

        (_, Some(PauseKind::Permission), _) => context.command("resume --permissions all"),
        (_, Some(PauseKind::NoProgress | PauseKind::EmptyProposals | PauseKind::Unverified), _)
            if !has_message =>
        {
            then_resume("say \"A HINT\"")
        }
        (_, _, Some(BlockerKind::Authority)) if !has_message => {
            then_resume("say \"YOUR DECISION\"")
        }
        (_, _, Some(BlockerKind::Infeasible)) => then_resume("edit \"A NEW OBJECTIVE\""),
        _ => resume.to_owned(),
    })
}
