//! Undo and redo: first what would change, and then only that.

use goal_core::Timeline;

use super::address::{Address, Tab};
use super::changes::{self, FILES};
use super::paging::page;
use super::parts::{Content, FileEntry, Link, Note, Section, row, sentence};
use super::submission::{Action, Preview, Receipt, Submission};
use crate::error::{Error, Result};
use crate::ops::context::{Context, Current};
use crate::ops::record::START_IS_MISSING;
use crate::ops::record::undo::{Move, UndoView, restore};
use crate::ops::record::view::ChangedFile;
use crate::ui::words::Tone;

/// The ways back that there are from the screen of `address`.
pub fn links(timeline: &Timeline, address: &Address) -> Vec<Link> {
    let to = |label: &str, turn| {
        let is_recorded = timeline.undo_to(turn).is_ok();
        is_recorded
            .then(|| Link::new(label, Address { turn: Some(turn), ..address.tab(Tab::Undo) }))
    };
    let links = match address.turn {
        Some(turn) => vec![
            to("Undo to the end of this turn…", turn),
            turn.checked_sub(1).and_then(|before| to("Undo to before this turn…", before)),
        ],
        None => {
            let can_undo = timeline.undo().is_ok();
            vec![
                can_undo.then(|| Link::new("Undo the last turn…", address.tab(Tab::Undo))),
                if can_undo { to("Undo to the start…", 0) } else { None },
                timeline.redo().is_ok().then(|| Link::new("Redo…", address.tab(Tab::Redo))),
            ]
        }
    };
    links.into_iter().flatten().collect()
}

fn move_of(action: Action, turn: Option<u64>) -> Move {
    if action == Action::Redo { Move::Redo } else { turn.map_or(Move::Undo, Move::UndoTo) }
}

fn digest(view: &UndoView) -> Result<String> {
    Ok(blake3::hash(&serde_json::to_vec(view)?).to_string())
}

/// `current` is the Goal, or why it cannot be controlled.
pub fn preview(
    context: &Context,
    current: Result<Current>,
    address: &Address,
) -> Vec<Option<Section>> {
    let (action, title) = match address.tab {
        Some(Tab::Redo) => (Action::Redo, "Redo"),
        _ => (Action::Undo, "Undo"),
    };
    let back = || [Link::new("Back to the changes", address.tab(Tab::Changes))];
    let to = move_of(action, address.turn);
    let view = current.and_then(|it| restore(context, it, to, true));
    let (digest, view) = match view.and_then(|view| Ok((digest(&view)?, view))) {
        Ok(both) => both,
        Err(error) => {
            let refusal = Note::new(&sentence(error)).badge("refused", Tone::Bad);
            return vec![
                Section::notes("undo", title, [refusal]).map(|it| it.links(back()).passing()),
            ];
        }
    };
    let moment = view.moment().unwrap_or_default();
    let notes = [
        Some(format!("{title} puts the files back as they were {moment} ({}).", view.changes)),
        Some("Nothing is changed yet. The files as they are now, with your own edits, are recorded first.".to_owned()),
                view.start_is_missing.then(|| sentence(START_IS_MISSING)),
        (view.commits > 0).then(|| {
            format!(
                "Git’s history is left alone, with the commits made since the Goal began ({}).",
                view.commits
            )
        }),
    ];
    let preview = Some(Preview { turn: address.turn, digest });
    let submission =
        Submission { action, fields: Default::default(), resume: false, timing: None, preview };
    let question = Section::notes("undo", title, notes.iter().flatten().map(|it| Note::new(it)));
    let (range, links) = page(address, view.files.len(), FILES);
    let entry = |file: &ChangedFile| {
        let entry = changes::entry(file);
        let mark =
            view.users_files.contains(&file.path).then(|| "takes back your own edit".to_owned());
        FileEntry { note: Some(row([mark, entry.note])).filter(|it| !it.is_empty()), ..entry }
    };
    let files: Vec<_> = view.files[range].iter().map(entry).collect();
    vec![
        question.map(|it| it.act(title, submission).links(back())),
        (!files.is_empty()).then(|| {
            Section::new("changes", "What would change", Content::Files { files }).links(links)
        }),
        changes::left_out("left-out", "Left alone", &view.left_alone),
    ]
}

/// `current` opens the Goal anew.
pub fn carry_out(
    context: &Context,
    current: impl Fn() -> Result<Current>,
    action: Action,
    preview: &Preview,
) -> Result<Receipt> {
    let to = move_of(action, preview.turn);
    let first = current()?;
    let changes = Address::of(first.goal.id()).tab(Tab::Changes);
    if digest(&restore(context, first, to, true)?)? != preview.digest {
        return Err(Error::refused(
            "the files have changed since this was shown, so nothing was done",
        )
        .hint("see below what would change now"));
    }
    let view = restore(context, current()?, to, false)?;
    let text = format!("Done: {} ({}).", view.what, view.changes);
    Ok(Receipt::Done { text, warning: None, to: Some(changes.into()) })
}
