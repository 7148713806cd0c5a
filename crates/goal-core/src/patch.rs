//! Fits a patch into a judge's window.

use crate::text;

const FILE_HEADER: &str = "\ndiff --git ";
/// Less of a file's changes than this would say nothing.
const LEAST_BYTES: usize = 400;
/// Room for the note on the files that are left out.
const NOTE_BYTES: usize = 64;

/// [`plain`](text::plain) text of at most `max_bytes`, shared evenly among the files, so that a
/// generated one cannot crowd out a deleted test.
pub(crate) fn shortened(patch: &str, max_bytes: usize) -> String {
    let patch = text::plain(patch);
    if patch.len() <= max_bytes {
        return patch;
    }
    let mut starts: Vec<usize> = patch.match_indices(FILE_HEADER).map(|(at, _)| at + 1).collect();
    starts.insert(0, 0);
    let ends = starts[1..].iter().copied().chain([patch.len()]);
    let mut files: Vec<&str> =
        starts.iter().zip(ends).map(|(&from, to)| &patch[from..to]).collect();

    let room = max_bytes.saturating_sub(NOTE_BYTES);
    let mut needed = 0;
    let fits = |file: &&&str| {
        needed += file.len().min(LEAST_BYTES);
        needed <= room
    };
    let left_out = files.split_off(files.iter().take_while(fits).count()).len();
    let share = even_share(files.iter().map(|file| file.len()).collect(), room);
    let cut = |file: &str| match file.len() <= share {
        true => file.to_owned(),
        false => text::bounded(file, share - 1) + "\n",
    };
    let note = (left_out > 0).then(|| format!("[… {left_out} more files left out …]\n"));
    files.into_iter().map(cut).chain(note).collect()
}

/// The most that each may keep if all together have `room`.
fn even_share(mut sizes: Vec<usize>, mut room: usize) -> usize {
    sizes.sort_unstable();
    for (index, size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - index);
        if *size > share {
            return share;
        }
        room -= size;
    }
    usize::MAX
}
