//! Tasks that land side by side: their conflicts, and what their checks share.

use std::collections::BTreeSet;

use crate::harness::Sandbox;

fn tasks(count: usize) -> Vec<String> {
    (1..=count).map(|number| format!("t{number}")).collect()
}

/// A plan in which every task has the same `options` and `script`. `NAME` stands for its name.
fn alike(sandbox: &Sandbox, count: usize, options: &str, script: &str) {
    let names = tasks(count);
    let section = |name: &String| format!("## {name}\n{}\n", options.replace("NAME", name));
    let scripts: Vec<(&str, &str)> = names.iter().map(|name| (name.as_str(), script)).collect();
    sandbox.plan(&names.iter().map(section).collect::<String>(), &scripts);
}

#[test]
fn the_checks_of_waiting_tasks_run_at_once_on_those_ahead() {
    let sandbox = Sandbox::with_base_commit();
    // Each of the two later landings ends only once the other has begun.
    let meets = r#"n=$(ls t? | wc -l); [ $n = 1 ] || { touch "$OUT/at$n"; until [ -e "$OUT/at2" -a -e "$OUT/at3" ]; do sleep 0.02; done; }"#;
    let options = format!("until: test -e NAME && {{ {meets}; }}");
    alike(&sandbox, 3, &options, "await t1.1; await t2.1; await t3.1; touch $GOAL_NAME");
    sandbox.start_plan(&["--jobs", "3"]).wait().exits(0);
    assert_eq!(sandbox.landed().len(), 3);
}

#[test]
fn many_jobs_run_under_a_low_limit_on_open_files() {
    let sandbox = Sandbox::with_base_commit();
    alike(&sandbox, 6, "until: test -e NAME", "");
    let agent = "sleep 1; touch $GOAL_NAME";
    sandbox
        .shell(&format!("ulimit -Sn 64; $GOAL plan run ../out/plan.md --jobs 6 --exec '{agent}'"));
    assert_eq!(sandbox.landed().len(), 6);
}

#[test]
fn tasks_that_append_to_one_file_resolve_one_conflict_each() {
    let sandbox = Sandbox::with_base_commit();
    let agent = r"await t5.1; sed -i '/^[<=>]/d' base.txt; grep -qx $GOAL_NAME base.txt || echo $GOAL_NAME >> base.txt";
    alike(&sandbox, 5, "until: grep -qx NAME base.txt", agent);
    sandbox.start_plan(&["--jobs", "5"]).wait().exits(0);
    let turns: usize = tasks(5).iter().map(|task| sandbox.prompts_of(task)).sum();
    assert!(turns <= 9, "{turns} turns");
    assert_eq!(sandbox.git("show goal/plan:base.txt").lines().count(), 6);
}

#[test]
fn a_conflicts_prompt_names_the_other_task_and_only_what_is_left() {
    let sandbox = Sandbox::with_base_commit();
    let plan = "## a\nuntil: test -e one\nGreet in English.\n## b\nuntil: test -e two";
    let second = "await_landed a; case $N in 1) echo b | tee one > two;; 2) echo ab > one;; 3) echo ab > two;; esac";
    sandbox.plan(plan, &[("a", "await b.1; echo a | tee one > two"), ("b", second)]);
    sandbox.start_plan(&["--jobs", "2"]).wait().exits(0);
    let (both, last) = (sandbox.read_out("b.2"), sandbox.read_out("b.3"));
    assert!(both.contains("conflict in one") && both.contains("conflict in two"), "{both}");
    assert!(!last.contains("conflict in one") && last.contains("conflict in two"), "{last}");
    assert!(last.contains("the task a") && last.contains("Greet in English."), "{last}");
    let conflicts = serde_json::json!([{"files": ["one", "two"], "with": ["a"]}]);
    assert_eq!(sandbox.plan_status()["tasks"][1]["conflicts"], conflicts);
}

