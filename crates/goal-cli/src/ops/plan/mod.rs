//! Plans on this machine: what one is asked to do, its tasks' worktrees, and where it stands.

mod branch;
mod find;
mod goal;
mod landing;
mod preview;
mod request;
mod run;
mod task;
mod view;

pub use self::find::{find, plan_of};
pub use self::preview::PlanPreview;
pub use self::request::{Options, Request, TaskSpec};
pub use self::run::Runner;
pub use self::task::Watcher;
pub use self::view::{PlanListView, PlanStatus, PlanView, TaskState, TaskView};
pub use crate::plan::log::{Follower, is_running};
pub use crate::plan::pause;
