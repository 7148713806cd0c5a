//! The sentences that explain a stop. Each says what to do next, in words that fit any host.

use std::time::Duration;

use crate::admission::Denied;
use crate::limits::{CANNOT_START_TURNS, CHECKPOINT_STALL_LIMIT, MAX_PAUSE_REASON_CHARS};
use crate::sandbox::with_denials;
use crate::state::Stall;
use crate::{
    Assurance, BlockerKind, Budget, CheckResult, Goal, LimitKind, Proposal, StopKind, Verdict, text,
};

pub(super) const INTERRUPTED: &str = "Interrupted by the user. Resume to go on.";
pub(super) const SHUT_DOWN: &str = "The host was told to shut down. Resume to go on.";

const QUOTE_CHARS: usize = 160;

/// Someone else's words, ended so that a sentence of ours can follow.
fn sentence(words: &str) -> String {
    let ended = words.ends_with(['.', '!', '?', '…', '。']);
    format!("{words}{}", if ended { "" } else { "." })
}

fn detail(words: &str) -> String {
    sentence(&text::one_line(words, MAX_PAUSE_REASON_CHARS))
}

pub(super) fn paused_by_user(reason: Option<&str>) -> String {
    match reason {
        Some(reason) => format!("Paused by the user: {} Resume to go on.", sentence(reason)),
        None => "Paused by the user. Resume to go on.".to_owned(),
    }
}

pub(super) fn at_ceiling(goal: &Goal, budget: Budget) -> String {
    let meter = goal.meter(budget);
    let ceiling = budget.describe(meter.ceiling().unwrap_or(0));
    let next = match meter.grant() {
        Some(grant) => format!("Resume to allow another {}.", budget.describe(grant)),
        None => "Resume to go on without that ceiling.".to_owned(),
    };
    let spent = match goal.ceiling_lowered(budget) {
        Some(_) => "The plan's total is spent. Raise that to go on.".to_owned(),
        None => format!("The budget of {ceiling} is spent. {next}"),
    };
    match &goal.scoring {
        Some(scoring) => format!("{} {spent}", scoring.standing()),
        None => spent,
    }
}

/// Why the Goal is stopped now. A ceiling that has moved since has outdated the stop's own words.
pub(crate) fn present(goal: &Goal) -> Option<String> {
    let stop = goal.stop()?;
    let limit = match stop.kind {
        StopKind::UsageLimited(limit) if limit != Some(LimitKind::EvidenceCatalog) => limit,
        _ => return Some(stop.reason.clone()),
    };
    let named = goal.meters.spent().find(|budget| Some(LimitKind::from(*budget)) == limit);
    Some(match named.or(goal.spent_budget()) {
        Some(budget) => with_denials(at_ceiling(goal, budget), stop.kind, goal.denials()),
        None => room(goal),
    })
}

fn room(goal: &Goal) -> String {
    // A default ceiling on what the agent never reports would only be noise.
    let counted = |budget: &&Budget| **budget != Budget::Tokens || goal.usage().tokens().is_some();
    let left = Budget::ALL.iter().filter(counted).filter_map(|&budget| {
        let meter = goal.meter(budget);
        Some(budget.describe(meter.shown_ceiling(budget)?.saturating_sub(meter.used())))
    });
    let room = match left.collect::<Vec<_>>().split_last() {
        None => "that ceiling is gone".to_owned(),
        Some((only, [])) => format!("there is room for {only}"),
        Some((last, rest)) => format!("there is room for {} and {last}", rest.join(", ")),
    };
    format!("The budget was raised after the Goal stopped: {room}. Resume to go on.")
}

pub(super) fn no_progress(turns: u32, stall: Option<&Stall>) -> String {
    let turns = Budget::Turns.describe(turns.into());
    let repeated = stall.map_or("nothing changed", |stall| &stall.repeated);
    format!(
        "No progress in {turns}: {} Send a hint or edit the objective, then resume.",
        sentence(repeated)
    )
}

pub(super) fn is_question(words: &str) -> bool {
    words.trim_end_matches(['*', '_']).ends_with(['?', '？'])
}

