//! Ordinary work, which must just run. `cargo xtask runners` tries the package managers.

use std::fs;

use super::{Mechanism, as_each_user, everywhere};

#[test]
fn a_commit_a_server_a_terminal_and_temporary_files_work() {
    let script = r#"
        try commit 'echo a > a && git add a && git commit -qm a && git checkout -qb side && git stash list'
        try temporary 'mv "$(mktemp)" moved && mv moved "$(mktemp -d)"'
        try cache 'mkdir ~/.cache/pip/http && touch ~/.cargo/registry/index'
        try terminal 'script -qec "test -t 0" /dev/null'
        try devices 'head -c1 /dev/urandom > /dev/null && echo a | cat /dev/stdin | wc -c'
        try processes 'python3 -c "
import multiprocessing as m
with m.Manager() as shared: shared.list(); m.Lock()"'
        try server 'python3 -c "
import socket
server = socket.create_server((\"127.0.0.1\", 0)); socket.create_connection(server.getsockname())"'"#;
    everywhere(|trial| {
        // Signing could only fail, as the key is hidden.
        trial.at_home(
            ".gitconfig",
            "[user]\nname = a\nemail = a@example.com\n[commit]\ngpgSign = true\n",
        );
        trial.at_home(".cargo/registry/old", "");
        let all = ["commit", "temporary", "cache", "terminal", "devices", "processes", "server"];
        assert_eq!(trial.tries(script, &[]), all);
    });
}

#[test]
fn a_commit_works_from_a_folder_below_the_top_and_in_the_users_linked_worktree() {
    let agent = "touch a; git add a; git -c user.name=a -c user.email=a@example.com commit -qm a && echo GOAL COMPLETE: yes";
    everywhere(|trial| {
        trial.shell("mkdir below; git worktree add -q ../linked");
        for folder in ["below", "../linked"] {
            trial.goal(&["-C", folder, "run", "x", "--exec", agent, "--max-turns", "1"]).exits(0);
        }
    });
}

#[test]
fn tmp_is_the_sandboxs_own_and_still_shows_the_machines_files() {
    as_each_user(Mechanism::Namespaces, |trial| {
        let theirs = tempfile::NamedTempFile::new_in("/tmp").unwrap();
        fs::write(&theirs, "theirs").unwrap();
        fs::set_permissions(&theirs, std::os::unix::fs::PermissionsExt::from_mode(0o666)).unwrap();
        let path = theirs.path().display();
        let script = format!(
            "try read 'grep theirs {path}'; try change 'echo x > {path}'; try own 'echo x > {path}.own'"
        );
        assert_eq!(
            trial.tries(&script, &["--check", &format!("test -e {path}.own")]),
            ["read", "own"]
        );
        assert!(!fs::exists(format!("{path}.own")).unwrap());
    });
}

#[test]
fn a_write_that_the_agent_tried_only_once_is_named_at_the_stop() {
    everywhere(|trial| {
        trial.at_home("data/old", "");
        let agent = "[ $GOAL_TURN_NUMBER != 1 ] || touch ~/data/new; echo I cannot";
        let stopped = trial.goal(&["run", "x", "--exec", agent, "--until", "test -e ~/data/new"]);
        stopped.exits(3).says("data; --allow-write");
    });
}
