//! Carries out a control of the page, from the very text that was typed.

use goal_core::{Goal, GoalId, Grant, text};

use super::forms::{CEILINGS, TEXT};
use super::parts::sentence;
use super::submission::{Action, Receipt, Submission};
use super::undo;
use crate::error::Error;
use crate::home::Home;
use crate::ops::context::{Context, Current};
use crate::ops::control::{Control, Effect, Outcome, Revision};
use crate::ops::target::Target;
use crate::serve::reply::Reply;
use crate::serve::{goals, launch};
use crate::ui::{self, meters};

impl<E: Into<Error>> From<E> for Receipt {
    fn from(error: E) -> Self {
        Self::Refused { text: sentence(error.into()), field: None }
    }
}

impl Submission {
    pub fn apply(self, home: &Home, id: GoalId) -> Reply<Receipt> {
        let listed = goals::find(home, id)?;
        let context = goals::context(&listed.place)?;
        let current = || goals::controlled(&listed).map_err(|it| Target::of(&listed.place).aim(it));
        let receipt = match (self.action, &self.preview) {
            (Action::Undo | Action::Redo, Some(preview)) => {
                undo::carry_out(&context, current, self.action, preview).map_err(Receipt::from)
            }
            (Action::Undo | Action::Redo, None) => Err(Error::usage("it has no preview").into()),
            _ => current().map_err(Receipt::from).and_then(|it| self.carry_out(&context, it)),
        };
        Ok(receipt.unwrap_or_else(|refusal| refusal))
    }

    fn carry_out(&self, context: &Context, mut current: Current) -> Result<Receipt, Receipt> {
        let seen = current.goal.reference();
        if self.action == Action::Resume {
            let resumed = launch::resume(context, &mut current, seen.revision());
            return Ok(receipt(&[resumed.map_err(Error::failure)?], None));
        }
        let control = self.control(&current.goal)?;
        if self.resume {
            // Asked first, so that nothing is saved where no resume could follow.
            launch::resumption(&current.store, seen)?;
            launch::rehearse(context, &current.place, &current.store)?;
        }
        // A new objective was compared with this very revision.
        let revision = match self.action {
            Action::Edit => Revision::Exactly(seen.revision()),
            _ => Revision::Any,
        };
        let saved = match control {
            Some(control) => control.apply(context, &mut current, revision)?,
            None => Outcome::without_warnings(Effect::Nothing),
        };
        if !self.resume {
            return Ok(receipt(&[saved], None));
        }
        let revision = current.store.state().goal().map_or(seen.revision(), Goal::revision);
        Ok(match launch::resume(context, &mut current, revision) {
            Ok(resumed) => receipt(&[saved, resumed], None),
            Err(failure) => receipt(&[saved], Some(format!("it was not resumed: {failure}"))),
        })
    }

    /// `None` if there is nothing to save.
    fn control(&self, goal: &Goal) -> Result<Option<Control>, Receipt> {
        Ok(match self.action {
            Action::Pause => Some(Control::Pause { reason: None }),
            Action::Clear => Some(Control::Clear),
            Action::Say => {
                let text = self.fields.get(TEXT).map(|typed| typed.text.clone());
                let timing = self.timing.unwrap_or_default();
                Some(Control::Say { text: text.unwrap_or_default(), timing })
            }
            Action::Edit => self.new_objective(goal)?.map(|objective| Control::Edit { objective }),
            Action::Budget => Some(Control::Budget { ceilings: self.new_ceilings(goal)? }),
            Action::Resume | Action::Undo | Action::Redo => None,
            Action::Revise | Action::Reject | Action::Update => {
                return Err(Error::usage("that is for a plan").into());
            }
        })
    }

    fn new_objective(&self, goal: &Goal) -> Result<Option<String>, Receipt> {
        let Some(typed) = self.fields.get(TEXT) else { return Ok(None) };
        if text::plain(&typed.text).trim() == goal.objective() {
            return Ok(None);
        }
        typed.require_unchanged(TEXT, "The objective", goal.objective())?;
        Ok(Some(typed.text.clone()))
    }

    /// The ceilings that were typed and differ from the Goal's.
    fn new_ceilings(&self, goal: &Goal) -> Result<Vec<Grant>, Receipt> {
        let mut ceilings = Vec::new();
        for ceiling in &CEILINGS {
            let budget = ceiling.budget;
            let name = budget.as_str();
            let Some(typed) = self.fields.get(name) else { continue };
            let refuse = |why: String| Receipt::Refused { text: sentence(why), field: Some(name) };
            let new = ceiling.read(&typed.text).map_err(|error| refuse(error.to_string()))?;
            typed.require_unchanged(
                name,
                &format!("The ceiling on {budget}"),
                &ceiling.as_typed(goal),
            )?;
            let amount = new.amount().map(u64::from);
            let meter = goal.meter(budget);
            // A resume would move it at once, to where nobody asked for it.
            if let Some(spent) = amount.filter(|amount| self.resume && *amount <= meter.used()) {
                let [spent, used] = [spent, meter.used()].map(|it| meters::quantity(budget, it));
                return Err(refuse(format!(
                    "a ceiling of {spent} is spent already, with {used} used. To go on, type more than that"
                )));
            }
            if amount != meter.ceiling() {
                ceilings.push(new);
            }
        }
        Ok(ceilings)
    }
}

/// Tells what was done, and of a `failure` that came after it.
fn receipt(done: &[Outcome], failure: Option<String>) -> Receipt {
    let effects: Vec<_> = done.iter().map(|outcome| ui::control::effect(outcome.effect)).collect();
    let warnings = done.iter().flat_map(|outcome| &outcome.warnings).map(ui::control::warning);
    let warnings: Vec<_> = failure.into_iter().chain(warnings).map(sentence).collect();
    Receipt::Done {
        text: effects.join(" "),
        warning: (!warnings.is_empty()).then(|| warnings.join(" ")),
        to: None,
    }
}
