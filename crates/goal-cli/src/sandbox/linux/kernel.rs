//! The system calls that neither the standard library nor rustix offers safely. All but
//! those that read `/proc` may be called between `fork` and `exec`.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::Pid;
use rustix::thread::{CapabilitySet, CapabilitySets, UnshareFlags};

/// What root keeps: enough to work on files of any owner, and to run a server as another user.
const KEPT_CAPABILITIES: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::NET_BIND_SERVICE)
    .union(CapabilitySet::SETFCAP)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID);

pub fn checked(result: impl Into<i64>) -> io::Result<i64> {
    match result.into() {
        ..0 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}

/// Has the child of `command` call `enter` just before `exec`. It must neither allocate nor lock.
pub fn before_exec(
    command: &mut Command,
    enter: impl FnMut() -> io::Result<()> + Send + Sync + 'static,
) {
    // SAFETY: every caller in this module's parent passes a closure that only makes system calls.
    unsafe { command.pre_exec(enter) };
}

/// Runs `work` in a copy of this process, which then exits. It must neither allocate nor lock.
pub fn in_copy(work: impl FnOnce()) -> io::Result<Pid> {
    // SAFETY: the copy only makes system calls, and never returns into code that may do more.
    match Pid::from_raw(checked(unsafe { libc::fork() })? as i32) {
        Some(copy) => Ok(copy),
        None => {
            work();
            exit()
        }
    }
}

/// As `fork`, but the new process is a child of this one's parent. It gets `None`.
pub fn fork_sibling() -> io::Result<Option<Pid>> {
    let flags = libc::CLONE_PARENT | libc::SIGCHLD;
    // SAFETY: with no new stack and no shared memory this is a plain `fork`.
    let id = checked(unsafe { libc::syscall(libc::SYS_clone, flags, 0, 0, 0, 0) })?;
    Ok(Pid::from_raw(id as i32))
}

pub fn exit() -> ! {
    // SAFETY: it ends the process without running any of its code.
    unsafe { libc::_exit(0) }
}

pub fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: the table of file descriptors, whose unsharing could break other threads, is never
    // among the flags.
    Ok(unsafe { rustix::thread::unshare_unsafe(flags) }?)
}

/// Leaves this process with nothing that could undo its confinement, also after `exec`.
pub fn give_up_privileges() -> io::Result<()> {
    rustix::thread::set_no_new_privs(true)?;
    let kept = rustix::thread::capabilities(None)?.permitted & KEPT_CAPABILITIES;
    let sets =
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
    rustix::thread::set_capabilities(None, sets)?;
    // A file that the runner was started with could be written whatever the policy says.
    close_range(3..u32::MAX, libc::CLOSE_RANGE_CLOEXEC)
}

fn close_range(descriptors: Range<u32>, flags: u32) -> io::Result<()> {
    if descriptors.is_empty() {
        return Ok(());
    }
    // SAFETY: callers run in a copy of the process, where no owner of a descriptor runs again.
    let closed = unsafe {
        libc::syscall(libc::SYS_close_range, descriptors.start, descriptors.end - 1, flags)
    };
    checked(closed).map(drop)
}

/// Lives as the first process of a namespace, until the other end of `lifeline` is closed.
pub fn be_init(lifeline: BorrowedFd) -> ! {
    let kept = lifeline.as_raw_fd().cast_unsigned();
    _ = close_range(0..kept, 0);
    _ = close_range(kept + 1..u32::MAX, 0);
    _ = rustix::thread::set_name(c"sandbox-init");
    // SAFETY: the set is filled before it is read, and no handler is installed.
    unsafe {
        let mut all = std::mem::zeroed();
        libc::sigfillset(&raw mut all);
        libc::sigprocmask(libc::SIG_SETMASK, &raw const all, std::ptr::null_mut());
        // The kernel then reaps the orphans that come to this process.
        libc::signal(libc::SIGCHLD, libc::SIG_IGN);
    }
    _ = rustix::io::retry_on_intr(|| rustix::io::read(lifeline, &mut [0; 1]));
    exit()
}

/// Sets `attributes` on the mount at `path`, which is relative to `folder`.
pub fn set_mount_attributes(
    folder: BorrowedFd,
    path: &CStr,
    flags: i32,
    attributes: u64,
) -> io::Result<()> {
    let change =
        libc::mount_attr { attr_set: attributes, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let size = size_of_val(&change);
    // SAFETY: both pointers are valid for the call, and the size is that of the structure.
    let set = unsafe {
        let folder = folder.as_raw_fd();
        let path = path.as_ptr();
        libc::syscall(libc::SYS_mount_setattr, folder, path, flags, &raw const change, size)
    };
    checked(set).map(drop)
}

/// Turns on the loopback of the network namespace that `socket` was made in.
pub fn turn_on_loopback(socket: BorrowedFd) -> io::Result<()> {
    // SAFETY: all zeros is a valid request, and the kernel reads no more than its size.
    let set = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[0] = b'l' as _;
        request.ifr_name[1] = b'o' as _;
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request)
    };
    checked(set).map(drop)
}

/// The version of Landlock's interface; 0 where it is missing or turned off.
pub fn landlock_version() -> i32 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the kernel reads nothing.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0, 0, ASK_VERSION) };
    version.max(0) as i32
}

pub fn enforce_landlock(ruleset: BorrowedFd) -> io::Result<()> {
    // SAFETY: it takes no pointer.
    checked(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) })
        .map(drop)
}

/// Where this process's command line begins in its memory.
pub fn command_line_address() -> io::Result<u64> {
    Ok(CommandLine::find()?.0.start as u64)
}

/// The memory that `ps` shows as this process's command line.
#[derive(Clone)]
pub struct CommandLine(Range<usize>);

impl CommandLine {
    pub fn find() -> io::Result<Self> {
        const FIRST_AFTER_NAME: usize = 3;
        const START_FIELD: usize = 48;

        let stat = std::fs::read("/proc/self/stat")?;
        let stat = String::from_utf8_lossy(&stat);
        let after_name = stat.rsplit_once(") ").map_or("", |(_, rest)| rest);
        let mut fields = after_name.split(' ').skip(START_FIELD - FIRST_AFTER_NAME);
        let mut address = || fields.next()?.parse().ok();
        let (start, end) = address().zip(address()).ok_or(io::ErrorKind::InvalidData)?;
        Ok(Self(start..end))
    }

    /// Only for a copy of the process, which has no more use for its arguments.
    pub fn blank(&self) {
        let start = std::ptr::with_exposed_provenance_mut::<u8>(self.0.start);
        // SAFETY: the kernel has named this range of the process's own stack, and the copy has no
        // other thread that could read it.
        unsafe { start.write_bytes(0, self.0.len()) };
    }
}
