//! `goal stats`: how Goals ended and what they spent, in all, by outcome and by workspace.

use std::collections::BTreeMap;

use console::Alignment::{Left, Right};
use goal_core::view::GoalView;
use goal_core::{Budget, Status, text};
use goal_journal::index::Tenure;
use schemars::JsonSchema;
use serde::Serialize;

use super::list::Filters;
use crate::error::Result;
use crate::ops::catalog::{Catalog, Listed};
use crate::ops::context::Context;
use crate::ui::Format;
use crate::ui::{self, meters, table};

/// The outcome of a Goal that was replaced or cleared while it was active.
const ABANDONED: &str = "abandoned";

#[derive(Debug, clap::Args)]
pub struct Stats {
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    format: Format,
}

impl Stats {
    pub fn run(self, context: &Context) -> Result {
        let catalog = Catalog::read(&context.home, &self.filters.filter())?;
        catalog.problems.iter().for_each(ui::warn);
        let mut report = StatsView { problems: catalog.problem_lines(), ..StatsView::default() };
        catalog.goals.iter().for_each(|listed| report.add(listed));
        match (self.format.json, report.total.goals) {
            (true, _) => ui::print_json(&report),
            (false, 0) => ui::print(self.filters.nothing_found()),
            (false, _) => ui::print(report.text()),
        }
    }
}

/// What `goal stats --json` prints.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StatsView {
    #[serde(flatten)]
    total: Totals,
    /// By status, or `abandoned`.
    by_outcome: BTreeMap<&'static str, Totals>,
    /// By the kind of pause, limit or blocker.
    by_stop_kind: BTreeMap<&'static str, Totals>,
    by_workspace: BTreeMap<String, Totals>,
    problems: Vec<String>,
}

impl StatsView {
    fn add(&mut self, Listed { place, found, .. }: &Listed) {
        let goal = GoalView::from(found.goal());
        let abandoned = goal.status == Status::Active && found.tenure() != Tenure::Current;
        let outcome = if abandoned { ABANDONED } else { goal.status.as_str() };
        let kind = (goal.pause_kind.map(|kind| kind.as_str()))
            .or(goal.limit_kind.map(|kind| kind.as_str()))
            .or(goal.blocker_kind.map(|kind| kind.as_str()));
        let groups = [
            Some(&mut self.total),
            Some(self.by_outcome.entry(outcome).or_default()),
            kind.map(|kind| self.by_stop_kind.entry(kind).or_default()),
            Some(self.by_workspace.entry(place.workspace.to_string_lossy().into()).or_default()),
        ];
        groups.into_iter().flatten().for_each(|totals| totals.add(&goal));
    }

    fn text(&self) -> String {
        let all = [("all", &self.total)];
        let outcomes = self.by_outcome.iter().map(|(name, totals)| (*name, totals)).chain(all);
        let kinds = self.by_stop_kind.iter().map(|(name, totals)| (*name, totals));
        let workspaces = self.by_workspace.iter().map(|(name, totals)| (name.as_str(), totals));
        let sections = [
            section("OUTCOME", outcomes),
            section("STOPPED BY", kinds),
            section("WORKSPACE", workspaces),
            (self.total.goals_without_tokens > 0 && self.total.tokens_used.is_some()).then(|| {
                let Totals { goals, goals_without_tokens, .. } = self.total;
                format!("Tokens are unknown for {goals_without_tokens} of these {goals} Goals.")
            }),
        ];
        sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
    }
}

fn section<'a>(title: &str, groups: impl Iterator<Item = (&'a str, &'a Totals)>) -> Option<String> {
    let rows: Vec<_> = groups.map(|(name, totals)| totals.row(name)).collect();
    let columns = [
        ("GOALS", Right),
        ("TURNS", Right),
        ("TIME", Right),
        ("TOKENS", Right),
        ("COST", Right),
        (title, Left),
    ];
    (!rows.is_empty()).then(|| table::render(columns, &rows))
}

/// Sums of what is known. Tokens or a cost that no Goal reported are absent, not zero.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Totals {
    goals: u64,
    turn_count: u64,
    active_time_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens_used: Option<u64>,
    goals_without_tokens: u64,
    #[serde(
        rename = "costUsd",
        serialize_with = "as_dollars",
        skip_serializing_if = "Option::is_none"
    )]
    #[schemars(with = "Option<f64>")]
    cost_micros: Option<u64>,
}

impl Totals {
    fn add(&mut self, goal: &GoalView) {
        let sum = |a: Option<u64>, b| [a, b].into_iter().flatten().reduce(u64::saturating_add);
        self.goals += 1;
        self.turn_count = self.turn_count.saturating_add(goal.turn_count);
        self.active_time_ms = self.active_time_ms.saturating_add(goal.active_time_ms);
        self.tokens_used = sum(self.tokens_used, goal.tokens_used);
        self.goals_without_tokens += u64::from(goal.tokens_used.is_none());
        self.cost_micros = sum(self.cost_micros, goal.cost_usd.map(meters::micros));
    }

    fn row(&self, name: &str) -> [String; 6] {
        let amount = |budget, value: Option<u64>| {
            value.map_or_else(|| "unknown".to_owned(), |value| meters::amount(budget, value))
        };
        [
            self.goals.to_string(),
            self.turn_count.to_string(),
            meters::amount(Budget::Time, self.active_time_ms),
            amount(Budget::Tokens, self.tokens_used),
            amount(Budget::Cost, self.cost_micros),
            text::one_line(name, usize::MAX),
        ]
    }
}

/// Summed in millionths and divided once, so that no rounding gathers.
fn as_dollars<S: serde::Serializer>(
    micros: &Option<u64>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    micros.map(|micros| micros as f64 / 1e6).serialize(serializer)
}
