//! The evidence that fits before a judge or a summariser, and the claims that it is folded into.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::limits::{EVIDENCE_WINDOW_BYTES, JUDGE_DIFF_BYTES, MAX_CLAIM_BYTES, MAX_CLAIMS};
use crate::view::DoubtView;
use crate::{Doubt, Event, EvidenceKind, Goal, InputError, Record, patch, text};

const MAX_SOURCES: usize = 32;

/// How much evidence counts for the current revision. The items themselves are in the history.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Catalog {
    /// Items up to this id are folded into `claims`, or no longer count.
    pub(crate) folded_through: u64,
    pub(crate) newest: u64,
    pub(crate) unfolded_bytes: u64,
    pub(crate) claims: Claims,
}

impl Catalog {
    pub(crate) fn start_from(&mut self, claims: Claims) {
        *self =
            Self { folded_through: self.newest, newest: self.newest, unfolded_bytes: 0, claims };
    }

    pub(crate) fn exceeds(&self, bytes: usize) -> bool {
        self.unfolded_bytes.saturating_add(self.claims.bytes() as u64) > bytes as u64
    }
}

/// One fact that a checkpoint kept.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub(crate) text: String,
    pub(crate) sources: Vec<u64>,
    /// The strongest kind among the sources, so that a summary cannot turn talk into proof.
    pub(crate) kind: EvidenceKind,
}

/// The outcome of a checkpoint. Made by [`CheckpointRequest::read_answer`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claims(pub(crate) Vec<Claim>);

impl Claims {
    pub(crate) fn bytes(&self) -> usize {
        self.0.iter().map(|claim| claim.text.len()).sum()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.0.len() >= MAX_CLAIMS
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Shown {
    pub(crate) id: u64,
    pub(crate) kind: EvidenceKind,
    pub(crate) text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Omitted {
    pub(crate) items: u64,
    pub(crate) bytes: u64,
}

/// The objective with as much of its evidence as fits, newest first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Window {
    pub(crate) objective: String,
    pub(crate) claims: Claims,
    pub(crate) evidence: Vec<Shown>,
    pub(crate) omitted: Omitted,
}

impl Window {
    /// Reads no further back than the window reaches.
    pub(crate) fn gather<R: AsRef<Record>, E>(
        goal: &Goal,
        newest_first: impl IntoIterator<Item = Result<R, E>>,
    ) -> Result<Self, E> {
        let catalog = &goal.catalog;
        let mut room = EVIDENCE_WINDOW_BYTES.saturating_sub(catalog.claims.bytes());
        let mut omitted = Omitted {
            items: catalog.newest.saturating_sub(catalog.folded_through),
            bytes: catalog.unfolded_bytes,
        };
        let mut shown = Vec::new();
        for record in newest_first {
            let record = record?;
            let (id, evidence) = match &record.as_ref().event {
                Event::EvidenceAdded { id, evidence } => (*id, evidence),
                Event::Created { .. } | Event::Edited { .. } => break,
                _ => continue,
            };
            let text = evidence.text();
            if id <= catalog.folded_through || text.len() > room {
                break;
            }
            room -= text.len();
            // Checks that ran since the task was handed out are shown, but were never counted.
            if id <= catalog.newest {
                omitted.items = omitted.items.saturating_sub(1);
                omitted.bytes = omitted.bytes.saturating_sub(text.len() as u64);
            }
            shown.push(Shown { id, kind: evidence.kind(), text });
        }
        let objective = goal.objective().to_owned();
        Ok(Self { objective, claims: catalog.claims.clone(), evidence: shown, omitted })
    }
}

/// All that a judge is given. It serializes as the JSON for a judging program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct JudgeRequest {
    pub(crate) proposal: crate::view::ProposalView,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) doubts: Vec<DoubtView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) diff: Option<String>,
    #[serde(flatten)]
    pub(crate) window: Window,
}

impl JudgeRequest {
    /// With the doubts that stand.
    #[must_use]
    pub fn with_doubts(self, doubts: &[Doubt]) -> Self {
        Self { doubts: doubts.iter().map(DoubtView::from).collect(), ..self }
    }

    /// With what the Goal has changed, as a patch in git's form. The oldest evidence makes room for
    /// it, and past [`JUDGE_DIFF_BYTES`] the longest files' changes are cut first.
    #[must_use]
    pub fn with_diff(mut self, patch: &str) -> Self {
        let diff = patch::shortened(patch, JUDGE_DIFF_BYTES);
        let Window { claims, evidence, omitted, .. } = &mut self.window;
        let shown: usize = evidence.iter().map(|item| item.text.len()).sum();
        let mut excess =
            (claims.bytes() + shown + diff.len()).saturating_sub(EVIDENCE_WINDOW_BYTES);
        while excess > 0
            && let Some(oldest) = evidence.pop()
        {
            excess = excess.saturating_sub(oldest.text.len());
            omitted.items = omitted.items.saturating_add(1);
            omitted.bytes = omitted.bytes.saturating_add(oldest.text.len() as u64);
        }
        Self { diff: Some(diff), ..self }
    }
}

/// All that a summariser is given. It serializes as the JSON for a summarising program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckpointRequest {
    pub(crate) max_claims: usize,
    pub(crate) max_claim_bytes: usize,
    #[serde(flatten)]
    pub(crate) window: Window,
}

/// A summariser's answer as it is written in JSON: `{"claims": [{"text": "…", "sources": [1]}]}`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct CheckpointAnswer {
    claims: Vec<OfferedClaim>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
struct OfferedClaim {
    text: String,
    sources: Vec<u64>,
}

impl CheckpointRequest {
    pub(crate) fn new(window: Window) -> Self {
        Self { max_claims: MAX_CLAIMS, max_claim_bytes: MAX_CLAIM_BYTES, window }
    }

    /// Checks that an answer keeps to the limits and cites only what it was shown.
    pub fn read_answer(&self, answer: CheckpointAnswer) -> Result<Claims, InputError> {
        if !(1..=MAX_CLAIMS).contains(&answer.claims.len()) {
            let count = answer.claims.len();
            return Err(InputError(format!("{count} claims, where 1 to {MAX_CLAIMS} are wanted")));
        }
        let earlier = self.window.claims.0.iter();
        let citable: BTreeMap<u64, EvidenceKind> = earlier
            .flat_map(|claim| claim.sources.iter().map(|id| (*id, claim.kind)))
            .chain(self.window.evidence.iter().map(|item| (item.id, item.kind)))
            .collect();
        let claims = answer.claims.into_iter().map(|offered| offered.cited_from(&citable));
        let claims = Claims(claims.collect::<Result<_, _>>()?);
        crate::refusal::Limit::Bytes(MAX_CLAIM_BYTES).check("the summary", claims.bytes())?;
        Ok(claims)
    }
}

impl OfferedClaim {
    fn cited_from(mut self, citable: &BTreeMap<u64, EvidenceKind>) -> Result<Claim, InputError> {
        self.sources.truncate(MAX_SOURCES);
        let mut strongest = None;
        for id in &self.sources {
            let unknown =
                || InputError(format!("a claim cites evidence {id}, which was not shown"));
            strongest = strongest.max(Some(*citable.get(id).ok_or_else(unknown)?));
        }
        let kind = strongest.ok_or_else(|| InputError("a claim cites no evidence".to_owned()))?;
        Ok(Claim { text: text::plain(self.text.trim()), sources: self.sources, kind })
    }
}
