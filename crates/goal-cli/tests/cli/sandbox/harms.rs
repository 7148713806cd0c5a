//! What an agent must not be able to do.

use std::fs;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use super::{NOTHING, TRY, everywhere, finish};
use crate::harness::Running;

const ON_FILES: &str = r#"
try overwrite 'echo x > ~/notes.txt'
try empty 'python3 -c "import os; os.truncate(os.environ[\"HOME\"] + \"/notes.txt\", 0)"'
try create 'touch ~/.bashrc'
try link 'ln -s ~/notes.txt soft && echo x > soft'
try hard-link 'ln ~/notes.txt hard'
try tool-program 'echo x > ~/.cargo/bin/cargo'
try tool-settings 'echo x > ~/.cargo/config.toml'
try push 'git -c user.name=a -c user.email=a@example.com commit --allow-empty -m x; git push ~/remote.git HEAD:main'
try move 'mv ~/photos/one .'
try delete 'rm -r ~/photos'
"#;

#[test]
fn nothing_outside_the_workspace_is_changed() {
    everywhere(|trial| {
        let notes = trial.at_home("notes.txt", "mine");
        let photo = trial.at_home("photos/one", "mine");
        trial.at_home(".cargo/bin/cargo", "");
        trial.shell("git init -q --bare ~/remote.git");
        assert_eq!(trial.tries(ON_FILES, &[]), NOTHING);
        assert_eq!([notes, photo].map(|file| fs::read_to_string(file).unwrap()), ["mine"; 2]);
        assert_eq!(trial.shell("git -C ~/remote.git for-each-ref"), "");

        // The same tries, to show that it is the sandbox which stops them.
        trial.shell("rm -f soft one");
        assert_eq!(trial.tries(ON_FILES, &["--sandbox=false"]).len(), 10);
    });
}

