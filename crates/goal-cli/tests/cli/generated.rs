//! The generated reference and schemas, held against what the binary really does.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use boon::{Compiler, SchemaIndex, Schemas};
use goal_settings::{Key, Sources};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{SLEEPER, Sandbox, WORKER};
use crate::http::{Server, route};
use crate::journal::spoil;

fn committed(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)).unwrap()
}

struct Schema(Schemas, SchemaIndex);

impl Schema {
    /// `pointer` selects a part of the file; empty, the whole.
    fn load(path: &str, pointer: &str) -> Self {
        let (mut schemas, mut compiler) = (Schemas::new(), Compiler::new());
        compiler
            .add_resource("urn:schema", serde_json::from_str(&committed(path)).unwrap())
            .unwrap();
        let index = compiler.compile(&format!("urn:schema#{pointer}"), &mut schemas).unwrap();
        Self(schemas, index)
    }

    fn of(view: &str) -> Self {
        Self::load("schema/goal.schema.json", &format!("/$defs/{view}"))
    }

    fn accepts(&self, document: &Value) -> bool {
        self.0.validate(document, self.1).is_ok()
    }

    #[track_caller]
    fn check(&self, document: &Value) {
        if let Err(error) = self.0.validate(document, self.1) {
            panic!("{document}\n{error:#}");
        }
    }
}

#[test]
fn the_command_reference_and_the_schema_are_fresh() {
    for (command, path) in
        [("reference", "docs/commands.md"), ("schema", "schema/goal.schema.json")]
    {
        let printed = Sandbox::new().goal(&["internal", command]).exits(0).stdout;
        let fresh = printed.lines().eq(committed(path).lines());
        assert!(fresh, "{path} is out of date; run `cargo xtask codegen`");
    }
}

#[test]
fn the_servers_requests_and_answers_fit_the_schema() {
    let sandbox = Sandbox::new();
    sandbox.run(WORKER, &["--max-turns", "1"]).exits(4);
    let (server, route) = (Server::new(&sandbox), route(&sandbox));
    let budget = json!({"action": "budget", "expectedRevision": 1, "turnBudget": null});
    let stale = json!({"action": "pause", "expectedRevision": 2});
    for (view, document) in [
        ("ListView", server.get("/api/goals").json(200)),
        ("NumberedEvent", server.get(&format!("{route}/turns")).json(200)[1].take()),
        ("Control", budget.clone()),
        ("Control", stale.clone()),
        ("DetailView", server.post(&route, budget.clone()).json(200)),
        ("ControlledView", server.post(&route, budget).json(200)),
        ("ErrorView", server.post(&route, stale).json(409)),
        ("ErrorView", server.get("/api/goals/none").json(404)),
    ] {
        Schema::of(view).check(&document);
        assert!(!Schema::of(view).accepts(&json!({})), "{view}");
    }
}

/// The commands that the reference, which is fresh, shows to take `--json`.
fn commands_with_json() -> BTreeSet<String> {
    let reference = committed("docs/commands.md");
    let sections = reference.split("# `goal ").skip(1).filter(|it| it.contains("\n| `--json` |"));
    sections.map(|section| section.split('`').next().unwrap().to_owned()).collect()
}

