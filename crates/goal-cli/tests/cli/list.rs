//! `goal list` and `goal stats`.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{SLEEPER, Sandbox, assert_has};
use crate::journal::spoil;

/// Oldest first: one complete, one cleared while active, and elsewhere one out of turns.
fn three_goals() -> Sandbox {
    let sandbox = Sandbox::new();
    let agent = "goal report --tokens 1000 --cost 0.1 --progress 1";
    sandbox
        .goal(&["run", "Fix the Build", "--exec", agent, "--until", "true", "--baseline=false"])
        .exits(0);
    sandbox.goal(&["set", "Write docs"]).exits(0);
    sandbox.goal(&["clear"]).exits(0);
    let elsewhere = sandbox.out();
    let place = ["-C", elsewhere.to_str().unwrap(), "--name", "night"];
    sandbox
        .goal(&[&place[..], &["run", "Port it", "--exec", agent, "--max-turns", "1"]].concat())
        .exits(4);
    sandbox
}

fn listed(sandbox: &Sandbox, filters: &[&str]) -> Vec<Value> {
    let list = sandbox.goal(&[&["list", "--json"], filters].concat()).exits(0).json();
    list["goals"].as_array().unwrap().clone()
}

#[test]
fn the_list_spans_workspaces_and_past_goals() {
    let sandbox = three_goals();
    let [port, docs, build] = &listed(&sandbox, &[])[..] else { panic!() };
    assert_has(port, json!({"workspace": sandbox.out(), "name": "night", "tenure": "current"}));
    assert_has(&port["goal"], json!({"limitKind": "turn_budget", "tokensUsed": 2000}));
    assert_has(docs, json!({"workspace": sandbox.workspace(), "tenure": "cleared"}));
    assert_has(&build["goal"], json!({"status": "complete", "turnCount": 1, "costUsd": 0.1}));

    let text = sandbox.goal(&["list"]).exits(0);
    text.says("usage limited (turn budget) · 1/1 turns and a hand-off")
        .says("cleared while active")
        .says("--name night");
}

#[test]
fn filters_narrow_by_status_date_and_text() {
    let sandbox = three_goals();
    for (filters, expected) in [
        (&["--status", "complete"][..], &["Fix the Build"][..]),
        (&["--status", "complete,usage_limited"], &["Port it", "Fix the Build"]),
        (&["--status", "active"], &[]),
        (&["build"], &["Fix the Build"]),
        (&["-n", "1"], &["Port it"]),
        (&["--since", "2d", "docs"], &["Write docs"]),
        (&["--since", "9000-01-01"], &[]),
        (&["--before", "1h ago"], &[]),
        (&["--before", "9000-01-01T00:00Z", "--since", "1960-01-01 12:00", "port"], &["Port it"]),
    ] {
        let found = listed(&sandbox, filters);
        let objectives: Vec<_> = found.iter().map(|row| &row["goal"]["objective"]).collect();
        assert_eq!(objectives, expected, "{filters:?}");
    }
    sandbox.goal(&["list", "absent"]).exits(0).says("No Goal matches");
    sandbox.goal(&["list", "--since", "soon"]).exits(2).says("such as");
    sandbox.goal(&["stats", "--status", "done"]).exits(2).says("usage_limited");
}

#[test]
fn stats_add_up_what_is_known_and_say_what_is_not() {
    let sandbox = three_goals();
    sandbox
        .goal(&["run", "Quietly", "--exec", "true", "--until", "true", "--baseline=false"])
        .exits(0);
    let stats = sandbox.goal(&["stats", "--json"]).exits(0).json();
    let total = json!({"goals": 4, "turnCount": 4, "tokensUsed": 3000, "costUsd": 0.3, "goalsWithoutTokens": 1});
    assert_has(&stats, total);
    assert_has(&stats["byOutcome"]["complete"], json!({"goals": 2, "tokensUsed": 1000}));
    assert_has(&stats["byOutcome"]["abandoned"], json!({"goals": 1, "costUsd": null}));
    assert_has(&stats["byStopKind"]["turn_budget"], json!({"goals": 1}));
    assert_has(&stats["byWorkspace"][sandbox.out().to_str().unwrap()], json!({"turnCount": 2}));
    assert_has(&sandbox.goal(&["stats", "--json", "quietly"]).json(), json!({"tokensUsed": null}));
    sandbox.goal(&["stats"]).exits(0).says("3k    $0.30  all").says("unknown for 1 of these 4");
}

#[test]
fn with_no_goals_both_say_how_to_begin() {
    let sandbox = Sandbox::new();
    sandbox.goal(&["list"]).exits(0).says("No Goals yet");
    sandbox.goal(&["stats"]).exits(0).says("No Goals yet");
    assert_eq!(listed(&sandbox, &[]), [] as [Value; 0]);
}

#[test]
fn a_runner_is_listed_as_attached_only_while_it_lives() {
    let sandbox = Sandbox::new();
    let runner = sandbox.start(SLEEPER, &[]);
    sandbox.read_out("pid");
    assert_has(&listed(&sandbox, &[])[0], json!({"attached": true, "activity": "running"}));
    drop(runner);
    assert_has(&listed(&sandbox, &[])[0], json!({"attached": false, "activity": "idle"}));
}

