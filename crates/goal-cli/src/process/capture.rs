//! Runs a command to its end and keeps a bounded record of what it printed.

use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::Duration;

use super::cancel::Cancel;
use super::child::Exit;
use super::clipped::Clipped;
use super::output::Output;
use super::supervisor::Supervisor;

/// The most that is kept of each stream.
const KEPT_BYTES: usize = 256 * 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Captured {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Runs `command` with `stdin` as its input. Nothing that it started outlives the call.
pub fn capture(
    supervisor: &Supervisor,
    command: Command,
    stdin: &[u8],
    timeout: Option<Duration>,
    cancel: &Cancel,
) -> io::Result<Captured> {
    capture_watching(
        &supervisor.without_background_jobs(),
        command,
        stdin,
        timeout,
        cancel,
        &|_, _| {},
    )
}

/// Like [`capture`], and shows `watch` the output as it arrives. If the command exits by itself,
/// `supervisor` decides whether its background jobs go on.
pub fn capture_watching(
    supervisor: &Supervisor,
    command: Command,
    stdin: &[u8],
    timeout: Option<Duration>,
    cancel: &Cancel,
    watch: &(dyn Fn(Stream, &[u8]) + Sync),
) -> io::Result<Captured> {
    if cancel.is_cancelled() {
        return Ok(Captured {
            exit: Exit::Cancelled,
            stdout: String::new(),
            stderr: String::new(),
        });
    }
    let folder = command.get_current_dir().map(Path::to_owned).unwrap_or_default();
    thread::scope(|scope| {
        // Made inside the scope, so that an early return ends the child before joining its readers.
        let mut child = supervisor.spawn(command)?;
        child.feed(stdin)?;
        let read = |stream, output| {
            let reader = move || keep(output, |bytes| watch(stream, bytes));
            thread::Builder::new().spawn_scoped(scope, reader)
        };
        let stdout = read(Stream::Stdout, child.stdout.take())?;
        let stderr = read(Stream::Stderr, child.stderr.take())?;
        let exit = child.wait_or_end(timeout, cancel);
        let [stdout, stderr] = [stdout, stderr]
            .map(|reader| reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        let stdout = stdout?;
        let stderr = stderr?;
        supervisor.look_for_denials(&folder, &stdout);
        supervisor.look_for_denials(&folder, &stderr);
        Ok(Captured { exit, stdout, stderr })
    })
}

fn keep(output: Option<Output>, watch: impl Fn(&[u8])) -> io::Result<String> {
    let Some(mut output) = output else { return Ok(String::new()) };
    let mut kept = Clipped::new(KEPT_BYTES);
    let mut buffer = [0; 16 * 1024];
    loop {
        match output.read(&mut buffer) {
            Ok(0) => return Ok(kept.text()),
            Ok(count) => {
                kept.push(&buffer[..count]);
                watch(&buffer[..count]);
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}
