//! What programs read from `goal`: exit codes, JSON, schemas and MCP tools.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::released::Builds;
use super::sandbox::{Goal, Running, Sandbox};
use super::{json, scripted, worktrees};

/// Commands in order, with the exit code of each. What has `--json` is compared.
type Session<'a> = &'a [(&'a [&'a str], i32)];

const SESSION: Session = &[
    (&["edit", "--json", "paint the whole fence"], 0),
    (&["budget", "--json", "--max-turns", "2", "--max-cost", "5"], 0),
    (&["say", "--json", "use the green paint"], 0),
    (&["set", "another"], 6),
    (&["set", "--max-turns", "none at all"], 2),
    (&["run", "--json"], 4),
    (&["status", "--json"], 0),
    (&["resume", "--json", "--no-run"], 0),
    (&["pause", "--json", "--reason", "lunch"], 0),
    (&["resume", "--json", "--max-turns", "50", "--exec", "exit 1"], 3),
    (&["resume", "--json", "--exec", "true"], 3),
    (&["resume", "--json", "--exec", "echo 'GOAL BLOCKED (external): no paint'"], 5),
    (&["resume", "--json", "--exec", "goal report --cost 0.5 --progress 1; touch done"], 0),
    (&["log", "--json"], 0),
    (&["list", "--json"], 0),
    (&["stats", "--json"], 0),
    (&["doctor", "--json"], 0),
    (&["config", "get", "--json", "model.goalMaxTurns"], 0),
    (&["set", "--json", "another"], 0),
    (&["clear", "--json"], 0),
    (&["journal", "import", "no-such-file"], 1),
];

/// For a half-run plan, whose task `boards` has stopped.
const PLAN_SESSION: Session = &[
    (&["plan", "status", "--json"], 0),
    (&["status", "--json", "--name", "boards"], 0),
    (&["diff", "--json", "--name", "boards"], 0),
    (&["summary", "--json", "--name", "posts"], 0),
    (&["undo", "--json", "--name", "boards"], 0),
    (&["redo", "--json", "--name", "boards"], 0),
    (&["log", "--json", "--name", "boards"], 0),
    (&["prune", "--json", "--dry-run"], 0),
    (&["plan", "run", "--json", worktrees::PLAN_FILE, "--total-tokens", "201"], 4),
];

pub fn commands(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    require_same_fields(builds, sandbox, |goal| {
        scripted::set(goal, &[])?;
        scripted::set_step(goal.sandbox, "echo One more board.")?;
        printed_by(goal, SESSION)
    })
}

pub fn plans_and_records(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    require_same_fields(builds, sandbox, |goal| {
        worktrees::run_half_a_plan(goal)?;
        printed_by(goal, PLAN_SESSION)
    })
}

/// Takes the same steps with the release and, from scratch, with today's `goal`, whose JSON must
/// have every field that the release's has.
pub fn require_same_fields(
    builds: &Builds,
    sandbox: &Sandbox,
    steps: fn(Goal) -> Result<Value>,
) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    let before = steps(old)?;
    sandbox.reset()?;
    json::require_fields("the JSON", &before, &steps(new)?)
}

fn printed_by(goal: Goal, session: Session) -> Result<Value> {
    let mut printed = json!({});
    for (args, code) in session {
        let outcome = goal.run(args)?.exits(*code)?;
        if args.contains(&"--json") {
            let mut lines = outcome.json_lines()?;
            // Whether a millisecond has passed between two commits is chance.
            if let Some(lines) = lines.as_array_mut() {
                lines.retain(|line| line["type"] != "time_charged");
            }
            printed[format!("`goal {}`", args.join(" "))] = lines;
        }
    }
    Ok(printed)
}

pub fn schemas(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    for args in [["internal", "schema"], ["config", "schema"]] {
        json::require_schema(&args.join(" "), &old.json(&args)?, &new.json(&args)?)?;
    }
    Ok(())
}

pub fn tools(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    json::require_schema(
        "the tools outside a turn",
        &list_tools(old, None)?,
        &list_tools(new, None)?,
    )?;
    let before = tools_in_a_turn(old)?;
    sandbox.reset()?;
    json::require_schema("the tools in a turn", &before, &tools_in_a_turn(new)?)
}

fn tools_in_a_turn(goal: Goal) -> Result<Value> {
    scripted::set(goal, &[])?;
    let runner = scripted::start_and_hold(goal)?;
    let permit = fs::read_to_string(goal.sandbox.work("work.txt"))?;
    let tools = list_tools(goal, Some(permit.trim()))?;
    goal.text(&["pause"])?;
    runner.finish()?.exits(3)?;
    Ok(tools)
}

/// One schema, with a property for each tool.
fn list_tools(goal: Goal, permit: Option<&str>) -> Result<Value> {
    let mut command = goal.command(&["mcp"]);
    command.envs(permit.map(|permit| ("GOAL_TURN", permit))).stdin(Stdio::piped());
    let mut server = Running::start(&mut command)?;
    let mut input = server.child().stdin.take().context("the server has no stdin")?;
    let client = json!({
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "compat", "version": "1"},
    });
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}),
    ] {
        writeln!(input, "{message}")?;
    }
    let answer = server.until("a list of tools", |server| {
        let said = server.stdout()?;
        let mut answers = said.lines().filter_map(|line| line.parse::<Value>().ok());
        Ok(answers.find(|answer| answer["id"] == 2))
    })?;
    let tools = answer["result"]["tools"].as_array().with_context(|| format!("got {answer}"))?;
    let schemas = tools.iter().map(|tool| (tool["name"].to_string(), tool["inputSchema"].clone()));
    Ok(json!({"properties": schemas.collect::<Value>()}))
}
