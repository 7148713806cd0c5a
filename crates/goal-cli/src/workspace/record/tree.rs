//! One folder of a recorded state.

use bstr::{BString, ByteSlice};

use crate::workspace::object_id::ObjectId;
use crate::workspace::walk::Mode;

/// In git, a name whose content is kept elsewhere.
const LEFT_OUT: Mode = Mode(0o160_000);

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
    Ignored,
    Unreadable,
    /// With its share of the fingerprint, which tells when it has changed.
    TooLarge(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    File(Blob),
    Folder(ObjectId, Mode),
    LeftOut(Omission),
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
            let item =
                match (Mode(u32::from_str_radix(mode.to_str().ok()?, 8).ok()?), ObjectId(*id)) {
                    (mode, id) if mode.is_folder() => Item::Folder(id, mode),
                    (LEFT_OUT, id) => Item::LeftOut(Omission::from_id(id)?),
                    (mode, id) => Item::File(Blob { mode, id }),
                };
            entries.push((name.into(), item));
            bytes = rest;
        }
        Some(Self(entries))
    }
}

impl Omission {
    fn as_id(self) -> ObjectId {
        let (tag, share) = match self {
            Self::Ignored => (1, 0),
            Self::Unreadable => (2, 0),
            Self::TooLarge(share) => (3, share),
        };
        let mut id = ObjectId::default();
        id.0[0] = tag;
        id.0[1..9].copy_from_slice(&share.to_le_bytes());
        id
    }

    fn from_id(ObjectId([tag, rest @ ..]): ObjectId) -> Option<Self> {
        match tag {
            1 => Some(Self::Ignored),
            2 => Some(Self::Unreadable),
            3 => Some(Self::TooLarge(u64::from_le_bytes(*rest.first_chunk()?))),
            _ => None,
        }
    }
}
