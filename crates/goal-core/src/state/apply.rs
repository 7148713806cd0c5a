//! Folds events into the state. No rule lives here: every choice was made by `decide`.

use std::sync::Arc;

use super::goal::Briefing;
use super::{Goal, Phase, RunningTurn, Stall, State, Work};
use crate::evidence::Item;
use crate::facts::Fact;
use crate::facts::upgrade::event_in_note;
use crate::scoring::Scoring;
use crate::verdict::Ruling;
use crate::{
    Budget, Claims, Event, Evidence, GoalRef, Permit, Record, Rule, StopKind, TurnKind, Usage, Wait,
};

impl State {
    /// Folds one record in. A record that makes no sense here, such as the end of a turn that never
    /// began, does no harm.
    pub fn apply(&mut self, record: &Record) {
        self.last_recorded = record.at;
        match &record.event {
            Event::Attached { host } => {
                self.host = Some(*host);
                self.agents.clear();
            }
            Event::Detached | Event::HostLost => {
                self.host = None;
                self.agents.clear();
            }
            Event::AgentsDeclared { agents } => self.agents.clone_from(agents),
            Event::Created { id, objective } => {
                self.goal = Some(Arc::new(Goal::new(*id, objective, record.at)));
            }
            Event::Cleared => self.goal = None,
            Event::Offered { offer } => self.offer = Some(offer.clone()),
            Event::OfferClosed => self.offer = None,
            event => {
                if let Some(goal) = &mut self.goal {
                    Arc::make_mut(goal).apply(event);
                }
            }
        }
    }
}

