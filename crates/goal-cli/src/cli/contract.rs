//! The JSON that `goal` exchanges with other programs, as one schema.

use goal_core::view::{EventView, StatusView};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::config::SettingView;
use super::control::Said;
use super::doctor::Checkup;
use super::journal::JournalView;
use super::stats::StatsView;
use crate::ops::catalog::ListView;
use crate::ops::plan::{PlanListView, PlanPreview, PlanSummaryView};
use crate::ops::record::diff::DiffView;
use crate::ops::record::prune::PruneView;
use crate::ops::record::summary::SummaryView;
use crate::ops::record::undo::UndoView;
use crate::serve::screens::{Frame, Receipt, Section, Submission};
use crate::serve::{
    ControlRequest, ControlledView, DetailView, ErrorView, NumberedEvent, UndoRequest,
};

fn generator() -> SchemaGenerator {
    SchemaSettings::draft2020_12()
        .for_serialize()
        .with_transform(RecursiveTransform(absent_is_never_null))
        .with_transform(RecursiveTransform(drop_rust_formats))
        .with_transform(RecursiveTransform(drop_rustdoc_links))
        .into_generator()
}

/// What the page and its server exchange. They ship together, so it may change in any release.
pub fn page_schema() -> Value {
    let mut generator = generator();
    generator.subschema_for::<(Frame, Section, Submission, Receipt)>();
    let mut schema = json!({ "$defs": generator.take_definitions(true) });
    schema.sort_all_objects();
    schema
}

/// It accepts a status or an event. Those and every other type are under `$defs` by name.
pub fn schema() -> Value {
    let mut generator = generator();
    let roots = [generator.subschema_for::<StatusView>(), generator.subschema_for::<EventView>()];
    generator.subschema_for::<Said>();
    generator.subschema_for::<(Checkup, JournalView, SettingView<Value>, StatsView)>();
    generator.subschema_for::<ListView>();
    generator.subschema_for::<(PlanListView, PlanPreview, PlanSummaryView)>();
    generator.subschema_for::<DetailView>();
    generator.subschema_for::<(ControlRequest, ControlledView)>();
    generator.subschema_for::<ErrorView>();
    generator.subschema_for::<NumberedEvent>();
    generator.subschema_for::<UndoRequest>();
    generator.subschema_for::<SummaryView>();
    generator.subschema_for::<DiffView>();
    generator.subschema_for::<UndoView>();
    generator.subschema_for::<PruneView>();
    let mut schema = json!({
        "$schema": generator.settings().meta_schema,
        "title": "goal",
        "description": "What `goal status`, `goal run` and `goal log` print with `--json`. `$defs` \
            also has the types of every other `--json` output, and those of `goal serve`.",
        "anyOf": roots,
        "$defs": generator.take_definitions(true),
    });
    // Whether maps keep their order depends on features that any crate can turn on.
    schema.sort_all_objects();
    schema
}

/// A field is optional because `None` is left out, so clients need not also test for null.
fn absent_is_never_null(schema: &mut Schema) {
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
    for (name, property) in properties {
        if let Value::Object(property) = property
            && !required.iter().any(|required| required == name)
        {
            if let Some([only, null]) = property.get("type").and_then(pair)
                && null == "null"
            {
                property.insert("type".into(), only);
            }
            if let Some([Value::Object(only), null]) = property.get("anyOf").and_then(pair)
                && null["type"] == "null"
            {
                property.remove("anyOf");
                property.extend(only);
            }
        }
    }
}

fn pair(value: &Value) -> Option<[Value; 2]> {
    value.as_array()?.clone().try_into().ok()
}

/// Strict validators refuse a schema with a format such as `uint64`.
fn drop_rust_formats(schema: &mut Schema) {
    schema.remove("format");
}

/// Descriptions are doc comments, whose links lead nowhere outside rustdoc.
fn drop_rustdoc_links(schema: &mut Schema) {
    let Some(Value::String(text)) = schema.get_mut("description") else { return };
    while let Some((before, rest)) = text.split_once("[`")
        && let Some((label, rest)) = rest.split_once("`]")
    {
        let target = rest.strip_prefix('(').and_then(|rest| rest.split_once(')'));
        *text = format!("{before}`{label}`{}", target.map_or(rest, |(_, after)| after));
    }
}
