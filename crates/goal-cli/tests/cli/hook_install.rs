//! `goal hook install`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::harness::{Outcome, Running, Sandbox};

const PROJECT_FILE: &str = ".qwen/settings.json";

fn install(sandbox: &Sandbox, options: &[&str]) -> Outcome {
    sandbox.goal(&[&["hook", "install", "--agent", "qwen", "--project"], options].concat())
}

fn read(sandbox: &Sandbox) -> String {
    fs::read_to_string(sandbox.workspace().join(PROJECT_FILE)).unwrap()
}

#[test]
fn each_agent_gets_the_hook_in_its_own_file_and_unit_of_time() {
    for (agent, variable, file, timeout) in [
        ("claude", "CLAUDE_CONFIG_DIR", "settings.json", 86_400),
        ("codex", "CODEX_HOME", "hooks.json", 86_400),
        ("qwen", "QWEN_HOME", "settings.json", 86_400_000),
    ] {
        let sandbox = Sandbox::new();
        let in_home = sandbox.out().join(format!(".{agent}"));
        let moved = sandbox.out().join("moved");
        for (name, value, folder) in
            [("HOME", &sandbox.out(), &in_home), (variable, &moved, &moved)]
        {
            let mut command = sandbox.command(&["hook", "install", "--agent", agent]);
            Running::start(command.env(name, value)).wait().exits(0);
            let settings: Value =
                serde_json::from_slice(&fs::read(folder.join(file)).unwrap()).unwrap();
            let hook = &settings["hooks"]["Stop"][0]["hooks"][0];
            assert_eq!((&hook["type"], &hook["timeout"]), (&json!("command"), &json!(timeout)));
            let words = shlex::split(hook["command"].as_str().unwrap()).unwrap();
            assert!(fs::exists(&words[0]).unwrap() && words[1..] == ["hook", "stop"], "{words:?}");
        }
    }
}

#[test]
fn installing_twice_and_removing_leaves_the_file_as_it_was() {
    let theirs = r#"{"hooks": [{"type": "command", "command": "notify && goal hook stop"}]}"#;
    for original in [
        "\u{feff}{\r\n  // mine\r\n  \"theme\": \"dark\", /* too */\r\n}\r\n".to_owned(),
        format!("{{\n  \"hooks\": {{\n    \"Stop\": [\n      {theirs}\n    ]\n  }}\n}}\n"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(PROJECT_FILE, &original);
        install(&sandbox, &["--remove"]).exits(0).says("no Stop hook");
        install(&sandbox, &[]).exits(0).says("now in");
        let installed = read(&sandbox);
        assert_ne!(installed, original);
        install(&sandbox, &[]).exits(0).says("already in");
        assert_eq!(read(&sandbox), installed);
        install(&sandbox, &["--remove"]).exits(0).says("Removed");
        assert_eq!(read(&sandbox), original);
    }
}

#[test]
fn a_moved_program_is_updated_and_a_named_goal_gets_its_own_hook() {
    let sandbox = Sandbox::new();
    let old = json!({"type": "command", "command": "'/old place/goal' hook stop", "timeout": 5});
    sandbox.write(PROJECT_FILE, json!({"hooks": {"Stop": [{"hooks": [old]}]}}).to_string());
    install(&sandbox, &[]).exits(0);
    install(&sandbox, &["--name", "docs"]).exits(0);
    let text = read(&sandbox);
    assert!(!text.contains("old place") && text.contains(r#""timeout":5"#), "{text}");
    assert_eq!(
        (text.matches("hook stop").count(), text.matches("stop --name docs").count()),
        (2, 1)
    );
}

#[test]
fn a_link_and_a_mode_are_kept() {
    let sandbox = Sandbox::new();
    let (real, link) = (sandbox.out().join("dotfile"), sandbox.workspace().join(PROJECT_FILE));
    fs::write(&real, "{}").unwrap();
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(link.parent().unwrap()).unwrap();
    symlink(&real, &link).unwrap();
    install(&sandbox, &[]).exits(0);
    assert!(link.is_symlink() && sandbox.read_out("dotfile").contains("hook stop"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_file_that_is_not_understood_is_not_touched() {
    for text in [r#"{"a": 1 "b": 2}"#, "[]", r#"{"hooks": 1}"#, r#"{"hooks": {"Stop": {}}}"#] {
        let sandbox = Sandbox::new();
        sandbox.write(PROJECT_FILE, text);
        install(&sandbox, &[]).exits(2).says(PROJECT_FILE);
        assert_eq!(read(&sandbox), text);
    }
}
