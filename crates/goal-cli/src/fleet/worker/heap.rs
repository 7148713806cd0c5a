//! Keeps a worker's memory small, since each sandboxed command starts in a copy of it.

/// By default glibc gives each busy thread a heap of its own, and every one of them grows.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn share_among_threads() {
    const HEAPS: i32 = 1;
    // SAFETY: it takes no pointer, and bears only on heaps that are made later.
    #[allow(unsafe_code)]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, HEAPS);
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub const fn share_among_threads() {}
