//! How the work was verified: what its completion rests on, the doubts, and each check's last run.

use goal_core::view::{EventDetail, GoalView};
use goal_core::{Assurance, Timestamp};

use super::address::Address;
use super::parts::{Link, Note, Section};
use crate::ui::summary;
use crate::ui::words::Tone;

/// How many different checks are remembered.
const MAX_CHECKS: usize = 50;

/// The last run of each check.
#[derive(Default)]
pub struct Checks(Vec<Check>);

struct Check {
    command: String,
    is_hidden: bool,
    passed: bool,
    output: String,
    at: Timestamp,
    /// The turn after which it ran; `None` before the first.
    turn: Option<u64>,
}

impl Checks {
    pub fn apply(&mut self, at: Timestamp, detail: &EventDetail, turn: Option<u64>) {
        let (command, passed, output, is_hidden, turn) = match detail {
            EventDetail::Check { command, passed, output, .. } => {
                (command, passed, output, false, turn)
            }
            EventDetail::Baseline { command, passed, output, .. } => {
                (command, passed, output, false, None)
            }
            EventDetail::HiddenCheck {
                command: Some(command),
                passed,
                output: Some(output),
                baseline,
                ..
            } => (command, passed, output, true, if *baseline { None } else { turn }),
            _ => return,
        };
        let check = Check {
            command: command.clone(),
            is_hidden,
            passed: *passed,
            output: output.clone(),
            at,
            turn,
        };
        match self.0.iter_mut().find(|known| known.command == check.command) {
            Some(known) => *known = check,
            None => self.0.push(check),
        }
        self.0.drain(..self.0.len().saturating_sub(MAX_CHECKS));
    }

    pub fn section(&self, address: &Address) -> Option<Section> {
        Section::notes("checks", "Checks", self.0.iter().map(|check| check.note(address)))
    }
}

impl Check {
    fn note(&self, address: &Address) -> Note {
        let (verdict, tone) =
            if self.passed { ("passed", Tone::Good) } else { ("failed", Tone::Bad) };
        let hidden = if self.is_hidden { "hidden, " } else { "" };
        let when = if self.turn.is_none() { " at the start" } else { "" };
        let link = |number| Link::new(format!("turn {number}"), address.turn(number));
        let output = if self.output.is_empty() { "(no output)" } else { &self.output };
        Note {
            is_code: true,
            output: Some(output.to_owned()),
            is_open: !self.passed,
            link: self.turn.map(link),
            at: Some(self.at),
            ..Note::new(&self.command).badge(&format!("{hidden}{verdict}{when}"), tone)
        }
    }
}

pub fn section(goal: &GoalView) -> Option<Section> {
    let assurance = goal.assurance.map(|assurance| match assurance {
        Assurance::Checks => Note::new("Its checks passed.").badge("verified", Tone::Good),
        Assurance::Judge => Note::new("A judge accepted the work.").badge("verified", Tone::Good),
        _ if !goal.doubts.is_empty() => {
            Note::new("Its checks passed, but prove too little.").badge("unverified", Tone::Warning)
        }
        _ => Note::new("It rests on the agent’s word.").badge("unverified", Tone::Warning),
    });
    let doubts = goal.doubts.iter().map(|it| Note::new(&it.reason).badge("doubt", Tone::Warning));
    let tests = summary::tests(goal).map(|it| Note::new(&it).badge("tests", Tone::Faint));
    let evidence = goal.evidence.iter().map(|line| Note::new(line).badge("evidence", Tone::Faint));
    let notes = assurance.into_iter().chain(doubts).chain(evidence).chain(tests);
    Section::notes("verification", "Verification", notes)
}
