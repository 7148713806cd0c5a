//! Orders of events that a recording meets only by chance.

use std::time::{Duration, Instant};

use goal_settings::Permissions;
use serde_json::{Value, json};

use crate::agent::attempt::Outcome;
use crate::agent::bookmark::Bookmark;
use crate::agent::codex::records::Records;
use crate::agent::codex::server::dialogue::{Dialogue, Prompting};
use crate::agent::control::Message;
use crate::agent::driver::{Ending, Retry, Signal};
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;
use crate::agent::replay::Recorder;
use crate::agent::role::Role;

const MAIN: &str = "main";

/// A turn that is under way.
struct Scene<'a> {
    dialogue: Dialogue,
    relay: Relay<'a>,
    now: Instant,
}

impl<'a> Scene<'a> {
    fn new(recorder: &'a Recorder) -> Self {
        let prompting = Prompting { thread: MAIN.into(), ..Prompting::default() };
        let relay = Relay::new(recorder, Role::Worker(Permissions::All), Bookmark::default());
        let mut dialogue = Dialogue::new(prompting, Records::default());
        dialogue.begin("go", &relay);
        let mut scene = Self { dialogue, relay, now: Instant::now() };
        let prompt = scene.accept("turn/start");
        scene.start(MAIN);
        scene.item(json!({"type": "userMessage", "content": prompt["input"]}));
        scene
    }

    /// Expects this one request, and answers it with `response`. Gives its parameters.
    fn respond(&mut self, method: &str, mut response: Value) -> Value {
        let [mut request] = self.dialogue.advance(self.now).try_into().unwrap();
        assert_eq!(request["method"], method);
        response["id"] = request["id"].take();
        self.dialogue.read(&response, self.now, &mut self.relay);
        request["params"].take()
    }

    fn accept(&mut self, method: &str) -> Value {
        self.respond(method, json!({"result": {"turn": {"id": "next"}}}))
    }

    fn tell(&mut self, thread: &str, method: &str, mut params: Value) {
        params["threadId"] = thread.into();
        self.dialogue.read(&json!({"method": method, "params": params}), self.now, &mut self.relay);
    }

    fn start(&mut self, thread: &str) {
        self.tell(thread, "turn/started", json!({"turn": {"id": "turn"}}));
    }

    fn end(&mut self, thread: &str, status: &str) {
        self.tell(thread, "turn/completed", json!({"turn": {"id": "turn", "status": status}}));
    }

    fn item(&mut self, item: Value) {
        for method in ["item/started", "item/completed"] {
            self.tell(MAIN, method, json!({"item": item}));
        }
    }

    fn retry(&mut self, cause: &str) {
        let error = json!({"message": "Reconnecting... 1/5", "additionalDetails": cause});
        self.tell(MAIN, "error", json!({"willRetry": true, "error": error}));
    }

    fn post(&mut self) {
        self.dialogue.post(Message { id: 1, text: "stop".into() });
    }

    /// `None` while the turn goes on.
    fn outcome(&mut self) -> Option<Outcome> {
        assert_eq!(self.dialogue.advance(self.now), [] as [Value; 0]);
        self.dialogue.is_over(self.now).then(|| self.dialogue.end(self.now, &mut self.relay))
    }
}

fn deliveries(recorder: &Recorder) -> usize {
    recorder.signals().iter().filter(|&signal| *signal == Signal::Delivered(1)).count()
}

#[test]
fn a_message_that_misses_codex_s_turn_starts_another() {
    for response in [json!({"error": {"message": "no active turn"}}), json!({"result": {}})] {
        let recorder = Recorder::default();
        let mut scene = Scene::new(&recorder);
        scene.post();
        scene.respond("turn/steer", response);
        scene.end(MAIN, "completed");
        let input = scene.accept("turn/start")["input"].take();
        assert_eq!(input, json!([{"type": "text", "text": "stop"}]));
        assert_eq!((scene.outcome(), deliveries(&recorder)), (None, 0));
        scene.start(MAIN);
        scene.item(json!({"type": "userMessage", "content": input}));
        scene.item(json!({"type": "agentMessage", "text": "Stopped."}));
        scene.end(MAIN, "completed");
        assert_eq!(scene.outcome(), Some(Outcome::finished("Stopped.")));
        assert_eq!(deliveries(&recorder), 1);
    }
}

#[test]
fn a_message_that_no_model_call_followed_is_pointed_out_and_not_repeated() {
    let recorder = Recorder::default();
    let mut scene = Scene::new(&recorder);
    scene.post();
    let input = scene.accept("turn/steer")["input"].take();
    scene.item(json!({"type": "userMessage", "content": input}));
    scene.end(MAIN, "completed");
    let reminder = scene.accept("turn/start");
    assert!(reminder["input"][0]["text"].text().contains("message above"), "{reminder}");
    assert_eq!(deliveries(&recorder), 1);
}

#[test]
fn an_interruption_that_stops_nothing_leaves_the_turn_finished() {
    let recorder = Recorder::default();
    let mut scene = Scene::new(&recorder);
    scene.item(json!({"type": "agentMessage", "text": "Done."}));
    scene.dialogue.interrupt();
    scene.respond("turn/interrupt", json!({"error": {"message": "no active turn"}}));
    scene.end(MAIN, "completed");
    assert_eq!(scene.outcome(), Some(Outcome::finished("Done.")));
}

#[test]
fn a_subagent_that_has_yet_to_start_holds_the_turn_but_not_for_ever() {
    let recorder = Recorder::default();
    let mut scene = Scene::new(&recorder);
    let spawn = json!({"type": "collabAgentToolCall", "tool": "spawnAgent",
        "receiverThreadIds": ["sub"]});
    scene.item(spawn);
    scene.end(MAIN, "completed");
    assert_eq!(scene.outcome(), None);
    scene.now += Duration::from_secs(10);
    assert_eq!(scene.outcome(), Some(Outcome::finished("")));

    scene.start("sub");
    assert_eq!(scene.accept("turn/interrupt")["threadId"], "sub", "no work between turns");
}

#[test]
fn the_engine_takes_over_a_long_wait_for_the_provider() {
    let in_two_hours = Some(Retry::After(Duration::from_secs(7_200)));
    for (cause, seconds, retry) in [
        ("error sending request", 60, None),
        ("Rate limit reached. Please try again in 2h.", 0, in_two_hours),
    ] {
        let recorder = Recorder::default();
        let mut scene = Scene::new(&recorder);
        for _ in 0..seconds {
            scene.retry(cause);
            assert_eq!(scene.outcome(), None);
            scene.now += Duration::from_secs(1);
        }
        scene.retry(cause);
        scene.accept("turn/interrupt");
        scene.end(MAIN, "interrupted");
        let fault = Ending::PassingFault { message: cause.into(), retry };
        assert_eq!(scene.outcome(), Some(Outcome::Ended(fault)));
        assert!(!recorder.signals().iter().any(|signal| matches!(signal, Signal::Uncounted(_))));
    }
}

#[test]
fn a_retry_that_succeeds_is_forgotten() {
    let recorder = Recorder::default();
    let mut scene = Scene::new(&recorder);
    scene.retry("error sending request");
    scene.item(json!({"type": "reasoning"}));
    scene.now += Duration::from_secs(600);
    assert_eq!(scene.outcome(), None);
}
