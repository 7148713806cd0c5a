//! What a reviewer gets of a Goal: its commit's message and parents, and its pull request.

use crate::harness::Sandbox;

const IN_WORKTREE: [&str; 3] = ["--worktree", "--until", "test -e done"];

#[test]
fn a_commit_message_is_the_agents_note_and_one_line_of_evidence() {
    let sandbox = Sandbox::with_base_commit();
    let agent = r#"grep -q 'labelled `commit`' && touch done
        printf 'All set.\n```commit\nMark it done\n\nCloses #1, as @ann asked.\n```\n'"#;
    sandbox.run(agent, &IN_WORKTREE).exits(0);
    assert_eq!(
        sandbox.git("log -1 --format=%B goal/x"),
        "Mark it done\n\nCloses `#1`, as `@ann` asked.\n\nVerified: `test -e done` passes."
    );
    assert_eq!(sandbox.goal(&["summary", "--json"]).json()["title"], "Mark it done");
    insta::assert_snapshot!(sandbox.goal(&["summary"]).stdout);
    sandbox.goal(&["status"]).says("git merge goal/x");
    sandbox.git("merge -q goal/x");
    assert!(!sandbox.goal(&["status"]).stdout.contains("git merge"));
}

#[test]
fn a_merge_keeps_both_parents_unless_its_work_was_thrown_away() {
    let git = "git -c user.name=n -c user.email=e";
    for (merge, parents) in [
        ("merge side".to_owned(), 2),
        ("merge --no-ff --no-commit side".to_owned(), 2),
        (format!("commit --allow-empty -m own; {git} merge --no-edit side"), 2),
        ("merge --no-edit --no-ff -s ours side".to_owned(), 1),
    ] {
        let sandbox = Sandbox::with_base_commit();
        sandbox.git("switch -qc side");
        sandbox.write("theirs", "");
        sandbox.commit();
        sandbox.git("switch -q main");
        sandbox.run(&format!("{git} {merge}; touch done"), &IN_WORKTREE).exits(0);
        let expected =
            ["main", "side"][..parents].iter().map(|it| sandbox.git(&format!("rev-parse {it}")));
        assert_eq!(
            sandbox.git("log -1 --format=%P goal/x"),
            expected.collect::<Vec<_>>().join(" "),
            "{merge}"
        );
    }
}

#[test]
fn a_diff_and_a_summary_can_cover_a_chain_of_follow_ups() {
    for place in ["--worktree", "--worktree=false"] {
        let sandbox = Sandbox::with_base_commit();
        sandbox.run("touch one; echo First.", &[place, "--until", "test -e one"]).exits(0);
        let follow_up = ["run", "more", "--follow-up", "--exec", "touch two; echo Second."];
        sandbox.goal(&[&follow_up[..], &["--until", "test -e two"]].concat()).exits(0);
        assert_eq!(sandbox.goal(&["diff", "--name-only"]).says("--chain").stdout, "two\n");
        assert_eq!(sandbox.goal(&["diff", "--name-only", "--chain"]).stdout, "one\ntwo\n");
        sandbox
            .goal(&["summary", "--chain"])
            .says("# x\n")
            .says("First.")
            .says("## more\n\nSecond.")
            .says("2 files");
    }
}
