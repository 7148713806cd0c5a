//! Confines with namespaces. A run has one user namespace and perhaps one network namespace, each
//! side has a namespace of process ids, and each command has a mount namespace.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::CStr;
use std::io::{self, PipeWriter};
use std::net::{Ipv4Addr, SocketAddrV4, TcpListener, TcpStream};
use std::ops::Range;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use goal_core::SandboxGap;
use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags};
use rustix::net::{AddressFamily, SocketFlags, SocketType};
use rustix::process::{DumpableBehavior, Pid, PidfdFlags, Signal, WaitId, WaitIdOptions};
use rustix::thread::{CapabilitySet, UnshareFlags, move_into_link_name_space};

use super::arrival::Arrival;
use super::broker::Duties;
use super::heap::Heap;
use super::kernel::{self, CommandLine};
use super::landlock::{Version, abstract_socket_scope};
use super::private_tmp::PrivateTmp;
use super::reports::{self, Reporter, Reports};
use super::{mount_plan, mounts};
use crate::error::OrLog;
use crate::sandbox::enclosure::SECRET_FOLDER;
use crate::sandbox::policy::{Policy, Side};
use crate::sandbox::waiter::reap;

const LISTEN_QUEUE: i32 = 1024;
/// Where a namespace's process ids may begin. No system's highest is below these.
const FIRST_IDS: Range<u32> = 10_000..30_000;

pub struct Namespaces {
    shared: Arc<Shared>,
    inits: Mutex<BTreeMap<Side, Init>>,
    tmp: PrivateTmp,
    /// For commands with a secret output.
    secret_tmp: PrivateTmp,
    /// A ruleset of Landlock's that shuts out the abstract sockets of an open network.
    socket_scope: Option<Arc<OwnedFd>>,
}

/// What every process of the sandbox joins.
struct Shared {
    /// `None` for a user who may make namespaces without one.
    user: Option<OwnedFd>,
    network: Option<OwnedFd>,
    command_line: CommandLine,
}

/// The first process of a namespace of process ids. When it ends, the kernel kills all others there.
struct Init {
    id: Pid,
    handle: OwnedFd,
    namespace: Arc<OwnedFd>,
    _lifeline: PipeWriter,
}

impl Namespaces {
    pub fn open(folder: &Path, is_network_closed: bool, landlock: Version) -> io::Result<Self> {
        let socket_scope = if is_network_closed { None } else { abstract_socket_scope(landlock)? };
        Ok(Self {
            shared: Arc::new(Shared::create(is_network_closed)?),
            inits: Mutex::default(),
            tmp: PrivateTmp::create(folder)?,
            secret_tmp: PrivateTmp::create(&folder.join(SECRET_FOLDER))?,
            socket_scope: socket_scope.map(Arc::new),
        })
    }

    pub fn has_own_loopback(&self) -> bool {
        self.shared.network.is_some()
    }

    pub fn gaps(&self) -> Vec<SandboxGap> {
        let is_shut = self.has_own_loopback() || self.socket_scope.is_some();
        if is_shut { Vec::new() } else { vec![SandboxGap::AbstractSockets] }
    }

    pub fn confine(&self, policy: &Policy, command: &mut Command) -> io::Result<Arrival> {
        let folder = match command.get_current_dir() {
            Some(folder) => policy.inside(&std::path::absolute(folder)?),
            None => "/".into(),
        };
        let tmp = if policy.has_secret_output { &self.secret_tmp } else { &self.tmp };
        let steps: Arc<[_]> = mount_plan::steps(policy, tmp, &folder)?.into();
        let mut trees = mounts::room_for_trees(&steps);
        let process_ids = self.process_ids(policy.side)?;
        let (reporter, inbox) = reports::channel()?;
        let (filter, broker) = if self.has_own_loopback() {
            (None, None)
        } else {
            Duties::default().prepare(policy).unzip()
        };
        let arrival = Arrival { inbox, steps: Arc::clone(&steps), broker };
        let shared = Arc::clone(&self.shared);
        let socket_scope = self.socket_scope.clone();
        kernel::before_exec(command, move || {
            shared.join()?;
            // Only the children of a process are put into the namespace that it joins.
            move_into_link_name_space(process_ids.as_fd(), None)?;
            if let Some(successor) = kernel::fork_sibling()? {
                reporter.successor(successor);
                kernel::exit();
            }
            rustix::process::setsid()?;
            mounts::take(&steps, &mut trees, &reporter)?;
            kernel::give_up_privileges()?;
            socket_scope.iter().try_for_each(|scope| kernel::enforce_landlock(scope.as_fd()))?;
            filter.iter().try_for_each(|filter| filter.install(&reporter))
        });
        Ok(arrival)
    }

