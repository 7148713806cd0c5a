//! Reads the facts that formats 1 and 2 stored as notes. Nothing else in `goal` parses a note.

use serde::Deserialize;
use serde_json::from_str;

use super::{Fact, HookBinding, HookedTurn, SubagentPlaces};
use crate::{Budget, Event, Fingerprint, Permit, Timestamp, TreeId};

/// The event that a note stood for. `None` for a note of another host's.
pub(crate) fn event_in_note(key: &str, value: Option<&str>) -> Option<Event> {
    if key == "merge" {
        let (from, onto) = value?.split_once(' ')?;
        return Some(Event::Merged { from: from.into(), onto: onto.into(), conflicts: Vec::new() });
    }
    fact_in_note(key, value).map(|fact| Event::FactSet { fact })
}

fn fact_in_note(key: &str, value: Option<&str>) -> Option<Fact> {
    if let Some(agent) = key.strip_prefix("conversation with ") {
        return Some(Fact::Conversation { agent: agent.to_owned(), bookmark: value?.to_owned() });
    }
    if let Some(name) = key.strip_prefix("own ceiling on ") {
        let budget: Budget = name.parse().ok()?;
        return Some(match value {
            // 0 stood for no ceiling.
            Some(own) => Fact::CeilingLowered { budget, own: own.parse().ok() },
            None => Fact::CeilingRestored(budget),
        });
    }
    Some(match key {
        "options" => Fact::Options(value?.to_owned()),
        "authorship" => Fact::Authorship(from_str(value?).ok()?),
        "protection" => Fact::Protection(from_str(value?).ok()?),
        "origin" => Fact::FingerprintWhenSet(value?.parse().ok()?),
        "start" => Fact::StateWhenSet(TreeId::new(value?)),
        "record problem" => Fact::RecordingProblem(value.map(str::to_owned)),
        "on-stop" => Fact::StopCommandsOwed(value.is_some()),
        "ticket" => {
            let (first, later) = value?.split_once(' ')?;
            Fact::TicketRenewed { first: first.parse().ok()?, later: later.parse().ok()? }
        }
        "hook" => Fact::Hook(value.and_then(binding_in_note)),
        "plan" => Fact::Plan(value?.into()),
        "task" => Fact::Definition(from_str(value?).ok()?),
        _ => return None,
    })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NotedBinding {
    conversation: String,
    delivery: Option<NotedTurn>,
    hops: u32,
    session_turns: u32,
    warned_of_no_tokens: bool,
}

#[derive(Deserialize)]
struct NotedTurn {
    permit: Permit,
    workspace: Option<u64>,
    logs: Option<u64>,
    charged_until: Timestamp,
    transcript_offset: u64,
    subagents: Option<SubagentPlaces>,
    #[serde(default)]
    awaits_report: bool,
}

fn binding_in_note(json: &str) -> Option<HookBinding> {
    let noted: NotedBinding = from_str(json).ok()?;
    if noted.conversation.trim().is_empty() {
        return None;
    }
    let turn = noted.delivery.map(|turn| HookedTurn {
        permit: turn.permit,
        workspace: turn.workspace.map(|whole| Fingerprint { whole, logs: turn.logs.unwrap_or(0) }),
        charged_until: turn.charged_until,
        transcript_offset: turn.transcript_offset,
        subagents: turn.subagents.unwrap_or(SubagentPlaces::after(turn.charged_until)),
        awaits_report: turn.awaits_report,
    });
    Some(HookBinding {
        conversation: noted.conversation,
        turn,
        hops: noted.hops,
        session_turns: noted.session_turns,
        warned_of_no_tokens: noted.warned_of_no_tokens,
    })
}
