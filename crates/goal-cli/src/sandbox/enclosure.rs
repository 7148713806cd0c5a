//! One run's sandbox: its mechanism, its temporary folder and its way to the network.

use std::fs;
use std::io;
use std::net::{IpAddr, Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use goal_core::{Denial, SandboxGap, SandboxKind};
use goal_settings::HostPattern;

use super::denials::{self, Denials};
use super::policy::{Access, Policy};
use super::proxy;
use super::serving::Serving;
use super::system::{Arrival, Mechanism};
use crate::error::{Error, OrLog, Result};

const PROXY_VARIABLES: [&str; 6] =
    ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"];
const LOOPBACK_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
/// Short, since the path of a socket within it has a limit.
pub(super) const SECRET_FOLDER: &str = "s";
/// The first write must work, so that the failure of the second says something.
const PROOF: &str = r#"echo > "$1" || exit 1; (echo > "$2") 2>/dev/null; exit 0"#;

/// What a confined command may connect to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Network {
    Open,
    Only(Vec<HostPattern>),
}

pub struct Sandbox {
    mechanism: Arc<Mechanism>,
    /// What every command's policy begins with.
    base: Policy,
    denials: Arc<Denials>,
    _relays: Vec<Serving>,
}

impl Sandbox {
    /// Opens the best sandbox that this system proves to have. `folder` is an empty one that
    /// outlives it.
    pub fn open(folder: &Path, network: &Network) -> Result<Self> {
        let temporary = folder.join("tmp");
        fs::create_dir(&temporary).map_err(Error::io("create", &temporary))?;
        let mut base = Policy::default();
        base.set(&temporary, Access::Write);
        base.set_variable("TMPDIR", temporary);
        base.secret_temporary_folder = folder.join(SECRET_FOLDER);
        base.set(folder.join(SECRET_FOLDER), Access::Hidden);
        let secret = base.secret_temporary_folder.join("tmp");
        fs::create_dir_all(&secret).map_err(Error::io("create", &secret))?;
        Mechanism::add_system_rules(&mut base);

        let is_closed = *network != Network::Open;
        let mechanism = Mechanism::choose(folder, is_closed, |it| prove(it, &base, folder))?;
        let mut sandbox =
            Self { mechanism: Arc::new(mechanism), base, denials: Arc::default(), _relays: vec![] };
        if let Network::Only(hosts) = network {
            sandbox.start_proxy(hosts).map_err(|cause| {
                Error::usage(format!("the proxy for --network cannot start: {cause}"))
            })?;
        }
        Ok(sandbox)
    }

    fn start_proxy(&mut self, hosts: &[HostPattern]) -> io::Result<()> {
        let mut direct = Vec::from(LOOPBACK_NAMES);
        // A server of the sandbox's own often gives this as its address.
        direct.push("0.0.0.0");
        let mut ports = Vec::new();
        for host in hosts.iter().filter(|host| LOOPBACK_NAMES.contains(&host.name.as_str())) {
            match host.port {
                // The sandbox's loopback is its own, so a port of the machine's is brought there.
                Some(port) if self.has_own_loopback() && !ports.contains(&port) => {
                    ports.push(port);
                    let name = host.name.clone();
                    let connect = move || TcpStream::connect((name.as_str(), port));
                    self._relays.push(proxy::forward(self.mechanism.listen(port)?, connect)?);
                }
                Some(_) => {}
                None => direct.retain(|name| *name != host.name),
            }
        }
        let listener = self.mechanism.listen(0)?;
        let address = format!("http://{}", listener.local_addr()?);
        self._relays.push(proxy::start(listener, hosts.to_vec(), Arc::clone(&self.denials))?);
        for name in PROXY_VARIABLES {
            self.base.set_variable(name, &address);
        }
        for name in ["NO_PROXY", "no_proxy"] {
            self.base.set_variable(name, direct.join(","));
        }
        // Node's own `fetch` heeds the variables above only with this one.
        self.base.set_variable("NODE_USE_ENV_PROXY", "1");
        Ok(())
    }

    pub fn kind(&self) -> SandboxKind {
        self.mechanism.kind()
    }

    pub fn gaps(&self) -> Vec<SandboxGap> {
        self.mechanism.gaps()
    }

    fn has_own_loopback(&self) -> bool {
        self.mechanism.has_own_loopback()
    }

    /// A policy that allows only the temporary folder, the usual devices and the network.
    pub fn base_policy(&self) -> Policy {
        self.base.clone()
    }

    /// Whether it can show one folder at another's path, and lets a command do so too.
    pub fn has_mounts(&self) -> bool {
        self.kind() == SandboxKind::Namespaces
    }

    /// Whether it can keep `path` from being changed, although the folder around it can be written.
    pub fn can_protect(&self, path: &Path) -> bool {
        match self.kind() {
            SandboxKind::Namespaces => super::policy::is_real(path),
            SandboxKind::Seatbelt => !path.is_symlink(),
            _ => false,
        }
    }

    /// Fails if this mechanism cannot hide all that `policy` hides.
    pub fn require_able(&self, policy: &Policy) -> Result {
        self.mechanism.require_able(policy)
    }

    /// A command that does what `wanted` does, within `policy`. Its streams are yet to be chosen.
    pub fn confine(&self, policy: &Policy, wanted: &Command) -> io::Result<(Command, Arrival)> {
        self.mechanism.confine(policy, wanted)
    }

    /// A port of this machine that leads to `port` on the sandbox's loopback.
    pub fn reach(&self, port: u16) -> io::Result<(u16, Option<Serving>)> {
        if !self.has_own_loopback() {
            return Ok((port, None));
        }
        let listener = TcpListener::bind((IpAddr::from(Ipv4Addr::LOCALHOST), 0))?;
        let outer_port = listener.local_addr()?.port();
        let mechanism = Arc::clone(&self.mechanism);
        let relay = proxy::forward(listener, move || mechanism.connect(port))?;
        Ok((outer_port, Some(relay)))
    }

    /// Notes what `output`, of a command that ran in `folder`, shows to have been refused.
    pub fn look_for_denials(&self, policy: &Policy, folder: &Path, output: &str) {
        if policy.has_secret_output {
            return;
        }
        for denial in denials::in_output(policy, folder, output) {
            self.denials.note(denial);
        }
    }

    /// What has been refused since the last call.
    pub fn take_denials(&self) -> Vec<Denial> {
        self.denials.take()
    }

    /// Ends whatever still runs in it, where the mechanism knows of that.
    pub fn end_all(&self) {
        self.mechanism.end_all();
    }
}

/// Has a confined shell try a write that must fail.
fn prove(mechanism: &Mechanism, policy: &Policy, folder: &Path) -> io::Result<()> {
    let [allowed, forbidden]: [PathBuf; 2] = ["tmp/proof", "proof"].map(|name| folder.join(name));
    let mut wanted = Command::new("/bin/sh");
    wanted.args(["-c", PROOF, "sh"]).args([&allowed, &forbidden]).current_dir("/");
    let (mut command, arrival) = mechanism.confine(policy, &wanted)?;
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let (process, waiter) = arrival.complete(command.spawn())?;
    let exit = waiter.wait(process)?;
    if fs::remove_file(&forbidden).is_ok() {
        return Err(io::Error::other("it let a write through that it should have refused"));
    }
    if fs::remove_file(&allowed).or_log("remove the sandbox's proof").is_none() {
        return Err(io::Error::other(format!("a shell could not work in it ({exit})")));
    }
    Ok(())
}
