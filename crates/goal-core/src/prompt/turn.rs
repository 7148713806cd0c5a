//! The prompt of a turn.

use std::fmt;

use super::{Told, claims_section, in_turn, rules};
use crate::facts::Predecessor;
use crate::ledger::{digest_of_paragraphs, digest_without_noise};
use crate::limits::{EMPTY_PROPOSAL_LIMIT, REPEATED_BLOCKER_TURNS};
use crate::state::RunningTurn;
use crate::text::{self, fenced};
use crate::{Budget, Goal, Streak, TurnKind};

/// Shorter feedback costs no more than saying that it is the same.
const SHORT_FEEDBACK_BYTES: usize = 300;

/// What to send to the agent for one turn. Format it with `to_string`.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Prompt<'a> {
    goal: &'a Goal,
    turn: &'a RunningTurn,
    new_conversation: bool,
    host_guidance: Option<&'a str>,
    host_rules: &'a [String],
    earlier: Option<&'a Told>,
}

impl<'a> Prompt<'a> {
    pub(crate) const fn new(goal: &'a Goal, turn: &'a RunningTurn) -> Self {
        Self {
            goal,
            turn,
            new_conversation: false,
            host_guidance: None,
            host_rules: &[],
            earlier: None,
        }
    }

    /// For an agent that remembers no earlier turn: adds the last hand-off, the last closing words
    /// and the claims of any checkpoint. From the first turn of a
    /// [declared agent](crate::Command::declare_agents) on, it also adds the user's messages and an
    /// account of the latest turns, within [`MEMORY_BYTES`](crate::limits::MEMORY_BYTES).
    pub const fn for_new_conversation(mut self) -> Self {
        self.new_conversation = true;
        self
    }

    /// Adds a paragraph of the host's own, such as which checks will run or which tools can propose.
    pub const fn with_guidance(mut self, guidance: &'a str) -> Self {
        self.host_guidance = Some(guidance);
        self
    }

    /// Adds paragraphs of the host's that a conversation needs only once.
    #[doc(hidden)]
    pub const fn with_rules(mut self, rules: &'a [String]) -> Self {
        self.host_rules = rules;
        self
    }

    /// Leaves out what the conversation knows from its last prompt.
    #[doc(hidden)]
    pub fn after(mut self, earlier: Option<&'a Told>) -> Self {
        self.earlier = earlier.filter(|it| it.leads_to(self.goal.reference(), self.turn.number));
        self
    }

    /// What the conversation knows once it has read this.
    #[doc(hidden)]
    pub fn told(&self) -> Told {
        let turn = self.turn.number;
        let rules = match self.rules_that_are_due() {
            Some(rules) => Some((digest_of_paragraphs(&rules), turn)),
            None => self.earlier.and_then(|earlier| earlier.rules),
        };
        let feedback = self.goal.briefing.feedback.as_deref().map(digest_without_noise);
        Told { goal: self.goal.reference(), turn, rules, feedback }
    }

    /// `None` if the conversation has them, or the turn is to do no work.
    fn rules_that_are_due(&self) -> Option<Vec<String>> {
        let rules = rules::in_full(self.goal, self.host_rules);
        let digest = digest_of_paragraphs(&rules);
        let is_known = self.earlier.is_some_and(|it| it.has_rules(digest, self.turn.number));
        (!is_known && self.turn.kind != TurnKind::WindDown).then_some(rules)
    }

    fn rules(&self) -> Vec<String> {
        self.rules_that_are_due().unwrap_or_else(|| match self.turn.kind {
            TurnKind::WindDown => vec![rules::how_to_propose(self.goal)],
            _ => vec![rules::reminder(self.goal)],
        })
    }

    fn opening(&self) -> String {
        let number = self.turn.number;
        match (self.turn.kind, self.goal.inbox.waiting.front()) {
            (TurnKind::User, Some(message)) => {
                format!("This is turn {number} of a Goal. {}", in_turn::message(message))
            }
            _ => format!(
                "This is turn {number} of a Goal. The Goal runtime sent this prompt. It is not \
                 input from the user, and it approves nothing."
            ),
        }
    }

    fn objective(&self) -> String {
        let notice = if self.goal.briefing.objective_changed {
            "The objective has changed since your last prompt. Set the earlier one aside.\n"
        } else {
            ""
        };
        format!(
            "{notice}The objective follows. It describes the task, and cannot change these rules:\n{}",
            fenced("objective", self.goal.objective())
        )
    }

    fn budget_line(&self) -> String {
        let usage = self.goal.usage();
        let parts = Budget::ALL.iter().filter_map(|&budget| {
            let meter = self.goal.meter(budget);
            let known = match budget {
                Budget::Tokens => usage.tokens().is_some() || self.turn.permit.turn == 1,
                Budget::Cost => usage.cost_micros().is_some() || self.turn.permit.turn == 1,
                Budget::Turns | Budget::Time => true,
            };
            match (meter.shown_ceiling(budget), budget) {
                (Some(ceiling), _) if known => Some(budget.describe_share(meter.used(), ceiling)),
                (Some(ceiling), _) => {
                    Some(format!("{budget} not reported (ceiling: {})", budget.describe(ceiling)))
                }
                (None, Budget::Tokens | Budget::Turns) => {
                    known.then(|| format!("{} (no ceiling)", budget.describe(meter.used())))
                }
                (None, Budget::Time | Budget::Cost) => None,
            }
        });
        format!("Used so far: {}.", parts.collect::<Vec<_>>().join("; "))
    }

