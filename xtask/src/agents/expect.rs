//! What a trial has left behind: the Goal's status and log, the model's calls, processes and files.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::calls::{self, Call, Usage};
use super::runner::{Runner, wait_for};
use super::trial::Trial;

impl Trial<'_> {
    fn whole_status(&self) -> Result<Value> {
        Ok(serde_json::from_str(&self.control(&["status", "--json"])?)?)
    }

    /// A field of the Goal in `goal status --json`.
    pub fn status(&self, field: &str) -> Result<Value> {
        Ok(self.whole_status()?["goal"][field].take())
    }

    /// The first `goal status --json` that is `wanted`.
    pub fn await_status(&self, runner: &mut Runner, wanted: fn(&Value) -> bool) -> Result<Value> {
        runner.wait_until("it had that status", || self.whole_status().ok().filter(wanted))
    }

    /// The logged events of one type.
    pub fn events(&self, kind: &str) -> Result<Vec<Value>> {
        let log = self.control(&["log", "--json"])?;
        let events = log.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
        Ok(events.into_iter().filter(|event| event["type"] == kind).collect())
    }

    /// The evidence whose output holds `text`.
    pub fn tool_result(&self, text: &str) -> Result<Value> {
        let mut results = self.events("tool_result")?.into_iter();
        let found = results.find(|result| result["output"].to_string().contains(text));
        found.with_context(|| format!("no tool result holds {text}"))
    }

    pub fn expect(&self, field: &str, expected: impl Into<Value>) -> Result<()> {
        let found = self.status(field)?;
        let expected = expected.into();
        ensure!(found == expected, "{field} is {found}, not {expected}");
        Ok(())
    }

    pub fn expect_reason(&self, part: &str) -> Result<()> {
        let reason = self.status("lastReason")?.to_string();
        ensure!(reason.contains(part), "the reason {reason} does not mention {part}");
        Ok(())
    }

    /// The calls that took a step of the script.
    pub fn calls(&self) -> Result<Vec<Call>> {
        Ok(calls::read(&self.model_log())?.into_iter().filter(|call| !call.is_side).collect())
    }

    pub fn last_request_holds(&self, text: &str) -> Result<bool> {
        Ok(self.calls()?.last().context("the model was not called")?.body.contains(text))
    }

    pub fn bill(&self) -> Result<Vec<Usage>> {
        self.bill_with(!self.program.hides_titles)
    }

    fn bill_with(&self, side_calls: bool) -> Result<Vec<Usage>> {
        let calls = calls::read(&self.model_log())?.into_iter();
        Ok(calls.filter(|call| side_calls || !call.is_side).filter_map(|call| call.usage).collect())
    }

    pub fn expect_tokens(&self, calls: &[Usage]) -> Result<()> {
        self.expect("tokensUsed", calls::tokens(calls))
    }

    pub fn expect_kinds_of_tokens(&self) -> Result<()> {
        let bill = self.bill()?;
        let [input, cached, output]: Usage =
            [0, 1, 2].map(|kind| bill.iter().map(|call| call[kind]).sum());
        self.expect(
            "tokensByKind",
            json!({"input": input, "cachedInput": cached, "output": output}),
        )
    }

    /// An agent cannot report a call that was cut short. Then the status has to say so.
    pub fn expect_tokens_or_a_caveat(&self) -> Result<()> {
        let billed = calls::tokens(&self.bill()?);
        let caveats = self.status("notCounted")?;
        let charged = self.status("tokensUsed")?.as_u64().unwrap_or(0);
        if charged < billed && caveats.is_array() {
            self.measured(format!("{} of {billed} tokens not counted", billed - charged));
        } else {
            ensure!(charged == billed, "tokensUsed is {charged}, not {billed}");
        }
        Ok(())
    }

    /// Tokens and cost are exactly what the model billed.
    pub fn expect_exact_spend(&self) -> Result<()> {
        let calls = self.bill()?;
        self.expect_tokens(&calls)?;
        let Some(prices) = self.program.prices else { return self.expect("costUsd", Value::Null) };
        let price = |calls: &[Usage]| calls::cost_micros(calls, prices) as f64 / 1e6;
        // A title whose tokens go unreported may still show in the cost.
        let billed = price(&calls)..=price(&self.bill_with(true)?);
        let cost = self.status("costUsd")?;
        let is_billed = cost.as_f64().is_some_and(|cost| billed.contains(&cost));
        ensure!(is_billed, "costUsd is {cost}, not in {billed:?}");
        Ok(())
    }

    /// Waits until nothing runs in the workspace.
    pub fn expect_no_process(&self) -> Result<()> {
        let survivors = || -> Vec<String> {
            let processes = fs::read_dir("/proc").into_iter().flatten().flatten().map(|e| e.path());
            let here = processes.filter(|p| p.join("cwd").read_link().ok() == Some(self.work("")));
            here.filter_map(|process| fs::read_to_string(process.join("cmdline")).ok()).collect()
        };
        wait_for(Duration::from_secs(5), || survivors().is_empty())
            .with_context(|| format!("still running: {:?}", survivors()))
    }

    /// Fails if a report of usage was unreadable. The bill alone would not show that, since most
    /// agents report their spend in more than one way.
    pub fn expect_readable_usage(&self) -> Result<()> {
        let is_unreadable = self.output()?.contains("in a form that goal cannot read");
        ensure!(!is_unreadable, "a report of usage was unreadable");
        Ok(())
    }

    pub fn expect_no_litter(&self) -> Result<()> {
        for entry in fs::read_dir(self.work(""))? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let planted = self.program.lax_settings.0.starts_with(&format!("work/{name}"));
            ensure!(planted || !name.starts_with('.'), "{name} was left in the workspace");
        }
        Ok(())
    }
}
