//! Task components made from WebAssembly text, so that tests need no wasm toolchain.

use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};

/// A component imports those that its text calls.
const IMPORTS: [(&str, &str, &str, &str); 15] = [
    ("$log", "rase:plugin/log@1.0.0", "write", "(param i32 i32 i32)"),
    ("$program", "rase:plugin/exec@1.0.0", "[constructor]program", "(param i32 i64) (result i32)"),
    ("$load", "rase:plugin/exec@1.0.0", "[method]program.load", "(param i32 i32 i32 i32)"),
    ("$end", "rase:plugin/exec@1.0.0", "[resource-drop]program", "(param i32)"),
    ("$environment", "wasi:cli/environment@0.2.0", "get-environment", "(param i32)"),
    ("$stdout", "wasi:cli/stdout@0.2.0", "get-stdout", "(result i32)"),
    (
        "$write",
        "wasi:io/streams@0.2.0",
        "[method]output-stream.blocking-write-and-flush",
        "(param i32 i32 i32 i32)",
    ),
    ("$now", "wasi:clocks/monotonic-clock@0.2.0", "now", "(result i64)"),
    (
        "$timer",
        "wasi:clocks/monotonic-clock@0.2.0",
        "subscribe-duration",
        "(param i64) (result i32)",
    ),
    ("$wait", "wasi:io/poll@0.2.0", "[method]pollable.block", "(param i32)"),
    ("$folders", "wasi:filesystem/preopens@0.2.0", "get-directories", "(param i32)"),
    ("$random", "wasi:random/random@0.2.0", "get-random-bytes", "(param i64 i32)"),
    ("$network", "wasi:sockets/instance-network@0.2.0", "instance-network", "(result i32)"),
    (
        "$resolve",
        "wasi:sockets/ip-name-lookup@0.2.0",
        "resolve-addresses",
        "(param i32 i32 i32 i32)",
    ),
    ("$socket", "wasi:sockets/tcp-create-socket@0.2.0", "create-tcp-socket", "(param i32 i32)"),
];

/// A task `id` whose evaluator runs `evaluate`, which leaves the score on the stack.
pub fn task(id: &str, evaluate: &str) -> Vec<u8> {
    task_with(id, evaluate, "")
}

/// `items` are added to the module.
pub fn task_with(id: &str, evaluate: &str, items: &str) -> Vec<u8> {
    build(id, "", evaluate, items)
}

/// A task whose generator runs `generate` first.
pub fn generator(id: &str, generate: &str) -> Vec<u8> {
    build(id, generate, "(f64.const 0)", "")
}

fn build(id: &str, generate: &str, evaluate: &str, items: &str) -> Vec<u8> {
    let called = IMPORTS.iter().filter(|import| evaluate.contains(&format!("call {}", import.0)));
    let imports: String = called
        .map(|(name, module, field, signature)| {
            format!("(import {module:?} {field:?} (func {name} {signature}))")
        })
        .collect();
    let text =
        include_str!("task.wat").replace("$ID_LENGTH", &id.len().to_string()).replace("$ID", id);
    let text =
        text.replace("$IMPORTS", &imports).replace("$EVALUATE", evaluate).replace("$ITEMS", items);
    let mut module = wat::parse_str(text.replace("$GENERATE", generate)).unwrap();
    let mut resolve = wit_parser::Resolve::new();
    resolve.push_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../wit")).unwrap();
    let package = resolve.push_str("greedy.wit", include_str!("greedy.wit")).unwrap();
    let world = resolve.select_world(&[package], Some("greedy")).unwrap();
    embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8).unwrap();
    ComponentEncoder::default().validate(true).module(&module).unwrap().encode().unwrap()
}
