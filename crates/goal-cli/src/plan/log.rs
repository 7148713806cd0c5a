//! A plan's log: one line for each commit, as a checksum, a blank and a JSON array of events.
//!
//! Only the holder of the plan's lease writes, and syncs each line before the next. So only the
//! last line can be torn, and nobody has acted on it.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use goal_core::plan::{Command, Event, Plan};
use goal_journal::Lease;

use crate::error::{Error, Result};
use crate::home::PlanPlace;
use crate::process::clock::now;

/// The one writer of a plan's log.
pub struct Log {
    plan: Plan,
    path: PathBuf,
    /// `None` after a failed write, as `plan` is then ahead of the file.
    file: Option<File>,
    _lease: Lease,
}

impl Log {
    pub fn open(place: &PlanPlace, lease: Lease) -> Result<Self> {
        let path = place.log.clone();
        let Follower { plan, sound, .. } = Follower::caught_up(place)?;
        let open = || {
            let file = File::options().create(true).append(true).open(&path)?;
            file.set_len(sound)?;
            #[cfg(unix)]
            File::open(path.with_file_name(""))?.sync_all()?;
            Ok(file)
        };
        let file = Some(open().map_err(Error::io("write", &path))?);
        Ok(Self { plan, path, file, _lease: lease })
    }

    /// Sets the log aside, so that the plan begins anew.
    pub fn forget(place: &PlanPlace, _lease: &Lease) -> Result {
        if !place.log.exists() {
            return Ok(());
        }
        let aside = place.log.with_added_extension(now().as_millis().to_string());
        fs::rename(&place.log, aside).map_err(Error::io("set aside", &place.log))
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Commits what follows from `commands`, all or none.
    pub fn send(&mut self, commands: impl IntoIterator<Item = Command>) -> Result<Vec<Event>> {
        let events: Vec<Event> =
            commands.into_iter().flat_map(|command| self.plan.handle(command, now())).collect();
        self.write(&events)?;
        Ok(events)
    }

    /// Commits `events`, for a copy of a log that is kept elsewhere.
    pub fn copy(&mut self, events: &[Event]) -> Result {
        events.iter().for_each(|event| self.plan.apply(event));
        self.write(events)
    }

    fn write(&mut self, events: &[Event]) -> Result {
        let failed = || Error::failure(format!("cannot write {}", self.path.display()));
        let mut file = self.file.take().ok_or_else(failed)?;
        if !events.is_empty() {
            let json = serde_json::to_string(events)?;
            let line = format!("{:08x} {json}\n", crc32fast::hash(json.as_bytes()));
            let written = file.write_all(line.as_bytes()).and_then(|()| file.sync_data());
            written.map_err(Error::io("write", &self.path))?;
        }
        self.file = Some(file);
        Ok(())
    }
}

/// The plan as its log has it. It changes nothing.
pub fn read(place: &PlanPlace) -> Result<Plan> {
    Ok(Follower::caught_up(place)?.plan)
}

/// Whether a runner holds the plan's lease.
pub fn is_running(place: &PlanPlace) -> bool {
    Lease::is_held(&place.log).unwrap_or(false)
}

pub fn take_lease(place: &PlanPlace) -> Result<Lease> {
    place.prepare()?;
    Lease::take(&place.log).map_err(|error| match error {
        goal_journal::Error::LeaseHeld => {
            Error::refused(format!("the plan {} is running already", place.name)).hint(
                "watch it with `goal plan status --follow`, or stop it with `goal plan pause`",
            )
        }
        other => other.into(),
    })
}

/// Reads a log as it grows.
pub struct Follower {
    path: PathBuf,
    plan: Plan,
    /// How many of the file's bytes and lines `plan` rests on.
    sound: u64,
    lines: usize,
}

impl Follower {
    pub fn caught_up(place: &PlanPlace) -> Result<Self> {
        let mut follower =
            Self { path: place.log.clone(), plan: Plan::default(), sound: 0, lines: 0 };
        follower.catch_up()?;
        Ok(follower)
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Takes in what is new, and returns it.
    pub fn catch_up(&mut self) -> Result<Vec<Event>> {
        let bytes = self.unread().map_err(Error::io("read", &self.path))?;
        let path = self.path.display();
        let mut lines = bytes.split_inclusive(|byte| *byte == b'\n');
        let mut news = Vec::new();
        while let Some(line) = lines.next() {
            let Some(json) = checked(line) else {
                if lines.next().is_none() {
                    break;
                }
                return Err(Error::failure(format!("{path} is damaged at line {}", self.lines + 1))
                    .hint("the branch keeps what has landed: take those tasks out of the plan, and run it with --replace"));
            };
            let events: Vec<Event> = serde_json::from_str(json).map_err(|_| {
                Error::failure(format!("{path} was written by a later release"))
                    .hint("upgrade `goal`")
            })?;
            events.iter().for_each(|event| self.plan.apply(event));
            news.extend(events);
            self.sound += line.len() as u64;
            self.lines += 1;
        }
        Ok(news)
    }

    fn unread(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            opened => {
                let mut file = opened?;
                file.seek(SeekFrom::Start(self.sound))?;
                file.read_to_end(&mut bytes)?;
            }
        }
        Ok(bytes)
    }
}

/// The JSON of a line, if the line is complete and its checksum is right.
fn checked(line: &[u8]) -> Option<&str> {
    let (sum, json) = str::from_utf8(line).ok()?.strip_suffix('\n')?.split_once(' ')?;
    (u32::from_str_radix(sum, 16).ok()? == crc32fast::hash(json.as_bytes())).then_some(json)
}
