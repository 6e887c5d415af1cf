//! Builds the module, or takes the one that a packaged crate carries, and compiles it ahead of time so
//! that start-up needs no compiler.

mod recipe;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

fn main() -> Result<()> {
    let (root, out) = (PathBuf::from(env::var("CARGO_MANIFEST_DIR")?), PathBuf::from(env::var("OUT_DIR")?));
    let workspace = root.join("..");
    let module = if workspace.join("kernel/wasm/Cargo.toml").exists() {
        for source in
            ["kernel/src", "kernel/Cargo.toml", "kernel/wasm/src", "kernel/wasm/Cargo.toml", "Cargo.toml", "Cargo.lock"]
        {
            println!("cargo::rerun-if-changed={}", workspace.join(source).display());
        }
        // One folder for every profile, so that the kernel is built once.
        let target_dir = out.ancestors().find(|folder| folder.join("CACHEDIR.TAG").exists()).unwrap_or(&out);
        recipe::build(&workspace, target_dir, &out)?;
        out.clone()
    } else {
        println!("cargo::rerun-if-changed=module");
        root.join("module")
    };
    let wasm = fs::read(module.join("dimgate.wasm"))
        .context("the crate was packaged without its module; run `cargo run -p dimgate-recipe host/module` first")?;
    precompile(&wasm, &out.join("dimgate.cwasm")).map_err(anyhow::Error::msg)?;
    println!("cargo::rustc-env=DIMGATE_MODULE_DIR={}", module.display());
    println!("cargo::rustc-env=DIMGATE_MODULE_SHA256={:x}", Sha256::digest(&wasm));
    println!("cargo::rustc-check-cfg=cfg(feature, values(\"typescript\"))");
    Ok(())
}

/// For the target's baseline and not for this machine's processor, so that the program runs on others.
fn precompile(wasm: &[u8], path: &Path) -> wasmtime::Result<()> {
    let (mut config, target) = (wasmtime::Config::new(), env::var("TARGET")?);
    config.target(&target)?;
    if target.starts_with("x86_64") {
        for flag in ["has_sse3", "has_ssse3", "has_sse41", "has_sse42", "has_popcnt"] {
            #[expect(unsafe_code, reason = "part of loading the module")]
            // SAFETY: wasmtime refuses to load the result on a processor without these.
            unsafe {
                config.cranelift_flag_enable(flag)
            };
        }
    }
    Ok(fs::write(path, wasmtime::Engine::new(&config)?.precompile_module(wasm)?)?)
}
