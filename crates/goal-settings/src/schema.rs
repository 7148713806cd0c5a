//! The JSON Schema of a settings file.

use goal_core::Budget;
use serde_json::{Value as Json, json};

use crate::choices::{AgentName, Delegate};
use crate::document::SCHEMA_MEMBER;
use crate::kind::{Kind, smallest_cost};
use crate::table::Key;
use crate::value::{OFF, UNLIMITED};

/// The JSON Schema of a settings file, for editors to complete and check it.
pub fn json_schema() -> String {
    let mut schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "goal settings",
        "type": "object",
        "allowComments": true,
        "allowTrailingCommas": true,
        "additionalProperties": false,
        "properties": { SCHEMA_MEMBER: { "type": "string" } },
    });
    for &key in Key::ALL {
        let (section, leaf) = key.section_and_leaf();
        let mut object = &mut schema;
        if let Some(section) = section {
            object = &mut object["properties"][section];
            object["type"] = "object".into();
            object["additionalProperties"] = false.into();
        }
        object["properties"][leaf] = property(key);
    }
    // Whether maps keep their order depends on features that any other crate can turn on.
    schema.sort_all_objects();
    format!("{schema:#}\n")
}

fn property(key: Key) -> Json {
    let mut property = constraints(key.kind());
    let about = key.about();
    let accepts = key.accepts();
    let rule = key.workspace_rule();
    property["description"] = format!("{about} Takes {accepts}. A workspace file {rule}.").into();
    if !key.default_value().is_empty() {
        property["default"] = key.default_value().to_json();
    }
    property
}

fn constraints(kind: Kind) -> Json {
    match kind {
        Kind::Budget(Budget::Cost) => number(kind, "number", smallest_cost().into()),
        Kind::Budget(_) | Kind::Count { .. } => number(kind, "integer", 1.into()),
        Kind::Duration { .. } => json!({
            "type": "string",
            "pattern": format!("^ *({OFF}|[0-9].*[a-z:].*)? *$"),
            "examples": ["90s", "30m", OFF],
        }),
        Kind::Switch | Kind::SwitchedOn => json!({ "type": "boolean" }),
        Kind::Choice { names, .. } => json!({ "type": "string", "enum": names }),
        Kind::Score => json!({ "type": ["number", "string", "null"], "pattern": "^[-+0-9.eE ]*$" }),
        Kind::Gain => {
            json!({ "type": ["number", "string", "null"], "minimum": 0, "pattern": "^[+0-9.][-+0-9.eE ]*%?$|^ *$" })
        }
        Kind::Program => json!({ "type": "string", "pattern": "\\S" }),
        Kind::Command => json!({ "type": ["string", "null"] }),
        Kind::Name => json!({ "type": ["string", "null"], "pattern": r"^\s*([^-\s]\S*)?\s*$" }),
        Kind::Delegate { .. } => json!({ "type": ["string", "null"], "examples": Delegate::NAMES }),
        Kind::Overrun => {
            json!({ "anyOf": [number(kind, "integer", 0.into()), { "enum": [OFF, "", null] }] })
        }
        Kind::Agents => json!({ "type": "array", "items": { "enum": AgentName::NAMES } }),
        Kind::Prices => json!({ "type": "array", "items": { "type": "string", "pattern": "," } }),
        Kind::Commands
        | Kind::Globs
        | Kind::Paths
        | Kind::Variables
        | Kind::Hosts
        | Kind::Arguments => {
            json!({ "type": "array", "items": { "type": "string" } })
        }
    }
}

fn number(kind: Kind, json_type: &str, min: Json) -> Json {
    let mut schema = json!({ "type": json_type, "minimum": min, "maximum": kind.max() });
    if kind.can_be_unlimited() {
        schema["minimum"] = UNLIMITED.into();
        schema["anyOf"] = json!([{ "const": UNLIMITED }, { "minimum": min }]);
    }
    schema
}
