//! Begins a run of a plan on a fleet.

use std::path::Path;

use goal_core::plan::{Command, Plan, Scope, Terms, Wish};
use goal_settings::plan::{of_any_worker, to_send};

use super::link::Link;
use super::mirror::{Mirror, sealed_outcome};
use crate::error::{Error, OrLog, Result};
use crate::fleet::protocol::{Attempts, Load, Opening, Run, Start};
use crate::fleet::record::{self, Papers};
use crate::fleet::remote::Update;
use crate::fleet::seal::Seal;
use crate::fleet::sent_plan;
use crate::home::Name;
use crate::ops::plan::{self, Options, Request, branch};
use crate::plan::file;
use crate::process::clock::now;

/// A plan that is ready to be sent.
pub struct Sending {
    pub request: Request,
    /// The sender's own, such as its `--notify`.
    pub settings: goal_settings::Settings,
    text: String,
    wish: Option<Wish>,
}

impl Link {
    /// The plan of `file`, which may never have been sent.
    pub fn mirror_of(&self, file: &Path) -> Result<Mirror<'_>> {
        let name_of = |mirror: &Mirror| {
            plan::place_of_file(&mirror.context.home, &self.workspace, file).map(|it| it.name)
        };
        let mirror = Mirror::of(self, &plan::name_of(file).unwrap_or_default())?;
        // Only the plan of that name can tell whether it came from another file.
        let name = name_of(&mirror)?;
        if name == mirror.place.name { Ok(mirror) } else { Mirror::of(self, &name) }
    }
}

impl Sending {
    /// Reads `file` as a worker would. Nothing is changed or started.
    pub fn of_file(mirror: &Mirror, file: &Path, options: &Options) -> Result<Self> {
        let Mirror { context, place, .. } = mirror;
        let earlier = if options.replace { Plan::default() } else { mirror.plan()? };
        let secrets = context.secrets(&context.home.place(&place.workspace, &Name::default()));
        let text = secrets.masked(&file::read(file)?).into_owned();
        let mut settings =
            plan::defaults(context, &place.workspace, earlier.terms(), &options.flags)?;
        secrets.take_out_of(&mut settings)?;
        let sent = to_send(&settings).map_err(|key| {
            let flag = key
                .flag()
                .map_or_else(|| "the agent's arguments".to_owned(), |flag| format!("--{flag}"));
            Error::usage(format!("on a fleet, each worker decides {flag}"))
                .hint("give that to `goal worker`")
        })?;
        let terms = Terms {
            options: sent,
            ..plan::terms((place, file), &settings, earlier.terms(), options)?
        };
        let mut request = sent_plan::request(
            context,
            (place.clone(), &text),
            (terms, &of_any_worker()),
            earlier,
        )?;
        request.replace = options.replace;
        Ok(Self { request, settings, text, wish: None })
    }

    /// A run that starts nothing but what `wish` asks for.
    pub fn of_wish(mirror: &Mirror, wish: Wish) -> Result<Self> {
        let request = mirror.request()?;
        let text =
            mirror.record.as_ref().map(|(_, papers)| papers.plan.clone()).unwrap_or_default();
        Ok(Self { settings: request.settings.clone(), request, text, wish: Some(wish) })
    }

    /// Whether it is what the plan's run was begun with.
    pub fn is_as_sent(&self, mirror: &Mirror) -> bool {
        let Request { terms, earlier, .. } = &self.request;
        let is_same = |last: &Terms| {
            (&last.options, last.jobs, &last.totals) == (&terms.options, terms.jobs, &terms.totals)
        };
        earlier.terms().is_some_and(is_same)
            && mirror.record.as_ref().is_some_and(|(_, papers)| papers.plan == self.text)
    }

    const fn scope(&self) -> Scope {
        if self.wish.is_some() { Scope::Asked } else { Scope::All }
    }
}

