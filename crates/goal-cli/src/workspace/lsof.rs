//! Where no `/proc` says where a pipe leads, as on macOS, `lsof` is asked.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use bstr::ByteSlice;

/// One open file of a process.
#[derive(Clone, Copy, Default)]
struct Descriptor<'a> {
    number: &'a [u8],
    access: &'a [u8],
    kind: &'a [u8],
    name: &'a [u8],
}

/// The files that this process prints to, and those that the commands after it in a pipeline write.
#[cfg(not(target_os = "linux"))]
pub fn sinks() -> Option<Vec<PathBuf>> {
    sinks_of(std::process::id(), rustix::process::getpgrp().as_raw_pid().cast_unsigned())
}

/// The commands of a pipeline share a process group, and each but the first reads from a pipe.
fn sinks_of(process: u32, group: u32) -> Option<Vec<PathBuf>> {
    let mut lsof = Command::new(which::which("lsof").unwrap_or("/usr/sbin/lsof".into()));
    lsof.args(["-nPw", "-F", "pfatn", "-g", &group.to_string()]);
    let listing = lsof.stdin(Stdio::null()).stderr(Stdio::null()).output().ok()?.stdout;

    let mut processes: Vec<(&[u8], Vec<Descriptor>)> = Vec::new();
    for (field, value) in listing.lines().filter_map(<[u8]>::split_first) {
        let descriptors = processes.last_mut().map(|(_, descriptors)| descriptors);
        match (field, descriptors) {
            (b'p', _) => processes.push((value, Vec::new())),
            (b'f', Some(all)) => all.push(Descriptor { number: value, ..Descriptor::default() }),
            (b'a', Some(all)) => all.last_mut()?.access = value,
            (b't', Some(all)) => all.last_mut()?.kind = value,
            (b'n', Some(all)) => all.last_mut()?.name = value,
            _ => {}
        }
    }
    let mut sinks = Vec::new();
    for (id, descriptors) in &processes {
        let is_own = *id == process.to_string().as_bytes();
        let reads_pipe =
            descriptors.iter().any(|it| it.number == b"0" && matches!(it.kind, b"PIPE" | b"FIFO"));
        let written =
            descriptors.iter().filter(|it| it.kind == b"REG" && matches!(it.access, b"w" | b"u"));
        let wanted = written.filter(|it| if is_own { it.number == b"1" } else { reads_pipe });
        sinks.extend(wanted.map(|it| it.name.to_path_lossy().into_owned()));
    }
    (!processes.is_empty()).then_some(sinks)
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::CommandExt;

    use super::*;

    #[test]
    fn the_file_that_a_pipeline_ends_in_is_found() {
        let folder = tempfile::tempdir().unwrap();
        let mut pipeline = Command::new("sh");
        pipeline.args(["-c", "(echo ready; read -r _) | tee 'run log'"]).current_dir(&folder);
        pipeline.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut shell = pipeline.process_group(0).spawn().unwrap();
        BufReader::new(shell.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        let found = sinks_of(shell.id(), shell.id());
        shell.wait().unwrap();
        assert_eq!(
            found.expect("lsof is installed"),
            [folder.path().canonicalize().unwrap().join("run log")]
        );
    }
}
