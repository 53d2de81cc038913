//! One call of a tool.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::arguments::{LONG_QUOTE, is_name_part};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCall {
    pub name: String,
    pub arguments: Map<String, Value>,
}

impl ToolCall {
    /// Reads a call in the JSON of any of the common APIs. Its arguments may be an object, or a
    /// string that holds one.
    pub fn from_json(value: &Value) -> Option<Self> {
        let value = value.get("function").filter(|inner| inner.is_object()).unwrap_or(value);
        let given = ["arguments", "input", "parameters"].iter().find_map(|key| value.get(key))?;
        let arguments = match given {
            Value::Object(arguments) => arguments.clone(),
            Value::Null => Map::new(),
            Value::String(text) if text.trim().is_empty() => Map::new(),
            Value::String(text) => serde_json::from_str(text).ok()?,
            _ => return None,
        };
        Some(Self { name: value["name"].as_str()?.to_owned(), arguments })
    }
}

/// Writes the text form. Only a text of several lines, such as code, makes it longer than a line.
impl fmt::Display for ToolCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let argument = |(name, value): (&String, &Value)| {
            let is_plain = !name.is_empty() && name.chars().all(is_name_part);
            let name = if is_plain { name.clone() } else { Value::from(name.as_str()).to_string() };
            match value.as_str().filter(|text| text.contains('\n')) {
                Some(text) if !text.contains(LONG_QUOTE) && !text.ends_with('"') => {
                    format!("{name}={LONG_QUOTE}{text}{LONG_QUOTE}")
                }
                _ => format!("{name}={value}"),
            }
        };
        let arguments = Vec::from_iter(self.arguments.iter().map(argument));
        write!(f, "{}({})", self.name, arguments.join(", "))
    }
}
