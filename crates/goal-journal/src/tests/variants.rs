//! Which variants of the stored enums a value has.

use std::collections::BTreeSet;

use goal_core::{Record, State};
use serde_json::{Value, to_value};

use super::frames;
use crate::reader::Content;
use crate::testing::StoredTypes;
use crate::testing::shapes::{Name, Shape};

/// Each with the name of its enum first.
pub(super) type Variants = BTreeSet<(Name, Name)>;

pub(super) fn all(types: &StoredTypes) -> Variants {
    let enums = types.enums.iter();
    enums
        .flat_map(|(&name, variants)| variants.iter().map(move |(variant, _)| (name, *variant)))
        .collect()
}

pub(super) fn in_record(types: &StoredTypes, record: &Record) -> Variants {
    let mut found = Variants::new();
    collect(types, &Shape::Named("Record"), &to_value(record).unwrap(), &mut found);
    found
}

pub(super) fn in_state(types: &StoredTypes, state: &State) -> Variants {
    let mut found = Variants::new();
    collect(types, &Shape::Named("Snapshot"), &to_value(state).unwrap(), &mut found);
    found
}

pub(super) fn in_journal(types: &StoredTypes, bytes: &[u8]) -> Variants {
    let in_frame = |(_, content)| match content {
        Content::Commit(records) => {
            records.iter().flat_map(|record| in_record(types, record)).collect()
        }
        Content::Snapshot(state) | Content::Anchor(state) => in_state(types, &state),
    };
    frames(bytes).into_iter().flat_map(in_frame).collect()
}

fn collect(types: &StoredTypes, shape: &Shape, value: &Value, found: &mut Variants) {
    let parts: Vec<(&Shape, Value)> = match (shape, value) {
        (Shape::Named(name), _) if let Some(variants) = types.enums.get(name) => {
            let is_this =
                |(variant, _): &&(Name, Shape)| value == variant || value.get(variant).is_some();
            let (variant, shape) = variants.iter().find(is_this).unwrap();
            found.insert((name, variant));
            vec![(shape, value[variant].clone())]
        }
        (Shape::Named(name), _) => vec![(&types.structs[name], value.clone())],
        (Shape::Option(item), _) if !value.is_null() => vec![(item, value.clone())],
        (Shape::List(item), Value::Array(values)) => {
            values.iter().map(|value| (&**item, value.clone())).collect()
        }
        (Shape::Tuple(items), Value::Array(values)) => items.iter().zip(values.clone()).collect(),
        (Shape::Map(key, item), Value::Object(entries)) => entries
            .iter()
            .flat_map(|(name, value)| [(&**key, name.as_str().into()), (item, value.clone())])
            .collect(),
        (Shape::Fields(fields), _) => {
            fields.iter().map(|(name, shape)| (shape, value[name].clone())).collect()
        }
        _ => Vec::new(),
    };
    parts.iter().for_each(|(shape, value)| collect(types, shape, value, found));
}
