//! Changed files and their diffs, a page at a time, so that no size of change swamps the reader.

use goal_core::Changes;
use goal_core::text::visible;

use super::address::{Address, Tab};
use super::paging::page;
use super::parts::{Badge, Content, FileEntry, Link, Note, Section};
use super::patch::{self, DiffLine};
use crate::error::Result;
use crate::ops::record::diff::{Binaries, Diff};
use crate::ops::record::view::{ChangeKind, ChangedFile, LeftOutFile};
use crate::ui::words::Tone;

pub const FILES: usize = 100;
/// How many files the summary names.
const OUTLINED: usize = 10;
/// A file with a longer patch is folded, and has a screen of its own.
const INLINE_LINES: usize = 500;
const INLINE_BYTES: usize = 64 << 10;
/// Once a page has this many lines of patches, its other files only link to their own screens.
const PAGE_LINES: usize = 2_000;

/// A changed file's entry, without its diff.
pub fn entry(file: &ChangedFile) -> FileEntry {
    let tone = match file.kind {
        ChangeKind::Added => Tone::Good,
        ChangeKind::Changed | ChangeKind::Renamed => Tone::Faint,
        ChangeKind::Deleted => Tone::Bad,
    };
    FileEntry {
        path: visible(&file.path),
        badge: Badge::new(file.kind.word(), tone),
        insertions: file.insertions,
        deletions: file.deletions,
        note: match &file.from {
            Some(from) => Some(format!("renamed from {}", visible(from))),
            None => file.binary.then(|| "binary, or too large to compare".to_owned()),
        },
        link: None,
        lines: Vec::new(),
        is_open: false,
    }
}

/// A changed file's entry, with a link to its diff on the screen of `address`.
fn linked(file: &ChangedFile, address: &Address) -> FileEntry {
    let to = Address { file: Some(file.path.clone()), page: None, filter: None, ..address.clone() };
    FileEntry { link: (!file.binary).then(|| Link::new("Show", to)), ..entry(file) }
}

pub fn left_out(id: &'static str, title: &str, files: &[LeftOutFile]) -> Option<Section> {
    let note = |file: &LeftOutFile| {
        let name = Note { is_code: true, ..Note::new(&visible(&file.path)) };
        name.badge(file.reason.words(), Tone::Faint)
    };
    let section = Section::notes(id, title, files.iter().take(FILES).map(note))?;
    Some(if files.len() > FILES {
        section.aside(format!("{FILES} of {}", files.len()))
    } else {
        section
    })
}

/// The first few files, which changed by `total` with the rest, and the way to them all.
pub fn outline(diff: &Diff, total: Changes, address: &Address) -> Result<Option<Section>> {
    let tab = address.tab(Tab::Changes);
    let files = (0..OUTLINED).filter_map(|place| diff.file(place).transpose());
    let files: Vec<_> = files.map(|file| Ok(linked(&file?, &tab))).collect::<Result<_>>()?;
    if files.is_empty() {
        return Ok(unchanged());
    }
    let section = Section::new("changes", "Changes", Content::Files { files });
    Ok(Some(section.aside(total.to_string()).links([Link::new("The whole diff", tab)])))
}

fn unchanged() -> Option<Section> {
    Section::notes("changes", "Changes", [Note::new("No file has changed.")])
}

/// The part of `diff` that the address asks for.
pub fn sections(title: &str, diff: &Diff, address: &Address) -> Result<Vec<Option<Section>>> {
    if let Some(path) = &address.file {
        return Ok(vec![one_file(title, diff, path, address)?]);
    }
    let count = diff.paths().count();
    let (range, links) = page(address, count, FILES);
    let mut files = Vec::new();
    let mut room = PAGE_LINES;
    for place in range.clone() {
        let Some(file) = diff.file(place)? else { continue };
        let may_fit = file.insertions + file.deletions <= INLINE_LINES.min(room) as u64;
        let patch = may_fit.then(|| patch_of(diff, place)).transpose()?;
        let lines = patch.filter(|it| it.len() <= INLINE_BYTES).map(|it| patch::lines(&it));
        files.push(match lines.filter(|lines| lines.len() <= room) {
            Some(lines) => {
                room -= lines.len();
                FileEntry { lines, is_open: file.kind != ChangeKind::Deleted, ..entry(&file) }
            }
            None => linked(&file, address),
        });
    }
    let section = match count {
        0 => unchanged(),
        _ => Some(Section::new("changes", title, Content::Files { files }).links(links)),
    };
    let part = format!("files {} to {} of {count}", range.start + 1, range.end);
    let section = section.map(|it| if count > FILES { it.aside(part) } else { it });
    Ok(vec![section, left_out("left-out", "Not shown", &diff.left_out())])
}

fn patch_of(diff: &Diff, place: usize) -> Result<Vec<u8>> {
    let mut patch = Vec::new();
    diff.write_patch(place, Binaries::Named, &mut patch)?;
    Ok(patch)
}

fn one_file(title: &str, diff: &Diff, path: &str, address: &Address) -> Result<Option<Section>> {
    let place = diff.paths().position(|known| known == path);
    let page_of_file = place.map(|place| place / FILES + 1).filter(|page| *page > 1);
    let all = Address { file: None, page: page_of_file, filter: None, ..address.clone() };
    let all = Link::new("All files", all);
    let Some((place, file)) = place.zip(place.map(|it| diff.file(it)).transpose()?.flatten())
    else {
        let note = Note::new("That file is not among the changes.");
        return Ok(Section::notes("changes", title, [note]).map(|it| it.links([all])));
    };
    let mut lines = patch::lines(&patch_of(diff, place)?);
    let count = lines.len();
    let (range, links) = page(address, lines.len(), PAGE_LINES);
    let part = format!("lines {} to {} of the patch’s {count}", range.start + 1, range.end);
    let lines: Vec<DiffLine> = lines.drain(range).collect();
    let files = vec![FileEntry { lines, is_open: true, ..entry(&file) }];
    let section = Section::new("changes", title, Content::Files { files });
    let section = if count > PAGE_LINES { section.aside(part) } else { section };
    Ok(Some(section.links(links.into_iter().chain([all]))))
}