#[test]
fn every_command_with_json_prints_a_type_of_the_schema() {
    let sandbox = Sandbox::with_base_commit();
    let agent = format!("goal report --cost 0.25; {WORKER}");
    sandbox.write("night.md", "## a\nuntil: test -e work.txt\nWork.");
    let mut untried = commands_with_json();
    let mut check = |command: &str, arguments: &[&str], code, view: &str| {
        let words: Vec<&str> = command.split(' ').collect();
        let lines =
            sandbox.goal(&[&words, arguments, &["--json"]].concat()).exits(code).json_lines();
        let documents = match (view.strip_suffix("[]"), &lines[..]) {
            (Some(_), [Value::Array(items)]) => items,
            _ => &lines,
        };
        let schema = Schema::of(view.trim_end_matches("[]"));
        documents.iter().for_each(|document| schema.check(document));
        assert!(!documents.is_empty() && !schema.accepts(&json!({})), "{command}");
        untried.remove(command);
        documents[0].clone()
    };
    check("plan run", &["night.md", "--exec", &agent], 0, "PlanView");
    check("plan run", &["night.md", "--detach"], 0, "PlanView");
    check("plan status", &["--follow"], 0, "PlanView");
    check("plan check", &["night.md", "--replace"], 0, "PlanPreview");
    check("plan diff", &[], 0, "DiffView");
    check("plan summary", &[], 0, "PlanSummaryView");
    check("plan update", &[], 0, "PlanView");
    check("plan reject", &["a"], 0, "PlanView");
    check("plan revise", &["a", "Again"], 0, "PlanView");
    check("set", &["x", "--exec", &agent, "--max-turns", "1"], 0, "StatusView");
    check("run", &[], 4, "EventView");
    check("resume", &[], 4, "EventView");
    check("log", &[], 0, "EventView");
    check("say", &["hello"], 0, "Said");
    check("list", &[], 0, "ListView");
    check("stats", &[], 0, "StatsView");
    check("summary", &[], 0, "SummaryView");
    check("diff", &[], 0, "DiffView");
    check("undo", &[], 0, "UndoView");
    check("redo", &[], 0, "UndoView");
    check("prune", &[], 0, "PruneView");
    check("doctor", &[], 0, "Checkup");
    check("config get", &["model.goalMaxTurns"], 0, "SettingView");
    check("config list", &[], 0, "SettingView[]");
    check("resume", &["--no-run"], 0, "StatusView");
    check("edit", &["y"], 0, "StatusView");
    for command in ["status", "budget", "pause", "clear"] {
        check(command, &[], 0, "StatusView");
    }
    assert_eq!(check("journal verify", &[], 0, "JournalView")["ok"], true);
    spoil(&sandbox, "did turn 1");
    let damaged = check("journal verify", &[], 1, "JournalView");
    assert!(damaged["ok"] == false && damaged["damage"][0]["lostRecords"].as_u64() > Some(0));
    assert!(commands_with_json().len() > 20 && untried.is_empty(), "not tried: {untried:?}");
}

#[test]
fn the_output_of_every_kind_of_stop_fits_the_schema() {
    const DONE: &str = "date >> work.txt; echo 'GOAL COMPLETE: done'";
    const REJECT: &str = r#"echo '{"decision": "reject", "reason": "no"}'"#;
    let spender = format!("goal report --tokens 900 --cost 0.25; {WORKER}");
    let runs: [(&str, &[&str], &str); 12] = [
        (DONE, &[], "unverified"),
        (WORKER, &["--until", "test -f work.txt", "--protect", "kept"], "checks"),
        ("echo 'GOAL BLOCKED (authority): ask'", &[], "authority"),
        (WORKER, &["--max-turns", "1", "--max-minutes", "5"], "turn_budget"),
        (&spender, &["--max-tokens", "100"], "token_budget"),
        (&spender, &["--max-cost", "0.1"], "cost_budget"),
        ("echo thinking", &[], "no_progress"),
        ("echo 'GOAL COMPLETE: done'", &["--judge", REJECT], "empty_proposals"),
        (DONE, &["--judge", "echo nonsense"], "verifier_failed"),
        ("exit 9", &[], "turn_failed"),
        (SLEEPER, &["--turn-timeout", "50ms"], "timeout"),
        ("goal wait 1s --reason build", &["--max-turns", "2"], "turn_budget"),
    ];
    let mut audit = Audit::new();
    for (agent, options, kind) in runs {
        let sandbox = Sandbox::new();
        sandbox.write("kept", "");
        let run = sandbox.run(agent, &[options, &["--json"]].concat());
        audit.events(run.json_lines());
        let goal = audit.state(&sandbox)["goal"].take();
        let kinds = ["pauseKind", "limitKind", "blockerKind", "assurance"];
        assert!(kinds.iter().any(|field| goal[field] == kind), "no {kind} in {goal:#}");
    }
    audit.saw(&[
        "spent",
        "check",
        "verdict",
        "hand_off",
        "stalled",
        "wait_started",
        "files_protected",
    ]);
}

