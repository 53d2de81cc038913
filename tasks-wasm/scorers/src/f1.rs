//! The overlap of words between the final answer and the target.

use rase_answers::{Words, after_marker, sentences};
use rase_sdk::{Config, Info, Instance, Samples, Source, Task, Verdict};

use crate::{
    reply::{final_part, is_unspaced, replace, said},
    target::{Target, quoted},
};

pub struct F1;

impl Task for F1 {
    type Key = Target;

    fn describe() -> Info {
        Info::new("f1", "scorers", "The overlap of words between the final answer and the target")
            .version("2")
            .dimensions(&["precision", "recall"])
            .reads_rows()
    }

    fn generate(source: &mut Source) -> Result<Instance<Target>, String> {
        Target::worded_instance(source)
    }

    fn evaluate(instance: &Instance<Target>, answer: &str, _: &Config) -> Verdict {
        let (target, given) = (&instance.key, final_part(answer, &instance.prompt));
        // A target may have a marked answer of its own, and then the whole reply is compared too.
        let whole = target
            .accepted
            .iter()
            .any(|own| after_marker(own).is_some())
            .then(|| said(answer).to_owned());
        let right = &target.accepted[0];
        let Some(quote) = quoted(&given) else {
            return Verdict::malformed(format!("No answer was given. It is {right}."))
                .expecting(right);
        };
        let holds = |text: &str, label: &str| Words::of(text).has(&Words::of(label).phrase());
        let is_list = target.is_rivalled(&given, holds);
        let mut best = [0.0; 3];
        for own in target.accepted.iter().filter(|_| !is_list) {
            for said in readings(&given, own).into_iter().chain(whole.clone()) {
                let overlap = overlap(&counted_words(&said), counted_words(own));
                best = if overlap[0] > best[0] { overlap } else { best };
            }
        }
        let [f1, precision, recall] = best;
        let feedback = match f1 {
            1.0 => "Right.".to_owned(),
            _ => format!("The answer is {right}, not {quote}."),
        };
        Verdict::scored(f1, feedback)
            .dimension("precision", precision)
            .dimension("recall", recall)
            .expecting(right)
    }

    fn samples(instance: &Instance<Target>) -> Samples {
        instance.key.samples()
    }
}

/// The whole answer and, where the rest explains, as many of its first sentences as the target has.
/// None is taken that hedges or denies where the target does not.
fn readings(given: &str, target: &str) -> Vec<String> {
    let parts = sentences(given);
    let (opening, rest) = parts.split_at(sentences(target).len().min(parts.len()));
    let mut readings = vec![given.to_owned()];
    readings.extend(rest.iter().all(|part| Words::of(part).len() > 3).then(|| opening.join(" ")));
    let dodges =
        |text: &str| Words::of(text).has("or") || Words::of(text).match_at(0, "not").is_some();
    readings.retain(|text| !dodges(text) || dodges(target) || sentences(text).len() > 1);
    readings
}

/// Without articles, unless there is nothing else. In a script without spaces, each character counts.
fn counted_words(text: &str) -> Vec<String> {
    let spaced = |c: char| if is_unspaced(c) { format!(" {c} ") } else { c.to_string() };
    let text = String::from_iter(replace(text, r"(\d),(\d{3})", "$1$2").chars().map(spaced));
    let all = Words::of(&text).to_vec();
    let mut telling = all.clone();
    telling.retain(|word| !["a", "an", "the"].contains(&word.as_str()));
    if telling.is_empty() { all } else { telling }
}

/// F1, precision and recall. A word of the target is matched once.
fn overlap(said: &[String], mut wanted: Vec<String>) -> [f64; 3] {
    let (said_count, wanted_count) = (said.len() as f64, wanted.len() as f64);
    let mut take =
        |word| wanted.iter().position(|own| own == word).map(|at| wanted.swap_remove(at));
    match said.iter().filter_map(&mut take).count() as f64 {
        0.0 => [0.0; 3],
        shared => {
            [2.0 * shared / (said_count + wanted_count), shared / said_count, shared / wanted_count]
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::score;

    #[test]
    fn matches_scores_worked_by_hand() {
        for (answer, expected) in [
            ("Let me think about towers. The answer is: the Eiffel Tower, Paris!", 1.0),
            ("Eiffel Tower", 0.8),
            ("tower tower tower", 1.0 / 3.0),
            ("Eiffel Tower, Paris. It was built for a fair in 1889.", 1.0),
            ("Big Ben or Eiffel Tower", 0.0),
            ("Big Ben", 0.0),
            ("", 0.0),
        ] {
            assert_eq!(score::<F1>(&[("target", "Eiffel Tower Paris")], answer), expected);
        }
        assert_eq!(score::<F1>(&[("target", "yes"), ("all-labels", "yes\nno")], "yes, no"), 0.0);
        assert_eq!(score::<F1>(&[("target", "天气很好")], "今天天气很好"), 0.8);
        assert_eq!(score::<F1>(&[("target", "赤い橋")], "赤い橋です"), 0.75);
        let worked = r"Four equal sides make $\boxed{20}$ in all.";
        assert_eq!(score::<F1>(&[("target", worked)], worked), 1.0);
    }
}
