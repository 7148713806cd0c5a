//! The files that this process's own output lands in.
//!
//! After `goal run > log` or `goal run | tee log` the log grows with every turn, and would pass for
//! the agent's progress.

use std::fs::Metadata;
use std::path::Path;

#[cfg(all(unix, not(target_os = "linux")))]
use super::lsof;

/// Files by device and inode, so that no name for them is missed.
#[derive(Default)]
pub struct OwnOutput(Vec<(u64, u64)>);

/// Whether what this process prints may end up in a file within `folder`.
#[cfg(target_os = "linux")]
pub fn lands_in(folder: &Path) -> bool {
    let mut pending = vec![Path::new("/proc/self/fd/1").to_owned()];
    let mut seen = Vec::new();
    while let Some(descriptor) = pending.pop() {
        let Ok(sink) = descriptor.metadata() else { continue };
        if descriptor.read_link().is_ok_and(|file| file.starts_with(folder)) && sink.is_file() {
            return true;
        }
        if !seen.contains(&identity(&sink)) {
            seen.push(identity(&sink));
            pending.extend(downstream(&sink));
        }
    }
    false
}

#[cfg(all(unix, not(target_os = "linux")))]
pub fn lands_in(folder: &Path) -> bool {
    use std::io::{IsTerminal, stdout};

    // Without an answer, only a terminal is known not to.
    !stdout().is_terminal()
        && lsof::sinks().is_none_or(|all| all.iter().any(|it| it.starts_with(folder)))
}

#[cfg(not(unix))]
pub fn lands_in(_: &Path) -> bool {
    !std::io::IsTerminal::is_terminal(&std::io::stdout())
}

#[cfg(unix)]
impl OwnOutput {
    pub fn find() -> Self {
        use std::io::{stderr, stdout};
        use std::os::fd::AsFd;

        let streams =
            [stdout().as_fd().try_clone_to_owned(), stderr().as_fd().try_clone_to_owned()];
        let files = streams.into_iter().flatten().map(std::fs::File::from);
        let mut pending: Vec<Metadata> = files.filter_map(|file| file.metadata().ok()).collect();
        #[cfg(not(target_os = "linux"))]
        if pending.iter().any(|sink| std::os::unix::fs::FileTypeExt::is_fifo(&sink.file_type())) {
            pending.extend(lsof::sinks().iter().flatten().filter_map(|it| it.metadata().ok()));
        }
        let mut found = Self::default();

        while let Some(sink) = pending.pop() {
            if !found.contains(&sink) {
                found.0.push(identity(&sink));
                #[cfg(target_os = "linux")]
                pending.extend(downstream(&sink).iter().filter_map(|it| it.metadata().ok()));
            }
        }
        found
    }

    pub fn contains(&self, file: &Metadata) -> bool {
        self.0.contains(&identity(file))
    }
}

#[cfg(unix)]
fn identity(file: &Metadata) -> (u64, u64) {
    use std::os::unix::fs::MetadataExt;
    (file.dev(), file.ino())
}

/// If `sink` is a pipe, the descriptors that the next command of the pipeline has open for writing.
#[cfg(target_os = "linux")]
fn downstream(sink: &Metadata) -> Vec<std::path::PathBuf> {
    use std::fs;
    use std::os::unix::fs::{FileTypeExt, MetadataExt};

    if !sink.file_type().is_fifo() {
        return Vec::new();
    }
    let pipe = std::path::PathBuf::from(format!("pipe:[{}]", sink.ino()));
    let entries = |folder| fs::read_dir(folder).into_iter().flatten().flatten();
    entries("/proc".into())
        .map(|process| process.path().join("fd"))
        .filter(|descriptors| descriptors.join("0").read_link().is_ok_and(|stdin| stdin == pipe))
        .flat_map(entries)
        // The mode of the link itself tells how the descriptor was opened.
        .filter(|link| link.metadata().is_ok_and(|link| !link.permissions().readonly()))
        .map(|link| link.path())
        .collect()
}

/// The standard library offers no identity for a file here.
#[cfg(not(unix))]
impl OwnOutput {
    pub fn find() -> Self {
        Self::default()
    }

    pub fn contains(&self, _: &Metadata) -> bool {
        false
    }
}
