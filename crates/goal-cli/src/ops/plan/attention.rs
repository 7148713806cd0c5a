//! What deserves a look in the work of a task that has landed.

use goal_core::plan::Task;
use goal_core::{Assurance, Goal};
use goal_journal::Store;

use crate::error::OrLog;
use crate::home::{Place, PlanPlace};
use crate::ops::context::Context;
use crate::ops::record::summary::{Attention, AttentionKind, SummaryView};

/// Each point names the task. Its Goal may be gone, or on another machine.
pub fn attention_of(context: &Context, plan: &PlanPlace, task: &Task) -> Vec<Attention> {
    let name = &task.outline.name;
    let place = context.home.place_of_task(plan, name);
    let from_journal = || {
        let store = place.open().or_log("open a task's journal")??;
        let goal = store.state().goal().filter(|goal| Some(goal.id()) == task.goal)?;
        of_goal(context, (&place, &store), goal, task.chore.is_some())
    };
    let from_note = || serde_json::from_str(task.note.as_ref()?).or_log("read a task's note");
    let known = if task.stage.has_landed() { from_journal().or_else(from_note) } else { None };
    let mut points = known.unwrap_or_else(|| {
        let text = "It landed unverified.".to_owned();
        let point = Attention { kind: AttentionKind::Unverified, text, files: Vec::new() };
        Vec::from_iter((task.assurance == Some(Assurance::Unverified)).then_some(point))
    });
    let whose =
        if task.commits.len() > 1 { format!("The revision of {name}") } else { name.to_string() };
    points.iter_mut().for_each(|it| it.text = format!("{whose}: {}", it.text));
    points
}

/// The points of `goal`, for its plan to keep where its journal will be out of reach. It is empty
/// if there are none.
pub fn note_of(
    context: &Context,
    journal: (&Place, &Store),
    goal: &Goal,
    is_chore: bool,
) -> String {
    let points = of_goal(context, journal, goal, is_chore).filter(|points| !points.is_empty());
    points
        .and_then(|it| serde_json::to_string(&it).or_log("write a task's note"))
        .unwrap_or_default()
}

fn of_goal(
    context: &Context,
    (place, store): (&Place, &Store),
    goal: &Goal,
    is_chore: bool,
) -> Option<Vec<Attention>> {
    let mut summary = SummaryView::of(context, place, store, goal).or_log("summarise a task")?;
    if is_chore {
        let files = summary.files.into_iter().map(|file| file.path).collect();
        let text = "An agent resolved conflicts or mended checks here, and the tests were not compared with those before.";
        return Some(vec![Attention {
            kind: AttentionKind::ResolvedConflict,
            text: text.to_owned(),
            files,
        }]);
    }
    // The diff of the branch does not rest on the record.
    summary.attention.retain(|it| it.kind != AttentionKind::NotRecorded);
    Some(summary.attention)
}
