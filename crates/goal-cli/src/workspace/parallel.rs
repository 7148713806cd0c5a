//! Spreads a list of jobs over threads.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::files::WorkspaceError;

/// Maps `items` in order, with helper threads if there are enough items to pay for them.
pub fn map_in_parallel<T: Sync, R: Send + Sync>(
    items: &[T],
    map: impl Fn(&T) -> Result<R, WorkspaceError> + Sync,
) -> Result<Vec<R>, WorkspaceError> {
    const ITEMS_PER_THREAD: usize = 16;
    const MAX_THREADS: usize = 16;

    let wanted = (items.len() / ITEMS_PER_THREAD).min(MAX_THREADS);
    if wanted < 2 {
        return items.iter().map(map).collect();
    }
    let results: Vec<OnceLock<R>> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let failure = OnceLock::new();
    let work = || {
        while failure.get().is_none() {
            let index = next.fetch_add(1, Ordering::Relaxed);
            match items.get(index).map(&map) {
                Some(Ok(result)) => _ = results[index].set(result),
                Some(Err(error)) => _ = failure.set(error),
                None => break,
            }
        }
    };
    thread::scope(|scope| {
        for _ in 1..wanted.min(thread::available_parallelism().map_or(1, usize::from)) {
            // A helper that cannot start leaves its part to the others.
            _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    let results = results.into_iter().filter_map(OnceLock::into_inner);
    failure.into_inner().map_or_else(|| Ok(results.collect()), Err)
}
