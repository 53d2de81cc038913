//! The target itself, whatever its letter case, spacing and wrapping.

use rase_answers::{Words, after_marker, sentences};
use rase_sdk::{Config, Info, Instance, Samples, Source, Task, Verdict};

use crate::{
    reply::{own_part, unwrapped},
    target::quoted,
};

pub struct Exact;

impl Task for Exact {
    type Key = String;

    fn describe() -> Info {
        Info::new("exact", "scorers", "The final answer equals the target, after normalising")
            .version("3")
            .reads_rows()
    }

    fn generate(source: &mut Source) -> Result<Instance<String>, String> {
        Ok(Instance::new(source.field("input")?, source.field("target")?.trim().to_owned()))
    }

    fn evaluate(instance: &Instance<String>, answer: &str, _: &Config) -> Verdict {
        // The reply loses its wrappers, so the target must too.
        let targets = [normalised(&instance.key), normalised(&unwrapped(&instance.key))];
        let reply = own_part(answer, &instance.prompt);
        let stated = statements(&reply);
        let is_target = |text: &str| {
            let given = normalised(text);
            targets.contains(&given)
                || matches!((&*targets[0], &*given), ("true", "yes") | ("false", "no"))
        };
        if is_target(answer) || stated.iter().any(|text| is_target(text)) {
            return Verdict::against(&instance.key, Some(&instance.key));
        }
        Verdict::against(&instance.key, stated.first().and_then(|text| quoted(text)).as_deref())
    }

    fn samples(instance: &Instance<String>) -> Samples {
        let target = &instance.key;
        Samples {
            good: vec![target.clone(), format!("I read it twice. The answer is: {target}")],
            bad: vec!["Something else entirely.".to_owned(), format!("It is not {target}.")],
        }
    }
}

/// The parts of a reply that can be meant as its answer, the likeliest first.
pub fn statements(reply: &str) -> Vec<&str> {
    let marked = after_marker(reply);
    let text = marked.unwrap_or(reply).trim();
    let parts = sentences(text);
    let (Some(&first), Some(&last)) = (parts.first(), parts.last()) else { return Vec::new() };
    let mut found = vec![text];
    found.extend(text.split("```").nth(1).filter(|_| text.matches("```").count() == 2));
    // An answer may open or close a reply, unless the other sentences are bare rivals to it.
    let bare = parts.iter().filter(|part| Words::of(part).len() < 4).count();
    if bare > 1 {
        return found;
    }
    found.push(first);
    for link in [" because ", ", not ", ", since ", ", as ", ", which ", " — ", " (", ", "] {
        let explains = |(claim, rest): &(&str, &str)| {
            let is_reply =
                ["yes", "no"].contains(&&*normalised(claim)) && Words::of(rest).len() > 1;
            (link != ", " || is_reply) && !Words::of(rest).has("or|maybe")
        };
        found.extend(first.split_once(link).filter(explains).map(|(claim, _)| claim));
    }
    let conclusion = if marked.is_some() { first } else { last };
    found.push(conclusion);
    if !Words::of(conclusion).has("or|not|either|neither|never") {
        for link in [" is ", " was ", " are ", " were ", " be ", " to ", "'s ", ": "] {
            found.extend(conclusion.rsplit_once(link).map(|(_, complement)| complement));
        }
        for link in [" is the ", " was the "] {
            found.extend(conclusion.split_once(link).map(|(subject, _)| subject));
        }
    }
    found
}

/// Inner punctuation and signs stay: `C++` is not `C`, nor `-5` `5`.
pub fn normalised(text: &str) -> String {
    let lower = text.to_lowercase().replace('’', "'");
    let wrapping = |c: char| c.is_whitespace() || "\"'“”`*_".contains(c);
    let closing = |c: char| wrapping(c) || ".,!;".contains(c);
    let core = lower.trim_start_matches(wrapping).trim_end_matches(closing);
    let core = if core.is_empty() { lower.trim() } else { core };
    let core = core.strip_prefix("the ").unwrap_or(core);
    core.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(target: &str, answer: &str) -> bool {
        let instance = Instance::new("Paris or Rome?", target.to_owned());
        Exact::evaluate(&instance, answer, &Config::default()).success
    }

    #[test]
    fn the_target_passes_in_any_ordinary_phrasing() {
        for answer in [
            " **PARIS**. ",
            "The capital of France is Paris.",
            "Paris is the capital.",
            "Paris, because it is in France.",
            "Rome lies in Italy, as we know.\nParis",
            "Paris. Rome lies in Italy.",
            r"\boxed{\text{Paris}}",
            "The answer is Paris, not Rome.",
        ] {
            assert!(passes("Paris", answer), "{answer}");
        }
        assert!(passes("?", "?") && passes("St. Louis", "Answer: st. louis."));
    }

    #[test]
    fn near_misses_and_lists_fail() {
        for answer in [
            "",
            "Paris or Rome?",
            "Rome\nParis",
            "Paris, Rome, Oslo",
            "It is not Paris.",
            "Parisian",
        ] {
            assert!(!passes("Paris", answer), "{answer}");
        }
        for (target, answer) in [("42", "427"), ("5", "-5"), ("5", ".5"), ("C", "C++"), ("?", "")] {
            assert!(!passes(target, answer), "{answer}");
        }
    }
}
