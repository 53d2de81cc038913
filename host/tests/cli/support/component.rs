//! Task components made from WebAssembly text, so that tests need no wasm toolchain.

use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};

/// A task `id` whose evaluator runs `evaluate`, which leaves the score on the stack.
pub fn task(id: &str, evaluate: &str) -> Vec<u8> {
    let text = include_str!("task.wat").replace("$ID_LENGTH", &id.len().to_string());
    let mut module =
        wat::parse_str(text.replace("$ID", id).replace("$EVALUATE", evaluate)).unwrap();
    let mut resolve = wit_parser::Resolve::new();
    let (package, _) = resolve.push_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../wit")).unwrap();
    let world = resolve.select_world(&[package], Some("task")).unwrap();
    embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8).unwrap();
    ComponentEncoder::default().validate(true).module(&module).unwrap().encode().unwrap()
}
