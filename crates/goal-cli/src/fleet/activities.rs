//! The activities. Each gives its work to a thread, and shows the server meanwhile that it is alive.

use std::sync::Arc;
use std::time::Duration;

use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

use super::protocol::{Attempt, Ending, Load, Loaded, Save, Saved, Tried};
use crate::process::Cancel;

const HEARTBEAT: Duration = Duration::from_secs(1);

/// What a worker does for workflows.
pub trait Services: Send + Sync + 'static {
    fn load(&self, load: &Load) -> Tried<Loaded>;

    fn save(&self, save: &Save) -> Tried<Saved>;

    /// `dismissed` fires if the server no longer wants the attempt.
    fn attempt(&self, attempt: &Attempt, dismissed: &Cancel) -> Ending;
}

pub struct Activities(pub Arc<dyn Services>);

#[activities]
impl Activities {
    #[activity(name = "load")]
    pub async fn load(
        self: Arc<Self>,
        context: ActivityContext,
        load: Load,
    ) -> Result<Tried<Loaded>, ActivityError> {
        on_thread(&context, move |_| self.0.load(&load)).await
    }

    #[activity(name = "save")]
    pub async fn save(
        self: Arc<Self>,
        context: ActivityContext,
        save: Save,
    ) -> Result<Tried<Saved>, ActivityError> {
        on_thread(&context, move |_| self.0.save(&save)).await
    }

    #[activity(name = "task")]
    pub async fn task(
        self: Arc<Self>,
        context: ActivityContext,
        attempt: Attempt,
    ) -> Result<Ending, ActivityError> {
        on_thread(&context, move |dismissed| self.0.attempt(&attempt, dismissed)).await
    }
}

async fn on_thread<T: Send + 'static>(
    context: &ActivityContext,
    work: impl FnOnce(&Cancel) -> T + Send + 'static,
) -> Result<T, ActivityError> {
    let dismissed = Cancel::new();
    let for_thread = dismissed.clone();
    let mut thread = tokio::task::spawn_blocking(move || work(&for_thread));
    loop {
        if let Ok(outcome) = tokio::time::timeout(HEARTBEAT, &mut thread).await {
            return Ok(outcome?);
        }
        if context.is_cancelled() {
            dismissed.cancel();
        }
        context.record_heartbeat(()).await?;
    }
}
