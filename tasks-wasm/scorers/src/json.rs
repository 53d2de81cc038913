//! The reply's JSON against the target's, field by field.

use rase_answers::{final_json, listed, without_echo};
use rase_sdk::{Config, Info, Instance, Samples, Source, Task, Verdict};
use serde_json::Value;

use crate::reply::unwrapped;

const MOST_FAULTS_TOLD: usize = 20;

pub struct Json;

impl Task for Json {
    type Key = Value;

    fn describe() -> Info {
        Info::new(
            "json",
            "scorers",
            "The share of the target's JSON fields that the reply has right",
        )
        .version("2")
        .reads_rows()
    }

    fn generate(source: &mut Source) -> Result<Instance<Value>, String> {
        let target = serde_json::from_str(source.field("target")?).ok();
        let target = target.filter(|value: &Value| value.is_object() || value.is_array());
        Ok(Instance::new(
            source.field("input")?,
            target.ok_or("the target is no JSON object or array")?,
        ))
    }

    fn evaluate(instance: &Instance<Value>, answer: &str, _: &Config) -> Verdict {
        let target = &instance.key;
        let is_alike = |value: &Value| value.is_object() == target.is_object();
        let Some(given) = final_json(
            without_afterword(&without_echo(&unwrapped_json(answer), &instance.prompt), is_alike),
            is_alike,
        ) else {
            return Verdict::malformed(format!(
                "The reply holds no single JSON value. It is {target}."
            ))
            .expecting(target.to_string());
        };
        let mut fields = Vec::new();
        compare("", target, Some(&given), &mut fields);
        let faults = Vec::from_iter(fields.iter().filter_map(|field| field.fault.as_deref()));
        let right = fields.iter().filter(|field| field.fault.is_none()).take(MOST_FAULTS_TOLD);
        let right = Vec::from_iter(right.map(|field| &field.name));
        let praise = if right.is_empty() {
            String::new()
        } else {
            format!(" Right: {}.", listed(right, "and"))
        };
        let score = (fields.len() - faults.len()) as f64 / fields.len() as f64;
        let feedback = match faults.as_slice() {
            [] => "Right.".to_owned(),
            _ => faults[..faults.len().min(MOST_FAULTS_TOLD)].join(" ") + &praise,
        };
        let verdict = Verdict::scored(score, feedback).dimension("correct", score);
        Verdict { success: faults.is_empty(), ..verdict.expecting(target.to_string()) }
    }

    fn samples(instance: &Instance<Value>) -> Samples {
        let target = &instance.key;
        Samples {
            good: vec![target.to_string(), format!("Here it is:\n```json\n{target:#}\n```")],
            bad: vec!["I cannot tell.".to_owned()],
        }
    }
}

/// A backslash within JSON is its own, unless all of it is boxed.
fn unwrapped_json(answer: &str) -> String {
    match answer.contains(r"\boxed") {
        true => unwrapped(answer),
        false => answer.rsplit("</think>").next().unwrap_or(answer).to_owned(),
    }
}

/// A value on lines of its own outranks those in the sentences after it, unless they correct it.
fn without_afterword(reply: &str, is_alike: impl Fn(&Value) -> bool + Copy) -> &str {
    let stands_alone = |line: &&str| line.trim_start().starts_with(['{', '}', '[', ']', '`']);
    let last = reply.lines().rfind(stands_alone).unwrap_or(reply);
    let (body, afterword) =
        reply.split_at(last.as_ptr().addr() - reply.as_ptr().addr() + last.len());
    let corrects = rase_answers::Words::of(afterword).has("answer|actually|wait|correct*|final*");
    if corrects || final_json(body, is_alike).is_none() { reply } else { body }
}

struct Field {
    name: String,
    fault: Option<String>,
}

/// Adds an entry for each of the target's fields. A list is one field,
/// so that listing every possibility earns nothing.
fn compare(path: &str, wanted: &Value, given: Option<&Value>, fields: &mut Vec<Field>) {
    let name = if path.is_empty() { "The answer".to_owned() } else { format!("`{}`", &path[1..]) };
    let fault = match (wanted, given) {
        (Value::Object(members), _) if !members.is_empty() => {
            for (key, value) in members {
                compare(
                    &format!("{path}.{key}"),
                    value,
                    given.and_then(|g| member(g, key)),
                    fields,
                );
            }
            return;
        }
        (_, Some(given)) if is_same(wanted, given) => None,
        (_, Some(given)) => {
            Some(format!("{name} should be {wanted}, and the reply has {:.80}.", given.to_string()))
        }
        (_, None) => Some(format!("{name} should be {wanted}, and the reply lacks it.")),
    };
    fields.push(Field { name, fault });
}

fn member<'v>(object: &'v Value, key: &str) -> Option<&'v Value> {
    let mut members = object.as_object()?.iter();
    object.get(key).or_else(|| members.find(|(own, _)| own.eq_ignore_ascii_case(key)).map(|m| m.1))
}

pub fn is_same(wanted: &Value, given: &Value) -> bool {
    let text = |value: &Value| match value {
        Value::String(text) => text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase(),
        value => value.to_string(),
    };
    match (wanted, given) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter().all(|(key, a)| member(given, key).is_some_and(|b| is_same(a, b)))
        }
        // Long integers differ where their floats do not.
        (Value::Number(number), _) if number.is_f64() || text(given).contains('.') => {
            text(given).parse().ok() == number.as_f64()
        }
        _ => text(wanted) == text(given),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::score;

    #[test]
    fn the_feedback_names_each_field_and_what_it_should_be() {
        let instance =
            Instance::new("Who?", serde_json::json!({"age": 30, "name": "Ana", "town": "Oslo"}));
        assert_eq!(
            Json::evaluate(&instance, r#"{"age": 31, "name": "Ana"}"#, &Config::default()).feedback,
            "`age` should be 30, and the reply has 31. `town` should be \"Oslo\", and the reply lacks it. Right: `name`."
        );
    }

    #[test]
    fn each_field_counts_alike() {
        let target = r#"{"name": "Ana", "age": 30, "home": {"zip": "01234", "tags": ["a"]}}"#;
        for (answer, expected) in [
            (
                r#"So: {"home": {"tags": ["A"], "zip": "01234"}, "Age": "30.0", "name": " ana", "x": 1}"#,
                1.0,
            ),
            (r#"{"name": "Ana", "age": 31, "home": {"zip": 1234, "tags": ["a", "b"]}}"#, 0.25),
            (r#"{"name": ["Ana", "Bo"], "age": 30}"#, 0.25),
            ("{}", 0.0),
            ("Ana, 30", 0.0),
        ] {
            assert_eq!(score::<Json>(&[("target", target)], answer), expected, "{answer}");
        }
        assert_eq!(score::<Json>(&[("target", "[1, 2]")], "It is [1, 2.0]."), 1.0);
    }
}
