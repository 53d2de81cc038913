//! `--responses`: one answer on each line.

use std::path::Path;

use rase_core::text::loose_name;
use serde_json::Value;

use crate::{
    ParseError,
    error::Result,
    read_text,
    table::{LIMIT_MIB, json},
};

const SHAPE: &str = r#"--responses takes JSON Lines, with {"response": "..."} on each line"#;

/// Reads one response per line. A null means that the model wrote nothing. The field may also be
/// named `completion`, as in HumanEval.
pub fn read_responses(path: &Path) -> Result<Vec<String>> {
    let text = read_text(path, LIMIT_MIB, "--responses")?;
    let mut responses = Vec::new();
    let read = json::each_object(&text, None, SHAPE, |line, object| {
        let named = |name| object.iter().find(|(key, _)| loose_name(key) == name);
        responses.push(match named("response").or_else(|| named("completion")) {
            Some((_, Value::String(text))) => text.clone(),
            Some((_, Value::Null)) => String::new(),
            Some((_, value)) => value.to_string(),
            None => return Err(ParseError::at(line, format!("there is no `response`. {SHAPE}"))),
        });
        Ok(())
    });
    read.map(|()| responses).map_err(|parse_error| parse_error.in_file(path))
}
