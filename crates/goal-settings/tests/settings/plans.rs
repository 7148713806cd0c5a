//! What a plan's file can do with a setting.

use goal_settings::plan::{Objection, admit, differences};
use goal_settings::{Key, Layer, Settings, Sources};

fn typed(flags: &[(Key, &str)]) -> Settings {
    let mut layer = Layer::new();
    flags.iter().for_each(|(key, text)| layer.set_text(*key, text).unwrap());
    Sources::new().flags(layer).load().unwrap()
}

#[test]
fn a_plan_sets_checks_and_lowers_limits_and_does_no_more() {
    let user = typed(&[
        (Key::MaxTurns, "5"),
        (Key::Checks, "lint"),
        (Key::Permissions, "edits"),
        (Key::Judge, "agent"),
    ]);
    for (key, text, expected) in [
        (Key::Until, "make", "make"),
        (Key::Checks, "make", r#"["lint","make"]"#),
        (Key::Checks, "", r#"["lint"]"#),
        (Key::MaxTurns, "3", "3"),
        (Key::MaxCostUsd, "2", "2"),
        (Key::MaxTurns, "6", "overruled"),
        (Key::MaxTurns, "-1", "overruled"),
        (Key::Judge, "none", "overruled"),
        (Key::Overrun, "off", "overruled"),
        (Key::Worktree, "false", "overruled"),
        (Key::MaxTurns, "many", "invalid"),
        (Key::Judge, "sh judge.sh", "forbidden"),
        (Key::Permissions, "all", "forbidden"),
        (Key::Agent, "codex", "forbidden"),
        (Key::Exec, "sh", "forbidden"),
        (Key::Acp, "sh", "forbidden"),
        (Key::Fallback, "codex", "forbidden"),
        (Key::Prices, "0,0", "forbidden"),
    ] {
        let mut task = user.clone();
        let found = match admit(&user, &mut task, key, text) {
            Ok(()) => serde_json::to_string(&task.value(key)).unwrap().trim_matches('"').to_owned(),
            Err(objection) => {
                assert_eq!(task, user);
                match objection {
                    Objection::Invalid(_) => "invalid",
                    Objection::Forbidden(_) => "forbidden",
                    Objection::Overruled(_) => "overruled",
                }
                .to_owned()
            }
        };
        assert_eq!(found, expected, "{key:?}: {text}");
    }
}

#[test]
fn only_what_changed_is_a_difference() {
    let earlier =
        typed(&[(Key::Exec, "a"), (Key::AgentArgs, "-v"), (Key::Until, "x"), (Key::MaxTurns, "5")]);
    let now = typed(&[(Key::Exec, "b"), (Key::AgentArgs, "-v"), (Key::MaxTurns, "5")]);
    let changed = differences(&earlier.remember(), &now.remember()).unwrap();
    let keys: Vec<Key> = Key::ALL.iter().copied().filter(|key| changed.contains(*key)).collect();
    assert_eq!(keys, [Key::Model, Key::Exec, Key::AgentArgs, Key::Until]);
    assert!(differences(&now.remember(), &now.remember()).unwrap().is_empty());
}
