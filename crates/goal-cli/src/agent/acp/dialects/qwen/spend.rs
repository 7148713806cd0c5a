//! Charges what Qwen Code spends, from two accounts.
//!
//! Frames report calls as they end, but not those of compaction, of a subagent in the background or
//! of the `auto` approval mode. The session's totals hold them all, and must be asked for.

use std::collections::HashMap;

use goal_core::Tokens;
use serde::Deserialize;
use serde_json::Value;

use crate::agent::acp::dialect::Charged;
use crate::agent::driver::Signal;
use crate::agent::relay::{Relay, shortfall};
use crate::agent::transcript::QwenUsage;

/// The session's totals for one model.
#[derive(Deserialize)]
struct ModelTotals {
    api: Requests,
    tokens: QwenUsage,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Requests {
    total_requests: u64,
    total_errors: u64,
}

#[derive(Clone, Copy, Default)]
struct Account {
    calls: u64,
    tokens: Tokens,
}

#[derive(Default)]
pub struct Spend {
    pub last_call_failed: bool,
    failed_calls: u64,
    by_frames: Account,
    /// The totals before the first prompt: a restored conversation brings its own.
    opening: Option<Account>,
    lacks_totals: bool,
    calls: u64,
    charged: Charged,
}

impl Spend {
    pub fn read_call(&mut self, tokens: Tokens, relay: &mut Relay) {
        self.by_frames.calls += 1;
        self.by_frames.tokens = self.by_frames.tokens + tokens;
        self.raise_to(self.by_frames, relay);
    }

    pub fn read_totals(&mut self, totals: &Value, relay: &mut Relay) {
        let models = if self.lacks_totals { None } else { totals.get("models") };
        let Some(models) = models else {
            if self.opening.is_none() && !std::mem::replace(&mut self.lacks_totals, true) {
                let what = "compaction and background subagents, in this version of Qwen Code";
                relay.signal(Signal::Uncounted(what.into()));
            }
            return;
        };
        let Some(models) = relay.read_usage::<HashMap<String, ModelTotals>>(models) else { return };
        let mut now = Account::default();
        let mut failed = 0_u64;
        for ModelTotals { api, tokens } in models.into_values() {
            let answered = api.total_requests.saturating_sub(api.total_errors);
            now.calls = now.calls.saturating_add(answered);
            now.tokens = now.tokens + tokens.tokens();
            failed = failed.saturating_add(api.total_errors);
        }
        let has_failed = std::mem::replace(&mut self.failed_calls, failed) < failed;
        let has_failed = has_failed && self.opening.is_some();
        let opening = *self.opening.get_or_insert(now);
        let calls = now.calls.saturating_sub(opening.calls);
        self.raise_to(Account { calls, tokens: shortfall(now.tokens, opening.tokens) }, relay);
        self.last_call_failed |= has_failed;
    }

    fn raise_to(&mut self, account: Account, relay: &mut Relay) {
        /// More new calls than this in one report are a wrong figure.
        const MOST_CALLS: u64 = 1_000;

        let new_calls = account.calls.saturating_sub(self.calls);
        self.calls += new_calls;
        self.last_call_failed &= new_calls == 0;
        (0..new_calls.min(MOST_CALLS)).for_each(|_| relay.signal(Signal::ModelCalled));
        self.charged.raise_to(account.tokens, relay);
    }
}
