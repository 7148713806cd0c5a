//! goal-settings
