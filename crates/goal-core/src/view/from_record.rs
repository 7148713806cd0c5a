//! Turns a stored record into the event that a reader is shown.

use std::num::NonZeroU64;

use super::event::{Decision, EventDetail, EventView};
use super::{TokensByKind, dollars};
use crate::evidence::Item;
use crate::verdict::Ruling;
use crate::{Event, Record, Tokens, ToolResult};

impl EventView {
    /// The view of a record; `None` for bookkeeping, such as a heartbeat.
    pub fn new(record: &Record) -> Option<Self> {
        Some(Self { at: record.at, actor: record.actor, detail: EventDetail::new(&record.event)? })
    }
}

impl EventDetail {
    fn new(event: &Event) -> Option<Self> {
        Some(match event.clone() {
            Event::Attached { host } => Self::Attached { host },
            Event::Detached => Self::Detached {},
            Event::HostLost => Self::HostLost {},
            Event::Created { id, objective } => {
                Self::Created { goal_id: id.to_string(), objective }
            }
            Event::Edited { revision, objective } => Self::Edited { revision, objective },
            Event::Stopped { stop } => Self::Stopped {
                status: stop.kind.status(),
                pause_kind: stop.kind.pause_kind(),
                limit_kind: stop.kind.limit_kind(),
                blocker_kind: stop.kind.blocker_kind(),
                assurance: stop.kind.assurance(),
                reason: stop.reason,
            },
            Event::Resumed => Self::Resumed {},
            Event::Cleared => Self::Cleared {},
            Event::CeilingMoved { budget, ceiling } => {
                Self::CeilingMoved { budget, ceiling: ceiling.map(NonZeroU64::get) }
            }
            Event::FilesProtected { files } => {
                Self::FilesProtected { count: files.digests().len() as u64 }
            }
            Event::Spent { permit, usage } => Self::Spent {
                goal_id: permit.goal().id().to_string(),
                tokens: usage.tokens().map(Tokens::total),
                tokens_by_kind: usage.tokens().and_then(TokensByKind::of),
                cost_usd: usage.cost_micros().map(dollars),
            },
            Event::MessageQueued { text } => Self::MessageQueued { text },
            Event::MessageDropped { text } => Self::MessageDropped { text },
            Event::TurnStarted { number, kind, .. } => Self::TurnStarted { turn: number, kind },
            Event::EvidenceAdded { evidence, .. } => Self::evidence(evidence.0)?,
            Event::CheckRan { result } => Self::check_result(result)?,
            Event::DoubtsSet { doubts } if !doubts.is_empty() => {
                Self::Doubted { doubts: doubts.iter().map(Into::into).collect() }
            }
            Event::Proposed { proposal } => Self::Proposed { proposal: (&proposal).into() },
            Event::GraceSet { until } => Self::GraceStarted { until: until? },
            Event::Cancelled { cause, .. } => Self::Cancelled { cause },
            Event::TurnFinished { number, kind, progress, usage } => Self::TurnFinished {
                turn: number,
                kind,
                progress,
                tokens: usage.tokens().map(Tokens::total),
                cost_usd: usage.cost_micros().map(dollars),
            },
            Event::Stalled { repeated, refused } => Self::Stalled { repeated, refused },
            Event::HandedOff { text } => Self::HandOff { text },
            Event::VerificationStarted { .. } => Self::VerificationStarted {},
            Event::VerdictGiven { verdict } => Self::Verdict {
                decision: match verdict.ruling {
                    Ruling::Accepted(_) => Decision::Accept,
                    Ruling::Rejected | Ruling::Withheld => Decision::Reject,
                    Ruling::Missing => Decision::Fail,
                },
                reason: verdict.reason,
            },
            Event::WaitStarted { wait } => Self::WaitStarted { wait: (&wait).into() },
            Event::WaitEnded => Self::WaitEnded {},
            Event::CheckpointStarted { .. } => Self::CheckpointStarted {},
            Event::CheckpointFinished { claims } => Self::CheckpointFinished {
                claims: claims.0.into_iter().map(|claim| claim.text).collect(),
            },
            Event::CheckpointFailed { reason } => Self::CheckpointFailed { reason },
            Event::EvidenceDropped => Self::EvidenceDropped {},
            Event::Offered { offer } => Self::Offered { objective: offer.objective },
            Event::OfferClosed => Self::OfferClosed {},
            Event::TurnAssigned { number, terms, changed } => {
                Self::TurnAssigned { turn: number, agent: terms.name, changed }
            }
            Event::AgentLimited { agent, cause, until, reason } => {
                Self::AgentLimited { agent, cause, until, reason }
            }
            Event::WrapUpAsked { budget } => Self::WrapUpAsked { budget },
            Event::TurnCut { cause, reason } => Self::TurnCut { cause, reason },
            Event::MessageDelivered { text, .. } => Self::MessageDelivered { text },
            Event::QuestionSet { question: Some(question) } => Self::QuestionAsked { question },
            Event::QuestionSet { question: None } => Self::QuestionClosed {},
            Event::SpendUncounted { what } => Self::SpendUncounted { what },
            Event::WorkspaceRecorded { recording, turn } if recording.since_last.files > 0 => {
                Self::WorkspaceChanged { turn, changes: recording.since_last }
            }
            Event::RestoreFinished { kind, recording } => {
                Self::WorkspaceRestored { what: kind.to_string(), changes: recording.since_last }
            }
            Event::Scored { result: crate::Scored { turn, score, outcome, problem, .. } } => {
                Self::Scored { turn, score: score.map(crate::Score::get), outcome, problem }
            }
            Event::Merged { onto, conflicts, .. } => {
                Self::Merged { commit: onto.to_string(), conflicts }
            }
            Event::SentBack { reason } => Self::SentBack { reason },
            Event::Delivered { commit } => Self::Delivered { commit: commit.to_string() },
            Event::WorkspaceRecorded { .. }
            | Event::AimSet { .. }
            | Event::ScoreRepeated { .. }
            | Event::IgnoredFilesChanged { .. }
            | Event::BestCredited { .. }
            | Event::WorkspaceHandedOver { .. }
            | Event::RestoreStarted { .. } => return None,
            Event::Granted { .. }
            | Event::AgentsDeclared { .. }
            | Event::MessageSent { .. }
            | Event::CostEstimated { .. }
            | Event::RuleSet { .. }
            | Event::Noted { .. }
            | Event::FactSet { .. }
            | Event::CandidateVerified { .. }
            | Event::ChangeRecorded { .. }
            | Event::OriginMarked { .. }
            | Event::DoubtsSet { .. }
            | Event::ProofSet { .. }
            | Event::Branched { .. }
            | Event::TimeCharged { .. }
            | Event::MessageDeferred
            | Event::ProgressReported { .. }
            | Event::ProposalQuoted { .. }
            | Event::WaitRequested { .. }
            | Event::Sighted { .. }
            | Event::StreakSet { .. }
            | Event::FeedbackGiven { .. }
            | Event::WindDownOwed { .. } => return None,
        })
    }

    fn evidence(item: Item) -> Option<Self> {
        match item {
            // Told already, when it was queued.
            Item::UserInput(_) => None,
            Item::AgentText(text) => Some(Self::AgentText { text }),
            Item::Tool(ToolResult { tool, input, output, failed }) => {
                Some(Self::ToolResult { tool, input, output, failed })
            }
            Item::Check(ToolResult { input, output, failed, .. }) => {
                Some(Self::Check { command: input, passed: !failed, output })
            }
        }
    }
}
