//! The routes to the record of the work answer as the commands do.

use std::fs;

use serde_json::json;

use crate::harness::{SLEEPER, Sandbox};
use crate::http::{Server, route};

#[test]
fn summary_diff_undo_and_redo_are_those_of_the_commands() {
    let sandbox = Sandbox::new();
    sandbox.run("echo $GOAL_TURN_NUMBER > 'a b&c'", &["--max-turns", "1"]).exits(4);
    let (server, route) = (Server::new(&sandbox), route(&sandbox));
    let get = |path: &str| server.get(&format!("{route}/{path}"));
    let post = |path: &str, body| server.post(&format!("{route}/{path}"), body);
    let command = |args: &[&str]| sandbox.goal(&[args, &["--json"]].concat()).exits(0).json();
    let file = || fs::read_to_string(sandbox.workspace().join("a b&c")).unwrap();

    assert_eq!(get("summary").json(200), command(&["summary"]));
    assert_eq!(get("diff").json(200), command(&["diff"]));
    assert_eq!(get("diff?turn=2").json(200), command(&["diff", "--turn", "2"]));
    let patch = sandbox.goal(&["diff", "--turn", "2"]).stdout;
    assert_eq!(get("patch?turn=2&path=a%20b%26c").text(200), patch);
    get("patch?path=other").fails(404, "/diff");
    get("diff?turn=9").fails(400, "not recorded");

    let dry = post("undo", json!({"to": 1, "dryRun": true})).json(200);
    assert_eq!((dry, &*file()), (command(&["undo", "--to", "1", "--dry-run"]), "2\n"));
    post("redo", json!({"dryRun": false})).fails(409, "no undo");
    post("undo", json!({})).fails(400, "dryRun");
    post("undo", json!({"dryRun": false})).json(200);
    assert_eq!(file(), "1\n");
    post("redo", json!({"dryRun": false})).json(200);
    assert_eq!(file(), "2\n");

    let _runner = sandbox.spawn(&["resume", "--exec", SLEEPER]);
    sandbox.read_out("pid");
    post("undo", json!({"dryRun": false})).fails(409, "is running");
    sandbox.goal(&["set", "another", "--replace"]).exits(0);
    assert_eq!(get("diff").json(200), command(&["diff", "--previous"]));
    assert_eq!(get("patch?turn=2&path=a%20b%26c").text(200), patch);
    get("summary").fails(409, "replaced");
    post("undo", json!({"dryRun": true})).fails(409, "replaced");
}
