//! A control as the page sends it, and the answer.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::address::Address;
use super::difference::{self, Stretch};
use crate::ops::say::Timing;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Pause,
    Resume,
    Say,
    Edit,
    Budget,
    Clear,
    Undo,
    Redo,
    Revise,
    Reject,
    Update,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Submission {
    pub action: Action,
    /// By name, the fields that were typed in.
    pub fields: BTreeMap<String, Typed>,
    /// Whether to resume afterwards.
    pub resume: bool,
    /// For a message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timing: Option<Timing>,
    /// For an undo or a redo.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preview: Option<Preview>,
}

/// What the reader was shown, and has agreed to.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Preview {
    /// The turn to whose end it returns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<u64>,
    pub digest: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Typed {
    pub text: String,
    /// The field's value when the typing began.
    pub seen: String,
}

/// What became of a submission.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Receipt {
    /// `warning` tells of what came with it and may not have been meant.
    Done {
        text: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        warning: Option<String>,
        /// Where the reader goes next.
        #[serde(skip_serializing_if = "Option::is_none")]
        to: Option<Box<Address>>,
    },
    /// Nothing was changed.
    Refused {
        text: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        field: Option<&'static str>,
    },
    /// Nothing was changed, because `field` is no longer as it was seen, but is `now`.
    Conflict { text: String, field: &'static str, now: String, difference: Vec<Stretch> },
}

impl Typed {
    /// Fails if `field`, which is called `label`, has become `now` since the typing began.
    pub fn require_unchanged(
        &self,
        field: &'static str,
        label: &str,
        now: &str,
    ) -> Result<(), Receipt> {
        if self.seen == now || self.text.trim() == now {
            return Ok(());
        }
        let text = format!(
            "{label} was changed elsewhere while you typed, as shown below, so nothing was saved. \
             Take the change into your draft, or save again to overwrite it."
        );
        let [before, after] = [&self.seen, now].map(|it| if it.is_empty() { "none" } else { it });
        let difference = difference::between(before, after);
        Err(Receipt::Conflict { text, field, now: now.to_owned(), difference })
    }
}
