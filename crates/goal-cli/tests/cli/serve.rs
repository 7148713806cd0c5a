//! `goal serve`: who may ask, the state of Goals, and their controls.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{SLEEPER, Sandbox, WORKER, assert_ends, assert_has, eventually};
use crate::http::{Server, route, serve_command};

/// A Goal that is set and not running, with a server and the Goal's route.
fn served(options: &[&str]) -> (Sandbox, Server, String) {
    let sandbox = Sandbox::new();
    sandbox.goal(&[&["set", "first"], options].concat()).exits(0);
    let (server, route) = (Server::new(&sandbox), route(&sandbox));
    (sandbox, server, route)
}

/// A control that expects revision 1, unless `fields` say otherwise.
fn control(action: &str, fields: Value) -> Value {
    let mut body = json!({"action": action, "expectedRevision": 1});
    body.as_object_mut().unwrap().extend(fields.as_object().cloned().unwrap_or_default());
    body
}

fn bare(action: &str) -> Value {
    control(action, Value::Null)
}

fn log(sandbox: &Sandbox) -> String {
    sandbox.goal(&["log", "--json"]).exits(0).stdout
}

#[test]
fn the_api_wants_the_token_in_its_header() {
    let (sandbox, server, route) = served(&[]);
    let token = &server.token;
    let wrong =
        [String::new(), token.clone(), format!("Basic {token}"), format!("Bearer {}", &token[1..])];
    for request in [
        format!("GET /api/goals?token={token}"),
        format!("GET {route}"),
        format!("GET {route}/events"),
        format!("GET {route}/turns"),
        format!("POST {route}"),
        "GET /api/plans".to_owned(),
        format!("GET {route}/summary"),
        format!("GET {route}/diff"),
        format!("GET {route}/patch"),
        format!("POST {route}/undo"),
        format!("POST {route}/redo"),
        "GET /api/page".to_owned(),
        "GET /api/page/sections".to_owned(),
        format!("POST {}", route.replace("/goals", "/page/controls")),
    ] {
        for value in &wrong {
            let body = bare("clear").to_string();
            server.send(&request, &[("Authorization", value)], &body).fails(401, "token");
        }
    }
    assert_eq!(sandbox.current()["status"], "active");
    assert_ne!(Server::new(&sandbox).token, *token);
}

#[test]
fn a_foreign_host_or_origin_is_refused() {
    let (_sandbox, server, _) = served(&[]);
    let port = server.port;
    for (header, value) in [
        ("Host", String::new()),
        ("Host", format!("example.test:{port}")),
        ("Host", format!("localhost.example.test:{port}")),
        ("Host", "127.0.0.1".to_owned()),
        ("Origin", "null".to_owned()),
        ("Origin", format!("http://example.test:{port}")),
        ("Origin", format!("http://127.0.0.1:{}", port - 1)),
    ] {
        for request in ["GET /", "GET /api/goals"] {
            server.send(request, &[(header, &value)], "").fails(403, header);
        }
    }
    let own =
        [("Host", &*format!("localhost:{port}")), ("Origin", &format!("http://localhost:{port}"))];
    server.send("GET /api/goals", &own, "").json(200);
}

#[test]
fn every_file_of_the_page_is_served_without_a_token_under_a_strict_policy() {
    let (_sandbox, server, _) = served(&[]);
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/serve/page")).unwrap() {
        let file = file.unwrap();
        let name = file.file_name().to_str().unwrap().replace("index.html", "");
        let response = server.send(&format!("GET /{name}"), &[("Authorization", "")], "");
        assert!(response.head.contains("content-security-policy: default-src 'none';"));
        assert!(!response.head.contains("unsafe"));
        assert_eq!(response.text(200), fs::read_to_string(file.path()).unwrap(), "{name}");
    }
}

#[test]
fn a_busy_port_is_named() {
    let (sandbox, server, _) = served(&[]);
    let port = server.port.to_string();
    let outcome = sandbox.goal(&["serve", "--port", &port]).exits(1);
    assert_eq!(outcome.says(&format!("port {port} is in use")).says("--port 0").stdout, "");
}

