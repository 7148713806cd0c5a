//! The files that together are one database.

/// What a database adds to its file's name for a log, which holds part of its content.
const LOGS: [&str; 3] = ["-journal", "-wal", ".wal"];
/// What a database adds to its file's name for the index of its log.
const INDEX: &str = "-shm";

/// The database that the file at `path` would be, or be part of.
pub fn database_of(path: &[u8]) -> &[u8] {
    logged_by(path).or(path.strip_suffix(INDEX.as_bytes())).unwrap_or(path)
}

/// The database whose log the file at `path` would be.
pub fn logged_by(path: &[u8]) -> Option<&[u8]> {
    LOGS.iter().find_map(|ending| path.strip_suffix(ending.as_bytes()))
}
