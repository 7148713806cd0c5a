//! The controls that a Goal offers: those that the rules would take now, each with its form.

use goal_core::{Budget, Command, Goal, Grant, Status, text};
use goal_journal::index::Tenure;
use goal_settings::{Key, Layer};
use schemars::JsonSchema;
use serde::Serialize;

use super::parts::{capital, sentence};
use super::submission::Action;
use crate::error::{Error, Result};
use crate::ops::catalog::Listed;
use crate::ops::context::{Context, Current, status_of};
use crate::ops::say::Timing;
use crate::process::clock::now;
use crate::serve::{goals, launch};
use crate::ui::meters;

/// The name of the one field of a message or an objective.
pub const TEXT: &str = "text";
const SUBJECT_CHARS: usize = 80;

#[derive(Default, Serialize, JsonSchema)]
pub struct Offers {
    controls: Vec<Offer>,
    /// Why a control that one would expect is not there.
    #[serde(skip_serializing_if = "Option::is_none")]
    obstacle: Option<String>,
    /// What to say in a form that was open when its control went.
    withdrawn: String,
}

impl Offers {
    /// Without a form, the control acts at once.
    pub fn add(&mut self, action: Action, label: &'static str, form: Option<Form>) {
        self.controls.push(Offer { action, label, form });
    }

    pub fn withdrawn_as(self, words: &str) -> Self {
        Self { withdrawn: words.to_owned(), ..self }
    }

    pub fn cannot_resume(why: &Error) -> Self {
        let obstacle = Some(sentence(format!("it cannot be resumed from here: {why}")));
        Self { obstacle, ..Self::default() }
    }
}

#[derive(Serialize, JsonSchema)]
struct Offer {
    action: Action,
    label: &'static str,
    /// Without one, it acts at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    form: Option<Form>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Form {
    /// The Goal or the plan that it is for.
    subject: String,
    place: String,
    advice: &'static str,
    fields: Vec<Field>,
    submit: &'static str,
    /// The label of a second button, which resumes too.
    #[serde(skip_serializing_if = "Option::is_none")]
    and_resume: Option<String>,
    /// More buttons, which send a message at another time than `submit` does.
    timings: &'static [TimingButton],
}

impl Form {
    /// Its first argument is what it is for, and where that is.
    pub fn new(
        (subject, place): (&str, &str),
        advice: &'static str,
        fields: Vec<Field>,
        submit: &'static str,
    ) -> Self {
        let subject = text::one_line(subject, SUBJECT_CHARS);
        let place = text::one_line(place, usize::MAX);
        Self { subject, place, advice, fields, submit, and_resume: None, timings: &[] }
    }
}

#[derive(Serialize, JsonSchema)]
struct TimingButton {
    label: &'static str,
    timing: Timing,
}

const OTHER_TIMINGS: &[TimingButton] = &[
    TimingButton { label: "After this turn", timing: Timing::NextTurn },
    TimingButton { label: "Interrupt", timing: Timing::Interrupt },
];

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Field {
    name: &'static str,
    label: &'static str,
    /// Whether it takes many lines.
    is_long: bool,
    value: String,
    placeholder: &'static str,
    note: String,
    /// If there are any, it takes one of these.
    choices: Vec<String>,
}

impl Field {
    pub const fn short(
        name: &'static str,
        label: &'static str,
        value: String,
        note: String,
    ) -> Self {
        Self {
            name,
            label,
            is_long: false,
            value,
            placeholder: "no ceiling",
            note,
            choices: Vec::new(),
        }
    }

    pub fn long(label: &'static str, value: &str) -> Self {
        Self {
            is_long: true,
            placeholder: "",
            ..Self::short(TEXT, label, value.to_owned(), String::new())
        }
    }

    pub fn choice(name: &'static str, label: &'static str, choices: Vec<String>) -> Self {
        Self {
            choices,
            placeholder: "Choose…",
            ..Self::short(name, label, String::new(), String::new())
        }
    }
}

/// A ceiling as a person types it.
pub struct Ceiling {
    pub budget: Budget,
    pub label: &'static str,
    key: Key,
}

pub const CEILINGS: [Ceiling; 4] = [
    Ceiling { budget: Budget::Turns, label: "Turns", key: Key::MaxTurns },
    Ceiling { budget: Budget::Time, label: "Minutes", key: Key::MaxActiveMinutes },
    Ceiling { budget: Budget::Tokens, label: "Tokens", key: Key::TokenBudget },
    Ceiling { budget: Budget::Cost, label: "Dollars", key: Key::MaxCostUsd },
];

