//! Confines with Landlock, which any user may do.
//!
//! Its rules only ever allow. So a path is hidden by allowing each of its neighbours instead of
//! the folder around them, and nothing within a writable folder can be protected.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope,
};
use rustix::fs::{FileType, Mode, OFlags};

use super::arrival::Arrival;
use super::broker::{Duties, Membership};
use super::{kernel, reports};
use crate::error::{Error, Result};
use crate::sandbox::policy::{Access, Policy};

/// The version of Landlock's interface that the kernel has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(i32);

impl Version {
    /// Linux 6.2. Before it, any file could be emptied.
    const TRUNCATION: Self = Self(3);
    /// Linux 6.12: signals and abstract sockets.
    const SCOPES: Self = Self(6);
    /// Linux 7.1: sockets in the file system. Nothing of a later version is used.
    const SOCKETS: Self = Self(9);

    pub fn of_kernel(newest: Option<i32>) -> Self {
        Self(kernel::landlock_version().min(newest.unwrap_or(Self::SOCKETS.0)))
    }

    fn abi(self) -> ABI {
        self.0.into()
    }
}

pub struct Landlock {
    version: Version,
    /// For what this version cannot do.
    duties: Duties,
}

impl Landlock {
    pub fn open(version: Version) -> io::Result<Self> {
        if version < Version::TRUNCATION {
            return Err(io::Error::other("it is turned off, or Linux is older than 6.2"));
        }
        let membership = (version < Version::SCOPES).then(Membership::new).transpose()?;
        let duties = Duties { sockets: version < Version::SOCKETS, membership };
        Ok(Self { version, duties })
    }

    pub fn require_able(policy: &Policy) -> Result {
        for (hidden, _) in policy.present_rules().filter(|(_, it)| *it == Access::Hidden) {
            let mut above = hidden.ancestors().filter_map(|folder| policy.rule_for(folder));
            if let Some((writable, _)) = above.find(|(_, access)| *access == Access::Write) {
                let hidden = hidden.display();
                let writable = writable.display();
                return Err(Error::usage(format!(
                    "the sandbox here is Landlock, which cannot hide {hidden} while {writable} can \
                     be written"
                ))
                .hint(format!("keep the two apart, or give --allow-write {hidden}")));
            }
        }
        Ok(())
    }

    pub fn confine(&self, policy: &Policy, command: &mut Command) -> io::Result<Arrival> {
        let ruleset = self.ruleset(policy).map_err(io::Error::other)?;
        let ruleset = descriptor(ruleset)?;
        let (reporter, inbox) = reports::channel()?;
        let (filter, broker) = self.duties.prepare(policy).unzip();
        kernel::before_exec(command, move || {
            kernel::give_up_privileges()?;
            kernel::enforce_landlock(ruleset.as_fd())?;
            filter.iter().try_for_each(|filter| filter.install(&reporter))
        });
        Ok(Arrival { inbox, steps: Arc::new([]), broker })
    }

    fn ruleset(&self, policy: &Policy) -> Result<RulesetCreated, landlock::RulesetError> {
        let abi = self.version.abi();
        let all = AccessFs::from_all(abi);
        let mut ruleset = Ruleset::default().handle_access(all)?;
        if self.version >= Version::SCOPES {
            ruleset = ruleset.scope(Scope::AbstractUnixSocket | Scope::Signal)?;
        }
        let mut ruleset = ruleset.create()?;

        let reading = AccessFs::ReadFile | AccessFs::Execute;
        // Many programs list every folder on the way to their own, so names cannot be hidden.
        let mut grants = vec![(PathBuf::from("/"), BitFlags::from(AccessFs::ReadDir))];
        let rules: Vec<_> = policy.present_rules().collect();
        let hidden = rules.iter().filter(|(_, access)| *access == Access::Hidden);
        let ways_to_hidden: BTreeSet<&Path> =
            hidden.flat_map(|(path, _)| path.ancestors()).collect();
        for (path, access) in [(Path::new("/"), Access::Read)].into_iter().chain(rules.clone()) {
            match access {
                Access::Hidden => {}
                Access::Read => {
                    let around = neighbours_of_hidden(path, policy, &ways_to_hidden);
                    grants.extend(around.into_iter().map(|path| (path, reading)));
                }
                Access::Connect => grants.push((path.into(), reading | AccessFs::ResolveUnix)),
                Access::Write => {
                    grants.push((path.into(), all & !(AccessFs::MakeChar | AccessFs::MakeBlock)));
                }
            }
        }
        for (path, wanted) in grants {
            let Some((handle, kind)) = open_entry(&path) else { continue };
            let possible = if kind.is_dir() { all } else { AccessFs::from_file(abi) };
            ruleset = ruleset.add_rule(PathBeneath::new(handle, wanted & possible))?;
        }
        Ok(ruleset)
    }
}

/// `path` itself, or else the largest parts of it that hold nothing hidden.
fn neighbours_of_hidden(path: &Path, policy: &Policy, ways: &BTreeSet<&Path>) -> Vec<PathBuf> {
    if !ways.contains(path) {
        return vec![path.to_owned()];
    }
    if policy.access(path) == Access::Hidden {
        return Vec::new();
    }
    let entries = path.read_dir().into_iter().flatten().flatten();
    entries.flat_map(|entry| neighbours_of_hidden(&entry.path(), policy, ways)).collect()
}

/// `None` for what is gone, and for a link: what that leads to has a rule of its own.
fn open_entry(path: &Path) -> Option<(OwnedFd, FileType)> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let handle = rustix::fs::open(path, flags, Mode::empty()).ok()?;
    let kind = FileType::from_raw_mode(rustix::fs::fstat(&handle).ok()?.st_mode);
    (!kind.is_symlink()).then_some((handle, kind))
}

/// A ruleset that only shuts out abstract sockets, if `version` can. A rule on files would also
/// forbid the mounts of an agent's own sandbox.
pub fn abstract_socket_scope(version: Version) -> io::Result<Option<OwnedFd>> {
    if version < Version::SCOPES {
        return Ok(None);
    }
    let ruleset = Ruleset::default().scope(Scope::AbstractUnixSocket).and_then(Ruleset::create);
    descriptor(ruleset.map_err(io::Error::other)?).map(Some)
}

fn descriptor(ruleset: RulesetCreated) -> io::Result<OwnedFd> {
    Option::from(ruleset).ok_or_else(|| io::Error::other("the kernel made no ruleset"))
}
