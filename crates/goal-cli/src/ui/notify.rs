//! What `--notify` is told: a few plain lines, fit for a desktop or a phone.

use std::io;
use std::ops::Deref;
use std::thread;

use goal_core::text;
use goal_core::view::StatusView;

use super::{meters, summary};
use crate::engine::{OnStop, Sink, UserCommand};
use crate::error::OrLog;
use crate::ops::context::Context;
use crate::ops::subject::subject;
use crate::process::Cancel;

const LINE_CHARS: usize = 300;
const OBJECTIVE_CHARS: usize = 100;

/// Returns a warning if the command fails.
pub fn send(command: &UserCommand, rows: &[(&str, String)]) -> Option<String> {
    let line =
        |(label, value): &(&str, String)| format!("{label}: {}", text::one_line(value, LINE_CHARS));
    command.run(&rows.iter().map(line).collect::<Vec<_>>().join("\n"), || io::stderr().into())
}

/// Runs `--notify`, then `--on-stop`, which may take long. Returns their warnings.
pub fn tell_stop(context: &Context, status: &StatusView, mut on_stop: OnStop) -> Vec<String> {
    let notified =
        on_stop.notify.take().and_then(|notify| send(&notify, &stop_rows(context, status)));
    notified.into_iter().chain(on_stop.run(status, || io::stderr().into())).collect()
}

fn stop_rows(context: &Context, status: &StatusView) -> Vec<(&'static str, String)> {
    let Some(goal) = &status.goal else { return vec![("Status", "cleared".to_owned())] };
    let next = summary::next_step(context, status).unwrap_or_else(|| context.command("log"));
    vec![
        ("Status", summary::standing(goal, status)),
        ("Goal", text::one_line(subject(goal, &context.name()), OBJECTIVE_CHARS)),
        ("Reason", summary::reason(goal, false).unwrap_or_default().to_owned()),
        ("Used", meters::line(goal)),
        ("Next", next),
    ]
}

/// For a run that ends in an error, and so in no stop.
pub fn tell_failure(command: &UserCommand, error: &impl ToString, next: String) -> Option<String> {
    send(command, &[("Status", "failed".to_owned()), ("Reason", error.to_string()), ("Next", next)])
}

/// A sink that also notifies of each question.
pub struct Notifying<S> {
    pub sink: S,
    pub command: Option<UserCommand>,
}

impl<S: Deref<Target: Sink> + Sync> Sink for Notifying<S> {
    fn doing(&self, what: &str) {
        self.sink.doing(what);
    }

    fn notice(&self, message: String) {
        self.sink.notice(message);
    }

    fn can_ask(&self) -> bool {
        self.sink.can_ask()
    }

    fn allows(&self, request: &str, cancel: &Cancel) -> bool {
        let rows = [
            ("Status", "a question waits".to_owned()),
            ("Reason", format!("The agent asks to use {request}")),
            ("Next", "answer it at the terminal that runs the Goal".to_owned()),
        ];
        let notify =
            || self.command.iter().filter_map(|it| send(it, &rows)).for_each(|it| self.notice(it));
        thread::scope(|scope| {
            // The question does not wait for a slow notice, nor fail with one.
            thread::Builder::new().spawn_scoped(scope, notify).or_log("notify of a question");
            self.sink.allows(request, cancel)
        })
    }
}