/// Starts a run of the plan in `mirror`, which has none. Says whether it was the first to.
pub fn send(mirror: &Mirror, sending: &Sending) -> Result<bool> {
    let Mirror { link, id, .. } = mirror;
    let remote = &link.remote;
    refuse_large_file_storage(link)?;
    mirror.fetch_branches()?;
    prepare_branch(mirror, sending)?;

    let from = mirror.record.as_ref().map(|(commit, _)| commit);
    let kept = mirror.record.as_ref().filter(|_| !sending.request.replace);
    let below_top = link.workspace.strip_prefix(&remote.folder).unwrap_or(Path::new(""));
    let papers = match kept {
        Some((_, papers)) if sending.wish.is_some() => papers.clone(),
        _ => Papers {
            folder: below_top.to_string_lossy().into_owned(),
            key: kept.map_or_else(Seal::new_key, |(_, papers)| Ok(papers.key.clone()))?,
            plan: sending.text.clone(),
        },
    };
    let parent = kept.map(|(commit, _)| commit);
    let events = sealed_outcome(mirror, parent, &Seal::of(&papers.key)?, opening(mirror, sending))?;
    let start = record::write_commit(
        remote,
        (&papers.write(remote)?, parent),
        &serde_json::to_vec(&events)?,
        now(),
    )?;
    remote.push_or_fail(&[Update::of(id.sent(&start), None, &start)])?;

    let run = Run { plan: id.clone(), start: start.clone() };
    let load = Load {
        run,
        record: start.clone(),
        opening: Some(Opening { from: from.cloned() }),
        offset: 0,
    };
    let has_begun = link.server.start(
        &link.fleet.queue,
        Start { load, unsaved: Vec::new(), attempts: Attempts::default() },
    )?;
    // Two senders in one second may have made the same commit.
    if !has_begun && link.server.running(id)?.is_some_and(|other| other.start != start) {
        remote
            .push(&[Update::deletion(id.sent(&start))])
            .or_log("take back a run that did not begin");
    }
    Ok(has_begun)
}

fn prepare_branch(mirror: &Mirror, sending: &Sending) -> Result {
    let request = &sending.request;
    let push = |from: Option<&_>, head: &_| {
        let remote = &mirror.link.remote;
        let is_pushed = remote.push_or_fail(&[Update::of(mirror.id.branch(), from, head)])?;
        // Another sender may have made the same branch at the same time.
        if is_pushed || remote.find(&mirror.id.branch())?.as_ref() == Some(head) {
            return Ok(());
        }
        Err(Error::refused(format!("{} has moved just now", request.place.branch()))
            .hint("run this again"))
    };
    branch::prepare(&mirror.context, request, (&request.earlier, sending.scope()), push)
}

fn opening(mirror: &Mirror, sending: &Sending) -> Vec<Command> {
    let request = &sending.request;
    let mut terms = request.terms.clone();
    if let Ok(file) = Path::new(&terms.file).strip_prefix(&mirror.link.workspace) {
        terms.file = file.to_string_lossy().into_owned();
    }
    if request.earlier.last_commit().is_none() {
        let current = request.place.repository().current_branch();
        terms.origin = current.or_log("find the current branch").flatten().or(terms.origin);
    }
    let open = Command::Open { terms, scope: sending.scope() };
    match &sending.wish {
        Some(wish) => vec![open, Command::Ask(wish.clone())],
        None => vec![Command::Outline(request.outlines()), open],
    }
}

/// Workers would push a large file's pointer, and not its content.
fn refuse_large_file_storage(link: &Link) -> Result {
    let search =
        ["grep", "--quiet", "--fixed-strings", "filter=lfs", "HEAD", "--", "*.gitattributes"];
    if link.remote.git(&search).succeeds()? {
        return Err(Error::usage(
            "a fleet cannot carry the files of Git LFS, which this repository uses",
        )
        .hint("run the plan without --queue"));
    }
    Ok(())
}
