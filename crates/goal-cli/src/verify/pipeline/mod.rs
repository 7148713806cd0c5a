//! Reads a check's command as the shell would: its pipelines, and the programs that decide it.

mod filters;
mod flow;
mod launch;
mod parse;

mod programs;
mod syntax;
#[cfg(test)]
#[cfg(unix)]
mod tests;
mod wrap;

pub use self::filters::filters_output;
pub use self::programs::{expects_failure, scripts_run};
pub use self::wrap::{exposing_failures, may_hide_failure};
