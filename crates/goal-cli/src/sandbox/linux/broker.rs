//! Stands in for what an older Landlock lacks, and keeps tasks from each other's servers. A seccomp
//! filter stops such calls of a confined command, and a thread of the runner's says whether it may go on.
//!
//! The kernel reads a socket's address again after the answer. So a program that is written to
//! swap the address at that moment can get past; signals have no such hole.
#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use libc::{c_long, seccomp_notif, seccomp_notif_resp, sock_filter};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, Resource, Rlimit};

use super::kernel::checked;
use super::reports::Reporter;
use super::{siblings, sockets};
use crate::error::OrLog;
use crate::sandbox::policy::{Access, Policy};

/// How the kernel names this processor's own system calls to a filter.
const ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") {
    0xC000_003E
} else if cfg!(target_arch = "aarch64") {
    0xC000_00B7
} else {
    0xC000_00F3
};
/// From here on, the numbers on x86-64 are those of a second set of system calls.
const FIRST_FOREIGN_CALL: u32 = 0x4000_0000;
/// Each takes a process or a thread as its first argument.
const SIGNALLING: [c_long; 5] = [
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
];

/// What the broker decides beside the ports of a policy.
#[derive(Default)]
pub struct Duties {
    /// Whether the broker decides on connections to Unix sockets.
    pub sockets: bool,
    /// If this is set, the broker also decides on signals.
    pub membership: Option<Membership>,
}

/// Tells the sandbox's processes from others: each has this number as its hard `RLIMIT_RSS`, which
/// the kernel hands down but does not enforce.
#[derive(Clone)]
pub struct Membership {
    mark: u64,
    /// The abstract sockets that were there before the sandbox.
    outer_sockets: Arc<BTreeSet<BString>>,
}

pub struct Filter {
    program: Vec<sock_filter>,
    mark: Option<u64>,
    /// Whether the sandbox still holds if the filter cannot be installed.
    is_optional: bool,
}

pub struct Broker {
    policy: Policy,
    decides_sockets: bool,
    membership: Option<Membership>,
}

impl Membership {
    pub fn new() -> io::Result<Self> {
        let random = getrandom::u64().map_err(io::Error::other)?;
        let highest = rustix::process::getrlimit(Resource::Rss).maximum.unwrap_or(1 << 62);
        let mark = highest.saturating_sub(1 + random % (1 << 20));
        Ok(Self { mark, outer_sockets: Arc::new(sockets::bound_names()) })
    }

    fn includes(&self, process: i32) -> bool {
        let limits = fs::read_to_string(format!("/proc/{process}/limits"));
        // A signal to a process that is gone is let through, so the kernel gives its own error.
        let Ok(limits) = limits else { return true };
        let mut words = limits.split("Max resident set").skip(1).flat_map(str::split_whitespace);
        words.nth(1) == Some(&self.mark.to_string())
    }

    /// `target` is as for `kill`: a process, 0 for the caller's group, -1 for all, or else a group.
    fn may_signal(&self, target: i32) -> bool {
        match target {
            0 => true,
            -1 => false,
            1.. => self.includes(target),
            group => members_of(group.wrapping_neg()).all(|process| self.includes(process)),
        }
    }
}

fn members_of(group: i32) -> impl Iterator<Item = i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let processes = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    // Not through rustix, which cannot hold the 0 that a kernel thread has as its group.
    // SAFETY: it takes no pointer.
    processes.filter(move |process| unsafe { libc::getpgid(*process) } == group)
}

impl Duties {
    /// `None` if there is nothing to decide.
    pub fn prepare(&self, policy: &Policy) -> Option<(Filter, Broker)> {
        if !self.sockets && policy.ports.is_none() {
            return None;
        }
        const NUMBER: u32 = 0;
        const ARCH: u32 = 4;
        let instruction = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
        let load = |offset| instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
        let answer = |action| instruction(libc::BPF_RET, action, 0, 0);
        let next_if = |test, value| instruction(libc::BPF_JMP | test, value, 0, 1);
        let next_unless = |test, value| instruction(libc::BPF_JMP | test, value, 1, 0);
        // What the broker cannot see is refused only where the sandbox rests on it.
        let missing = if self.sockets {
            libc::SECCOMP_RET_ERRNO | libc::ENOSYS.cast_unsigned()
        } else {
            libc::SECCOMP_RET_ALLOW
        };

        let mut asked = vec![libc::SYS_connect];
        asked.extend(policy.ports.as_ref().map(|_| libc::SYS_bind));
        // Programs do without these, and the broker could not see what is done through them.
        let mut withheld = vec![libc::SYS_io_uring_setup];
        if self.membership.is_some() {
            asked.extend(SIGNALLING);
            withheld.push(libc::SYS_pidfd_send_signal);
        }
        let mut program =
            vec![load(ARCH), next_unless(libc::BPF_JEQ, ARCHITECTURE), answer(missing)];
        program.extend([load(NUMBER), next_if(libc::BPF_JGE, FIRST_FOREIGN_CALL), answer(missing)]);
        for (calls, action) in [(asked, libc::SECCOMP_RET_USER_NOTIF), (withheld, missing)] {
            for call in calls {
                program.extend([next_if(libc::BPF_JEQ, call as u32), answer(action)]);
            }
        }
        program.push(answer(libc::SECCOMP_RET_ALLOW));

        let membership = self.membership.clone();
        let mark = membership.as_ref().map(|it| it.mark);
        let filter = Filter { program, mark, is_optional: !self.sockets };
        Some((filter, Broker { policy: policy.clone(), decides_sockets: self.sockets, membership }))
    }
}