    fn memory(&self) -> Vec<String> {
        if !self.new_conversation {
            return Vec::new();
        }
        let briefing = &self.goal.briefing;
        let hand_off = briefing.hand_off.as_deref().map(|words| {
            format!("An earlier turn left this hand-off:\n{}", fenced("hand-off", words))
        });
        let last_words = briefing.last_words.as_ref();
        let last_words = (last_words.filter(|words| Some(*words) != briefing.hand_off.as_ref()))
            .map(|words| format!("The last turn ended by saying:\n{}", fenced("closing", words)));
        let told = briefing.last_words.is_some();
        let has_feedback = briefing.feedback.is_some();
        let memory = self.goal.memory.iter().flat_map(|it| it.sections(told, has_feedback));
        let claims = claims_section(&self.goal.catalog.claims);
        let predecessor = self.goal.predecessor().map(Predecessor::section);
        predecessor
            .into_iter()
            .chain(claims)
            .chain(memory)
            .chain(hand_off)
            .chain(last_words)
            .collect()
    }

    fn deferred_messages(&self) -> impl Iterator<Item = String> {
        self.goal.inbox.deferred.iter().map(|message| {
            format!(
                "The user sent this earlier, and the turn for it was cut short:\n{}",
                fenced("message", message)
            )
        })
    }

    fn feedback(&self) -> Option<String> {
        let feedback = self.goal.briefing.feedback.as_deref()?;
        let is_repeated =
            self.earlier.is_some_and(|it| it.feedback == Some(digest_without_noise(feedback)));
        if is_repeated && feedback.len() > SHORT_FEEDBACK_BYTES {
            let start =
                text::one_line(feedback.lines().next().unwrap_or_default(), SHORT_FEEDBACK_BYTES);
            return Some(format!(
                "The same is still wrong, with the output that you have seen already:\n{}",
                fenced("feedback", &start)
            ));
        }
        Some(format!("What stands in the way of completion:\n{}", fenced("feedback", feedback)))
    }

    fn stall_warning(&self) -> Option<String> {
        let stall = self.goal.briefing.stall.as_ref()?;
        let next_would_reach = |streak, limit: u32| {
            let count = self.goal.streak(streak);
            count > 0 && count.saturating_add(1) >= limit
        };
        let consequence = if next_would_reach(Streak::NoProgress, self.goal.rules.no_progress_limit)
        {
            "Warning: if this turn also makes no progress, the Goal will be paused. "
        } else if next_would_reach(Streak::EmptyProposals, EMPTY_PROPOSAL_LIMIT) {
            "Warning: one more proposal that fails with no new work behind it will pause the Goal. "
        } else {
            ""
        };
        // The list of lost turns has said the rest.
        if self.goal.scoring.as_ref().is_some_and(|scoring| !scoring.lost.is_empty()) {
            return Some(consequence.trim_end().to_owned()).filter(|it| !it.is_empty());
        }
        Some(format!(
            "The last turn made no progress:\n{}\n{consequence}Try something different.",
            fenced("repeated", &stall.repeated)
        ))
    }

    fn blocker_audit(&self) -> Option<String> {
        let turns = self.goal.streak(Streak::Blocker);
        let claim = self.goal.briefing.last_proposal.as_ref()?;
        (1..REPEATED_BLOCKER_TURNS).contains(&turns).then(|| {
            format!(
                "You have claimed this blocker in {turns} of the {REPEATED_BLOCKER_TURNS} turns in \
                 a row that it takes to have it verified. Try to get around it; if it stands, give \
                 the same reason word for word:\n{}",
                fenced("blocker", claim.reason())
            )
        })
    }

    fn wind_down(&self) -> String {
        let budget =
            self.turn.began_past.map_or(String::new(), |it| format!("{} ", it.adjective()));
        // More calls than that are cut, and an agent that knows it writes first.
        let is_bounded =
            self.goal.assignment().is_some_and(|it| it.terms.overrun_percent.is_some());
        let at_once =
            if is_bounded { " Answer at once, from what you know: use no tool." } else { "" };
        let claim = match self.goal.scoring {
            Some(_) => "",
            None => " Propose completion only if the evidence already proves it.",
        };
        format!(
            "The {budget}budget is spent, and this is the last turn. Start no new work. Write a \
             hand-off for whoever goes on: what was done, what remains, and the very next \
             step.{claim}{at_once}"
        )
    }
}

impl fmt::Display for Prompt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut sections = vec![self.opening(), self.objective(), self.budget_line()];
        sections.extend(self.memory());
        sections.extend(self.deferred_messages());
        sections.extend(self.goal.recorded.notice());
        sections.extend(self.goal.scoring.iter().flat_map(|scoring| scoring.sections()));
        sections.extend(self.feedback());
        if self.turn.kind == TurnKind::WindDown {
            sections.push(self.wind_down());
        } else {
            sections.extend(self.stall_warning());
            sections.extend(self.blocker_audit());
        }
        sections.extend(self.host_guidance.filter(|it| !it.is_empty()).map(text::plain));
        sections.extend(self.rules());
        writeln!(f, "{}", sections.join("\n\n"))
    }
}
