//! The only way out of a sandbox under `--network`: an HTTP proxy that reaches the allowed hosts.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use goal_core::Denial;
use goal_settings::HostPattern;
use ureq::http::Uri;
use ureq::{Proxy as Upstream, ProxyProtocol};

use super::denials::Denials;
use super::serving::{Serving, serve};
use crate::error::OrLog;

const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_HEADERS: usize = 128;
/// Each connection takes two of the runner's threads.
const MAX_CONNECTIONS: usize = 512;
/// These concern the way to the proxy, and are not passed on.
const HOP_HEADERS: [&str; 4] =
    ["connection", "keep-alive", "proxy-authorization", "proxy-connection"];

struct Proxy {
    allowed: Vec<HostPattern>,
    denials: Arc<Denials>,
    /// The user's own proxy, without which this machine may reach nothing.
    upstream: Option<Upstream>,
}

/// A request's line and headers.
struct Head {
    method: String,
    target: Uri,
    /// As they are to be passed on.
    headers: Vec<u8>,
}

pub fn start(
    listener: TcpListener,
    allowed: Vec<HostPattern>,
    denials: Arc<Denials>,
) -> io::Result<Serving> {
    let upstream = Upstream::try_from_env().filter(|it| it.protocol() == ProxyProtocol::Http);
    let proxy = Proxy { allowed, denials, upstream };
    each_connection(listener, move |client| proxy.answer(client))
}

/// Joins each connection at `listener` to one that `connect` makes.
pub fn forward(
    listener: TcpListener,
    connect: impl Fn() -> io::Result<TcpStream> + Send + Sync + 'static,
) -> io::Result<Serving> {
    each_connection(listener, move |client| join(BufReader::new(client), connect()?))
}

fn each_connection(
    listener: TcpListener,
    handle: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static,
) -> io::Result<Serving> {
    let handle = Arc::new(handle);
    serve(listener, move |listener| {
        let (client, _) = listener.accept()?;
        if Arc::strong_count(&handle) > MAX_CONNECTIONS {
            return Err(io::Error::other("too many connections are open"));
        }
        let handle = Arc::clone(&handle);
        let relay = move || handle(client).or_log("relay a connection");
        thread::Builder::new().spawn(relay).map(drop)
    })
}

impl Proxy {
    fn answer(&self, client: TcpStream) -> io::Result<()> {
        let mut client = BufReader::new(client);
        let head = Head::read(&mut client);
        let destination = head.as_ref().and_then(Head::host);
        let (Some(head), Some((host, port))) = (&head, destination) else {
            return refuse(client, "400 Bad Request", "This is a proxy for HTTP and HTTPS.");
        };
        if !self.allowed.iter().any(|pattern| pattern.allows(&host, port)) {
            let has_other_port = self.allowed.iter().any(|pattern| pattern.name == host);
            let denial = Denial::Host(if has_other_port { format!("{host}:{port}") } else { host });
            let why = denial.sentence();
            self.denials.note(denial);
            return refuse(client, "403 Forbidden", &why);
        }
        let upstream = self.upstream.as_ref().filter(|it| !it.is_no_proxy(&head.target));
        let server = match upstream {
            Some(upstream) => TcpStream::connect((upstream.host(), upstream.port())),
            None => TcpStream::connect((host.as_str(), port)),
        };
        let mut server = match server {
            Ok(server) => server,
            Err(error) => return refuse(client, "502 Bad Gateway", &format!("{host}: {error}")),
        };
        if head.is_tunnel() && upstream.is_none() {
            client.get_mut().write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
        } else {
            server.write_all(&head.passed_on(upstream))?;
        }
        match upstream {
            // A second request on this connection would reach any host that the upstream does.
            Some(_) if !head.is_tunnel() => {
                head.pass_on_body(&mut client, &mut server)?;
                io::copy(&mut server, client.get_mut()).map(drop)
            }
            _ => join(client, server),
        }
    }
}

