//! What each tool takes and does. The work is that of `goal status`, `propose` and `wait`.
//!
//! The schemas are written out, not derived: some providers reject `$ref`, `anyOf` and nullable types.

use goal_core::BlockerKind;
use goal_core::limits::MAX_WAIT;
use rmcp::model::{self, JsonObject, MetaObject, ToolAnnotations, object};
use serde_json::{Value, json};

use crate::agent::goal_tools::Tool;
use crate::engine::channel::Request;
use crate::error::{Error, Result};
use crate::ops::context::Context;
use crate::ops::in_turn;

pub fn describe(tool: Tool) -> model::Tool {
    let text = |about: &str| json!({"type": "string", "description": about});
    let (about, properties, required): (_, _, &[&str]) = match tool {
        Tool::Status => (
            "Show the Goal: its objective, its status, what it has spent, and its ceilings.",
            json!({}),
            &[],
        ),
        Tool::Propose => (
            "Claim that the Goal is complete, or that it is blocked. The claim is verified when \
             your turn ends, so end your turn after it. Only a turn's first claim counts.",
            json!({
                "status": {"type": "string", "enum": ["complete", "blocked"]},
                "reason": text("Why, with the results that show it."),
                "kind": {
                    "type": "string",
                    "enum": BlockerKind::ALL.iter().map(|kind| kind.as_str()).collect::<Vec<_>>(),
                    "description": "Only for `blocked`. authority: a person must decide. external: \
                        something outside is unavailable. infeasible: it cannot be done as written. \
                        repeated, the default: the same obstacle keeps coming back.",
                },
            }),
            &["status", "reason"],
        ),
        Tool::Wait => (
            "Put off your next turn while a long job runs in the background, instead of polling it. \
             End your turn after this call.",
            json!({
                "duration": text(&format!("Such as 90s or 10m; at most {}m.", MAX_WAIT.as_secs() / 60)),
                "reason": text("What you are waiting for."),
            }),
            &["duration"],
        ),
        Tool::Suggest => (
            "Offer the user a new Goal. Nothing changes unless they approve it.",
            json!({"objective": text("The outcome wanted, and how to tell that it is reached.")}),
            &["objective"],
        ),
    };
    let schema = json!({"type": "object", "properties": properties, "required": required});
    let hints = ToolAnnotations::new().read_only(tool == Tool::Status);
    model::Tool::new(tool.name(), about, object(schema))
        .with_annotations(hints.destructive(false).open_world(false))
        // Without this Claude Code hides the tool behind a search.
        .with_meta(MetaObject(object(json!({"anthropic/alwaysLoad": true}))))
}

/// Returns what to tell the model.
pub fn call(context: &Context, tool: Tool, arguments: JsonObject) -> Result<String> {
    let arguments = Arguments(arguments);
    let request = match tool {
        Tool::Status => {
            return Ok(serde_json::to_string(&in_turn::ask(context, Request::Status)?)?);
        }
        Tool::Propose => Request::Propose {
            reason: arguments.required("reason")?,
            blocker: blocker(&arguments)?,
        },
        Tool::Wait => {
            let duration = in_turn::parse_duration(&arguments.required("duration")?);
            Request::Wait {
                duration: duration.map_err(Error::usage)?,
                reason: arguments.get("reason"),
            }
        }
        Tool::Suggest => Request::Suggest { objective: arguments.required("objective")? },
    };
    in_turn::tell(context, request).map(str::to_owned)
}

/// The kind of blocker that a proposal claims; `None` if it claims completion.
fn blocker(arguments: &Arguments) -> Result<Option<BlockerKind>> {
    match arguments.required("status")?.as_str() {
        // Some models fill in every field, so a `kind` is let pass.
        "complete" => Ok(None),
        "blocked" => {
            let kind = arguments.get("kind").map(|kind| kind.parse()).transpose();
            Ok(Some(kind.map_err(Error::usage)?.unwrap_or(BlockerKind::Repeated)))
        }
        _ => Err(Error::usage("`status` is either complete or blocked")),
    }
}

struct Arguments(JsonObject);

impl Arguments {
    fn get(&self, name: &str) -> Option<String> {
        match self.0.get(name)? {
            Value::String(text) if !text.is_empty() => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }

    fn required(&self, name: &str) -> Result<String> {
        self.get(name).ok_or_else(|| Error::usage(format!("`{name}` is required, as text")))
    }
}