impl Filter {
    /// For the time between `fork` and `exec`. Hands over what the broker listens on.
    pub fn install(&self, reporter: &Reporter) -> io::Result<()> {
        match self.listener() {
            Ok(listener) => reporter.descriptor(listener.as_fd()),
            // A process can have only one such filter, and a container may have given it that.
            Err(_) if self.is_optional => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn listener(&self) -> io::Result<OwnedFd> {
        if self.mark.is_some() {
            let limit = Rlimit { current: self.mark, maximum: self.mark };
            rustix::process::setrlimit(Resource::Rss, limit)?;
        }
        let program = libc::sock_fprog {
            len: self.program.len() as u16,
            filter: self.program.as_ptr().cast_mut(),
        };
        // Without `WAIT_KILLABLE_RECV`, a signal during the wait would fail the call with EINTR.
        let flags =
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        let mode = libc::SECCOMP_SET_MODE_FILTER;
        // SAFETY: the kernel only reads the program, and returns a descriptor that nobody owns.
        unsafe {
            let listener =
                checked(libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program))?;
            Ok(OwnedFd::from_raw_fd(listener as i32))
        }
    }
}

impl Broker {
    /// Answers on a thread of its own, until the last process with the filter has ended.
    pub fn start(self, listener: OwnedFd) -> io::Result<()> {
        let serve = move || {
            while is_asked(&listener) {
                self.answer(&listener).or_log("answer a confined command");
            }
        };
        std::thread::Builder::new().spawn(serve).map(drop)
    }

    fn answer(&self, listener: &OwnedFd) -> io::Result<()> {
        let listener = listener.as_raw_fd();
        // SAFETY: all zeros is a valid question, and the kernel writes no more than its size.
        let question = unsafe {
            let mut question: seccomp_notif = std::mem::zeroed();
            checked(libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut question))?;
            question
        };
        let mut answer = seccomp_notif_resp { id: question.id, val: 0, error: 0, flags: 0 };
        match self.objection(&question) {
            Some(error) => answer.error = -error,
            None => answer.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
        }
        // SAFETY: the kernel reads no more than the answer's size.
        checked(unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const answer) })
            .map(drop)
    }

    /// The error that the call is to fail with, if any.
    fn objection(&self, question: &seccomp_notif) -> Option<i32> {
        let [first, address, length, ..] = question.data.args;
        let call = c_long::from(question.data.nr);
        if SIGNALLING.contains(&call) {
            let is_allowed = self.membership.as_ref().is_none_or(|it| it.may_signal(first as i32));
            return (!is_allowed).then_some(libc::EPERM);
        }
        let caller =
            Path::new("/proc").join(Pid::from_raw(question.pid.cast_signed())?.to_string());
        let descriptor = caller.join(format!("fd/{}", first as i32));
        let address = || read_address(&caller, address, length);
        if call == libc::SYS_connect && self.decides_sockets && is_unix_socket(&descriptor) {
            let address = address();
            let name = address.as_ref().and_then(|it| it.get(size_of::<libc::sa_family_t>()..));
            return (!name.is_some_and(|it| self.may_connect(&caller, it))).then_some(libc::EACCES);
        }
        let ports = self.policy.ports.as_ref()?;
        let address = siblings::internet_address(&address()?)?;
        if call == libc::SYS_bind {
            siblings::note_binding(ports, address, &descriptor);
            return None;
        }
        siblings::leads_to_sibling(ports, address).then_some(libc::ECONNREFUSED)
    }

    fn may_connect(&self, caller: &Path, name: &[u8]) -> bool {
        if name.starts_with(b"\0") {
            let listed = BString::from(name.replace("\0", "@"));
            return self.membership.as_ref().is_none_or(|it| !it.outer_sockets.contains(&listed));
        }
        let path = Path::new(OsStr::from_bytes(name.split_str("\0").next().unwrap_or_default()));
        let path = match path.strip_prefix("/proc/self") {
            Ok(own) => caller.join(own),
            Err(_) => caller.join("cwd").join(path),
        };
        match path.canonicalize() {
            Ok(socket) => self.policy.access(&socket) >= Access::Connect,
            // Clients wait for a server by this error, so it must be the kernel's own.
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        }
    }
}

fn is_asked(listener: &OwnedFd) -> bool {
    let mut watched = [PollFd::new(listener, PollFlags::IN)];
    let polled = rustix::io::retry_on_intr(|| poll(&mut watched, None));
    polled.is_ok() && watched[0].revents().contains(PollFlags::IN)
}

/// A socket whose protocol cannot be read counts as a Unix socket.
fn is_unix_socket(descriptor: &Path) -> bool {
    let mut protocol = [0; 32];
    let read = rustix::fs::getxattr(descriptor, "system.sockprotoname", &mut protocol);
    read.is_err() || protocol.starts_with(b"UNIX")
}

/// The `sockaddr` at `address` in the caller's memory.
fn read_address(caller: &Path, address: u64, length: u64) -> Option<Vec<u8>> {
    let length = (length as u32 as usize).min(size_of::<libc::sockaddr_un>());
    let mut bytes = vec![0; length];
    let memory = File::open(caller.join("mem")).or_log("open a confined command's memory")?;
    memory.read_exact_at(&mut bytes, address).ok()?;
    Some(bytes)
}
