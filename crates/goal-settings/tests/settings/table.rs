//! What holds for every row of the table.

use std::collections::HashSet;

use goal_core::Budget;
use goal_settings::{Key, Settings};

use crate::{Files, file_with};

#[test]
fn names_flags_and_variables_are_unique_and_agree() {
    let mut seen = HashSet::new();
    for &key in Key::ALL {
        assert_eq!(key.name().parse(), Ok(key));
        assert!(seen.insert(key.env()), "{key}");
        if let Some(flag) = key.flag() {
            assert_eq!(key.env(), format!("GOAL_{}", flag.to_uppercase().replace('-', "_")));
        }
    }
}

#[test]
fn every_budget_has_a_setting_with_its_default_grant() {
    let defaults: Vec<_> = Budget::ALL.iter().map(|budget| budget.default_grant()).collect();
    assert_eq!(Settings::default().grants(), defaults);
}

#[test]
fn every_default_can_be_written_in_a_file() {
    let defaults = Settings::default();
    for &key in Key::ALL.iter().filter(|key| key.default_text().is_some()) {
        let json = serde_json::to_string(&defaults.value(key)).unwrap();
        let settings = Files::with_user(file_with(key, &json)).load();
        assert_eq!(settings.origin(key).as_str(), "user");
        assert_eq!(Some(settings.value(key).to_string()), key.default_text());
    }
}

#[test]
fn help_states_range_and_default() {
    assert_eq!(
        Key::MaxTurns.help(),
        "Turns that a Goal may take before it hands off [up to 10000, or -1 for no limit; default: -1]"
    );
    assert!(Key::IdleTimeout.help().ends_with("[such as 90s, or off; default: 30m]"));
    assert!(Key::Permissions.help().ends_with("[one of default, edits, all; default: default]"));
    assert!(!Key::Fresh.help().contains('['));
}

#[test]
fn a_wrong_name_earns_the_nearest_right_one() {
    for (given, meant) in [
        ("model.goalMaxTurn", Key::MaxTurns),
        ("model.goalmaxturns", Key::MaxTurns),
        ("modle.goalMaxTurns", Key::MaxTurns),
        ("goalMaxTurns", Key::MaxTurns),
        ("max-turns", Key::MaxTurns),
        ("model.maxTurns", Key::MaxTurns),
        ("model.goal_token_budget", Key::TokenBudget),
        ("model.goalMaxMinutes", Key::MaxActiveMinutes),
        ("run.check", Key::Checks),
        ("agent", Key::Agent),
    ] {
        let message = given.parse::<Key>().unwrap_err().to_string();
        assert_eq!(message, format!("`{given}` is not a setting; did you mean `{meant}`?"));
    }
    assert_eq!("theme".parse::<Key>().unwrap_err().to_string(), "`theme` is not a setting");
}
