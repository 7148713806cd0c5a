//! One turn: from the prompt to the commit that ends it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use goal_core::admission::{Scope, SendKind, Session};
use goal_core::{Command, Failure, Goal, Ledger, Streak, ToolResult, Turn, TurnEnd, text};
use goal_settings::{AgentChoice, Permissions, Settings};

use super::{Crew, Shift};
use crate::agent::control::Control;
use crate::agent::driver::{Conversation, Ending, Observer, Retry, Signal, TurnInput};
use crate::display::now;
use crate::error::Result;
use crate::turn_env::Ticket;
use crate::verify::Job;

const BY_COMMAND: &str = "You can also propose by running `goal propose complete --reason TEXT` or \
    `goal propose blocked --kind KIND --reason TEXT`. If you must wait for a long job, start it in \
    the background, run `goal wait DURATION` (such as 10m), and end your turn.";
const BY_TOOL: &str = "You can also propose with the goal_propose tool. If you must wait for a long \
    job, start it in the background, call the goal_wait tool, and end your turn.";

/// Tells the agent how its work will be checked.
pub fn guidance(settings: &Settings) -> Vec<String> {
    let commands: Vec<&str> =
        settings.checks().iter().map(String::as_str).chain(settings.until()).collect();
    let checks = (!commands.is_empty()).then(|| {
        let commands = text::fenced("checks", &commands.join("\n"));
        format!("Completion is accepted only once these commands pass:\n{commands}")
    });
    let protected = (!settings.protect().is_empty()).then(|| {
        let globs = text::fenced("protected", &settings.protect().join("\n"));
        format!("Existing files that match these patterns must not be changed or deleted:\n{globs}")
    });
    checks.into_iter().chain(protected).collect()
}

impl Shift<'_> {
    pub(super) fn run_turn(
        &self,
        crew: &mut Crew,
        session: &mut Session,
        goal: &Goal,
        turn: &Turn,
    ) -> Result {
        let permit = turn.permit();
        let is_retry = goal.streak(Streak::ProviderFaults) > 0;
        let kind = if is_retry { SendKind::Retry } else { turn.kind().into() };
        if let Err(denied) = session.admit(kind, Scope::default()) {
            return self.journal.report([Command::fail_turn(permit, Failure::Denied(denied))]);
        }

        let job = self.job(permit);
        let input = crew.input(goal, turn);
        let (fingerprint, logs) = (crew.bench.fingerprint(), crew.bench.fingerprinter.logs());
        crew.ledger
            .begin_turn(permit, fingerprint.map(|now| crew.authorship.begin_turn(now, logs)));
        let listener = Listener {
            shift: self,
            job: &job,
            conversation_note: crew.conversation_note(),
            ledger: Mutex::new(&mut crew.ledger),
            mishaps: Mutex::default(),
        };
        self.monitor.start_timer(&crew.bench.settings);
        let ending = crew.driver.run_turn(&input, &listener, &Control::cancelled_by(&job.cancel));
        let overrun = self.monitor.stop_timer();
        let mishaps = listener.mishaps.into_inner().unwrap_or_else(PoisonError::into_inner);
        self.journal.check()?;

        let failure = match (overrun, ending) {
            (Some(overrun), _) => Some(Failure::Timeout(overrun)),
            (None, Ending::Finished { closing }) => {
                return self.finish(crew, &job, closing, mishaps);
            }
            (None, Ending::Cancelled) if job.cancel.is_cancelled() => None,
            (None, Ending::Cancelled | Ending::Interrupted) => {
                Some(Failure::Agent("the agent cancelled its own turn".into()))
            }
            (None, Ending::Failed { message }) => Some(Failure::Agent(message)),
            (None, Ending::ProviderRefused { message } | Ending::OutOfQuota { message }) => {
                Some(Failure::Provider(message))
            }
            (None, Ending::PassingFault { message, retry }) => Some(match retry {
                None => Failure::Passing(message),
                Some(Retry::After(wait)) => Failure::PassingUntil(message, now().after(wait)),
                Some(Retry::At(reset)) => Failure::PassingUntil(message, reset),
            }),
        };
        // A signal sent to every process at once also kills the agent, which is then not to blame.
        self.monitor.heed_signals()?;
        // Background jobs are the agent's work in progress, and outlast a passing fault.
        if !matches!(failure, Some(Failure::Passing(_) | Failure::PassingUntil(..))) {
            crew.dismiss();
        }
        self.journal.report(failure.map(|failure| Command::fail_turn(permit, failure)))
    }

    fn finish(
        &self,
        crew: &mut Crew,
        job: &Job,
        closing: String,
        Mishaps { refused, a_call_failed }: Mishaps,
    ) -> Result {
        // Before `--until`, whose by-products are not the agent's progress.
        let fingerprint = crew.bench.fingerprint_or_explain(job);
        let logs = crew.bench.fingerprinter.logs();
        let state = fingerprint.map(|now| crew.authorship.end_turn(now, logs, a_call_failed));
        let progress = crew.ledger.end_turn(state);
        let mut end = TurnEnd::new(closing, progress);
        if let Some(call) = refused {
            let way_out = match crew.bench.settings.permissions() {
                Permissions::All => "Despite --permissions all, the agent's own settings forbid it",
                Permissions::Edits => "Resume with --permissions all to let it run commands",
                _ => {
                    "Resume with --permissions edits to let it change files, or --permissions all \
                      to let it run commands too"
                }
            };
            end = end.refused(format!(
                "the agent was refused {}. {way_out}",
                text::one_line(&call, 200)
            ));
        }
        crew.bench.finish_turn(job, end)
    }
}

