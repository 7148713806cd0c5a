//! What `goal summary` has to say of the work.

use std::cell::RefCell;

use goal_core::Recorded;

use super::address::{Address, Tab};
use super::changes;
use super::parts::{Content, Link, Note, Section};
use super::patch::visible;
use crate::error::Result;
use crate::ops::context::{Context, Current};
use crate::ops::record::summary::{Attention, AttentionKind, SummaryView};
use crate::ops::record::undo::is_driven;
use crate::ui::words::Tone;

/// How many files are named here. The Changes tab has all.
const NAMED: usize = 10;

/// A summary reads the whole history, and a running Goal's screen is asked for every second. So
/// while it runs, one summary serves until the record moves.
#[derive(Default)]
pub struct Remembered(RefCell<Option<(Recorded, SummaryView)>>);

/// What deserves a look, and the files that changed.
pub fn sections(
    context: &Context,
    Current { place, store, goal }: &Current,
    remembered: &Remembered,
    address: &Address,
) -> Result<[Option<Section>; 2]> {
    let known = remembered.0.take().filter(|(at, _)| at == goal.recorded() && is_driven(store));
    let summary = match known {
        Some((_, summary)) => summary,
        None => SummaryView::of(context, place, store, goal)?,
    };
    // The doubts have a section of their own.
    let points = summary.attention.iter().filter(|it| it.kind != AttentionKind::Doubt);
    let look = Section::notes("attention", "Deserves a look", points.map(point));
    let sections = [look, files(&summary, &address.tab(Tab::Changes))];
    remembered.0.replace(is_driven(store).then(|| (goal.recorded().clone(), summary)));
    Ok(sections)
}

fn point(Attention { text, files, .. }: &Attention) -> Note {
    let names = files.iter().take(NAMED).map(|path| visible(path, usize::MAX));
    let more = (files.len() > NAMED).then(|| format!("and {} more", files.len() - NAMED));
    let lines: Vec<String> = [text.clone()].into_iter().chain(names).chain(more).collect();
    Note::new(&lines.join("\n    ")).badge("look", Tone::Warning)
}

fn files(summary: &SummaryView, tab: &Address) -> Option<Section> {
    let total = summary.goal.changes?;
    if total.files == 0 {
        return Section::notes("changes", "Changes", [Note::new("No file has changed.")]);
    }
    let files = summary.files.iter().take(NAMED).map(|it| changes::linked(it, tab)).collect();
    let section = Section::new("changes", "Changes", Content::Files { files });
    Some(section.aside(total.to_string()).links([Link::new("The whole diff", tab.clone())]))
}
