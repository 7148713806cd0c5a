//! The JSON of one Goal.

use schemars::JsonSchema;
use serde::Serialize;

use crate::ops::catalog::ListedView;

/// One Goal as `goal serve` gives it.
#[derive(Serialize, JsonSchema)]
pub struct DetailView {
    #[serde(flatten)]
    pub listed: ListedView,
    /// The command that moves it on from any folder, if it needs one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}