impl Crew {
    fn input(&mut self, goal: &Goal, turn: &Turn) -> TurnInput {
        let mut paragraphs = guidance(&self.bench.settings);
        paragraphs.push(
            if let AgentChoice::Exec(_) = self.agent { BY_COMMAND } else { BY_TOOL }.to_owned(),
        );
        let paragraphs = paragraphs.join("\n\n");
        let prompt = turn.prompt().with_guidance(&paragraphs);

        let unbroken = self.first_permit.filter(|first| goal.permit_since(*first).is_some());
        let first_permit = *self.first_permit.insert(unbroken.unwrap_or(turn.permit()));
        let conversation =
            goal.note(&self.conversation_note()).filter(|_| !self.bench.settings.fresh());
        TurnInput {
            prompt: prompt.to_string(),
            fresh_prompt: prompt.for_new_conversation().to_string(),
            conversation: conversation.map(|kept| Conversation(kept.to_owned())),
            turn_env: self.bench.surroundings.for_turn(turn),
            session_env: self.bench.surroundings.with_ticket(Ticket::Onward(first_permit)),
            cost_limit: None,
        }
    }
}

/// Journals what the agent does as it happens, so that a crash loses none of it.
struct Listener<'a> {
    shift: &'a Shift<'a>,
    job: &'a Job<'a>,
    conversation_note: String,
    ledger: Mutex<&'a mut Ledger>,
    mishaps: Mutex<Mishaps>,
}

#[derive(Default)]
struct Mishaps {
    /// The last call that the agent was not allowed to make.
    refused: Option<String>,
    a_call_failed: bool,
}

impl Listener<'_> {
    fn mishaps(&self) -> MutexGuard<'_, Mishaps> {
        self.mishaps.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn keep(&self, conversation: Option<Conversation>) -> Option<Command> {
        let id = self.job.permit.goal().id();
        // A note on a Goal that is gone would be refused, and take the spend beside it along.
        let is_current = self.job.journal.state().goal().is_some_and(|goal| goal.id() == id);
        let conversation = conversation.filter(|_| is_current)?;
        Some(Command::note(id, &self.conversation_note, Some(conversation.0)))
    }
}

impl Observer for Listener<'_> {
    fn signal(&self, signal: Signal) {
        let Job { journal, live, permit, .. } = *self.job;
        // A notice may be about the agent's silence.
        if !matches!(signal, Signal::Notice(_)) {
            self.shift.monitor.heard();
        }
        match signal {
            Signal::Alive
            | Signal::Abilities(_)
            | Signal::ModelCalled
            | Signal::Delivered(_)
            | Signal::Uncounted(_) => {}
            Signal::Said(line) | Signal::ToolStarted(line) => live.doing(&line),
            Signal::Notice(message) => live.notice(message),
            Signal::Conversation(conversation) => {
                journal.defer(journal.report(self.keep(Some(conversation))))
            }
            Signal::Spent(usage, conversation) => {
                let commands = [Some(Command::spend(permit, usage)), self.keep(conversation)];
                journal.defer(journal.report(commands.into_iter().flatten()));
            }
            Signal::ToolFinished(call) => {
                let result = ToolResult::from(call);
                self.mishaps().a_call_failed |= result.shows_failure();
                self.ledger.lock().unwrap_or_else(PoisonError::into_inner).observe(&result);
                journal.defer(journal.report([Command::add_evidence(permit, result)]));
            }
            Signal::Refused(call) => {
                live.notice(format!("the agent was refused {call}; see --permissions"));
                self.mishaps().refused = Some(call);
            }
        }
    }

    fn allows(&self, request: &str) -> bool {
        let allowed = self.job.live.allows(request, &self.job.cancel);
        self.shift.monitor.heard();
        allowed
    }
}
