//! The agent that a runner drives, and each turn of it from the prompt to its ending.

use std::sync::Arc;
use std::thread;

use goal_core::{Budget, Command, Failure, Goal, Permit, Task, Turn};
use goal_settings::AgentChoice;
use parking_lot::Mutex;

use super::agents::{Available, Recipe, conversation_key};
use super::board::{Board, Posting};
use super::journal::Journal;
use super::lifecycle::Lifecycle;
use super::listener::{HeardTurn, Listener};
use super::monitor::Monitor;
use super::prompts::Addressee;
use super::steering::Steering;
use super::ticket::Ticket;
use crate::agent::control::Control;
use crate::agent::driver::{Abilities, Conversation, Driver, Ending, TurnInput};
use crate::bounds::Role;
use crate::error::Result;
use crate::process::Cancel;
use crate::process::clock::now;
use crate::secrets::Secrets;

const PROPOSE_BY_COMMAND: &str = "In place of a last line that proposes, you may run `goal propose complete \
    --reason TEXT` or `goal propose blocked --kind KIND --reason TEXT`.";
const PROPOSE_BY_TOOL: &str =
    "In place of a last line that proposes, you may call the goal_propose tool.";
const WAIT_BY_COMMAND: &str = "If you must wait for a long job, start it in the background, run \
    `goal wait DURATION` (such as 10m), and end your turn.";
const WAIT_BY_TOOL: &str = "If you must wait for a long job, start it in the background, call the \
    goal_wait tool, and end your turn.";

/// The turns that one process of the agent has served.
#[derive(Clone, Copy)]
struct Service {
    /// The process's first turn, which its ticket names.
    first: Permit,
    last: Permit,
    /// The last was interrupted or met a passing fault, which is no reason to end the process.
    outlives_turn: bool,
}

pub struct Worker {
    /// `None` for a host's own agent.
    pub recipe: Option<Recipe>,
    driver: Box<dyn Driver>,
    service: Option<Service>,
    secrets: Arc<Secrets>,
}

impl Worker {
    pub fn new(recipe: Option<Recipe>, driver: Box<dyn Driver>, lifecycle: &Lifecycle) -> Self {
        Self { recipe, driver, service: None, secrets: Arc::clone(&lifecycle.config.secrets) }
    }

    pub fn abilities(&self) -> Abilities {
        self.driver.abilities()
    }

    fn is_command(&self) -> bool {
        matches!(self.recipe, Some(Recipe { choice: AgentChoice::Exec(_), .. }))
    }

    /// Ends the agent and every command that it left running.
    pub fn end_agent(&mut self, lifecycle: &Lifecycle) {
        lifecycle.confinement.bounds.end_all();
        self.service = None;
    }

    /// `agents` are all that were declared, with the place of this one.
    pub fn run_turn(
        &mut self,
        lifecycle: &mut Lifecycle,
        monitor: &Monitor,
        (goal, turn): (&Goal, &Turn),
        agents: (&mut [Available], usize),
    ) -> Result {
        let job = monitor.job(turn.permit());
        let overseer = job.journal.overseer();
        let agent = goal.agent().unwrap_or_default();
        if let Some(end) = overseer.and_then(|it| it.before_turn(goal, job.permit)) {
            return job.journal.report([end]);
        }
        let ticket = self.ticket(monitor, goal, job.permit)?;
        let mut input = self.input((lifecycle, monitor.journal), goal, turn, ticket);
        input.cost_limit =
            input.cost_limit.into_iter().chain(overseer.and_then(|it| it.cost_limit())).min();
        let workspace = lifecycle.hand_over_workspace(&job)?;
        let open = lifecycle.begin_turn(job.journal, job.permit, workspace)?;
        let steering = Arc::new(Steering::new(job.permit, Control::cancelled_by(&job.cancel)));
        let settings = &lifecycle.config.settings;
        let role = self.recipe.as_ref().map_or(Role::Check, |recipe| Role::Agent(&recipe.choice));
        let supervisor = lifecycle.confinement.bounds.supervisor(role);
        let folder = lifecycle.config.folder.clone();
        let look_for_denials = |output: &str| supervisor.look_for_denials(&folder, output);
        let listener = self.listener(monitor, job.permit, job.cancel.clone());
        *listener.turn.lock() = Some(HeardTurn {
            open,
            kind: turn.kind(),
            steering: Arc::clone(&steering),
            settings,
            agents,
            model_calls: 0,
            look_for_denials: &look_for_denials,
            board: lifecycle.board.clone(),
            running_tools: Vec::new(),
        });
        monitor.watch_turn(settings, Arc::clone(&steering));
        let posted = self.post_command(&lifecycle.board);
        let ending = self.driver.run_turn(&input, &listener, &steering.control);
        drop(posted);
        let timed_out = monitor.end_turn_watch();
        job.journal.check()?;

        let is_cut = matches!(job.journal.state().task(), Some(Task::Turn(now)) if now.is_cut());
        if let (Ending::Interrupted, Some(service)) = (&ending, &mut self.service) {
            service.outlives_turn = true;
        }
        // A driver that was given a limit on cost interrupts its agent there.
        let ending = match ending {
            Ending::Interrupted if is_cut || input.cost_limit.is_some() => {
                Ending::Finished { closing: String::new() }
            }
            other => other,
        };
        let open = listener.turn.into_inner().map(|turn| turn.open);
        let failure = match (timed_out, ending, open) {
            (Some(why), ..) => Some(Failure::Timeout(why)),
            (None, Ending::Finished { closing }, Some(open)) => {
                return self.watching(monitor, || lifecycle.end_turn(&job, open, closing));
            }
            (None, Ending::Cancelled, _) if job.cancel.is_cancelled() => None,
            (None, ending, _) => Some(failure_of(ending)),
        };
        // A signal sent to every process at once also kills the agent, which is then not to blame.
        monitor.heed_shutdown()?;
        // Background jobs are the agent's work in progress, and outlast a passing fault.
        match (&failure, &mut self.service) {
            (Some(Failure::Passing(_) | Failure::PassingUntil(..)), Some(service)) => {
                service.outlives_turn = true;
            }
            _ => self.end_agent(lifecycle),
        }
        if let Some(overseer) = overseer
            && let Some(failure) = &failure
        {
            overseer.turn_failed(agent, failure)?;
        }
        lifecycle.abandon_turn(&job)?;
        job.journal.report(failure.map(|failure| Command::fail_turn(job.permit, failure)))
    }

