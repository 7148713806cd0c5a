//! `goal serve`: a Goal's history as server-sent events.

use std::num::NonZeroU64;

use goal_core::{Budget, Command, Goal};
use goal_journal::Store;
use serde_json::{Value, json};

use crate::harness::{Sandbox, WORKER, assert_has};
use crate::http::{Response, Server, route};

fn after(server: &Server, route: &str, id: impl ToString) -> Response {
    server.send(&format!("GET {route}/events"), &[("Last-Event-ID", &id.to_string())], "")
}

/// Commits to the current Goal what would take too many processes.
fn commit(sandbox: &Sandbox, commands: impl FnOnce(&Goal) -> Vec<Command>) {
    let path = sandbox.goal(&["journal", "path"]).exits(0).stdout;
    let mut store = Store::open(path.trim()).unwrap();
    store.dispatch_all(commands(store.state().goal().unwrap())).unwrap();
}

#[test]
fn reconnecting_at_every_event_of_a_live_run_gives_the_log_exactly() {
    let sandbox = Sandbox::new();
    sandbox.goal(&["set", "x", "--exec", WORKER, "--max-turns", "5"]).exits(0);
    let (server, route) = (Server::new(&sandbox), route(&sandbox));
    let unbroken = server.get(&format!("{route}/events")).events();
    let runner = sandbox.spawn(&["run"]);

    let mut pieced: Vec<(u64, Value)> = Vec::new();
    while pieced.last().is_none_or(|(_, event)| event["type"] != "detached") {
        let last = pieced.last().map_or(0, |(id, _)| *id);
        pieced.push(after(&server, &route, last).events().next().unwrap());
    }
    runner.wait().exits(4);
    assert_eq!(unbroken.take(pieced.len()).collect::<Vec<_>>(), pieced);
    let events: Vec<Value> = pieced.into_iter().map(|(_, event)| event).collect();
    assert_eq!(events, sandbox.goal(&["log", "--json"]).json_lines());
}

#[test]
fn a_stream_has_only_its_own_goal_and_ends_with_it() {
    let sandbox = Sandbox::new();
    let server = Server::new(&sandbox);
    let begin = |name: &str| {
        sandbox.goal(&["set", name, "--replace", "--max-tokens", "-1"]).exits(0);
        sandbox.goal(&["pause", "--reason", name]).exits(0);
        (route(&sandbox), server.get(&format!("{}/events", route(&sandbox))))
    };
    let (replaced, cleared) = (begin("one"), begin("two"));
    sandbox.goal(&["clear"]).exits(0);
    begin("three");

    for ((route, live), objective, types) in [
        (replaced, "one", &["created", "stopped"][..]),
        (cleared, "two", &["created", "stopped", "cleared"]),
    ] {
        let live: Vec<_> = live.events().collect();
        assert_eq!(live.iter().map(|(_, event)| &event["type"]).collect::<Vec<_>>(), types);
        assert_eq!(live[0].1["objective"], objective);
        assert_eq!(after(&server, &route, 0).events().collect::<Vec<_>>(), live);
        assert_eq!(server.get(&format!("{route}/events")).events().collect::<Vec<_>>(), live);
        after(&server, &route, live.last().unwrap().0).text(204);
    }
}

#[test]
fn late_spend_of_a_replaced_goal_is_not_in_its_successors_stream() {
    let sandbox = Sandbox::new();
    sandbox.run(r#"printf %s "$GOAL_TURN" > "$OUT/turn"; exit 1"#, &[]).exits(3);
    sandbox.goal(&["set", "next", "--replace"]).exits(0);
    let usage = goal_core::Usage::default().with_cost_micros(5);
    commit(&sandbox, |_| vec![Command::spend(sandbox.read_out("turn").parse().unwrap(), usage)]);
    assert_eq!(sandbox.events("spent").len(), 1);

    let (server, route) = (Server::new(&sandbox), route(&sandbox));
    sandbox.goal(&["clear"]).exits(0);
    assert!(after(&server, &route, 0).events().all(|(_, event)| event["type"] != "spent"));
}

#[test]
fn a_first_load_has_the_latest_events_however_much_bookkeeping_follows() {
    let sandbox = Sandbox::new();
    sandbox.goal(&["set", "x"]).exits(0);
    commit(&sandbox, |goal| {
        let ceiling = |n| Command::set_ceiling(goal.reference(), Budget::Turns, NonZeroU64::new(n));
        let note = |n: u64| Command::note(goal.id(), "count", Some(n.to_string()));
        (1..=3_000).map(ceiling).chain((1..=3_000).map(note)).collect()
    });
    let (server, route) = (Server::new(&sandbox), route(&sandbox));
    for (query, first) in [("", 2_001), ("?last=1", 3_000), ("?last=2500", 501)] {
        let events = server.get(&format!("{route}/events{query}")).events();
        let ceilings = events.map(|(_, event)| event["ceiling"].as_u64().unwrap());
        assert!(ceilings.take(3_001 - first as usize).eq(first..=3_000), "{query}");
    }
    assert_eq!(after(&server, &route, 0).events().next().unwrap().1["type"], "created");
}

#[test]
fn a_silent_stream_is_kept_alive() {
    let sandbox = Sandbox::new();
    sandbox.goal(&["set", "x"]).exits(0);
    let server = Server::new(&sandbox);
    let mut stream = server.get(&format!("{}/events?last=0", route(&sandbox)));
    assert_eq!(stream.line().as_deref(), Some(":"));
}

#[test]
fn a_start_that_is_no_event_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.goal(&["set", "x"]).exits(0);
    let (server, route) = (Server::new(&sandbox), route(&sandbox));
    after(&server, &route, "latest").fails(400, "Last-Event-ID");
    after(&server, &route, u64::MAX).fails(400, "connect again");
    server.get(&format!("{route}/events?last=-1")).fails(400, "last");
}

#[test]
fn turns_are_the_starts_ends_and_stops_of_the_stream() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("goal report --tokens 70; {WORKER}"), &["--max-turns", "1"]).exits(4);
    let (server, route) = (Server::new(&sandbox), route(&sandbox));
    sandbox.run(WORKER, &["--replace", "--max-turns", "1"]).exits(4);

    let turns = server.get(&format!("{route}/turns")).json(200);
    assert_has(&turns[1], json!({"type": "turn_finished", "turn": 1, "tokens": 70}));
    let wanted = ["turn_started", "turn_finished", "stopped"];
    let streamed = after(&server, &route, 0).events().filter_map(|(id, mut event)| {
        event["id"] = id.into();
        wanted.contains(&event["type"].as_str()?).then_some(event)
    });
    assert_eq!(turns, streamed.collect::<Value>());
}
