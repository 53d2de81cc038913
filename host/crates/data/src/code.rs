//! Python source files.

use std::path::Path;

use rase_core::program::{REGION_END, REGION_START, regions};

use crate::{
    error::{ParseError, Result},
    text::read_text,
};

pub fn read_python(path: &Path) -> Result<String> {
    read_text(path, 8, "the file's name")
}

/// Reads Python source that is to evolve. It must define `function`, or any function if `None`.
pub fn read_code(path: &Path, flag: &str, function: Option<&str>) -> Result<String> {
    let source = read_text(path, 1, flag)?;
    if let Err(line) = regions(&source) {
        let fault = format!(
            "this marker has no partner. Put the region between `{REGION_START}` and `{REGION_END}`"
        );
        return Err(ParseError::at(line, fault).in_file(path));
    }
    let opening = format!("def {}", function.map(|name| format!("{name}(")).unwrap_or_default());
    if !source.lines().any(|line| line.starts_with(&opening)) {
        let wanted = function.map_or("a function".to_owned(), |name| format!("`{name}`"));
        return Err(ParseError::whole(format!(
            "does not define {wanted}. Here {flag} takes Python that does"
        ))
        .in_file(path));
    }
    Ok(source.trim_end().to_owned())
}