#[test]
fn the_state_is_that_of_list_and_status() {
    let sandbox = Sandbox::new();
    let server = Server::new(&sandbox);
    assert_eq!(server.get("/api/goals").json(200)["goals"], json!([]));

    sandbox.goal(&["set", "earlier"]).exits(0);
    let earlier = route(&sandbox);
    sandbox.run(WORKER, &["--replace", "--max-turns", "1"]).exits(4);
    assert_eq!(server.get("/api/goals").json(200), sandbox.goal(&["list", "--json"]).json());

    let (goal, workspace) = (server.get(&route(&sandbox)).json(200), sandbox.workspace());
    assert_has(&goal, sandbox.status());
    let next = format!("goal -C {} resume", workspace.display());
    assert_has(
        &goal,
        json!({"workspace": workspace, "name": "default", "tenure": "current", "next": next}),
    );
    assert_has(&server.get(&earlier).json(200), json!({"tenure": "replaced", "next": null}));
}

#[test]
fn each_control_takes_effect_and_answers_with_the_new_state() {
    let (sandbox, server, route) = served(&[]);
    let ceilings = json!({
        "tokenBudget": null, "turnBudget": 7, "activeTimeBudgetMs": 90_000, "costBudgetUsd": 2.5
    });
    let reason = "Paused by the user: lunch. Resume to go on.";
    for (action, fields, effect) in [
        ("say", json!({"text": "hello"}), json!({"unansweredMessages": ["hello"]})),
        ("budget", ceilings.clone(), ceilings),
        ("budget", json!({"turnBudget": 9}), json!({"turnBudget": 9, "costBudgetUsd": 2.5})),
        ("pause", json!({"reason": "lunch"}), json!({"status": "paused", "lastReason": reason})),
        ("edit", json!({"objective": "second"}), json!({"objective": "second", "revision": 2})),
    ] {
        let answer = server.post(&route, control(action, fields)).json(200);
        assert_has(&answer["goal"], effect);
        assert_has(&answer, sandbox.status());
    }
    let cleared = server.post(&route, control("clear", json!({"expectedRevision": 2}))).json(200);
    assert_eq!((&cleared["tenure"], sandbox.current()), (&json!("cleared"), Value::Null));
}

#[test]
fn a_conflict_carries_the_current_state_and_changes_nothing() {
    let (sandbox, server, route) = served(&["--exec", WORKER]);
    sandbox.goal(&["edit", "second"]).exits(0);
    let before = log(&sandbox);
    for body in [
        bare("pause"),
        bare("resume"),
        bare("clear"),
        control("edit", json!({"objective": "third"})),
        control("say", json!({"text": "hello"})),
        control("budget", json!({"turnBudget": 1})),
    ] {
        assert_has(&server.post(&route, body).fails(409, "revision 2"), sandbox.status());
    }
    assert_eq!(log(&sandbox), before);

    sandbox.goal(&["pause"]).exits(0);
    let again = server.post(&route, control("pause", json!({"expectedRevision": 2})));
    assert_has(&again.fails(409, "cannot pause a Goal that is paused"), sandbox.status());

    sandbox.goal(&["set", "another", "--replace"]).exits(0);
    assert_eq!(server.post(&route, bare("clear")).fails(409, "replaced")["tenure"], "replaced");
    assert_eq!(sandbox.current()["objective"], "another");
}

