//! The `goal` binary, end to end, with scripted agents.

#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests fail by panicking")]

mod acp;
mod acp_in_turn;
mod agreement;
mod budgets;
mod checkpoints;
mod checks;
mod claude;
mod config;
mod controls;
mod detach;
mod display;
mod doctor;
mod doubts;
mod freeze;
mod generated;
mod harness;
mod hidden_checks;
mod hook;
mod hook_background;
mod hook_chat;
mod hook_install;
mod hook_transcripts;
mod http;
mod in_turn;
mod interruptions;
mod journal;
mod judge_limits;
mod layers;
mod library;
mod list;
mod manual;
mod mcp;
mod must_go_on;
mod must_not_complete;
mod must_stop;
mod notify;
mod on_stop;
mod opencode;
mod plan_budgets;
mod plan_crashes;
mod plan_steering;
mod plans;
mod record;
mod repository;
mod scripted;
mod serve;
mod serve_events;
mod serve_record;
mod suggestions;
mod supervision;
mod verification;
mod waits;
mod worktrees;
