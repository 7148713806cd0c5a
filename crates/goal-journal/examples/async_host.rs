//! An async host. It keeps the runtime free while a commit syncs, sends heartbeats during a turn,
//! and drops the model's future when another process changes the Goal. The model is scripted.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use goal_core::{
    Assurance, Command, Host, NewGoal, Permit, Progress, Refusal, State, Task, TurnEnd, Verdict,
};
use goal_journal::{Error, Store, new_goal_id};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const POLL: Duration = Duration::from_millis(50);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let state = run(&folder.path().join("goal.journal")).await?;
    println!("{}", state.goal().and_then(|goal| goal.stop()).map_or("", |stop| stop.reason()));
    Ok(())
}

/// Drives the journal's Goal until it stops.
pub async fn run(path: &Path) -> Result<State> {
    let journal = Journal(Arc::new(Mutex::new(Store::open(path)?)));
    journal
        .call(|store| {
            if store.state().goal().is_none() {
                store.dispatch(Command::create(NewGoal::new(new_goal_id()?, "Say hello")))?;
            }
            store.attach(Host::Heartbeating)
        })
        .await?;

    while let Some(task) = journal.catch_up().await?.task() {
        match task {
            Task::Turn(turn) => tokio::select! {
                reply = scripted_model(turn.prompt().to_string()) => {
                    let end = TurnEnd::new(reply, Progress::unmeasured());
                    journal.report(Command::finish_turn(turn.permit(), end)).await?;
                }
                voided = journal.until_void(turn.permit()) => voided?,
            },
            Task::Verify(claim) => {
                let verdict = Verdict::accept(Assurance::Unverified, "");
                journal.report(Command::give_verdict(claim.permit(), verdict)).await?;
            }
            _ => tokio::time::sleep(POLL).await,
        }
    }
    journal.call(Store::detach).await?;
    journal.catch_up().await
}

struct Journal(Arc<Mutex<Store>>);

impl Journal {
    /// A store blocks, so it is used on a thread that may. A commit that has begun runs to its end
    /// even if this future is dropped.
    async fn call<T: Send + 'static>(
        &self,
        action: impl FnOnce(&mut Store) -> std::result::Result<T, Error> + Send + 'static,
    ) -> Result<T> {
        let store = Arc::clone(&self.0);
        let work = move || action(&mut store.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(tokio::task::spawn_blocking(work).await??)
    }

    /// The user may void a permit at any moment, so a stale one is no error.
    async fn report(&self, command: Command) -> Result<()> {
        self.call(|store| match store.dispatch(command) {
            Ok(_) | Err(Error::Refused(Refusal::StalePermit)) => Ok(()),
            Err(error) => Err(error),
        })
        .await
    }

    /// Reads what others have committed, and ticks if that is due.
    async fn catch_up(&self) -> Result<State> {
        self.call(|store| {
            store.refresh()?;
            if store.state().next_tick(SystemTime::now().into()) == Some(Duration::ZERO) {
                store.dispatch(Command::tick())?;
            }
            Ok(store.state().clone())
        })
        .await
    }

    async fn until_void(&self, permit: Permit) -> Result<()> {
        while self.catch_up().await?.holds(permit) {
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }
}

/// Answers at once if it is to say hello, and otherwise never.
async fn scripted_model(prompt: String) -> &'static str {
    if !prompt.contains("Say hello") {
        std::future::pending::<()>().await;
    }
    "Hello.\nGOAL COMPLETE: I said it"
}