    fn process_ids(&self, side: Side) -> io::Result<Arc<OwnedFd>> {
        let mut inits = self.inits.lock();
        inits.retain(|_, init| init.is_running());
        let init = match inits.entry(side) {
            Entry::Occupied(init) => init.into_mut(),
            Entry::Vacant(place) => place.insert(Init::start(&self.shared)?),
        };
        Ok(Arc::clone(&init.namespace))
    }

    pub fn end_all(&self) {
        self.inits.lock().clear();
    }

    pub fn listen(&self, port: u16) -> io::Result<TcpListener> {
        let socket = self.socket_inside()?;
        rustix::net::bind(&socket, &SocketAddrV4::new(Ipv4Addr::LOCALHOST, port))?;
        rustix::net::listen(&socket, LISTEN_QUEUE)?;
        Ok(socket.into())
    }

    pub fn connect(&self, port: u16) -> io::Result<TcpStream> {
        let socket = self.socket_inside()?;
        rustix::net::connect(&socket, &SocketAddrV4::new(Ipv4Addr::LOCALHOST, port))?;
        Ok(socket.into())
    }

    /// A socket stays in the network namespace that it was made in, whoever holds it.
    fn socket_inside(&self) -> io::Result<OwnedFd> {
        let mut reports = in_copy(|reporter| {
            self.shared.join()?;
            reporter.descriptor(tcp_socket()?.as_fd());
            Ok(())
        })?;
        reports.descriptors.pop().ok_or_else(no_report)
    }
}

impl Shared {
    fn create(is_network_closed: bool) -> io::Result<Self> {
        let needs_user =
            !rustix::thread::capabilities(None)?.effective.contains(CapabilitySet::SYS_ADMIN);
        let command_line = CommandLine::find()?;
        if !needs_user && !is_network_closed {
            return Ok(Self { user: None, network: None, command_line });
        }
        let to_itself = |id: u32| format!("{id} {id} 1");
        let user_map = to_itself(rustix::process::geteuid().as_raw());
        let group_map = to_itself(rustix::process::getegid().as_raw());
        let reports = in_copy(|reporter| {
            if needs_user {
                kernel::unshare(UnshareFlags::NEWUSER)?;
                write(c"/proc/self/setgroups", b"deny")?;
                write(c"/proc/self/uid_map", user_map.as_bytes())?;
                write(c"/proc/self/gid_map", group_map.as_bytes())?;
                reporter.descriptor(open(c"/proc/self/ns/user")?.as_fd());
            }
            if is_network_closed {
                kernel::unshare(UnshareFlags::NEWNET)?;
                kernel::turn_on_loopback(tcp_socket()?.as_fd())?;
                reporter.descriptor(open(c"/proc/self/ns/net")?.as_fd());
            }
            Ok(())
        })?;
        let mut descriptors = reports.descriptors.into_iter();
        let mut next = || descriptors.next().ok_or_else(no_report);
        Ok(Self {
            user: needs_user.then(&mut next).transpose()?,
            network: is_network_closed.then(next).transpose()?,
            command_line,
        })
    }

