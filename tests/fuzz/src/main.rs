//! One libFuzzer program for all targets. `FUZZ_TARGET` names one; given a file, it runs that input alone.

#![no_main]

mod check;
mod host;
mod mutate;
mod seeds;
#[path = "../../../kernel/tests/model/store.rs"]
mod store;
mod targets;

use std::sync::LazyLock;

use targets::Target;

static TARGET: LazyLock<Target> =
    LazyLock::new(|| targets::named(&std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET names a target")));

libfuzzer_sys::fuzz_target!(
    init: if let Some(folder) = std::env::var_os("FUZZ_SEED_INTO") {
        seeds::write(folder.as_ref(), (TARGET.seeds)());
    },
    |input: &[u8]| (TARGET.run)(input)
);

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    match mutate::as_json(&buffer[..size], seed).filter(|mutated| mutated.len() <= max_size) {
        Some(mutated) => {
            buffer[..mutated.len()].copy_from_slice(&mutated);
            mutated.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(buffer, size, max_size),
    }
});
