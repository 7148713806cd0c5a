//! Answers what the server asks of its client.

use serde_json::{Value, json};

use crate::agent::codex::item;
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;
use crate::agent::role::Need;

#[derive(Default)]
pub struct Approvals {
    /// The calls that have begun and not ended: a request need not repeat what it is about.
    open: Vec<Call>,
}

struct Call {
    id: String,
    tool: String,
    input: String,
    /// `None` until the server has asked.
    allowed: Option<bool>,
}

impl Approvals {
    pub fn item_started(&mut self, item: &Value) {
        if let Some(call) = item::tool_call(item) {
            let id = item["id"].text().to_owned();
            self.open.push(Call { id, tool: call.tool, input: call.input, allowed: None });
        }
    }

    /// Says whether the item never ran because of a refusal that has been reported already.
    pub fn item_completed(&mut self, item: &Value) -> bool {
        let at = self.open.iter().position(|call| item["id"] == call.id);
        at.is_some_and(|at| self.open.remove(at).allowed == Some(false)) && item::never_ran(item)
    }

    /// The response to `request`. Codex asks only for what its sandbox or rules do not allow, so no
    /// request is within `edits`.
    pub fn answer(&mut self, request: &Value, relay: &Relay) -> Value {
        let params = &request["params"];
        let mut open = self.open.iter_mut();
        let decide = |call: Option<&mut Call>, tool: &str, input: &str| {
            let allowed = relay.permits_unasked(Need::Other, tool, input);
            if let Some(call) = call {
                call.allowed = Some(allowed);
            }
            if allowed { "accept" } else { "decline" }
        };
        let result = match request["method"].text() {
            "item/commandExecution/requestApproval" => {
                let call = open.find(|call| params["itemId"] == call.id);
                let decision = match params["networkApprovalContext"]["host"].as_str() {
                    Some(host) => decide(call, "network", host),
                    None => decide(call, "shell", &item::script(&params["command"])),
                };
                json!({"decision": decision})
            }
            "item/fileChange/requestApproval" => {
                let call = open.find(|call| params["itemId"] == call.id);
                let edit = call.as_ref().map(|call| call.input.clone()).unwrap_or_default();
                json!({"decision": decide(call, "apply_patch", &edit)})
            }
            // This request does not name its item.
            "mcpServer/elicitation/request"
                if params["_meta"]["codex_approval_kind"] == "mcp_tool_call" =>
            {
                let server = params["serverName"].text();
                let arguments = &params["_meta"]["tool_params"];
                let prefix = format!("{server}/");
                let call =
                    open.find(|call| call.tool.starts_with(&prefix) && call.allowed.is_none());
                let question = format!("{} {arguments}", params["message"].text());
                json!({"action": decide(call, server, &question), "content": {}})
            }
            "item/permissions/requestApproval" => {
                let what = "access for the rest of the turn";
                let wanted = &params["permissions"];
                let allowed = relay.permits_unasked(Need::Other, what, &wanted.to_string());
                let granted = if allowed { wanted.clone() } else { json!({}) };
                json!({"permissions": granted, "scope": "turn"})
            }
            _ => return dismissal(request),
        };
        json!({"id": request["id"], "result": result})
    }
}

/// The response to a request that nobody will look at. Codex takes an error for a refusal.
pub fn dismissal(request: &Value) -> Value {
    tracing::debug!(method = request["method"].text(), "dismissed a request of Codex");
    json!({"id": request["id"], "error": {"code": -32601, "message": "Nobody is there to answer."}})
}
