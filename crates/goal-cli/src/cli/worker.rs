//! `goal worker`: lends this machine to the plans of a queue.

use clap::builder::RangedU64ValueParser;

use super::exit::Exit;
use super::options::Flags;
use super::plan::{MAX_JOBS, require_feature};
use crate::error::Result;
use crate::home::Name;
use crate::ops::context::Context;

#[derive(Debug, clap::Args)]
pub struct Worker {
    /// The queue that plans are sent to
    #[arg(long, value_name = "NAME")]
    queue: Name,
    /// A repository whose plans it takes; repeat it for more
    #[arg(long, value_name = "URL", required = true)]
    repository: Vec<String>,
    /// Run up to N tasks at once
    #[arg(short, long, value_name = "N", default_value = "1", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_JOBS))]
    jobs: usize,
    #[command(flatten)]
    flags: Flags,
}

impl Worker {
    pub fn run(self, context: &Context) -> Result<Exit> {
        require_feature()?;
        #[cfg(feature = "fleet")]
        self.serve(context)?;
        #[cfg(not(feature = "fleet"))]
        let _ = context;
        Ok(Exit::Success)
    }

    #[cfg(feature = "fleet")]
    fn serve(self, context: &Context) -> Result {
        use super::awake::Awake;
        use super::command_line::{blank_hidden_checks, blank_values_of};
        use crate::error::OrLog;
        use crate::fleet::worker::{self, Terms};
        use crate::ui::plan::WorkerLog;
        use crate::ui::signals;

        let shutdown = signals::listen()?;
        let copies = context.home.clones();
        let settings = crate::ops::plan::defaults(context, &copies, None, &self.flags.layer()?)?;
        if settings.agent().is_none() {
            crate::ops::configure::naming_agent_on_path(&goal_settings::Layer::new())?;
        }
        blank_hidden_checks().or_log("hide the hidden checks from `ps`");
        if self.repository.iter().any(|url| url.starts_with("http") && url.contains('@')) {
            blank_values_of("repository").or_log("hide a password from `ps`");
        }
        let _awake = Awake::keep(&settings);
        let name = Some(context.name()).filter(|name| !name.is_default());
        let terms = Terms {
            name,
            queue: self.queue,
            repositories: self.repository,
            jobs: self.jobs,
            settings,
        };
        let context = context.named(None);
        worker::serve(&context, terms, std::sync::Arc::new(WorkerLog(context.clone())), &shutdown)
    }
}
