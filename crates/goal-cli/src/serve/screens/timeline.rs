//! The lines of `goal log`, newest first, each with what `goal log --full` would add.

use goal_core::view::GoalView;
use goal_core::{Actor, Budget, Event, text};
use goal_journal::{Position, Store};

use super::address::Address;
use super::history::{History, storyteller};
use super::paging::window;
use super::parts::{Content, Line, Section, capital};
use super::turns::{spend_beyond, spend_words};
use crate::error::Result;
use crate::ops::turns::Ending;
use crate::serve::feed::is_foreign;
use crate::ui::story::Depth;
use crate::ui::words::Tone;

const LINES: usize = 300;

/// The part of the Goal's lines, or of one turn's, that the address asks for.
pub fn section(
    store: &Store,
    history: &History,
    goal: &GoalView,
    address: &Address,
) -> Result<Section> {
    let told = match address.turn {
        Some(number) => of_turn(history, number),
        None => &history.told,
    };
    let (range, links) = window(address, told.len(), LINES);
    let mut lines = lines(store, history, &told[range.clone()])?;
    if told[range].last() == history.told.last() {
        lines.splice(..0, untold_spend(history, goal));
    }
    let section = Section::new("timeline", "Timeline", Content::Timeline { lines });
    Ok(section.aside("newest first").links(links))
}

fn of_turn(history: &History, number: u64) -> &[Position] {
    let start_of = |number| {
        let attempt = history.turns.attempts.iter().find(|attempt| attempt.number >= number);
        attempt
            .map_or(history.told.len(), |it| history.told.partition_point(|told| *told < it.start))
    };
    history.told.get(start_of(number)..start_of(number.saturating_add(1))).unwrap_or_default()
}

/// A line for each of `wanted`, newest first.
pub fn lines(store: &Store, history: &History, wanted: &[Position]) -> Result<Vec<Line>> {
    let (Some(&first), Some(&last)) = (wanted.first(), wanted.last()) else {
        return Ok(Vec::new());
    };
    // What a line says can depend on the rest of its turn.
    let turn = history.turns.attempts.iter().rfind(|attempt| attempt.start <= first);
    let start = turn.map_or(history.origin, |attempt| attempt.start.previous());
    let [mut brief, mut full] =
        [Depth::Brief, Depth::Full].map(|it| storyteller(it, history.reveals));
    let mut lines = Vec::new();
    for entry in store.read_after(start).take((u64::from(last) - u64::from(start)) as usize) {
        let entry = entry?;
        let record = entry.record();
        if is_foreign(record, history.goal) {
            continue;
        }
        let told = brief.narrate(record).zip(full.narrate(record));
        if entry.position() < first {
            continue;
        }
        let Some((short, long)) = told else { continue };
        let excerpt = brief.excerpt(&text::plain(&short.quoted)).join("\n");
        let more = [(long.headline, &short.headline), (long.quoted, &excerpt)];
        let more = more.into_iter().filter(|(all, shown)| all != *shown && !all.is_empty());
        let more: Vec<String> = more.map(|(all, _)| text::plain(&all)).collect();
        lines.push(Line {
            id: entry.position().into(),
            at: Some(record.at),
            actor: record.actor,
            tone: short.tone,
            headline: capital(text::plain(&short.headline)),
            whole: (!more.is_empty()).then(|| more.join("\n\n")),
            excerpt,
            begins_turn: matches!(record.event, Event::TurnStarted { .. }),
        });
    }
    lines.reverse();
    Ok(lines)
}

/// What the meters have, and no record of this Goal tells of yet.
fn untold_spend(history: &History, goal: &GoalView) -> Option<Line> {
    let last = history.turns.attempts.last()?;
    let (lead, spend) = match last.ending {
        Ending::Open => {
            (format!("Turn {} has not ended; so far it spent", last.number), last.spend)
        }
        _ => ("Spent after the Goal had ended:".to_owned(), spend_beyond(&history.turns, goal)),
    };
    let spend = spend_words(spend, &[Budget::Tokens, Budget::Cost]);
    if spend.is_empty() {
        return None;
    }
    Some(Line {
        id: 0,
        at: None,
        actor: Actor::Agent,
        tone: Tone::Faint,
        headline: format!("{lead} {spend}"),
        excerpt: String::new(),
        whole: None,
        begins_turn: false,
    })
}