impl Head {
    fn read(client: &mut impl BufRead) -> Option<Self> {
        let mut bytes = Vec::new();
        let mut client = client.take(MAX_HEAD_BYTES);
        while !bytes.ends_with(b"\r\n\r\n") && !bytes.ends_with(b"\n\n") {
            client.read_until(b'\n', &mut bytes).ok().filter(|count| *count > 0)?;
        }
        let mut room = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut room);
        request.parse(&bytes).ok()?;
        let is_passed_on = |header: &&httparse::Header| {
            !HOP_HEADERS.iter().any(|name| header.name.eq_ignore_ascii_case(name))
        };
        let line = |it: &httparse::Header| [it.name.as_bytes(), b": ", it.value, b"\r\n"].concat();
        Some(Self {
            method: request.method?.to_owned(),
            target: request.path?.parse().ok()?,
            headers: request.headers.iter().filter(is_passed_on).flat_map(line).collect(),
        })
    }

    fn is_tunnel(&self) -> bool {
        self.method == "CONNECT"
    }

    fn host(&self) -> Option<(String, u16)> {
        let name = self.target.host()?.trim_matches(['[', ']']).to_ascii_lowercase();
        let usual_port = (self.target.scheme_str() == Some("http")).then_some(80);
        Some((name, self.target.port_u16().or(usual_port)?))
    }

    /// Copies this request's body, and nothing that follows it.
    fn pass_on_body(&self, client: &mut impl BufRead, server: &mut impl Write) -> io::Result<()> {
        let headers = String::from_utf8_lossy(&self.headers).to_ascii_lowercase();
        let value = |name: &str| headers.lines().find_map(|line| line.strip_prefix(name));
        if value("transfer-encoding: ").is_some_and(|it| it.ends_with("chunked")) {
            return pass_on_chunks(client, server);
        }
        let length = value("content-length: ").and_then(|bytes| bytes.trim().parse().ok());
        io::copy(&mut client.take(length.unwrap_or(0)), server).map(drop)
    }

    /// The head for the server, or else for `upstream`. It asks for one answer only, since the
    /// client's next request may be for another host.
    fn passed_on(&self, upstream: Option<&Upstream>) -> Vec<u8> {
        let target = match (upstream, self.target.path_and_query()) {
            (None, Some(path)) => path.to_string(),
            _ => self.target.to_string(),
        };
        let mut own = format!("{} {target} HTTP/1.1\r\n", self.method);
        if !self.is_tunnel() {
            own += "Connection: close\r\n";
        }
        if let Some((user, password)) = upstream.and_then(|it| it.username().zip(it.password())) {
            let credentials = STANDARD.encode(format!("{user}:{password}"));
            own += &format!("Proxy-Authorization: Basic {credentials}\r\n");
        }
        [own.as_bytes(), &self.headers, b"\r\n"].concat()
    }
}

/// Copies a chunked body, without its trailers.
fn pass_on_chunks(client: &mut impl BufRead, server: &mut impl Write) -> io::Result<()> {
    loop {
        let mut line = Vec::new();
        client.take(MAX_HEAD_BYTES).read_until(b'\n', &mut line)?;
        let Ok(httparse::Status::Complete((_, size))) = httparse::parse_chunk_size(&line) else {
            return Err(io::Error::other("a chunk of the request has no size"));
        };
        write!(server, "{size:x}\r\n")?;
        io::copy(&mut client.take(size), server)?;
        server.write_all(b"\r\n")?;
        // After the last chunk this is the empty line that ends the request, unless it has trailers.
        client.take(MAX_HEAD_BYTES).skip_until(b'\n')?;
        if size == 0 {
            return Ok(());
        }
    }
}

fn refuse(client: BufReader<TcpStream>, status: &str, why: &str) -> io::Result<()> {
    let length = why.len() + 1;
    let head = format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}");
    client.into_inner().write_all(format!("{head}\r\n\r\n{why}\n").as_bytes())
}

/// Copies each way until both ends have finished.
fn join(mut client: BufReader<TcpStream>, server: TcpStream) -> io::Result<()> {
    let to_client = client.get_ref().try_clone()?;
    to_client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || pass_on(&mut client, &server))?;
        pass_on(&mut &server, &to_client);
        Ok(())
    })
}

fn pass_on(from: &mut impl Read, mut to: &TcpStream) {
    let how = match io::copy(from, &mut to) {
        Ok(_) => Shutdown::Write,
        // The other direction must not wait on a connection that has broken.
        Err(_) => Shutdown::Both,
    };
    to.shutdown(how).or_log("close a relayed connection");
}

#[cfg(test)]
mod tests {
    use super::Head;

    #[test]
    fn a_body_is_passed_on_without_the_request_that_follows_it() {
        let next = "GET http://other.invalid/ HTTP/1.1\r\n\r\n";
        for (header, body) in [
            ("Content-Length: 4", "body"),
            ("Transfer-Encoding: chunked", "2\r\nbo\r\nb\r\ndy and more\r\n0\r\n\r\n"),
        ] {
            let sent = format!("POST http://a.invalid/ HTTP/1.1\r\n{header}\r\n\r\n{body}{next}");
            let mut client = sent.as_bytes();
            let mut passed_on = Vec::new();
            Head::read(&mut client).unwrap().pass_on_body(&mut client, &mut passed_on).unwrap();
            assert_eq!(passed_on, body.as_bytes());
        }
    }
}
