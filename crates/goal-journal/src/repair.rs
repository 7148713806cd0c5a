//! Making a journal that opens out of one that is damaged.

use std::path::{Path, PathBuf};

use goal_core::{Event, Record, State};

use crate::draft::{self, Draft};
use crate::error::{Error, Result};
use crate::file::FileStorage;
use crate::frame::Kind;
use crate::log::Log;
use crate::reader::Content;
use crate::storage::{Lock, Locked};
use crate::verify::{Findings, Scan};

/// What a repair found and did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repaired {
    findings: Findings,
    original: Option<PathBuf>,
    exact: bool,
}

impl Repaired {
    /// What was wrong, and so what was lost. Every record that it counts as intact was kept.
    pub const fn findings(&self) -> &Findings {
        &self.findings
    }

    /// Where the damaged file is kept. `None` if there was no damage, and so no new file.
    pub fn original(&self) -> Option<&Path> {
        self.original.as_deref()
    }

    /// Whether the state is what it was before the damage: no record was lost, or an intact
    /// snapshot follows the last loss. If not, it lacks the effects of the lost records.
    pub const fn is_state_exact(&self) -> bool {
        self.exact
    }
}

/// Replaces a damaged journal with one that has every intact record, and keeps the original beside
/// it. A journal with only a torn write has that set aside, and a sound one is left alone. Refused
/// while a host is attached.
pub fn repair(path: impl AsRef<Path>) -> Result<Repaired, Error> {
    let old = Locked::acquire(&FileStorage::require(path.as_ref())?, Lock::Exclusive)?;
    draft::require_no_host(&old)?;
    let mut findings = Scan::begin(&old)?.check_all()?;
    if findings.damage().is_empty() {
        let mut log = Log::new(old.storage().clone());
        drop(old);
        if !findings.is_sound() {
            log.begin()?;
            findings.torn = log.torn().cloned();
        }
        return Ok(Repaired { findings, original: None, exact: true });
    }
    let mut draft = Draft::beside(path.as_ref())?;
    let exact = salvage(&mut Scan::begin(&old)?, &mut draft)?;
    let original = draft::keep_original(&old)?;
    draft.replace(&old)?;
    Ok(Repaired { findings, original: Some(original), exact })
}

/// Copies the intact commits, and says whether the state that they end in is exact.
fn salvage(scan: &mut Scan, draft: &mut Draft) -> Result<bool> {
    let mut exact = true;
    let mut sequence = 0;
    while let Some(head) = scan.next_frame()? {
        exact = (exact && head.sequence == sequence) || head.kind() != Some(Kind::Commit);
        sequence = head.next_sequence();
        match scan.reader.content(&head)? {
            Content::Commit(records) => {
                if !exact && let Some(state) = without_superseded_goal(draft.state(), &records) {
                    draft.anchor(state)?;
                }
                draft.commit(&records)?;
            }
            Content::Snapshot(state) | Content::Anchor(state) if state != *draft.state() => {
                draft.anchor(state)?;
            }
            Content::Snapshot(_) | Content::Anchor(_) => {}
        }
    }
    Ok(exact && scan.findings.damage().iter().all(|damage| damage.lost_records().is_some()))
}

/// Returns `state` with its Goal cleared, if `records` are the work of a later Goal whose creation
/// was lost. The turns and the outcome of that Goal must not be put down to the Goal before it.
fn without_superseded_goal(state: &State, records: &[Record]) -> Option<State> {
    let current = state.goal()?.id();
    let mut before_any_creation =
        records.iter().take_while(|record| !matches!(record.event, Event::Created { .. }));
    let foreign = before_any_creation.find(|record| match record.event {
        Event::TurnStarted { permit, .. } | Event::VerificationStarted { permit, .. } => {
            permit.goal().id() != current
        }
        _ => false,
    })?;
    let mut state = state.clone();
    state.apply(&Record { event: Event::Cleared, ..*foreign });
    Some(state)
}
