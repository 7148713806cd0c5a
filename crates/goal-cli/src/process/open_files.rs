//! The limit on this process's open files, whose usual value is too low for a few dozen jobs.

/// Raises the limit as far as `jobs` tasks need and the system allows. Commands inherit it, and some
/// are slow under a very high one, so it goes no further.
#[cfg(unix)]
pub fn make_room_for(jobs: usize) {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    use crate::error::OrLog;

    const FOR_ITSELF: u64 = 256;
    /// About twice what a task was seen to hold.
    const FOR_EACH_JOB: u64 = 64;

    let limit = getrlimit(Resource::Nofile);
    let needed = FOR_ITSELF + FOR_EACH_JOB * jobs as u64;
    if limit.current.is_some_and(|current| current < needed) {
        let current = Some(needed.min(limit.maximum.unwrap_or(needed)));
        setrlimit(Resource::Nofile, Rlimit { current, ..limit }).or_log("allow more open files");
    }
}

/// Windows has no such limit.
#[cfg(windows)]
pub const fn make_room_for(_jobs: usize) {}
