//! Asks one question of a command, or of a fresh conversation that may change nothing.

use std::thread;
use std::time::Duration;

use goal_core::{Timestamp, Usage, text};
use goal_settings::Delegate;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::site::Site;
use crate::agent::control::Control;
use crate::agent::driver::{Driver, Ending, Observer, Signal, TurnInput};
use crate::agent::exec::PASSING_FAULT;
use crate::agent::{self, Launch, Role, json};
use crate::bounds;
use crate::process::clock::{Stopwatch, now};
use crate::process::{Cancel, Exit, capture};

pub enum NoAnswer {
    /// Why, in words that can follow "the judge".
    Failed(String),
    /// A rate limit or an outage, perhaps with a time to ask again.
    Later(String, Option<Timestamp>),
}

pub struct Question<'a> {
    pub prompt: String,
    pub limit: Option<Duration>,
    pub on_spend: &'a (dyn Fn(Spend) + Sync),
}

/// What an answer costs.
#[derive(Debug, PartialEq)]
pub enum Spend {
    Counted(Usage),
    /// In words that can follow "Not counted:".
    Uncounted(String),
}

/// Hears the agent that is asked.
struct Listener<'a> {
    on_spend: &'a (dyn Fn(Spend) + Sync),
    /// Why it last had to try a model call again.
    retried: Mutex<Option<String>>,
}

impl Observer for Listener<'_> {
    fn signal(&self, signal: Signal) {
        match signal {
            Signal::Spent(usage, _) => (self.on_spend)(Spend::Counted(usage)),
            Signal::Uncounted(what) => (self.on_spend)(Spend::Uncounted(what)),
            Signal::Retrying(cause) => *self.retried.lock() = Some(cause),
            _ => {}
        }
    }

    fn allows(&self, _request: &str) -> bool {
        false
    }
}

/// A command reads `request` as JSON, and the agent reads the prompt. Either ends with JSON.
pub fn ask<A: DeserializeOwned>(
    site: &Site,
    delegate: &Delegate,
    request: &impl Serialize,
    question: &Question,
) -> Result<A, NoAnswer> {
    let reply = match delegate {
        Delegate::Command(command) => ask_command(site, command, request, question.limit),
        Delegate::Agent => ask_agent(site, question),
        Delegate::None => Err(NoAnswer::Failed("is turned off".to_owned())),
    }?;
    closing_json(&reply).ok_or_else(|| {
        let reply = text::one_line(&site.secrets.masked(&reply), 200);
        NoAnswer::Failed(format!("did not end with the JSON that was asked for: \"{reply}\""))
    })
}

fn ask_command(
    site: &Site,
    command: &str,
    request: &impl Serialize,
    limit: Option<Duration>,
) -> Result<String, NoAnswer> {
    let process = site.shell(&site.secrets.reveal(command));
    let supervisor = site.bounds.supervisor(bounds::Role::Judge(command));
    let run = || capture(&supervisor, process, &serde_json::to_vec(request)?, limit, site.cancel);
    let captured = run().map_err(could_not_start)?;
    let stderr = site.secrets.masked(&captured.stderr);
    let complaint = format!("{} {}", captured.exit, text::one_line(&stderr, 300));
    match captured.exit {
        Exit::Code(0) => Ok(captured.stdout),
        Exit::Code(PASSING_FAULT) => Err(NoAnswer::Later(format!("the command {complaint}"), None)),
        Exit::TimedOut => Err(too_slow(limit)),
        _ => Err(NoAnswer::Failed(complaint)),
    }
}

/// Returns the agent's closing text.
pub fn ask_agent(site: &Site, question: &Question) -> Result<String, NoAnswer> {
    let (choice, args) = site.agent.clone().ok_or_else(|| {
        NoAnswer::Failed("is the agent, but the Goal names none; pass --agent".to_owned())
    })?;
    let launch = Launch {
        supervisor: site.bounds.supervisor(bounds::Role::Reader(&choice)),
        choice,
        args,
        workspace: site.folder.to_owned(),
        role: Role::ReadOnly,

        tool_server: None,
    };
    let mut driver = agent::open(launch.revealing(site.secrets)).map_err(could_not_start)?;
    let prompt = question.prompt.clone();
    let input = TurnInput {
        prompt: Box::new(move |_| prompt.clone()),
        conversation: None,
        turn_env: site.variables.clone(),
        session_env: site.variables.clone(),
        cost_limit: None,
    };
    answer(&mut *driver, &input, question, site.cancel)
}

