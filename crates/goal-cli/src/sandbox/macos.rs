//! macOS: each command runs under `sandbox-exec`.

use std::ffi::OsString;
use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command};

use goal_core::{SandboxGap, SandboxKind};

use super::policy::{Access, Policy, real_path};
use super::seatbelt::Profile;
use super::waiter::Waiter;
use crate::error::{Error, Result};

/// By its full path, since a confined command may be able to write to a folder on PATH.
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

pub struct Mechanism {
    is_network_closed: bool,
}

pub struct Arrival;

impl Arrival {
    pub fn complete(self, spawned: io::Result<Child>) -> io::Result<(Child, Waiter)> {
        Ok((spawned?, Waiter::default()))
    }
}

impl Mechanism {
    /// Apple's own tools, such as `xcrun` and `mktemp`, use this folder whatever TMPDIR says.
    pub fn add_system_rules(policy: &mut Policy) {
        let temporary = real_path(&std::env::temp_dir());
        if temporary.starts_with("/private/var/folders") {
            policy.set(temporary.join("xcrun_db"), Access::Write);
            policy.set(temporary.with_file_name("C"), Access::Write);
        }
    }

    pub fn choose(
        _folder: &Path,
        is_network_closed: bool,
        prove: impl Fn(&Self) -> io::Result<()>,
    ) -> Result<Self> {
        let mechanism = Self { is_network_closed };
        prove(&mechanism).map_err(|cause| {
            Error::usage(format!("there is no sandbox here, since Seatbelt fails: {cause}"))
                .hint("run `goal` outside any other sandbox, or give --sandbox=false")
        })?;
        Ok(mechanism)
    }

    pub fn kind(&self) -> SandboxKind {
        SandboxKind::Seatbelt
    }

    pub fn gaps(&self) -> Vec<SandboxGap> {
        Vec::from_iter(self.is_network_closed.then_some(SandboxGap::SharedLoopback))
    }

    pub fn has_own_loopback(&self) -> bool {
        false
    }

    pub fn require_able(&self, _: &Policy) -> Result {
        Ok(())
    }

    pub fn confine(&self, policy: &Policy, wanted: &Command) -> io::Result<(Command, Arrival)> {
        let Profile { text, paths } = Profile::of(policy, self.is_network_closed);
        let mut command = Command::new(SANDBOX_EXEC);
        command.arg("-p").arg(text);
        for (number, path) in paths.iter().enumerate() {
            let mut definition = OsString::from(format!("-DPATH_{number}="));
            definition.push(path);
            command.arg(definition);
        }
        command.arg("--").arg(wanted.get_program());
        policy.configure(&mut command, wanted);
        Ok((command, Arrival))
    }

    pub fn listen(&self, port: u16) -> io::Result<TcpListener> {
        TcpListener::bind((Ipv4Addr::LOCALHOST, port))
    }

    pub fn connect(&self, port: u16) -> io::Result<TcpStream> {
        TcpStream::connect((Ipv4Addr::LOCALHOST, port))
    }

    pub fn end_all(&self) {}
}
