//! The prompt of a turn.

use std::fmt;

use super::{claims_section, in_turn};
use crate::limits::{EMPTY_PROPOSAL_LIMIT, REPEATED_BLOCKER_TURNS};
use crate::proposal::{BLOCKED_MARKER, COMPLETE_MARKER, REASON_PLACEHOLDER};
use crate::state::RunningTurn;
use crate::text::fenced;
use crate::{Budget, Goal, Streak, TurnKind};

const HOW_TO_WORK: &str = "\
How to work:
- Look at the workspace afresh. It may differ from what you remember.
- Aim at the whole objective. Do not swap it for a smaller or easier one.
- If the last turn got nowhere, change your approach instead of repeating it.
- Nobody is watching, so questions get no answer. Decide what you can, and do real work this turn.
- Before you propose completion, prove every requirement with a tool result. Your word is no proof.";

/// What to send to the agent for one turn. Format it with `to_string`.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Prompt<'a> {
    goal: &'a Goal,
    turn: &'a RunningTurn,
    new_conversation: bool,
    host_guidance: Option<&'a str>,
}

impl<'a> Prompt<'a> {
    pub(crate) const fn new(goal: &'a Goal, turn: &'a RunningTurn) -> Self {
        Self { goal, turn, new_conversation: false, host_guidance: None }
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
            let used =
                if known { budget.describe(meter.used()) } else { "an unknown amount".to_owned() };
            match (meter.shown_ceiling(budget), budget) {
                (Some(ceiling), _) => Some(format!("{used} of {}", budget.describe(ceiling))),
                (None, Budget::Tokens | Budget::Turns) => {
                    known.then(|| format!("{used} (no ceiling)"))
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
        let (told, has_feedback) = (briefing.last_words.is_some(), briefing.feedback.is_some());
        let memory = self.goal.memory.iter().flat_map(|it| it.sections(told, has_feedback));
        let claims = claims_section(&self.goal.catalog.claims);
        claims.into_iter().chain(memory).chain(hand_off).chain(last_words).collect()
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
        Some(format!(
            "The verifier is not satisfied. It reported:\n{}",
            fenced("feedback", feedback)
        ))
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
        format!(
            "The {budget}budget is spent, and this is the last turn. Start no new work. Write a \
             hand-off for whoever goes on: what was done, what remains, and the very next step. \
             Propose completion only if the evidence already proves it.{at_once}"
        )
    }

    fn how_to_propose() -> String {
        format!(
            "You cannot end the Goal yourself. You can propose an end, which is then verified. To \
             propose, make the last line of your reply `{COMPLETE_MARKER}: {REASON_PLACEHOLDER}` or \
             `{BLOCKED_MARKER} (<kind>): {REASON_PLACEHOLDER}`, without the backticks. The kind is \
             authority (a person must decide), external (something outside is unavailable), \
             infeasible (evidence shows that it cannot be done as written) or repeated (the same \
             obstacle keeps coming back). If work remains, write neither line."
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
            sections.push(HOW_TO_WORK.to_owned());
        }
        sections.extend(self.host_guidance.map(crate::text::plain));
        sections.push(Self::how_to_propose());
        writeln!(f, "{}", sections.join("\n\n"))
    }
}