impl Goal {
    fn apply(&mut self, event: &Event) {
        self.apply_in_turn(event);
        self.delivery.apply(event);
        if let Some(scoring) = &mut self.scoring {
            scoring.apply(event, self.recorded.latest());
        }
        match event {
            Event::ProofSet { proof } => self.proof = Arc::new(proof.clone()),
            Event::Resumed | Event::Edited { .. } | Event::SentBack { .. } => {
                self.proof = Arc::default();
            }
            _ => {}
        }
        if self.checks.heeds(event) {
            Arc::make_mut(&mut self.checks).apply(event);
        }
        match event {
            Event::Edited { revision, objective } => self.edit(*revision, objective),
            Event::Stopped { stop } => self.phase = Phase::Stopped(stop.clone()),
            Event::Resumed => {
                self.phase = Phase::IDLE;
                self.streaks.clear();
                if let Some(stall) = &mut self.briefing.stall {
                    stall.refused = None;
                }
            }
            Event::Granted { budget, amount } => self.meters.get_mut(*budget).grant = *amount,
            Event::CeilingMoved { budget, ceiling } => {
                self.meters.get_mut(*budget).ceiling = *ceiling;
            }
            Event::RuleSet { rule } => match *rule {
                Rule::NoProgressLimit(limit) => self.rules.no_progress_limit = limit,
                Rule::Grace(grace) => self.rules.grace = grace,
                Rule::Checkpoints(on) => self.rules.checkpoints = on,
            },
            Event::Branched { branch } => self.branch = Some(branch.clone()),
            Event::Noted { key, value } => {
                match value {
                    Some(value) => self.notes.insert(key.as_str().into(), value.as_str().into()),
                    None => self.notes.remove(key.as_str()),
                };
                self.upgrade_note(key, value.as_deref());
            }
            Event::FactSet { fact } => self.set_fact(fact),
            Event::FilesProtected { files } => {
                self.protects_files = !files.digests().is_empty();
                // The terms name files by their places in the list that this one replaces.
                Arc::make_mut(&mut self.facts).retain(|fact| !matches!(fact, Fact::Protection(_)));
            }
            Event::SentBack { reason } => {
                self.phase = Phase::IDLE;
                self.briefing.feedback = Some(reason.as_str().into());
                self.inbox.waiting.extend(self.inbox.dropped.drain(..));
            }
            Event::TimeCharged { millis } => self.meters.charge(Budget::Time, *millis),
            Event::Spent { permit, usage } => self.charge(*permit, *usage),
            Event::MessageQueued { text } => self.inbox.waiting.push_back(text.as_str().into()),
            Event::MessageDeferred => self.inbox.deferred.extend(self.inbox.waiting.pop_front()),
            Event::MessageDropped { .. } => {
                let inbox = &mut self.inbox;
                inbox
                    .dropped
                    .extend(inbox.deferred.pop_front().or_else(|| inbox.waiting.pop_front()));
            }
            Event::TurnStarted { permit, number, kind } => self.start_turn(*permit, *number, *kind),
            Event::EvidenceAdded { id, evidence } => self.add_evidence(*id, evidence),
            Event::ProgressReported { count } => self.update_turn(|turn| {
                let so_far = turn.reported_progress.unwrap_or(0);
                turn.reported_progress = Some(so_far.saturating_add(*count));
            }),
            Event::Proposed { proposal } => {
                self.update_turn(|turn| turn.proposal = Some(proposal.clone()));
            }
            Event::ProposalQuoted { proposal } => {
                self.update_turn(|turn| turn.quoted.push(proposal.clone()));
            }
            Event::WaitRequested { duration, reason } => {
                self.update_turn(|turn| turn.wait = Some((*duration, reason.clone())));
            }
            Event::GraceSet { until } => self.update_turn(|turn| turn.grace_until = *until),
            Event::Cancelled { permit, .. } => {
                self.last_cancelled = permit.turn;
                self.set_work(None);
            }
            Event::TurnFinished { kind, .. } => self.finish_turn(*kind),
            Event::StreakSet { streak, count } => {
                self.streaks.insert(*streak, *count);
            }
            Event::Stalled { repeated, refused } => {
                self.briefing.stall =
                    Some(Stall { repeated: repeated.clone(), refused: refused.clone() });
            }
            Event::FeedbackGiven { text } => self.briefing.feedback = Some(text.as_str().into()),
            Event::HandedOff { text } => self.briefing.hand_off = Some(text.as_str().into()),
            Event::WindDownOwed { owed } => self.wind_down_owed = *owed,
            Event::VerificationStarted { permit, proposal, empty } => {
                let proposal = proposal.clone();
                self.set_work(Some(Work::Verification {
                    permit: *permit,
                    proposal,
                    empty: *empty,
                }));
            }
            Event::VerdictGiven { verdict } => {
                self.set_work(None);
                if matches!(verdict.ruling, Ruling::Rejected | Ruling::Withheld) {
                    self.briefing.feedback = Some(verdict.reason.as_str().into());
                }
            }
            Event::WaitStarted { wait } => self.set_wait(Some(wait.clone())),
            Event::WaitEnded => self.set_wait(None),
            Event::CheckpointStarted { permit } => {
                self.set_work(Some(Work::Checkpoint { permit: *permit }));
            }
            Event::CheckpointFinished { claims } => {
                self.set_work(None);
                self.catalog.start_from(claims.clone());
            }
            Event::CheckpointFailed { .. } => self.set_work(None),
            Event::EvidenceDropped => self.catalog.start_from(Claims::default()),
            Event::WorkspaceRecorded { recording, .. } => self.recorded.add(recording),
            Event::WorkspaceHandedOver { turn } => self.recorded.hand_over(*turn),
            Event::RestoreStarted { restore } => self.recorded.start_restore(restore),
            Event::RestoreFinished { recording, .. } => self.recorded.finish_restore(recording),
            Event::AimSet { aim } => {
                self.scoring = aim.clone().map(|aim| Scoring::with_aim(self.scoring.take(), aim));
            }
            Event::Sighted { .. }
            | Event::CandidateVerified { .. }
            | Event::ChangeRecorded { .. }
            | Event::Merged { .. }
            | Event::Delivered { .. }
            | Event::AgentsDeclared { .. }
            | Event::TurnAssigned { .. }
            | Event::AgentLimited { .. }
            | Event::WrapUpAsked { .. }
            | Event::TurnCut { .. }
            | Event::MessageSent { .. }
            | Event::MessageDelivered { .. }
            | Event::QuestionSet { .. }
            | Event::CostEstimated { .. }
            | Event::SpendUncounted { .. }
            | Event::Scored { .. }
            | Event::ScoreRepeated { .. }
            | Event::IgnoredFilesChanged { .. }
            | Event::BestCredited { .. }
            | Event::OriginMarked { .. }
            | Event::CheckRan { .. }
            | Event::DoubtsSet { .. }
            | Event::ProofSet { .. }
            | Event::Attached { .. }
            | Event::Detached
            | Event::HostLost
            | Event::Created { .. }
            | Event::Cleared
            | Event::Offered { .. }
            | Event::OfferClosed => {}
        }
    }

