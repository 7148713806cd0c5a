//! The diagnostic log, which `GOAL_LOG` turns on.

use std::{env, io};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::ui;

const VARIABLE: &str = "GOAL_LOG";

/// Sends what `goal`'s own crates log, at the level that the variable names, to standard error.
pub fn start() {
    let Some(asked) = env::var_os(VARIABLE).filter(|value| !value.is_empty()) else {
        return;
    };
    let Ok(level) = asked.to_string_lossy().parse::<LevelFilter>() else {
        ui::warn(format!("{VARIABLE} is not a level, so nothing is logged; try {VARIABLE}=debug"));
        return;
    };
    // Other crates are left out, as their logs can hold the requests and tokens that they carry.
    let own_crates = Targets::new().with_target("goal", level);
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr);
    tracing_subscriber::registry().with(own_crates).with(lines).init();
}
