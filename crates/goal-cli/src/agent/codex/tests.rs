//! The life of the process, with shell scripts in Codex's place. `sh app-server …` runs the script
//! of that name, and so does `sh exec …`.

use std::fs;

use goal_settings::Permissions;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::agent::control::{Control, Message};
use crate::agent::conversation::Continuing;
use crate::agent::driver::{Conversation, Driver, Ending, Observer, Signal, TurnInput};
use crate::agent::replay::Recorder;
use crate::process::Supervisor;

/// `hear` takes one frame, and `answer RESULT` responds to the next.
const SERVER: &str = r#"
echo "$*" >> started
hear() { IFS= read -r frame || exit; printf '%s\n' "$frame" >> heard; }
reply() {
    hear
    printf '{"id":%s,%s}\n' "$(printf %s "$frame" | sed 's/^{"id":\([^,]*\),.*/\1/')" "$1"
}
answer() { reply "\"result\":$1"; }
greet() { answer {}; hear; }
open() { answer '{"thread":{"id":"T"},"model":"big","sandbox":{"type":"readOnly"}}'; }
tell() { printf '{"method":"%s","params":{"threadId":"T","turnId":"%s",%s}}\n' "$1" "$id" "$2"; }
item() { tell item/started "\"item\":$1"; tell item/completed "\"item\":$1"; }
begin() { id=U$id; turn="\"turn\":{\"id\":\"$id\"}"; answer "{$turn}"; tell turn/started "$turn"; }
used() {
    counts='{"inputTokens":'$1',"cachedInputTokens":0,"outputTokens":0}'
    tell thread/tokenUsage/updated "\"tokenUsage\":{\"last\":$counts,\"total\":$counts}"
}
say() { item "{\"type\":\"agentMessage\",\"text\":\"$1\"}"; }
run() { tell item/started '"item":{"type":"commandExecution","command":"make"}'; }
end() { tell turn/completed "\"turn\":{\"id\":\"$id\",\"status\":\"$1\"}"; }
"#;
const EXEC: &str = r#"
cat > /dev/null
echo "$*" >> executed
echo '{"type":"thread.started","thread_id":"T"}'
echo '{"type":"item.completed","item":{"type":"agent_message","text":"by exec"}}'
echo '{"type":"turn.completed"}'
"#;

struct Trial {
    driver: Continuing,
    recorder: Recorder,
    conversation: Option<Conversation>,
    folder: TempDir,
}

/// Makes a request of the turn when a tool starts.
struct Meddler<'a>(&'a Recorder, &'a Control, fn(&Control));

impl Observer for Meddler<'_> {
    fn signal(&self, signal: Signal) {
        if matches!(signal, Signal::ToolStarted(_)) {
            self.2(self.1);
        }
        self.0.signal(signal);
    }

    fn allows(&self, _request: &str) -> bool {
        false
    }
}

impl Trial {
    fn new(args: &[&str], server: &str) -> Self {
        let (folder, role) = (tempfile::tempdir().unwrap(), Role::Worker(Permissions::Default));
        fs::write(folder.path().join("app-server"), format!("{SERVER}{server}\nhear")).unwrap();
        fs::write(folder.path().join("exec"), EXEC).unwrap();
        let agent = open(Setup {
            program: "sh".into(),
            args: args.iter().map(|&arg| arg.into()).collect(),
            workspace: folder.path().into(),
            role,
            supervisor: Supervisor::start(None, None).unwrap(),
            tool_server: None,
        });
        let driver = Continuing::new(PROFILE.abilities, role, agent);
        Self { driver, recorder: Recorder::default(), conversation: None, folder }
    }

    fn turn(&mut self) -> Ending {
        self.turn_with(|_| {})
    }

    fn turn_with(&mut self, meddle: fn(&Control)) -> Ending {
        let turn = TurnInput {
            conversation: self.conversation.take(),
            ..TurnInput::saying("go on", "start")
        };
        let control = Control::default();
        let ending =
            self.driver.run_turn(&turn, &Meddler(&self.recorder, &control, meddle), &control);
        let mut latest_first = self.recorder.signals().into_iter().rev();
        self.conversation = latest_first.find_map(|signal| match signal {
            Signal::Conversation(kept) | Signal::Spent(_, Some(kept)) => Some(kept),
            _ => None,
        });
        ending
    }

    fn lines(&self, file: &str) -> Vec<String> {
        let text = fs::read_to_string(self.folder.path().join(file)).unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }

    fn last_request(&self, method: &str) -> Value {
        let frames = self.lines("heard").into_iter().map(|line| line.parse::<Value>().unwrap());
        frames.rev().find(|frame| frame["method"] == method).unwrap()["params"].take()
    }

    fn tokens(&self) -> u64 {
        self.recorder.spent().tokens().unwrap().total()
    }

    fn notices(&self) -> Vec<String> {
        let notices = self.recorder.signals().into_iter().filter_map(|signal| match signal {
            Signal::Notice(text) => Some(text),
            _ => None,
        });
        notices.collect()
    }
}