    /// Does `work` while another thread reads the agent, and charges what it spends meanwhile.
    pub fn watching(&mut self, monitor: &Monitor, work: impl FnOnce() -> Result) -> Result {
        if self.is_command() {
            return work();
        }
        let Some(service) = self.service else { return work() };
        let over = Cancel::new();
        let listener = self.listener(monitor, service.last, over.clone());
        thread::scope(|scope| {
            let _finished = over.on_drop();
            let watch = || self.driver.watch_between_turns(&listener, &over);
            thread::Builder::new().spawn_scoped(scope, watch)?;
            work()
        })
    }

    /// Charges what the agent is slow to record, before it is ended.
    pub fn settle(&mut self, monitor: &Monitor) {
        if let Some(service) = self.service {
            self.driver.settle(&self.listener(monitor, service.last, Cancel::new()));
        }
    }

    /// The ticket of the process that serves this turn. A new ticket makes a new process.
    fn ticket(&mut self, monitor: &Monitor, goal: &Goal, permit: Permit) -> Result<Ticket> {
        let first = match self.service {
            Some(Service { first, last, .. }) if goal.permit_since(last).is_some() => first,
            Some(Service { first, last, outlives_turn: true })
                if goal.just_cancelled(last) && last.goal() == permit.goal() =>
            {
                monitor.journal.report([Ticket::renew(first, permit)])?;
                first
            }
            _ => permit,
        };
        self.service = Some(Service { first, last: permit, outlives_turn: false });
        Ok(Ticket::Onward(first))
    }

    fn input(
        &self,
        (lifecycle, journal): (&Lifecycle, &Journal),
        goal: &Goal,
        turn: &Turn,
        ticket: Ticket,
    ) -> TurnInput {
        let has_tools = lifecycle.config.goal_program.is_some() && self.recipe.is_some();
        let rules = Vec::from_iter(has_tools.then(|| self.how_to_act(goal)));
        let addressee =
            Addressee { conversation: self.conversation_key(), rules, news: Vec::new() };
        let settings = &lifecycle.config.settings;
        let is_out_of_date = turn.follows_other_agent() && !settings.fallbacks().is_empty();
        let starts_anew = settings.fresh() || is_out_of_date;
        let conversation =
            if starts_anew { None } else { goal.conversation(&self.conversation_key()) };
        TurnInput {
            prompt: lifecycle.prompt(journal, turn, addressee),
            conversation: conversation.map(|kept| Conversation(kept.to_owned())),
            turn_env: lifecycle.environment.for_turn(turn),
            session_env: lifecycle.environment.with_ticket(ticket),
            cost_limit: turn.allowance(Budget::Cost),
        }
    }

    fn how_to_act(&self, goal: &Goal) -> String {
        let (wait, propose) = if self.is_command() {
            (WAIT_BY_COMMAND, PROPOSE_BY_COMMAND)
        } else {
            (WAIT_BY_TOOL, PROPOSE_BY_TOOL)
        };
        // A score ends its Goal by itself.
        if goal.aim().is_some() { wait.to_owned() } else { format!("{propose}\n\n{wait}") }
    }

    /// Of a bare command, nothing more is known than that it runs.
    fn post_command(&self, board: &Board) -> Option<Posting> {
        match &self.recipe.as_ref()?.choice {
            AgentChoice::Exec(command) => Some(board.post(&format!("the agent: {command}"))),
            _ => None,
        }
    }

    fn listener<'a>(
        &self,
        monitor: &'a Monitor<'a>,
        permit: Permit,
        cancel: Cancel,
    ) -> Listener<'a> {
        let conversation_key = self.conversation_key();
        let secrets = Arc::clone(&self.secrets);
        Listener { monitor, permit, cancel, conversation_key, secrets, turn: Mutex::new(None) }
    }

    fn conversation_key(&self) -> String {
        conversation_key(self.recipe.as_ref())
    }
}

fn failure_of(ending: Ending) -> Failure {
    match ending {
        Ending::Finished { .. } | Ending::Cancelled | Ending::Interrupted => {
            Failure::Agent("the agent cancelled its own turn".into())
        }
        Ending::Failed { message } => Failure::Agent(message),
        Ending::ProviderRefused { message } => Failure::Provider(message),
        Ending::OutOfQuota { message } => Failure::OutOfQuota(message),
        Ending::PassingFault { message, retry } => match retry {
            None => Failure::Passing(message),
            Some(retry) => Failure::PassingUntil(message, retry.moment(now())),
        },
    }
}
