//! What commands, tools and routes share. Nothing here prints.

pub mod catalog;
mod commit;
pub mod configure;
pub mod context;
pub mod control;
pub mod error_file;
pub mod follow_up;
pub mod in_turn;
pub mod markdown;
pub mod plan;
pub mod record;
pub mod running;
pub mod say;
pub mod subject;
pub mod target;
pub mod turns;
pub mod worktree;
