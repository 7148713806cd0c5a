//! Names for content, worked out as git does, so that a patch can cite them.

use std::fmt;
use std::io;
use std::str::FromStr;

use sha1::{Digest, Sha1};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ObjectId(pub [u8; ObjectId::BYTES]);

#[derive(Clone, Copy, Debug)]
pub enum ObjectKind {
    Blob,
    Tree,
}

/// Works out the id of content whose size is known beforehand.
pub struct Identifier {
    hasher: Sha1,
    expected: u64,
    seen: u64,
}

impl Identifier {
    pub fn new(kind: ObjectKind, size: u64) -> Self {
        let kind = match kind {
            ObjectKind::Blob => "blob",
            ObjectKind::Tree => "tree",
        };
        Self { hasher: Sha1::new_with_prefix(format!("{kind} {size}\0")), expected: size, seen: 0 }
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.hasher.update(bytes);
        self.seen += bytes.len() as u64;
    }

    /// `None` if the content had another size, as has a file that shrank while it was read.
    pub fn finish(self) -> Option<ObjectId> {
        (self.seen == self.expected).then(|| ObjectId(self.hasher.finalize().into()))
    }
}

impl io::Write for Identifier {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl ObjectId {
    pub const BYTES: usize = 20;

    pub fn of(kind: ObjectKind, content: &[u8]) -> Self {
        let hasher = Identifier::new(kind, content.len() as u64).hasher;
        Self(hasher.chain_update(content).finalize().into())
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl FromStr for ObjectId {
    type Err = hex::FromHexError;

    fn from_str(digits: &str) -> Result<Self, Self::Err> {
        hex::FromHex::from_hex(digits).map(Self)
    }
}
