//! Lets a copy of the runner that lives long give up the memory that it was made with.
//!
//! Otherwise each page that the runner writes afterwards is copied, and stays there twice.
#![allow(unsafe_code)]

use std::io;
use std::ops::Range;

/// Where this process has allocated memory, but for the calling thread's own stack and variables.
pub struct Heap(Vec<Range<usize>>);

impl Heap {
    pub fn find() -> io::Result<Self> {
        let on_stack = 0_u8;
        // SAFETY: it only returns the address of this thread's `errno`.
        let thread_variable = unsafe { libc::__errno_location() };
        let needed = [(&raw const on_stack).addr(), thread_variable.addr()];

        let mappings = std::fs::read("/proc/self/maps")?;
        let mappings = String::from_utf8_lossy(&mappings);
        let mut areas: Vec<Range<usize>> = mappings.lines().filter_map(allocated).collect();
        areas.retain(|area| !needed.iter().any(|address| area.contains(address)));

        // This list is read while the areas go, so the one that holds it must be the last.
        let list = areas.as_ptr().addr();
        areas.sort_unstable_by_key(|area| area.contains(&list));
        Ok(Self(areas))
    }

    /// Only for a copy that the calling thread has made of the process. Afterwards that may do
    /// nothing but system calls, since all of its heap reads as zeros.
    pub fn give_up(&self) {
        for Range { start, end } in self.0.iter().cloned() {
            let address = std::ptr::with_exposed_provenance_mut(start);
            // SAFETY: the copy has no other thread, and reads none of this memory again.
            unsafe { libc::madvise(address, end - start, libc::MADV_DONTNEED) };
        }
    }
}

/// The addresses in a line of `/proc/self/maps`, if they are writable and belong to no file.
fn allocated(line: &str) -> Option<Range<usize>> {
    const FIELDS_BEFORE_NAME: usize = 3;

    let mut fields = line.split_ascii_whitespace();
    let (start, end) = fields.next()?.split_once('-')?;
    let is_private = fields.next()? == "rw-p";
    let is_anonymous = matches!(fields.nth(FIELDS_BEFORE_NAME), None | Some("[heap]"));
    let address = |digits| usize::from_str_radix(digits, 16).ok();
    (is_private && is_anonymous).then_some(address(start)?..address(end)?)
}
