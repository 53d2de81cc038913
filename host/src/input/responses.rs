//! `--responses`: one answer on each line.

use std::path::Path;

use serde_json::Value;

use super::{json_lines, read_text};
use crate::error::Result;

const SHAPE: &str = r#"--responses takes JSON Lines, with {"response": "..."} on each line"#;

/// A null is a model that wrote nothing. `completion` is HumanEval's name for the field.
pub fn read_responses(path: &Path) -> Result<Vec<String>> {
    let text = read_text(path, json_lines::LIMIT_MIB, "--responses")?;
    let response = |(line, text): (usize, &str)| {
        let object = json_lines::object(text, SHAPE).map_err(json_lines::at(path, line))?;
        match ["response", "completion"].iter().find_map(|name| json_lines::lookup(&object, name)) {
            Some((_, Value::String(text))) => Ok(text.clone()),
            Some((_, Value::Null)) => Ok(String::new()),
            Some((_, value @ (Value::Number(_) | Value::Bool(_)))) => Ok(value.to_string()),
            _ => {
                Err(json_lines::at(path, line)(format!("there is no text in `response`. {SHAPE}")))
            }
        }
    };
    json_lines::numbered(&text).map(response).collect()
}
