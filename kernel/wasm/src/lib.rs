//! The exports of `dimgate.wasm`, and nothing else.
//!
//! Decisions cross as bytes, through exports that every host shares. A host writes its input into memory
//! from [`dimgate_alloc`]. An export that answers in bytes gives the address of their count, as a
//! little-endian `u32` that they follow; they last until the next such call.

#![expect(unsafe_code, reason = "an export has a fixed name and takes addresses")]

use std::cell::RefCell;

use dimgate_kernel::Kernel;
use dimgate_kernel::protocol::{Failure, FailureCode, Setup};
use serde::Serialize;
use wasm_bindgen::prelude::*;

/// A journalled call allocates some hundred times, and this is quicker and smaller than the default.
#[cfg(target_family = "wasm")]
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

thread_local! {
    static KERNEL: RefCell<Kernel> = RefCell::default();
    static OUTPUT: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// A buffer larger than this is freed at the next answer.
const KEPT_OUTPUT_BYTES: usize = 1 << 16;

fn answer(parts: &[&[u8]]) -> *const u8 {
    OUTPUT.with_borrow_mut(|output| {
        output.clear();
        output.shrink_to(KEPT_OUTPUT_BYTES);
        output.extend((parts.iter().map(|part| part.len()).sum::<usize>() as u32).to_le_bytes());
        parts.iter().for_each(|part| output.extend_from_slice(part));
        output.as_ptr()
    })
}

fn malformed(error: impl std::fmt::Display) -> Failure {
    Failure::new(FailureCode::BadRequest, format!("the command is malformed: {error}"))
}

/// Memory for `length` bytes of input, aligned to a word.
#[unsafe(no_mangle)]
pub extern "C" fn dimgate_alloc(length: usize) -> *mut u32 {
    Box::into_raw(vec![0_u32; length.div_ceil(4)].into_boxed_slice()).cast()
}

/// Gives such memory back.
///
/// # Safety
/// `address` and `length` are those of one call of [`dimgate_alloc`], and are not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dimgate_free(address: *mut u32, length: usize) {
    // SAFETY: this is the box that `dimgate_alloc` made.
    drop(unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(address, length.div_ceil(4))) });
}

/// The position in `Code::ALL` of the code for a request in the encoding of `protocol::wire`.
///
/// # Safety
/// The `length` bytes at `address` lie in memory from [`dimgate_alloc`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dimgate_check(handle: u32, address: *const u8, length: usize, now: f64) -> u32 {
    // SAFETY: the caller's promise.
    let request = unsafe { std::slice::from_raw_parts(address, length) };
    KERNEL.with_borrow_mut(|kernel| kernel.check(handle, request, now as i64) as u32)
}

/// The decision for the same request: the code's position and the reason's length, each a little-endian
/// `u32`, then the reason and the feedback.
///
/// # Safety
/// As for [`dimgate_check`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dimgate_explain(handle: u32, address: *const u8, length: usize, now: f64) -> *const u8 {
    // SAFETY: the caller's promise.
    let request = unsafe { std::slice::from_raw_parts(address, length) };
    let decision = KERNEL.with_borrow_mut(|kernel| kernel.explain(handle, request, now as i64));
    let [code, reason_length] = [decision.code as u32, decision.reason.len() as u32].map(u32::to_le_bytes);
    answer(&[&code, &reason_length, decision.reason.as_bytes(), decision.feedback.as_bytes()])
}

/// Runs a `Setup` in JSON, and answers `{"Ok": SetupAnswer}` or `{"Err": Failure}`.
///
/// # Safety
/// As for [`dimgate_check`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dimgate_setup(address: *const u8, length: usize) -> *const u8 {
    // SAFETY: the caller's promise.
    let command = parse(unsafe { std::slice::from_raw_parts(address, length) });
    let result = command.and_then(|command| KERNEL.with_borrow_mut(|kernel| kernel.setup(command)));
    answer(&[&serde_json::to_vec(&result).unwrap_or_default()])
}

/// Runs a `Batch` in JSON, and answers as `Kernel::run` does, or with a `Failure` if it is no batch.
///
/// # Safety
/// As for [`dimgate_check`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dimgate_run(address: *const u8, length: usize) -> *const u8 {
    // SAFETY: the caller's promise.
    match parse(unsafe { std::slice::from_raw_parts(address, length) }) {
        Ok(batch) => answer(&[KERNEL.with_borrow_mut(|kernel| kernel.run(batch)).as_bytes()]),
        Err(failure) => answer(&[&serde_json::to_vec(&failure).unwrap_or_default()]),
    }
}

fn parse<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T, Failure> {
    serde_json::from_str(simdutf8::basic::from_utf8(bytes).map_err(malformed)?).map_err(malformed)
}

/// Runs a `Setup` in JSON for JavaScript: gives its `SetupAnswer`, or throws a `Failure`. A second reader of
/// commands would add a hundredth to the module.
#[wasm_bindgen]
pub fn setup(command: &str) -> Result<JsValue, JsValue> {
    let command = parse::<Setup>(command.as_bytes());
    let as_json = serde_wasm_bindgen::Serializer::json_compatible();
    match command.and_then(|command| KERNEL.with_borrow_mut(|kernel| kernel.setup(command))) {
        Ok(answer) => Ok(answer.serialize(&as_json)?),
        Err(failure) => Err(failure.serialize(&as_json)?),
    }
}

/// The exports of the current instance, which JavaScript needs anew after a reset.
#[wasm_bindgen(js_name = currentExports)]
pub fn current_exports() -> js_sys::Object {
    wasm_bindgen::exports().unchecked_into()
}

/// The glue's reset calls a start function, whether or not the module has one.
#[wasm_bindgen(start, private)]
pub fn start() {}
