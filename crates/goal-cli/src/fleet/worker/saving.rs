//! What a worker does with a plan's record for its workflow: it reads it, adds to it, and lands tasks.
//!
//! Every push moves the record from the commit that the workflow expects. So a worker that comes
//! back late changes nothing, and the record always has the approval of what is on the branch.

use std::thread;
use std::time::Duration;

use goal_core::CommitId;
use goal_core::plan::Plan;

use crate::error::{OrLog, Result};
use crate::fleet::names::PlanId;
use crate::fleet::protocol::{Along, Load, Loaded, PIECE_BYTES, Save, Saved};
use crate::fleet::record;
use crate::fleet::remote::{Pushed, Remote, Update};

/// A remote also refuses a push while another holds a lock there.
const TRIES: u32 = 3;
const RETRY: Duration = Duration::from_millis(300);

pub fn load(remote: &Remote, load: &Load) -> Result<Loaded> {
    let Load { run, record, opening, offset } = load;
    remote.obtain(record)?;
    if let Some(opening) = opening {
        let updates = [
            Update::of(run.plan.record(), opening.from.as_ref(), record),
            Update::deletion(run.plan.sent(record)),
        ];
        if !remote.push_or_fail(&updates)? {
            return Ok(Loaded::Superseded);
        }
    }
    let events = record::events(remote, None, record)?;
    let mut plan = Plan::default();
    events.iter().for_each(|event| plan.apply(event));
    let whole = serde_json::to_string(&plan)?;
    let rest = whole.get(*offset..).unwrap_or_default();
    let json = rest[..rest.floor_char_boundary(PIECE_BYTES)].to_owned();
    Ok(Loaded::Piece { is_last: json.len() == rest.len(), json, events: events.len() })
}

pub fn save(remote: &Remote, save: &Save) -> Result<Saved> {
    let Save { plan, from, events, at, along } = save;
    let landing = match along {
        Some(Along::Land { commit, .. }) => Some(commit),
        _ => None,
    };
    if !obtain(remote, plan, from, landing)? {
        return Ok(Saved::BranchMoved);
    }
    let record = record::append(remote, from, events, *at)?;
    let mut updates = vec![Update::of(plan.record(), Some(from), &record)];
    updates.extend(leftovers(remote, save)?.into_iter().map(Update::deletion));
    if let Some(Along::Land { parent, commit, .. }) = along {
        updates.push(Update::of(plan.branch(), Some(parent), commit));
    }
    let mut tries = 0;
    loop {
        let refusal = match remote.push(&updates)? {
            Pushed::Done => return Ok(Saved::As(record)),
            Pushed::Stale => None,
            Pushed::Refused(error) => Some(error),
        };
        match &remote.find(&plan.record())? {
            Some(found) if *found == record => return Ok(Saved::As(record)),
            Some(found) if found == from => {}
            _ => return Ok(Saved::Superseded),
        }
        tries += 1;
        match (refusal, landing) {
            (Some(_), _) if tries < TRIES => thread::sleep(RETRY),
            (Some(error), Some(_)) => return Ok(Saved::Refused(error.to_string())),
            (Some(error), None) => return Err(error),
            // An earlier run has moved the branch, and ended before it could say so.
            (None, Some(commit)) if tries < TRIES && remote.is_on(&plan.branch(), commit)? => {
                updates.retain(|update| update.reference != plan.branch());
            }
            (None, _) => return Ok(Saved::BranchMoved),
        }
    }
}

/// Fetches the record, and the commit that is to land. Says whether that was still to be had.
fn obtain(
    remote: &Remote,
    plan: &PlanId,
    record: &CommitId,
    landing: Option<&CommitId>,
) -> Result<bool> {
    let mut wanted = Vec::new();
    if !remote.has(record)? {
        // The reference spares the next fetch all that this one brings.
        wanted.push(format!("+{record}:refs/records/{}", plan.checked_name()?));
    }
    if let Some(commit) = landing
        && !remote.has(commit)?
    {
        wanted.push(commit.to_string());
    }
    if wanted.is_empty() || remote.fetch(&wanted).or_log("fetch what a save needs").is_some() {
        return Ok(true);
    }
    remote.obtain(record)?;
    let Some(commit) = landing else { return Ok(true) };
    remote.find(&plan.record())?;
    Ok(remote.obtain(commit).or_log("fetch the commit that is to land").is_some())
}

/// The references that `save` makes needless.
fn leftovers(remote: &Remote, Save { plan, along, .. }: &Save) -> Result<Vec<String>> {
    Ok(match along {
        None => Vec::new(),
        Some(Along::Land { task, attempt, .. }) => {
            vec![plan.checkpoint(task), plan.trial(*attempt)]
        }
        Some(Along::Sweep { unfinished }) => {
            let mut all = remote.list(&[plan.references()])?;
            for kept in unfinished.iter().map(|task| plan.checkpoint(task)).chain([plan.record()]) {
                all.remove(&kept);
            }
            let prefix = plan.references().replace('*', "");
            all.into_keys().filter(|name| name.starts_with(&prefix)).collect()
        }
    })
}