#[test]
fn a_bad_request_is_told_its_cause_and_changes_nothing() {
    let (sandbox, server, route) = served(&[]);
    let before = log(&sandbox);
    for (body, status, words) in [
        (json!({"action": "pause"}), 400, "expectedRevision"),
        (json!("pause"), 400, "not a control"),
        (bare("replace"), 400, "unknown variant `replace`"),
        (control("resume", json!({"exec": "true"})), 400, "unknown field `exec`"),
        (control("edit", json!({"objective": " "})), 400, "the objective is empty"),
        (control("edit", json!({"objective": "x".repeat(300_000)})), 400, "too long"),
        (control("say", json!({"text": "x".repeat(1 << 20)})), 413, "at most 1048576 bytes"),
        (control("say", json!({"text": "x", "timing": "soon"})), 400, "unknown variant `soon`"),
        (bare("budget"), 400, "tokenBudget, turnBudget"),
        (control("budget", json!({"tokenBudget": 5, "turnBudget": 0})), 400, "turnBudget must"),
        (control("budget", json!({"turnBudget": 10_001})), 400, "up to 10,000 turns"),
        (control("budget", json!({"turnBudget": 1.5})), 400, "whole number"),
        (control("budget", json!({"tokenBudget": "5"})), 400, "tokenBudget must"),
        (control("budget", json!({"costBudgetUsd": -1})), 400, "null removes"),
    ] {
        server.post(&route, body).fails(status, words);
    }
    server.get(&format!("/api/goals/{:032}", 0)).fails(404, "no Goal");
    server.get("/api/goals/%ff").fails(404, "no Goal");
    server.get("/api/other").fails(404, "/api/goals");
    server.send(&format!("DELETE {route}"), &[], "").fails(405, "DELETE");
    assert_eq!(log(&sandbox), before);
}

