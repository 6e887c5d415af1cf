//! `js/protocol.ts` is generated from the protocol. `UPDATE=1 cargo test -p dimgate-kernel` writes it.

use std::any::TypeId;
use std::collections::{BTreeMap, HashSet};

use dimgate_kernel::protocol::wire::{self, Tag};
use dimgate_kernel::protocol::{self, Batch, Code, Reply, Setup, SetupAnswer, sql};
use serde_json::json;
use ts_rs::{Config, TS, TypeVisitor};

struct Declarations {
    config: Config,
    seen: HashSet<TypeId>,
    by_name: BTreeMap<String, String>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if !self.seen.insert(TypeId::of::<T>()) {
            return;
        }
        if T::output_path().is_some() {
            let declaration = format!("{}export {}\n", T::docs().unwrap_or_default(), T::decl(&self.config));
            self.by_name.insert(T::ident(&self.config), declaration);
        }
        T::visit_dependencies(self);
        T::visit_generics(self);
    }
}

fn generate() -> String {
    let mut types =
        Declarations { config: Config::new().with_large_int("number"), seen: HashSet::new(), by_name: BTreeMap::new() };
    types.visit::<(Setup, SetupAnswer, Batch, Reply)>();
    let tags = json!({
        "NULL": Tag::NULL, "BOOL": Tag::BOOL, "INTEGER": Tag::INTEGER, "NUMBER": Tag::NUMBER, "STRING": Tag::STRING,
        "NAME": Tag::NAME, "LIST": Tag::LIST, "MAP": Tag::MAP, "JSON": Tag::JSON, "INVALID": Tag::INVALID,
        "TOO_LARGE": Tag::TOO_LARGE, "UNREAD": Tag::UNREAD,
    });
    let constants = [
        ("CODES", json!(Code::ALL)),
        ("VERDICTS", json!(Code::ALL.iter().map(|code| code.verdict()).collect::<Vec<_>>())),
        ("GATE_FAILED", json!(protocol::GATE_FAILED)),
        ("BATCH_JOBS", json!(protocol::BATCH_JOBS)),
        ("FACT_TIMEOUT", json!(protocol::FACT_TIMEOUT)),
        ("BUSY_TIMEOUT", json!(protocol::BUSY_TIMEOUT)),
        ("MODEL_TIMEOUT", json!(protocol::MODEL_TIMEOUT)),
        ("MODEL_RETRIES", json!(protocol::MODEL_RETRIES)),
        ("PROPOSAL_TOOL", json!(protocol::PROPOSAL_TOOL)),
        ("JUDGE_TIMEOUT", json!(protocol::JUDGE_TIMEOUT)),
        ("TAG", tags),
        ("TAG_BITS", json!(wire::TAG_BITS)),
        ("REQUEST_BYTES", json!(wire::REQUEST_BYTES)),
        ("FILE_BYTES", json!(wire::FILE_BYTES)),
        ("DEFAULT_STORE", json!(sql::DEFAULT_STORE)),
        ("POSTGRES_SIGNS", json!(sql::POSTGRES_SIGNS)),
        ("NESTING", json!(wire::NESTING)),
        ("FORMAT", json!(sql::FORMAT)),
        ("SQLITE", json!(sql::SQLITE)),
        ("SQLITE_WRITES", json!(sql::SQLITE_WRITES)),
        ("POSTGRES", json!(sql::POSTGRES)),
        ("POSTGRES_WRITES", json!(sql::POSTGRES_WRITES)),
        ("POSTGRES_SETTINGS", json!(sql::POSTGRES_SETTINGS)),
    ];
    let constants = constants.map(|(name, value)| format!("export const {name} = {value:#} as const;\n"));
    let header =
        "// Generated from kernel/src/protocol by `UPDATE=1 cargo test -p dimgate-kernel`. Do not edit.\n".to_owned();
    let text = [header].into_iter().chain(constants).chain(types.by_name.into_values()).collect::<Vec<_>>().join("\n");
    text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

#[test]
fn the_typescript_protocol_is_current() {
    let (path, generated) = (concat!(env!("CARGO_MANIFEST_DIR"), "/../js/protocol.ts"), generate());
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(path, &generated).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == generated, "run `UPDATE=1 cargo test -p dimgate-kernel`");
}
