//! A worker's copy of a running plan, which all its attempts at that plan's tasks share.

use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use goal_core::plan::Plan;
use goal_settings::Settings;
use parking_lot::Mutex;

use super::project::Project;
use crate::error::{Error, OrLog, Result};
use crate::fleet::feed::{Feed, Standing};
use crate::fleet::protocol::{CUT_OFF, Run};
use crate::fleet::seal::Seal;
use crate::fleet::sent_plan;
use crate::fleet::server::Server;
use crate::home::PlanPlace;
use crate::ops::context::Context;
use crate::ops::plan::Request;
use crate::plan::Pages;

/// How old the copy may get while a task is at work. It bounds how late a spent total is seen.
const SLOWEST_POLL: Duration = Duration::from_secs(1);
/// The same while a task waits in a queue that is moving.
const FASTEST_POLL: Duration = Duration::from_millis(100);
const TICK: Duration = Duration::from_millis(20);

pub struct Replica {
    pub run: Run,
    pub place: PlanPlace,
    pub pages: Arc<Pages>,
    pub seal: Seal,
    /// The error is why this worker cannot run the plan as it is written.
    pub request: Result<Arc<Request>>,
    project: Arc<Project>,
    server: Arc<Server>,
    feed: Mutex<Feed>,
    contact: Mutex<Contact>,
}

#[derive(Clone, Copy)]
struct Contact {
    /// When the last question that was answered had been asked.
    confirmed: Instant,
    last_event: Instant,
    /// When a task last waited for an event, and when one last needed the copy at all.
    hurried: Instant,
    needed: Instant,
    is_over: bool,
}

impl Replica {
    pub fn open(
        context: &Context,
        (project, server): (&Arc<Project>, &Arc<Server>),
        run: &Run,
        settings: &Settings,
    ) -> Result<Arc<Self>> {
        let now = Instant::now();
        project.fetch_all()?;
        let (mut feed, papers) = Feed::open(&project.records, &run.start)?;
        let mut plan = Plan::default();
        feed.take().iter().for_each(|event| plan.apply(event));
        let place = project.place(&context.home, &run.plan, &papers.folder)?;
        let terms =
            plan.terms().cloned().ok_or_else(|| Error::failure("the plan's record has no run"))?;
        let request = sent_plan::request(
            context,
            (place.clone(), &papers.plan),
            (terms, settings),
            plan.clone(),
        );
        let replica = Arc::new(Self {
            run: run.clone(),
            place,
            pages: Arc::new(Pages::new(plan)),
            seal: Seal::of(&papers.key)?,
            request: request.map(Arc::new),
            project: Arc::clone(project),
            server: Arc::clone(server),
            feed: Mutex::new(feed),
            contact: Mutex::new(Contact {
                confirmed: now,
                last_event: now,
                hurried: now,
                needed: now,
                is_over: false,
            }),
        });
        let weak = Arc::downgrade(&replica);
        thread::Builder::new().spawn(move || keep_current(&weak))?;
        Ok(replica)
    }

    /// Returns once the copy shows all that had happened at the call.
    pub fn catch_up(&self) -> Result {
        let wanted = Instant::now();
        loop {
            match self.poll(wanted) {
                Ok(true) => return Ok(()),
                outcome if wanted.elapsed() > CUT_OFF => {
                    return outcome.and(Err(Error::failure("the plan's workflow does not answer")));
                }
                _ => thread::sleep(FASTEST_POLL),
            }
        }
    }

    /// Asks once, unless another thread has since `wanted`. Says whether the copy is that new.
    fn poll(&self, wanted: Instant) -> Result<bool> {
        let mut feed = self.feed.lock();
        let Contact { confirmed, is_over, .. } = *self.contact.lock();
        if is_over || confirmed >= wanted {
            return Ok(true);
        }
        let asked = Instant::now();
        let standing = feed.poll(&self.server, &self.run);
        if matches!(standing, Ok(Standing::Over)) {
            self.read_ending(&mut feed).or_log("read how a run has ended");
        }
        let events = feed.take();
        self.pages.apply(&events);
        let mut contact = self.contact.lock();
        if !events.is_empty() {
            contact.last_event = asked;
        }
        match standing? {
            Standing::Loading { .. } => return Ok(false),
            Standing::Current { .. } => contact.confirmed = asked,
            Standing::Over => contact.is_over = true,
        }
        Ok(true)
    }

    /// A run may end right after its last landing, and then only the record tells of that.
    fn read_ending(&self, feed: &mut Feed) -> Result {
        let record = self.project.records.find(&self.run.plan.record())?;
        record.map_or(Ok(()), |record| feed.read_record(&record))
    }

    /// Keeps the copy current for the next moments.
    pub fn need(&self) {
        self.contact.lock().needed = Instant::now();
    }

    pub fn hurry(&self) {
        self.contact.lock().hurried = Instant::now();
    }

    pub fn unneeded_for(&self) -> Duration {
        self.contact.lock().needed.elapsed()
    }

    /// Whether the run goes on, as the server has confirmed lately.
    pub fn is_live(&self) -> bool {
        let contact = self.contact.lock();
        !contact.is_over && contact.confirmed.elapsed() < CUT_OFF
    }

    /// How old the copy may get. `None` if nobody reads it.
    fn allowed_age(&self) -> Option<Duration> {
        let Contact { last_event, hurried, needed, is_over, .. } = *self.contact.lock();
        if is_over || needed.elapsed() > SLOWEST_POLL {
            return None;
        }
        let is_waited_for = hurried.elapsed() < FASTEST_POLL;
        Some(if is_waited_for {
            (last_event.elapsed() / 4).clamp(FASTEST_POLL, SLOWEST_POLL)
        } else {
            SLOWEST_POLL
        })
    }
}

fn keep_current(replica: &Weak<Replica>) {
    while let Some(replica) = replica.upgrade() {
        let wanted = replica.allowed_age().and_then(|age| Instant::now().checked_sub(age));
        let is_current =
            wanted.is_none_or(|it| replica.poll(it).or_log("ask for a plan's news") == Some(true));
        drop(replica);
        thread::sleep(if is_current { TICK } else { FASTEST_POLL });
    }
}
