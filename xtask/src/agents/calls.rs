//! What the scripted model was asked, and the bill that it adds up to.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

/// Input that was not cached, cached input and output.
pub type Usage = [u64; 3];

pub struct Call {
    /// When it arrived, in seconds since 1970.
    pub time: f64,
    /// It asked for a title or a summary, and took no step of the script.
    pub is_side: bool,
    pub tools: Vec<String>,
    /// The model that it asked for. Gemini's API has that in the path.
    pub model: String,
    pub body: String,
    /// `None` if it was answered with an error.
    pub usage: Option<Usage>,
}

pub fn read(log: &Path) -> Result<Vec<Call>> {
    let mut calls = Vec::new();
    for line in std::fs::read_to_string(log)?.lines() {
        let mut request: Value = serde_json::from_str(line)?;
        let step = request["step"].take();
        let [input, cached, output] =
            ["input", "cached", "output"].map(|kind| step["usage"][kind].as_u64().unwrap_or(0));
        if step.is_object() {
            calls.push(Call {
                time: serde_json::from_value(request["time"].take())?,
                is_side: step["side"] == true,
                tools: serde_json::from_value(request["tools"].take())?,
                model: request["body"].get("model").unwrap_or(&request["path"]).to_string(),
                body: request["body"].to_string(),
                usage: (step["error"].is_null() && step["raw"].is_null()).then_some([
                    input - cached,
                    cached,
                    output,
                ]),
            });
        }
    }
    Ok(calls)
}

pub fn tokens(calls: &[Usage]) -> u64 {
    calls.iter().flatten().sum()
}

/// `prices` are millionths of a dollar for ten tokens of each kind.
pub fn cost_micros(calls: &[Usage], prices: [u64; 3]) -> u64 {
    let charges = calls.iter().flat_map(|call| call.iter().zip(prices).map(|(n, price)| n * price));
    charges.sum::<u64>() / 10
}
