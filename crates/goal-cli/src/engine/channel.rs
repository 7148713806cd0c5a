//! The one way in from a turn. A confined child cannot reach the journal, so the runner listens on
//! a socket, and does there what a [`Request`] can say and nothing else.

use std::path::{Path, PathBuf};
use std::time::Duration;

use goal_core::view::StatusView;
use goal_core::{BlockerKind, Command, Goal, Permit, Proposal, Refusal, Tokens, Usage};
use goal_journal::Store;
use goal_settings::{Key, ModelProposed};
use serde::{Deserialize, Serialize};

use super::ticket::{TURN, Ticket};
use crate::error::{Error, Kind, Result};
use crate::process::clock::now;
use crate::sandbox::serving::Serving;

/// Names the socket.
pub const CHANNEL: &str = "GOAL_CHANNEL";

/// All that an agent may ask of its Goal.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Status,
    /// With no `blocker`, it claims that the Goal is complete.
    Propose {
        blocker: Option<BlockerKind>,
        reason: String,
    },
    Wait {
        duration: Duration,
        reason: Option<String>,
    },
    Report {
        tokens: Option<u64>,
        cost_micros: Option<u64>,
        progress: Option<u64>,
    },
    Suggest {
        objective: String,
    },
}

#[derive(Serialize, Deserialize)]
struct Call {
    ticket: Option<String>,
    request: Request,
}

#[derive(Serialize, Deserialize)]
enum Reply {
    /// With the status from after the request.
    Done(Box<StatusView>),
    Failed {
        kind: Kind,
        cause: String,
        hint: Option<String>,
    },
}

impl Request {
    /// Does it for the holder of `ticket`. `offers` matters only to a suggestion.
    pub fn carry_out(
        self,
        store: &mut Store,
        ticket: Option<Ticket>,
        offers: ModelProposed,
    ) -> Result<StatusView> {
        let permit = ticket.map(|ticket| ticket.resolve(store.state().goal()));
        let in_turn = || permit.ok_or_else(outside_any_turn);
        match self {
            Self::Status => {}
            Self::Propose { blocker, reason } => {
                let proposal = match blocker {
                    Some(kind) => Proposal::blocked(kind, &reason)?,
                    None => Proposal::complete(&reason)?,
                };
                store.dispatch(Command::propose(in_turn()?, proposal))?;
            }
            Self::Wait { duration, reason } => {
                store.dispatch(Command::request_wait(in_turn()?, duration, reason.as_deref()))?;
            }
            Self::Report { tokens, cost_micros, progress } => {
                let usage = tokens.map(Tokens::from_total).map(Usage::from).unwrap_or_default();
                let usage = cost_micros.map_or(usage, |micros| usage.with_cost_micros(micros));
                report(store, in_turn()?, usage, progress)?;
            }
            Self::Suggest { objective } => {
                require_offers_enabled(offers)?;
                if permit.is_some_and(|permit| !store.state().holds(permit)) {
                    return Err(Refusal::StalePermit.into());
                }
                store.dispatch(Command::suggest(objective))?;
            }
        }
        Ok(StatusView::new(store.state(), now(), store.is_attached()))
    }
}

pub fn outside_any_turn() -> Error {
    Error::refused(format!("this is for an agent inside a turn, and {TURN} is not set"))
        .hint("to steer a Goal yourself, use `goal say`, `goal pause` or `goal clear`")
}

pub fn require_offers_enabled(offers: ModelProposed) -> Result {
    if offers == ModelProposed::Disabled {
        let key = Key::ModelProposed.name();
        return Err(Error::refused(format!("Goals suggested by an agent are turned off by {key}")));
    }
    Ok(())
}

fn report(store: &mut Store, permit: Permit, usage: Usage, progress: Option<u64>) -> Result {
    let state = store.state();
    // What a cancelled turn spent still counts, but a turn that finished has had its say.
    if !state.holds(permit) && !state.goal().is_some_and(|goal: &Goal| goal.just_cancelled(permit))
    {
        return Err(Refusal::StalePermit.into());
    }
    // Apart, so that a refusal of the progress does not lose the spend.
    store.dispatch(Command::spend(permit, usage))?;
    store.dispatch_all(progress.map(|count| Command::report_progress(permit, count)))?;
    Ok(())
}

/// The socket of the runner whose sandbox this process is in, if it is in one.
pub fn socket_of_runner() -> Option<PathBuf> {
    std::env::var_os(CHANNEL).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// Answers at `socket` from `store`, for as long as the value lives.
#[cfg(unix)]
pub fn open(socket: &Path, mut store: Store, offers: ModelProposed) -> Result<Serving> {
    use std::io::{Read, Write};
    use std::os::unix::net::UnixListener;

    /// JSON may spell a character with six bytes.
    const MAX_CALL_BYTES: u64 = 6 * goal_core::limits::MAX_OBJECTIVE_BYTES as u64 + 1024;
    /// A caller that says nothing holds up the others for this long.
    const PATIENCE: Duration = Duration::from_secs(5);

    let mut answer = move |call: &[u8]| {
        let Call { ticket, request } = serde_json::from_slice(call)
            .map_err(|error| Error::usage(format!("the runner takes no such request: {error}")))?;
        let ticket = ticket.as_deref().map(Ticket::parse).transpose()?;
        store.refresh()?;
        request.carry_out(&mut store, ticket, offers)
    };
    let listener = UnixListener::bind(socket).map_err(Error::io("listen at", socket))?;
    let accept = move |listener: &UnixListener| {
        let (mut caller, _) = listener.accept()?;
        caller.set_read_timeout(Some(PATIENCE))?;
        caller.set_write_timeout(Some(PATIENCE))?;
        let mut call = Vec::new();
        (&caller).take(MAX_CALL_BYTES).read_to_end(&mut call)?;
        let reply = match answer(&call) {
            Ok(status) => Reply::Done(status.into()),
            Err(Error { kind, cause, hint }) => Reply::Failed { kind, cause, hint },
        };
        caller.write_all(&serde_json::to_vec(&reply)?)
    };
    Ok(crate::sandbox::serving::serve(listener, accept)?)
}

/// Has the runner at `socket` carry out `request` for this process.
#[cfg(unix)]
pub fn ask(socket: &Path, request: Request) -> Result<StatusView> {
    use std::io::{self, Write};
    use std::os::unix::net::UnixStream;

    let call = Call { ticket: Ticket::from_env()?.map(|ticket| ticket.to_string()), request };
    let exchange = || -> io::Result<Reply> {
        let mut runner = UnixStream::connect(socket)?;
        runner.write_all(&serde_json::to_vec(&call)?)?;
        runner.shutdown(std::net::Shutdown::Write)?;
        Ok(serde_json::from_reader(io::BufReader::new(runner))?)
    };
    match exchange().map_err(Error::io("reach the runner at", socket))? {
        Reply::Done(status) => Ok(*status),
        Reply::Failed { kind, cause, hint } => Err(Error { kind, cause, hint }),
    }
}

/// Only a sandbox needs a channel, and there is none here.
#[cfg(not(unix))]
pub fn open(_: &Path, _: Store, _: ModelProposed) -> Result<Serving> {
    Err(std::io::Error::from(std::io::ErrorKind::Unsupported).into())
}

#[cfg(not(unix))]
pub fn ask(_: &Path, _: Request) -> Result<StatusView> {
    Err(std::io::Error::from(std::io::ErrorKind::Unsupported).into())
}
