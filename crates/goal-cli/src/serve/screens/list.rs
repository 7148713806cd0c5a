//! Every Goal and plan as a card, with those that need a person first.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use goal_core::view::GoalView;
use goal_core::{Budget, Timestamp, Usage, text};
use goal_journal::index::Tenure;
use schemars::JsonSchema;
use serde::Serialize;

use super::address::Address;
use super::filter::{Filter, Fit};
use super::folders::short_paths;
use super::parts::{Badge, row, sentence};
use super::plan;
use super::plans::{Plan, Plans};
use super::standing::{self, Need, Standing};
use crate::ops::catalog::{Catalog, Listed};
use crate::process::clock::now;
use crate::ui::meters;
use crate::ui::plan::status;
use crate::ui::words::counted;

/// Of a longer group, the rest is reached through the filter.
const GROUP_SIZE: usize = 100;
const CARD_CHARS: usize = 200;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct List {
    /// For the browser's tab.
    title: String,
    /// The current Goals and their spend.
    tally: String,
    notices: Vec<Notice>,
    /// Whether there is any Goal, whatever the filter.
    has_goals: bool,
    groups: Vec<Group>,
    /// The plan whose card stands for the open Goal.
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<String>,
}

/// A journal or a plan that cannot be read.
#[derive(Serialize, JsonSchema)]
struct Notice {
    text: String,
    /// Shows the damage and the way out.
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Group {
    id: &'static str,
    title: &'static str,
    /// With those that have no card here.
    count: usize,
    cards: Vec<Card>,
    /// Says how to reach those.
    #[serde(skip_serializing_if = "Option::is_none")]
    rest: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Card {
    id: String,
    badge: Badge,
    /// As much of the end of its folder's path as tells it from the others.
    folder: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    age: String,
    title: String,
    /// Why it stopped or waits.
    #[serde(skip_serializing_if = "Option::is_none")]
    why: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<Timestamp>,
    spend: String,
}

impl List {
    pub fn new(catalog: &Catalog, plans: &Plans, address: &Address) -> Self {
        let folders = catalog.goals.iter().map(|listed| &*listed.place.workspace);
        let folders = short_paths(folders.chain(plans.all.iter().map(|it| &*it.place.workspace)));
        let filter = Filter::new(address.filter.as_deref().unwrap_or_default());
        let mut found = Vec::new();
        let mut waiting = 0;
        let mut add = |need, card: Card, states: &[&str], hidden: &[&str], created| {
            waiting += usize::from(need == Need::Attention);
            let fit = filter.fit(states, &[&card.texts(), hidden].concat());
            found.extend(fit.map(|fit| Found { need, fit, created, card }));
        };
        for plan in &plans.all {
            let view = &plan.view;
            let standing = plan::standing(plan);
            let file = Path::new(&view.file).file_name().unwrap_or_default().to_string_lossy();
            let mut hidden = vec![&*view.name, &*file, &view.file, &view.branch, &view.workspace];
            hidden.extend(view.tasks.iter().flat_map(|task| [&*task.name, &*task.title]));
            let need = standing.need;
            let card = Card::of_plan(plan, standing, &folders[&*plan.place.workspace]);
            add(need, card, &plan::states(plan), &hidden, None);
        }
        for listed in &catalog.goals {
            let view = listed.view();
            let goal = view.status.goal.as_ref().filter(|it| plans.owner(&it.goal_id).is_none());
            let Some(goal) = goal else { continue };
            let standing = Standing::of(goal, &view);
            let mut hidden = vec![&*goal.objective, &view.workspace];
            hidden.extend(goal.branch.as_deref());
            let need = standing.need;
            let card = Card::new(listed, goal, standing, &folders[&*listed.place.workspace]);
            add(need, card, &standing::states(goal, &view), &hidden, Some(goal.created_at));
        }
        let notices = catalog.problems.iter().map(|problem| Notice {
            text: sentence(&problem.description),
            command: Some(problem.command.clone()),
        });
        let of_plans = plans.problems.iter().map(|it| Notice { text: sentence(it), command: None });
        Self {
            title: if waiting > 0 { format!("({waiting}) goal") } else { "goal".to_owned() },
            tally: tally(catalog, plans),
            notices: notices.chain(of_plans).collect(),
            owner: address.id.as_ref().and_then(|id| plans.owner(id)).map(|it| it.id.clone()),
            has_goals: !catalog.goals.is_empty() || !plans.all.is_empty(),
            groups: groups(found, address),
        }
    }
}

/// A card that the filter lets through.
struct Found {
    need: Need,
    fit: Fit,
    created: Option<Timestamp>,
    card: Card,
}

/// Those that fit the filter better than the rest come first, whatever they need.
fn groups(mut found: Vec<Found>, address: &Address) -> Vec<Group> {
    let best = found.iter().map(|it| it.fit).min();
    let has_worse = found.iter().any(|it| Some(it.fit) != best);
    found.sort_by_cached_key(|it| {
        // By their latest activity, running ones would keep changing places.
        let place = (it.need == Need::Running).then(|| (Reverse(it.created), it.card.id.clone()));
        (it.need, it.fit, place)
    });
    let mut groups = BTreeMap::<Option<Need>, Vec<Card>>::new();
    for Found { need, fit, card, .. } in found {
        let is_best = has_worse && Some(fit) == best;
        groups.entry((!is_best).then_some(need)).or_default().push(card);
    }
    groups.into_iter().map(|(need, cards)| Group::new(need, cards, address)).collect()
}

impl Group {
    /// With no `need`, it is that of the best matches.
    fn new(need: Option<Need>, cards: Vec<Card>, address: &Address) -> Self {
        let (id, title) = match need {
            None => ("best", "Best match"),
            Some(Need::Attention) => ("attention", "Needs you"),
            Some(Need::Running) => ("running", "Running"),
            Some(Need::Complete) => ("complete", "Complete"),
            Some(Need::Earlier) => ("earlier", "Earlier"),
        };
        let count = cards.len();
        let open = cards.iter().position(|card| Some(&card.id) == address.id.as_ref());
        // Whole hundreds up to the open Goal and its successor, so that `j` reaches every one.
        let shown = (open.unwrap_or(0) + 2).next_multiple_of(GROUP_SIZE);
        let rest = (count > shown).then(|| format!("{} more; filter to find one.", count - shown));
        Self { id, title, count, cards: cards.into_iter().take(shown).collect(), rest }
    }
}

impl Card {
    fn new(listed: &Listed, goal: &GoalView, standing: Standing, folder: &str) -> Self {
        let name = &listed.place.name;
        Self {
            id: goal.goal_id.clone(),
            name: (!name.is_default()).then(|| name.to_string()),
            title: text::one_line(listed.subject(), CARD_CHARS),
            spend: row([
                Some(meters::quantity(Budget::Turns, goal.turn_count)),
                Some(meters::amount(Budget::Time, goal.active_time_ms)),
                meters::spend(listed.found.goal().usage()),
            ]),
            ..Self::blank(standing, folder, listed.found.updated_at())
        }
    }

    fn of_plan(plan: &Plan, standing: Standing, folder: &str) -> Self {
        let view = &plan.view;
        Self {
            id: plan.id.clone(),
            title: plan.title(),
            spend: row([Some(status::progress(view)), Some(status::used(view))]),
            ..Self::blank(standing, folder, view.updated_at)
        }
    }

    fn blank(standing: Standing, folder: &str, updated_at: Timestamp) -> Self {
        let Standing { need, badge, text: why, until, .. } = standing;
        let why =
            (need == Need::Attention || until.is_some()).then(|| text::one_line(&why, CARD_CHARS));
        Self {
            id: String::new(),
            badge,
            folder: folder.to_owned(),
            name: None,
            age: ago(updated_at),
            title: String::new(),
            why,
            until,
            spend: String::new(),
        }
    }

    /// What the filter searches. Its age and its spend are left out, since any digit is in those.
    fn texts(&self) -> Vec<&str> {
        let texts = [&self.folder, &self.title].into_iter().chain(&self.name).chain(&self.why);
        texts.map(String::as_str).collect()
    }
}

/// A plan's spend is its own, which stays when the Goal of a task is cleared.
fn tally(catalog: &Catalog, plans: &Plans) -> String {
    let current = catalog.goals.iter().filter(|listed| listed.found.tenure() == Tenure::Current);
    let goals = current.map(|listed| listed.found.goal());
    let goals: Vec<_> =
        goals.filter(|goal| plans.owner(&goal.id().to_string()).is_none()).collect();
    let of_plans = plans.all.iter().map(|plan| plan.view.usage);
    let spend = goals.iter().map(|goal| goal.usage()).chain(of_plans);
    let spend = spend.fold(Usage::default(), |sum, usage| sum + usage);
    let counts = [(goals.len(), "current Goal"), (plans.all.len(), "plan")];
    let counts = counts.map(|(count, noun)| (count > 0).then(|| counted(count, noun)));
    row(counts.into_iter().chain([meters::spend(spend)]))
}

pub fn ago(at: Timestamp) -> String {
    match now().since(at).as_secs() / 60 {
        0 => "just now".to_owned(),
        minutes @ ..60 => format!("{minutes}m ago"),
        minutes @ ..1440 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1440),
    }
}