    /// For a copy of the runner, which from now on shows nothing of the runner to those inside.
    fn join(&self) -> io::Result<()> {
        for namespace in self.user.iter().chain(&self.network) {
            move_into_link_name_space(namespace.as_fd(), None)?;
        }
        self.command_line.blank();
        Ok(())
    }
}

impl Init {
    fn start(shared: &Shared) -> io::Result<Self> {
        let (lifeline, held) = io::pipe()?;
        // Ids from 2 up would be the same in every sandbox, and so in the lock files that they share.
        let last_id =
            (FIRST_IDS.start + getrandom::u32().unwrap_or(0) % FIRST_IDS.len() as u32).to_string();
        let heap = Heap::find()?;
        let mut reports = in_copy(|reporter| {
            shared.join()?;
            kernel::unshare(UnshareFlags::NEWPID)?;
            let (is_ready, closed_by_init) = rustix::pipe::pipe()?;
            let Some(init) = kernel::fork_sibling()? else {
                _ = write(c"/proc/sys/kernel/ns_last_pid", last_id.as_bytes());
                // No command may inspect the init process, which sees the machine's own mounts
                // and keeps a copy of the runner's environment.
                _ = rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable);
                heap.give_up();
                kernel::be_init(lifeline.as_fd());
            };
            drop(closed_by_init);
            rustix::io::retry_on_intr(|| rustix::io::read(&is_ready, &mut [0; 1]))?;
            reporter.successor(init);
            reporter.descriptor(open(c"/proc/self/ns/pid_for_children")?.as_fd());
            Ok(())
        })?;
        let (id, namespace) =
            reports.successor.zip(reports.descriptors.pop()).ok_or_else(no_report)?;
        let handle = rustix::process::pidfd_open(id, PidfdFlags::empty())?;
        Ok(Self { id, handle, namespace: Arc::new(namespace), _lifeline: held })
    }

    fn is_running(&self) -> bool {
        let only_look = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        matches!(rustix::process::waitid(WaitId::PidFd(self.handle.as_fd()), only_look), Ok(None))
    }
}

impl Drop for Init {
    fn drop(&mut self) {
        rustix::process::pidfd_send_signal(&self.handle, Signal::KILL).or_log("end a sandbox");
        reap(self.id).or_log("wait for a sandbox to end");
    }
}

/// Runs `work` in a copy of this process, and waits for it. It must neither allocate nor lock.
fn in_copy(work: impl FnOnce(&Reporter) -> io::Result<()>) -> io::Result<Reports> {
    let (reporter, inbox) = reports::channel()?;
    reap(kernel::in_copy(|| work(&reporter).unwrap_or_else(|error| reporter.error(&error)))?)?;
    let mut reports = inbox.read();
    reports.error.take().map_or(Ok(reports), Err)
}

fn no_report() -> io::Error {
    io::Error::other("the process that makes the sandbox was ended")
}

fn tcp_socket() -> io::Result<OwnedFd> {
    let flags = SocketFlags::CLOEXEC;
    Ok(rustix::net::socket_with(AddressFamily::INET, SocketType::STREAM, flags, None)?)
}

fn open(path: &CStr) -> io::Result<OwnedFd> {
    Ok(rustix::fs::open(path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?)
}

fn write(path: &CStr, content: &[u8]) -> io::Result<()> {
    let file = rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    Ok(rustix::io::write(file, content).map(drop)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sandbox_keeps_no_copy_of_the_runners_memory() {
        const KILOBYTES: usize = 64 << 10;
        let held = std::hint::black_box(vec![1_u8; KILOBYTES << 10]);

        let init = Init::start(&Shared::create(false).unwrap()).unwrap();
        let status = std::fs::read_to_string(format!("/proc/{}/status", init.id)).unwrap();
        let own = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        let own: usize = own.trim_end_matches("kB").trim().parse().unwrap();
        assert!(own < KILOBYTES / 4, "it holds {own} kB");
        assert!(init.is_running());
        assert!(held.iter().all(|byte| *byte == 1));
    }
}
