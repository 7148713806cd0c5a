//! The Unix sockets of programs outside the sandbox. Through one, such as a session bus or a
//! container engine, a command could have anything done for it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use crate::error::OrLog;
use crate::sandbox::policy::{Access, Policy, real_path};

/// Where the servers listen that only answer questions, or that the network reaches as well.
const SERVICES: [&str; 8] = [
    "/nix/var/nix/daemon-socket",
    "/run/avahi-daemon",
    "/run/mysqld",
    "/run/nscd",
    "/run/postgresql",
    "/run/systemd/resolve",
    "/run/systemd/userdb",
    "/var/lib/sss/pipes",
];
/// These are hidden by name, since the server may be in another container or may start later.
const KNOWN: [&str; 9] = [
    "/run/containerd",
    "/run/crio",
    "/run/dbus",
    "/run/docker",
    "/run/docker.sock",
    "/run/podman",
    "/run/user",
    "/run/WSL",
    "/var/run/docker.sock",
];
const ADDRESS_VARIABLES: [&str; 3] = ["CONTAINER_HOST", "DOCKER_HOST", "SSH_AUTH_SOCK"];

pub fn add_rules(policy: &mut Policy) {
    for folder in SERVICES {
        policy.allow(folder, Access::Connect);
    }
    let named = ADDRESS_VARIABLES.iter().filter_map(|name| std::env::var(name).ok());
    let named = named.map(|address| PathBuf::from(address.trim_start_matches("unix://")));
    for path in KNOWN.iter().map(PathBuf::from).chain(named).filter(|path| path.is_absolute()) {
        policy.limit(path, Access::Hidden);
    }
    // Version managers such as fnm keep the links to their programs in the runtime folder.
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    for folder in std::env::split_paths(&search_path).filter(|it| it.starts_with("/run/user")) {
        let links = folder.ancestors().find(|above| above.is_symlink()).and_then(Path::parent);
        policy.allow(links.unwrap_or(&folder), Access::Read);
    }
}

/// The names that sockets are bound to now. An abstract one begins with `@`.
pub fn bound_names() -> BTreeSet<BString> {
    let table = std::fs::read("/proc/net/unix").or_log("list the sockets").unwrap_or_default();
    let name = |line: &[u8]| {
        let start = line.find(" /").or_else(|| line.find(" @"))?;
        Some(BString::from(&line[start + 1..]))
    };
    table.lines().filter_map(name).collect()
}

/// The sockets that can be seen under `policy`, and that it does not let a command connect to.
pub fn to_block(policy: &Policy) -> Vec<PathBuf> {
    let names = bound_names();
    let paths = names.iter().map(|name| Path::new(OsStr::from_bytes(name)));
    let paths = paths.filter(|path| path.is_absolute()).map(real_path);
    paths.filter(|path| policy.access(path) == Access::Read).collect()
}
