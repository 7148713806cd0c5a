//! The sandbox's own `/tmp`, for the many programs that write there whatever TMPDIR says.
//!
//! The machine's `/tmp` is shown read-only in a folder within it. Each entry there has a link, so
//! that a script which the user keeps in `/tmp` is still found.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use parking_lot::Mutex;

use crate::error::OrLog;

pub const PATH: &str = "/tmp";
pub const OUTSIDE: &str = ".outside";

pub struct PrivateTmp {
    folder: PathBuf,
    linked: Mutex<Linked>,
}

#[derive(Default)]
struct Linked {
    names: HashSet<OsString>,
    /// When the machine's `/tmp` had last changed, as it was listed.
    as_of: Option<SystemTime>,
}

/// The name of the folder in `/tmp` that is `path` or holds it.
pub fn top_folder(path: &Path) -> Option<PathBuf> {
    let name = path.strip_prefix(PATH).ok()?.iter().next()?;
    Path::new(PATH).join(name).is_dir().then(|| name.into())
}

impl PrivateTmp {
    pub fn create(within: &Path) -> io::Result<Self> {
        let folder = within.join("slash-tmp");
        fs::create_dir_all(folder.join(OUTSIDE))?;
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o1777))?;
        Ok(Self { folder, linked: Mutex::default() })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Makes a folder to mount on for each of `kept`, and a link for each other entry that is new.
    pub fn update(&self, kept: &BTreeSet<PathBuf>) -> io::Result<()> {
        let mut linked = self.linked.lock();
        for place in kept.iter().map(|name| self.folder.join(name)) {
            match place.symlink_metadata() {
                Ok(found) if found.is_dir() => continue,
                Ok(_) => fs::remove_file(&place)?,
                Err(_) => {}
            }
            fs::create_dir(place)?;
        }
        let changed = fs::metadata(PATH)?.modified()?;
        if linked.as_of.replace(changed) == Some(changed) {
            return Ok(());
        }
        for entry in fs::read_dir(PATH).or_log("list /tmp").into_iter().flatten().flatten() {
            let name = entry.file_name();
            if linked.names.insert(name.clone()) && !is_tools_own(&entry) {
                // It fails where the sandbox has a file of that name, which is then the one to see.
                _ = symlink(Path::new(OUTSIDE).join(&name), self.folder.join(name));
            }
        }
        Ok(())
    }
}

/// Whether it is a folder that a tool keeps for this user, such as `codex-daemon-1000`. The tool
/// must be able to make its own.
fn is_tools_own(entry: &fs::DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().into_owned();
    let user = [Some(rustix::process::geteuid().as_raw().to_string()), std::env::var("USER").ok()];
    let is_named_for_user = user.iter().flatten().any(|user| name.ends_with(&format!("-{user}")));
    let is_private = || entry.metadata().is_ok_and(|it| it.permissions().mode() & 0o777 == 0o700);
    name.starts_with("hsperfdata_") || is_named_for_user && is_private()
}
