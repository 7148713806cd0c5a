//! What the agents must do. The model is scripted; all else is real.

mod backlog;
mod basics;
mod bounds;
mod delegation;
mod hook;
mod in_turn;
mod jobs;
mod limits;
mod review;

use anyhow::Result;
use serde_json::Value;

use super::families::Family;
use super::programs::Program;
use super::script::{say, shell};
use super::trial::Trial;

pub struct Case {
    pub name: &'static str,
    pub quick: bool,
    pub applies_to: fn(&Program) -> bool,
    pub run: fn(&Trial) -> Result<()>,
}

/// The slowest come first, so that the others run while they wait.
pub const CASES: &[Case] = &[
    every("long-rate-limit", basics::long_rate_limit),
    named("judge-rate-limit", limits::judge_rate_limit),
    named("fallback-return", limits::fallback_return)
        .only(|it| it.is(Family::Claude) || it.is(Family::Codex)),
    named("runaway-time", in_turn::runaway_time),
    named("morning", review::morning),
    every("resume", basics::resume).quick(),
    every("mcp-tool", basics::mcp_tool).quick(),
    every("bad-key", basics::bad_key).quick(),
    every("pause", basics::pause).quick(),
    every("until", basics::until),
    every("closing-line", basics::closing_line),
    named("model", basics::model),
    every("rate-limit", basics::rate_limit),
    named("upgrade", basics::upgrade),
    every("crash", basics::crash),
    every("judge", basics::judge).quick(),
    every("confined", bounds::confined).quick(),
    every("landlock", bounds::landlock),
    named("landlock-permissions", bounds::landlock_permissions).only(|it| it.is(Family::Codex)),
    every("closed-network", bounds::closed_network),
    every("ask-rule", bounds::ask_rule),
    named("cut-off-streams", bounds::cut_off_streams).only(|it| it.is(Family::Qwen)),
    every("refusals", basics::refusals),
    every("edits", basics::edits),
    every("narrowed", basics::narrowed),
    every("lost-conversation", basics::lost_conversation),
    every("overflow", basics::overflow),
    every("long-objective", basics::long_objective),
    every("plan", backlog::plan),
    named("continue", backlog::continued),
    every("subagent", delegation::subagent).quick(),
    named("nested-subagent", delegation::nested).only(|it| it.is_named() && !it.is(Family::Gemini)),
    every("background-subagent", delegation::background).only(|it| it.family != Family::Gemini),
    named("compaction", delegation::compaction),
    every("background-job", jobs::background_job),
    named("killed-job", jobs::killed_job),
    every("plan-limit", limits::plan_limit),
    named("fallback", limits::fallback),
    every("local-overflow", limits::local_overflow),
    named("no-capacity", limits::no_capacity).only(|it| it.is(Family::Codex)),
    named("code-mode", limits::code_mode).only(|it| it.is(Family::Codex)),
    named("error-in-stream", limits::error_in_stream)
        .only(|it| it.is(Family::Qwen) || it.is(Family::Opencode)),
    named("window-full", limits::window_full).only(|it| it.is(Family::Claude)),
    named("request-too-large", limits::request_too_large).only(|it| it.is(Family::Claude)),
    named("model-refuses", limits::model_refuses).only(|it| it.family == Family::Claude),
    named("needs-credits", limits::needs_credits).only(|it| it.is(Family::Claude)),
    every("runaway", in_turn::runaway).quick(),
    named("runaway-cost", in_turn::runaway_cost),
    named("runaway-subagent", in_turn::runaway_subagent),
    every("loop", in_turn::failing_loop),
    every("say", in_turn::message).quick(),
    every("say-interrupt", in_turn::interruption),
    named("say-interrupt-call", in_turn::interrupted_call),
    every("question", in_turn::question).only(Program::asks),
    hooked("stop-hook", hook::stop_hook),
    hooked("hook-subagent", hook::subagent),
    hooked("hook-job", hook::background_job).only(|it| it.is(Family::Claude)),
];

const fn every(name: &'static str, run: fn(&Trial) -> Result<()>) -> Case {
    Case { name, quick: false, applies_to: |_| true, run }
}

/// For the agents that `--agent` names, and not for adapters.
const fn named(name: &'static str, run: fn(&Trial) -> Result<()>) -> Case {
    every(name, run).only(Program::is_named)
}

const fn hooked(name: &'static str, run: fn(&Trial) -> Result<()>) -> Case {
    every(name, run).only(|it| it.alone_with_hook.is_some())
}

impl Case {
    const fn quick(self) -> Self {
        Self { quick: true, ..self }
    }

    const fn only(self, applies_to: fn(&Program) -> bool) -> Self {
        Self { applies_to, ..self }
    }
}

const COMPLETE: i32 = 0;
const PAUSED: i32 = 3;
const USAGE_LIMITED: i32 = 4;
const UNTIL_DONE: [&str; 4] = ["--permissions", "all", "--until", "test -f done"];

/// What [`marking`] prints. No prompt holds it, so it tells one conversation from the next.
const MARK: &str = "first-42";

fn marking() -> Value {
    shell("echo first-$((6 * 7))")
}

fn finishing() -> [Value; 2] {
    [shell("touch done"), say("I made the file.")]
}

/// The arguments for a Goal that ends when the file exists, followed by `options`.
fn until_done<'o>(trial: &Trial, options: &[&'o str]) -> Vec<&'o str> {
    trial.new_goal(&[&UNTIL_DONE, options].concat())
}
