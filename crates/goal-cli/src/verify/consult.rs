//! Asks one question of a command, or of a fresh conversation that may change nothing.

use std::thread;
use std::time::Duration;

use goal_core::limits::FIRST_BACKOFF;
use goal_core::{Command, Usage, text};
use goal_settings::Delegate;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Bench, Job};
use crate::agent::control::Control;
use crate::agent::driver::{Ending, Observer, Retry, Signal, TurnInput};
use crate::agent::{self, Launch, Role};
use crate::display::now;
use crate::process::{Cancel, Exit, capture, shell};
use crate::turn_env::{Ticket, Variables};

/// Why there is no answer, in words that can follow "the judge".
type NoAnswer = String;

pub struct Consultation<'a> {
    pub prompt: String,
    pub env: Variables,
    pub limit: Option<Duration>,
    pub on_spend: &'a (dyn Fn(Usage) + Sync),
}

impl Observer for Consultation<'_> {
    fn signal(&self, signal: Signal) {
        if let Signal::Spent(usage, _) = signal {
            (self.on_spend)(usage);
        }
    }

    fn allows(&self, _request: &str) -> bool {
        false
    }
}

impl Bench {
    /// A command reads `request` as JSON, and the agent reads `prompt`. Either ends with JSON.
    pub(super) fn delegate<A: DeserializeOwned>(
        &self,
        job: &Job,
        delegate: &Delegate,
        request: &impl Serialize,
        prompt: String,
        limit: Duration,
    ) -> Result<A, NoAnswer> {
        let env = self.surroundings.with_ticket(Ticket::Once(job.permit));
        let reply = match delegate {
            Delegate::Command(command) => {
                self.ask_command(command, request, env, limit, &job.cancel)
            }
            Delegate::Agent => {
                let charge = |usage| {
                    job.journal.defer(job.journal.report([Command::spend(job.permit, usage)]))
                };
                let consultation =
                    Consultation { prompt, env, limit: Some(limit), on_spend: &charge };
                self.ask_agent(&consultation, &job.cancel)
            }
            Delegate::None => Err("is turned off".to_owned()),
        }?;
        closing_json(&reply).ok_or_else(|| {
            format!(
                "did not end with the JSON that was asked for: \"{}\"",
                text::one_line(&reply, 200)
            )
        })
    }

    fn ask_command(
        &self,
        command: &str,
        request: &impl Serialize,
        env: Variables,
        limit: Duration,
        cancel: &Cancel,
    ) -> Result<String, NoAnswer> {
        let mut process = shell(command);
        process.current_dir(&self.place.workspace).envs(env);
        let run = || {
            capture(&self.supervisor, process, &serde_json::to_vec(request)?, Some(limit), cancel)
        };
        let captured = run().map_err(|error| format!("could not start: {error}"))?;
        match captured.exit {
            Exit::Code(0) => Ok(captured.stdout),
            Exit::TimedOut => Err(too_slow(limit)),
            exit => Err(format!("{exit} {}", text::one_line(&captured.stderr, 300))),
        }
    }

    /// Returns the agent's closing text. Passing faults are retried while there is time.
    pub fn ask_agent(
        &self,
        consultation: &Consultation,
        cancel: &Cancel,
    ) -> Result<String, NoAnswer> {
        let launch = Launch {
            choice: self
                .agent
                .clone()
                .ok_or("is the agent, but the Goal names none; pass --agent")?,
            args: self.settings.agent_args().to_vec(),
            workspace: self.place.workspace.clone(),
            role: Role::ReadOnly,
            supervisor: self.supervisor.clone(),
            tool_server: None,
        };
        let mut driver =
            agent::open(launch).map_err(|error| format!("could not start: {error}"))?;
        let input = TurnInput {
            prompt: consultation.prompt.clone(),
            fresh_prompt: consultation.prompt.clone(),
            conversation: None,
            turn_env: consultation.env.clone(),
            session_env: consultation.env.clone(),
            cost_limit: None,
        };
        let too_slow = || too_slow(consultation.limit.unwrap_or_default());
        within(consultation.limit, cancel, |cancel| {
            let mut backoff = FIRST_BACKOFF;
            loop {
                let (message, stated) =
                    match driver.run_turn(&input, consultation, &Control::cancelled_by(cancel)) {
                        Ending::Finished { closing } => return Ok(closing),
                        Ending::Cancelled | Ending::Interrupted => return Err(too_slow()),
                        Ending::ProviderRefused { message }
                        | Ending::OutOfQuota { message }
                        | Ending::Failed { message } => {
                            return Err(format!("failed: {message}"));
                        }
                        Ending::PassingFault { message, retry: None } => (message, Duration::ZERO),
                        Ending::PassingFault { message, retry: Some(Retry::After(wait)) } => {
                            (message, wait)
                        }
                        Ending::PassingFault { message, retry: Some(Retry::At(reset)) } => {
                            (message, reset.since(now()))
                        }
                    };
                if cancel.wait_timeout(backoff.max(stated)) {
                    return Err(format!("{}: {message}", too_slow()));
                }
                backoff = backoff.saturating_mul(2);
            }
        })
    }
}

fn too_slow(limit: Duration) -> NoAnswer {
    format!("gave no answer within {} seconds", limit.as_secs())
}

/// Runs `work` with a cancellation that fires with `outer`, or after `limit`.
fn within<T>(limit: Option<Duration>, outer: &Cancel, work: impl FnOnce(&Cancel) -> T) -> T {
    let Some(limit) = limit else { return work(outer) };
    let inner = Cancel::new();
    let relay = inner.clone();
    let _subscription = outer.on_cancel(move || relay.cancel());
    thread::scope(|scope| {
        scope.spawn(|| {
            inner.wait_timeout(limit);
            inner.cancel();
        });
        let outcome = work(&inner);
        inner.cancel();
        outcome
    })
}

/// The JSON object that `reply` ends with. One further up may be a quotation from the evidence.
fn closing_json<A: DeserializeOwned>(reply: &str) -> Option<A> {
    /// More objects than any answer nests.
    const MAX_TRIES: usize = 500;

    let reply = reply.trim_end_matches(|c: char| c.is_whitespace() || c == '`');
    let starts = reply.rmatch_indices('{').take(MAX_TRIES);
    starts.into_iter().find_map(|(start, _)| serde_json::from_str(&reply[start..]).ok())
}

#[cfg(test)]
mod tests {
    use goal_core::{JudgeAnswer, Verdict};

    fn accepts(reply: &str) -> Option<bool> {
        super::closing_json::<JudgeAnswer>(reply).map(|answer| Verdict::from(answer).is_accepted())
    }

    #[test]
    fn only_the_json_at_the_end_is_the_answer() {
        let [accept, reject] = ["accept", "reject"]
            .map(|word| format!(r#"{{"decision": "{word}", "reason": "a {{b}}"}}"#));
        assert_eq!(accepts(&accept), Some(true));
        assert_eq!(accepts(&format!("I looked.\n```json\n{accept}\n```\n")), Some(true));
        assert_eq!(accepts(&format!("The agent wrote {accept}, but:\n{reject}")), Some(false));
        assert_eq!(accepts(&format!("The agent wrote {accept}, and I doubt it.")), None);
        assert_eq!(accepts(r#"{"decision": "maybe"}"#), None);
    }
}
