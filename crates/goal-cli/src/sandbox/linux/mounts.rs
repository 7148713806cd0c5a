//! The steps that make a command's view of the file system, and taking them.

use std::ffi::{CStr, CString};
use std::fmt;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use libc::{AT_EMPTY_PATH, AT_RECURSIVE, MOUNT_ATTR_NODEV, MOUNT_ATTR_RDONLY};
use rustix::fs::{CWD, Mode, OFlags};
use rustix::io::Errno;
use rustix::mount::{MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags};
use rustix::thread::UnshareFlags;

use super::kernel::{self, set_mount_attributes};
use super::reports::Reporter;

/// No file can be changed there, and no device opened.
const SEALED: u64 = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV;

/// Names a copy of a tree of mounts, between the step that makes it and the one that attaches it.
#[derive(Clone, Copy, Debug)]
pub struct Tree(pub usize);

#[derive(Debug)]
pub enum Step {
    /// Leaves the machine's mounts for a copy of them.
    Begin,
    Copy {
        path: CString,
        tree: Tree,
    },
    Attach {
        tree: Tree,
        path: CString,
    },
    /// Shows what is at `from`, as it is now, at `to` as well.
    Bind {
        from: CString,
        to: CString,
    },
    /// Makes the mount at a path, and all below it, read-only.
    Seal(CString),
    /// As `Seal`, for one mount alone.
    SealOnly(CString),
    /// Puts a file that cannot be opened in a file's place. `/dev/null` must be sealed.
    Block(CString),
    Mount {
        kind: &'static CStr,
        path: CString,
        options: &'static CStr,
    },
    MakeFolder(CString),
    MakeFile(CString),
    Enter(CString),
}

pub fn room_for_trees(steps: &[Step]) -> Vec<Option<OwnedFd>> {
    steps.iter().filter(|step| matches!(step, Step::Copy { .. })).map(|_| None).collect()
}

/// Takes every step. It is for the time between `fork` and `exec`.
pub fn take(steps: &[Step], trees: &mut [Option<OwnedFd>], reporter: &Reporter) -> io::Result<()> {
    for (place, step) in steps.iter().enumerate() {
        step.take(trees).inspect_err(|_| reporter.failed_step(place))?;
    }
    Ok(())
}

impl Step {
    fn take(&self, trees: &mut [Option<OwnedFd>]) -> io::Result<()> {
        match self {
            Self::Begin => {
                kernel::unshare(UnshareFlags::NEWNS)?;
                let unshared = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
                rustix::mount::mount_change(c"/", unshared)?;
            }
            Self::Copy { path, tree } => {
                let flags = OpenTreeFlags::OPEN_TREE_CLONE
                    | OpenTreeFlags::OPEN_TREE_CLOEXEC
                    | OpenTreeFlags::AT_RECURSIVE
                    | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
                let copy = rustix::mount::open_tree(CWD, path.as_c_str(), flags)?;
                *trees.get_mut(tree.0).ok_or(Errno::BADF)? = Some(copy);
            }
            Self::Attach { tree, path } => {
                let copy = trees.get_mut(tree.0).and_then(Option::take).ok_or(Errno::BADF)?;
                let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH;
                rustix::mount::move_mount(copy.as_fd(), c"", CWD, path.as_c_str(), flags)?;
            }
            Self::Bind { from, to } => {
                rustix::mount::mount_bind_recursive(from.as_c_str(), to.as_c_str())?;
            }
            Self::Seal(path) => set_mount_attributes(CWD, path, AT_RECURSIVE, SEALED)?,
            Self::SealOnly(path) => set_mount_attributes(CWD, path, AT_EMPTY_PATH, SEALED)?,
            Self::Block(path) => match rustix::mount::mount_bind(c"/dev/null", path.as_c_str()) {
                // A socket may be gone by now, or be another user's and out of reach anyway.
                Ok(()) | Err(Errno::NOENT | Errno::ACCESS) => {}
                Err(error) => return Err(error.into()),
            },
            Self::Mount { kind, path, options } => {
                let flags = MountFlags::NOSUID;
                rustix::mount::mount(*kind, path.as_c_str(), *kind, flags, *options)?;
            }
            Self::MakeFolder(path) => rustix::fs::mkdir(path.as_c_str(), Mode::from(0o111))?,
            Self::MakeFile(path) => {
                let flags = OFlags::CREATE | OFlags::WRONLY | OFlags::CLOEXEC;
                rustix::fs::open(path.as_c_str(), flags, Mode::empty())?;
            }
            Self::Enter(path) => rustix::process::chdir(path.as_c_str())?,
        }
        Ok(())
    }
}

/// Words that can follow "the sandbox cannot".
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (action, path) = match self {
            Self::Begin => return f.write_str("have mounts of its own"),
            Self::Copy { path, .. } | Self::Attach { path, .. } | Self::Bind { to: path, .. } => {
                ("show", path)
            }
            Self::Seal(path) | Self::SealOnly(path) => ("protect", path),
            Self::Block(path) => ("hide", path),
            Self::Mount { path, .. } => ("mount", path),
            Self::MakeFolder(path) | Self::MakeFile(path) => ("make room for", path),
            Self::Enter(path) => ("enter", path),
        };
        write!(f, "{action} {}", path.to_string_lossy())
    }
}
