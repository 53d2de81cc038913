//! The reply's tool calls against the target's, by name and arguments.

use rase_sdk::{Config, Info, Instance, Samples, Source, Task, Verdict};
use rase_tool_call::{Tool, ToolCall, find_calls};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{f1::F1, json::is_same, target::Target};

/// The share of a call's score that the right tool earns. Its arguments earn the rest.
const NAME_WEIGHT: f64 = 0.25;

#[derive(Serialize, Deserialize)]
pub struct Key {
    tools: Vec<Tool>,
    calls: Vec<ToolCall>,
    /// The target, which is the text form of `calls` if there are any.
    text: String,
}

pub struct ToolCalls;

impl Task for ToolCalls {
    type Key = Key;

    fn describe() -> Info {
        let summary = "The reply's tool calls against the target's, by name and arguments";
        Info::new("tool-call", "scorers", summary).dimensions(&["tool", "arguments"]).reads_rows()
    }

    fn generate(source: &mut Source) -> Result<Instance<Key>, String> {
        let listed: Vec<Value> = source
            .field("tools")
            .ok()
            .and_then(|json| serde_json::from_str(json).ok())
            .unwrap_or_default();
        let tools = Vec::from_iter(listed.iter().filter_map(Tool::from_json));
        let target = source.field("target")?.trim();
        let found = find_calls(target, &tools);
        // A text that only mentions a tool does not start with it.
        let is_call =
            found.first().is_some_and(|first| !target[..first.start].contains(char::is_alphabetic));
        let calls =
            Vec::from_iter(found.into_iter().filter(|_| is_call).flat_map(|found| found.call));
        let text = if calls.is_empty() { target.to_owned() } else { written(&calls) };
        Ok(Instance::new(source.field("input")?, Key { tools, calls, text }))
    }

    fn evaluate(instance: &Instance<Key>, answer: &str, config: &Config) -> Verdict {
        let Key { tools, calls, text } = &instance.key;
        let found = find_calls(answer, tools);
        let verdict = match (calls.is_empty(), found.is_empty()) {
            _ if answer.trim() == text => marked(1.0, 1.0, "Right.".to_owned()),
            (true, true) => {
                let key = Target { accepted: vec![text.clone()], rivals: Vec::new() };
                let overlap = F1::evaluate(&Instance::new(&instance.prompt, key), answer, config);
                let verdict = marked(1.0, overlap.score, overlap.feedback);
                Verdict { score: overlap.score, success: overlap.success, ..verdict }
            }
            (true, false) => {
                Verdict::scored(0.0, format!("No tool was needed. The reply is: {text}"))
            }
            (false, true) => Verdict::malformed(format!("No tool was called. The call is {text}")),
            (false, false) => {
                let count = found.len();
                compare(calls, found.into_iter().flat_map(|found| found.call).collect(), count)
            }
        };
        verdict.expecting(text)
    }

    fn samples(instance: &Instance<Key>) -> Samples {
        let text = &instance.key.text;
        Samples { good: vec![text.clone(), format!("\n{text}\n")], bad: vec!["guess()".to_owned()] }
    }
}

fn written(calls: &[ToolCall]) -> String {
    Vec::from_iter(calls.iter().map(ToolCall::to_string)).join("\n")
}

fn marked(tool: f64, arguments: f64, feedback: String) -> Verdict {
    let verdict = Verdict::scored(NAME_WEIGHT * tool + (1.0 - NAME_WEIGHT) * arguments, feedback);
    let success = tool == 1.0 && arguments == 1.0;
    Verdict { success, ..verdict.dimension("tool", tool).dimension("arguments", arguments) }
}

/// Pairs the calls in any order, the best matches first. A missing or an extra call scores 0.
fn compare(wanted: &[ToolCall], given: Vec<ToolCall>, attempted: usize) -> Verdict {
    let mut pairs = Vec::new();
    for (one, own) in wanted.iter().enumerate() {
        let alike = given.iter().enumerate().filter(|(_, call)| call.name == own.name);
        pairs.extend(alike.map(|(other, call)| (share_of_arguments(own, call), one, other)));
    }
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut tools, mut arguments) = (0.0, 0.0);
    while let Some((share, one, other)) = pairs.pop() {
        pairs.retain(|pair| pair.1 != one && pair.2 != other);
        (tools, arguments) = (tools + 1.0, arguments + share);
    }
    let count = wanted.len().max(attempted) as f64;
    let feedback = match arguments == count {
        true => "Right.".to_owned(),
        false => format!("The call is {}, not {:.300}", written(wanted), written(&given)),
    };
    marked(tools / count, arguments / count, feedback)
}

/// The share of the arguments of either call that both have alike. A null counts as left out.
fn share_of_arguments(wanted: &ToolCall, given: &ToolCall) -> f64 {
    let mut names = Vec::from_iter(wanted.arguments.keys().chain(given.arguments.keys()));
    names.sort_unstable();
    names.dedup();
    let values = names.into_iter().map(|name| {
        [wanted, given].map(|call| call.arguments.get(name).filter(|value| !value.is_null()))
    });
    let agreements = Vec::from_iter(values.filter_map(|values| match values {
        [None, None] => None,
        [wanted, given] => Some(wanted.zip(given).is_some_and(|(a, b)| is_same(a, b))),
    }));
    let agreed = agreements.iter().filter(|agrees| **agrees).count();
    if agreements.is_empty() { 1.0 } else { agreed as f64 / agreements.len() as f64 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn score(target: &str, answer: &str) -> f64 {
        let tools = r#"[{"type": "function", "function": {"name": "weather", "parameters":
            {"properties": {"city": {"type": "string"}, "days": {"type": "integer"}}}}},
            {"name": "clock"}]"#;
        crate::target::score::<ToolCalls>(&[("tools", tools), ("target", target)], answer)
    }

    #[test]
    fn a_call_is_scored_by_its_name_and_its_arguments() {
        for (answer, expected) in [
            ("weather('oslo', 2)", 1.0),
            (
                r#"{"name": "weather", "arguments": {"days": "2", "city": "Oslo", "unit": null}}"#,
                1.0,
            ),
            ("weather(city='Oslo')", 0.625),
            ("weather(city='Rome', days=3)", 0.25),
            ("weather('Oslo', 2)\nclock()", 0.5),
            ("clock()", 0.0),
            ("It is sunny in Oslo for 2 days.", 0.0),
        ] {
            assert_eq!(score(r#"weather(city="Oslo", days=2)"#, answer), expected, "{answer}");
        }
    }

    #[test]
    fn several_calls_may_come_in_any_order_and_each_counts_once() {
        let target = "weather(city=\"Oslo\")\nweather(city=\"Rome\")";
        assert_eq!(score(target, "weather('Rome')\nweather('Oslo')"), 1.0);
        assert_eq!(score(target, "weather('Rome')\nweather('Rome')"), 0.625);
        assert_eq!(score(target, "weather('Rome')"), 0.5);
    }

    #[test]
    fn a_target_in_words_wants_those_words_and_no_call() {
        assert_eq!(score("Which city do you mean?", "which city do you mean"), 1.0);
        assert_eq!(score("Which city do you mean?", "weather('Which city do you mean?')"), 0.0);
    }
}
