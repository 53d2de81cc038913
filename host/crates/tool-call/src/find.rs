//! Finds the tool calls in a reply.

use serde_json::{Map, Value};

use crate::{
    Tool, ToolCall,
    arguments::{self, Argument, is_name_part},
};

/// The search gives up after this many places that look like a call, which keeps it linear.
const MAX_ATTEMPTS: usize = 64;

/// A call in a reply, or an attempt at one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Found {
    /// The byte at which it starts.
    pub start: usize,
    /// The error is the name of the tool whose arguments cannot be read.
    pub call: Result<ToolCall, String>,
}

/// The calls in `reply`, in order.
///
/// Calls that start a line count first, since a sentence may only mention a tool. Failing those,
/// calls anywhere in the text count, and then a line that is a call of an unknown tool.
pub fn find_calls(reply: &str, tools: &[Tool]) -> Vec<Found> {
    let known = scan(reply, tools, |name| tools.iter().any(|tool| tool.name == name));
    let starts_line = |found: &&Found| {
        let before = reply[..found.start].rsplit('\n').next().unwrap_or_default();
        !before.replace("<tool_call>", "").contains(char::is_alphabetic)
    };
    if let Some(first) = known.iter().find(starts_line) {
        return known.iter().filter(|found| found.start >= first.start).cloned().collect();
    }
    if !known.is_empty() {
        return known;
    }
    // Code is full of calls, and none of them is meant for a tool.
    let has_code = reply.contains("```") || reply.lines().any(|line| line.starts_with("def "));
    let may_be_unknown = |found: &Found| {
        let is_json = reply[found.start..].starts_with('{');
        let is_unindented = found.start == 0 || reply[..found.start].ends_with('\n');
        found.call.is_ok() && (is_json || (is_unindented && !has_code))
    };
    scan(reply, tools, Tool::is_name).into_iter().filter(may_be_unknown).collect()
}

fn scan(reply: &str, tools: &[Tool], is_wanted: impl Fn(&str) -> bool) -> Vec<Found> {
    let (mut found, mut searched, mut attempts) = (Vec::new(), 0, 0);
    for (at, bracket) in reply.match_indices(['(', '{']) {
        if at < searched || attempts == MAX_ATTEMPTS {
            continue;
        }
        let word = &reply[reply[..at].trim_end_matches(is_name_part).len()..at];
        // Some models put a namespace before the name, as in `functions.look_up`.
        let mut names = [word, word.rsplit('.').next().unwrap_or_default()].into_iter();
        if bracket == "{" {
            attempts += 1;
            let mut values = serde_json::Deserializer::from_str(&reply[at..]).into_iter();
            let call = values.next().and_then(|value| ToolCall::from_json(&value.ok()?));
            if let Some(call) = call.filter(|call| is_wanted(&call.name)) {
                searched = at + values.byte_offset();
                found.push(Found { start: at, call: Ok(with_declared_types(call, tools)) });
            }
        } else if let Some(name) = names.find(|name| is_wanted(name)) {
            attempts += 1;
            let read = read_call(name, &reply[at + 1..], tools);
            searched = read.as_ref().map_or(searched, |(_, rest)| reply.len() - rest.len());
            let call = read.map(|(call, _)| call).ok_or_else(|| name.to_owned());
            found.push(Found { start: at - word.len(), call });
        }
    }
    found
}

/// Reads a call from after its opening bracket, and returns the text that follows it.
fn read_call<'t>(name: &str, text: &'t str, tools: &[Tool]) -> Option<(ToolCall, &'t str)> {
    let (given, rest) = arguments::parse(text)?;
    let tool = tools.iter().find(|tool| tool.name == name);
    let mut parameters = tool.into_iter().flat_map(Tool::properties);
    let mut arguments = Map::new();
    for Argument { name, value } in given {
        match (name, value, parameters.next()) {
            (Some(name), value, _) => drop(arguments.insert(name, value)),
            (None, Value::Object(all), next)
                if next.is_none_or(|(_, it)| it["type"] != "object") =>
            {
                arguments.extend(all)
            }
            (None, value, Some((name, _))) => drop(arguments.insert(name.clone(), value)),
            (None, _, None) if tool.is_some() => return None,
            (None, _, None) => {}
        }
    }
    Some((with_declared_types(ToolCall { name: name.to_owned(), arguments }, tools), rest))
}

/// Adds or removes the quotes around each number and truth value, as its parameter's type asks.
fn with_declared_types(mut call: ToolCall, tools: &[Tool]) -> ToolCall {
    let tool = tools.iter().find(|tool| tool.name == call.name);
    for (name, schema) in tool.into_iter().flat_map(Tool::properties) {
        let Some(value) = call.arguments.get_mut(name) else { continue };
        let is_scalar = |value: &Value| value.is_number() || value.is_boolean();
        let converted = match (schema["type"].as_str(), &*value) {
            (Some("string"), value) if is_scalar(value) => Some(value.to_string().into()),
            (Some("integer" | "number" | "boolean"), Value::String(text)) => {
                serde_json::from_str(text).ok().filter(is_scalar)
            }
            _ => None,
        };
        *value = converted.unwrap_or_else(|| value.take());
    }
    call
}
