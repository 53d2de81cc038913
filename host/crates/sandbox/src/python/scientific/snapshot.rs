//! Separates a module's memory from its code, so that a snapshot needs no second compilation.

use wasm_encoder::{
    ConstExpr, DataSection, Encode, EntityType, ExportKind, ExportSection, MemorySection,
    MemoryType, Module, RawSection, SectionId,
};
use wasmparser::{Parser, Payload};
use wasmtime::Result;

const PAGE_BYTES: usize = 64 << 10;

pub(super) struct Parts {
    /// The module without its data. It imports its memory.
    pub code: Vec<u8>,
    /// A module that exports the memory, with the data.
    pub memory: Vec<u8>,
}

/// `module` must define one memory, and have only active data segments.
pub(super) fn split(module: &[u8]) -> Result<Parts> {
    let (mut code, mut memory) = (Module::new(), Module::new());
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload?;
        let Some((id, range)) = payload.as_section() else { continue };
        let section = RawSection { id, data: &module[range] };
        match payload {
            Payload::CustomSection(_) => continue,
            Payload::MemorySection(_) => memory.section(&section).section(&memory_export()),
            Payload::DataSection(_) => memory.section(&section),
            Payload::ImportSection(imports) => {
                let mut data = Vec::new();
                (imports.count() + 1).encode(&mut data);
                data.extend(&module[imports.original_position()..imports.range().end]);
                ["snapshot", "memory"].iter().for_each(|name| name.encode(&mut data));
                EntityType::Memory(memory_type(1)).encode(&mut data);
                code.section(&RawSection { id: SectionId::Import.into(), data: &data })
            }
            _ => code.section(&section),
        };
    }
    Ok(Parts { code: code.finish(), memory: memory.finish() })
}

/// A module that exports a memory with these bytes.
pub(super) fn of(bytes: &[u8]) -> Vec<u8> {
    let (mut memory, mut data) = (MemorySection::new(), DataSection::new());
    memory.memory(memory_type((bytes.len() / PAGE_BYTES) as u64));
    data.active(0, &ConstExpr::i32_const(0), bytes.iter().copied());
    let mut module = Module::new();
    module.section(&memory).section(&memory_export()).section(&data);
    module.finish()
}

fn memory_type(minimum: u64) -> MemoryType {
    MemoryType { minimum, maximum: None, memory64: false, shared: false, page_size_log2: None }
}

fn memory_export() -> ExportSection {
    let mut exports = ExportSection::new();
    exports.export("memory", ExportKind::Memory, 0);
    exports
}
