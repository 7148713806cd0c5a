//! Where a Goal stands: its words, its colour, and whether it needs a person.

use goal_core::view::{GoalView, StatusView};
use goal_core::{Activity, Assurance, Host, Status, Timestamp, text};
use goal_journal::index::Tenure;
use schemars::JsonSchema;
use serde::Serialize;

use super::parts::{Badge, sentence};
use crate::ops::catalog::ListedView;
use crate::ui::summary;
use crate::ui::words::{Tone, spaced};

/// In the order of the list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    Attention,
    Running,
    Complete,
    Earlier,
}

#[derive(Serialize, JsonSchema)]
pub struct Standing {
    #[serde(skip)]
    pub need: Need,
    pub badge: Badge,
    /// The kind of stop, or how near one is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// Why it stopped, or what it is doing.
    pub text: String,
    /// When the wait that the text tells of ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
}

impl Standing {
    pub fn new(need: Need, badge: Badge, text: &str) -> Self {
        Self { need, badge, kind: None, text: text::plain(text), until: None }
    }

    pub fn of(goal: &GoalView, view: &ListedView) -> Self {
        let is_current = view.tenure == Tenure::Current;
        let reason = summary::reason(goal, is_current && view.workspace_is_gone);
        let stop = |need, badge| Self {
            kind: stop_kind(goal),
            ..Self::new(need, badge, reason.unwrap_or_default())
        };
        match goal.status {
            Status::Complete => {
                let (word, tone) = match goal.assurance {
                    _ if goal.undone => ("complete, then undone", Tone::Warning),
                    Some(Assurance::Checks | Assurance::Judge) => ("complete", Tone::Good),
                    _ => ("complete, unverified", Tone::Warning),
                };
                if !is_current {
                    let end = view.tenure.as_str();
                    stop(Need::Earlier, Badge::new(format!("{end}, was {word}"), Tone::Faint))
                } else if view.workspace_is_gone {
                    stop(Need::Complete, Badge::new(format!("{word}, folder gone"), Tone::Warning))
                } else {
                    stop(Need::Complete, Badge::new(word, tone))
                }
            }
            status if !is_current => {
                let end = view.tenure.as_str();
                let status = spaced(status);
                let text = format!("This Goal was {end}. Until then it was {status}.");
                Self::new(Need::Earlier, Badge::new(end, Tone::Faint), &text)
            }
            _ if view.workspace_is_gone => {
                Self { kind: None, ..stop(Need::Attention, Badge::new("folder gone", Tone::Bad)) }
            }
            Status::Active => Self::active(goal, &view.status),
            status => stop(Need::Attention, Badge::new(spaced(status), Tone::of(status))),
        }
    }

    fn active(goal: &GoalView, view: &StatusView) -> Self {
        let Some(host) = view.host else {
            let text = "It is active, but nothing is driving it.";
            return Self::new(Need::Attention, Badge::new("not running", Tone::Bad), text);
        };
        if let Some(question) = &view.question {
            let asks = Self::new(Need::Attention, Badge::new("asks you", Tone::Warning), question);
            return Self { kind: Some("answer at the terminal where it runs".to_owned()), ..asks };
        }
        let activity = summary::activity(goal, view);
        let text = match view.activity {
            _ if host == Host::Intermittent => {
                "An interactive agent drives it through its Stop hook.".to_owned()
            }
            Activity::Running => format!("Working on {activity}."),
            Activity::Verifying => "Verifying the work.".to_owned(),
            Activity::Idle => "Between turns.".to_owned(),
            _ => sentence(activity),
        };
        let running = view.running.iter().map(|it| format!("\nRunning: {}", summary::running(it)));
        let text = text + &running.collect::<String>();
        let label = match view.activity {
            Activity::Idle => goal.status.as_str(),
            activity => activity.as_str(),
        };
        let quiet = |turns| format!("no progress {turns}/{}", goal.no_progress_limit);
        let wait = if view.activity == Activity::Waiting { view.wait.as_ref() } else { None };
        Self {
            kind: goal.no_progress_turns.map(quiet),
            until: wait.map(|wait| wait.until),
            ..Self::new(Need::Running, Badge::new(label, Tone::Active), &text)
        }
    }
}

/// The states by which the filter finds it.
pub fn states(goal: &GoalView, view: &ListedView) -> Vec<&'static str> {
    let is_current = view.tenure == Tenure::Current;
    let mut states = Vec::new();
    if is_current || goal.status == Status::Complete {
        states.push(goal.status.as_str());
    }
    states.extend(goal.assurance.map(|assurance| match assurance {
        Assurance::Checks | Assurance::Judge => "verified",
        _ => "unverified",
    }));
    if !is_current {
        states.push(view.tenure.as_str());
        return states;
    }
    match (goal.status, view.status.host) {
        (Status::Active, None) => states.push("not running"),
        (Status::Active, Some(_)) => states.extend(["running", view.status.activity.as_str()]),
        (Status::Complete, _) => {}
        _ => states.push("stopped"),
    }
    if view.status.question.is_some() {
        states.push("asks you");
    }
    if view.workspace_is_gone {
        states.push("folder gone");
    }
    states
}

fn stop_kind(goal: &GoalView) -> Option<String> {
    match goal.assurance {
        Some(Assurance::Unverified) => None,
        _ => summary::stop_kind(goal).map(spaced),
    }
}
