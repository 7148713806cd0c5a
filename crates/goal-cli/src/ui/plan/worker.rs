//! What a fleet's worker prints: one line for each piece of news.

use console::style;
use goal_core::plan::TaskName;
use goal_core::view::StatusView;
use goal_core::{State, text};

use crate::engine::{Config, OnStop, Sink};
use crate::home::Name;
use crate::ops::context::Context;
use crate::ops::plan::Watcher;
use crate::process::clock::now;
use crate::ui::summary::clock_time;
use crate::ui::{self, notify};

const LINE_CHARS: usize = 600;

pub struct WorkerLog(pub Context);

struct TaskLog(TaskName);

fn print(message: &str) {
    let time = style(clock_time(now(), "%H:%M:%S")).dim();
    ui::print_aside(format!("{time} {}", text::one_line(message, LINE_CHARS)));
}

impl Watcher for WorkerLog {
    fn notice(&self, message: String) {
        print(&message);
    }

    fn sink(&self, task: &TaskName, _: &Config) -> Box<dyn Sink + '_> {
        Box::new(TaskLog(task.clone()))
    }

    fn stopped(&self, task: &Name, state: &State, on_stop: OnStop) {
        let status = StatusView::new(state, now(), false);
        notify::tell_stop(&self.0.named(Some(task.clone())), &status, on_stop)
            .iter()
            .for_each(|it| print(it));
    }
}

impl Sink for TaskLog {
    fn doing(&self, _: &str) {}

    fn notice(&self, message: String) {
        print(&format!("{}: {message}", self.0));
    }
}
