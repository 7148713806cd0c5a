//! `--detach`: the same command again, away from the terminal, writing to a file.
//!
//! Once its run has safely begun, the new process writes what to tell the user between two form
//! feeds. No other output holds one.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{self, Child, Stdio};
use std::thread;
use std::time::Duration;

use super::exit::Exit;
use super::options::MAX_FILE_BYTES;
use crate::error::{Error, OrLog, Result};
use crate::ops::context::Context;
use crate::process::clock::now;
use crate::process::outlive_terminal;
use crate::ui::{self, Format, signals};
use crate::workspace::create_private_folder;

const MARK: u8 = 0x0c;
const POLL: Duration = Duration::from_millis(10);
const OUTPUT_KEPT_FOR: Duration = Duration::from_hours(30 * 24);

#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Detach {
    /// Return once the run has begun, and let it outlive the terminal
    #[arg(long)]
    detach: bool,
    /// This process is the one that `--detach` started
    #[arg(long, hide = true)]
    detached: bool,
}

impl Detach {
    pub fn is_wanted(self) -> bool {
        self.detach
    }

    pub fn is_done(self) -> bool {
        self.detached
    }

    /// Lets the process that started this one return. `follow` and `stop` are command lines, and
    /// `status` stands in for them in JSON.
    pub fn announce(self, format: Format, status: &impl serde::Serialize, commands: [String; 2]) {
        let begun = format!("Running in the background, as process {}.", process::id());
        self.announce_as(&begun, format, status, commands);
    }

    /// As [`announce`](Self::announce), with another first sentence.
    pub fn announce_as(
        self,
        begun: &str,
        format: Format,
        status: &impl serde::Serialize,
        [follow, stop]: [String; 2],
    ) {
        let words = format!("{begun}\nFollow it with `{follow}`, and stop it with `{stop}`.");
        let message = match format.json {
            true => serde_json::to_string(status).or_log("encode the status").unwrap_or_default(),
            false => words,
        };
        if self.detached {
            ui::print_aside(format!("{0}{message}{0}", char::from(MARK)));
        }
    }
}

/// Starts this command line again, and passes on what it says until it has begun or ended.
pub fn launch(context: &Context, reads_stdin: bool) -> Result<Exit> {
    let (path, output) = output_file(&context.home.detached_output())?;
    let mut arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    if let Some(flag) = arguments.iter_mut().find(|argument| *argument == "--detach") {
        *flag = "--detached".into();
    }
    let program = std::env::current_exe()?;
    let mut command = process::Command::new(&program);
    command.args(arguments).stdout(output.try_clone()?).stderr(output);
    command.stdin(if reads_stdin { copy_of_stdin()?.into() } else { Stdio::null() });
    outlive_terminal(&mut command);
    let shutdown = signals::listen()?;
    let mut runner = command.spawn().map_err(Error::io("start", &program))?;

    let mut written = File::open(&path)?;
    let mut unsaid = Vec::new();
    let mut is_ending = false;
    loop {
        if shutdown.cause().is_some() && !is_ending {
            is_ending = true;
            end(&mut runner)?;
        }
        let exit = runner.try_wait()?;
        written.read_to_end(&mut unsaid)?;
        let before = unsaid.iter().position(|byte| *byte == MARK).unwrap_or(unsaid.len());
        io::stderr()
            .write_all(unsaid.drain(..before).as_slice())
            .or_log("pass on the runner's output");
        if let [_, message, _, ..] = unsaid.split(|byte| *byte == MARK).collect::<Vec<_>>()[..]
            && !is_ending
        {
            ui::print(String::from_utf8_lossy(message))?;
            ui::print_aside(format!("What it prints goes to {}", path.display()));
            return Ok(Exit::Success);
        }
        if let Some(exit) = exit {
            fs::remove_file(&path).or_log("remove the output of a runner that never began");
            let same =
                Exit::MEANINGS.iter().map(|(it, _)| *it).find(|it| Some(*it as i32) == exit.code());
            let same = if is_ending { Some(Exit::Interrupted) } else { same };
            return same
                .ok_or_else(|| Error::failure(format!("the runner ended as it began ({exit})")));
        }
        thread::sleep(POLL);
    }
}

/// Makes a new file in `folder`, and deletes those that nobody has written to for long.
fn output_file(folder: &Path) -> Result<(PathBuf, File)> {
    create_private_folder(folder)?;
    for old in fs::read_dir(folder).map_err(Error::io("list", folder))? {
        old.and_then(|old| remove_if_stale(&old.path())).or_log("remove an old runner's output");
    }
    let path = folder.join(format!("{}-{}.log", now().as_millis(), process::id()));
    let file = File::options()
        .create_new(true)
        .append(true)
        .open(&path)
        .map_err(Error::io("create", &path))?;
    Ok((path, file))
}

fn remove_if_stale(file: &Path) -> io::Result<()> {
    let written = file.symlink_metadata()?.modified()?;
    if written.elapsed().is_ok_and(|age| age > OUTPUT_KEPT_FOR) {
        fs::remove_file(file)?;
    }
    Ok(())
}

/// Copies stdin to a temporary file, since the runner must hold neither the terminal nor a pipe.
fn copy_of_stdin() -> io::Result<File> {
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut io::stdin().take(MAX_FILE_BYTES as u64 + 1), &mut copy)?;
    copy.rewind()?;
    Ok(copy)
}

#[cfg(unix)]
fn end(runner: &mut Child) -> io::Result<()> {
    use rustix::process::{Pid, Signal, kill_process};
    Ok(kill_process(Pid::from_child(runner), Signal::TERM)?)
}

#[cfg(not(unix))]
fn end(runner: &mut Child) -> io::Result<()> {
    runner.kill()
}
