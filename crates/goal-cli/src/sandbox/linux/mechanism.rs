//! Chooses between namespaces and Landlock, and passes each request on to the one in force.

use std::io;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;

use goal_core::{SandboxGap, SandboxKind};
use parking_lot::Mutex;

use super::arrival::Arrival;
use super::landlock::{Landlock, Version};
use super::namespaces::Namespaces;
use super::sockets;
use crate::error::{Error, Result};
use crate::sandbox::policy::{Access, Policy};

/// For tests: `landlock` passes over namespaces, and `landlock-N` also takes Landlock's interface
/// to be no newer than version N.
const PRETENCE_VARIABLE: &str = "GOAL_TEST_SANDBOX";

/// The devices in `/dev` that a command may use. Any other, such as a disk, is out of reach.
const DEVICES: [&str; 12] =
    ["dri", "dxg", "full", "kfd", "null", "ptmx", "pts", "random", "shm", "tty", "urandom", "zero"];

/// The kinds of sandbox that this process has seen to hold, each with whether its network was
/// closed. A plan opens two for each task, and the kernel stays the same.
static PROVEN: Mutex<Vec<(SandboxKind, bool)>> = Mutex::new(Vec::new());

pub enum Mechanism {
    Namespaces(Box<Namespaces>),
    Landlock(Landlock),
}

impl Mechanism {
    pub fn add_system_rules(policy: &mut Policy) {
        let devices = Path::new("/dev");
        policy.set(devices, Access::Hidden);
        let listed = devices.read_dir().into_iter().flatten().flatten();
        let graphics = listed.filter(|it| it.file_name().as_encoded_bytes().starts_with(b"nvidia"));
        let graphics = graphics.map(|entry| entry.path());
        for device in DEVICES.iter().map(|name| devices.join(name)).chain(graphics) {
            policy.allow(device, Access::Write);
        }
        sockets::add_rules(policy);
    }

    pub fn choose(
        folder: &Path,
        is_network_closed: bool,
        prove: impl Fn(&Self) -> io::Result<()>,
    ) -> Result<Self> {
        let pretence = std::env::var(PRETENCE_VARIABLE).unwrap_or_default();
        let newest = pretence.strip_prefix("landlock-").and_then(|number| number.parse().ok());
        let version = Version::of_kernel(newest);
        let proven = |mechanism: Self| {
            let design = (mechanism.kind(), is_network_closed);
            if !PROVEN.lock().contains(&design) {
                prove(&mechanism)?;
                PROVEN.lock().push(design);
            }
            Ok::<_, io::Error>(mechanism)
        };

        let namespaces = if pretence.starts_with("landlock") {
            Err(io::Error::other(format!("{PRETENCE_VARIABLE} is set")))
        } else {
            Namespaces::open(folder, is_network_closed, version)
        };
        let no_namespaces = match namespaces.map(|it| Self::Namespaces(it.into())).and_then(proven)
        {
            Ok(mechanism) => return Ok(mechanism),
            Err(cause) => cause,
        };
        tracing::debug!(%no_namespaces, "cannot use namespaces");
        if is_network_closed {
            let cause = format!("--network needs namespaces, which fail here: {no_namespaces}");
            return Err(Error::usage(cause)
                .hint("allow user namespaces on this machine, or give --network \"\""));
        }
        Landlock::open(version).map(Self::Landlock).and_then(proven).map_err(|no_landlock| {
            Error::usage(format!(
                "there is no sandbox here. Namespaces: {no_namespaces}. Landlock: {no_landlock}"
            ))
            .hint("allow either on this machine, or give --sandbox=false to run without one")
        })
    }

    pub fn kind(&self) -> SandboxKind {
        match self {
            Self::Namespaces(_) => SandboxKind::Namespaces,
            Self::Landlock(_) => SandboxKind::Landlock,
        }
    }

    pub fn gaps(&self) -> Vec<SandboxGap> {
        match self {
            Self::Namespaces(namespaces) => namespaces.gaps(),
            Self::Landlock(_) => vec![SandboxGap::FileModes],
        }
    }

    pub fn has_own_loopback(&self) -> bool {
        matches!(self, Self::Namespaces(namespaces) if namespaces.has_own_loopback())
    }

    pub fn require_able(&self, policy: &Policy) -> Result {
        match self {
            Self::Namespaces(_) => Ok(()),
            Self::Landlock(_) => Landlock::require_able(policy),
        }
    }

    pub fn confine(&self, policy: &Policy, wanted: &Command) -> io::Result<(Command, Arrival)> {
        let mut command = Command::new(policy.inside(&PathBuf::from(wanted.get_program())));
        policy.configure(&mut command, wanted);
        let arrival = match self {
            Self::Namespaces(namespaces) => namespaces.confine(policy, &mut command)?,
            Self::Landlock(landlock) => landlock.confine(policy, &mut command)?,
        };
        Ok((command, arrival))
    }

    /// Listens on the sandbox's own loopback.
    pub fn listen(&self, port: u16) -> io::Result<TcpListener> {
        self.namespaces()?.listen(port)
    }

    /// Connects to the sandbox's own loopback.
    pub fn connect(&self, port: u16) -> io::Result<TcpStream> {
        self.namespaces()?.connect(port)
    }

    pub fn end_all(&self) {
        if let Self::Namespaces(namespaces) = self {
            namespaces.end_all();
        }
    }

    fn namespaces(&self) -> io::Result<&Namespaces> {
        match self {
            Self::Namespaces(namespaces) => Ok(namespaces),
            Self::Landlock(_) => Err(io::ErrorKind::Unsupported.into()),
        }
    }
}
