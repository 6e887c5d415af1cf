//! Runs the real binary, as a user would.

#![cfg(test)]

mod check;
mod decide;
mod run;
mod sandbox;
mod terminal;
