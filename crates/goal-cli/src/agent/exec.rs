//! The `--exec` driver: any shell command, run once a turn.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::control::Control;
use super::driver::{Abilities, Driver, Ending, Knows, Observer, Signal, TurnInput};
use crate::process::{Cancel, Captured, Exit, Stream, Supervisor, capture_watching, shell};

/// `EX_TEMPFAIL` of sysexits.h.
pub const PASSING_FAULT: i32 = 75;
/// How much of a failed command's output goes into the message, which must fit a pause reason.
const COMPLAINT_CHARS: usize = 300;

pub struct Exec {
    command: String,
    workspace: PathBuf,
    supervisor: Supervisor,
}

impl Exec {
    pub fn new(command: String, workspace: PathBuf, supervisor: Supervisor) -> Self {
        Self { command, workspace, supervisor }
    }
}

impl Driver for Exec {
    /// The command reports figures only if it calls `goal report`.
    fn abilities(&self) -> Abilities {
        Abilities::UNSTEERABLE
    }

    fn run_turn(&mut self, turn: &TurnInput, observer: &dyn Observer, control: &Control) -> Ending {
        let mut command = shell(&self.command);
        command.current_dir(&self.workspace).envs(turn.turn_env.iter().cloned());
        let [stdout, stderr] = [(); 2].map(|()| Mutex::new(Narrator::new(observer)));
        let narrate = |stream, bytes: &[u8]| {
            let narrator = if stream == Stream::Stdout { &stdout } else { &stderr };
            narrator.lock().hear(bytes, Instant::now());
        };
        // Each turn is a new process that remembers nothing.
        let prompt = (turn.prompt)(Knows::Nothing);
        // A command has no conversation to keep, so either request ends it.
        let end = Cancel::new();
        let _endings = [&control.cancel, &control.interrupt].map(|request| end.follow(request));
        let outcome =
            capture_watching(&self.supervisor, command, prompt.as_bytes(), None, &end, &narrate);
        for stream in [Stream::Stderr, Stream::Stdout] {
            narrate(stream, b"");
        }
        outcome.map(|captured| ending(captured, control)).unwrap_or_else(|error| Ending::Failed {
            message: format!("the command could not run in {}: {error}", self.workspace.display()),
        })
    }
}

fn ending(captured: Captured, control: &Control) -> Ending {
    match captured.exit {
        Exit::Code(0) => Ending::Finished { closing: captured.stdout },
        Exit::Cancelled if control.cancel.is_cancelled() => Ending::Cancelled,
        Exit::Cancelled => Ending::Interrupted,
        Exit::Code(PASSING_FAULT) => {
            Ending::PassingFault { message: complaint(&captured), retry: None }
        }
        _ => Ending::Failed { message: complaint(&captured) },
    }
}

/// The exit status, and the end of stderr, or of stdout if stderr is empty.
fn complaint(Captured { exit, stdout, stderr }: &Captured) -> String {
    let Some(words) = [stderr.trim(), stdout.trim()].into_iter().find(|text| !text.is_empty())
    else {
        return format!("the command {exit}");
    };
    match words.char_indices().nth_back(COMPLAINT_CHARS - 1) {
        Some((start @ 1.., _)) => format!("the command {exit}: …{}", &words[start..]),
        _ => format!("the command {exit}: {words}"),
    }
}

/// Turns one stream into signals, no faster than a person could follow them.
struct Narrator<'a> {
    observer: &'a dyn Observer,
    /// The start of the line that has not ended yet.
    line: Vec<u8>,
    /// A token bucket: each signal moves this on by `INTERVAL`, to at most `BURST` past the clock.
    booked_until: Instant,
}

impl<'a> Narrator<'a> {
    const INTERVAL: Duration = Duration::from_millis(50);
    const BURST: Duration = Duration::from_secs(5);
    const LINE_BYTES: usize = 2000;

