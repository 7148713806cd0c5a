//! A running agent, spoken to in lines of JSON. No read or write here can outlast a cancellation.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::process::Command;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::Duration;

use serde_json::Value;

use super::control::{Control, Listening};
use super::json;
use super::relay::Relay;
use crate::error::OrLog;
use crate::process::{Child, Line, Lines, Supervisor};

/// Agents cut tool output far below this, so only an image or a runaway line reaches it.
pub const FRAME_LIMIT: usize = 4 << 20;
const LOG_LINE_LIMIT: usize = 2_000;
const LOG_LINES_KEPT: usize = 8;
/// How much of the log goes into a failure's message, which must fit a pause reason.
const QUOTED_LOG_LIMIT: usize = 300;
/// An agent that lets this many messages go unread loses the later ones.
const UNREAD_LIMIT: usize = 256;
/// How long a cancelled agent gets to report what it spent.
pub const EXIT_PATIENCE: Duration = Duration::from_millis(800);

pub enum Event {
    Frame(Value),
    /// A line of standard error.
    Log(String),
    /// The time ran out, a request came, or the line was no frame.
    Nothing,
    /// The agent has closed its output.
    Closed,
}

enum Raw {
    Stdout(Line),
    Stderr(Line),
    StreamEnded,
    Wake,
}

pub struct Link {
    pub child: Child,
    input: Option<SyncSender<String>>,
    output: Receiver<Raw>,
    waker: SyncSender<Raw>,
    open_streams: usize,
    log: VecDeque<String>,
}

impl Link {
    pub fn spawn(supervisor: &Supervisor, command: Command) -> io::Result<Self> {
        let mut child = supervisor.spawn(command)?;
        // Room for one line only: a flood waits in the pipe, not in memory.
        let (waker, output) = mpsc::sync_channel(1);
        forward(child.stdout.take(), FRAME_LIMIT, Raw::Stdout, waker.clone())?;
        forward(child.stderr.take(), LOG_LINE_LIMIT, Raw::Stderr, waker.clone())?;
        let (input, unsent) = mpsc::sync_channel::<String>(UNREAD_LIMIT);
        if let Some(mut stdin) = child.stdin.take() {
            thread::Builder::new().spawn(move || {
                unsent
                    .iter()
                    .try_for_each(|text| stdin.write_all(text.as_bytes()))
                    .or_log("write to the agent")
            })?;
        }
        Ok(Self { child, input: Some(input), output, waker, open_streams: 2, log: VecDeque::new() })
    }

    /// Queues `text`. An agent that is gone shows as [`Event::Closed`], so an error is only logged.
    pub fn write(&self, text: String) {
        if let Some(input) = &self.input {
            input.try_send(text).or_log("queue a message for the agent");
        }
    }

    pub fn send(&self, frame: &Value) {
        self.write(format!("{frame}\n"));
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    /// Reads `lines` on a thread of its own, as if the agent had printed them.
    pub fn merge(&mut self, lines: impl Iterator<Item = Line> + Send + 'static) -> io::Result<()> {
        send_all(lines.map(Raw::Stdout), self.waker.clone())?;
        self.open_streams += 1;
        Ok(())
    }

    /// The last lines that were no frames.
    pub fn log(&self) -> impl Iterator<Item = &str> {
        self.log.iter().map(String::as_str)
    }

    /// Makes [`Self::next`] return at each request of `control`, while the result lives.
    pub fn wake_on(&self, control: &Control) -> Listening {
        let waker = self.waker.clone();
        // If the channel is full, `next` is about to return anyway.
        control.on_request(move || drop(waker.try_send(Raw::Wake)))
    }

    pub fn next(&mut self, patience: Duration, relay: &Relay) -> Event {
        let event = self.next_unheard(patience, relay);
        if matches!(event, Event::Frame(_)) {
            relay.alive();
        }
        event
    }

    /// Leaves it to the caller whether a frame shows that the agent is at work.
    pub fn next_unheard(&mut self, patience: Duration, relay: &Relay) -> Event {
        if self.open_streams == 0 {
            return Event::Closed;
        }
        match self.output.recv_timeout(patience) {
            Ok(Raw::Stdout(Line::Whole(line))) => match json::parse(&line) {
                Ok(frame @ Value::Object(_)) => return Event::Frame(frame),
                _ => {
                    tracing::debug!(
                        bytes = line.len(),
                        "the agent printed a line that is no frame"
                    );
                    relay.alive();
                    self.remember(&line);
                }
            },
            Ok(Raw::Stdout(Line::TooLong { bytes, .. })) => {
                relay.notice(&format!("Skipped a message of {bytes} bytes from the agent."));
            }
            Ok(Raw::Stderr(Line::Whole(line) | Line::TooLong { head: line, .. })) => {
                self.remember(&line);
                return Event::Log(line);
            }
            Ok(Raw::StreamEnded) => self.open_streams -= 1,
            Ok(Raw::Wake) | Err(_) => {}
        }
        Event::Nothing
    }

    /// Has the agent exit by itself, which spares its background jobs. If it will not, they end too.
    pub fn retire(mut self) {
        self.close_input();
        if self.child.wait_timeout(EXIT_PATIENCE).is_none() {
            self.child.interrupt();
            self.child.wait_timeout(EXIT_PATIENCE);
        }
    }

    /// Describes an agent that stopped without a result, by its exit and what it last printed.
    pub fn describe_exit(&self) -> String {
        let exit = self.child.wait_timeout(EXIT_PATIENCE);
        let exit = exit.map_or_else(|| "closed its output".to_owned(), |exit| exit.to_string());
        let log = self.log().collect::<Vec<_>>().join("\n");
        let end = &log[log.ceil_char_boundary(log.len().saturating_sub(QUOTED_LOG_LIMIT))..];
        let colon = if end.is_empty() { "" } else { ": " };
        format!("the agent {exit} before the turn's end{colon}{end}")
    }

    fn remember(&mut self, line: &str) {
        // Stack frames and log records would crowd out the message that is meant for a person.
        let is_noise = ["    at ", "timestamp="].iter().any(|start| line.starts_with(start));
        // The page of help after a complaint about an argument would crowd out the complaint.
        let is_help = self.log.back().is_some_and(|last| last.starts_with("Unknown argument"));
        if !line.trim().is_empty() && !is_noise && !is_help {
            if self.log.len() == LOG_LINES_KEPT {
                self.log.pop_front();
            }
            let line = &line[..line.floor_char_boundary(LOG_LINE_LIMIT)];
            self.log.push_back(goal_core::text::plain(line));
        }
    }
}

fn forward(
    stream: Option<impl Read + Send + 'static>,
    limit: usize,
    wrap: fn(Line) -> Raw,
    sender: SyncSender<Raw>,
) -> io::Result<()> {
    let lines = stream.into_iter().flat_map(move |stream| Lines::new(stream, limit));
    send_all(lines.map_while(|line| line.or_log("read the agent's output")).map(wrap), sender)
}

fn send_all(
    messages: impl Iterator<Item = Raw> + Send + 'static,
    sender: SyncSender<Raw>,
) -> io::Result<()> {
    let mut messages = messages.chain([Raw::StreamEnded]);
    thread::Builder::new().spawn(move || messages.all(|raw| sender.send(raw).is_ok())).map(drop)
}
