//! A plan on many machines. Temporal runs its reducer and hands out its tasks, and git carries all else.
//!
//! ```text
//! sender ──start──> plan workflow ──child──> attempt workflow ──activity──> worker
//!                     │  ↑ signals: the commands of a task        │
//!                     │  └ queries: the events since the last ────┘
//!                     └─activity──> one push of the record and the branch
//! ```
//!
//! A workflow is one run of a plan. What must outlast it is in the plan's *record* on the remote, so a
//! server that forgets a run has the same effect as a local runner that is killed.

mod activities;
pub mod client;
mod feed;
mod host;
mod names;
mod protocol;
mod record;
mod remote;
mod seal;
mod sent_plan;
mod server;
pub mod worker;
mod workflows;
