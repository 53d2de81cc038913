//! The reply names every one of the target's labels, in any order, and no other.

use std::collections::BTreeSet;

use rase_answers::{final_json, listed};
use rase_sdk::{Config, Info, Instance, Samples, Source, Task, Verdict};
use serde_json::{Value, json};

use crate::{exact::normalised, reply::final_part};

const MAX_LABELS_TOLD: usize = 10;
const WORDS_FOR_EMPTY: [&str; 2] = ["none", "no labels"];

pub struct Set;

impl Task for Set {
    type Key = Vec<String>;

    fn describe() -> Info {
        Info::new("set", "scorers", "The answer lists exactly the target's labels, in any order")
            .dimensions(&["precision", "recall"])
            .reads_rows()
    }

    fn generate(source: &mut Source) -> Result<Instance<Vec<String>>, String> {
        let target = source.field("target")?;
        let labels = json_items(target).unwrap_or_else(|| items(target, &[]));
        Ok(Instance::new(source.field("input")?, labels))
    }

    fn evaluate(instance: &Instance<Vec<String>>, answer: &str, _: &Config) -> Verdict {
        let (labels, reply) = (&instance.key, final_part(answer, &instance.prompt));
        let expected = json!(labels).to_string();
        if reply.is_empty() {
            return Verdict::malformed(format!("No answer was given. It is {expected}."))
                .expecting(expected);
        }
        let normal =
            |labels: &[String]| BTreeSet::from_iter(labels.iter().map(|label| normalised(label)));
        let wanted = normal(labels);
        let mut given = normal(&json_items(&reply).unwrap_or_else(|| items(&reply, labels)));
        given.retain(|label| wanted.contains(label) || !WORDS_FOR_EMPTY.contains(&label.as_str()));
        let told = |one: &BTreeSet<String>, other, fault: &str| {
            let labels = Vec::from_iter(
                one.difference(other).take(MAX_LABELS_TOLD).map(|label| format!("\"{label:.60}\"")),
            );
            (!labels.is_empty()).then(|| format!("The answer {fault} {}.", listed(labels, "and")))
        };
        let faults = Vec::from_iter(told(&wanted, &given, "lacks").into_iter().chain(told(
            &given,
            &wanted,
            "should not have",
        )));
        let shared = wanted.intersection(&given).count() as f64;
        let share = |of: &BTreeSet<String>| {
            if of.is_empty() { f64::from(faults.is_empty()) } else { shared / of.len() as f64 }
        };
        let feedback = if faults.is_empty() { "Right.".to_owned() } else { faults.join(" ") };
        Verdict::scored(faults.is_empty().into(), feedback)
            .dimension("precision", share(&given))
            .dimension("recall", share(&wanted))
            .expecting(expected)
    }

    fn samples(instance: &Instance<Vec<String>>) -> Samples {
        let reversed = Vec::from_iter(instance.key.iter().rev());
        Samples {
            good: vec![
                json!(instance.key).to_string(),
                format!("I read it twice. Answer: {}", json!(reversed)),
            ],
            bad: vec!["Something else entirely.".to_owned()],
        }
    }
}

fn json_items(text: &str) -> Option<Vec<String>> {
    let Value::Array(items) = final_json(text, Value::is_array)? else { return None };
    Some(
        items
            .iter()
            .map(|item| item.as_str().map_or_else(|| item.to_string(), str::to_owned))
            .collect(),
    )
}

/// The items of a list in prose. An `and` parts two, unless it is inside one of the `labels`.
fn items(text: &str, labels: &[String]) -> Vec<String> {
    let list = text.split_once(":\n").map_or(text, |(_, list)| list);
    let parts =
        list.split([',', ';', '|', '\n']).map(|part| part.trim_matches(['-', '•', '[', ']', ' ']));
    let is_label = |part: &str| {
        labels.is_empty() || labels.iter().any(|label| normalised(label) == normalised(part))
    };
    let split = |part: &str| match is_label(part) {
        true => vec![part.to_owned()],
        false => part.trim_start_matches("and ").split(" and ").map(str::to_owned).collect(),
    };
    parts.filter(|part| !part.is_empty()).flat_map(split).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::score;

    #[test]
    fn the_labels_pass_in_any_order_and_form_and_no_more_or_fewer_do() {
        for (answer, expected) in [
            (r#"["fees", "Lost and found"]"#, 1.0),
            ("Lost and found, fees.", 1.0),
            ("The labels are:\n- fees\n- **lost and found**", 1.0),
            ("['fees', 'lost and found']", 1.0),
            ("fees", 0.0),
            ("fees, lost and found, cards", 0.0),
        ] {
            assert_eq!(
                score::<Set>(&[("target", r#"["lost and found", "fees"]"#)], answer),
                expected,
                "{answer}"
            );
        }
        assert_eq!(score::<Set>(&[("target", "card|pin")], "Answer: pin and card"), 1.0);
        assert_eq!(
            ["None.", "[]", "pin"].map(|answer| score::<Set>(&[("target", "[]")], answer)),
            [1.0, 1.0, 0.0]
        );
    }
}
