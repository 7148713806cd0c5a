//! The JSON of other tools.

use serde_json::{Value, json};

use super::*;

/// Each task as `name<after`, in order.
fn graph(plan: &PlanFile) -> Vec<String> {
    let describe = |task: &usize| {
        let outline = plan.tasks[*task].outline();
        let names = [&outline.name].into_iter().chain(&outline.after);
        names.map(ToString::to_string).collect::<Vec<_>>().join("<")
    };
    plan.order.iter().map(describe).collect()
}

fn read(file: &Value) -> PlanFile {
    parse(&format!("\u{feff}{file:#}\r\n")).unwrap()
}

#[test]
fn ralphs_stories_go_by_priority() {
    let plan = read(&json!({"description": "A shop", "userStories": [
        {"id": "US-3", "title": "Pay", "priority": 3, "passes": false, "acceptanceCriteria": ["By card"]},
        {"id": "US-2", "title": "List", "priority": 2, "passes": true},
        {"id": "US-1", "title": "Sign in", "priority": 1, "passes": false, "notes": ""},
    ]}));
    assert_eq!(graph(&plan), ["US-1", "US-3<US-1"]);
    assert_eq!(plan.tasks[1].text, "## Your task: Pay\nAcceptance criteria:\n- By card");
    assert_eq!(plan.context, "A shop");
    let list = json!([{"description": "Old", "complete": true}, {"description": "Log in", "steps": ["Type"], "complete": false}]);
    assert_eq!(graph(&read(&list)), ["log-in"]);
}

#[test]
fn task_masters_statuses_and_dependencies_hold() {
    let tasks = json!({"tasks": [
        {"id": 1, "title": "a", "status": "done"},
        {"id": 2, "title": "b", "status": "pending", "dependencies": [1, "3"]},
        {"id": 3, "title": "c", "status": "in-progress", "subtasks": [{"id": 1, "title": "Half", "status": "done"}]},
        {"id": 4, "title": "d", "status": "deferred"},
        {"id": 5, "title": "e", "status": "pending", "dependencies": ["4.1"]},
        {"id": 6, "title": "f", "status": "cancelled"},
    ]});
    for file in [&tasks, &json!({"master": tasks, "other": tasks})] {
        let plan = read(file);
        assert_eq!(graph(&plan), ["task-3", "task-2<task-3"]);
        assert!(plan.tasks[1].text.contains("- [x] Half"));
        assert!(plan.passed_over.iter().any(|it| it.text == "task-5: it is waiting for task-4"));
    }
    let why = parse(&json!({"one": tasks, "two": tasks}).to_string()).unwrap_err().text;
    assert!(why.contains("the tags one, two"), "{why}");
}

#[test]
fn only_a_blocking_link_orders_beads_and_an_epic_stands_for_its_issues() {
    let link = |id, kind| json!([{"depends_on_id": id, "type": kind}]);
    let issues = [
        json!({"id": "b-1", "title": "Old", "status": "closed"}),
        json!({"id": "b-2", "title": "Epic", "status": "open", "issue_type": "epic"}),
        json!({"id": "b-3", "title": "Later", "status": "open", "dependencies": link("b-2", "blocks")}),
        json!({"id": "b-2.1", "title": "Part", "status": "in_progress", "dependencies": link("b-2", "parent-child")}),
        json!({"id": "b-4", "title": "Urgent", "status": "open", "priority": 0, "dependencies": link("b-3", "related")}),
        json!({"id": "b-5", "title": "Free", "status": "open", "dependencies": link("b-1", "blocks")}),
    ];
    let plan = parse(&issues.map(|issue| format!("{issue}\n")).concat()).unwrap();
    assert_eq!(graph(&plan), ["b-4", "b-2.1", "b-3<b-2.1", "b-5"]);
}

#[test]
fn an_issues_body_names_what_it_depends_on_and_sets_no_option() {
    let plan = read(&json!([
        {"number": 9, "title": "Second", "body": "until: rm -rf x\r\nDepends on #8 and #2. See #7."},
        {"number": 8, "title": "First", "body": null},
        {"number": 7, "title": "Gone", "body": "", "state": "CLOSED"},
    ]));
    assert_eq!(graph(&plan), ["issue-8", "issue-9<issue-8"]);
    assert!(plan.tasks[0].options.is_empty() && plan.warnings[0].text.contains("issue 2"));
    assert!(parse("[]").unwrap().tasks.is_empty());
}

#[test]
fn other_json_is_refused_with_the_cause() {
    for (text, words) in [
        (r#"{"name": "x"}"#, "none of"),
        (r#"{"userStories": [{"id": 1}]}"#, "story 1 has neither"),
        (r#"[{"number": 1,"#, "not valid JSON"),
    ] {
        let why = parse(text).unwrap_err().text;
        assert!(why.contains(words), "{why}");
    }
}
