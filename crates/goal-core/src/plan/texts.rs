//! The free text in commands and events, for a host that must keep it from whoever stores them.
//!
//! The rules only compare such text, so they decide the same if each is replaced one for one.

use super::decide::Command;
use super::event::{Chore, Event, Outline, Terms, Wish};
use super::landing::{Check, Merge, Protection, Submission, TrialResult};
use crate::Failure;

type Texts<'a> = Vec<&'a mut String>;

impl Command {
    /// All its text but names and ids.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Outline(tasks) => of_outlines(tasks),
            Self::Open { terms, .. } => of_terms(terms),
            Self::Fail { failure, .. } => of_failure(failure),
            Self::AskToLand { submission, .. } => of_submission(submission),
            Self::Report { result, .. } => of_result(result),
            Self::Stop { stop, .. } => vec![&mut stop.reason],
            Self::Ask(wish) => of_wish(wish),
            Self::FindReverted { shared, .. } => shared.iter_mut().collect(),
            Self::Say { message: text, .. } | Self::Note { note: text, .. } => vec![text],
            Self::Halt
            | Self::Close
            | Self::Tick(_)
            | Self::Announce
            | Self::Work { .. }
            | Self::Spend { .. }
            | Self::Build { .. }
            | Self::Retry { .. }
            | Self::SendBack { .. }
            | Self::Land { .. }
            | Self::Release { .. }
            | Self::FindVerified { .. }
            | Self::Drop { .. }
            | Self::FindReinstated { .. }
            | Self::Take { .. }
            | Self::HandBack { .. }
            | Self::Rewind { .. } => Vec::new(),
        }
    }
}

impl Event {
    /// All its text but names and ids.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Outlined { tasks } => of_outlines(tasks),
            Self::Opened { terms, .. } => of_terms(terms),
            Self::Limited { limit, .. } => vec![&mut limit.reason],
            Self::Queued { submission, .. } => of_submission(submission),
            Self::Approved { merge, .. } => of_merge(merge),
            Self::Tried { result, .. } => of_result(result),
            Self::Conflicted { conflict, .. } => conflict.files.iter_mut().collect(),
            Self::Stopped { stop, .. } => vec![&mut stop.reason],
            Self::Asked { wish, .. } => of_wish(wish),
            Self::Rejected { shared, .. } => shared.iter_mut().collect(),
            Self::Said { message: text, .. } | Self::Noted { note: text, .. } => vec![text],
            Self::Halted
            | Self::Closed
            | Self::Started { .. }
            | Self::Working { .. }
            | Self::Spent { .. }
            | Self::TimeCharged { .. }
            | Self::Announced
            | Self::Merging { .. }
            | Self::SentBack { .. }
            | Self::Landed { .. }
            | Self::Released { .. }
            | Self::FoundVerified { .. }
            | Self::Built { .. }
            | Self::Outdated { .. }
            | Self::Retried { .. }
            | Self::Held { .. }
            | Self::Rejoined { .. }
            | Self::ClaimLapsed { .. }
            | Self::Dropped { .. }
            | Self::Reinstated { .. }
            | Self::Taken { .. }
            | Self::HandedBack { .. }
            | Self::Rewound { .. } => Vec::new(),
        }
    }
}

fn of_outlines(tasks: &mut [Outline]) -> Texts<'_> {
    tasks.iter_mut().map(|task| &mut task.title).collect()
}

fn of_terms(Terms { file, options, title, origin, jobs: _, totals: _ }: &mut Terms) -> Texts<'_> {
    [file, options].into_iter().chain(title).chain(origin).collect()
}

fn of_failure(failure: &mut Failure) -> Texts<'_> {
    match failure {
        Failure::Agent(text)
        | Failure::Timeout(text)
        | Failure::Provider(text)
        | Failure::Passing(text)
        | Failure::PassingUntil(text, _)
        | Failure::OutOfQuota(text) => vec![text],
        Failure::Denied(_) => Vec::new(),
    }
}

fn of_guards<'a>(
    checks: &'a mut [Check],
    protection: &'a mut Protection,
) -> impl Iterator<Item = &'a mut String> {
    let Protection { protect, freeze } = protection;
    checks.iter_mut().map(|check| &mut check.command).chain(protect).chain(freeze)
}

fn of_submission(
    Submission { checks, protection, files, assurance: _ }: &mut Submission,
) -> Texts<'_> {
    of_guards(checks, protection).chain(files).collect()
}

fn of_merge(
    Merge { checks, protection, own, goal: _, parent: _, tree: _ }: &mut Merge,
) -> Texts<'_> {
    of_guards(checks, protection).chain(own).collect()
}

fn of_result(result: &mut TrialResult) -> Texts<'_> {
    match result {
        TrialResult::Passed(merge) => of_merge(merge),
        TrialResult::Conflict(conflict) => conflict.files.iter_mut().collect(),
        TrialResult::InDoubt | TrialResult::Failed => Vec::new(),
    }
}

fn of_wish(wish: &mut Wish) -> Texts<'_> {
    match wish {
        Wish::Revise { comments, .. } => vec![comments],
        Wish::Chore(Chore::Reject { shared, .. }) => shared.iter_mut().collect(),
        Wish::Chore(Chore::Update { .. }) => Vec::new(),
    }
}
