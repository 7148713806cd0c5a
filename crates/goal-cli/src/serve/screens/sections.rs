//! What each tab of a Goal's screen holds. The summary answers, in this order: what needs me, what
//! was done, can I trust it, and what did it cost.

use goal_core::view::GoalView;
use goal_core::{GoalId, Status, text};
use goal_journal::Store;
use goal_journal::index::Tenure;

use super::address::{Address, Tab};
use super::history::{Histories, History};
use super::parts::{Content, Link, Note, Section, sentence};
use super::{changes, chart, meters, review, score, timeline, turns, undo, verification};
use crate::engine::prompts::sent_in_turn;
use crate::error::{Error, OrLog, Result};
use crate::home::Home;
use crate::ops::catalog::{Listed, ListedView};
use crate::ops::context::Context;
use crate::ops::running::is_driven;
use crate::ops::target::Target;
use crate::ops::turns::Attempt;
use crate::serve::goals;
use crate::serve::reply::Reply;
use crate::ui::words::Tone;

/// How many lines of the timeline the summary of a running Goal has.
const LATEST_LINES: usize = 6;

pub fn of_goal(
    home: &Home,
    histories: &Histories,
    id: GoalId,
    address: &Address,
) -> Reply<Vec<Section>> {
    let listed = goals::find(home, id)?;
    let view = listed.view();
    let context = goals::context(&listed.place)?;
    let goal = view.status.goal.as_ref().ok_or_else(goals::unknown)?;
    let trouble = |error: Error| {
        let note = Note::new(&sentence(Target::of(&listed.place).aim(error)));
        Section::notes("trouble", "The history cannot be read", [note]).map(Section::passing)
    };
    let store = match Store::open_existing(&listed.place.journal) {
        Ok(store) => store.ok_or_else(goals::unknown)?,
        Err(error) => return Ok(trouble(error.into()).into_iter().collect()),
    };
    Ok(histories.with(&store, &listed.found, |history, problem| {
        let attempts = turns::settled(&history.turns, goal, &history.record);
        let tabs = Tabs {
            context: &context,
            store: &store,
            listed: &listed,
            view: &view,
            goal,
            history,
            attempts,
            address,
        };
        let sections = tabs.open().unwrap_or_else(|error| vec![trouble(error)]);
        [problem.and_then(trouble)].into_iter().chain(sections).flatten().collect()
    }))
}

struct Tabs<'a> {
    context: &'a Context,
    store: &'a Store,
    listed: &'a Listed,
    view: &'a ListedView,
    goal: &'a GoalView,
    history: &'a History,
    attempts: Vec<Attempt>,
    address: &'a Address,
}

