//! Linux: namespaces where the user may make them, and Landlock where not.
//!
//! A command confines itself between `fork` and `exec`, so no other program is needed. Code that
//! runs there must neither allocate nor lock: all that it needs is prepared before the `fork`.

mod arrival;
mod broker;
mod heap;
mod kernel;
mod landlock;
mod mechanism;
mod mount_plan;
mod mounts;
mod namespaces;
mod private_tmp;
mod reports;
mod siblings;
mod sockets;

pub use self::arrival::Arrival;
pub use self::kernel::command_line_address;
pub use self::mechanism::Mechanism;
