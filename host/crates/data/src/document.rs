//! The text that `improve` revises, and the facts that it may draw on.

use std::path::Path;

use rase_core::text::trim_blank_lines;

use crate::{ParseError, error::Result, read_bytes, text::decode};

/// The maximum size of a document. A larger original and its draft would not fit one judge call.
const LIMIT_KIB: usize = 256;
/// The extensions of source files, and the whole names of those that have no extension.
const CODE_EXTENSIONS: &str = "c cc cpp cs css dockerfile go h hpp ini java jl js json jsx kt lua \
    makefile php pl py r rb rs scala sh sql swift tf toml ts tsx yaml yml zig";
const NON_TEXT_SIGNATURES: [(&[u8], &str); 4] = [
    (b"%PDF-", "a PDF"),
    (b"PK\x03\x04", "a word processor's file, or an archive"),
    (b"{\\rtf", "rich text"),
    (b"\x1f\x8b", "a gzip"),
];

pub fn read_document(path: &Path, flag: &str) -> Result<String> {
    let parse_error = |message: &str| ParseError::whole(message).in_file(path);
    let too_large = format!("is over the {LIMIT_KIB} KiB that it may be. Take a part at a time");
    let bytes = read_bytes(path, LIMIT_KIB << 10, flag)?.ok_or_else(|| parse_error(&too_large))?;
    if let Some((_, kind)) = NON_TEXT_SIGNATURES.iter().find(|(magic, _)| bytes.starts_with(magic))
    {
        return Err(parse_error(&format!("is {kind}, not plain text. Save its text as UTF-8")));
    }
    let (text, _) = decode(&bytes, None, "").map_err(|parse_error| parse_error.in_file(path))?;
    // Any bytes decode as Windows-1252, so a binary file is detected by its control characters.
    let controls = text.chars().filter(|c| c.is_control() && !c.is_whitespace()).count();
    if 20 * controls > text.chars().count() {
        return Err(parse_error("is binary, not plain text. Save its text as UTF-8"));
    }
    match trim_blank_lines(&text) {
        "" => Err(parse_error(&format!("is empty. Put some text in it, or check {flag}"))),
        text => Ok(text.to_owned()),
    }
}

pub fn is_source_code(path: &Path) -> bool {
    let extension = path.extension().or(path.file_name()).unwrap_or_default();
    CODE_EXTENSIONS.split(' ').any(|known| extension.eq_ignore_ascii_case(known))
}
