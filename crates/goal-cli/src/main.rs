//! The `goal` command.

fn main() {}