#[test]
fn a_server_started_inside_a_turn_cannot_control_that_goal() {
    let sandbox = Sandbox::new();
    sandbox.run(r#"printf %s "$GOAL_TURN" > "$OUT/turn"; exit 1"#, &[]).exits(3);
    let server = Server::start(serve_command(&sandbox).env("GOAL_TURN", sandbox.read_out("turn")));
    for body in [bare("resume"), control("budget", json!({"tokenBudget": null}))] {
        server.post(&route(&sandbox), body).fails(403, "only the user");
    }
    sandbox.goal(&["set", "another", "--replace"]).exits(0);
    server.post(&route(&sandbox), bare("pause")).json(200);
}

#[test]
fn resume_starts_a_runner_with_the_remembered_options_and_leaves_no_zombie() {
    let sandbox = Sandbox::new();
    sandbox.run(WORKER, &["--name", "night", "--max-turns", "1"]).exits(4);
    let server = Server::new(&sandbox);
    let listed = server.get("/api/goals").json(200);
    let route = format!("/api/goals/{}", listed["goals"][0]["goal"]["goalId"].as_str().unwrap());
    server.post(&route, bare("resume")).json(200);
    let stopped = eventually("the second stop", || {
        Some(server.get(&route).json(200)).filter(|state| state["goal"]["status"] != "active")
    });
    assert_has(&stopped["goal"], json!({"status": "usage_limited", "turnCount": 4}));
    eventually("the server to have no child", || {
        let parents = Command::new("ps").args(["-A", "-o", "ppid="]).output().unwrap().stdout;
        let id = server.running.id().to_string();
        String::from_utf8(parents).unwrap().lines().all(|line| line.trim() != id).then_some(())
    });
}

#[test]
fn a_runner_follows_a_pause_at_once_and_outlives_the_server() {
    let (sandbox, server, route) = served(&["--exec", SLEEPER]);
    for _ in 0..3 {
        assert_eq!(server.post(&route, bare("resume")).json(200)["attached"], true);
        server.post(&route, bare("resume")).fails(409, "cannot resume a Goal that is active");
        server.post(&route, bare("pause")).json(200);
    }
    server.post(&route, bare("resume")).json(200);
    drop(server);

    let _ = fs::remove_file(sandbox.out().join("pid"));
    sandbox.goal(&["edit", "second"]).exits(0);
    let agent = sandbox.read_out("pid");
    assert_eq!(sandbox.status()["attached"], true);
    sandbox.goal(&["pause"]).exits(0);
    assert_ends(&agent);
    sandbox.status_when(|status| status["attached"] == false);
}

#[test]
fn a_runner_that_cannot_start_is_reported_and_the_goal_stays_stopped() {
    let sandbox = Sandbox::new();
    sandbox.goal(&["set", "first"]).exits(0);
    sandbox.goal(&["pause"]).exits(0);
    let server = Server::start(serve_command(&sandbox).env("PATH", sandbox.out()));
    let route = route(&sandbox);
    let refused = |words| {
        server.post(&route, bare("resume")).fails(422, words);
        assert_eq!(server.get(&route).json(200)["goal"]["status"], "paused");
    };
    refused("no agent was named");
    sandbox.goal(&["set", "--agent", "codex"]).exits(0);
    refused("codex");
    sandbox.write(".goal/settings.json", r#"{"model": {"goalMaxTurns": 0}}"#);
    refused("goalMaxTurns");
    fs::remove_dir_all(sandbox.workspace()).unwrap();
    refused("no longer there");
    server.post(&route, bare("clear")).json(200);
}

#[test]
fn a_runner_that_ends_as_it_begins_is_reported_in_its_own_words() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.plan("## a\nuntil: false", &[("a", "exit 1")]);
    sandbox.start_plan(&[]).wait().exits(3);
    fs::remove_file(sandbox.plan_status()["file"].as_str().unwrap()).unwrap();
    let id = sandbox.plan_status()["tasks"][0]["goalId"].take();
    let route = format!("/api/goals/{}", id.as_str().unwrap());
    // The lines of a diagnostic log are no part of the error.
    let server = Server::start(serve_command(&sandbox).env("GOAL_LOG", "debug"));
    let answer = server.post(&route, bare("resume")).fails(422, "plan.md");
    let error = answer["error"].as_str().unwrap();
    assert!(
        error.starts_with("the runner ended as it began: ") && !error.contains('\n'),
        "{error}"
    );
}

#[test]
fn resume_still_works_once_an_upgrade_has_replaced_the_program() {
    let sandbox = Sandbox::new();
    sandbox.goal(&["set", "first", "--exec", WORKER, "--max-turns", "1"]).exits(0);
    let (program, usual) = (sandbox.out().join("goal"), serve_command(&sandbox));
    // By another process, since a file that this one had open for writing may not start.
    let install = || Command::new("install").arg(usual.get_program()).arg(&program).status();
    assert!(install().unwrap().success());
    let variables = usual.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let server =
        Server::start(Command::new(&program).args(usual.get_args()).env_clear().envs(variables));
    assert!(install().unwrap().success());
    server.post(&route(&sandbox), bare("resume")).json(200);
    sandbox.status_when(|status| status["goal"]["status"] == "usage_limited");
}

#[test]
fn a_server_started_inside_a_turn_keeps_a_hidden_check_hidden() {
    let sandbox = Sandbox::new();
    let agent = r#"printf %s "$GOAL_TURN" > "$OUT/turn"; exit 1"#;
    sandbox.run(agent, &["--hidden-check", "echo held-back"]).exits(3);
    let route = route(&sandbox);
    // The stream of a cleared Goal ends.
    sandbox.goal(&["clear"]).exits(0);
    let reveals = |server: Server| {
        let timeline = route.replace("/goals/", "/page/sections?tab=timeline&id=");
        [format!("{route}/events"), timeline]
            .map(|it| server.get(&it).text(200).contains("held-back"))
    };
    assert_eq!(reveals(Server::new(&sandbox)), [true; 2]);
    let inside = Server::start(serve_command(&sandbox).env("GOAL_TURN", sandbox.read_out("turn")));
    assert_eq!(reveals(inside), [false; 2]);
}

#[test]
fn a_damaged_journal_hides_no_other() {
    let (sandbox, server, route) = served(&[]);
    sandbox.goal(&["set", "lost", "--name", "damaged"]).exits(0);
    let journal = sandbox.goal(&["journal", "path", "--name", "damaged"]).exits(0).stdout;
    fs::write(journal.trim(), [0xAB; 4096]).unwrap();

    let list = server.get("/api/goals").json(200);
    assert_eq!(list["goals"][0]["goal"]["objective"], "first");
    assert!(list["problems"][0].as_str().unwrap().contains("damaged.journal"), "{list}");
    server.post(&route, bare("pause")).json(200);
}
