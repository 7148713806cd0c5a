//! One Stop event: ends the turn that was delivered, does what follows, and delivers the next.

use std::path::PathBuf;
use std::thread;
use std::time::Instant;

use goal_core::admission::{Denied, Scope, SendKind, Session};
use goal_core::view::StatusView;
use goal_core::{Budget, Command, Failure, Goal, Host, Ledger, Task, Turn, TurnEnd};
use goal_settings::{Key, Layer};

use super::binding::{Binding, Delivery};
use super::protocol::{Reply, Request};
use super::review::{end_of_transcript, review};
use crate::context::{Context, Found, Target};
use crate::display::live::Live;
use crate::display::{meters, now, summary};
use crate::error::Result;
use crate::process::Cancel;
use crate::runner::{Finish, Journal, Monitor, OnStop, Shift, Signals, guidance};
use crate::turn_env::TURN;
use crate::verify::Bench;

const NO_TOKENS: &str = "The agent's transcript shows no token usage, so a token ceiling may never \
    stop this Goal; --max-turns always works.";
const NO_COST: &str = "A Stop hook cannot see cost, so the cost ceiling counts only the judge.";

pub fn run(target: Target, request: &Request) -> Result<Reply> {
    if request.hook_event_name.as_ref().is_some_and(|event| event != "Stop") {
        return Ok(Reply::default());
    }
    if let (None, Some(folder)) = (&target.directory, &request.cwd) {
        // If it is gone, the folder that the agent started the hook in is the next best.
        _ = std::env::set_current_dir(folder);
    }
    let context = Context::new(target)?;
    let Found { place, store: Some(mut store) } = context.find()? else {
        return Ok(Reply::default());
    };
    // Asked before the lease too, so that a bystander never gets in a runner's way.
    if concern(store.state().goal(), request)?.is_none() {
        return Ok(Reply::default());
    }
    match store.take_lease() {
        Err(goal_journal::Error::LeaseHeld) => return Ok(Reply::default()),
        taken => taken?,
    }
    let Some((goal, binding)) = concern(store.state().goal(), request)? else {
        return Ok(Reply::default());
    };

    let settings = context.settings(&place, Some(&goal), Layer::new())?;
    let agent = settings.agent();
    let bench = Bench::new(&context, &place, settings, agent)?;
    let (journal, signals, live) = (Journal::new(store), Signals::listen()?, Live::default());
    let (monitor, done) = (Monitor::new(&journal, &signals), Cancel::new());
    let mut call = Call {
        shift: Shift { context: &context, journal: &journal, monitor: &monitor, live: &live },
        request,
        bench,
        goal,
        binding,
        messages: Vec::new(),
    };
    let prompt = thread::scope(|scope| {
        let _finish = Finish(done.clone());
        thread::Builder::new().spawn_scoped(scope, || monitor.run(&done))?;
        call.answer()
    })?;
    signals.make_fatal();
    if prompt.is_none() {
        call.let_go()?;
    }
    call.messages.extend(live.take_notices());
    Ok(Reply { prompt, messages: call.messages })
}

/// The Goal and its binding, if this conversation has anything to do with it.
fn concern(goal: Option<&Goal>, request: &Request) -> Result<Option<(Goal, Binding)>> {
    let Some(goal) = goal else { return Ok(None) };
    let binding = Binding::of(goal, &request.session_id)?;
    let binding = binding.filter(|binding| goal.stop().is_none() || binding.delivery.is_some());
    Ok(binding.map(|binding| (goal.clone(), binding)))
}

struct Call<'a> {
    shift: Shift<'a>,
    request: &'a Request,
    bench: Bench,
    /// As it was when the call began.
    goal: Goal,
    binding: Binding,
    messages: Vec<String>,
}

