//! The JSON-RPC side of a client: what it has to send, and which requests await a response.

use serde_json::{Value, json};

pub const PROMPT: &str = "session/prompt";

#[derive(Default)]
pub struct Peer {
    /// The session that requests are about. It is empty until one is open.
    pub session: String,
    pub outbox: Vec<Value>,
    last_id: u64,
    unanswered: Vec<(u64, &'static str)>,
}

impl Peer {
    /// Returns the request's id.
    pub fn request(&mut self, method: &'static str, mut params: Value) -> u64 {
        if !self.session.is_empty() {
            params["sessionId"] = self.session.as_str().into();
        }
        self.last_id += 1;
        self.unanswered.push((self.last_id, method));
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    /// Asks for an end of the work of this session, or of the subagent that `other` names.
    pub fn cancel(&mut self, other: Option<&str>) {
        let params = json!({"sessionId": other.unwrap_or(&self.session)});
        self.send(json!({"method": "session/cancel", "params": params}));
    }

    /// Answers a request of the agent's. `None` says that the method is unknown.
    pub fn respond(&mut self, id: &Value, result: Option<Value>) {
        self.send(match result {
            Some(result) => json!({"id": id, "result": result}),
            None => json!({"id": id, "error": {"code": -32601, "message": "Method not found"}}),
        });
    }

    /// Strikes off the request that `response` answers, and returns its id and method.
    pub fn answered(&mut self, response: &Value) -> Option<(u64, &'static str)> {
        let at = self.unanswered.iter().position(|(id, _)| response["id"] == *id)?;
        Some(self.unanswered.remove(at))
    }

    /// The oldest request for `method` that has no response yet.
    pub fn awaited(&self, method: &str) -> Option<u64> {
        self.unanswered.iter().find(|(_, asked)| *asked == method).map(|&(id, _)| id)
    }

    pub fn awaits_any(&self) -> bool {
        !self.unanswered.is_empty()
    }

    /// Stops waiting for responses that are overdue.
    pub fn forget_requests(&mut self) {
        self.unanswered.clear();
    }

    fn send(&mut self, mut frame: Value) {
        frame["jsonrpc"] = "2.0".into();
        self.outbox.push(frame);
    }
}

/// The content of a prompt.
pub fn text_blocks(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}
