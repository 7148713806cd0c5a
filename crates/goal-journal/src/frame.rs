//! The layout of the file header and of a frame, as `FORMAT.md` gives it.

use goal_core::FORMAT_VERSION;

/// The version of the layout of frames. Each frame also gives the version of its payload.
pub(crate) const LAYOUT_VERSION: u32 = 1;

/// Whether this release reads frames and exports of this version.
pub(crate) fn is_readable(version: u8) -> bool {
    (1..=FORMAT_VERSION).contains(&version)
}

const MAGIC: &[u8; 8] = b"GOALJRNL";
pub(crate) const FILE_HEADER_LEN: u64 = 24;

pub(crate) const SEAL_LEN: usize = 8;
pub(crate) const HEAD_LEN: usize = 26;
pub(crate) const TRAILER_LEN: usize = 8;
pub(crate) const MIN_FRAME_LEN: usize = HEAD_LEN + TRAILER_LEN;
pub(crate) const MAX_FRAME_LEN: usize = 64 << 20;
pub(crate) const MAX_PAYLOAD_LEN: usize = MAX_FRAME_LEN - MIN_FRAME_LEN;

/// The CRC-32 of any bytes followed by their own CRC-32. Frames start their checksum from it and
/// so also end on it, which lets one pass check a whole run of them.
const RESIDUE: u32 = 0x2144_DF1C;

fn checksum(bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(RESIDUE);
    hasher.update(bytes);
    hasher.finalize()
}

/// Whether the checksums hold in one frame, or in several that follow each other.
pub(crate) fn checksums_hold(frames: &[u8]) -> bool {
    checksum(frames) == RESIDUE
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (field, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*field)
}

/// A file's own random number, which ties each frame to the file and to its place there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Salt(u64);

impl Salt {
    /// The top bit is set and no offset has it, so a seal is never zero.
    pub(crate) const fn new(random: u64) -> Self {
        Self(random | 1 << 63)
    }

    /// The bytes with which a frame at `offset` begins.
    pub(crate) const fn seal(self, offset: u64) -> [u8; SEAL_LEN] {
        (self.0 ^ offset).to_le_bytes()
    }

    /// The salt of the file in which `seal` would begin a frame at `offset`.
    pub(crate) const fn from_seal(seal: [u8; SEAL_LEN], offset: u64) -> Self {
        Self::new(u64::from_le_bytes(seal) ^ offset)
    }
}

/// What the first bytes of a file say.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum FileHeader {
    Current(Salt),
    Newer,
    Invalid,
}

impl FileHeader {
    pub(crate) fn encode(version: u32, salt: Salt) -> Vec<u8> {
        let mut header = [&MAGIC[..], &version.to_le_bytes(), &salt.0.to_le_bytes()].concat();
        header.extend(checksum(&header).to_le_bytes());
        header
    }

    pub(crate) fn parse(bytes: &[u8]) -> Self {
        let fields = |mut rest: &[u8]| {
            let whole = bytes.len() as u64 == FILE_HEADER_LEN && checksums_hold(bytes);
            if !whole || take(&mut rest)? != *MAGIC {
                return None;
            }
            Some((u32::from_le_bytes(take(&mut rest)?), u64::from_le_bytes(take(&mut rest)?)))
        };
        match fields(bytes) {
            Some((LAYOUT_VERSION, salt)) => Self::Current(Salt::new(salt)),
            Some(_) => Self::Newer,
            None => Self::Invalid,
        }
    }
}

/// What a frame's payload is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Records that were committed together.
    Commit = 1,
    /// The state that the records so far fold to.
    Snapshot = 2,
    /// A state that the records so far do not fold to, because a repair found some of them lost.
    Anchor = 3,
}

/// The fields before a payload, and where they were found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Head {
    pub(crate) offset: u64,
    /// The length of the whole frame, with its head and its trailer.
    pub(crate) len: u32,
    pub(crate) version: u8,
    pub(crate) kind: u8,
    /// How many records precede the frame.
    pub(crate) sequence: u64,
    /// How many records it holds.
    pub(crate) count: u32,
}

impl Head {
    /// The head of a new frame; `None` if the payload does not fit in one.
    pub(crate) fn new(
        offset: u64,
        kind: Kind,
        sequence: u64,
        count: usize,
        payload: &[u8],
    ) -> Option<Self> {
        (payload.len() <= MAX_PAYLOAD_LEN).then_some(Self {
            offset,
            len: u32::try_from(MIN_FRAME_LEN + payload.len()).ok()?,
            version: FORMAT_VERSION,
            kind: kind as u8,
            sequence,
            count: u32::try_from(count).ok()?,
        })
    }

    /// Reads a head that carries the seal of `offset` and a possible length. The checksum, which
    /// vouches for the other fields, is not looked at.
    #[inline]
    pub(crate) fn parse(mut bytes: &[u8], salt: Salt, offset: u64) -> Option<Self> {
        let rest = &mut bytes;
        if take(rest)? != salt.seal(offset) {
            return None;
        }
        let len = u32::from_le_bytes(take(rest)?);
        let [version, kind] = take(rest)?;
        let sequence = u64::from_le_bytes(take(rest)?);
        let count = u32::from_le_bytes(take(rest)?);
        let possible = (MIN_FRAME_LEN..=MAX_FRAME_LEN).contains(&(len as usize));
        possible.then_some(Self { offset, len, version, kind, sequence, count })
    }

    /// The whole frame around `payload`.
    pub(crate) fn frame(&self, salt: Salt, payload: &[u8]) -> Vec<u8> {
        let mut frame = Vec::with_capacity(self.len as usize);
        frame.extend(salt.seal(self.offset));
        frame.extend(self.len.to_le_bytes());
        frame.extend([self.version, self.kind]);
        frame.extend(self.sequence.to_le_bytes());
        frame.extend(self.count.to_le_bytes());
        frame.extend(payload);
        frame.extend(self.len.to_le_bytes());
        frame.extend(checksum(&frame).to_le_bytes());
        frame
    }

    /// `None` for a frame of a newer writer.
    pub(crate) fn kind(&self) -> Option<Kind> {
        if !is_readable(self.version) {
            return None;
        }
        let known = [Kind::Commit, Kind::Snapshot, Kind::Anchor];
        known.into_iter().find(|&kind| self.kind == kind as u8)
    }

    pub(crate) fn end(&self) -> u64 {
        self.offset + u64::from(self.len)
    }

    /// The sequence number of the frame that follows.
    pub(crate) fn next_sequence(&self) -> u64 {
        self.sequence.saturating_add(u64::from(self.count))
    }
}

/// The length that the frame which ends with `bytes` claims.
#[inline]
pub(crate) fn trailing_len(bytes: &[u8]) -> Option<u32> {
    take(&mut &bytes.last_chunk::<TRAILER_LEN>()?[..]).map(u32::from_le_bytes)
}
