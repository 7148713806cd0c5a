//! Frames on their way to the server, and the requests that wait for a response.

use std::collections::BTreeMap;

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Start,
    Steer,
    Interrupt,
    EndCommand,
}

#[derive(Default)]
pub struct Requests {
    unsent: Vec<Value>,
    open: BTreeMap<u64, Method>,
    count: u64,
}

impl Requests {
    pub fn ask(&mut self, method: Method, params: &Value) {
        let name = match method {
            Method::Start => "turn/start",
            Method::Steer => "turn/steer",
            Method::Interrupt => "turn/interrupt",
            Method::EndCommand => "thread/backgroundTerminals/terminate",
        };
        self.count += 1;
        self.open.insert(self.count, method);
        self.unsent.push(json!({"id": self.count, "method": name, "params": params}));
    }

    pub fn reply(&mut self, response: Value) {
        self.unsent.push(response);
    }

    pub fn take_unsent(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.unsent)
    }

    /// The request that `response` answers.
    pub fn answered(&mut self, response: &Value) -> Option<Method> {
        self.open.remove(&response["id"].as_u64()?)
    }

    /// Whether words have gone out that the server has neither accepted nor refused.
    pub fn input_is_open(&self) -> bool {
        self.open.values().any(|method| matches!(method, Method::Start | Method::Steer))
    }
}
