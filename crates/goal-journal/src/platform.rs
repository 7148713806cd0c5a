//! The file operations that differ between Unix and Windows.

pub(crate) use imp::*;

#[cfg(unix)]
mod imp {
    use std::fs::{self, DirBuilder, File, OpenOptions};
    use std::io;
    use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
    use std::path::Path;

    /// Tells a file from the one that replaces it: its device and inode.
    pub(crate) type Identity = (u64, u64);

    pub(crate) fn identity(file: &File) -> io::Result<Identity> {
        file.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
    }

    /// The identity and the length of the file at `path`.
    pub(crate) fn look_up(path: &Path) -> io::Result<(Identity, u64)> {
        // Asking for a file's times, as `metadata` does, makes Linux give the next write a fresh
        // one, and ext4 may then write the inode at every sync. A sandbox may forbid `statx`.
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{AtFlags, CWD, StatxFlags, makedev, statx};
            if let Ok(found) =
                statx(CWD, path, AtFlags::empty(), StatxFlags::INO | StatxFlags::SIZE)
            {
                let device = makedev(found.stx_dev_major, found.stx_dev_minor);
                return Ok(((device, found.stx_ino), found.stx_size));
            }
        }
        fs::metadata(path).map(|metadata| ((metadata.dev(), metadata.ino()), metadata.len()))
    }

    /// Locks are advisory here, so the journal itself carries them.
    pub(crate) fn lock_file(_journal: &Path) -> io::Result<Option<File>> {
        Ok(None)
    }

    pub(crate) fn private_file() -> OpenOptions {
        let mut options = OpenOptions::new();
        options.read(true).write(true).mode(0o600);
        options
    }

    pub(crate) fn private_folder() -> DirBuilder {
        let mut builder = DirBuilder::new();
        builder.mode(0o700);
        builder
    }

    pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
        File::open(folder)?.sync_all()
    }

    pub(crate) fn read_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        file.read_exact_at(buffer, offset)
    }

    pub(crate) fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
        file.write_all_at(bytes, offset)
    }
}

#[cfg(windows)]
mod imp {
    use std::fs::{DirBuilder, File, OpenOptions};
    use std::io;
    use std::os::windows::fs::FileExt;
    use std::path::Path;

    use crate::frame::FILE_HEADER_LEN;

    /// Tells a file from the one that replaces it: its header, which holds the salt.
    pub(crate) type Identity = [u8; FILE_HEADER_LEN as usize];

    pub(crate) fn identity(file: &File) -> io::Result<Identity> {
        let mut header = Identity::default();
        file.seek_read(&mut header, 0)?;
        Ok(header)
    }

    /// The identity and the length of the file at `path`.
    pub(crate) fn look_up(path: &Path) -> io::Result<(Identity, u64)> {
        let file = File::open(path)?;
        Ok((identity(&file)?, file.metadata()?.len()))
    }

    /// A lock here bars reads of the locked file, so another file carries it.
    pub(crate) fn lock_file(journal: &Path) -> io::Result<Option<File>> {
        private_file().create(true).open(journal.with_added_extension("lock")).map(Some)
    }

    /// Access is inherited from the folder, which in a user's profile is private.
    pub(crate) fn private_file() -> OpenOptions {
        let mut options = OpenOptions::new();
        options.read(true).write(true);
        options
    }

    pub(crate) fn private_folder() -> DirBuilder {
        DirBuilder::new()
    }

    /// The standard library cannot open a folder to sync it here.
    pub(crate) fn sync_folder(_folder: &Path) -> io::Result<()> {
        Ok(())
    }

    pub(crate) fn read_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut done = 0;
        while done < buffer.len() {
            match file.seek_read(&mut buffer[done..], offset + done as u64)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                read => done += read,
            }
        }
        Ok(())
    }

    pub(crate) fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut done = 0;
        while done < bytes.len() {
            match file.seek_write(&bytes[done..], offset + done as u64)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                written => done += written,
            }
        }
        Ok(())
    }
}
