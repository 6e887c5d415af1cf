//! The exports inside a JavaScript engine: `wasm-pack test --node kernel/wasm`.

#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "clippy does not know these for tests")]
#![cfg(target_arch = "wasm32")]
#![expect(unsafe_code, reason = "it calls the exports as a host does")]

use dimgate_kernel::protocol::Code;
use dimgate_kernel::protocol::wire::{TAG_BITS, Tag};
use dimgate_wasm::{dimgate_check, setup};
use wasm_bindgen_test::wasm_bindgen_test;

/// Gives the answer or the failure, as JSON.
#[cfg(test)]
fn load(source: &str) -> Result<serde_json::Value, serde_json::Value> {
    let command = serde_json::json!({ "load": { "handle": 0, "source": source, "liveFacts": [] } });
    let json = |value| serde_wasm_bindgen::from_value(value).unwrap();
    setup(&command.to_string()).map(json).map_err(json)
}

#[wasm_bindgen_test]
fn a_policy_that_javascript_loads_decides_encoded_requests() {
    let answer = load("{ agent: { agent_id: a }, tools: { t: { roles: [] } } }").unwrap();
    assert_eq!(answer["load"]["agents"][0], "a");
    let check = |agent: u32| {
        let request = [agent << TAG_BITS | Tag::NAME, 1 << TAG_BITS | Tag::NAME, Tag::NULL, Tag::MAP];
        // SAFETY: these are the request's own address and length.
        unsafe { dimgate_check(0, request.as_ptr().cast(), size_of_val(&request), 0.0) }
    };
    assert_eq!([check(0), check(1)], [Code::NotPermitted as u32, Code::UnknownAgent as u32]);
}

#[wasm_bindgen_test]
fn mistakes_reach_javascript_with_their_places() {
    let problem = &load("agent: { agent_id: a }\ntols: {}").unwrap_err()["problems"][0];
    assert_eq!((problem["line"].as_f64(), problem["help"].as_str()), (Some(2.0), Some("did you mean `tools`?")));
}
