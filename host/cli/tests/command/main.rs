//! Runs the real binary, as a user would.

#![cfg(test)]

mod audit;
mod check;
mod decide;
mod init;
mod operator;
mod registry;
mod report;
mod run;
mod sandbox;
mod terminal;
