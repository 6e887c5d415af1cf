//! The one recipe for `dimgate.wasm`. The build script and `dimgate-recipe` both follow it, so that every
//! host has the same bytes.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

const TARGET: &str = "wasm32-unknown-unknown";
/// Every host's cap on the module's memory.
const MAX_MEMORY: u64 = 2 << 30;

/// Writes `dimgate.wasm`, its JavaScript glue and the protocol's source into `out`.
pub(crate) fn build(workspace: &Path, target_dir: &Path, out: &Path) -> Result<()> {
    add_target()?;
    let compiled = compile(workspace, &target_dir.join("module"))?;
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(compiled).out_name("dimgate").web(true)?.typescript(true).omit_default_module_path(true);
    bindgen.reset_state_function(true).remove_name_section(true).remove_producers_section(true).generate(out)?;
    fs::rename(out.join("dimgate_bg.wasm"), out.join("dimgate.wasm"))?;
    fs::remove_file(out.join("dimgate_bg.wasm.d.ts"))?;

    let protocol = out.join("protocol");
    fs::create_dir_all(&protocol)?;
    for file in fs::read_dir(workspace.join("kernel/src/protocol"))? {
        let file = file?;
        fs::copy(file.path(), protocol.join(file.file_name()))?;
    }
    Ok(())
}

fn tool(name: &str) -> Command {
    Command::new(env::var_os(name.to_uppercase()).unwrap_or_else(|| name.into()))
}

fn add_target() -> Result<()> {
    let libraries =
        tool("rustc").args(["--print", "target-libdir", "--target", TARGET]).output().context("cannot run rustc")?;
    let is_there = Path::new(String::from_utf8_lossy(&libraries.stdout).trim()).exists();
    let added = || Command::new("rustup").args(["target", "add", TARGET]).status().is_ok_and(|status| status.success());
    ensure!(is_there || added(), "Rust lacks the target {TARGET}; run `rustup target add {TARGET}`");
    Ok(())
}

fn compile(workspace: &Path, target_dir: &Path) -> Result<PathBuf> {
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let flags = [
        // Reference types would need a table that only the JavaScript glue can fill.
        "-Ctarget-feature=+simd128,-reference-types".into(),
        // `#[inline]` in libraries would else outweigh the profile's wish for size.
        "-Cllvm-args=-inlinehint-threshold=100".into(),
        format!("-Clink-arg=--max-memory={MAX_MEMORY}"),
        format!("--remap-path-prefix={}=cargo", cargo_home.context("cannot find cargo's home")?.display()),
    ];
    let mut cargo = tool("cargo");
    cargo.args(["build", "--locked", "--package", "dimgate-wasm", "--profile", "module", "--target", TARGET]);
    cargo.arg("--target-dir").arg(target_dir).current_dir(workspace);
    // Whatever shapes the outer build must not shape this one.
    let outer = ["CARGO_PROFILE_", "CARGO_BUILD_", "CARGO_INCREMENTAL", "RUSTC_WORKSPACE_WRAPPER", "RUSTFLAGS"];
    for (name, _) in
        env::vars_os().filter(|(name, _)| outer.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)))
    {
        cargo.env_remove(name);
    }
    let status = cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")).status().context("cannot run cargo")?;
    ensure!(status.success(), "the kernel does not build for {TARGET}");
    Ok(target_dir.join(TARGET).join("module/dimgate_wasm.wasm"))
}