impl Ceiling {
    /// Reads `typed` as `goal budget` does. Empty text is no ceiling too.
    pub fn read(&self, typed: &str) -> Result<Grant> {
        let mut layer = Layer::new();
        if !typed.trim().is_empty() && layer.set_text(self.key, typed).is_err() {
            let label = self.label;
            let accepts = self.key.accepts();
            let typed = text::one_line(typed, 40);
            return Err(Error::usage(format!("{label} must be {accepts}, not “{typed}”")));
        }
        Ok(layer.grants().pop().unwrap_or(Grant::unlimited(self.budget)))
    }

    /// The Goal's ceiling as its field shows it; empty if there is none.
    pub fn as_typed(&self, goal: &Goal) -> String {
        let budget = self.budget;
        let meter = goal.meter(self.budget);
        let value = meter.ceiling().map(|ceiling| match budget {
            Budget::Time => ceiling.div_ceil(60_000).to_string(),
            Budget::Cost => budget.describe(ceiling).replace('$', ""),
            _ => {
                let short = meters::amount(budget, ceiling);
                let is_exact =
                    self.read(&short).is_ok_and(|it| it.amount().map(u64::from) == Some(ceiling));
                if is_exact { short } else { ceiling.to_string() }
            }
        });
        value.unwrap_or_default()
    }

    fn field(&self, goal: &Goal) -> Field {
        let budget = self.budget;
        let meter = goal.meter(budget);
        let used = meters::quantity(budget, meter.used());
        let note = match meter.ceiling() {
            _ if meter.is_spent() => capital(meters::spent_ceiling(budget, meter)),
            Some(ceiling) => {
                let ceiling = meters::shown_ceiling(budget, Some(meter.used()), ceiling);
                format!("{used} used of {ceiling}")
            }
            None => format!("{used} used"),
        };
        Field::short(budget.as_str(), self.label, self.as_typed(goal), note)
    }
}

/// A Goal that `is_held` by its plan is offered no resume.
pub fn offers(context: &Context, listed: &Listed, is_held: bool) -> Offers {
    let Current { store, goal, .. } = match goals::controlled(listed) {
        Ok(current) => current,
        Err(error) => {
            let why = sentence(error.cause);
            let obstacle = (listed.found.tenure() == Tenure::Current).then(|| why.clone());
            return Offers { controls: Vec::new(), obstacle, withdrawn: why };
        }
    };
    let at = goal.reference();
    let is_driven = status_of(&store).host.is_some();
    let allows = |command| goal_core::decide(store.state(), command, now()).is_ok();
    let has_folder = listed.place.workspace.is_dir();
    let may_resume = has_folder && !is_held && launch::resumption(&store, at).is_ok();
    // This is asked every second, and so must not warn.
    let quiet = context.without_warnings();
    let obstacle = may_resume.then(|| launch::rehearse(&quiet, &listed.place, &store).err());
    let obstacle = obstacle.flatten().and_then(|error| Offers::cannot_resume(&error).obstacle);
    let can_resume = may_resume && obstacle.is_none();

    let form = |advice, fields, submit| {
        let and_resume = can_resume.then(|| format!("{submit} and resume"));
        Form {
            and_resume,
            ..Form::new((listed.subject(), &listed.place.to_string()), advice, fields, submit)
        }
    };
    let long = |label, value: &str| vec![Field::long(label, value)];
    let mut controls = Vec::new();
    let mut offer = |action, label, form| controls.push(Offer { action, label, form });
    if is_driven && allows(Command::pause(at, None)) {
        offer(Action::Pause, "Pause", None);
    } else if can_resume {
        offer(Action::Resume, "Resume", None);
    }
    if has_folder && allows(Command::edit(at, goal.objective())) {
        let advice =
            "It reaches the running turn if the agent can take it there, and otherwise the next.";
        // Without a runner there is no turn to wait for or to end.
        let timings = if store.is_attached() { OTHER_TIMINGS } else { &[] };
        let message = Form { timings, ..form(advice, long("Message", ""), "Send") };
        offer(Action::Say, "Message", Some(message));
        let advice =
            "A new objective cancels the running turn, and grants each spent budget again.";
        let objective = long("Objective", goal.objective());
        offer(Action::Edit, "Edit", Some(form(advice, objective, "Save")));
        let advice =
            "A ceiling counts all that the Goal has used so far. Empty a field to remove it.";
        let ceilings = CEILINGS.iter().map(|ceiling| ceiling.field(&goal)).collect();
        offer(Action::Budget, "Budget", Some(form(advice, ceilings, "Save")));
    }
    let advice =
        "This ends the Goal for good, and stops its agent. Its history stays under Earlier.";
    let clear = Form { and_resume: None, ..form(advice, Vec::new(), "Clear the Goal") };
    offer(Action::Clear, "Clear", Some(clear));
    let withdrawn = match goal.status() {
        Status::Complete => "This Goal is complete.",
        _ if !has_folder => "This Goal’s folder is gone.",
        _ => "This Goal has changed.",
    };
    Offers { controls, obstacle, withdrawn: withdrawn.to_owned() }
}
