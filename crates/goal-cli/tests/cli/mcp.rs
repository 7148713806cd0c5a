//! `goal mcp`, spoken to over stdio.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::harness::{Running, Sandbox, WORKER, assert_has, eventually};

/// An `--exec` agent that hands its permit to the test, and ends its turn when told to.
const OBLIGING: &str = r#"echo "$GOAL_TURN" > "$OUT/new"; mv "$OUT/new" "$OUT/permit"
    until rm "$OUT/go" 2>/dev/null; do sleep 0.02; done"#;

const HALF_AN_EMOJI: &str = "<half>";

struct Client {
    server: Child,
    output: BufReader<ChildStdout>,
}

impl Client {
    fn start(sandbox: &Sandbox, permit: &str) -> Self {
        let mut command = sandbox.command(&["mcp"]);
        command.env("GOAL_TURN", permit).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().unwrap();
        Self { output: BufReader::new(server.stdout.take().unwrap()), server }
    }

    fn connect(sandbox: &Sandbox, permit: &str) -> Self {
        let mut client = Self::start(sandbox, permit);
        client.initialize();
        client
    }

    fn initialize(&mut self) {
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"}});
        assert_eq!(self.request("initialize", hello)["result"]["serverInfo"]["name"], "goal");
        self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    }

    fn send(&mut self, frame: Value) {
        // No Rust string can hold half an emoji.
        let frame = frame.to_string().replace(HALF_AN_EMOJI, r"\ud83d");
        writeln!(self.server.stdin.as_mut().unwrap(), "{frame}").unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// The tool's text, as an error if it is marked as one.
    fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let response = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        let text = response["result"]["content"][0]["text"].as_str().unwrap().to_owned();
        if response["result"]["isError"] == true { Err(text) } else { Ok(text) }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.server.stdin = None;
        let status = eventually("the server to exit", || self.server.try_wait().unwrap());
        assert!(status.success() || std::thread::panicking());
    }
}

fn in_a_turn(sandbox: &Sandbox) -> (Running, String) {
    (sandbox.start(OBLIGING, &[]), sandbox.read_out("permit").trim().to_owned())
}

fn end_turn(sandbox: &Sandbox) {
    std::fs::write(sandbox.out().join("go"), "").unwrap();
}

fn complete() -> Value {
    json!({"status": "complete", "reason": "it works"})
}

#[test]
fn the_tools_are_listed_after_a_probe_for_a_newer_protocol() {
    let sandbox = Sandbox::new();
    let mut client = Client::start(&sandbox, "");
    client.request("server/discover", json!({}));
    client.initialize();
    let tools = client.request("tools/list", json!({}))["result"]["tools"].take();
    insta::assert_snapshot!(format!("{tools:#}"));
    assert!(client.request("tools/call", json!({"name": "update_goal"}))["error"].is_object());
}

#[test]
fn a_proposal_ends_the_goal_and_bad_arguments_are_explained() {
    let sandbox = Sandbox::new();
    let (runner, permit) = in_a_turn(&sandbox);
    let mut client = Client::connect(&sandbox, &permit);
    for (arguments, named) in [
        (json!({"status": "complete"}), "reason"),
        (json!({"status": "done", "reason": "r"}), "complete or blocked"),
        (json!({"status": "blocked", "reason": "r", "kind": "tired"}), "authority"),
    ] {
        let complaint = client.call("goal_propose", arguments).unwrap_err();
        assert!(complaint.contains(named), "{complaint}");
    }
    let blocked = json!({"status": "blocked", "reason": "who pays?", "kind": "authority"});
    client.call("goal_propose", blocked).unwrap();
    end_turn(&sandbox);
    runner.wait().exits(5).says("who pays?");
}

#[test]
fn a_call_with_half_an_emoji_is_answered() {
    let sandbox = Sandbox::new();
    let (_runner, permit) = in_a_turn(&sandbox);
    let proposal = json!({"status": "complete", "reason": format!("done {HALF_AN_EMOJI}")});
    Client::connect(&sandbox, &permit).call("goal_propose", proposal).unwrap();
    assert_eq!(sandbox.events("proposed")[0]["proposal"]["reason"], "done \u{fffd}");
}

#[test]
fn a_wait_puts_off_the_next_turn() {
    let sandbox = Sandbox::new();
    let (_runner, permit) = in_a_turn(&sandbox);
    let mut client = Client::connect(&sandbox, &permit);
    client.call("goal_wait", json!({"duration": "soon"})).unwrap_err();
    client.call("goal_wait", json!({"duration": 600, "reason": "a build"})).unwrap();
    end_turn(&sandbox);
    sandbox.status_when(|status| status["activity"] == "waiting");
}

#[test]
fn a_late_call_from_a_cancelled_turn_is_refused_while_the_next_one_runs() {
    let sandbox = Sandbox::new();
    let (runner, permit) = in_a_turn(&sandbox);
    let lasting = format!("{permit}+");
    let mut clients = [&permit, &lasting].map(|ticket| Client::connect(&sandbox, ticket));
    sandbox.goal(&["pause"]).exits(0);
    runner.wait().exits(3);

    let _runner = sandbox.spawn(&["resume"]);
    sandbox.status_when(|status| status["activity"] == "running");
    for client in &mut clients {
        client.call("goal_propose", complete()).unwrap_err();
        client.call("goal_wait", json!({"duration": "1m"})).unwrap_err();
        client.call("goal_suggest", json!({"objective": "something else"})).unwrap_err();
    }
}

#[test]
fn a_server_that_outlives_a_finished_turn_serves_the_next() {
    let sandbox = Sandbox::new();
    let (runner, permit) = in_a_turn(&sandbox);
    let mut client = Client::connect(&sandbox, &format!("{permit}+"));
    end_turn(&sandbox);
    eventually("the next turn", || (sandbox.read_out("permit").trim() != permit).then_some(()));
    client.call("goal_propose", complete()).unwrap();
    end_turn(&sandbox);
    runner.wait().exits(0);
}

#[test]
fn outside_a_turn_it_reads_and_offers_but_does_not_propose() {
    let sandbox = Sandbox::new();
    sandbox.run(WORKER, &["--max-turns", "1"]).exits(4);
    let mut client = Client::connect(&sandbox, "");
    let status: Value =
        serde_json::from_str(&client.call("goal_status", json!({})).unwrap()).unwrap();
    assert_has(&status["goal"], json!({"turnCount": 2, "turnBudget": 1}));
    assert!(client.call("goal_propose", complete()).unwrap_err().contains("GOAL_TURN"));

    client.call("goal_suggest", json!({"objective": "tidy the docs"})).unwrap();
    assert_eq!(sandbox.current(), status["goal"]);
    sandbox.goal(&["status"]).says("goal approve");
}
