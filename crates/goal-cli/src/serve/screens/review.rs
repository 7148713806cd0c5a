//! What `goal summary` says deserves a look.

use std::cell::RefCell;

use goal_core::Recorded;
use goal_core::text::visible;

use super::parts::{Note, Section};
use crate::error::Result;
use crate::ops::context::{Context, Current};
use crate::ops::record::summary::{Attention, AttentionKind, SummaryView};
use crate::ops::running::is_driven;
use crate::ui::words::Tone;

/// How many files a point names.
const NAMED: usize = 10;

/// A summary reads the whole history, and a running Goal's screen is asked for every second. So
/// while it runs, one summary serves until the record moves.
#[derive(Default)]
pub struct Remembered(RefCell<Option<(Recorded, Vec<Attention>)>>);

pub fn attention(
    context: &Context,
    Current { place, store, goal }: &Current,
    remembered: &Remembered,
) -> Result<Option<Section>> {
    let known = remembered.0.take().filter(|(at, _)| at == goal.recorded() && is_driven(store));
    let points = match known {
        Some((_, points)) => points,
        None => SummaryView::of(context, place, store, goal)?.attention,
    };
    // The doubts have a section of their own.
    let own = points.iter().filter(|it| it.kind != AttentionKind::Doubt);
    let section = Section::notes("attention", "Deserves a look", own.map(point));
    remembered.0.replace(is_driven(store).then(|| (goal.recorded().clone(), points)));
    Ok(section)
}

pub fn point(Attention { text, files, .. }: &Attention) -> Note {
    let names = files.iter().take(NAMED).map(|path| visible(path));
    let more = (files.len() > NAMED).then(|| format!("and {} more", files.len() - NAMED));
    let lines: Vec<String> = [text.clone()].into_iter().chain(names).chain(more).collect();
    Note::new(&lines.join("\n    ")).badge("look", Tone::Warning)
}
