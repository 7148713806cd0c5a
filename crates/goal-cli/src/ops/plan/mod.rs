//! Plans: reading one, running it, and saying where it stands.

mod base;
mod branch;
mod file;
mod goal;
mod landing;
mod lines;
mod log;
mod oversight;
mod request;
mod run;
mod shared;
mod task;
mod view;

pub use self::log::{Follower, is_running};
pub use self::request::{Options, Request, TaskSpec, find, plan_of};
pub use self::run::{Runner, pause};
pub use self::shared::Watcher;
pub use self::view::{PlanListView, PlanStatus, PlanView, TaskState, TaskView};
