//! The `dimgate` command.

fn main() {}
