//! A Goal's work as one report: how it ended, what deserves a look, and what each turn did.

mod attention;
mod lost_work;
mod markdown;
mod story;
mod turns;
mod view;

pub use self::attention::{Attention, AttentionKind};
pub use self::markdown::{attention_section, changes_section};
pub use self::view::SummaryView;