fn finished(closing: &str) -> Ending {
    Ending::Finished { closing: closing.into() }
}

/// As the first release journaled it, having charged 1,000 tokens.
fn released_conversation() -> Option<Conversation> {
    let tokens = json!({"input": 1000, "cached_input": 0, "output": 0, "unsplit": 0});
    let kept = json!({"id": "T", "widening": "none", "tokens": tokens, "cost_micros": 0});
    Some(Conversation(kept.to_string()))
}

#[test]
fn one_process_serves_a_steered_turn_an_interrupted_one_and_the_next() {
    let server = r#"greet; open
        begin; run; answer {}; item '{"type":"userMessage","content":[{"text":"wrap up"}]}'
        say One; used 10; end completed
        begin; run; answer {}; used 30; end interrupted
        begin; say Three; used 60; end completed"#;
    let mut trial = Trial::new(&["--model", "big"], server);
    let steer = |control: &Control| control.send(Message { id: 7, text: "wrap up".into() });
    assert_eq!(trial.turn_with(steer), finished("One"));
    assert!(trial.recorder.signals().contains(&Signal::Delivered(7)));
    assert_eq!(trial.last_request("turn/steer")["expectedTurnId"], "U");
    assert_eq!(trial.turn_with(|control| control.interrupt.cancel()), Ending::Interrupted);
    assert_eq!(trial.tokens(), 30);
    assert_eq!(trial.turn(), finished("Three"));
    assert_eq!((trial.lines("started").len(), trial.tokens()), (1, 60));
    assert_eq!(trial.last_request("thread/start")["model"], "big");
}

#[test]
fn half_an_emoji_reads_as_the_replacement_character() {
    let mut trial = Trial::new(&[], r"greet; open; begin; say 'cut \ud83d'; end completed");
    assert_eq!(trial.turn(), finished("cut \u{fffd}"));
}

#[test]
fn a_released_conversation_goes_on_with_today_s_settings_and_is_charged_only_what_is_new() {
    // The restored total holds 200 tokens that a crash hid.
    let server = "greet; open; answer {}; open; used 1200
        begin; say Back; used 1500; end completed";
    let mut trial = Trial::new(&[], server);
    trial.conversation = released_conversation();
    assert_eq!((trial.turn(), trial.tokens()), (finished("Back"), 500));
    let calls = trial.recorder.signals().into_iter().filter(|it| *it == Signal::ModelCalled);
    assert_eq!(calls.count(), 1);
    let resumed = trial.last_request("thread/resume");
    let given = ["threadId", "model", "sandbox"].map(|key| resumed[key].as_str().unwrap());
    assert_eq!(given, ["T", "big", "read-only"]);
}

#[test]
fn a_conversation_that_codex_has_lost_is_replaced() {
    let server = r#"greet; open
        if mkdir tried; then answer {}; reply '"error":{"message":"no rollout found"}'
        else begin; say New; end completed; fi"#;
    let mut trial = Trial::new(&[], server);
    trial.conversation = released_conversation();
    assert_eq!(trial.turn(), finished("New"));
    assert!(trial.notices()[0].ends_with("no rollout found"));
    assert_eq!(trial.last_request("turn/start")["input"][1]["text"], "start");
}

#[test]
fn a_server_that_dies_in_a_turn_fails_it_with_its_last_words() {
    let server = "greet; open; begin; say Half; used 10; echo panicked >&2; exit 7";
    let mut trial = Trial::new(&[], server);
    let message = "the agent exited with status 7 before the turn's end: panicked".into();
    assert_eq!((trial.turn(), trial.tokens()), (Ending::Failed { message }, 10));
}

#[test]
fn a_server_that_ignores_an_interruption_is_ended() {
    let server = "greet; open
        if mkdir tried; then begin; run; sleep 999
        else answer {}; open; begin; say Back; end completed; fi";
    let mut trial = Trial::new(&[], server);
    assert_eq!(trial.turn_with(|control| control.interrupt.cancel()), Ending::Interrupted);
    assert_eq!((trial.turn(), trial.lines("started").len()), (finished("Back"), 2));
}

#[test]
fn a_server_that_does_not_start_fails_the_turn_with_its_last_words() {
    let mut trial = Trial::new(&[], "echo bad config >&2; exit 2");
    let message = "the agent exited with status 2 before the turn's end: bad config".into();
    assert_eq!(trial.turn(), Ending::Failed { message });
}

#[test]
fn exec_serves_where_the_server_cannot_and_the_user_is_told_why_once() {
    let mut trial = Trial::new(&["--profile", "night"], "");
    assert_eq!([trial.turn(), trial.turn()], [finished("by exec"), finished("by exec")]);
    assert!(matches!(&trial.notices()[..], [notice] if notice.contains("cannot take `--profile`")));
    let unsteerable = Abilities { steering: Support::No, ..PROFILE.abilities };
    assert!(trial.recorder.signals().contains(&Signal::Abilities(unsteerable)));
    let second = &trial.lines("executed")[1];
    assert!(second.starts_with("--profile night") && second.ends_with("resume T -"), "{second}");
}