impl Call<'_> {
    /// The next prompt, if the agent is to go on.
    fn answer(&mut self) -> Result<Option<String>> {
        let began = Instant::now();
        self.bench.fingerprinter.load(self.cache_file());
        if self.shift.journal.state().host() != Some(Host::Intermittent) {
            self.take_over()?;
        }
        OnStop::arm(self.shift.journal, &self.bench.settings)?;
        self.end_delivered_turn()?;
        loop {
            self.shift.monitor.heed_signals()?;
            self.shift.journal.check()?;
            let state = self.shift.journal.state();
            // A Goal that has replaced this one meanwhile has its own options and binding.
            let is_same = state.goal().is_some_and(|goal| goal.id() == self.goal.id());
            match state.task().filter(|_| is_same) {
                None => return Ok(None),
                Some(Task::Turn(turn)) => return self.deliver(&turn, began),
                Some(task) => self.shift.between_turns(&mut self.bench, task)?,
            }
        }
    }

    fn take_over(&mut self) -> Result {
        // Another host has come and gone since any delivery, and this conversation has moved on.
        self.binding.delivery = None;
        if self.goal.meter(Budget::Cost).ceiling().is_some() {
            self.messages.push(NO_COST.to_owned());
        }
        self.shift
            .journal
            .report([self.binding.keep(&self.goal)?, Command::attach(Host::Intermittent)])
    }

    /// A turn that the user has voided since is only charged for.
    fn end_delivered_turn(&mut self) -> Result {
        let Some(delivery) = &mut self.binding.delivery else { return Ok(()) };
        let permit = delivery.permit;
        let mut ledger = Ledger::recall(self.shift.journal.read_back())?;
        ledger.begin_turn(permit, delivery.workspace);
        let turn = review(self.request, delivery, self.shift.journal, &mut ledger)?;
        if turn.usage.is_unknown()
            && !std::mem::replace(&mut self.binding.warned_of_no_tokens, true)
        {
            self.messages.push(NO_TOKENS.to_owned());
        }
        self.shift
            .journal
            .report([Command::spend(permit, turn.usage), self.binding.keep(&self.goal)?])?;
        self.shift.journal.report([Command::spend_time(permit, turn.active_time)])?;

        if matches!(self.shift.journal.state().task(), Some(Task::Turn(turn)) if turn.permit() == permit)
        {
            let job = self.shift.job(permit);
            let progress = ledger.end_turn(self.bench.fingerprint_or_explain(&job));
            self.bench.finish_turn(&job, TurnEnd::new(turn.closing, progress))?;
        }
        Ok(())
    }

    fn deliver(&mut self, turn: &Turn, began: Instant) -> Result<Option<String>> {
        let permit = turn.permit();
        let is_first = self.binding.delivery.is_none();
        if let Err(denied) = self.admit() {
            self.shift.journal.report([Command::fail_turn(permit, Failure::Denied(denied))])?;
            self.messages.push(match denied {
                Denied::HookCap => {
                    format!("The setting {} allows more.", Key::StopHookBlockingCap.name())
                }
                _ => format!("The agent may stop because {denied}."),
            });
            return Ok(None);
        }
        // What a finished turn left unread belongs to the Goal; what came before the first does not.
        let read_so_far = self.binding.delivery.as_ref().map(|last| last.transcript_offset);
        let transcript_offset = read_so_far.map_or_else(|| end_of_transcript(self.request), Ok)?;
        self.binding.delivery = Some(Delivery {
            permit,
            workspace: self.bench.fingerprint(),
            charged_until: now(),
            transcript_offset,
        });
        // A cache that cannot be saved only costs time.
        _ = self.bench.fingerprinter.save(self.cache_file());
        // Checks and waits are active time too, and only a permit can be charged with it.
        let checks_and_waits = Command::spend_time(permit, began.elapsed());
        self.shift.journal.report([self.binding.keep(&self.goal)?, checks_and_waits])?;
        if !self.shift.journal.state().holds(permit) {
            return Ok(None);
        }

        let used = self.status().goal.as_ref().map(meters::line).unwrap_or_default();
        self.messages.insert(0, format!("Goal turn {}: {used}", turn.number()));
        let mut paragraphs = guidance(&self.bench.settings);
        paragraphs.push(format!(
            "If you must wait for a long job, start it in the background, run `{TURN}={permit} {}` \
             (such as 10m), and end your turn.",
            self.shift.context.command("wait DURATION")
        ));
        let paragraphs = paragraphs.join("\n\n");
        let prompt = turn.prompt().with_guidance(&paragraphs);
        Ok(Some(if is_first { prompt.for_new_conversation() } else { prompt }.to_string()))
    }

    fn admit(&mut self) -> Result<(), Denied> {
        let Binding { hops, session_turns, .. } = &mut self.binding;
        let mut session = Session::default()
            .with_turn_cap(self.bench.settings.max_session_turns())
            .with_hook_cap(self.bench.settings.stop_hook_blocking_cap())
            .with_turns(*session_turns);
        if *hops == 0 || self.request.begins_a_chain() {
            *hops = 0;
            session.admit(SendKind::UserPrompt, Scope::default())?;
        }
        session.admit(SendKind::StopHookHop, Scope::default().after_hops(*hops))?;
        (*hops, *session_turns) = (*hops + 1, session.turns());
        Ok(())
    }

    /// Leaves the Goal to a later chain or to a runner, and says where it stands.
    fn let_go(&mut self) -> Result {
        let has_stopped =
            self.shift.journal.state().goal().is_none_or(|goal| goal.stop().is_some());
        (self.binding.delivery, self.binding.hops) = (None, 0);
        if has_stopped {
            // As with a new runner, a resume begins a new session.
            self.binding.session_turns = 0;
        }
        self.shift.journal.report([self.binding.keep(&self.goal)?])?;
        let Bench { place, settings, .. } = &self.bench;
        let on_stop =
            if has_stopped { OnStop::claim(self.shift.journal, place, settings)? } else { None };
        self.shift.journal.store().detach()?;

        let status = self.status();
        let resume = self.shift.context.command("resume");
        let summary = summary::status(self.shift.context, &status);
        let summary = match summary.strip_suffix(&resume) {
            Some(rest) => format!("{rest}{resume} --no-run, then send any message here"),
            None => summary,
        };
        self.messages.splice(0..0, status.goal.is_some().then_some(summary));
        if let Some(on_stop) = on_stop {
            on_stop.run(self.shift.context, &status);
        }
        Ok(())
    }

    fn status(&self) -> StatusView {
        StatusView::new(&self.shift.journal.state(), now(), false)
    }

    fn cache_file(&self) -> PathBuf {
        self.bench.place.journal.with_file_name("fingerprints")
    }
}
