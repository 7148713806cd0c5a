//! All that a plan's branch changes.

use goal_core::delivery::Candidate;
use goal_core::plan::Plan;

use super::{branch, wishes};
use crate::error::{Error, Result};
use crate::home::PlanPlace;
use crate::ops::record::diff::Diff;

/// What a merge of the branch would bring, as a pull request shows it. Once the branch is merged or
/// gone, it is what that had brought.
pub fn whole_diff(place: &PlanPlace, plan: &Plan) -> Result<Diff> {
    let repository = place.repository();
    let tip = match (repository.tip(&place.branch())?, plan.last_commit()) {
        (None, Some(last)) => repository
            .as_tip(last)
            .map_err(|_| branch::off_branch(&repository, &place.branch(), last))?,
        (tip, _) => {
            tip.ok_or_else(|| Error::refused(format!("there is no branch {}", place.branch())))?
        }
    };
    let (_, origin) = wishes::origin(&repository, plan)?;
    let unmerged = repository.fork_point(&origin, &tip.commit)?.filter(|fork| *fork != tip.commit);
    let base = unmerged.or_else(|| plan.base().cloned()).unwrap_or(tip.commit);
    Diff::of_commits(&repository, &Candidate { base, tree: tip.tree })
}
