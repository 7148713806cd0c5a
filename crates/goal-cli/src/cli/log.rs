//! `goal log`: the journal as a story.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use goal_journal::{Position, Store};

use crate::error::Result;
use crate::ops::context::{Context, Found, may_reach_agent};
use crate::ui::Format;
use crate::ui::story::{Depth, Storyteller};
use crate::ui::warn;

const POLL: Duration = Duration::from_millis(100);
/// How many past events `--follow` begins with, unless `-n` says.
const FOLLOW_BACKLOG: usize = 20;

#[derive(Debug, clap::Args)]
pub struct Log {
    /// Show only the last N events
    #[arg(short = 'n', long = "last", value_name = "N")]
    last: Option<usize>,
    /// Show the latest events, then new ones as they happen
    #[arg(short, long)]
    follow: bool,
    /// Show texts and tool output whole
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    format: Format,
}

impl Log {
    pub fn run(self, context: &Context) -> Result {
        let depth = if self.full { Depth::Full } else { Depth::Brief };
        let Found { place, store } = context.find()?;
        let mut teller =
            Storyteller::new(self.format, depth).with_dates().keeping_from(&place.workspace);

        let (mut store, mut position) = match store {
            Some(store) => {
                let position = match self.last.or(self.follow.then_some(FOLLOW_BACKLOG)) {
                    Some(count) => before_last(&store, &teller, count)?,
                    None => Position::START,
                };
                (store, position)
            }
            None if self.follow => loop {
                match Store::open_existing(&place.journal)? {
                    Some(store) => break (store, Position::START),
                    None => std::thread::sleep(POLL),
                }
            },
            None => {
                warn(format!("no Goal has run here; {}", context.how_to_begin(&place)));
                return Ok(());
            }
        };
        let mut out = BufWriter::new(io::stdout().lock());
        loop {
            teller.reveals = !may_reach_agent(store.state());
            for entry in store.read_after(position) {
                let entry = entry?;
                teller.tell(entry.record(), &mut out)?;
                position = entry.position();
            }
            out.flush()?;
            if !self.follow {
                return Ok(());
            }
            while !store.refresh()? {
                std::thread::sleep(POLL);
            }
            // A repair or an import may have put a shorter journal in its place.
            position = position.min(store.position());
        }
    }
}

/// The position after which the last `count` events that would be shown follow.
fn before_last(store: &Store, teller: &Storyteller, count: usize) -> Result<Position> {
    let mut shown = 0;
    for entry in store.read_back() {
        let entry = entry?;
        if shown == count {
            return Ok(entry.position());
        }
        shown += usize::from(teller.would_tell(entry.record()));
    }
    Ok(Position::START)
}