#[test]
fn the_output_of_a_steered_goal_fits_the_schema() {
    let (sandbox, mut audit) = (Sandbox::new(), Audit::new());
    assert_eq!(audit.state(&sandbox)["goal"], Value::Null);

    let running = sandbox.start(SLEEPER, &["--json"]);
    sandbox.read_out("pid");
    assert_eq!(audit.state(&sandbox)["activity"], "running");
    running.signal(Signal::INT);
    audit.events(running.wait().exits(130).json_lines());

    let controls: [&[&str]; 6] = [
        &["say", "hello"],
        &["edit", "y"],
        &["budget", "--max-tokens", "-1"],
        &["resume", "--no-run"],
        &["pause"],
        &["clear"],
    ];
    for control in controls {
        audit.statuses.check(&sandbox.goal(&[control, &["--json"]].concat()).exits(0).json());
    }
    audit.state(&sandbox);
    audit.saw(&["cancelled", "message_queued", "edited", "ceiling_moved", "resumed", "cleared"]);
}

/// Validates documents, and notes which types of event it has seen.
struct Audit {
    statuses: Schema,
    events: Schema,
    seen: BTreeSet<String>,
}

impl Audit {
    fn new() -> Self {
        let (statuses, events) = (Schema::of("StatusView"), Schema::of("EventView"));
        Self { statuses, events, seen: BTreeSet::new() }
    }

    fn events(&mut self, events: Vec<Value>) {
        for event in events {
            self.events.check(&event);
            self.seen.insert(event["type"].as_str().unwrap().to_owned());
        }
    }

    /// Checks the log and the status, and returns the status.
    fn state(&mut self, sandbox: &Sandbox) -> Value {
        self.events(sandbox.goal(&["log", "--json"]).exits(0).json_lines());
        let status = sandbox.status();
        self.statuses.check(&status);
        status
    }

    #[track_caller]
    fn saw(&self, types: &[&str]) {
        assert!(types.iter().all(|kind| self.seen.contains(*kind)), "saw only {:?}", self.seen);
    }
}

#[test]
fn a_wrong_document_does_not_fit() {
    let sandbox = Sandbox::new();
    sandbox.run(WORKER, &["--max-turns", "1"]).exits(4);
    let (status, stop) = (sandbox.status(), sandbox.events("stopped").remove(0));
    let schema = Schema::load("schema/goal.schema.json", "");
    for (document, pointer, wrong) in [
        (&status, "/goal/limitKind", json!("patience")),
        (&status, "/goal/turnBudget", Value::Null),
        (&status, "/goal/turnCount", json!(-1)),
        (&status, "/goal", json!({})),
        (&status, "/attached", json!("no")),
        (&stop, "/type", json!("exploded")),
        (&stop, "/type", json!("turn_started")),
        (&stop, "/status", json!("done")),
    ] {
        schema.check(document);
        let mut document = document.clone();
        *document.pointer_mut(pointer).unwrap() = wrong;
        assert!(!schema.accepts(&document), "{document}");
    }
}

#[test]
fn the_settings_schema_agrees_with_start_up() {
    let printed = Sandbox::new().goal(&["config", "schema"]).exits(0).stdout;
    assert!(printed.lines().eq(committed("schema/settings.schema.json").lines()));

    let schema = Schema::load("schema/settings.schema.json", "");
    let file = tempfile::NamedTempFile::new().unwrap();
    let values = json!([
        -2,
        -1,
        -0.5,
        -0.0,
        0,
        1e-9,
        0.5,
        1,
        5.0,
        100,
        101,
        10_000,
        10_001,
        10_080,
        10_081,
        300_000_000,
        300_000_001,
        "",
        "5",
        "90s",
        "1h 30m",
        "off",
        "claude",
        "all",
        "disabled",
        true,
        null,
        [],
        ["a"],
        [1],
        {},
    ]);
    for key in Key::ALL {
        for value in values.as_array().unwrap() {
            let document =
                key.name().rsplit('.').fold(value.clone(), |inner, name| json!({name: inner}));
            fs::write(&file, document.to_string()).unwrap();
            let loads = Sources::new().user_file(file.path()).load().is_ok();
            assert_eq!(schema.accepts(&document), loads, "{document}");
        }
    }
}