/// Describes a turn that called no tool and changed nothing.
pub(super) fn only_talk(goal: &Goal, words: &str) -> String {
    let Some(last_line) = words.lines().next_back() else {
        return "the agent showed no work and changed nothing".to_owned();
    };
    let quote = text::one_line(last_line, QUOTE_CHARS);
    if is_question(&quote) {
        format!("the agent asked a question that nobody was there to answer (\"{quote}\")")
    } else if goal.briefing.last_words.as_deref() == Some(words) {
        format!("the agent gave the same reply (\"{quote}\") and changed nothing")
    } else {
        format!("the agent only talked (\"{quote}\") and changed nothing")
    }
}

pub(super) fn empty_proposals(turns: u32, goal: &Goal) -> String {
    let quote = |words: &str| text::one_line(words, QUOTE_CHARS);
    let claim = goal.briefing.last_proposal.as_ref().map_or_else(String::new, |proposal| {
        format!(" The last was {} (\"{}\").", proposal.status(), quote(proposal.reason()))
    });
    let feedback = goal.briefing.feedback.as_deref();
    let answer = feedback.map_or_else(String::new, |why| format!(" {}", sentence(&quote(why))));
    format!(
        "The agent made {turns} proposals with no new work behind them.{claim}{answer} \
         Send a hint or edit the objective, then resume."
    )
}

pub(super) fn permission(turns: u32, refused: &str) -> String {
    let turns = Budget::Turns.describe(turns.into());
    format!("No progress in {turns}, for want of permission: {}", sentence(refused))
}

pub(super) fn complete(
    assurance: Assurance,
    proposal: &Proposal,
    verdict: &Verdict,
    in_doubt: bool,
) -> String {
    let lead = match assurance {
        Assurance::Judge | Assurance::Checks => "Verified",
        Assurance::Unverified if in_doubt => "Complete, but in doubt (unverified)",
        Assurance::Unverified => "Complete by the agent's word alone (unverified)",
    };
    let why = if verdict.reason.is_empty() { proposal.reason() } else { &verdict.reason };
    format!("{lead}: {}", sentence(why))
}

pub(super) fn blocked(kind: BlockerKind, proposal: &Proposal) -> String {
    let (lead, next) = match kind {
        BlockerKind::Authority => ("A person must decide", "Send your decision, then resume."),
        BlockerKind::External => ("Something outside is unavailable", "Resume once it is back."),
        BlockerKind::Infeasible => {
            ("The objective cannot be met as written", "Edit the objective, then resume.")
        }
        BlockerKind::Repeated => ("The same obstacle keeps coming back", "Remove it, then resume."),
    };
    format!("{lead}: {} {next}", sentence(proposal.reason()))
}

pub(super) fn verifier_failed(why: &str) -> String {
    format!("The proposal got no verdict: {} Mend the verifier, then resume.", detail(why))
}

pub(super) fn unverified(why: &str) -> String {
    format!(
        "The completion is unverified, and this Goal is strict: {} Review the work, then resume \
         with a hint, a check or a judge.",
        detail(why)
    )
}

pub(super) fn cannot_start(run: &CheckResult) -> String {
    let (subject, complaint) = match run.check.is_hidden() {
        true => ("A hidden check".to_owned(), "the log says why.".to_owned()),
        false => (format!("The check {}", run.check.quoted()), detail(&run.output)),
    };
    format!(
        "{subject} could not start after {CANNOT_START_TURNS} turns in a row: {complaint} Mend \
         the command or install what it needs, then resume."
    )
}

pub(super) fn evidence_overflow() -> String {
    format!(
        "The evidence outgrew the judge's window, and {CHECKPOINT_STALL_LIMIT} checkpoints in a \
         row could not make room. Resume to start with an empty window, or narrow the objective."
    )
}

pub(super) fn turn_failed(why: &str) -> String {
    format!("The turn failed: {} Mend the cause, then resume.", detail(why))
}

pub(super) fn timeout(why: &str) -> String {
    format!("The turn was cancelled: {} Resume to try again, or allow more time.", detail(why))
}

pub(super) fn provider(why: &str) -> String {
    format!("The provider refused: {} Check the key or the plan, then resume.", detail(why))
}

pub(super) fn provider_kept_failing(retries: u32, why: &str) -> String {
    format!("The provider still fails after {retries} retries: {} Resume later.", detail(why))
}

pub(super) fn provider_resets_late(wait: Duration, why: &str) -> String {
    let minutes = wait.as_secs().div_ceil(60);
    format!("The provider's limit resets in {minutes} minutes: {} Resume after that.", detail(why))
}

pub(super) fn denied(denied: Denied) -> String {
    format!("Stopped by the host: {denied}. Resume to go on.")
}
