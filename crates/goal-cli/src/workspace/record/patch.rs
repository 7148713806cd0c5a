//! Writes changes as a patch that `git apply` takes.

use std::io::{self, BufWriter, Write};
use std::ops::Range;

use bstr::ByteSlice;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use gix_imara_diff::{Hunk, Token};

use super::archive::{Archive, damaged};
use super::lines::LineDiff;
use super::renames::ShownChange;
use super::tree::Blob;
use crate::error::Result;
use crate::workspace::object_id::ObjectKind;

const CONTEXT_LINES: u32 = 3;

/// What a patch has of a binary file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binaries {
    Whole,
    /// For a reader: such a patch cannot be applied.
    Named,
}

pub struct Patch<'a> {
    pub archive: &'a Archive,
    /// Goes before every path, because `git apply` reads them from the top of the repository.
    pub prefix: &'a str,
    pub binaries: Binaries,
}

impl Patch<'_> {
    pub fn write(&self, shown: &ShownChange, out: &mut dyn Write) -> Result {
        let ShownChange { change, renamed_from } = shown;
        let paths = [renamed_from.as_ref().unwrap_or(&change.path), &change.path];
        let paths = paths.map(|path| self.path_from_top(path));
        change.steps().into_iter().try_for_each(|sides| self.step(&paths, sides, out))
    }

    /// A commit can change a file outside the workspace, whose path then begins with `../`.
    fn path_from_top(&self, mut path: &[u8]) -> Vec<u8> {
        let mut folders: Vec<&str> = self.prefix.split_inclusive('/').collect();
        while let Some(rest) = path.strip_prefix(b"../") {
            folders.pop();
            path = rest;
        }
        [folders.concat().as_bytes(), path].concat()
    }

    fn step(
        &self,
        [from, to]: &[Vec<u8>; 2],
        [old, new]: [Option<Blob>; 2],
        out: &mut dyn Write,
    ) -> Result {
        let [a, b] =
            [(b"a/", from), (b"b/", to)].map(|(side, path)| quoted(&[side, &path[..]].concat()));
        writeln!(out, "diff --git {a} {b}")?;
        let mut same_mode = String::new();
        match [old, new].map(|blob| blob.map(|blob| blob.mode.in_git())) {
            [None, Some(mode)] => writeln!(out, "new file mode {mode:o}")?,
            [Some(mode), None] => writeln!(out, "deleted file mode {mode:o}")?,
            [Some(old), Some(new)] if old != new => {
                writeln!(out, "old mode {old:o}\nnew mode {new:o}")?;
            }
            [mode, _] => same_mode = format!(" {:o}", mode.unwrap_or_default()),
        }
        if from != to {
            writeln!(out, "rename from {}\nrename to {}", quoted(from), quoted(to))?;
        }
        let [old_id, new_id] = [old, new].map(|blob| blob.map(|blob| blob.id).unwrap_or_default());
        if old_id == new_id {
            return Ok(());
        }
        let texts = self.archive.text(old)?.zip(self.archive.text(new)?);
        // Only a binary patch needs whole ids.
        let digits = if texts.is_none() && self.binaries == Binaries::Whole { 40 } else { 7 };
        let old_id = old_id.to_string();
        let new_id = new_id.to_string();
        writeln!(out, "index {old_id:.digits$}..{new_id:.digits$}{same_mode}")?;
        let [a, b] =
            [old.and(Some(a)), new.and(Some(b))].map(|it| it.unwrap_or("/dev/null".into()));
        match texts {
            Some((old, new)) if old == new => {}
            Some((old, new)) => {
                // A tab tells where a name with spaces ends.
                let end = |name: &str| if name.contains(' ') { "\t" } else { "" };
                writeln!(out, "--- {a}{}\n+++ {b}{}", end(&a), end(&b))?;
                write_hunks(&LineDiff::new(&old, &new), out)?;
            }
            None if self.binaries == Binaries::Named => {
                writeln!(out, "Binary files {a} and {b} differ")?;
            }
            None => {
                writeln!(out, "GIT binary patch")?;
                [new, old].into_iter().try_for_each(|blob| self.literal(blob, out))?;
            }
        }
        Ok(())
    }

    fn literal(&self, blob: Option<Blob>, out: &mut dyn Write) -> Result {
        let size = |Blob { id, .. }| self.archive.size_of(id)?.ok_or_else(|| damaged(id));
        writeln!(out, "literal {}", blob.map_or(Ok(0), size)?)?;
        let mut encoder = ZlibEncoder::new(BufWriter::new(Base85Lines(out)), Compression::fast());
        if let Some(blob) = blob {
            self.archive.copy(ObjectKind::Blob, blob.id, &mut encoder)?;
        }
        encoder.finish()?.into_inner().map_err(io::Error::from)?.0.write_all(b"\n")?;
        Ok(())
    }
}

