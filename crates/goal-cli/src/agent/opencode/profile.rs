//! What is known of opencode, in either way of running it.

use crate::agent::driver::{Abilities, Profile, Support};

pub const PROFILE: Profile = Profile {
    version_tried: "1.19.5",
    oldest_version: None,
    abilities: Abilities {
        tokens: Support::Yes,
        cost: Support::Maybe,
        each_call: Support::Yes,
        steering: Support::Yes,
    },
};

/// The arguments that a read-only conversation does not get.
pub const WIDENING: &[&str] =
    &["--agent", "--attach", "--auto", "--command", "--dangerously-skip-permissions", "--yolo"];
