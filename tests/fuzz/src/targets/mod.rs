//! The targets. Each makes its seeds, and runs an input and asserts what must hold of any.

mod commands;
mod journal;
mod pattern;
mod policy;
mod reply;
mod rule;
mod schema;
mod shield;
mod text;
mod wire;

pub struct Target {
    pub seeds: fn() -> Vec<Vec<u8>>,
    pub run: fn(&[u8]),
}

pub fn named(name: &str) -> Target {
    macro_rules! one_of {
        ($($target:ident)*) => {
            match name {
                $(stringify!($target) => Target { seeds: $target::seeds, run: $target::run },)*
                _ => panic!("there is no target `{name}`"),
            }
        };
    }
    one_of!(commands journal pattern policy reply rule schema shield text wire)
}
