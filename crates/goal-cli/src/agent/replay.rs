//! Feeds frames to the parsers, for their tests.
//!
//! The fixtures are what the real agents printed against a scripted model that billed 600 tokens of
//! input, 400 cached and 50 of output for each call. A line `# NAME` begins a run.

use std::fmt::Write;
use std::sync::Mutex;

use goal_core::Usage;
use goal_settings::Permissions;
use serde_json::Value;

use super::attempt::Outcome;
use super::bookmark::Bookmark;
use super::driver::{Observer, Signal};
use super::headless::Invocation;
use super::json;
use super::relay::Relay;
use super::role::Role;
use super::usage::UNREADABLE;

/// An observer with nobody to ask.
#[derive(Default)]
pub struct Recorder(Mutex<Vec<Signal>>);

impl Observer for Recorder {
    fn signal(&self, signal: Signal) {
        self.0.lock().unwrap().push(signal);
    }

    fn allows(&self, _request: &str) -> bool {
        false
    }
}

impl Recorder {
    /// But for the ends of tools, which only repeat their results.
    pub fn signals(&self) -> Vec<Signal> {
        let mut signals = self.0.lock().unwrap().clone();
        signals.retain(|signal| !matches!(signal, Signal::ToolEnded(_)));
        signals
    }

    pub fn met_unreadable_usage(&self) -> bool {
        self.signals().contains(&Signal::Uncounted(UNREADABLE.into()))
    }

    pub fn spent(&self) -> Usage {
        self.signals().iter().fold(Usage::default(), |sum, signal| match signal {
            Signal::Spent(usage, _) => sum + *usage,
            _ => sum,
        })
    }
}

pub fn headless<I: Invocation + Default>(frames: &[Value], relay: &mut Relay) -> Outcome {
    let mut run = I::default();
    for frame in frames {
        run.read(frame, relay);
    }
    run.finish(relay).unwrap()
}

pub fn play(
    frames: &[Value],
    parse: impl Fn(&[Value], &mut Relay) -> Outcome,
) -> (Recorder, Outcome) {
    play_with(Permissions::All, frames, parse)
}

pub fn play_with(
    permissions: Permissions,
    frames: &[Value],
    parse: impl Fn(&[Value], &mut Relay) -> Outcome,
) -> (Recorder, Outcome) {
    let (recorder, role) = (Recorder::default(), Role::Worker(permissions));
    let outcome = parse(frames, &mut Relay::new(&recorder, role, Bookmark::default()));
    (recorder, outcome)
}

pub fn recording(name: &str) -> String {
    let path = format!("{}/tests/fixtures/agents/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap()
}

/// The runs in a recording, each with its title and the permissions that it had.
pub fn runs(name: &str) -> Vec<(String, Permissions, Vec<Value>)> {
    let read = |run: &str| {
        let mut lines = run.lines();
        let title = lines.next().unwrap().to_owned();
        let permissions =
            if title.contains("refusal") { Permissions::Default } else { Permissions::All };
        (title, permissions, lines.map(|line| json::parse(line).unwrap()).collect())
    };
    format!("\n{}", recording(name)).split("\n# ").skip(1).map(read).collect()
}

/// The frames of the run `title` in the recording `name`.
pub fn run(name: &str, title: &str) -> Vec<Value> {
    runs(name).into_iter().find(|run| run.0 == title).unwrap().2
}

/// `frames`, as an agent would send them that has another name for `field`. That also holds within
/// the text of a file.
pub fn renamed(frames: &[Value], field: &str) -> Vec<Value> {
    let rename = |frame: &Value| {
        let text = frame.to_string().replace(&format!(r#""{field}":"#), r#""renamed":"#);
        json::parse(&text.replace(&format!(r#"\"{field}\":"#), r#"\"renamed\":"#)).unwrap()
    };
    frames.iter().map(rename).collect()
}

/// What `parse` makes of each run in the recording `name`.
pub fn fixture(name: &str, parse: impl Fn(&[Value], &mut Relay) -> Outcome) -> String {
    let mut report = String::new();
    for (title, permissions, frames) in runs(name) {
        writeln!(report, "# {title}").unwrap();
        let (recorder, outcome) = play_with(permissions, &frames, &parse);
        for signal in recorder.signals() {
            if !matches!(signal, Signal::Spent(..) | Signal::Conversation(_)) {
                writeln!(report, "{signal:?}").unwrap();
            }
        }
        let (tokens, cost) = (recorder.spent().tokens(), recorder.spent().cost_micros());
        writeln!(report, "spent {tokens:?}, cost {cost:?}\n{outcome:?}\n").unwrap();
    }
    report
}