impl Tabs<'_> {
    fn open(&self) -> Result<Vec<Option<Section>>> {
        let Self { attempts, address, .. } = self;
        Ok(match (address.tab.unwrap_or_default(), address.turn) {
            (Tab::Summary | Tab::PullRequest, _) => self.summary()?,
            (Tab::Changes, _) => self.changes()?,
            (Tab::Undo | Tab::Redo, _) => {
                undo::preview(self.context, goals::controlled(self.listed), address)
            }
            (Tab::Turns, Some(number)) => self.turn(number)?,
            (Tab::Turns, None) if attempts.is_empty() => {
                vec![Section::notes("turns", "Turns", [Note::new("No turn has begun.")])]
            }
            (Tab::Turns, None) => vec![
                self.score(),
                chart::spend(attempts, address),
                Some(turns::table("Turns", attempts, address)),
            ],
            (Tab::Timeline, _) => vec![Some(self.timeline()?)],
        })
    }

    fn summary(&self) -> Result<Vec<Option<Section>>> {
        let Self { goal, history, attempts, address, .. } = self;
        let hand_off =
            if goal.status == Status::UsageLimited { "Hand-off" } else { "Last hand-off" };
        let attention = goals::current(self.listed)
            .map_or(Ok(None), |it| review::attention(self.context, &it, &history.review))?;
        // Why there is no diff is among what deserves a look.
        let diff = goal.changes.and_then(|total| {
            Some((total, goals::diff(self.listed, None).or_log("read the diff")?))
        });
        let changes =
            diff.map(|(total, diff)| changes::outline(&diff, total, address)).transpose()?;
        Ok(vec![
            attention,
            self.offer(),
            history.messages.section(self.view, goal, address),
            verification::section(goal),
            self.latest()?,
            Section::notes("hand-off", hand_off, goal.hand_off.as_deref().map(Note::new)),
            changes.flatten(),
            self.score(),
            history.checks.section(address),
            turns::rejections(attempts, address),
            Some(meters::section(goal)),
            chart::spend(attempts, address),
        ])
    }

    fn turn(&self, number: u64) -> Result<Vec<Option<Section>>> {
        let attempts = &self.attempts;
        let address = self.address;
        let title = format!("Turn {number}");
        let own: Vec<Attempt> = attempts.iter().filter(|it| it.number == number).cloned().collect();
        if own.is_empty() {
            return Ok(vec![Section::notes(
                "turns",
                &title,
                [Note::new("There is no such turn.")],
            )]);
        }
        let neighbours = [number.wrapping_sub(1), number + 1].into_iter();
        let neighbours = neighbours.filter(|number| attempts.iter().any(|it| it.number == *number));
        let links = neighbours.map(|it| Link::new(format!("Turn {it}"), address.turn(it)));
        let facts = turns::table(&title, &own, &address.turn(number)).links(links);
        let is_recorded = self.history.record.turns().contains_key(&number);
        let changes = if is_recorded { self.changes()? } else { Vec::new() };
        Ok([Some(facts), self.prompts(number)?]
            .into_iter()
            .chain(changes)
            .chain([Some(self.timeline()?)])
            .collect())
    }

    fn prompts(&self, turn: u64) -> Result<Option<Section>> {
        let sent = sent_in_turn(&self.listed.place.journal, self.history.goal, turn)?;
        let note = |prompt: &String| Note {
            output: Some(text::plain(prompt)),
            ..Note::new("As it was sent to the agent.")
        };
        Ok(Section::notes("prompt", "Prompt", sent.iter().map(note)))
    }

    /// Of the address's turn, or else of the whole Goal.
    fn changes(&self) -> Result<Vec<Option<Section>>> {
        let address = self.address;
        let diff = match goals::diff(self.listed, address.turn) {
            Ok(diff) => diff,
            Err(why) => {
                return Ok(vec![Section::notes("changes", "Changes", [Note::new(&sentence(why))])]);
            }
        };
        let total = if address.turn.is_none() { self.goal.changes } else { None };
        let title = total.map_or("Changes".to_owned(), |it| format!("Since the start: {it}"));
        let ways_back = if address.file.is_none() { self.ways_back() } else { None };
        Ok([ways_back].into_iter().chain(changes::sections(&title, &diff, address)?).collect())
    }

    /// `None` where no undo is to be expected.
    fn ways_back(&self) -> Option<Section> {
        if self.view.tenure != Tenure::Current || self.view.workspace_is_gone {
            return None;
        }
        let (words, links) = match goals::controlled(self.listed) {
            Err(why) => (sentence(why), Vec::new()),
            Ok(it) if is_driven(&it.store) => ("To undo, pause the Goal first.".into(), Vec::new()),
            Ok(it)
                if it.goal.branch().is_some_and(|branch| {
                    !self.context.home.worktree(&it.place, branch).root.exists()
                }) =>
            {
                (
                    "Its worktree is gone, and its work is committed: undo it with git.".into(),
                    Vec::new(),
                )
            }
            Ok(_) => (
                "An undo is shown before it is done, and can itself be taken back.".into(),
                Some(undo::links(&self.history.record, self.address))
                    .filter(|it| !it.is_empty())?,
            ),
        };
        Some(Section::notes("record", "Undo", [Note::new(&words)])?.links(links))
    }

    fn score(&self) -> Option<Section> {
        score::section(self.goal.score.as_ref()?, &self.attempts, self.address)
    }

    fn timeline(&self) -> Result<Section> {
        timeline::section(self.store, self.history, self.goal, self.address)
    }

    fn latest(&self) -> Result<Option<Section>> {
        if self.goal.status != Status::Active || self.view.status.host.is_none() {
            return Ok(None);
        }
        let told = &self.history.told;
        let latest = &told[told.len().saturating_sub(LATEST_LINES)..];
        let lines = timeline::lines(self.store, self.history, latest)?;
        let all = Link::new("The whole timeline", self.address.tab(Tab::Timeline));
        Ok(Some(Section::new("latest", "Latest", Content::Timeline { lines }).links([all])))
    }

    fn offer(&self) -> Option<Section> {
        let objective = Note::new(self.view.status.offer.as_ref()?);
        let accept = Note { is_code: true, ..Note::new(&self.context.command("approve")) };
        let notes = [objective, accept.badge("to accept", Tone::Faint)];
        Section::notes("offer", "The agent suggests a new Goal", notes)
    }
}
