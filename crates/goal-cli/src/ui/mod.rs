//! What people read. Text from users and agents passes through `goal_core::text` on its way here.

pub mod changes;
pub mod control;
pub mod live;
pub mod meters;
pub mod notify;
mod output;
pub mod pager;
pub mod passages;
pub mod plan;
pub mod question;
pub mod running;
pub mod signals;
pub mod story;
pub mod summary;
pub mod table;
mod unfinished;
pub mod words;

pub use self::output::{Format, print, print_aside, print_json, report, warn, wrap};