#[test]
fn a_corrupt_index_or_one_damaged_journal_hides_no_other_goal() {
    let sandbox = three_goals();
    let before = listed(&sandbox, &[]);
    fs::write(sandbox.home().join("index/goals.sqlite"), "garbage").unwrap();
    assert_eq!(listed(&sandbox, &[]), before);

    spoil(&sandbox, "Write docs");
    let workspace = sandbox.workspace();
    sandbox
        .goal(&["list"])
        .exits(0)
        .says("Port it")
        .says("is damaged")
        .says(&format!("in {}, Goals", workspace.display()));
}

#[test]
fn a_workspace_name_cannot_steer_the_terminal() {
    let sandbox = Sandbox::new();
    let folder = "a\u{1b}[2J\nb";
    sandbox.write(format!("{folder}/file"), "");
    sandbox.goal(&["-C", folder, "set", "two\nlines"]).exits(0);
    for command in ["list", "stats"] {
        let output = sandbox.goal(&[command]).exits(0).says("/a b");
        assert!(!output.stdout.contains('\u{1b}'), "{output:?}");
    }
}

/// Exports the sandbox's journal into its new sibling folder `name`, which it returns.
fn import_into(sandbox: &Sandbox, name: &str) -> String {
    let folder = sandbox.out().join(name).to_str().unwrap().to_owned();
    fs::create_dir(&folder).unwrap();
    let export = sandbox.goal(&["journal", "export"]).exits(0).stdout;
    sandbox.goal_with_input(&["-C", &folder, "journal", "import"], export).exits(0);
    folder
}

#[test]
fn an_imported_goal_is_listed_and_counted_once() {
    let sandbox = three_goals();
    sandbox.run("goal report --tokens 50 --progress 1", &["--max-turns", "1"]).exits(4);
    let before = sandbox.goal(&["stats", "--json"]).json();
    let new = import_into(&sandbox, "new");
    let copy = format!("in {new}; a copy is in {}", sandbox.workspace().display());
    sandbox.goal(&["list"]).exits(0).says(&copy);
    let after = sandbox.goal(&["stats", "--json"]).json();
    assert_has(&after, json!({"goals": 4, "tokensUsed": before["tokensUsed"]}));
    assert_eq!(listed(&sandbox, &["-n", "3"]).len(), 3);

    // The copy that was left behind matches no filter, though it is the one that is still stopped.
    sandbox.goal(&["-C", &new, "resume", "--until", "true"]).exits(0);
    fs::remove_dir_all(sandbox.workspace()).unwrap();
    sandbox.goal_in(&new, &["set", "next"]).exits(0);
    let list = |filters: &[&str]| {
        let list = sandbox.goal_in(&new, &[&["list", "--json"], filters].concat()).exits(0).json();
        list["goals"].as_array().unwrap().clone()
    };
    assert_eq!(list(&[]).len(), 5);
    let [port] = &list(&["--status", "usage_limited"])[..] else { panic!() };
    assert_eq!(port["goal"]["objective"], "Port it");
}

#[test]
fn a_journal_that_was_cut_short_is_named_with_a_command_that_shows_it() {
    for length in [20, 100, 1_000] {
        let sandbox = Sandbox::new();
        sandbox.write("inner/file", "");
        for name in ["default", "api"] {
            sandbox.goal(&["set", "encloses", "--name", name]).exits(0);
        }
        let inner =
            |args: &[&str]| sandbox.goal(&[&["-C", "inner", "--name", "api"], args].concat());
        inner(&["run", "x", "--exec", "seq 500", "--until", "true", "--baseline=false"]).exits(0);
        assert_eq!(sandbox.goal(&["list", "--json"]).json()["problems"], json!([]));
        let journal = inner(&["journal", "path"]).stdout;
        fs::File::options().write(true).open(journal.trim()).unwrap().set_len(length).unwrap();

        let list = sandbox.goal(&["list", "--json"]).exits(0).json();
        let problem = list["problems"][0].as_str().unwrap_or_else(|| panic!("{length}: {list}"));
        let command: Vec<&str> = problem.split('`').nth(1).unwrap().split(' ').collect();
        sandbox.goal(&command[1..]).exits(1).says(journal.trim()).says("journal repair");
        inner(&["journal", "repair"]).exits(0);
        assert_eq!(sandbox.goal(&["list", "--json"]).json()["problems"], json!([]));
    }
}

#[test]
fn a_goal_whose_folder_is_gone_says_so_and_invites_no_resume() {
    let sandbox = three_goals();
    let out = sandbox.out().to_str().unwrap().to_owned();
    fs::remove_dir_all(&out).unwrap();
    assert_eq!(listed(&sandbox, &["port"])[0]["workspaceIsGone"], true);
    assert_eq!(listed(&sandbox, &["build"])[0]["workspaceIsGone"], false);
    let status = sandbox.goal(&["-C", &out, "--name", "night", "status"]).says("night clear");
    for outcome in [sandbox.goal(&["list", "port"]).says("which is gone"), status] {
        let said = outcome.exits(0).says("Its folder is gone").stdout;
        assert!(!said.to_lowercase().contains("resume"), "{said}");
    }
}
