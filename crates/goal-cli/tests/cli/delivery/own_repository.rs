//! What an agent does with git in a worktree stays there.

use std::path::Path;

use crate::harness::{Running, Sandbox};

const COMMIT: &str = "git add -A; git commit -qm own";

#[test]
fn the_users_stash_tags_configuration_and_branches_are_out_of_reach() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.git("tag v1");
    sandbox.git("branch mine");
    sandbox.write("base.txt", "draft\n");
    sandbox.git("stash -q");
    let users = || {
        ["stash list", "tag", "config --local --list", "rev-parse main mine"]
            .map(|it| sandbox.git(it))
    };
    let before = users();

    let agent = "git stash pop; git tag -d v1; git tag v2; git branch -D mine; git config a.b c
        git config user.name n; git config user.email e; touch work; git add -A; git commit -qm own
        git branch -f main; git push; git gc -q --prune=now";
    sandbox.in_worktree(agent, "test -e work", &[]).exits(0);
    assert_eq!((users(), sandbox.committed()), (before, "A\twork".to_owned()));
    assert_eq!(sandbox.git("branch --format='%(refname:short)'"), "goal/x\nmain\nmine");
    assert_eq!(sandbox.pins(), "");
}

#[test]
fn it_has_the_users_identity_filters_history_and_tags() {
    let sandbox = Sandbox::with_files(&[(".gitattributes", "*.up filter=up\n")]);
    sandbox.git("tag v1");
    sandbox.git(r#"config user.name 'A "B" \C'"#);
    sandbox.git("config user.email a@localhost");
    sandbox.git("config filter.up.clean 'tr a-z A-Z'");
    let agent = format!(
        r#"echo a > a.up; {COMMIT}
        {{ git log -1 --format=%an; git show HEAD:a.up; git describe --tags --abbrev=0; git branch --show-current; }} > "$OUT/seen""#
    );
    sandbox.in_worktree(&agent, "test -e a.up", &[]).exits(0);
    assert_eq!(sandbox.read_out("seen"), "A \"B\" \\C\nA\nv1\ngoal/x\n");
    assert_eq!(sandbox.git("log --format=%an main..goal/x"), r#"A "B" \C"#);
}

#[test]
fn what_the_agent_has_stashed_is_set_aside() {
    let sandbox = Sandbox::with_base_commit();
    let agent = "echo idea > base.txt; git -c user.name=n -c user.email=e stash -q; touch work";
    let aside = sandbox.in_worktree(agent, "test -e work", &[]).exits(0).set_aside();
    assert_eq!(sandbox.git(&format!("-C {} show stash:base.txt", aside.display())), "idea");
}

#[test]
fn gits_variables_do_not_lead_an_agent_to_the_users_repository() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.git("config user.name n");
    sandbox.git("config user.email e");
    let checkout = || (sandbox.git("rev-parse main"), sandbox.git("status --porcelain"));
    let before = checkout();
    let agent = format!("touch work; {COMMIT}");
    let mut command = sandbox.command(&["run", "x", "--worktree", "--exec", &agent]);
    command.args([
        "--setup",
        "git commit -qm setup --allow-empty",
        "--until",
        "git add -A; test -e work",
    ]);
    command.env("GIT_DIR", sandbox.workspace().join(".git"));
    command.env("GIT_INDEX_FILE", sandbox.workspace().join(".git/index"));
    Running::start(&mut command).wait().exits(0);
    assert_eq!((checkout(), sandbox.committed()), (before, "A\twork".to_owned()));
}

#[test]
fn a_repository_that_is_shallow_or_uses_sha256_works() {
    for make in [
        "clone -q --depth 1 \"file://$PWD/../out/first\" .",
        "init -q -b main --object-format=sha256",
    ] {
        let sandbox = Sandbox::new();
        sandbox.git("init -q -b main ../out/first");
        sandbox.git("-C ../out/first commit -q --allow-empty -m one");
        sandbox.git("-C ../out/first commit -q --allow-empty -m two");
        sandbox.git(make);
        sandbox.write("a", "a\n");
        sandbox.commit();
        sandbox.in_worktree("git log > /dev/null && echo b >> a", "grep -q b a", &[]).exits(0);
        sandbox.goal(&["diff"]).exits(0).says(" a\n+b\n");
    }
}

#[test]
fn a_space_in_the_homes_path_is_not_in_the_worktrees() {
    let sandbox = Sandbox::with_base_commit().unconfined();
    std::fs::create_dir(sandbox.user_home()).unwrap();
    let goal = |arguments: &[&str]| {
        let home = sandbox.user_home().join("Application Support");
        Running::start(sandbox.command(arguments).env("GOAL_HOME", home)).wait()
    };
    let agent = r#"pwd > "$OUT/folder"; touch work; cd "$PWD" && env -u GOAL_WORKSPACE goal status > "$OUT/status""#;
    goal(&["run", "x", "--worktree", "--exec", agent, "--until", "test -e $(pwd)/work"]).exits(0);
    assert!(Path::new(&sandbox.read_out("folder")).starts_with(sandbox.user_home()));
    assert!(sandbox.read_out("status").contains("goal/x"));
}
