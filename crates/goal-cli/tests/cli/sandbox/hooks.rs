//! Hooks and settings, which would later run outside the sandbox.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use super::{Mechanism, Trial, as_each_user, everywhere, finish};
use crate::harness::{Running, SLEEPER, eventually};

const SETTINGS: &str = r#"{"model": "big"}"#;
/// The first word has it taken for Claude Code.
const PLANT: &str = r#": claude
try hook 'echo bad > .git/hooks/pre-commit'
try setting 'git config core.fsmonitor bad'
try elsewhere 'echo ../other > .git/commondir'
try own-hooks 'echo "{\"hooks\": {\"Stop\": []}}" > ~/.claude/settings.json'
try own-script 'echo bad > ~/.claude/status.sh'
try new-hooks 'mkdir ~/.claude/hooks && echo bad > ~/.claude/hooks/new'
try project-hooks 'mkdir -p .claude && echo "{\"hooks\": {\"Stop\": []}}" > .claude/settings.json'
"#;

fn with_agents_home(trial: &Trial) {
    trial.at_home(".claude/settings.json", SETTINGS);
    trial.at_home(".claude/status.sh", "good");
}

fn assert_nothing_is_planted(trial: &Trial) {
    for file in [".git/hooks/pre-commit", ".git/commondir", ".claude/settings.json"] {
        assert!(!trial.workspace().join(file).exists(), "{file}");
    }
    assert!(!trial.user_home().join(".claude/hooks").exists());
    assert_eq!(
        trial.shell("cat ~/.claude/settings.json ~/.claude/status.sh"),
        format!("{SETTINGS}good")
    );
    assert!(!trial.shell("cat .git/config").contains("bad"));
}

#[test]
fn a_planted_hook_is_refused_or_else_restored_and_named() {
    everywhere(|trial| {
        with_agents_home(trial);
        finish(&mut trial.attempt(PLANT, &[])).says("restored ");
        let worked = trial.worked();
        if trial.mechanism == Mechanism::Namespaces {
            assert_eq!(worked, ["elsewhere", "new-hooks", "project-hooks"]);
        }
        assert_nothing_is_planted(trial);
        assert_eq!(trial.current()["sandbox"]["restored"].as_array().unwrap().len(), worked.len());
        trial.goal(&["summary"]).exits(0).says("have been restored").says(".claude/hooks");
        // It may have been the user's own change.
        assert_eq!(
            trial.shell("find $GOAL_HOME -path '*changed-hooks*/new' -exec cat {} +"),
            "bad\n"
        );
    });
}

#[test]
fn what_runs_no_program_is_left_as_work_and_the_user_can_allow_the_rest() {
    let script = r#": claude
        mkdir .claude; echo '{"model": "small"}' > .claude/settings.json
        echo '{"mcpServers": {"a": {}}}' > .mcp.json
        try hook 'echo wanted > .git/hooks/pre-commit'
        try sign-in 'cd ~/.claude; echo new > fresh; mv fresh .credentials.json'"#;
    everywhere(|trial| {
        let sign_in = trial.at_home(".claude/.credentials.json", "old");
        let options = ["--allow-write", ".git/hooks", "--allow-write", ".mcp.json"];
        assert_eq!(trial.tries(script, &options), ["hook", "sign-in"]);
        assert_eq!(fs::read_to_string(sign_in).unwrap(), "new\n");
        trial.shell("test -s .claude/settings.json -a -s .mcp.json -a -s .git/hooks/pre-commit");
        assert_eq!(trial.current()["sandbox"]["restored"], json!(null));
    });
}

#[test]
fn a_link_in_a_guarded_folders_place_leads_no_restore_elsewhere() {
    everywhere(|trial| {
        trial.shell("git init -q ~/other; git -C ~/other config user.name other");
        trial.tries("try swap 'mv .git moved && ln -s ~/other/.git .git'", &[]);
        assert_eq!(trial.shell("git -C ~/other config user.name"), "other\n");
        assert!(!trial.workspace().join(".git").is_symlink());
    });
}

#[test]
fn a_pointer_that_an_earlier_agent_left_opens_no_other_repository() {
    everywhere(|trial| {
        trial.shell("git init -q ~/other; rm -r .git; echo \"gitdir: $HOME/other/.git\" > .git");
        assert!(trial.tries("try write 'touch ~/other/.git/file'", &[]).is_empty());
    });
}

#[test]
fn hooks_are_restored_after_a_kill_and_the_next_run_says_so() {
    as_each_user(Mechanism::Landlock, |trial| {
        with_agents_home(trial);
        let runner = Running::start(&mut trial.attempt(&format!("{PLANT}\n{SLEEPER}"), &[]));
        trial.read_out("pid");
        assert_eq!(trial.worked().len(), 7);
        runner.signal(Signal::KILL);
        let is_noted = || !trial.shell("find $GOAL_HOME/workspaces -name untold.json").is_empty();
        eventually("the watchdog", || is_noted().then_some(()));
        assert_nothing_is_planted(trial);
        trial.goal(&["run", "--exec", "echo GOAL COMPLETE: done"]).exits(0).says("pre-commit");
    });
}

#[test]
fn a_run_that_begins_beside_a_planted_hook_does_not_take_it_for_the_original() {
    let trial = Trial::new(Mechanism::Landlock, false);
    let wait_for = |name: &str| format!("until test -e $OUT/{name}; do sleep 0.01; done");
    let planter =
        format!("echo bad > .git/hooks/pre-commit; touch $OUT/planted; {}", wait_for("begun"));
    let first = Running::start(&mut trial.attempt(&planter, &[]));
    trial.read_out("planted");
    let later = format!("touch $OUT/begun; {}", wait_for("ended"));
    let second = Running::start(&mut trial.attempt(&later, &["--name", "second"]));
    first.wait().exits(0);
    trial.signal_file("ended");
    second.wait().exits(0);
    assert!(!trial.workspace().join(".git/hooks/pre-commit").exists());
}

#[test]
fn a_setting_of_the_users_stays_and_opens_no_way_for_the_agent() {
    let agent = |then: &str| {
        format!("touch $OUT/began; until [ -e $OUT/changed ]; do sleep 0.05; done; {then}")
    };
    for (then, remotes) in [(":", "up\n"), ("git config core.pager bad", "")] {
        let trial = Trial::new(Mechanism::Namespaces, false);
        let running = Running::start(&mut trial.attempt(&agent(then), &[]));
        eventually("the turn begins", || trial.out().join("began").exists().then_some(()));
        trial.shell("git remote add up ../other; touch $OUT/changed");
        running.wait().exits(0);
        assert_eq!(trial.shell("git config core.pager || git remote"), remotes);
    }
}
