//! Qwen Code, whose extensions are those that its own daemon uses.

mod spend;
mod transcripts;
mod work;

use std::path::Path;
use std::time::Duration;

use goal_settings::AgentName;
use serde_json::{Value, json};

use self::spend::Spend;
use self::transcripts::Transcripts;
use self::work::Work;
pub use self::work::{WORK_REPORT, greeting};
use crate::agent::acp::dialect::{Context, Dialect, Next, Progress, Stage};
use crate::agent::acp::mail::Place;
use crate::agent::acp::peer::PROMPT;
use crate::agent::acp::reply;
use crate::agent::attempt::Outcome;
use crate::agent::driver::{Abilities, Support};
use crate::agent::fault;
use crate::agent::json::Lenient;
use crate::agent::needs::{OwnPlaces, settings_file};
use crate::agent::relay::Relay;

pub const ABILITIES: Abilities = Abilities {
    tokens: Support::Yes,
    cost: Support::No,
    each_call: Support::Yes,
    steering: Support::Yes,
};

const TOTALS: &str = "qwen/status/session/stats";
const TASKS: &str = "qwen/status/session/tasks";
/// Qwen Code drops the messages beyond this many in one answer.
const MESSAGES_AT_ONCE: usize = 10;
/// A subagent makes no more than a call or two in this time, even with the quickest model.
const POLL_WHILE_DELEGATING: Duration = Duration::from_millis(40);
const POLL: Duration = Duration::from_secs(1);

pub struct Qwen {
    spend: Spend,
    work: Work,
    transcripts: Transcripts,
    /// Messages were handed over, and no request has followed them yet.
    needs_receipt: bool,
}

impl Qwen {
    pub fn new() -> Self {
        Self {
            spend: Spend::default(),
            work: Work::default(),
            transcripts: Transcripts::new(),
            needs_receipt: false,
        }
    }

    fn read_chunk(&mut self, update: &Value, context: &mut Context, relay: &mut Relay) -> Next {
        let meta = &update["_meta"];
        let error = update["content"]["text"].text().strip_prefix("[notification error] ");
        match (meta["source"].text(), error) {
            ("background_notification" | "background_task_completed", _) => Next::Nobody,
            // In a turn of its own, the model's words have a source and an error has none.
            ("", Some(error)) if meta["backgroundTurn"].is_object() => {
                context.fault.get_or_insert(fault::classify(None, error, None));
                Next::Nobody
            }
            _ => reply::read_chunk(update, &mut context.words, relay, |tokens, relay| {
                if meta["backgroundTurn"].is_null() && meta["parentToolCallId"].is_null() {
                    self.work.is_in_own_turn = false;
                }
                self.spend.read_call(tokens, relay);
                // Compaction comes just before a call, and only the totals show it.
                context.peer.request(TOTALS, json!({}));
            }),
        }
    }
}

impl Dialect for Qwen {
    fn abilities(&self) -> Abilities {
        ABILITIES
    }

    fn shows_ruled_requests(&self) -> bool {
        true
    }

    fn full_access_overrules(&self, workspace: &Path) -> bool {
        let files = OwnPlaces::of(AgentName::Qwen).settings.into_iter();
        let files = files.chain([workspace.join(".qwen/settings.json")]);
        let mut all = files.filter_map(|file| settings_file::read(&file));
        all.any(|it| it.get("permissions").is_some_and(|rules| !rules["ask"].items().is_empty()))
    }

    fn open(&mut self, context: &mut Context, _relay: &Relay) {
        context.peer.request(TOTALS, json!({}));
    }

