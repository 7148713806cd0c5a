//! `goal list`, and the filters that it shares with `goal stats`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use console::style;
use goal_core::view::GoalView;
use goal_core::{Status, Timestamp, text};
use goal_journal::index::{Filter, Tenure};
use jiff::tz::TimeZone;
use jiff::{Span, ZonedDateTime, civil};

use crate::error::Result;
use crate::home::Place;
use crate::ops::catalog::{Catalog, Listed, ListedView};
use crate::ops::context::Context;
use crate::ui::Format;
use crate::ui::{self, meters, story, summary};

const OBJECTIVE_CHARS: usize = 100;
const REASON_CHARS: usize = 200;

#[derive(Debug, clap::Args)]
pub struct Filters {
    /// Only Goals whose objective contains TEXT, in any case
    text: Option<String>,
    /// Only Goals with this status (repeats)
    #[arg(long, value_delimiter = ',', value_parser = status_parser())]
    status: Vec<Status>,
    /// Only Goals worked on since WHEN: 2026-03-01, "2026-03-01 14:00", or 12h or 7d ago
    #[arg(long, value_name = "WHEN", value_parser = parse_moment)]
    since: Option<Timestamp>,
    /// Only Goals created before WHEN
    #[arg(long, value_name = "WHEN", value_parser = parse_moment)]
    before: Option<Timestamp>,
}

impl Filters {
    pub fn filter(&self) -> Filter {
        let mut filter = self.status.iter().copied().fold(Filter::default(), Filter::status);
        if let Some(text) = self.text.as_deref() {
            filter = filter.containing(text);
        }
        if let Some(since) = self.since {
            filter = filter.active_since(since);
        }
        if let Some(before) = self.before {
            filter = filter.created_before(before);
        }
        filter
    }

    pub fn nothing_found(&self) -> &'static str {
        match self {
            Self { text: None, status, since: None, before: None } if status.is_empty() => {
                "No Goals yet; start one with `goal run \"OBJECTIVE\"`."
            }
            _ => "No Goal matches.",
        }
    }
}

fn status_parser() -> impl TypedValueParser<Value = Status> {
    let names = Status::ALL.iter().map(|status| status.as_str());
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Status>())
}

/// A date or time without an offset is local.
fn parse_moment(text: &str) -> Result<Timestamp, &'static str> {
    let local = || text.parse::<civil::DateTime>()?.to_zoned_datetime(TimeZone::system());
    let ago = || ZonedDateTime::now().checked_sub(text.parse::<Span>()?.abs());
    let moment =
        text.parse::<jiff::Timestamp>().or_else(|_| local().or_else(|_| ago()).map(Into::into));
    let moment =
        moment.map_err(|_| "write a date such as 2026-03-01, or a time ago such as 12h or 7d")?;
    Ok(Timestamp::from_millis(moment.as_millisecond().try_into().unwrap_or(0)))
}

#[derive(Debug, clap::Args)]
pub struct List {
    #[command(flatten)]
    filters: Filters,
    /// Only the N most recent
    #[arg(short = 'n', value_name = "N")]
    limit: Option<u32>,
    #[command(flatten)]
    format: Format,
}

impl List {
    pub fn run(self, context: &Context) -> Result {
        let catalog = Catalog::read_latest(&context.home, &self.filters.filter(), self.limit)?;
        catalog.problems.iter().for_each(ui::warn);
        if self.format.json {
            return ui::print_json(&catalog.view());
        }
        if catalog.goals.is_empty() {
            return ui::print(self.filters.nothing_found());
        }
        let zone = TimeZone::system();
        let entries: Vec<_> =
            catalog.goals.iter().filter_map(|listed| entry(listed, &zone)).collect();
        ui::print(entries.join("\n\n"))
    }
}

/// The objective, the outcome and the spend, the place, and the reason for a stop.
fn entry(listed: &Listed, zone: &TimeZone) -> Option<String> {
    let view = listed.view();
    let goal = view.status.goal.as_ref()?;
    let when = story::local(zone, view.updated_at);
    let name = |place: &Place| text::one_line(&place.to_string(), usize::MAX);
    let mut place = name(&listed.place);
    if view.workspace_is_gone {
        place.push_str(", which is gone");
    }
    place.extend(listed.also_in.iter().map(|other| format!("; a copy is in {}", name(other))));
    let mut lines = vec![
        style(text::one_line(listed.subject(), OBJECTIVE_CHARS)).bold().to_string(),
        format!("{} · {}", outcome(goal, &view), meters::line(goal)),
    ];
    let reason = summary::reason(goal, view.workspace_is_gone && view.tenure == Tenure::Current);
    let needs = view.status.question.as_deref().into_iter().chain(reason);
    lines.extend(needs.map(|words| text::one_line(words, REASON_CHARS)));
    lines.push(style(format!("{} in {place}", when.strftime("%Y-%m-%d %H:%M"))).dim().to_string());
    Some(lines.join("\n  "))
}

fn outcome(goal: &GoalView, view: &ListedView) -> String {
    let standing = summary::standing(goal, &view.status);
    match (view.tenure, goal.status) {
        (Tenure::Current, _) | (_, Status::Complete) => standing,
        (past, Status::Active) => format!("{} while active", past.as_str()),
        (past, _) => format!("{standing}, then {}", past.as_str()),
    }
}
