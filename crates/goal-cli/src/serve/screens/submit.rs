//! Carries out a control of the page, from the very text that was typed.

use goal_core::{Budget, Command, Goal, GoalId, text};

use super::forms::{CEILINGS, TEXT};
use super::parts::sentence;
use super::submission::{Action, Receipt, Submission, Typed};
use super::{difference, undo};
use crate::error::Error;
use crate::home::Home;
use crate::ops::context::{Context, Current};
use crate::ops::say::{Delivery, Timing};
use crate::ops::target::Target;
use crate::ops::worktree;
use crate::serve::reply::Reply;
use crate::serve::{goals, launch};
use crate::ui::meters;

impl<E: Into<Error>> From<E> for Receipt {
    fn from(error: E) -> Self {
        Self::Refused { text: sentence(error.into()), field: None }
    }
}

/// What was typed and differs from the Goal.
#[derive(Default)]
struct Changes {
    ceilings: Vec<(Budget, Option<std::num::NonZeroU64>)>,
    objective: Option<String>,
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
        let resumes = self.resume || self.action == Action::Resume;
        let before = current.goal.clone();
        let changes = self.changes(&before)?;
        if resumes {
            launch::resumption(&current.store, before.reference())?;
            launch::rehearse(context, &current.place, &current.store)?;
        }
        let message = self.fields.get(TEXT).map_or("", |typed| &typed.text);
        let entries = match &changes.objective {
            // It was weighed against this very revision.
            Some(objective) => {
                current.store.dispatch(Command::edit(before.reference(), objective))?
            }
            None => current.control(|goal| {
                let at = goal.reference();
                let ceilings = changes.ceilings.iter();
                match self.action {
                    Action::Pause => vec![Command::pause(at, None)],
                    Action::Say => vec![Timing::Now.command(at, message)],
                    Action::Clear => vec![Command::clear(at)],
                    _ => {
                        ceilings.map(|&(of, amount)| Command::set_ceiling(at, of, amount)).collect()
                    }
                }
            })?,
        };
        let done = match self.action {
            Action::Resume | Action::Undo | Action::Redo => None,
            Action::Pause => Some("Paused."),
            Action::Clear => Some("Cleared."),
            Action::Say => Some(Delivery::of(&entries).sentence()),
            _ if entries.is_empty() => Some("Nothing was changed."),
            Action::Edit => Some("The objective is changed."),
            Action::Budget => Some("The budget is changed."),
        };
        let Current { place, mut store, .. } = current;
        let at = store.state().goal().map_or(before.reference(), Goal::reference);
        let resumed = resumes.then(|| launch::resume(context, &place, &mut store, at));
        let (resumed, failure) = match resumed {
            Some(Err(failure)) if done.is_none() => return Err(Error::failure(failure).into()),
            Some(Err(failure)) => (None, Some(format!("it was not resumed: {failure}"))),
            Some(Ok(())) => (Some("Resumed."), None),
            None => (None, None),
        };
        let after = store.state().goal().filter(|goal| goal.id() == before.id());
        let ceilings = after.into_iter().flat_map(|after| changes.surprises(&before, after));
        let abandoned = after.is_none().then(|| worktree::abandoned(context, &place, &before));
        let warnings = failure.into_iter().chain(abandoned.flatten()).chain(ceilings);
        let warnings: Vec<String> = warnings.map(sentence).collect();
        Ok(Receipt::Done {
            text: done.into_iter().chain(resumed).collect::<Vec<_>>().join(" "),
            warning: (!warnings.is_empty()).then(|| warnings.join(" ")),
            to: None,
        })
    }

    fn changes(&self, goal: &Goal) -> Result<Changes, Receipt> {
        let mut changes = Changes::default();
        if let (Action::Edit, Some(Typed { text: typed, seen })) =
            (self.action, self.fields.get(TEXT))
            && text::plain(typed).trim() != goal.objective()
        {
            if seen != goal.objective() {
                return Err(conflict(seen, goal.objective()));
            }
            changes.objective = Some(typed.clone());
        }
        for ceiling in CEILINGS.iter().filter(|_| self.action == Action::Budget) {
            let (budget, name) = (ceiling.budget, ceiling.budget.as_str());
            let Some(typed) = self.fields.get(name) else { continue };
            let refuse = |why: String| Receipt::Refused { text: sentence(why), field: Some(name) };
            let amount = ceiling.read(&typed.text).map_err(|error| refuse(error.to_string()))?;
            let meter = goal.meter(budget);
            // A resume would move it at once, to where nobody asked for it.
            if let Some(spent) = amount.filter(|amount| self.resume && amount.get() <= meter.used())
            {
                let [spent, used] =
                    [spent.get(), meter.used()].map(|it| meters::quantity(budget, it));
                return Err(refuse(format!(
                    "a ceiling of {spent} is spent already, with {used} used. To go on, type more than that"
                )));
            }
            if amount.map(u64::from) != meter.ceiling() {
                changes.ceilings.push((budget, amount));
            }
        }
        Ok(changes)
    }
}

impl Changes {
    /// Each typed ceiling that is spent, and each other that has moved.
    fn surprises(&self, before: &Goal, after: &Goal) -> impl Iterator<Item = String> {
        Budget::ALL.iter().filter_map(move |&budget| {
            if self.ceilings.iter().any(|(typed, _)| *typed == budget) {
                return meters::spent_ceiling(after, budget);
            }
            let ceiling = after.meter(budget).ceiling();
            (ceiling != before.meter(budget).ceiling()).then(|| match ceiling {
                Some(ceiling) => {
                    let ceiling = meters::amount(budget, ceiling);
                    format!("the spent ceiling on {budget} has moved to {ceiling}")
                }
                None => format!("the spent ceiling on {budget} is removed"),
            })
        })
    }
}

fn conflict(seen: &str, now: &str) -> Receipt {
    let text = "The objective was changed elsewhere while you typed, as shown below, so nothing was \
        saved. Take the change into your text, or save again to overwrite it.";
    let difference = difference::between(seen, now);
    Receipt::Conflict { text: text.to_owned(), field: TEXT, now: now.to_owned(), difference }
}
