//! A file's type and permissions.

use std::fs::Metadata;

/// In the bits that Unix and git use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(pub u32);

impl Mode {
    pub const FILE: Self = Self(0o100_644);
    pub const EXECUTABLE: Self = Self(0o100_755);
    pub const LINK: Self = Self(0o120_000);
    pub const FOLDER: Self = Self(0o40_755);
    /// A submodule's commit. Git's own mode for it marks what a recorded state leaves out.
    pub const SUBMODULE: Self = Self(0o160_644);

    #[cfg(unix)]
    pub fn of_folder(metadata: &Metadata) -> Self {
        Self(std::os::unix::fs::MetadataExt::mode(metadata) & 0o777 | 0o40_000)
    }

    #[cfg(not(unix))]
    pub const fn of_folder(_: &Metadata) -> Self {
        Self::FOLDER
    }

    pub const fn is_folder(self) -> bool {
        self.0 & !0o777 == 0o40_000
    }

    /// `None` for a folder or a special file.
    pub fn of(metadata: &Metadata) -> Option<Self> {
        match metadata.file_type() {
            kind if kind.is_symlink() => Some(Self::LINK),
            kind if !kind.is_file() => None,
            #[cfg(unix)]
            _ => Some(Self(std::os::unix::fs::MetadataExt::mode(metadata) & 0o100_777)),
            #[cfg(not(unix))]
            _ => Some(Self::FILE),
        }
    }

    /// The mode that git gives a file, a link or a submodule.
    pub const fn in_git(self) -> u32 {
        match self.kind() {
            Self::SUBMODULE => 0o160_000,
            Self(bits) => bits,
        }
    }

    /// Which of the constants a file or a link counts as.
    pub const fn kind(self) -> Self {
        match self {
            Self::LINK | Self::SUBMODULE => self,
            Self(bits) if bits & 0o100 != 0 => Self::EXECUTABLE,
            _ => Self::FILE,
        }
    }
}
