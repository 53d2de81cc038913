//! The description of a tool, and the check of a call against it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::arguments::is_name_part;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// The JSON Schema of the object that holds a call's arguments.
    pub parameters: Value,
}

impl Tool {
    pub const MAX_NAME_LEN: usize = 64;

    /// Reads a tool in OpenAI's or Anthropic's JSON.
    pub fn from_json(value: &Value) -> Option<Self> {
        let value = value.get("function").unwrap_or(value);
        let given = ["parameters", "input_schema"].iter().find_map(|key| value[key].as_object());
        let mut parameters = Value::from(given.cloned().unwrap_or_default());
        parameters["type"] = "object".into();
        if !parameters["properties"].is_object() {
            parameters["properties"] = json!({});
        }
        Some(Self {
            name: value["name"].as_str().filter(|name| Self::is_name(name))?.to_owned(),
            description: value["description"].as_str().unwrap_or_default().to_owned(),
            parameters,
        })
    }

    pub fn is_name(name: &str) -> bool {
        (1..=Self::MAX_NAME_LEN).contains(&name.len()) && name.chars().all(is_name_part)
    }

    /// Each parameter's name and schema, in order.
    pub fn properties(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.parameters["properties"].as_object().into_iter().flatten()
    }

    pub fn requires(&self, parameter: &str) -> bool {
        let mut required = self.parameters["required"].as_array().into_iter().flatten();
        required.any(|name| name == parameter)
    }

    /// Says what keeps `arguments` from being passed to this tool, if anything does. Only the top
    /// level of the schema is checked.
    pub fn objection(&self, arguments: &Map<String, Value>) -> Option<String> {
        let is_known = |name: &&String| self.properties().any(|(known, _)| known == *name);
        if let Some(stray) = arguments.keys().find(|name| !is_known(name)) {
            return Some(format!("{} takes no `{stray}`", self.name));
        }
        self.properties().find_map(|(name, schema)| match arguments.get(name) {
            None => self.requires(name).then(|| format!("`{name}` is missing")),
            Some(value) if !has_type(value, schema) => {
                Some(format!("`{name}` must be of type {}", schema["type"]))
            }
            Some(value) => {
                let choices = schema["enum"].as_array().filter(|all| !all.contains(value))?;
                Some(format!("`{name}` must be one of {}", listed(choices, ", ")))
            }
        })
    }

    /// A call with a stand-in for each value.
    pub fn signature(&self) -> String {
        let parameter = |(name, schema): (&String, &Value)| match schema["type"].as_str() {
            Some("string") => format!("{name}=\"...\""),
            Some("array") => format!("{name}=[...]"),
            Some("object") => format!("{name}={{...}}"),
            _ => format!("{name}=..."),
        };
        format!("{}({})", self.name, Vec::from_iter(self.properties().map(parameter)).join(", "))
    }
}

fn has_type(value: &Value, schema: &Value) -> bool {
    match schema["type"].as_str() {
        Some("string") => value.is_string(),
        Some("integer") => value.is_i64() || value.is_u64(),
        Some("number") => value.is_number(),
        Some("boolean") => value.is_boolean(),
        Some("array") => value.is_array(),
        Some("object") => value.is_object(),
        _ => true,
    }
}

fn listed(values: &[Value], separator: &str) -> String {
    Vec::from_iter(values.iter().map(Value::to_string)).join(separator)
}

/// Describes the tool to a model that gets it as text.
impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} - {}", self.signature(), self.description.trim())?;
        for (name, schema) in self.properties() {
            let is_nested = ["items", "properties"].iter().any(|key| schema.get(key).is_some());
            let kind = schema["type"].as_str().filter(|kind| *kind != "string");
            let notes = [
                (!self.requires(name)).then(|| "optional".to_owned()),
                if is_nested { Some(schema.to_string()) } else { kind.map(str::to_owned) },
                schema["enum"].as_array().map(|choices| listed(choices, " or ")),
                schema["description"].as_str().filter(|_| !is_nested).map(str::to_owned),
            ];
            let notes = Vec::from_iter(notes.into_iter().flatten());
            if !notes.is_empty() {
                write!(f, "\n  {name}: {}", notes.join("; "))?;
            }
        }
        Ok(())
    }
}
