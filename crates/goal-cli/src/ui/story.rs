//! Events as lines for a person, or as JSON for a program.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use console::style;
use goal_core::view::{EventDetail, EventView};
use goal_core::{Record, Timestamp, text};
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use super::output::{Format, hang};
pub use super::passages::Depth;
use super::passages::Wording;
use super::unfinished::Unfinished;
use super::words::Passage;
use crate::process::clock::now;
use crate::workspace::lands_in;

/// The width of the time and the actor that begin each line.
const MARGIN: usize = 19;
const BRIEF_LINES: usize = 4;

pub struct Storyteller {
    format: Format,
    wording: Wording,
    zone: TimeZone,
    /// The day of the last line told. A new day gets a heading.
    day: Option<Date>,
    unfinished: Unfinished,
    /// Whether the command and output of a hidden check are told.
    pub reveals: bool,
    /// A hidden check is kept back if the output is being written to a file in this folder.
    workspace: Option<PathBuf>,
}

impl Storyteller {
    pub fn new(format: Format, depth: Depth) -> Self {
        let zone = TimeZone::system();
        let day = Some(local(&zone, now()).date());
        let wording = Wording { depth, after_failed_check: false };
        Self {
            format,
            wording,
            zone,
            day,
            reveals: true,
            workspace: None,
            unfinished: Unfinished::default(),
        }
    }

    /// Heads the first line with its date too.
    pub fn with_dates(self) -> Self {
        Self { day: None, ..self }
    }

    /// Keeps hidden checks out of `workspace`, where an agent would find them.
    pub fn keeping_from(self, workspace: &Path) -> Self {
        Self { workspace: Some(workspace.to_owned()), ..self }
    }

    fn view(&self, record: &Record) -> Option<EventView> {
        let kept_back = EventView::new(record);
        let whole = view(record, self.reveals);
        // Asked only now, since a `tee` may open its file after this process has started.
        let would_leak = whole != kept_back && self.workspace.as_deref().is_some_and(lands_in);
        if would_leak { kept_back } else { whole }
    }

    pub fn would_tell(&self, record: &Record) -> bool {
        EventView::new(record)
            .is_some_and(|event| self.format.json || self.wording.passage(event).is_some())
    }

    /// What there is to say of the next record. Give it every record, in order.
    pub fn narrate(&mut self, record: &Record) -> Option<Passage> {
        let event = self.view(record)?;
        let is_failed_check = match event.detail {
            EventDetail::Check { passed, .. } => !passed,
            EventDetail::Tests { .. } => self.wording.after_failed_check,
            // The verdict that follows repeats them.
            EventDetail::Doubted { .. } => true,
            _ => false,
        };
        let passage = self.wording.passage(event);
        let passage = self.unfinished.account(&record.event, passage)?;
        self.wording.after_failed_check = is_failed_check;
        Some(passage)
    }

    pub fn tell(&mut self, record: &Record, out: &mut impl Write) -> io::Result<()> {
        if self.format.json {
            let Some(event) = self.view(record) else { return Ok(()) };
            serde_json::to_writer(&mut *out, &event)?;
            return writeln!(out);
        }
        let Some(Passage { headline, tone, quoted }) = self.narrate(record) else { return Ok(()) };
        let time = local(&self.zone, record.at);
        if self.day.replace(time.date()) != Some(time.date()) {
            writeln!(out, "{}", style(time.date()).bold())?;
        }
        let margin = style(format!("{}  {:7}  ", time.strftime("%H:%M:%S"), record.actor)).dim();
        writeln!(out, "{margin}{}", tone.style().apply_to(hang(&text::plain(&headline), MARGIN)))?;
        for line in self.excerpt(&text::plain(&quoted)) {
            writeln!(out, "{:MARGIN$}{} {line}", "", style("│").dim())?;
        }
        Ok(())
    }

    /// In brief, the end of a text: that is where output and replies come to their point.
    pub fn excerpt(&self, quoted: &str) -> Vec<String> {
        if self.wording.depth == Depth::Full {
            return quoted.lines().map(str::to_owned).collect();
        }
        let lines: Vec<&str> = quoted.lines().filter(|line| !line.trim().is_empty()).collect();
        let (hidden, shown) = lines.split_at(lines.len().saturating_sub(BRIEF_LINES));
        let more = (!hidden.is_empty()).then(|| "…".to_owned());
        more.into_iter().chain(shown.iter().map(|line| self.wording.short(line))).collect()
    }
}

/// `reveals` says whether a hidden check keeps its command and output.
pub fn view(record: &Record, reveals: bool) -> Option<EventView> {
    if reveals { EventView::revealing(record) } else { EventView::new(record) }
}

pub fn local(zone: &TimeZone, at: Timestamp) -> DateTime {
    let millis = i64::try_from(at.as_millis()).unwrap_or(i64::MAX);
    zone.to_datetime(jiff::Timestamp::from_millisecond(millis).unwrap_or(jiff::Timestamp::MAX))
}
