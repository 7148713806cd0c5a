//! Charges the calls that Gemini CLI makes on the side, from telemetry in a private file.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::records::CallUsage;
use crate::agent::files::Tail;
use crate::agent::json::{self, Lenient};
use crate::agent::relay::Relay;
use crate::error::OrLog;

pub const SIDE_CALLS: &str = "Gemini CLI's calls for compaction, routing and loop checks";

const FILE: &str = "telemetry.json";
const RESPONSE: &str = "gemini_cli.api_response";
/// The file is emptied whenever it has grown past this many bytes.
const FILE_LIMIT: u64 = 16 << 20;
/// Gemini CLI writes a batch one second after the first event in it.
const LONGEST_DELAY: Duration = Duration::from_millis(2_500);
/// With nothing written for this long, the file is out of its reach, as in a container.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);

/// Has Gemini CLI write its telemetry into `scratch`, without prompts, and send it nowhere.
pub fn keep_telemetry(command: &mut Command, scratch: &Path) -> io::Result<()> {
    File::create(scratch.join(FILE))?;
    command.env("GEMINI_TELEMETRY_OUTFILE", scratch.join(FILE)).envs([
        ("GEMINI_TELEMETRY_ENABLED", "true"),
        ("GEMINI_TELEMETRY_TARGET", "local"),
        ("GEMINI_TELEMETRY_LOG_PROMPTS", "false"),
        ("GEMINI_TELEMETRY_TRACES_ENABLED", "false"),
        ("GEMINI_TELEMETRY_USE_CLI_AUTH", "false"),
    ]);
    Ok(())
}

pub struct Telemetry {
    /// A Gemini CLI that the agent starts in a command writes here too.
    pub session: String,
    tail: Tail,
    /// The attributes of the event that is being read. Events are indented over many lines.
    attributes: Option<String>,
    /// How many of the agent's own calls have shown in frames and not yet in the telemetry.
    expected_calls: i64,
    /// When the last call showed in frames.
    last_call: Instant,
    /// When the first call showed in frames.
    first_call: Option<Instant>,
    /// A call has shown here.
    is_proven: bool,
}

impl Telemetry {
    pub fn within(scratch: &Path) -> Option<Self> {
        let file = scratch.join(FILE);
        if !file.exists() {
            return None;
        }
        let tail = Tail::from_start(file);
        Some(Self {
            session: String::new(),
            tail,
            attributes: None,
            expected_calls: 0,
            last_call: Instant::now(),
            first_call: None,
            is_proven: false,
        })
    }

    pub fn expect_call(&mut self) {
        self.expected_calls += 1;
        self.last_call = Instant::now();
        self.first_call.get_or_insert(self.last_call);
    }

    /// Whether the agent's calls go by without a trace here.
    pub fn is_mute(&self) -> bool {
        !self.is_proven && self.first_call.is_some_and(|at| at.elapsed() > LONGEST_SILENCE)
    }

    /// Whether a call on the side may be still to come. Each precedes one of the agent's own.
    pub fn is_behind(&self) -> bool {
        self.expected_calls > 0 && self.last_call.elapsed() < LONGEST_DELAY
    }

    pub fn read(&mut self, relay: &mut Relay) {
        let mut responses: Vec<Value> = Vec::new();
        for line in self.tail.lines().or_log("read Gemini CLI's telemetry").into_iter().flatten() {
            match (line.as_str(), &mut self.attributes) {
                (r#"  "attributes": {"#, attributes) => *attributes = Some("{".into()),
                ("  }" | "  },", attributes) => {
                    let text = attributes.take().filter(|text| text.contains(RESPONSE));
                    responses.extend(text.and_then(|text| {
                        json::parse(&(text + "}")).or_log("parse Gemini CLI's telemetry")
                    }));
                }
                (_, Some(attributes)) => attributes.push_str(&line),
                (_, None) => {}
            }
        }
        self.tail.clear_beyond(FILE_LIMIT);
        for event in responses {
            match event["role"].text() {
                _ if event["event.name"] != RESPONSE || event["session.id"] != self.session => {}
                "main" => {
                    self.expected_calls -= 1;
                    self.is_proven = true;
                }
                role if role.starts_with("utility") => {
                    if let Some(usage) = relay.read_usage::<CallUsage>(&event) {
                        relay.charge(usage.tokens(), 0);
                    }
                }
                _ => {}
            }
        }
    }
}
