//! The facts that `goal` keeps with a Goal, and the notes that stood for them in older formats.

use goal_core::facts::Fact;
use goal_core::plan::restored_ceilings;
use goal_core::{Command, State};
use serde_json::json;

use crate::rig::Rig;

fn conversation(agent: &str, bookmark: &str) -> Fact {
    Fact::Conversation { agent: agent.into(), bookmark: bookmark.into() }
}

#[test]
fn a_fact_replaces_only_its_like_and_is_not_stored_twice() {
    let mut rig = Rig::running();
    let id = rig.goal().id();
    let mut set = |fact| rig.send(Command::set_fact(id, fact)).len();
    assert_eq!(set(Fact::StopCommandsOwed(false)), 0);
    for fact in [conversation("a", "1"), conversation("b", "2"), conversation("a", "3")] {
        assert_eq!([set(fact.clone()), set(fact)], [1, 0]);
    }
    assert_eq!(["a", "b"].map(|agent| rig.goal().conversation(agent)), [Some("3"), Some("2")]);
}

#[test]
fn the_notes_of_older_formats_are_read_from_records_and_from_snapshots() {
    let mut rig = Rig::running();
    let id = rig.goal().id();
    let hook = json!({"conversation": "c", "hops": 2, "delivery": {
        "permit": rig.permit(), "workspace": 5, "charged_until": 9, "transcript_offset": 4,
    }});
    for (key, value) in [
        ("options", "{}"),
        ("conversation with codex", "thread"),
        ("plan", "billing"),
        ("on-stop", "owed"),
        ("own ceiling on tokens", "0"),
        ("protection", r#"{"list":"x","executable":[1],"frozen":["t/**"],"ignore_lines":[]}"#),
        ("hook", &hook.to_string()),
    ] {
        rig.send(Command::note(id, key, Some(value.to_owned())));
    }
    let goal = rig.goal();
    assert_eq!((goal.options(), goal.conversation("codex")), (Some("{}"), Some("thread")));
    assert_eq!((goal.plan(), goal.stop_commands_owed()), (Some(&"billing".into()), true));
    assert_eq!(restored_ceilings(goal).len(), 2);
    assert_eq!(goal.protection().unwrap().frozen, ["t/**"]);
    assert_eq!(goal.hook().unwrap().turn.as_ref().unwrap().transcript_offset, 4);

    let mut stored = json!(rig.state)["V3"].take();
    stored["extras"].as_array_mut().unwrap().retain(|extra| extra.get("Facts").is_none());
    assert_eq!(serde_json::from_value::<State>(json!({"V2": stored})).unwrap(), rig.state);
}

#[test]
fn an_old_note_does_not_come_back_over_a_newer_fact() {
    let mut rig = Rig::running();
    let id = rig.goal().id();
    rig.send(Command::note(id, "on-stop", Some("owed".to_owned())));
    rig.send(Command::set_fact(id, Fact::StopCommandsOwed(false)));
    let restored: State = serde_json::from_value(json!(rig.state)).unwrap();
    assert!(!restored.goal().unwrap().stop_commands_owed());
}
