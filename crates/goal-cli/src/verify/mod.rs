//! Finds out whether a proposal is true. Everything here returns a value and commits nothing.

mod check;

mod consult;
mod counts;
mod excerpt;
mod pipeline;
mod score;
mod site;
pub mod suite;

pub use self::check::run_check;
pub use self::consult::{NoAnswer, Question, Spend, ask, ask_agent};
pub use self::pipeline::{filters_output, may_hide_failure};
pub use self::score::measure;
pub use self::site::Site;
