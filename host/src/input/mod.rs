//! Reading the user's files.

mod json_lines;
mod responses;
mod rows;
mod skill;

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

pub use responses::read_responses;
pub use rows::Rows;
pub use skill::{read_fixed_system, read_skill};

use crate::error::{Error, Result};

pub fn unreadable(path: &Path, error: &io::Error, flag: &str) -> Error {
    Error::input(format!("cannot read {}: {error}. Check {flag}", path.display()))
}

/// `None` for a file past the limit.
pub fn read_bytes(path: &Path, limit: usize, flag: &str) -> Result<Option<Vec<u8>>> {
    let read = || {
        let file = File::open(path)?;
        if file.metadata()?.len() > limit as u64 {
            return Ok(None);
        }
        // A pipe states no length.
        let mut bytes = Vec::new();
        file.take(limit as u64 + 1).read_to_end(&mut bytes)?;
        Ok((bytes.len() <= limit).then_some(bytes))
    };
    read().map_err(|error| unreadable(path, &error, flag))
}

pub fn read_python(path: &Path) -> Result<String> {
    read_text(path, 8, "the file's name")
}

/// UTF-8, or UTF-16 with its mark. Every kind of line end becomes a line feed.
fn read_text(path: &Path, limit_mib: usize, flag: &str) -> Result<String> {
    let name = path.display();
    let bytes = read_bytes(path, limit_mib << 20, flag)?.ok_or_else(|| {
        Error::input(format!(
            "{name} is over the {limit_mib} MiB that it may be. Give a smaller file"
        ))
    })?;
    let not_text = |line: usize| {
        Error::input(format!("{name}, line {line}: this is not UTF-8 text. Save the file as UTF-8"))
    };
    let utf16 = |units: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = units.as_chunks();
        let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
        String::from_utf16(&units).ok().filter(|_| rest.is_empty()).ok_or_else(|| not_text(1))
    };
    let line_at = |bytes: &[u8], at: usize| 1 + bytes[..at].iter().filter(|&&b| b == b'\n').count();
    let text = match bytes.as_slice() {
        [0xff, 0xfe, units @ ..] => utf16(units, u16::from_le_bytes)?,
        [0xfe, 0xff, units @ ..] => utf16(units, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes).map_err(|error| {
            not_text(line_at(error.as_bytes(), error.utf8_error().valid_up_to()))
        })?,
    };
    if let Some(at) = text.find('\0') {
        return Err(not_text(line_at(text.as_bytes(), at)));
    }
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}
