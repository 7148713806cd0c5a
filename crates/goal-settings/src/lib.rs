//! Layered, validated settings for the goal runtime.
//!
//! One table, [`Key`], describes every setting. Validation, command-line flags, environment
//! variables, the JSON Schema and the reference page all come from it. [`Sources`] stacks the
//! places that can set a value, and yields [`Settings`] with typed getters.
//!
//! ```
//! use goal_core::Grant;
//! use goal_settings::{Key, Layer, Origin, Sources};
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
//! assert_eq!(settings.origin(Key::MaxTurns), &Origin::Environment);
//!
//! // Stored with a Goal, this makes a later run go on the same way.
//! let remembered = Layer::from_remembered(&settings.remember())?;
//! assert_eq!(Sources::new().remembered(remembered).load()?.grants(), settings.grants());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod choices;
mod document;
mod edit;
mod error;
mod excerpt;
mod file;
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
pub use edit::Scope;
pub use error::{Error, Warning};
pub use key::{Arity, UnknownKey};
pub use layer::Layer;
pub use origin::Origin;
pub use schema::json_schema;
pub use settings::Settings;
pub use sources::Sources;
pub use table::{Key, WorkspaceRule};
