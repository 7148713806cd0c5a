//! One Stop event: ends the turn that was delivered, does what follows, and delivers the next.

use std::time::Instant;

use goal_core::admission::Denied;
use goal_core::admission::Session;
use goal_core::facts::{Fact, HookBinding, HookedTurn};
use goal_core::view::StatusView;
use goal_core::{AgentTerms, Budget, Command, Failure, Goal, Host, Task, Turn, Wait};
use goal_settings::{Key, Layer};

use super::background::{Jobs, adopt_woken_turn, is_for_background_work};
use super::locate::{self, concern};
use super::protocol::{Reply, Request};
use super::review::{end_of_transcript, review};
use crate::agent::driver::Knows;
use crate::agent::transcript::Subagents;
use crate::engine::prompts::Addressee;
use crate::engine::ticket::TURN;
use crate::engine::{Journal, Lifecycle, Monitor, OnStop};
use crate::error::{OrLog, Result};
use crate::ops::context::Context;
use crate::ops::record::neighbours::refuse_beside_score;
use crate::ops::target::Target;
use crate::process::clock::now;
use crate::ui::live::Live;
use crate::ui::notify::tell_stop;
use crate::ui::{self, meters, signals, summary};

/// The name that the log and the status give to whichever agent calls the hook.
const HOOK_AGENT: &str = "hook";
const NO_TOKENS: &str = "The agent's transcript shows no token usage, so a token ceiling may never \
    stop this Goal; --max-turns always works.";
const NO_COST: &str = "A Stop hook cannot see cost, so the cost ceiling counts only the judge.";

pub fn run(target: Target, request: &Request) -> Result<Reply> {
    let conversation = &request.session_id;
    let is_stop = request.hook_event_name.as_ref().is_none_or(|event| event == "Stop");
    if !is_stop || conversation.trim().is_empty() {
        return Ok(Reply::default());
    }
    if let (None, Some(folder)) = (&target.directory, &request.cwd) {
        // If it is gone, the folder that the agent started the hook in is the next best.
        std::env::set_current_dir(folder).or_log("enter the agent's folder");
    }
    let context = Context::new(target, ui::warn)?;
    let Some((place, mut store)) = locate::locate(&context, conversation)? else {
        return Ok(Reply::default());
    };
    // Asked before the lease too, so that a bystander never gets in a runner's way.
    if concern(store.state().goal(), conversation).is_none() {
        return Ok(Reply::default());
    }
    match store.take_lease() {
        Err(goal_journal::Error::LeaseHeld) => return Ok(Reply::default()),
        taken => taken?,
    }
    let Some((goal, binding)) = concern(store.state().goal(), conversation) else {
        return Ok(Reply::default());
    };
    locate::remember(&context, conversation, &place)?;

    // The agent is the user's own process, so a sandbox for the checks alone would stop nothing.
    let mut unconfined = Layer::new();
    unconfined.set_text(Key::Sandbox, "false")?;
    unconfined.set_text(Key::Network, "")?;
    let config =
        context.config(&place, goal.branch(), context.settings(&place, Some(&goal), unconfined)?);
    if binding.turn.is_none()
        && let Err(refusal) = refuse_beside_score(&context, &place, &config)
    {
        return Ok(Reply { prompt: None, messages: vec![refusal.to_string()] });
    }
    let lifecycle = Lifecycle::take_over(config, &mut store)?;
    let journal = Journal::new(store);
    let shutdown = signals::listen()?;
    let live = Live::default();
    let mut call = Call {
        context: &context,
        journal: &journal,
        request,
        lifecycle,
        goal,
        binding,
        messages: Vec::new(),
    };
    let answer = Monitor::over(&journal, &live, &shutdown, |monitor| call.answer(monitor))?;
    shutdown.mark_safe();
    call.lifecycle.save_cache(&journal);
    let prompt = match answer {
        Answer::Prompt(prompt) => Some(prompt),
        Answer::AwaitReport => None,
        Answer::LetGo => {
            call.let_go()?;
            None
        }
    };
    call.messages.extend(live.take_notices());
    Ok(Reply { prompt, messages: call.messages })
}

enum Answer {
    /// The agent is to go on.
    Prompt(String),
    /// It may stop, and background work will prompt it.
    AwaitReport,
    LetGo,
}

