//! `--agent opencode`, against a server that replays what the real one sent.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex, Weak};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::harness::{Outcome, Running, Sandbox, assert_ends, assert_has};

const RECORDING: &str = include_str!("../fixtures/agents/opencode-serve.txt");
/// Stands for the process, and points at the test's server.
const SERVE: &str = r#"echo "$($IDENTIFY $$) $*" >> "$OUT/starts"
printf %s "$OPENCODE_SERVER_USERNAME:$OPENCODE_SERVER_PASSWORD" > "$OUT/login"
echo "opencode server listening on http://127.0.0.1:$PORT"
exec sleep 600"#;

struct Server {
    sandbox: Weak<Sandbox>,
    wants_password: bool,
    events: Option<TcpStream>,
    /// The path and body of each request that it took.
    taken: Arc<Mutex<Vec<(String, Value)>>>,
}

impl Server {
    fn answer(&mut self, mut stream: TcpStream) {
        let (sandbox, mut reader) = (self.sandbox.upgrade().unwrap(), BufReader::new(&stream));
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
        let length = header("content-length: ").map_or(0, |length| length.parse().unwrap());
        let body = serde_json::from_reader(reader.take(length)).unwrap_or_default();
        let login = STANDARD.encode(sandbox.read_out("login"));
        if self.wants_password && header("authorization: Basic ") != Some(&login) {
            return stream.write_all(b"HTTP/1.1 401 Unauthorized\r\n\r\n").unwrap();
        }
        let path = head[0].split(' ').nth(1).unwrap();
        self.taken.lock().unwrap().push((path.to_owned(), body));
        stream.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n").unwrap();
        if path == "/event" {
            self.events = Some(stream);
            self.emit(r#"{"type":"server.connected"}"#);
        } else if path.ends_with("/prompt_async") {
            RECORDING.lines().skip(1).take_while(|line| !line.starts_with('#')).for_each(|line| {
                self.emit(line);
            });
        } else {
            let session = json!({"id": "ses_1", "directory": sandbox.workspace()});
            write!(stream, "{session}").unwrap();
        }
    }

    fn emit(&mut self, event: &str) {
        // The last events may come after `goal` has exited.
        let _ = write!(self.events.as_mut().unwrap(), "data: {event}\n\n");
    }
}

struct Opencode {
    sandbox: Arc<Sandbox>,
    port: u16,
    taken: Arc<Mutex<Vec<(String, Value)>>>,
}

impl Opencode {
    fn new(program: &str, wants_password: bool) -> Self {
        let (sandbox, taken) = (Arc::new(Sandbox::new()), Arc::default());
        let path = sandbox.out().join("opencode");
        fs::write(&path, format!("#!/bin/sh\n{program}\n")).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let this = Self { sandbox, port: listener.local_addr().unwrap().port(), taken };
        let (sandbox, taken) = (Arc::downgrade(&this.sandbox), Arc::clone(&this.taken));
        let mut server = Server { sandbox, wants_password, events: None, taken };
        std::thread::spawn(move || listener.incoming().flatten().for_each(|s| server.answer(s)));
        this
    }

    fn goal(&self, args: &str) -> Outcome {
        let mut command = self.sandbox.command(&args.split(' ').collect::<Vec<_>>());
        command.env("PATH", format!("{}:/usr/bin:/bin", self.sandbox.out().display()));
        Running::start(command.env("PORT", self.port.to_string())).wait()
    }

    fn bodies(&self, path: &str) -> Vec<Value> {
        let taken = self.taken.lock().unwrap();
        taken.iter().filter(|(to, _)| to == path).map(|(_, body)| body.clone()).collect()
    }
}

const PROMPT: &str = "/session/ses_1/prompt_async";

#[test]
fn one_server_takes_each_turn_and_the_next_picks_the_conversation_up() {
    let opencode = Opencode::new(SERVE, true);
    opencode.goal("run x --agent opencode --check false --max-turns 1 -- --model a/b").exits(4);
    let starts = opencode.sandbox.read_out("starts");
    let [start] = starts.lines().collect::<Vec<_>>()[..] else { panic!("{starts}") };
    assert!(start.contains(" serve --hostname=127.0.0.1 "), "{start}");
    assert_ends(start.split(' ').next().unwrap());
    let model = json!({"providerID": "a", "modelID": "b"});
    let models: Vec<_> = opencode.bodies(PROMPT).iter().map(|body| body["model"].clone()).collect();
    assert_eq!(models, [model.clone(), model]);
    let goal = opencode.sandbox.current();
    assert_has(&goal, json!({"tokensUsed": 2 * 3150}));
    assert!(goal["handOff"].as_str().unwrap().contains("error \u{fffd}"), "{goal}");

    let first_login = opencode.sandbox.read_out("login");
    opencode.goal("resume").exits(4);
    assert_ne!(opencode.sandbox.read_out("login"), first_login);
    assert_eq!(
        (opencode.bodies("/session").len(), opencode.bodies("/session/ses_1").len()),
        (1, 1)
    );
    assert_has(&opencode.sandbox.current(), json!({"tokensUsed": 4 * 3150}));
}

#[test]
fn a_server_that_asks_for_no_password_gets_no_prompt() {
    let opencode = Opencode::new(SERVE, false);
    opencode.goal("run x --agent opencode").exits(3).says("upgrade it to 1.");
    assert!(opencode.bodies(PROMPT).is_empty());
    assert_ends(opencode.sandbox.read_out("starts").split(' ').next().unwrap());
}

#[test]
fn a_server_that_does_not_start_is_quoted() {
    let opencode = Opencode::new("echo 'Configuration is invalid' >&2; exit 1", true);
    opencode.goal("run x --agent opencode").exits(3).says("Configuration is invalid");
}

#[test]
fn an_argument_that_only_run_takes_still_reaches_it() {
    let program = r#"echo "$*" > "$OUT/args"
echo '{"type":"text","sessionID":"s","part":{"text":"GOAL COMPLETE: yes"}}'
echo '{"type":"step_finish","sessionID":"s","part":{"reason":"stop"}}'"#;
    let opencode = Opencode::new(program, true);
    let outcome = opencode.goal("run x --agent opencode --judge none -- --file notes.md");
    outcome.exits(0).says("Because of `--file`");
    assert!(opencode.sandbox.read_out("args").starts_with("run --file notes.md "));
}
