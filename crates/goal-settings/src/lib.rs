//! Layered, validated settings for the goal runtime.
//!
//! One table, [`Key`], describes every setting. Validation, command-line flags, environment
//! variables, the JSON Schema and the reference page all come from it. [`Sources`] stacks the
//! places that can set a value, and yields [`Settings`] with typed getters.
//!
//! ```
//! use goal_core::Grant;
//! use goal_settings::{Key, Layer, Sources};
//!
//! let mut flags = Layer::new();
//! flags.set_text(Key::TokenBudget, "500k")?;
//!
//! let settings = Sources::new()
//!     .user_file("no/such/settings.json")
//!     .environment([("GOAL_MAX_TURNS", "20"), ("GOAL_MAX_TOKENS", "2m")])
//!     .flags(flags)
//!     .load()?;
//!
//! assert!(settings.grants().contains(&Grant::tokens(500_000)?));
//! assert!(settings.grants().contains(&Grant::turns(20)?));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! What this reference hides serves the `goal` command, and may change in any release.

mod choices;
mod document;
mod edit;
mod error;
mod excerpt;
mod file;
mod host;
mod key;
mod kind;
mod layer;
mod origin;
#[doc(hidden)]
pub mod plan;
mod price;
mod schema;
mod score;
mod settings;
mod sources;
mod table;
mod value;

pub use choices::{AgentChoice, AgentName, Delegate, ModelProposed, Permissions};
pub use error::{Error, Warning};
#[doc(hidden)]
pub use host::HostPattern;
pub use layer::Layer;
pub use settings::Settings;
pub use sources::Sources;
pub use table::Key;
#[doc(hidden)]
pub use {
    edit::Scope,
    key::{Arity, UnknownKey},
    origin::Origin,
    schema::json_schema,
    sources::Wishes,
    table::WorkspaceRule,
};