    fn read(&mut self, frame: &mut Value, context: &mut Context, relay: &mut Relay) -> Next {
        let update = &frame["params"]["update"];
        match frame["method"].text() {
            WORK_REPORT => {
                if self.work.read_report(&frame["params"], context) {
                    context.peer.request(TOTALS, json!({}));
                    self.transcripts.read(relay);
                }
            }
            "_qwencode/end_turn" => self.work.is_in_own_turn = false,
            _ if update["sessionUpdate"] == "agent_message_chunk" => {
                return self.read_chunk(update, context, relay);
            }
            _ if update["_meta"].get("qwenTranscript").is_some() => return Next::Nobody,
            _ => {
                self.transcripts.note_call(&update["_meta"]);
                if update["_meta"]["toolName"] == "agent" && !self.transcripts.are_found() {
                    context.peer.request(TASKS, json!({}));
                }
            }
        }
        Next::Client
    }

    fn answer(&mut self, request: &Value, context: &mut Context) -> Option<Value> {
        match request["method"].text() {
            // It asks after each batch of tools, and waits for the answer.
            "craft/drainMidTurnQueue" => {
                let mut messages = Vec::new();
                if context.stage == Stage::Turn {
                    messages = context.mail.advance(Place::Waiting, Place::Accepted);
                }
                if messages.len() > MESSAGES_AT_ONCE {
                    messages = vec![messages.join("\n\n")];
                }
                self.needs_receipt |= !messages.is_empty();
                Some(json!({"messages": messages, "hasQueuedPrompt": false}))
            }
            "_qwencode/start_turn" => {
                Some(json!({"accepted": self.work.admits(&request["params"], context.stage)}))
            }
            _ => None,
        }
    }

    fn read_response(
        &mut self,
        method: &str,
        frame: &Value,
        context: &mut Context,
        relay: &mut Relay,
    ) {
        match method {
            TOTALS => {
                let was_waiting = self.spend.last_call_failed;
                self.spend.read_totals(&frame["result"], relay);
                let goes_on = context.peer.awaited(PROMPT).is_some();
                if self.spend.last_call_failed && !was_waiting && goes_on {
                    relay.retrying("a model call failed");
                }
                // It reads in order, so it has read the messages that were sent before the request.
                if !self.needs_receipt && context.peer.awaited(TOTALS).is_none() {
                    context.mail.deliver(Place::Accepted, relay);
                }
            }
            TASKS => self.transcripts.find(&frame["result"]),
            _ => {}
        }
    }

    fn end_prompt(
        &mut self,
        response: &Value,
        context: &mut Context,
        _: &mut Relay,
    ) -> Option<Outcome> {
        // Leave that was given too late for a turn of its own is never followed by that turn's end.
        self.work.is_in_own_turn &= response.get("error").is_none();
        // A prompt that ends by itself ends with a model call, which has already caused a request
        // for the totals.
        if response["result"]["stopReason"] != "end_turn" {
            context.peer.request(TOTALS, json!({}));
        }
        None
    }

    fn poll_interval(&self, context: &Context) -> Option<Duration> {
        if self.needs_receipt {
            Some(Duration::ZERO)
        } else if self.work.is_delegating() {
            Some(POLL_WHILE_DELEGATING)
        } else {
            (context.stage == Stage::Turn).then_some(POLL)
        }
    }

    fn poll(&mut self, context: &mut Context, relay: &mut Relay) {
        if std::mem::take(&mut self.needs_receipt) || context.peer.awaited(TOTALS).is_none() {
            context.peer.request(TOTALS, json!({}));
        }
        self.transcripts.read(relay);
    }

    fn progress(&self, context: &Context) -> Progress {
        self.work.progress(context.stage)
    }

    fn prompted_itself(&self) -> bool {
        self.work.is_in_own_turn
    }

    fn last_call_failed(&self) -> bool {
        self.spend.last_call_failed && !self.work.is_delegating()
    }

    fn stop(&mut self, context: &mut Context) {
        self.work.cancel(&mut context.peer);
    }

    fn end_turn(&mut self, _context: &mut Context, relay: &mut Relay) {
        self.transcripts.read(relay);
        self.spend.last_call_failed = false;
        self.work.end_turn();
    }
}
