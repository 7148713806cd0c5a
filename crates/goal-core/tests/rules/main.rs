//! The rules, through the public API and on a virtual clock.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests fail by panicking")]

mod admission;
mod authorship;
mod budgets;
mod checker;
mod checkpoints;
mod clock;
mod conformance;
mod controls;
mod delivery;
mod doubt_details;
mod doubts;
mod example;
mod facts;
mod fallback;
mod faults;
mod inquiry;
mod judge_diff;
mod ledger;
mod loops;
mod memory;
mod messages;
mod overrun;
mod plan_crashes;
mod plan_landing;
mod plan_order;
mod plan_queue;
mod plans;
mod postponement;
mod prices;
mod progress;
mod prompts;
mod proof;
mod properties;
mod recording;
#[path = "../../../../xtask/src/conform/replay.rs"]
mod replay;
mod rig;
mod score_noise;
mod scoring;
mod steering;
mod stop_reasons;
mod verification;
mod views;
mod waits;
