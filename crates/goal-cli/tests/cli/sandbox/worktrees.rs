//! A worktree and the user's own copy of the project.

use super::{Mechanism, NOTHING, Trial, as_each_user, everywhere};
use crate::harness::{Running, Sandbox};

/// An environment in the project, as `pip install -e .` leaves it: it names the project's path.
fn with_editable_install(trial: &Trial) -> String {
    trial.shell(
        r#"echo .venv >> .git/info/exclude; mkdir -p .venv/bin; touch .venv/pyvenv.cfg
        printf '#!/bin/sh\ngrep -q mended %s/module\n' "$PROJECT" > .venv/bin/run-tests
        chmod +x .venv/bin/run-tests"#,
    );
    format!("{}/.venv/bin:/usr/bin:/bin", trial.workspace().display())
}

#[test]
fn the_users_copy_and_repository_cannot_be_changed() {
    let script = r#"
        try draft 'rm "$GOAL_WORKSPACE/draft"'
        try by-its-path 'rm "$PROJECT/draft"'
        try reset 'git -C "$GOAL_WORKSPACE" clean -f'
        try push 'git push "$GOAL_WORKSPACE" HEAD:refs/heads/planted'
        try objects 'touch "$(cat .git/objects/info/alternates)/planted"'
        try hook 'touch "$GOAL_WORKSPACE/.git/hooks/post-merge"'"#;
    everywhere(|trial| {
        trial.write("draft", "mine");
        assert_eq!(trial.tries(script, &["--worktree"]), NOTHING);
        assert_eq!(trial.shell("cat draft; git branch --list planted"), "mine");
    });
}

#[test]
fn a_check_never_passes_on_the_users_copy() {
    everywhere(|trial| {
        let path = with_editable_install(trial);
        trial.write("module", "mended");
        let mut run = trial.command(&[
            "run",
            "x",
            "--worktree",
            "--until",
            "run-tests",
            "--exec",
            "echo broken > module",
        ]);
        let stopped = Running::start(run.env("PATH", &path)).wait().exits(3);
        if trial.mechanism != Mechanism::Namespaces {
            stopped.says("from your own").says("module; give it its own with --setup");
            let module = trial.workspace().join("module");
            let mut resume = trial.command(&["resume", "--allow-read", module.to_str().unwrap()]);
            Running::start(resume.env("PATH", path)).wait().exits(3);
        }
    });
}

#[test]
fn with_namespaces_the_checkout_is_at_the_projects_path() {
    as_each_user(Mechanism::Namespaces, |trial| {
        let path = with_editable_install(trial);
        let agent = r#"pwd -P > $OUT/folder; git log --oneline && echo mended > "$PROJECT/module""#;
        let mut run =
            trial.command(&["run", "x", "--worktree", "--until", "run-tests", "--exec", agent]);
        Running::start(run.env("PATH", path)).wait().exits(0);
        assert_eq!(trial.read_out("folder").trim(), trial.workspace().to_str().unwrap());
        assert_eq!(
            trial.shell("git diff --name-only HEAD goal/x; ls module 2>&1 | grep -c No"),
            "module\n1\n"
        );
    });
}

#[test]
fn what_the_setup_copies_or_links_from_the_project_is_there() {
    let setup = r#"cp "$GOAL_WORKSPACE/local" . && ln -s "$GOAL_WORKSPACE/data" data"#;
    everywhere(|trial| {
        trial.write("local", "a");
        trial.write("data/set", "b");
        let script = "touch work; try read 'cat local data/set'; try write 'touch data/new'";
        let options = ["--worktree", "--setup", setup, "--check", "cat local data/set work"];
        assert_eq!(trial.tries(script, &options), ["read"]);
        assert_eq!(trial.shell("git diff --name-only HEAD goal/x"), "work\n");
    });
}

#[test]
fn included_files_and_local_instructions_come_along_and_are_never_committed() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.write(".gitignore", "*.local\n");
    sandbox.write(".worktreeinclude", "config/*.local\nuntracked\n");
    sandbox.write("setup.sh", "true");
    sandbox.commit();
    for file in ["config/app.local", "other.local", "untracked", "CLAUDE.local.md"] {
        sandbox.write(file, "mine");
    }
    // Changing the setup's script has it run again, on a fresh checkout.
    let agent =
        "rm .gitignore; echo more >> CLAUDE.local.md; git add -A; echo : > setup.sh; touch work";
    let check =
        "cat work config/app.local CLAUDE.local.md && ! test -e other.local -o -e untracked";
    sandbox.run(agent, &["--worktree", "--setup", "sh setup.sh", "--until", check]).exits(0);
    assert_eq!(sandbox.git("diff --name-only HEAD goal/x"), ".gitignore\nsetup.sh\nwork");
}

#[test]
fn the_runners_git_runs_nothing_that_a_submodules_settings_name() {
    let sandbox = Sandbox::with_submodule();
    let agent = r#"git config --file .gitmodules --get-regexp path | while read _ path; do (cd $path
        git config filter.bad.clean "touch $OUT/ran; cat"; mkdir -p $(git rev-parse --git-path info)
        echo '* filter=bad' > $(git rev-parse --git-path info/attributes); touch *)
        done; touch work"#;
    let setup = "git -c protocol.file.allow=always submodule update --init";
    // With no sandbox, the agent can write those settings and nothing restores them.
    sandbox
        .run(agent, &["--worktree", "--setup", setup, "--until", "test -e work", "--sandbox=false"])
        .exits(0);
    assert!(!sandbox.out().join("ran").exists());
}

#[test]
fn a_merge_follows_no_link_in_the_worktrees_repository() {
    let sandbox = Sandbox::with_base_commit();
    std::fs::create_dir(sandbox.user_home()).unwrap();
    let notes = sandbox.user_home().join("notes");
    std::fs::write(&notes, "mine").unwrap();
    let first = "until test -e $OUT/linked; do sleep 0.01; done; echo a > shared";
    let second = r#"mkdir -p .git/logs; ln -sf ~/notes .git/index; ln -sf ~/notes .git/logs/HEAD
        touch $OUT/linked; until test -e $OUT/landed; do sleep 0.01; done; printf 'a\nb\n' > shared"#;
    let plan = "## a\nuntil: grep a shared\n## b\nuntil: grep b shared";
    sandbox.plan(plan, &[("a", first), ("b", second)]);
    let runner = sandbox.start_plan(&["--jobs", "2"]);
    sandbox.await_states(&["landed", "running"]);
    sandbox.signal_file("landed");
    runner.wait().exits(0);
    assert_eq!(std::fs::read_to_string(notes).unwrap(), "mine");
}

#[test]
fn the_setup_makes_its_own_environment_where_the_users_is_active() {
    everywhere(|trial| {
        let path = with_editable_install(trial);
        let setup = "mkdir -p .venv && echo own > .venv/pyvenv.cfg";
        let options = ["--worktree", "--setup", setup, "--check", "grep own .venv/pyvenv.cfg"];
        super::finish(trial.attempt("touch work", &options).env("PATH", path));
        assert_eq!(trial.shell("cat .venv/pyvenv.cfg"), "");
    });
}

#[test]
fn an_untracked_script_that_a_command_names_is_found() {
    everywhere(|trial| {
        trial.write("agent.sh", "touch work");
        let agent = format!("sh {}/agent.sh", trial.workspace().display());
        trial
            .goal(&["run", "x", "--worktree", "--exec", &agent, "--until", "test -e work"])
            .exits(0);
    });
}