fn write_hunks(LineDiff { input, diff }: &LineDiff, out: &mut dyn Write) -> io::Result<()> {
    let hunks: Vec<Hunk> = diff.hunks().collect();
    let is_near = |one: &Hunk, next: &Hunk| next.before.start - one.before.end <= 2 * CONTEXT_LINES;
    for group in hunks.chunk_by(is_near) {
        let first = &group[0];
        let last = &group[group.len() - 1];
        let lead = first.before.start.min(CONTEXT_LINES);
        let trail = (input.before.len() as u32 - last.before.end).min(CONTEXT_LINES);
        let old = first.before.start - lead..last.before.end + trail;
        let new = first.after.start - lead..last.after.end + trail;
        writeln!(out, "@@ -{} +{} @@", span(&old), span(&new))?;
        let mut write = |sign: u8, side: &[Token], lines: Range<u32>| {
            side[lines.start as usize..lines.end as usize].iter().try_for_each(|token| {
                let line = input.interner[*token];
                let end =
                    if line.ends_with(b"\n") { "" } else { "\n\\ No newline at end of file\n" };
                [&[sign], line, end.as_bytes()].iter().try_for_each(|part| out.write_all(part))
            })
        };
        let mut written = old.start;
        for hunk in group {
            write(b' ', &input.before, written..hunk.before.start)?;
            write(b'-', &input.before, hunk.before.clone())?;
            write(b'+', &input.after, hunk.after.clone())?;
            written = hunk.before.end;
        }
        write(b' ', &input.before, written..old.end)?;
    }
    Ok(())
}

fn span(lines: &Range<u32>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => format!("{}", lines.start + 1),
        count => format!("{},{count}", lines.start + 1),
    }
}

/// Git's encoding of binary data: each line is a letter for its length, and up to 52 bytes.
struct Base85Lines<'a>(&'a mut dyn Write);

impl Write for Base85Lines<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const DIGITS: &[u8; 85] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ\
            abcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

        let mut text = Vec::with_capacity(bytes.len() * 2);
        for line in bytes.chunks(52) {
            text.push(DIGITS[9 + line.len()]);
            for group in line.chunks(4) {
                let word = u32::from_be_bytes(std::array::from_fn(|i| *group.get(i).unwrap_or(&0)));
                text.extend([4, 3, 2, 1, 0].map(|i| DIGITS[(word / 85_u32.pow(i) % 85) as usize]));
            }
            text.push(b'\n');
        }
        self.0.write_all(&text).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// A path as it is, unless it is not UTF-8 or has a control character: then as git quotes it.
pub fn display_path(path: &[u8]) -> String {
    match path.to_str() {
        Ok(plain) if !plain.contains(char::is_control) => plain.to_owned(),
        _ => escaped(path),
    }
}

fn quoted(path: &[u8]) -> String {
    if path.find_byteset(b"\"\\").is_some() { escaped(path) } else { display_path(path) }
}

fn escaped(path: &[u8]) -> String {
    let escape = |byte: &u8| match *byte {
        b'"' | b'\\' | b'\t' | b'\n' | b'\r' => byte.escape_ascii().to_string(),
        b' '..=b'~' => char::from(*byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", path.iter().map(escape).collect::<String>())
}

/// `paths` on one line, as far as they fit into `max_chars`.
pub fn display_paths<'a>(
    paths: impl IntoIterator<Item = &'a bstr::BString>,
    max_chars: usize,
) -> String {
    let names: Vec<String> = paths.into_iter().map(|path| display_path(path)).collect();
    goal_core::text::one_line(&names.join(", "), max_chars)
}
