//! The answer to a proposal.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::limits::EVIDENCE_ITEM_BYTES;
use crate::named::named_enum;
use crate::{Event, Goal, Record, text};

named_enum! {
    /// What an accepted proposal rests on.
    pub enum Assurance {
        /// A judge read the evidence, after any checks had passed.
        Judge = "judge",
        /// The Goal's checks passed.
        Checks = "checks",
        /// Only the agent's word: there was no judge, and no check that passed beyond doubt.
        Unverified = "unverified",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Ruling {
    Accepted(Assurance),
    Rejected,
    Missing,
    /// It would have been accepted as unverified, but the Goal is strict.
    Withheld,
}

/// How a verification ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub(crate) ruling: Ruling,
    pub(crate) reason: String,
}

impl Verdict {
    fn new(ruling: Ruling, reason: &str) -> Self {
        Self { ruling, reason: text::bounded(reason, EVIDENCE_ITEM_BYTES) }
    }

    /// The Goal takes the proposed status.
    pub fn accept(assurance: Assurance, reason: &str) -> Self {
        Self::new(Ruling::Accepted(assurance), reason)
    }

    /// The Goal stays active, and `reason` goes into the next prompt.
    pub fn reject(reason: &str) -> Self {
        Self::new(Ruling::Rejected, reason)
    }

    /// Rejects a completion because a check failed, with its output as feedback.
    pub fn failed_check(command: &str, output: &str) -> Self {
        Self::reject(&format!("The check `{}` failed.\n{output}", text::one_line(command, 200)))
    }

    /// The verifier failed or gave an unreadable answer. The Goal pauses.
    pub fn missing(why: &str) -> Self {
        Self::new(Ruling::Missing, why)
    }

    pub(crate) fn withheld(why: &str) -> Self {
        Self::new(Ruling::Withheld, why)
    }

    /// Whether the proposal was accepted.
    pub const fn is_accepted(&self) -> bool {
        matches!(self.ruling, Ruling::Accepted(_))
    }

    /// Whether the Goal goes on because of it.
    #[doc(hidden)]
    pub const fn is_rejection(&self) -> bool {
        matches!(self.ruling, Ruling::Rejected)
    }

    /// Why, in the verifier's words.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

/// A judge's answer as it is written in JSON: `{"decision": "accept" | "reject", "reason": "…"}`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct JudgeAnswer {
    decision: Decision,
    #[serde(default)]
    reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Decision {
    Accept,
    Reject,
}

impl From<JudgeAnswer> for Verdict {
    fn from(answer: JudgeAnswer) -> Self {
        match answer.decision {
            Decision::Accept => Self::accept(Assurance::Judge, &answer.reason),
            Decision::Reject => Self::reject(&answer.reason),
        }
    }
}

/// Files that must be unchanged at completion: each path with a digest of the host's choosing.
///
/// The list can be long, so it is kept in the history and not in the [`State`](crate::State).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProtectedFiles(BTreeMap<String, String>);

impl ProtectedFiles {
    /// Finds the files that `goal` protects, given its history from the newest record back.
    pub fn recall<R: AsRef<Record>, E>(
        goal: &Goal,
        newest_first: impl IntoIterator<Item = Result<R, E>>,
    ) -> Result<Self, E> {
        if goal.protects_files {
            for record in newest_first {
                if let Event::FilesProtected { files } = &record?.as_ref().event {
                    return Ok(files.clone());
                }
            }
        }
        Ok(Self::default())
    }

    /// Each path with its digest.
    pub fn digests(&self) -> &BTreeMap<String, String> {
        &self.0
    }

    /// A rejection that names the files whose digest in `current` differs or is gone.
    pub fn violation(&self, current: &BTreeMap<String, String>) -> Option<Verdict> {
        self.violation_with(current, &BTreeSet::new(), &BTreeSet::new())
    }

    /// As [`violation`](Self::violation), for a host that also knows whose executable bit has
    /// `flipped`, and which files were `added` where none may be.
    pub fn violation_with(
        &self,
        current: &BTreeMap<String, String>,
        flipped: &BTreeSet<String>,
        added: &BTreeSet<String>,
    ) -> Option<Verdict> {
        Self::rejection(&self.touched(current, flipped, added))
    }

    /// A line for each file that [`violation_with`](Self::violation_with) would name.
    #[doc(hidden)]
    pub fn touched(
        &self,
        current: &BTreeMap<String, String>,
        flipped: &BTreeSet<String>,
        added: &BTreeSet<String>,
    ) -> Vec<String> {
        (self.0.iter())
            .filter_map(|(path, digest)| match current.get(path) {
                None => Some(format!("deleted: {path}")),
                Some(now) if now != digest => Some(format!("changed: {path}")),
                Some(_) => {
                    flipped.get(path).map(|_| format!("changed: {path} (its executable bit)"))
                }
            })
            .chain(added.iter().map(|path| format!("added: {path}")))
            .collect()
    }

    /// The rejection for the lines of [`touched`](Self::touched), if there are any.
    #[doc(hidden)]
    pub fn rejection(touched: &[String]) -> Option<Verdict> {
        (!touched.is_empty()).then(|| {
            Verdict::reject(&format!(
                "Protected files must be as they were when the Goal began. Restore them:\n{}",
                touched.join("\n")
            ))
        })
    }

    pub(crate) fn bytes(&self) -> usize {
        self.0.iter().map(|(path, digest)| path.len() + digest.len()).sum()
    }
}

impl From<BTreeMap<String, String>> for ProtectedFiles {
    fn from(digests: BTreeMap<String, String>) -> Self {
        Self(digests)
    }
}
