//! Candidates that state the form of the answers, and constrain replies to it.

use std::collections::{BTreeMap, BTreeSet};

use rase_core::{Artifact, Bank};
use rase_record::Executor;
use serde_json::{Map, Value, json};

use super::OperatorInput;

const MAX_LABELS: usize = 200;
const MAX_LABEL_BYTES: usize = 80;
const MAX_KEYS: usize = 40;
/// If more of the rows than this have an answer of their own, a new input may well need a new one.
const MAX_SINGLETON_SHARE: f64 = 0.02;

/// The form that all answers in a bank have.
#[derive(Debug, PartialEq)]
struct AnswerFormat {
    instruction: String,
    schema: Option<Value>,
}

/// Adds the instruction with its schema, and then the instruction alone.
pub(super) fn children(input: &OperatorInput) -> Vec<Artifact> {
    let OperatorInput { parent, settings, rules, .. } = input;
    // The answers of rows with tools are calls, whose form the tools give.
    let bank = input.bank().filter(|_| settings.tool_form.is_none());
    let format = bank.and_then(|bank| of_objects(bank).or_else(|| of_labels(bank)));
    let Some(AnswerFormat { instruction, schema }) = format else { return Vec::new() };
    let stated = parent.with_text(rules.with_line(&parent.text, &instruction));
    // A schema would keep a model from thinking, and a module makes its own requests.
    let may_constrain =
        settings.retrieval && !settings.think && settings.machinery.solving == Executor::Model;
    let constrained = schema.filter(|_| may_constrain).map(|mut schema| {
        schema["title"] = Artifact::SCHEMA_TITLE.into();
        Artifact { schema: Some(schema), ..stated.clone() }
    });
    // A small model follows a format best if it reads it last.
    let last = rules.format.with_last_line(&parent.text, &instruction);
    constrained.into_iter().chain(last.map(|text| parent.with_text(text))).chain([stated]).collect()
}

fn of_labels(bank: &Bank) -> Option<AnswerFormat> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    bank.rows().iter().for_each(|row| *counts.entry(&row.answer).or_default() += 1);
    let singletons = counts.values().filter(|count| **count == 1).count();
    let is_label = |label: &&str| label.len() <= MAX_LABEL_BYTES && !label.contains('\n');
    let are_labels = (2..=MAX_LABELS).contains(&counts.len())
        && counts.keys().all(is_label)
        && singletons as f64 <= MAX_SINGLETON_SHARE * bank.rows().len() as f64;
    let labels = Vec::from_iter(counts.into_keys());
    let separator = if labels.iter().any(|label| label.contains(',')) { " | " } else { ", " };
    are_labels.then(|| AnswerFormat {
        instruction: format!(
            "Reply with one of these and nothing else: {}",
            labels.join(separator)
        ),
        schema: Some(json!({ "type": "string", "enum": labels })),
    })
}

fn of_objects(bank: &Bank) -> Option<AnswerFormat> {
    let object = |answer: &str| serde_json::from_str::<Map<String, Value>>(answer).ok();
    let objects: Vec<_> =
        bank.rows().iter().map(|row| object(&row.answer)).collect::<Option<_>>()?;
    let mut values: BTreeMap<&str, Vec<&Value>> = BTreeMap::new();
    for (key, value) in objects.iter().flatten() {
        values.entry(key).or_default().push(value);
    }
    if !(1..=MAX_KEYS).contains(&values.len()) {
        return None;
    }
    let keys = Vec::from_iter(values.keys().copied());
    let always = values.values().all(|values| values.len() == objects.len());
    let instruction = format!(
        "Reply with one JSON object and nothing else, with {}: {}",
        if always { "the keys" } else { "those of these keys that apply" },
        keys.join(", ")
    );
    // A schema fixes the order of its keys, and a model that has passed an optional key cannot go
    // back to it. So only objects that always have the same keys are constrained.
    let property = |(key, values): (&&str, &Vec<&Value>)| {
        let types = BTreeSet::from_iter(values.iter().map(|value| type_name(value)));
        ((*key).to_owned(), json!({ "type": types }))
    };
    let properties = Map::from_iter(values.iter().map(property));
    let schema = json!({
        "type": "object", "properties": properties, "required": keys, "additionalProperties": false
    });
    Some(AnswerFormat { instruction, schema: always.then_some(schema) })
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

#[cfg(test)]
mod tests {
    use rase_core::LabelledRow;

    use super::*;

    fn bank(answers: &[&str]) -> Bank {
        let row = |answer: &&str| LabelledRow {
            prompt: String::new(),
            answer: (*answer).to_owned(),
            group: None,
        };
        Bank::new("exact", answers.iter().map(row).collect())
    }

    #[test]
    fn only_answers_that_repeat_are_labels() {
        let format = of_labels(&bank(&["no", "yes", "no", "yes"])).unwrap();
        assert_eq!(format.instruction, "Reply with one of these and nothing else: no, yes");
        assert_eq!(format.schema.unwrap()["enum"], json!(["no", "yes"]));
        assert_eq!(of_labels(&bank(&["Rome", "Rome", "Oslo", "Oslo", "Bern"])), None);
    }

    #[test]
    fn objects_are_constrained_only_if_their_keys_never_vary() {
        let fixed = of_objects(&bank(&[r#"{"a": 1}"#, r#"{"a": null}"#])).unwrap();
        assert_eq!(fixed.schema.unwrap()["properties"]["a"]["type"], json!(["null", "number"]));
        let varying = of_objects(&bank(&[r#"{"a": 1}"#, r#"{"b": 2}"#])).unwrap();
        assert!(varying.instruction.ends_with("those of these keys that apply: a, b"));
        assert_eq!(varying.schema, None);
        assert_eq!(of_objects(&bank(&[r#"{"a": 1}"#, "[1]"])), None);
    }
}
