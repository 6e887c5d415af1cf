//! `dimgate-schema-conformance SEED COUNT` compares the kernel with the `jsonschema` crate, on so many values
//! under generated schemas and on a fifth as many texts under formats.

mod formats;
mod gate;
mod reference;
mod schemas;
mod values;

use std::process::ExitCode;

use fastrand::Rng;

use gate::Gate;

const VALUES_PER_SCHEMA: usize = 40;
const FAULTS_SHOWN: usize = 30;

fn main() -> ExitCode {
    let numbers: Result<Vec<usize>, _> = std::env::args().skip(1).map(|word| word.parse()).collect();
    let Ok(&[seed, count]) = numbers.as_deref() else {
        eprintln!("usage: dimgate-schema-conformance SEED COUNT");
        return ExitCode::from(2);
    };
    let rng = &mut Rng::with_seed(seed as u64);
    let mut faults = compare_schemas(rng, count);
    faults.extend(formats::compare(rng, count / 5));
    faults.sort_by_key(String::len);
    faults.iter().take(FAULTS_SHOWN).for_each(|fault| eprintln!("{fault}"));
    println!("{} faults", faults.len());
    ExitCode::from(u8::from(!faults.is_empty()))
}

fn compare_schemas(rng: &mut Rng, count: usize) -> Vec<String> {
    let (mut faults, mut cases, mut valid, mut unread) = (Vec::new(), 0, 0, 0);
    let schemas = count.div_ceil(VALUES_PER_SCHEMA);
    for _ in 0..schemas {
        let (draft, schema) = schemas::generate(rng);
        let reference = reference::validator(draft, &schema);
        let mut gate = Gate::new(&schema);
        for _ in 0..VALUES_PER_SCHEMA {
            let args = values::arguments(rng, draft, &schema);
            let expected = reference.is_valid(&args);
            let found = gate.admits(&args);
            (cases, valid) = (cases + 1, valid + usize::from(expected));
            if found != Ok(expected) {
                faults.push(format!("{found:?} where the reference says {expected}: {args} under {draft:?} {schema}"));
            }
        }
        unread += gate.unread_texts;
    }
    let share = 100.0 * valid as f64 / cases as f64;
    println!("{cases} values under {schemas} schemas: {share:.1}% valid, {unread} texts sent as unread");
    faults
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn one_in(rng: &mut Rng, odds: usize) -> bool {
    rng.usize(..odds) == 0
}
