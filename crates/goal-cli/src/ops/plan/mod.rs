//! Plans on this machine: what one is asked to do, its tasks' worktrees, and where it stands.

mod assignment;
mod attention;
pub mod branch;
mod changes;
mod chore;
mod edits;
mod find;
mod goal;
mod landing;
mod preparation;
mod preview;
mod request;
mod reverts;
mod run;
mod summary;
mod task;
mod view;
pub mod wishes;

pub use self::changes::whole_diff;
pub use self::find::{find, name_of, never_begun, place_of_file, plan_of};
pub use self::preview::PlanPreview;
pub use self::request::{Options, Request, TaskSpec, defaults, terms};
pub use self::run::Runner;
pub use self::summary::PlanSummaryView;
pub use self::task::{TaskRun, Watcher};
pub use self::view::{PlanListView, PlanStatus, PlanView, TaskState, TaskView};
pub use crate::plan::inbox;
pub use crate::plan::log::{Follower, is_running};
pub use crate::plan::{pause, refuse_inside_turn};
