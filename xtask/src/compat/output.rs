//! What programs read from `goal`: exit codes, JSON, schemas and MCP tools.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::released::Builds;
use super::sandbox::{Goal, Running, Sandbox};
use super::{json, scripted};

/// One session, with the exit code of each command. What has `--json` is compared.
const SESSION: &[(&[&str], i32)] = &[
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

pub fn commands(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    let before = session(old)?;
    fs::remove_dir_all(sandbox.home(""))?;
    fs::remove_file(sandbox.work("done"))?;
    json::require_fields("the output", &before, &session(new)?)
}

fn session(goal: Goal) -> Result<Value> {
    scripted::set(goal, &[])?;
    scripted::set_step(goal.sandbox, "echo One more board.")?;
    let mut printed = json!({});
    for (args, code) in SESSION {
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
    scripted::set(old, &[])?;
    let _runner = scripted::start_and_hold(old)?;
    let permit = fs::read_to_string(sandbox.work("work.txt"))?;
    // Outside a turn, an agent is offered other tools.
    for permit in [None, Some(permit.trim())] {
        json::require_schema("the tools", &list_tools(old, permit)?, &list_tools(new, permit)?)?;
    }
    Ok(())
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
