//! Whether a JSON value or schema still has all that an earlier one had. It may have more.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::Value;

/// The fields whose value tells what kind of object this is.
const TAGS: [&str; 2] = ["type", "action"];

/// Statements such as `.goal.revision is a number`.
type Facts = BTreeSet<String>;

/// `new` has every field and item of `old`, with the same value.
pub fn require_values(what: &str, old: &Value, new: &Value) -> Result<()> {
    require(what, old, new, values)
}

/// `new` has every field of `old`, with a value of the same type.
pub fn require_fields(what: &str, old: &Value, new: &Value) -> Result<()> {
    require(what, old, new, fields)
}

/// The JSON Schema `new` has every definition, field, type and constant of `old`, and promises
/// every field that it did.
pub fn require_schema(what: &str, old: &Value, new: &Value) -> Result<()> {
    require(what, old, new, schema)
}

fn require(what: &str, old: &Value, new: &Value, list: fn(&str, &Value, &mut Facts)) -> Result<()> {
    let mut before = Facts::new();
    let mut after = Facts::new();
    list("", old, &mut before);
    list("", new, &mut after);
    ensure!(!before.is_empty(), "there is nothing to compare in {what}");
    let lost: Vec<&str> = before.difference(&after).map(String::as_str).collect();
    ensure!(lost.is_empty(), "in {what}, these do not hold:\n  {}", lost.join("\n  "));
    Ok(())
}

fn values(path: &str, value: &Value, facts: &mut Facts) {
    match value {
        Value::Object(object) => {
            object.iter().for_each(|(name, value)| values(&format!("{path}.{name}"), value, facts));
        }
        Value::Array(items) => {
            facts.insert(format!("{path} has {} items", items.len()));
            for (index, item) in items.iter().enumerate() {
                values(&format!("{path}[{index}]"), item, facts);
            }
        }
        _ => drop(facts.insert(format!("{path} is {value}"))),
    }
}

fn fields(path: &str, value: &Value, facts: &mut Facts) {
    let kind = match value {
        Value::Object(object) => {
            let path = tagged(path, |tag| &value[tag]);
            object.iter().for_each(|(name, value)| fields(&format!("{path}.{name}"), value, facts));
            "an object"
        }
        Value::Array(items) => {
            items.iter().for_each(|item| fields(&format!("{path}[]"), item, facts));
            "an array"
        }
        Value::String(_) => "a string",
        Value::Number(_) => "a number",
        Value::Bool(_) => "a boolean",
        Value::Null => "null",
    };
    facts.insert(format!("{path} is {kind}"));
}

fn schema(path: &str, node: &Value, facts: &mut Facts) {
    let path = tagged(path, |tag| &node["properties"][tag]["const"]);
    for (keywords, verb) in [
        (&["type", "$ref"][..], "may be a"),
        (&["const", "enum"], "may equal"),
        (&["required"], "always has"),
    ] {
        let values = keywords.iter().flat_map(|keyword| one_or_many(node.get(keyword)));
        facts.extend(values.map(|value| format!("{path} {verb} {value}")));
    }
    for keyword in ["anyOf", "oneOf", "allOf"] {
        one_or_many(node.get(keyword)).iter().for_each(|choice| schema(&path, choice, facts));
    }
    for keyword in ["items", "additionalProperties"] {
        node.get(keyword).into_iter().for_each(|item| schema(&format!("{path}[]"), item, facts));
    }
    for keyword in ["properties", "$defs"] {
        for (name, field) in node[keyword].as_object().into_iter().flatten() {
            facts.insert(format!("{path}.{name} exists"));
            schema(&format!("{path}.{name}"), field, facts);
        }
    }
}

fn tagged<'a>(path: &str, value_of: impl Fn(&str) -> &'a Value) -> String {
    let tag = TAGS.iter().find_map(|tag| value_of(tag).as_str());
    tag.map_or_else(|| path.to_owned(), |tag| format!("{path}({tag})"))
}

fn one_or_many(value: Option<&Value>) -> &[Value] {
    match value {
        Some(Value::Array(items)) => items.as_slice(),
        Some(one) => std::slice::from_ref(one),
        None => &[],
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_may_gain_fields_but_not_lose_or_change_one() {
        let old = json!({"a": [{"b": 1}]});
        require_values("it", &old, &json!({"a": [{"b": 1, "c": 2}], "d": 3})).unwrap();
        for new in [json!({"a": [{"b": 2}]}), json!({"a": [{}]}), json!({"a": [{"b": 1}, 1]})] {
            assert!(require_values("it", &old, &new).is_err(), "{new}");
        }
        assert!(require_values("it", &json!({}), &old).is_err());
    }

    #[test]
    fn a_field_stays_in_its_own_kind_of_event_with_its_type() {
        let old = json!([{"type": "a", "n": 1}]);
        require_fields("it", &old, &json!([{"type": "b"}, {"type": "a", "n": 2, "m": 1}])).unwrap();
        for new in [json!([{"type": "a"}, {"type": "b", "n": 1}]), json!([{"type": "a", "n": ""}])]
        {
            assert!(require_fields("it", &old, &new).is_err(), "{new}");
        }
    }

    #[test]
    fn a_schema_may_grow_but_keeps_its_fields_constants_and_promises() {
        let old = r#"{"$defs": {
            "Kind": {"enum": ["x", "y"]},
            "Event": {"oneOf": [
                {"properties": {"type": {"const": "a"}, "n": {"type": "integer"}}, "required": ["n"]}
            ]}
        }}"#;
        let changed = |from, to| {
            let [old, new] = [old, &old.replace(from, to)].map(|it| it.parse::<Value>().unwrap());
            require_schema("it", &old, &new)
        };
        changed(r#""enum": ["x", "y"]"#, r#""oneOf": [{"enum": ["z", "x"]}, {"const": "y"}]"#)
            .unwrap();
        for (from, to) in
            [("\"y\"", "\"z\""), ("\"a\"", "\"b\""), ("integer", "string"), ("[\"n\"]", "[]")]
        {
            assert!(changed(from, to).is_err(), "{from}");
        }
    }
}
