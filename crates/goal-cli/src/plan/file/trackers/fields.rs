//! What the JSON of all trackers has in common.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::plan::file::remark::Remark;

/// Reads each of `values` as one `kind` of thing, such as a story.
pub fn each<T: DeserializeOwned>(kind: &str, values: &[Value]) -> Result<Vec<T>, Remark> {
    let read = |(number, value): (usize, &Value)| {
        T::deserialize(value)
            .map_err(|error| Remark::general(format!("{kind} {number} cannot be read: {error}")))
    };
    (1..).zip(values).map(read).collect()
}

/// An id, which tools write as a number or as text.
pub fn id_text(id: &Value) -> String {
    id.as_str().map_or_else(|| id.to_string(), str::to_owned)
}

/// The `parts` that have any text, each after its label.
pub fn paragraphs(parts: &[(&str, Option<&str>)]) -> String {
    let with_label = |(label, text): &(&str, Option<&str>)| {
        let text = text.map(str::trim).filter(|text| !text.is_empty())?;
        Some(if label.is_empty() { text.to_owned() } else { format!("{label}:\n{text}") })
    };
    parts.iter().filter_map(with_label).collect::<Vec<_>>().join("\n\n")
}