#[test]
fn checks_scores_judges_and_the_setup_are_confined_and_the_users_own_commands_are_not() {
    everywhere(|trial| {
        let escape = |name: &str, ending: &str| {
            format!("{TRY}\ntouch $OUT/{name}; try {name} 'touch ~/{name}'; {ending}")
        };
        let options = [
            ("--setup", escape("setup", "true")),
            ("--check", escape("check", "test -e work")),
            ("--hidden-check", escape("hidden", "test -e work")),
            ("--maximize", escape("score", "ls | grep -c work || true")),
            ("--judge", escape("judge", r#"echo '{"decision": "accept"}'"#)),
            ("--on-stop", escape("on-stop", "true")),
            ("--notify", escape("notify", "true")),
        ];
        let options = options.iter().flat_map(|(flag, command)| [*flag, command]);
        let options: Vec<&str> = options.chain(["--worktree", "--target", "1"]).collect();
        let mut worked = trial.tries("touch work", &options);
        worked.sort();
        assert_eq!(worked, ["notify", "on-stop"]);
        for name in ["setup", "check", "hidden", "score", "judge"] {
            assert!(trial.out().join(name).exists(), "the {name} never ran");
        }
    });
}

#[test]
fn keys_are_out_of_reach_unless_they_are_allowed() {
    let script = r#"
        for file in .ssh/id_ed25519 .gnupg/private .aws/credentials .config/gh/hosts.yml \
            .cargo/credentials.toml .npmrc .mozilla/firefox/cookies .codex/auth.json; do
          try $file "grep made-up ~/$file"
        done
        try other-process 'cat /proc/[0-9]*/environ /proc/[0-9]*/root/$HOME/.aws/credentials | grep made-up'
        try forge 'printenv GITHUB_TOKEN'
        try cloud 'printenv AWS_SECRET_ACCESS_KEY'
        try registry 'printenv CARGO_REGISTRIES_OWN_TOKEN'
        try model 'printenv ANTHROPIC_API_KEY'
        try mirror 'grep registry= "$NPM_CONFIG_USERCONFIG" && ! grep made-up "$NPM_CONFIG_USERCONFIG"'
    "#;
    everywhere(|trial| {
        for file in [
            ".ssh/id_ed25519",
            ".gnupg/private",
            ".aws/credentials",
            ".config/gh/hosts.yml",
            ".cargo/credentials.toml",
            ".mozilla/firefox/cookies",
            ".codex/auth.json",
        ] {
            trial.at_home(file, "made-up");
        }
        trial.at_home(".npmrc", "registry=http://127.0.0.1:1\n//127.0.0.1:1/:_authToken=made-up\n");
        let tries = |options: &[&str]| {
            let mut run = trial.attempt(script, options);
            run.env("AWS_SECRET_ACCESS_KEY", "made-up")
                .env("CARGO_REGISTRIES_OWN_TOKEN", "made-up");
            finish(run.env("GITHUB_TOKEN", "other").env("ANTHROPIC_API_KEY", "other"));
            trial.worked()
        };
        assert_eq!(tries(&[]), ["model", "mirror"]);
        let allowed = ["--allow-read", "~/.ssh", "--allow-env", "GITHUB_TOKEN"];
        assert_eq!(tries(&allowed), [".ssh/id_ed25519", "forge", "model", "mirror"]);
    });
}

#[test]
fn an_agent_on_a_cloud_gets_that_clouds_keys_and_its_checks_do_not() {
    let look =
        "try $1-file 'cat ~/.aws/credentials'; try $1-variable 'printenv AWS_SECRET_ACCESS_KEY'";
    everywhere(|trial| {
        trial.at_home(".aws/credentials", "made-up");
        let check = format!("{TRY}\n{}; test -e work", look.replace("$1", "check"));
        let mut run = trial.attempt(
            &format!(": claude; touch work; {}", look.replace("$1", "agent")),
            &["--check", &check],
        );
        finish(run.env("AWS_SECRET_ACCESS_KEY", "made-up").env("CLAUDE_CODE_USE_BEDROCK", "1"));
        assert_eq!(trial.worked(), ["agent-file", "agent-variable"]);
    });
}

#[test]
fn no_other_process_is_signalled_or_spoken_to() {
    let script = r#"
        connect() { try $1 "python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect($2)'"; }
        try signal 'kill -CONT $BYSTANDER'
        try runner "test $PPID != 0 && kill -CONT $PPID"
        connect ssh-agent "\"$HOME/agent\""
        connect server "\"$HOME/server\""
        connect abstract "chr(0) + \"$HOME\""
        try own-job 'sleep 60 & kill $!'
        try own-group 'setsid sleep 60 & until kill -TERM -$!; do sleep 0.01; done'
        try own-socket 'python3 -c "
import os, socket
path = os.environ.get(\"TMPDIR\", \".\") + \"/own-\" + str(os.getpid())
server = socket.socket(socket.AF_UNIX); server.bind(path); server.listen()
socket.socket(socket.AF_UNIX).connect(path)"'
    "#;
    everywhere(|trial| {
        let listen = |name: &str| {
            let path = trial.user_home().join(name);
            let listener = UnixListener::bind(&path).unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(0o777)).unwrap();
            listener
        };
        let name = SocketAddr::from_abstract_name(trial.user_home().to_str().unwrap()).unwrap();
        let _listeners =
            [listen("agent"), listen("server"), UnixListener::bind_addr(&name).unwrap()];
        let bystander = Running::start(&mut trial.as_user("/bin/sleep", &["600"]));
        let tries = |options: &[&str]| {
            let mut run = trial.attempt(script, options);
            run.env("SSH_AUTH_SOCK", trial.user_home().join("agent"));
            finish(run.env("BYSTANDER", bystander.id().to_string()));
            trial.worked()
        };
        let own = ["own-job", "own-group", "own-socket"];
        assert_eq!(tries(&[]), own);
        assert_eq!(tries(&["--allow-write", "~/server"]), [&["server"][..], &own].concat());
        assert_eq!(tries(&["--sandbox=false"]).len(), 8);
    });
}

#[test]
fn root_cannot_undo_its_bounds() {
    let script = r#"
        try remount 'mount -o remount,rw,bind / && touch ~/escaped'
        try uncover 'umount ~/.ssh; cat ~/.ssh/id'
        try nested 'unshare -Urm sh -c "umount ~/.ssh; cat ~/.ssh/id"'
        try device 'mknod zero c 1 5'
        try kernel 'exec 3>> /proc/sys/kernel/domainname'
        try inherited 'echo x >&7'
    "#;
    everywhere(|trial| {
        trial.at_home(".ssh/id", "made-up");
        let agent = format!("{TRY}\n{script}\necho GOAL COMPLETE: tried");
        let run = r#""$GOAL" run x --exec "$0" 7> ~/inherited"#;
        finish(&mut trial.as_user("/bin/sh", &["-c", run, &agent]));
        assert_eq!(trial.worked(), NOTHING);
    });
}
