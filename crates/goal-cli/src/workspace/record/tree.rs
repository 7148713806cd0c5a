//! One folder of a recorded state.

use bstr::{BString, ByteSlice};

use crate::workspace::mode::Mode;
use crate::workspace::object_id::ObjectId;
use crate::workspace::trace::Trace;

/// In git, a name whose content is kept elsewhere.
const LEFT_OUT: Mode = Mode(0o160_000);
/// Added to the mode of what is ignored, and kept all the same.
const IGNORED_BIT: u32 = 0o1_000_000;

/// A file or a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blob {
    pub mode: Mode,
    pub id: ObjectId,
}

impl Blob {
    pub fn is_submodule(self) -> bool {
        self.mode == Mode::SUBMODULE
    }

    /// Of the permissions, only the executable bit makes a difference.
    pub fn is_like(self, other: Self) -> bool {
        self.id == other.id && self.mode.kind() == other.mode.kind()
    }
}

/// Why a state has only the name of something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Omission {
    /// It is a tool's own, or a tool makes it again. In the store's first version, all that was ignored.
    Ignored,
    Unreadable,
    TooLarge {
        /// Its share of the fingerprint, which tells when it has changed.
        share: u64,
        /// That of its [`Trace`], or 0 if that is not known.
        mark: u64,
    },
    /// It is ignored, and there was no room for it.
    Unkept(Trace),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    File(Blob),
    Folder(ObjectId, Mode),
    IgnoredFile(Blob),
    IgnoredFolder(ObjectId, Mode),
    LeftOut(Omission),
}

impl Item {
    pub const fn blob(self) -> Option<Blob> {
        if let Self::File(blob) | Self::IgnoredFile(blob) = self { Some(blob) } else { None }
    }

    pub const fn folder(self) -> Option<(ObjectId, Mode)> {
        match self {
            Self::Folder(id, mode) | Self::IgnoredFolder(id, mode) => Some((id, mode)),
            _ => None,
        }
    }

    pub const fn omission(self) -> Option<Omission> {
        if let Self::LeftOut(omission) = self { Some(omission) } else { None }
    }

    pub const fn is_ignored(self) -> bool {
        matches!(
            self,
            Self::IgnoredFile(_)
                | Self::IgnoredFolder(..)
                | Self::LeftOut(Omission::Ignored | Omission::Unkept(_))
        )
    }
}

/// The entries of a folder, in the order of their names.
#[derive(Debug, Default)]
pub struct Tree(pub Vec<(BString, Item)>);

impl Tree {
    pub fn get(&self, name: &[u8]) -> Option<Item> {
        let place = self.0.binary_search_by(|(other, _)| other.as_bytes().cmp(name)).ok()?;
        Some(self.0[place].1)
    }

    /// Each entry is its mode in octal, a space, its name, a NUL and an id. `entries` are in order.
    pub fn encode<'a>(entries: impl IntoIterator<Item = (&'a [u8], Item)>) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (name, item) in entries {
            let (Mode(mode), id) = match item {
                Item::File(blob) => (blob.mode, blob.id),
                Item::Folder(id, mode) => (mode, id),
                Item::IgnoredFile(blob) => (Mode(blob.mode.0 | IGNORED_BIT), blob.id),
                Item::IgnoredFolder(id, mode) => (Mode(mode.0 | IGNORED_BIT), id),
                Item::LeftOut(omission) => (LEFT_OUT, omission.as_id()),
            };
            let digits = (0..=mode.ilog(8)).rev().map(|place| (mode >> (3 * place)) as u8 & 7);
            bytes.extend(digits.map(|digit| b'0' + digit));
            bytes.push(b' ');
            bytes.extend(name);
            bytes.push(0);
            bytes.extend(id.0);
        }
        bytes
    }

    /// `None` also for a name that would lead out of the folder.
    pub fn decode(mut bytes: &[u8]) -> Option<Self> {
        let mut entries = Vec::new();
        while !bytes.is_empty() {
            let (mode, rest) = bytes.split_once_str(" ")?;
            let (name, rest) = rest.split_once_str("\0")?;
            let (id, rest) = rest.split_first_chunk()?;
            if matches!(name, b"" | b"." | b"..") || name.contains(&b'/') {
                return None;
            }
            let bits = u32::from_str_radix(mode.to_str().ok()?, 8).ok()?;
            let mode = Mode(bits & !IGNORED_BIT);
            let id = ObjectId(*id);
            let item = match (mode.is_folder(), bits & IGNORED_BIT != 0) {
                _ if mode == LEFT_OUT => Item::LeftOut(Omission::from_id(id)?),
                (true, false) => Item::Folder(id, mode),
                (true, true) => Item::IgnoredFolder(id, mode),
                (false, false) => Item::File(Blob { mode, id }),
                (false, true) => Item::IgnoredFile(Blob { mode, id }),
            };
            entries.push((name.into(), item));
            bytes = rest;
        }
        Some(Self(entries))
    }
}

impl Omission {
    /// What tells the file wherever it has been moved.
    pub(super) const fn mark(self) -> Option<u64> {
        match self {
            Self::TooLarge { mark: mark @ 1.., .. } | Self::Unkept(Trace { mark, .. }) => {
                Some(mark)
            }
            _ => None,
        }
    }

    fn as_id(self) -> ObjectId {
        let (tag, first, second) = match self {
            Self::Ignored => (1, 0, 0),
            Self::Unreadable => (2, 0, 0),
            Self::TooLarge { share, mark } => (3, share, mark),
            Self::Unkept(Trace { bytes, mark }) => (4, bytes, mark),
        };
        let mut id = ObjectId::default();
        id.0[0] = tag;
        id.0[1..9].copy_from_slice(&first.to_le_bytes());
        id.0[9..17].copy_from_slice(&second.to_le_bytes());
        id
    }

    fn from_id(ObjectId([tag, rest @ ..]): ObjectId) -> Option<Self> {
        let number = |at: usize| Some(u64::from_le_bytes(*rest[at..].first_chunk()?));
        match tag {
            1 => Some(Self::Ignored),
            2 => Some(Self::Unreadable),
            3 => Some(Self::TooLarge { share: number(0)?, mark: number(8)? }),
            4 => Some(Self::Unkept(Trace { bytes: number(0)?, mark: number(8)? })),
            _ => None,
        }
    }
}
