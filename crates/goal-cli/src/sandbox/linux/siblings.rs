//! Keeps a task's commands from the servers of the tasks beside it, which share its network.
//!
//! It stops a check from passing against the wrong server by accident, and is no defence against
//! a program that means to.

use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::sandbox::ports::OwnPorts;

/// The state of a socket that listens, as `/proc/net/tcp` writes it.
const LISTENING: &str = "0A";

/// Reads the bytes of a `sockaddr`, if it is one of the internet's.
pub fn internet_address(bytes: &[u8]) -> Option<SocketAddr> {
    let family = i32::from(u16::from_ne_bytes(*bytes.first_chunk()?));
    let port = u16::from_be_bytes(*bytes.get(2..)?.first_chunk()?);
    let host = match family {
        libc::AF_INET => IpAddr::from(Ipv4Addr::from(*bytes.get(4..)?.first_chunk::<4>()?)),
        libc::AF_INET6 => Ipv6Addr::from(*bytes.get(8..)?.first_chunk::<16>()?).to_canonical(),
        _ => return None,
    };
    Some(SocketAddr::new(host, port))
}

/// `descriptor` is the socket's entry in `/proc`.
pub fn note_binding(ports: &OwnPorts, address: SocketAddr, descriptor: &Path) {
    if let (1.., Ok(socket)) = (address.port(), descriptor.metadata()) {
        ports.note_binding(address.port(), socket.ino(), || listeners(address.port()));
    }
}

/// Whether only other tasks listen at `address`.
pub fn leads_to_sibling(ports: &OwnPorts, address: SocketAddr) -> bool {
    let others = ports.others_on(address.port());
    // Only an address of this machine's own can be bound.
    if others.is_empty() || UdpSocket::bind((address.ip(), 0)).is_err() {
        return false;
    }
    let listeners = listeners(address.port());
    !listeners.is_empty() && listeners.iter().all(|socket| others.contains(socket))
}

/// The inodes of the sockets that listen on `port`.
fn listeners(port: u16) -> Vec<u64> {
    let tables =
        ["/proc/net/tcp", "/proc/net/tcp6"].map(|it| fs::read_to_string(it).unwrap_or_default());
    let ending = format!(":{port:04X}");
    let listener = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, LISTENING, _, _, _, _, _, inode, ..] if local.ends_with(&ending) => {
            inode.parse().ok()
        }
        _ => None,
    };
    tables.iter().flat_map(|table| table.lines()).filter_map(listener).collect()
}
