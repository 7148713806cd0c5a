//! Confines child processes. A [`Policy`] says what a command may touch, and a [`Sandbox`] has the
//! system enforce it: with namespaces or Landlock on Linux, and with Seatbelt on macOS.

mod denials;
mod enclosure;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
mod policy;
mod ports;
mod proxy;
// It is tested on every system.
#[cfg_attr(not(target_os = "macos"), allow(dead_code))]
mod seatbelt;
pub mod serving;
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
mod unsupported;
mod waiter;

pub use self::enclosure::{Network, Sandbox};
#[cfg(target_os = "linux")]
use self::linux as system;
#[cfg(target_os = "linux")]
pub use self::linux::command_line_address;
#[cfg(target_os = "macos")]
use self::macos as system;
pub use self::policy::{Access, PROJECT_VARIABLE, Policy, Relocation, Side, real_path};
pub use self::ports::{OwnPorts, Ports};
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
use self::unsupported as system;
pub use self::waiter::Waiter;
