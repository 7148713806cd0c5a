//! A system for which there is no sandbox.

use std::io;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command};

use goal_core::{SandboxGap, SandboxKind};

use super::policy::Policy;
use super::waiter::Waiter;
use crate::error::{Error, Result};

pub enum Mechanism {}

pub enum Arrival {}

impl Arrival {
    pub fn complete(self, _: io::Result<Child>) -> io::Result<(Child, Waiter)> {
        match self {}
    }
}

impl Mechanism {
    pub fn add_system_rules(_: &mut Policy) {}

    pub fn choose(_: &Path, _: bool, _: impl Fn(&Self) -> io::Result<()>) -> Result<Self> {
        Err(Error::usage("`goal` has no sandbox for this system")
            .hint("run it under Linux, or give --sandbox=false"))
    }

    pub fn kind(&self) -> SandboxKind {
        match *self {}
    }

    pub fn gaps(&self) -> Vec<SandboxGap> {
        match *self {}
    }

    pub fn has_own_loopback(&self) -> bool {
        match *self {}
    }

    pub fn require_able(&self, _: &Policy) -> Result {
        match *self {}
    }

    pub fn confine(&self, _: &Policy, _: &Command) -> io::Result<(Command, Arrival)> {
        match *self {}
    }

    pub fn listen(&self, _: u16) -> io::Result<TcpListener> {
        match *self {}
    }

    pub fn connect(&self, _: u16) -> io::Result<TcpStream> {
        match *self {}
    }

    pub fn end_all(&self) {
        match *self {}
    }
}
