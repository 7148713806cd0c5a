//! Folds the events of the rules that act inside a turn.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::in_turn::Assignment;
use super::{Goal, Phase, Work};
use crate::memory::Memory;
use crate::{AgentTerms, Budget, Event, TurnKind};

impl Goal {
    pub(crate) fn assignment(&self) -> Option<&Assignment> {
        self.turn()?.assignment.as_ref()
    }

    /// Sees every event before the rest of the Goal does.
    pub(super) fn apply_in_turn(&mut self, event: &Event) {
        match event {
            Event::TurnAssigned { terms, .. } => self.assign(terms),
            Event::MessageSent { number } => {
                let message = self.inbox.waiting.back().cloned();
                self.update_assignment(|it| it.undelivered.extend(message.map(|m| (*number, m))));
            }
            Event::MessageDelivered { number, .. } => self.deliver(*number),
            Event::WrapUpAsked { budget } => {
                self.update_assignment(|it| it.wrap_up = Some(*budget))
            }
            Event::TurnCut { cause, reason } => {
                self.update_assignment(|it| it.cut = Some((*cause, reason.clone())));
            }
            Event::QuestionSet { question } => {
                self.update_assignment(|it| it.question.clone_from(question));
            }
            Event::AgentLimited { agent, cause, until, .. } => {
                self.agents.limits.insert(agent.clone(), (*cause, *until));
            }
            Event::Resumed => self.agents.limits.clear(),
            Event::CostEstimated { unconfirmed_micros } => {
                self.billing.estimated_micros = Some(*unconfirmed_micros);
            }
            Event::SpendUncounted { what } => self.billing.uncounted.push(what.clone()),
            Event::Spent { .. } | Event::TurnFinished { .. } if self.assignment().is_some() => {
                self.agents.worked_last.clone_from(&self.agents.latest);
            }
            _ => {}
        }
        self.remember(event);
    }

    fn remember(&mut self, event: &Event) {
        let Some(memory) = &mut self.memory else { return };
        if let Event::TurnFinished { kind, .. } = event {
            let own = if *kind == TurnKind::User { self.inbox.waiting.front() } else { None };
            for message in self.inbox.deferred.iter().chain(own) {
                Arc::make_mut(memory).add_message(message);
            }
        }
        Memory::observe(memory, event);
    }

    fn assign(&mut self, terms: &AgentTerms) {
        self.agents.latest = Some(terms.name.clone());
        self.billing.price = terms.price;
        self.memory.get_or_insert_default();
        let began_at = Budget::ALL.iter().map(|&it| (it, self.meter(it).used())).collect();
        let Phase::Active { work: Some(Work::Turn(turn)), .. } = &mut self.phase else { return };
        let assignment = turn.assignment.get_or_insert(Assignment {
            terms: terms.clone(),
            began_at,
            undelivered: BTreeMap::new(),
            delivered: 0,
            wrap_up: None,
            cut: None,
            question: None,
        });
        assignment.terms.clone_from(terms);
    }

    fn deliver(&mut self, number: u64) {
        let mut message = None;
        self.update_assignment(|it| {
            message = it.undelivered.remove(&number);
            it.delivered = it.delivered.saturating_add(message.is_some().into());
        });
        let Some(message) = message else { return };
        // From the back: the turn's own message, at the front, may have the same words.
        if let Some(position) = self.inbox.waiting.iter().rposition(|other| *other == message) {
            self.inbox.waiting.remove(position);
        }
        if let Some(memory) = &mut self.memory {
            Arc::make_mut(memory).add_message(&message);
        }
    }

    fn update_assignment(&mut self, update: impl FnOnce(&mut Assignment)) {
        if let Phase::Active { work: Some(Work::Turn(turn)), .. } = &mut self.phase {
            turn.assignment.as_mut().map(update);
        }
    }
}
