//! The display of a run. It follows the journal on a thread of its own, like any other reader, so
//! a slow or stuck terminal never holds up the Goal.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use console::{Term, measure_text_width, style, truncate_str};
use goal_core::text;
use goal_journal::{Position, Store};
use parking_lot::Mutex;

use super::output::{Format, warn};
use super::question::Questioner;
use super::story::{Depth, Storyteller};
use super::{meters, summary};
use crate::engine::Sink;
use crate::error::{OrLog, Result};
use crate::ops::context::status_of;
use crate::process::Cancel;

const FRAME: Duration = Duration::from_millis(100);
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
/// After this long the person has left, and a request is refused.
const PATIENCE: Duration = Duration::from_secs(120);
const MAX_WAITING_NOTICES: usize = 100;

/// What the runner tells the display beside the journal.
#[derive(Default)]
pub struct Live {
    doing: Mutex<String>,
    notices: Mutex<Vec<String>>,
    /// How many lines at the foot of the terminal are redrawn. Locked while anything is written.
    footer_lines: Mutex<usize>,
    questioner: OnceLock<Option<Mutex<Questioner>>>,
}

impl Sink for Live {
    fn doing(&self, what: &str) {
        *self.doing.lock() = text::one_line(what, 300);
    }

    fn notice(&self, message: String) {
        let mut notices = self.notices.lock();
        if notices.len() < MAX_WAITING_NOTICES {
            notices.push(message);
        }
    }

    fn can_ask(&self) -> bool {
        self.questioner().is_some()
    }

    fn allows(&self, request: &str, cancel: &Cancel) -> bool {
        let Some(questioner) = self.questioner() else { return false };
        let mut footer_lines = self.footer_lines.lock();
        erase(&mut footer_lines, &mut io::stdout())
            .and_then(|()| io::stdout().flush())
            .or_log("erase the footer");
        let question = format!("The agent asks to use {request}\nAllow it?");
        questioner.lock().ask(&question, Some(PATIENCE), cancel)
    }
}

impl Live {
    fn questioner(&self) -> Option<&Mutex<Questioner>> {
        self.questioner.get_or_init(|| Questioner::at_terminal().map(Mutex::new)).as_ref()
    }

    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut *self.notices.lock())
    }

    /// Tells what happens after `position`, until `done` fires and all is told.
    pub fn follow(
        &self,
        (mut store, mut position): (Store, Position),
        workspace: &Path,
        format: Format,
        done: &Cancel,
    ) -> Result {
        let has_footer = Self::has_footer(format);
        let mut teller = Storyteller::new(format, Depth::Brief).keeping_from(workspace);
        let began = Instant::now();
        loop {
            let is_last = done.is_cancelled();
            store.refresh()?;
            let tell = |mut out: &mut dyn Write| {
                for entry in store.read_after(position) {
                    let entry = entry?;
                    teller.tell(entry.record(), &mut out)?;
                    position = entry.position();
                }
                Ok(())
            };
            let footer = || self.footer(&store, began.elapsed());
            let footer = if has_footer && !is_last { Some(footer) } else { None };
            self.draw(tell, footer)?;
            if is_last {
                return Ok(());
            }
            done.wait_timeout(FRAME);
        }
    }

    pub fn has_footer(format: Format) -> bool {
        !format.json
            && io::stdout().is_terminal()
            && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
    }

    /// One frame: what is new and stays, then the notices, then a footer in place of the last.
    pub fn draw(
        &self,
        tell: impl FnOnce(&mut dyn Write) -> Result,
        footer: Option<impl FnOnce() -> Vec<String>>,
    ) -> Result {
        let mut footer_lines = self.footer_lines.lock();
        let mut out = BufWriter::new(io::stdout().lock());
        erase(&mut footer_lines, &mut out)?;
        tell(&mut out)?;
        let notices = self.take_notices();
        if !notices.is_empty() {
            out.flush()?;
            notices.iter().for_each(warn);
        }
        if let Some(footer) = footer {
            let footer = footer();
            let width = width();
            footer
                .iter()
                .try_for_each(|line| writeln!(out, "{}", truncate_str(line, width, "…")))?;
            *footer_lines = footer.len();
        }
        Ok(out.flush()?)
    }

    fn footer(&self, store: &Store, elapsed: Duration) -> Vec<String> {
        let view = status_of(store);
        let Some(goal) = &view.goal else { return Vec::new() };
        let spinner = SPINNER[(elapsed.as_millis() / FRAME.as_millis()) as usize % SPINNER.len()];
        let activity = style(summary::activity(goal, &view)).cyan().bold();
        let width = width();
        let mut lines = vec![
            String::new(),
            format!("{} {activity}  {}", style(spinner).cyan(), self.doing.lock()),
        ];
        let meters = meters::lines(goal, width.saturating_sub(2));
        lines.extend(meters.iter().map(|line| format!("  {line}")));
        let reminder = format!("  {}", style("Ctrl-C pauses").dim());
        match lines.last_mut() {
            Some(last) if measure_text_width(last) + measure_text_width(&reminder) <= width => {
                last.push_str(&reminder);
            }
            _ => lines.push(reminder),
        }
        lines
    }
}

/// The footer is one column narrower than the terminal, since a wrapped line could not be erased.
fn width() -> usize {
    usize::from(Term::stdout().size().1).saturating_sub(1).max(1)
}

fn erase(footer_lines: &mut usize, out: &mut impl Write) -> io::Result<()> {
    match std::mem::take(footer_lines) {
        0 => Ok(()),
        lines => write!(out, "\r\x1b[{lines}A\x1b[J"),
    }
}
