//! Every Goal as a card, with those that need a person first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use goal_core::view::GoalView;
use goal_core::{Budget, Timestamp, Usage, text};
use goal_journal::index::Tenure;
use schemars::JsonSchema;
use serde::Serialize;

use super::address::Address;
use super::parts::{Badge, row, sentence};
use super::standing::{Need, Standing};
use crate::ops::catalog::{Catalog, Listed};
use crate::process::clock::now;
use crate::ui::meters;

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
}

/// A journal that cannot be read.
#[derive(Serialize, JsonSchema)]
struct Notice {
    text: String,
    /// Shows the damage and the way out.
    command: String,
}

#[derive(Serialize, JsonSchema)]
struct Group {
    id: Need,
    title: &'static str,
    /// With those that have no card here.
    count: usize,
    cards: Vec<Card>,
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
    pub fn new(catalog: &Catalog, address: &Address) -> Self {
        let folders = short_paths(catalog.goals.iter().map(|listed| &*listed.place.workspace));
        let filter = address.filter.as_deref().unwrap_or_default().to_lowercase();
        let (mut groups, mut waiting) = (BTreeMap::<Need, Vec<_>>::new(), 0);
        for listed in &catalog.goals {
            let view = listed.view();
            let Some(goal) = &view.status.goal else { continue };
            let standing = Standing::of(goal, &view);
            let need = standing.need;
            waiting += usize::from(need == Need::Attention);
            let card = Card::new(listed, goal, standing, &folders[&*listed.place.workspace]);
            if card.matches(&filter, [&goal.objective, goal.status.as_str(), &view.workspace]) {
                // By their latest activity, running Goals would keep changing places.
                let order = Reverse((need == Need::Running).then_some(goal.created_at));
                groups.entry(need).or_default().push((order, card));
            }
        }
        let group = |(need, mut cards): (Need, Vec<(_, Card)>)| {
            cards.sort_by_key(|(order, _)| *order);
            Group::new(need, cards.into_iter().map(|(_, card)| card).collect(), address)
        };
        let notices = catalog.problems.iter().map(|problem| Notice {
            text: sentence(&problem.description),
            command: problem.command.clone(),
        });
        Self {
            title: if waiting > 0 { format!("({waiting}) goal") } else { "goal".to_owned() },
            tally: tally(catalog),
            notices: notices.collect(),
            has_goals: !catalog.goals.is_empty(),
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
        Self { id, title, count, cards: cards.into_iter().take(shown).collect() }
    }
}

impl Card {
    fn new(listed: &Listed, goal: &GoalView, standing: Standing, folder: &str) -> Self {
        let Standing { need, badge, text: why, until, .. } = standing;
        let name = &listed.place.name;
        Self {
            id: goal.goal_id.clone(),
            badge,
            folder: folder.to_owned(),
            name: (!name.is_default()).then(|| name.to_string()),
            age: ago(listed.found.updated_at()),
            title: text::one_line(&goal.objective, CARD_CHARS),
            why: (need == Need::Attention || until.is_some())
                .then(|| text::one_line(&why, CARD_CHARS)),
            until,
            spend: row([
                Some(meters::quantity(Budget::Turns, goal.turn_count)),
                Some(meters::amount(Budget::Time, goal.active_time_ms)),
                meters::spend(listed.found.goal().usage()),
            ]),
        }
    }

    /// Whether each word of `filter`, which is in lower case, is on the card or in `hidden`.
    fn matches(&self, filter: &str, hidden: [&str; 3]) -> bool {
        if filter.is_empty() {
            return true;
        }
        let Self { badge, folder, name, age, title, why, spend, .. } = self;
        let shown = [&badge.text, folder, age, title, spend].into_iter().chain(name).chain(why);
        let all = shown.map(String::as_str).chain(hidden).collect::<Vec<_>>().join(" ");
        let all = all.to_lowercase();
        filter.split_whitespace().all(|word| all.contains(word))
    }
}

fn tally(catalog: &Catalog) -> String {
    let current = catalog.goals.iter().filter(|listed| listed.found.tenure() == Tenure::Current);
    let spend = current.clone().fold(Usage::default(), |sum, it| sum + it.found.goal().usage());
    match current.count() {
        0 => String::new(),
        1 => row([Some("1 current Goal".to_owned()), meters::spend(spend)]),
        count => row([Some(format!("{count} current Goals")), meters::spend(spend)]),
    }
}

pub fn ago(at: Timestamp) -> String {
    match now().since(at).as_secs() / 60 {
        0 => "just now".to_owned(),
        minutes @ ..60 => format!("{minutes}m ago"),
        minutes @ ..1440 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1440),
    }
}

/// For each path, its shortest end that no other path has.
fn short_paths<'a>(paths: impl Iterator<Item = &'a Path>) -> HashMap<&'a Path, String> {
    let backwards = |path: &'a Path| (path.iter().rev().collect::<Vec<_>>(), path);
    // In this order, the paths that share most of an end with one are its neighbours.
    let sorted: Vec<_> = paths.map(backwards).collect::<BTreeSet<_>>().into_iter().collect();
    let short = |(index, (parts, path)): (usize, &(Vec<_>, &'a Path))| {
        let neighbours = [index.wrapping_sub(1), index + 1].map(|index| sorted.get(index));
        let shared = neighbours.into_iter().flatten().map(|(other, _)| {
            parts.iter().zip(other).take_while(|(own, other)| own == other).count()
        });
        let end: PathBuf = parts.iter().take(shared.max().unwrap_or(0) + 1).rev().collect();
        (*path, text::one_line(&end.to_string_lossy(), usize::MAX))
    };
    sorted.iter().enumerate().map(short).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_named_by_as_little_as_tells_it_apart() {
        let paths = ["/src/a/app", "/src/b/app", "/old/b/app", "/src/docs", "/src/docs", "/app"];
        let short = short_paths(paths.iter().map(Path::new));
        let short = paths.map(|path| &*short[Path::new(path)]);
        assert_eq!(short, ["a/app", "src/b/app", "old/b/app", "docs", "docs", "/app"]);
    }
}
