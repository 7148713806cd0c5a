//! goal-journal