    pub(super) fn upgrade_note(&mut self, key: &str, value: Option<&str>) {
        if let Some(Event::FactSet { fact }) = event_in_note(key, value) {
            self.set_fact(&fact);
        }
    }

    fn set_fact(&mut self, fact: &Fact) {
        let facts = Arc::make_mut(&mut self.facts);
        facts.retain(|earlier| !fact.replaces(earlier));
        if !fact.is_withdrawal() {
            facts.push(fact.clone());
            facts.sort_by(Fact::order);
        }
    }

    fn edit(&mut self, revision: u64, objective: &str) {
        self.reference = GoalRef::new(self.id(), revision);
        self.objective = objective.into();
        self.streaks.clear();
        self.catalog.start_from(Claims::default());
        self.briefing = Briefing {
            objective_changed: self.turns_started > 0,
            hand_off: self.briefing.hand_off.take(),
            ..Briefing::default()
        };
        match &mut self.phase {
            Phase::Active { .. } => self.phase = Phase::IDLE,
            Phase::Stopped(stop) => {
                if let StopKind::UsageLimited(limit_kind) = &mut stop.kind {
                    *limit_kind = None;
                }
            }
        }
    }

    fn charge(&mut self, permit: Permit, usage: Usage) {
        if permit.goal.id() != self.id() {
            return;
        }
        self.usage += usage;
        self.meters.charge(Budget::Tokens, usage.tokens().unwrap_or_default().total());
        self.meters.charge(Budget::Cost, usage.cost_micros().unwrap_or(0));
        self.update_turn(|turn| {
            if turn.permit == permit {
                turn.usage += usage;
            }
        });
    }

    fn start_turn(&mut self, permit: Permit, number: u64, kind: TurnKind) {
        self.turns_started = permit.turn;
        self.set_work(Some(Work::Turn(Box::new(RunningTurn {
            permit,
            number,
            kind,
            began_past: self.spent_budget(),
            usage: Usage::default(),
            has_evidence: false,
            reported_progress: None,
            proposal: None,
            quoted: Vec::new(),
            wait: None,
            grace_until: None,
            assignment: None,
        }))));
    }

    fn add_evidence(&mut self, id: u64, evidence: &Evidence) {
        let catalog = &mut self.catalog;
        catalog.newest = id;
        catalog.unfolded_bytes =
            catalog.unfolded_bytes.saturating_add(evidence.text().len() as u64);
        if let Item::AgentText(words) = &evidence.0 {
            self.briefing.last_words = Some(words.as_str().into());
        }
        self.update_turn(|turn| turn.has_evidence = true);
    }

    fn finish_turn(&mut self, kind: TurnKind) {
        self.meters.charge(Budget::Turns, 1);
        self.inbox.deferred.clear();
        if kind == TurnKind::User {
            self.inbox.waiting.pop_front();
        }
        self.briefing.last_proposal = self.turn().and_then(|turn| turn.proposal.clone());
        self.briefing.objective_changed = false;
        self.recorded.untold = None;
        // A wind-down may not act on feedback, so that is kept for the turn after a resume.
        if kind != TurnKind::WindDown {
            self.briefing.feedback = None;
            self.briefing.stall = None;
        }
        self.set_work(None);
    }

    fn update_turn(&mut self, update: impl FnOnce(&mut RunningTurn)) {
        if let Phase::Active { work: Some(Work::Turn(turn)), .. } = &mut self.phase {
            update(turn);
        }
    }

    fn set_work(&mut self, new: Option<Work>) {
        if let Phase::Active { work, .. } = &mut self.phase {
            *work = new;
        }
    }

    fn set_wait(&mut self, new: Option<Wait>) {
        if let Phase::Active { wait, .. } = &mut self.phase {
            *wait = new;
        }
    }
}