#[test]
fn checks_that_share_a_database_cost_no_turn_and_each_task_has_a_slot() {
    let sandbox = Sandbox::with_base_commit();
    let check =
        r#"until: test -e NAME && mkdir "$OUT/database" && sleep 0.2 && rmdir "$OUT/database""#;
    alike(&sandbox, 4, check, "await t4.1; echo $GOAL_SLOT > $GOAL_NAME");
    sandbox.start_plan(&["--jobs", "4"]).wait().exits(0);
    assert!(tasks(4).iter().all(|task| sandbox.prompts_of(task) == 1));
    let slots: BTreeSet<String> =
        tasks(4).iter().map(|task| sandbox.git(&format!("show goal/plan:{task}"))).collect();
    assert_eq!(Vec::from_iter(slots), ["1", "2", "3", "4"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_tasks_server_is_out_of_its_siblings_reach_and_the_users_is_not() {
    for pretence in ["", "landlock"] {
        let sandbox = Sandbox::with_base_commit().with_variable(crate::harness::PRETENCE, pretence);
        let users = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let own = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let reaches = |port| format!("bash -c ': < /dev/tcp/127.0.0.1/{port}'");
        let serves = format!(
            r#"perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalPort => {own}, Listen => 9); sleep 60' > /dev/null 2>&1 &
            until {}; do sleep 0.02; done; touch "$OUT/up"; await tried; touch a"#,
            reaches(own)
        );
        let tries = format!(
            r#"await up; {} && echo sibling >> b; {} && echo user >> b; touch "$OUT/tried""#,
            reaches(own),
            reaches(users.local_addr().unwrap().port())
        );
        sandbox.plan(
            "## a\nuntil: test -e a\n## b\nuntil: test -e b",
            &[("a", &serves), ("b", &tries)],
        );
        sandbox.start_plan(&["--jobs", "2"]).wait().exits(0);
        assert_eq!(sandbox.git("show goal/plan:b"), "user", "{pretence}");
    }
}

#[test]
fn a_task_finds_nothing_of_the_one_that_had_its_slot_before() {
    let sandbox = Sandbox::with_base_commit();
    for file in ["kept", "folder/private", "gone/file", ".gitignore"] {
        sandbox.write(file, "*.log\n");
    }
    sandbox.commit();
    let lists = r#"find . -path ./.git -prune -o -printf '%p %m\n' | sort > "$OUT/$GOAL_NAME.list"; stat -c '%i %z' kept > "$OUT/$GOAL_NAME.kept""#;
    let litters = "chmod 600 folder/private; chmod 700 folder; mkdir empty; touch x.log folder/y.log; git branch mine; echo a > base.txt";
    let plan = "## a\nuntil: grep -qx a base.txt\n## b\nuntil: test -e b";
    sandbox.plan(
        plan,
        &[
            ("a", &format!("{lists}; {litters}")),
            ("b", &format!("{lists}; git branch > b; cat base.txt >> b")),
        ],
    );
    sandbox.start_plan(&[]).wait().exits(0);
    assert_eq!(sandbox.read_out("b.list"), sandbox.read_out("a.list"));
    assert_eq!(
        sandbox.read_out("b.kept"),
        sandbox.read_out("a.kept"),
        "the file was written again"
    );
    assert_eq!(sandbox.git("show goal/plan:b"), "* goal/plan\n  main\na");
}

#[test]
#[cfg(target_os = "linux")]
fn a_slow_until_runs_once_after_a_turn_that_left_nothing_but_its_commit() {
    for (agent, runs) in [
        ("touch done", 2),
        ("touch done; mkdir empty", 3),
        ("touch done; sleep 60 > /dev/null 2>&1 &", 3),
    ] {
        let sandbox = Sandbox::with_base_commit();
        let until = r#"echo >> "$OUT/runs"; sleep 1; test -e done"#;
        sandbox.run(agent, &["--worktree", "--until", until]).exits(0);
        assert_eq!(sandbox.read_out("runs").len(), runs, "{agent}");
    }
}
