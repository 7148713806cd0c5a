//! What a copy of this process tells it between `fork` and `exec`.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};

use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType, recvmsg, sendmsg, socketpair,
};
use rustix::process::Pid;

const SPACE: usize = rustix::cmsg_space!(ScmRights(1));

#[derive(Clone, Copy)]
enum Kind {
    Successor,
    Descriptor,
    Error,
    FailedStep,
}

/// The copy's end. Nothing here allocates.
pub struct Reporter(OwnedFd);

/// This process's end.
pub struct Inbox(OwnedFd);

/// All that a copy has told.
#[derive(Default)]
pub struct Reports {
    pub successor: Option<Pid>,
    pub descriptors: Vec<OwnedFd>,
    pub error: Option<io::Error>,
    /// By its place among the steps of a mount plan.
    pub failed_step: Option<usize>,
}

pub fn channel() -> io::Result<(Reporter, Inbox)> {
    let (one, other) =
        socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
    Ok((Reporter(one), Inbox(other)))
}

impl Reporter {
    pub fn successor(&self, process: Pid) {
        self.send(Kind::Successor, process.as_raw_pid(), &[]);
    }

    pub fn descriptor(&self, descriptor: BorrowedFd) {
        self.send(Kind::Descriptor, 0, &[descriptor]);
    }

    pub fn error(&self, error: &io::Error) {
        self.send(Kind::Error, error.raw_os_error().unwrap_or(libc::EINVAL), &[]);
    }

    pub fn failed_step(&self, place: usize) {
        self.send(Kind::FailedStep, place as i32, &[]);
    }

    /// A report that is lost shows as a missing one.
    fn send(&self, kind: Kind, value: i32, descriptors: &[BorrowedFd]) {
        let mut space = [MaybeUninit::uninit(); SPACE];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if !descriptors.is_empty() {
            control.push(SendAncillaryMessage::ScmRights(descriptors));
        }
        let kind = [kind as u8];
        let value = value.to_ne_bytes();
        let parts = [IoSlice::new(&kind), IoSlice::new(&value)];
        _ = sendmsg(&self.0, &parts, &mut control, SendFlags::NOSIGNAL);
    }
}

impl Inbox {
    /// What has been told so far. It does not wait.
    pub fn read(&self) -> Reports {
        let mut reports = Reports::default();
        loop {
            let mut space = [MaybeUninit::uninit(); SPACE];
            let mut control = RecvAncillaryBuffer::new(&mut space);
            let mut kind = [0];
            let mut value = [0; 4];
            let mut parts = [IoSliceMut::new(&mut kind), IoSliceMut::new(&mut value)];
            let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
            if !recvmsg(&self.0, &mut parts, &mut control, flags).is_ok_and(|got| got.bytes > 0) {
                return reports;
            }
            for message in control.drain() {
                if let RecvAncillaryMessage::ScmRights(descriptors) = message {
                    reports.descriptors.extend(descriptors);
                }
            }
            let value = i32::from_ne_bytes(value);
            if kind[0] == Kind::Successor as u8 {
                reports.successor = Pid::from_raw(value);
            } else if kind[0] == Kind::Error as u8 {
                reports.error = Some(io::Error::from_raw_os_error(value));
            } else if kind[0] == Kind::FailedStep as u8 {
                reports.failed_step = usize::try_from(value).ok();
            }
        }
    }
}
