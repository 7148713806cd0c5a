//! A checkout's way to a fleet: its server, its remote and its queue.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::error::Result;
use crate::fleet::names::{PLANS, PlanId, version};
use crate::fleet::record;
use crate::fleet::remote::Remote;
use crate::fleet::server::Server;
use crate::home::Name;
use crate::ops::context::Context;
use crate::ops::target::Fleet;

pub struct Link {
    /// Its commands carry the fleet's flags.
    pub context: Context,
    pub workspace: PathBuf,
    pub(super) fleet: Fleet,
    pub(super) server: Server,
    pub(super) remote: Remote,
}

impl Link {
    pub fn open(context: &Context, fleet: Fleet) -> Result<Self> {
        let workspace = context.here()?.workspace;
        context.repository().head()?;
        let remote = Remote::named(&workspace, &fleet.remote)?;
        let server = Server::connect(format!("goal {}", version()))?;
        Ok(Self { context: context.on(fleet.clone()), workspace, fleet, server, remote })
    }

    pub(super) fn plan(&self, name: &Name) -> PlanId {
        PlanId { repository: self.remote.address.clone(), name: name.as_str().into() }
    }

    /// The names of the plans that have been sent to the repository, the latest first.
    pub fn plans(&self) -> Result<Vec<Name>> {
        let mut found = Vec::new();
        for (reference, commit) in
            self.remote.list(&[format!("{PLANS}/*/record"), format!("{PLANS}/*/sent/*")])?
        {
            let name = reference
                .strip_prefix(PLANS)
                .and_then(|it| it.split('/').nth(1)?.parse::<Name>().ok());
            found.extend(name.map(|name| (name, commit)));
        }
        let mut dated = Vec::new();
        for (name, commit) in &found {
            let mut order = (false, 0);
            if found.len() > 1 {
                self.remote.obtain(commit)?;
                order = (
                    self.server.running(&self.plan(name))?.is_some(),
                    record::written_at(&self.remote, commit)?,
                );
            }
            dated.push((order, name.clone()));
        }
        dated.sort();
        let mut seen = BTreeSet::new();
        Ok(dated
            .into_iter()
            .rev()
            .map(|(_, name)| name)
            .filter(|name| seen.insert(name.clone()))
            .collect())
    }

    /// What is amiss with the workers on the queue.
    pub fn warnings(&self) -> Result<Vec<String>> {
        let queue = &self.fleet.queue;
        let own = version();
        let address = &self.remote.address;
        let (same, others): (Vec<_>, Vec<_>) =
            self.server.workers(queue)?.into_iter().partition(|it| it.version == own);
        let mut warnings: Vec<String> = others
            .iter()
            .map(|worker| {
                format!(
                    "the worker {} has goal {} and this is {own}, so it takes no part",
                    worker.name, worker.version
                )
            })
            .collect();
        let start = format!("the plan waits for `goal worker --queue {queue} --repository URL`");
        if same.is_empty() {
            warnings.push(format!(
                "the queue {queue} has no worker{}; {start}",
                if others.is_empty() { "" } else { " of this version" }
            ));
        } else if same.iter().all(|it| !it.repositories.contains(&address.digest())) {
            warnings.push(format!("no worker on the queue {queue} serves {address}; {start}"));
        }
        Ok(warnings)
    }
}
