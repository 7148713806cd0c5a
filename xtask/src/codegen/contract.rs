//! The JSON that `goal` writes for other programs, as a schema and as TypeScript types.

use anyhow::Result;
use goal_core::view::{EventView, StatusView};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::{Generated, typescript};

pub fn files() -> Result<Vec<Generated>> {
    Contract::new("goal", "What `goal status`, `goal run` and `goal log` print with `--json`.")
        .root::<StatusView>()
        .root::<EventView>()
        .files()
}

/// A schema that accepts any of its root types, each of which is also under `$defs` by name.
struct Contract {
    name: &'static str,
    description: &'static str,
    generator: SchemaGenerator,
    roots: Vec<Schema>,
}

impl Contract {
    fn new(name: &'static str, description: &'static str) -> Self {
        let generator = SchemaSettings::draft2020_12()
            .for_serialize()
            .with_transform(RecursiveTransform(absent_is_never_null))
            .with_transform(RecursiveTransform(drop_rust_formats))
            .with_transform(RecursiveTransform(drop_rustdoc_links))
            .into_generator();
        Self { name, description, generator, roots: Vec::new() }
    }

    fn root<T: JsonSchema>(mut self) -> Self {
        self.roots.push(self.generator.subschema_for::<T>());
        self
    }

    fn files(mut self) -> Result<Vec<Generated>> {
        let mut schema = json!({
            "$schema": self.generator.settings().meta_schema,
            "title": self.name,
            "description": self.description,
            "anyOf": self.roots,
            "$defs": self.generator.take_definitions(true),
        });
        // Whether maps keep their order depends on features that any crate can turn on.
        schema.sort_all_objects();
        Ok(vec![
            Generated::new(format!("schema/{}.schema.json", self.name), format!("{schema:#}\n")),
            Generated::new(
                format!("schema/{}.d.ts", self.name),
                typescript::declarations(&schema)?,
            ),
        ])
    }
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
