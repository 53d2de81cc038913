//! Tools, their calls, and the text form of both.
//!
//! A call is written as in Python. A model without native tool calls is asked to reply in this
//! form, and a backend writes native calls in it, so the rest of the host reads only text. The
//! `tool-call` scorer uses the same parser inside the sandbox.
//!
//! ```
//! use rase_tool_call::{Tool, find_calls};
//! use serde_json::json;
//!
//! let parameters = json!({"type": "object", "properties": {"order": {"type": "string"}}});
//! let tools = [Tool { name: "look_up".into(), description: "Show an order.".into(), parameters }];
//! let found = find_calls("I will check.\nlook_up('A-17')", &tools);
//! assert_eq!(found[0].call.as_ref().unwrap().to_string(), r#"look_up(order="A-17")"#);
//! ```

mod arguments;
mod call;
mod find;
#[cfg(test)]
mod tests;
mod tool;

pub use call::ToolCall;
pub use find::{Found, find_calls};
pub use tool::Tool;