fn answer(
    driver: &mut dyn Driver,
    input: &TurnInput,
    question: &Question,
    cancel: &Cancel,
) -> Result<String, NoAnswer> {
    let listener = Listener { on_spend: question.on_spend, retried: Mutex::default() };
    let run = |cancel: &Cancel| driver.run_turn(input, &listener, &Control::cancelled_by(cancel));
    match within(question.limit, cancel, run) {
        Ending::Finished { closing } => Ok(closing),
        Ending::Cancelled | Ending::Interrupted => Err(match listener.retried.into_inner() {
            // Its time went on waiting for the provider, so it is owed another try.
            Some(cause) => NoAnswer::Later(cause, None),
            None => too_slow(question.limit),
        }),
        Ending::ProviderRefused { message }
        | Ending::OutOfQuota { message }
        | Ending::Failed { message } => Err(NoAnswer::Failed(format!("failed: {message}"))),
        Ending::PassingFault { message, retry } => {
            Err(NoAnswer::Later(message, retry.map(|retry| retry.moment(now()))))
        }
    }
}

fn could_not_start(error: impl std::fmt::Display) -> NoAnswer {
    NoAnswer::Failed(format!("could not start: {error}"))
}

fn too_slow(limit: Option<Duration>) -> NoAnswer {
    let seconds = limit.unwrap_or_default().as_secs();
    NoAnswer::Failed(format!("gave no answer within {seconds} seconds"))
}

/// Runs `work` with a cancellation that fires with `outer`, or after `limit`.
fn within<T>(limit: Option<Duration>, outer: &Cancel, work: impl FnOnce(&Cancel) -> T) -> T {
    let Some(limit) = limit else { return work(outer) };
    let inner = Cancel::new();
    let _subscription = inner.follow(outer);
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut watch = Stopwatch::start();
            while watch.next_sleep(limit).is_some_and(|sleep| !inner.wait_timeout(sleep)) {}
            inner.cancel();
        });
        let _over = inner.on_drop();
        work(&inner)
    })
}

/// The JSON object that `reply` ends with. One further up may be a quotation from the evidence.
fn closing_json<A: DeserializeOwned>(reply: &str) -> Option<A> {
    /// More objects than any answer nests.
    const MAX_TRIES: usize = 500;

    let reply = reply.trim_end_matches(|c: char| c.is_whitespace() || c == '`');
    let starts = reply.rmatch_indices('{').take(MAX_TRIES);
    starts.into_iter().find_map(|(start, _)| json::parse(&reply[start..]).ok())
}

#[cfg(test)]
mod tests {
    use goal_core::{JudgeAnswer, Verdict};

    use super::*;
    use crate::agent::driver::Abilities;

    /// Gives this signal, and then no answer.
    struct Stuck(Signal);

    impl Driver for Stuck {
        fn abilities(&self) -> Abilities {
            Abilities::UNKNOWN
        }

        fn run_turn(
            &mut self,
            _: &TurnInput,
            observer: &dyn Observer,
            control: &Control,
        ) -> Ending {
            observer.signal(self.0.clone());
            while !control.cancel.wait_timeout(Duration::from_secs(1)) {}
            Ending::Cancelled
        }
    }

    #[test]
    fn time_that_runs_out_on_the_agent_s_own_retries_is_no_failure() {
        let limit = Some(Duration::from_millis(1));
        let question = Question { prompt: String::new(), limit, on_spend: &|_| {} };
        let after = |signal| {
            answer(&mut Stuck(signal), &TurnInput::saying("", ""), &question, &Cancel::new())
        };
        assert!(matches!(after(Signal::Retrying("429".into())), Err(NoAnswer::Later(..))));
        assert!(matches!(after(Signal::Alive), Err(NoAnswer::Failed(_))));
    }

    #[test]
    fn spend_that_the_agent_does_not_report_is_passed_on() {
        let (heard, limit) = (Mutex::new(Vec::new()), Some(Duration::from_millis(1)));
        let question =
            Question { prompt: String::new(), limit, on_spend: &|it| heard.lock().push(it) };
        let mut agent = Stuck(Signal::Uncounted("a call".into()));
        _ = answer(&mut agent, &TurnInput::saying("", ""), &question, &Cancel::new());
        assert_eq!(*heard.lock(), [Spend::Uncounted("a call".into())]);
    }

    fn accepts(reply: &str) -> Option<bool> {
        closing_json::<JudgeAnswer>(reply).map(|answer| Verdict::from(answer).is_accepted())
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