    fn new(observer: &'a dyn Observer) -> Self {
        Self { observer, line: Vec::new(), booked_until: Instant::now() }
    }

    /// Takes the next bytes of the stream; none at all mean that it has ended.
    fn hear(&mut self, bytes: &[u8], now: Instant) {
        self.booked_until = self.booked_until.max(now);
        let mut said = bytes.is_empty();
        if bytes.is_empty() {
            self.say_line();
        }
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if self.booked_until > now + Self::BURST {
                // Lines are being skipped, so keep only the one that this chunk leaves open.
                let open = memchr::memrchr(b'\n', bytes).inspect(|_| self.line.clear());
                self.extend_line(&bytes[open.map_or(0, |end| end + 1)..]);
                return;
            }
            self.extend_line(piece);
            said |= piece.ends_with(b"\n") && self.say_line();
        }
        if !said {
            self.send(Signal::Alive);
        }
    }

    fn extend_line(&mut self, bytes: &[u8]) {
        self.line.extend(bytes.iter().take(Self::LINE_BYTES - self.line.len()));
    }

    fn say_line(&mut self) -> bool {
        let text = String::from_utf8_lossy(&self.line).trim_end().to_owned();
        self.line.clear();
        let has_words = !text.is_empty();
        if has_words {
            self.send(Signal::Said(text));
        }
        has_words
    }

    fn send(&mut self, signal: Signal) {
        self.booked_until += Self::INTERVAL;
        self.observer.signal(signal);
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;
    use crate::agent::replay::Recorder;

    fn run(script: &str) -> (Ending, Vec<Signal>) {
        let turn = TurnInput {
            turn_env: vec![("GOAL_TURN_NUMBER".into(), "7".into())],
            ..TurnInput::saying("go on", "from the top")
        };
        let signals = Recorder::default();
        let mut exec = Exec::new(script.into(), "/".into(), Supervisor::start(None, None).unwrap());
        (exec.run_turn(&turn, &signals, &Control::default()), signals.signals())
    }

    #[test]
    fn the_command_gets_the_fresh_prompt_its_variables_and_the_workspace() {
        let (ending, signals) = run(r#"echo aside >&2; printf "$(cat) $GOAL_TURN_NUMBER $(pwd)""#);
        assert_eq!(ending, Ending::Finished { closing: "from the top 7 /".into() });
        assert!(signals.contains(&Signal::Said("aside".into())));
        assert_eq!(signals.last(), Some(&Signal::Said("from the top 7 /".into())));
    }

    #[test]
    fn failures_carry_the_status_and_the_last_words() {
        let message = "the command exited with status 75: busy".into();
        assert_eq!(run("echo busy; exit 75").0, Ending::PassingFault { message, retry: None });
        let Ending::Failed { message } = run("echo out; seq 1000 >&2; exit 2").0 else { panic!() };
        assert!(message.starts_with("the command exited with status 2: …"), "{message}");
        assert!(message.ends_with("999\n1000") && message.len() < 400, "{message}");
    }

    #[test]
    fn the_closing_line_survives_a_flood() {
        let ending = run("seq 300000; echo 'GOAL COMPLETE: done'").0;
        let Ending::Finished { closing } = ending else { panic!("{ending:?}") };
        assert!(closing.ends_with("\n300000\nGOAL COMPLETE: done\n"));
    }

    #[test]
    fn a_flood_is_thinned_and_whole_lines_return_after_it() {
        let signals = Recorder::default();
        let mut narrator = Narrator::new(&signals);
        let now = Instant::now();
        narrator.hear(b"...", now);
        narrator.hear("line\n".repeat(10_000).as_bytes(), now);
        narrator.hear(b"skipped\nla", now);
        narrator.hear(b"ter\n", now + Duration::from_secs(1));
        let signals = signals.signals();
        assert_eq!(signals[..2], [Signal::Alive, Signal::Said("...line".into())]);
        assert_eq!(signals[101..], [Signal::Said("later".into())]);
    }
}
