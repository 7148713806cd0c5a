//! Reads a plan's events in order and in plain words: the old ones from its record, and the newest
//! from its workflow.

use goal_core::CommitId;
use goal_core::plan::Event;

use super::protocol::Run;
use super::record::{self, Papers};
use super::remote::Remote;
use super::seal::Seal;
use super::server::Server;
use super::workflows::Answer;
use crate::error::{Error, Result};

pub struct Feed {
    remote: Remote,
    seal: Seal,
    /// The commit of the record that was read last, and how many events that has.
    record: Option<(CommitId, usize)>,
    /// How many events have been read from either.
    known: usize,
    unread: Vec<Event>,
}

/// How a run stands.
pub enum Standing {
    /// All that has happened is read.
    Current {
        trouble: Option<String>,
    },
    /// Its workflow is reading the record.
    Loading {
        trouble: Option<String>,
    },
    Over,
}

impl Feed {
    /// Reads `record`, and returns its papers too.
    pub fn open(remote: &Remote, record: &CommitId) -> Result<(Self, Papers)> {
        remote.obtain(record)?;
        let papers = Papers::of(remote, record)?;
        let seal = Seal::of(&papers.key)?;
        let mut feed =
            Self { remote: remote.clone(), seal, record: None, known: 0, unread: Vec::new() };
        feed.read_record(record)?;
        Ok((feed, papers))
    }

    /// The events that have been read since the last call.
    pub fn take(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.unread)
    }

    /// `record` must follow the commit that was read last.
    pub fn read_record(&mut self, record: &CommitId) -> Result {
        self.remote.obtain(record)?;
        let (after, before) =
            self.record.as_ref().map_or((None, 0), |(commit, count)| (Some(commit), *count));
        let events = record::events(&self.remote, after, record)?;
        let count = before + events.len();
        self.add(events.into_iter().skip(self.known - before).collect())?;
        self.record = Some((record.clone(), count));
        Ok(())
    }

    pub fn poll(&mut self, server: &Server, run: &Run) -> Result<Standing> {
        loop {
            let news = match server.news(&run.plan, self.known)? {
                Some(Answer::News(news)) if news.start == run.start => news,
                Some(Answer::Loading(trouble)) => return Ok(Standing::Loading { trouble }),
                Some(Answer::News(_)) | None => return Ok(Standing::Over),
            };
            let known = self.known;
            news.read_first.iter().try_for_each(|record| self.read_record(record))?;
            self.add(news.events)?;
            if !news.has_more || self.known == known {
                return Ok(Standing::Current { trouble: news.trouble });
            }
        }
    }

    fn add(&mut self, events: Vec<Event>) -> Result {
        // Ids and names are not sealed, and git would take one that begins with a dash for an option.
        if serde_json::to_string(&events)?.contains(r#"":"-"#) {
            return Err(Error::failure("the plan has an event that no `goal` wrote")
                .hint("run it with --replace"));
        }
        self.known += events.len();
        self.unread.extend(events.into_iter().map(|event| self.seal.open(event)));
        Ok(())
    }
}
