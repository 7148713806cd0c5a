//! Every route of `goal serve` answers as it did, with at least the fields that it had.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::released::Builds;
use super::sandbox::{Goal, PATIENCE, Running, Sandbox, eventually};
use super::{output, scripted, worktrees};

pub fn still_answer(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    output::require_same_fields(builds, sandbox, session)
}

pub fn plans_and_records(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    output::require_same_fields(builds, sandbox, plan_session)
}

fn plan_session(goal: Goal) -> Result<Value> {
    worktrees::run_half_a_plan(goal)?;
    let server = Server::start(goal)?;
    let route = route_of(goal.named("boards"))?;
    let answer = |request: &str, body| read_json(server.send(request, body, 200)?);
    server.send(&format!("GET {route}/patch?turn=1&path=boards"), "", 200)?;
    Ok(json!({
        "plans": answer("GET /api/plans", "")?,
        "summary": answer(&format!("GET {route}/summary"), "")?,
        "diff": answer(&format!("GET {route}/diff?turn=1"), "")?,
        "undo": answer(&format!("POST {route}/undo"), r#"{"to": 0, "dryRun": false}"#)?,
        "redo": answer(&format!("POST {route}/redo"), r#"{"dryRun": false}"#)?,
    }))
}

fn route_of(goal: Goal) -> Result<String> {
    let id = goal.status()?["goal"]["goalId"].take();
    Ok(format!("/api/goals/{}", id.as_str().context("the Goal has no id")?))
}

fn session(goal: Goal) -> Result<Value> {
    scripted::set(goal, &[])?;
    scripted::set_step(goal.sandbox, scripted::FINISH)?;
    let server = Server::start(goal)?;
    let route = route_of(goal)?;
    let get = |path: &str, status| read_json(server.send(&format!("GET {path}"), "", status)?);
    let post = |mut control: Value, revision: u64, status| {
        control["expectedRevision"] = revision.into();
        read_json(server.send(&format!("POST {route}"), &control.to_string(), status)?)
    };
    let ceilings = json!({
        "action": "budget",
        "tokenBudget": null,
        "turnBudget": 40,
        "activeTimeBudgetMs": 3_600_000,
        "costBudgetUsd": 5,
    });
    let mut answers = json!({
        "edit": post(json!({"action": "edit", "objective": "paint the gate"}), 1, 200)?,
        "budget": post(ceilings, 2, 200)?,
        "say": post(json!({"action": "say", "text": "use the green paint"}), 2, 200)?,
        "pause": post(json!({"action": "pause", "reason": "lunch"}), 2, 200)?,
        "conflict": post(json!({"action": "clear"}), 1, 409)?,
        "malformed": post(json!({"action": "none"}), 2, 400)?,
        "unknown": get("/api/goals/0", 404)?,
        "detail": get(&route, 200)?,
    });
    // This answer depends on how far the new runner has got.
    post(json!({"action": "resume"}), 2, 200)?;
    eventually("the runner's end", || {
        let status = goal.status()?;
        Ok((status["goal"]["status"] == "complete" && status["attached"] == false).then_some(()))
    })?;
    answers["list"] = get("/api/goals", 200)?;
    answers["turns"] = get(&format!("{route}/turns"), 200)?;
    answers["events"] = events(server.send(&format!("GET {route}/events?last=500"), "", 200)?)?;
    answers["clear"] = post(json!({"action": "clear"}), 2, 200)?;
    server.send("GET /", "", 200)?;
    Ok(answers)
}

fn read_json(body: impl Read) -> Result<Value> {
    Ok(serde_json::from_reader(body)?)
}

/// The events of a stream, up to that of the first turn's end.
fn events(stream: impl BufRead) -> Result<Value> {
    let mut id = Value::Null;
    let mut events = Vec::new();
    // Comments keep a silent stream alive, so only a count of lines ends a wrong one.
    let mut comments_left = 10;
    for line in stream.lines() {
        match line?.split_once(':') {
            Some(("id", number)) => id = number.parse()?,
            Some(("data", event)) => {
                let event: Value = event.parse()?;
                let kind = event["type"].clone();
                if kind != "time_charged" {
                    events.push(json!({"id": id.take(), "data": event}));
                }
                if kind == "turn_finished" {
                    return Ok(events.into());
                }
            }
            Some(_) if comments_left == 0 => break,
            Some(_) => comments_left -= 1,
            None => {}
        }
    }
    anyhow::bail!("the stream has no turn_finished")
}

struct Server {
    _running: Running,
    port: u16,
    token: String,
}

impl Server {
    fn start(goal: Goal) -> Result<Self> {
        let mut running = goal.start(&["serve", "--port", "0"])?;
        let link = running.until("a link", |running| {
            Ok(Some(running.stdout()?).filter(|link| link.ends_with('\n')))
        })?;
        let (port, token) = (link.trim_end().strip_prefix("http://127.0.0.1:"))
            .and_then(|rest| rest.split_once("/?token="))
            .with_context(|| format!("the link is {link}"))?;
        Ok(Self { _running: running, port: port.parse()?, token: token.to_owned() })
    }

    /// Returns the answer's body, which in HTTP/1.0 ends with the connection.
    fn send(&self, request: &str, body: &str, status: u16) -> Result<impl BufRead + use<>> {
        let Self { port, token, .. } = self;
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, *port))?;
        stream.set_read_timeout(Some(PATIENCE))?;
        let text = format!(
            "{request} HTTP/1.0\r\nHost: 127.0.0.1:{port}\r\nAuthorization: Bearer {token}\r\n\
             Content-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(text.as_bytes())?;
        let mut answer = BufReader::new(stream);
        let mut head = String::new();
        while answer.read_line(&mut head)? > "\r\n".len() {}
        let found = head.split(' ').nth(1).unwrap_or_default();
        ensure!(found == status.to_string(), "{request} {body} gave {found}, not {status}");
        Ok(answer)
    }
}