struct Call<'a> {
    context: &'a Context,
    journal: &'a Journal,
    request: &'a Request,
    lifecycle: Lifecycle,
    /// As it was when the call began.
    goal: Goal,
    binding: HookBinding,
    messages: Vec<String>,
}

impl Call<'_> {
    fn answer(&mut self, monitor: &Monitor) -> Result<Answer> {
        let began = Instant::now();
        if self.journal.state().host() != Some(Host::Intermittent) {
            self.take_over()?;
        }
        OnStop::arm(self.journal, &self.lifecycle.config.settings)?;
        let jobs = Jobs::of(self.request);
        if let Some(hooked) = self.binding.turn.as_mut().filter(|it| it.awaits_report) {
            adopt_woken_turn(hooked, self.journal)?;
            // It began with no prompt, so all since the latest state is its work.
            let is_recorded = self.lifecycle.config.settings.record();
            self.journal
                .report(is_recorded.then(|| Command::hand_over_workspace(hooked.permit)))?;
        }
        self.end_delivered_turn(monitor, jobs.as_ref())?;
        loop {
            let task = monitor.next_task()?;
            let state = self.journal.state();
            // A Goal that has replaced this one meanwhile has its own options and binding.
            let is_same = state.goal().is_some_and(|goal| goal.id() == self.goal.id());
            if !is_same {
                return Ok(Answer::LetGo);
            }
            match (task, &jobs) {
                (None, _) => return Ok(Answer::LetGo),
                (Some(Task::Turn(turn)), _) if self.lifecycle.take_baselines(monitor, &turn)? => {}
                (Some(Task::Turn(turn)), _) if self.lifecycle.prepare_score(monitor, &turn)? => {}
                (Some(Task::Turn(turn)), _) => {
                    return Ok(self
                        .deliver(monitor, &turn, began)?
                        .map_or(Answer::LetGo, Answer::Prompt));
                }
                (Some(Task::Wait(wait)), Some(jobs))
                    if is_for_background_work(&wait, self.journal)? =>
                {
                    if self.await_report(jobs, &wait, monitor)? {
                        return Ok(Answer::AwaitReport);
                    }
                }
                (Some(task), _) => self.lifecycle.between_turns(monitor, task)?,
            }
        }
    }

    fn await_report(&mut self, jobs: &Jobs, wait: &Wait, monitor: &Monitor) -> Result<bool> {
        let Some(hooked) = &mut self.binding.turn else {
            // The wait was another conversation's.
            self.journal.report([Command::end_wait()])?;
            return Ok(false);
        };
        hooked.awaits_report = true;
        let workspace = self.lifecycle.fingerprint();
        hooked.workspace = workspace;
        let offset = hooked.transcript_offset;
        self.journal.report([self.keep_binding()])?;
        let is_coming = jobs.await_report(wait, offset, monitor)?;
        if is_coming {
            self.messages.push(format!("The Goal waits for {}.", jobs.reason));
        }
        Ok(is_coming)
    }

    fn take_over(&mut self) -> Result {
        // Another host has come and gone since any hooked turn, and this conversation has moved on.
        self.binding.turn = None;
        if self.goal.meter(Budget::Cost).ceiling().is_some() {
            self.messages.push(NO_COST.to_owned());
        }
        self.journal.report([
            self.keep_binding(),
            Command::attach(Host::Intermittent),
            Command::declare_agents([AgentTerms::new(HOOK_AGENT)]),
        ])
    }

    /// A turn that the user has voided since is only charged for.
    fn end_delivered_turn(&mut self, monitor: &Monitor, jobs: Option<&Jobs>) -> Result {
        let Some(hooked) = &mut self.binding.turn else { return Ok(()) };
        let permit = hooked.permit;
        let workspace = hooked.workspace;
        let mut open = self.lifecycle.begin_turn(self.journal, permit, workspace)?;
        let turn = review(self.request, hooked, self.journal, &mut open)?;
        if turn.usage.is_unknown() && !self.binding.warned_of_no_tokens {
            self.binding.warned_of_no_tokens = true;
            self.messages.push(NO_TOKENS.to_owned());
        }
        self.journal.report([Command::spend(permit, turn.usage), self.keep_binding()])?;
        self.journal.report([Command::spend_time(permit, turn.active_time)])?;

        if matches!(self.journal.state().task(), Some(Task::Turn(turn)) if turn.permit() == permit)
        {
            open.background = jobs.map(|jobs| (jobs.kind, jobs.reason.clone()));
            return self.lifecycle.end_turn(&monitor.job(permit), open, turn.closing);
        }
        self.lifecycle.abandon_turn(&monitor.job(permit))
    }

    fn deliver(
        &mut self,
        monitor: &Monitor,
        turn: &Turn,
        began: Instant,
    ) -> Result<Option<String>> {
        let permit = turn.permit();
        let is_first = self.binding.turn.is_none();
        let settings = &self.lifecycle.config.settings;
        let session = Session::default()
            .with_turn_cap(settings.max_session_turns())
            .with_hook_cap(settings.stop_hook_blocking_cap());
        if let Err(denied) = self.binding.admit(session, self.request.begins_a_chain()) {
            self.journal.report([Command::fail_turn(permit, Failure::Denied(denied))])?;
            self.messages.push(match denied {
                Denied::HookCap => {
                    format!("The setting {} allows more.", Key::StopHookBlockingCap.name())
                }
                _ => format!("The agent may stop because {denied}."),
            });
            return Ok(None);
        }
        // What a finished turn left unread belongs to the Goal; what came before the first does not.
        let (transcript_offset, subagents) = match self.binding.turn.take() {
            Some(last) => (last.transcript_offset, last.subagents),
            None => {
                let offset = end_of_transcript(self.request)?;
                let main = self.request.transcript_path.as_deref();
                (offset, Subagents::from_end(main, now()))
            }
        };
        let workspace = self.lifecycle.hand_over_workspace(&monitor.job(permit))?;
        self.binding.turn = Some(HookedTurn {
            permit,
            workspace,
            charged_until: now(),
            transcript_offset,
            subagents,
            awaits_report: false,
        });
        // Checks and waits are active time too, and only a permit can be charged with it.
        let checks_and_waits = Command::spend_time(permit, began.elapsed());
        self.journal.report([self.keep_binding(), checks_and_waits])?;
        if !self.journal.state().holds(permit) {
            return Ok(None);
        }

        let used = self.status().goal.as_ref().map(meters::line).unwrap_or_default();
        self.messages.insert(0, format!("Goal turn {}: {used}", turn.number()));
        let how_to_wait = format!(
            "If you must wait for a long job, start it in the background, run `{TURN}={permit} {}` \
             (such as 10m), and end your turn.",
            self.context.command("wait DURATION")
        );
        let addressee = Addressee {
            conversation: "hook".to_owned(),
            rules: Vec::new(),
            news: vec![how_to_wait],
        };
        let prompt = self.lifecycle.prompt(self.journal, turn, addressee);
        Ok(Some(prompt(if is_first { Knows::Nothing } else { Knows::EarlierTurns })))
    }

    /// Leaves the Goal to a later chain or to a runner, and says where it stands.
    fn let_go(&mut self) -> Result {
        let has_stopped = self.journal.state().goal().is_none_or(|goal| goal.stop().is_some());
        self.binding.turn = None;
        self.binding.hops = 0;
        if has_stopped {
            // As with a new runner, a resume begins a new session.
            self.binding.session_turns = 0;
        }
        self.journal.report([self.keep_binding()])?;
        let on_stop =
            if has_stopped { OnStop::claim(self.journal, &self.lifecycle.config)? } else { None };
        self.journal.store().detach()?;

        let status = self.status();
        let resume = self.context.command("resume --no-run");
        let resume = format!("{resume}, then send any message here");
        let next = summary::next_step_with_resume(self.context, &status, &resume);
        let summary = summary::status_leading_to(self.context, &status, next);
        if status.goal.is_some() {
            self.messages.insert(0, summary);
        }
        self.messages
            .extend(on_stop.into_iter().flat_map(|it| tell_stop(self.context, &status, it)));
        Ok(())
    }

    fn keep_binding(&self) -> Command {
        Command::set_fact(self.goal.id(), Fact::Hook(Some(self.binding.clone())))
    }

    fn status(&self) -> StatusView {
        StatusView::new(&self.journal.state(), now(), false)
    }
}
