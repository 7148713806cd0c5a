//! Reads an agent's reports of tokens and cost.
//!
//! Each report has a serde type, in which a field is optional only if the agent may leave it out.
//! So a field that an agent renames makes the report unreadable, and never reads as 0.

use std::any::type_name;

use serde::Deserialize;
use serde_json::Value;

use crate::error::OrLog;

/// Can follow "Not counted:".
pub const UNREADABLE: &str =
    "spend that the agent reported in a form that goal cannot read (GOAL_LOG=debug says why)";

/// `None` if `report` is no `R`, with the reason in the diagnostic log.
#[track_caller]
pub fn read<'a, R: Deserialize<'a>>(report: &'a Value) -> Option<R> {
    let typed = R::deserialize(report).map_err(|error| format!("{}: {error}", type_name::<R>()));
    typed.or_log("read a report of usage")
}

#[derive(Clone, Copy, Deserialize)]
pub struct Dollars(f64);

impl Dollars {
    pub fn micros(self) -> u64 {
        (self.0 * 1e6).round() as u64
    }
}
