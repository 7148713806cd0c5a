//! Every Goal and plan as a card, with those that need a person first.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use goal_core::view::GoalView;
use goal_core::{Budget, Timestamp, Usage, text};
use goal_journal::index::Tenure;
use schemars::JsonSchema;
use serde::Serialize;

use super::address::Address;
use super::folders::short_paths;
use super::parts::{Badge, row, sentence};
use super::plan;
use super::plans::{Plan, Plans};
use super::standing::{Need, Standing};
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
    id: Need,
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
        let filter = address.filter.as_deref().unwrap_or_default().to_lowercase();
        let (mut groups, mut waiting) = (BTreeMap::<Need, Vec<_>>::new(), 0);
        let mut add = |need, card: Card, hidden: &[&str], created: Option<Timestamp>| {
            waiting += usize::from(need == Need::Attention);
            if card.matches(&filter, hidden) {
                // By their latest activity, running ones would keep changing places.
                let order = (need == Need::Running).then(|| (Reverse(created), card.id.clone()));
                groups.entry(need).or_default().push((order, card));
            }
        };
        for plan in &plans.all {
            let (standing, folder) = (plan::standing(plan), &folders[&*plan.place.workspace]);
            let tasks = plan.view.tasks.iter().flat_map(|task| [&*task.name, &*task.title]);
            let hidden: Vec<&str> = tasks.chain([&*plan.view.workspace]).collect();
            add(standing.need, Card::of_plan(plan, standing, folder), &hidden, None);
        }
        for listed in &catalog.goals {
            let view = listed.view();
            let goal = view.status.goal.as_ref().filter(|it| plans.owner(&it.goal_id).is_none());
            let Some(goal) = goal else { continue };
            let (standing, folder) =
                (Standing::of(goal, &view), &folders[&*listed.place.workspace]);
            let hidden = [&goal.objective, goal.status.as_str(), &view.workspace];
            add(
                standing.need,
                Card::new(listed, goal, standing, folder),
                &hidden,
                Some(goal.created_at),
            );
        }
        let group = |(need, mut cards): (Need, Vec<(_, Card)>)| {
            cards.sort_by(|(one, _), (other, _)| Ord::cmp(one, other));
            Group::new(need, cards.into_iter().map(|(_, card)| card).collect(), address)
        };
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
            groups: groups.into_iter().map(group).collect(),
        }
    }
}

impl Group {
    fn new(id: Need, cards: Vec<Card>, address: &Address) -> Self {
        let title = match id {
            Need::Attention => "Needs you",
            Need::Running => "Running",
            Need::Complete => "Complete",
            Need::Earlier => "Earlier",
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
        let [id, title, spend] = Default::default();
        Self {
            id,
            badge,
            folder: folder.to_owned(),
            name: None,
            age: ago(updated_at),
            title,
            why,
            until,
            spend,
        }
    }

    /// Whether each word of `filter`, which is in lower case, is on the card or in `hidden`.
    fn matches(&self, filter: &str, hidden: &[&str]) -> bool {
        if filter.is_empty() {
            return true;
        }
        let Self { badge, folder, name, age, title, why, spend, .. } = self;
        let shown = [&badge.text, folder, age, title, spend].into_iter().chain(name).chain(why);
        let all =
            shown.map(String::as_str).chain(hidden.iter().copied()).collect::<Vec<_>>().join(" ");
        let all = all.to_lowercase();
        filter.split_whitespace().all(|word| all.contains(word))
    }
}

/// A plan's tasks are in the spend, and not in the count.
fn tally(catalog: &Catalog, plans: &Plans) -> String {
    let current = catalog.goals.iter().filter(|listed| listed.found.tenure() == Tenure::Current);
    let current = current.map(|listed| listed.found.goal());
    let spend = current.clone().fold(Usage::default(), |sum, goal| sum + goal.usage());
    let goals = current.filter(|goal| plans.owner(&goal.id().to_string()).is_none()).count();
    let counts = [(goals, "current Goal"), (plans.all.len(), "plan")];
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
