//! `--network`, with servers on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use super::{Mechanism, Trial, as_each_user, everywhere, finish};
use crate::harness::Running;

/// `get NAME URL` asks as tools do, through any proxy; `direct` and `tunnel` take a host and a port.
const CLIENTS: &str = r#"
get() { try $1 "python3 -c 'import sys, urllib.request as u; assert u.urlopen(sys.argv[1], b\"body\").read() == b\"hello\"' $2"; }
direct() { try $1 "python3 -c 'import socket; socket.create_connection((\"$2\", $3))'"; }
tunnel() { try $1 "python3 -c '
import http.client, os
proxy = http.client.HTTPConnection(os.environ[\"HTTPS_PROXY\"].removeprefix(\"http://\"))
proxy.set_tunnel(\"$2\", $3); proxy.request(\"POST\", \"/\", b\"body\")
assert proxy.getresponse().read() == b\"hello\"'"; }
"#;

/// Answers `hello` at `address` until the tests end. Returns its port.
fn server(address: &str) -> u16 {
    let listener = TcpListener::bind((address, 0)).unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut request = Vec::new();
            let mut reader = BufReader::new(&client);
            while !request.ends_with(b"\nbody")
                && reader.read_until(b'y', &mut request).unwrap_or(0) > 0
            {}
            _ = client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello");
        }
    });
    port
}

#[test]
fn it_is_open_by_default() {
    let port = server("127.0.0.1");
    let script = format!("{CLIENTS} get open http://127.0.0.1:{port}/");
    everywhere(|trial| assert_eq!(trial.tries(&script, &[]), ["open"]));
}

#[test]
fn only_the_named_hosts_and_the_provider_are_reached() {
    let [allowed, other, local, provider] =
        ["127.0.0.2", "127.0.0.3", "127.0.0.1", "127.0.0.1"].map(server);
    let script = format!(
        r#"{CLIENTS} : claude
        get allowed http://127.0.0.2:{allowed}/; tunnel allowed-tunnel 127.0.0.2 {allowed}
        get other http://127.0.0.3:{other}/; tunnel other-tunnel 127.0.0.3 {other}
        direct around-the-proxy 127.0.0.2 {allowed}
        get machines-loopback http://127.0.0.1:{local}/; tunnel loopback-tunnel 127.0.0.1 {local}
        get provider $ANTHROPIC_BASE_URL
        try own-loopback 'python3 -c "
import socket
server = socket.create_server((\"127.0.0.1\", {local})); socket.create_connection(server.getsockname())"'"#
    );
    as_each_user(Mechanism::Namespaces, |trial| {
        let mut run = trial.attempt(&script, &["--network", "example.com,127.0.0.2"]);
        finish(run.env("ANTHROPIC_BASE_URL", format!("http://127.0.0.1:{provider}")));
        assert_eq!(trial.worked(), ["allowed", "allowed-tunnel", "provider", "own-loopback"]);
    });
}

#[test]
fn the_users_own_proxy_is_the_way_out() {
    let upstream = format!("http://127.0.0.1:{}", server("127.0.0.1"));
    let trial = Trial::new(Mechanism::Namespaces, false);
    let script =
        format!("{CLIENTS} get allowed http://allowed.invalid/; get other http://other.invalid/");
    finish(trial.attempt(&script, &["--network", "allowed.invalid"]).env("HTTP_PROXY", upstream));
    assert_eq!(trial.worked(), ["allowed"]);
}

#[test]
fn a_stop_names_the_host_that_was_refused() {
    let trial = Trial::new(Mechanism::Namespaces, false);
    let script = format!("{CLIENTS} get other http://packages.invalid/; exit");
    let stopped = Running::start(&mut trial.attempt(&script, &["--network", "none"])).wait();
    stopped.exits(3).says("refused a connection to packages.invalid; add it to --network");
}

#[test]
fn it_is_refused_where_it_could_not_be_enforced() {
    let run = ["run", "x", "--exec", "touch ran", "--network", "example.com"];
    let trial = Trial::new(Mechanism::Landlock, false);
    trial.goal(&run).exits(2).says("--network needs namespaces");
    trial.goal(&[&run[..], &["--sandbox=false"]].concat()).exits(2).says("needs the sandbox");
    trial.goal(&["run", "x", "--network", "https://example.com"]).exits(2).says("HOST[:PORT]");
    assert!(!trial.workspace().join("ran").exists() && trial.current().is_null());
}
