//! `goal log`: the journal as a story.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use goal_core::{Budget, Goal, text};
use goal_journal::{Position, Store};

use crate::engine::prompts::sent_in_turn;
use crate::error::{Error, Result};
use crate::ops::context::{Context, Current, Found, may_reach_agent, status_of};
use crate::ops::turns::entries_of_turn;
use crate::ui::Format;
use crate::ui::running::Reminders;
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
    /// Show only turn N of the present Goal
    #[arg(long, value_name = "N", conflicts_with_all = ["last", "follow"])]
    turn: Option<u64>,
    /// Show texts and tool output whole, and with --turn the prompt that was sent
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    format: Format,
}

impl Log {
    pub fn run(self, context: &Context) -> Result {
        let depth = if self.full { Depth::Full } else { Depth::Brief };
        let found = context.find()?;
        let mut teller =
            Storyteller::new(self.format, depth).with_dates().keeping_from(&found.place.workspace);
        if let Some(number) = self.turn {
            let current = found.into_current().map_err(|place| context.no_goal(&place))?;
            return self.tell_turn(&current, number, teller);
        }
        let Found { place, store } = found;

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
        let mut reminders = Reminders::default();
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
                if !self.format.json {
                    reminders.tell(&status_of(&store).running, &mut out)?;
                }
                std::thread::sleep(POLL);
            }
            // A repair or an import may have put a shorter journal in its place.
            position = position.min(store.position());
        }
    }

    fn tell_turn(&self, current: &Current, number: u64, mut teller: Storyteller) -> Result {
        let Current { place, store, goal } = current;
        let entries = entries_of_turn(store, goal.id(), number)?;
        if entries.is_empty() {
            return Err(no_such_turn(goal, number));
        }
        let mut out = BufWriter::new(io::stdout().lock());
        if self.full && !self.format.json {
            let prompts = sent_in_turn(&place.journal, goal.id(), number)?;
            if prompts.is_empty() {
                warn(format!("the prompt of turn {number} was not kept on this machine"));
            }
            for (attempt, prompt) in (1..).zip(&prompts) {
                let which =
                    if prompts.len() > 1 { format!(", attempt {attempt}") } else { String::new() };
                writeln!(out, "The prompt of turn {number}{which}:")?;
                text::plain(prompt).lines().try_for_each(|line| writeln!(out, "│ {line}"))?;
                writeln!(out)?;
            }
        }
        teller.reveals = !may_reach_agent(store.state());
        entries.iter().try_for_each(|entry| teller.tell(entry.record(), &mut out))?;
        Ok(out.flush()?)
    }
}

fn no_such_turn(goal: &Goal, number: u64) -> Error {
    let finished = goal.meter(Budget::Turns).used();
    Error::usage(format!("this Goal has no turn {number}"))
        .hint(format!("it has finished {}, counted from 1", Budget::Turns.describe(finished)))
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
