//! Find and name the faults planted in a trace.

use std::collections::{BTreeMap, BTreeSet};

use rase_answers::{Words, after_marker, listed, sentences, without_echo};
use rase_sdk::{Config, Info, Instance, Samples, Source, Task, Verdict};
use serde::{Deserialize, Serialize};

use crate::{
    Overlap,
    mentions::{mentions, words_of},
    trace::{Operand, Operation, Reference, Trace},
};

struct Kind {
    name: &'static str,
    meaning: &'static str,
    /// Patterns for its name, and for other ways to say it.
    named: &'static str,
    paraphrased: &'static str,
}

const KINDS: [Kind; 5] = [
    Kind {
        name: "arithmetic error",
        meaning: "the sum as written does not give that result",
        named: "arithmetic*",
        paraphrased: "miscalculat*|calculation error|calculation mistake|computation*|math error|\
            maths error|wrong result|incorrect result|wrong total|miscomput*",
    },
    Kind {
        name: "misquoted value",
        meaning: "a number differs from the given or the step that it comes from",
        named: "misquot*",
        paraphrased: "miscop*|misread*|misstat*|wrong value|wrong number|incorrect value|copie*|\
            transcription",
    },
    Kind {
        name: "wrong operation",
        meaning: "it says one operation and does another",
        named: "wrong operation|wrong operator",
        paraphrased: "incorrect operation|operation error|operation mismatch|instead of add*|\
            instead of subtract*|instead of multipl*|wrong sign",
    },
    Kind {
        name: "unsupported value",
        meaning: "it uses a count that was never given",
        named: "unsupported",
        paraphrased: "invent*|made up|makes up|never given|not given|never stated|assum*|hallucinat*|\
            fabricat*",
    },
    Kind {
        name: "circular reference",
        meaning: "it cites itself or a later step, whatever number it quotes",
        named: "circular*",
        paraphrased: "later step|forward reference|future step|itself|its own result|self referen*",
    },
];
const APPROVES: &str = "is correct|are correct|is fine|is right|is sound|is valid|is ok|checks out";
/// A step that follows these is cited, not accused.
const CITES: &str = "from|of|on|to|than|cit*|use*|using|quot*|misquot*|misread*|but|since|because";

pub struct Faults;

#[derive(Serialize, Deserialize)]
pub struct Planted {
    steps: usize,
    /// The kind of fault at each faulty step.
    faults: BTreeMap<usize, usize>,
}

impl Planted {
    fn lines(&self, line: impl Fn(usize, &Kind) -> String) -> Vec<String> {
        self.faults.iter().map(|(&step, &kind)| line(step, &KINDS[kind])).collect()
    }

    fn answer(&self) -> String {
        self.lines(|step, kind| format!("Step {step}: {}", kind.name)).join("\n")
    }
}

impl Task for Faults {
    type Key = Planted;

    fn describe() -> Info {
        Info::new("trace-faults", crate::CATEGORY, "Find and name the faults in a reasoning trace")
            .dimensions(&["precision", "recall", "location"])
            .max_reply_tokens(768)
    }

    fn generate(source: &mut Source) -> Result<Instance<Planted>, String> {
        let (steps, count) = source.by_level((5, 1), (8, 2), (12, 3));
        let places = source.pick_several(&(1..=steps).collect::<Vec<_>>(), count);
        let kinds = source.pick_several(&[0, 1, 2, 3, 4], count);
        let faults: BTreeMap<usize, usize> = places.into_iter().zip(kinds).collect();
        let mut trace = Trace::new(source);
        for number in 1..=steps {
            let mut a = if number == 1 { trace.given(source) } else { trace.result_of(number - 1) };
            let mut b = trace.given(source);
            let fault = faults.get(&number).map(|&kind| KINDS[kind].name);
            match fault {
                Some("misquoted value") => a.value += source.number(1..=9),
                Some("unsupported value") => b = trace.invented(source),
                Some("circular reference") => {
                    let reference = Reference::Step(number + source.index(steps - number + 1));
                    b = Operand { reference, value: source.number(3..=40) };
                }
                _ => {}
            }
            let mut step = Trace::step(source, a, b);
            match (fault, step.performed) {
                (Some("arithmetic error"), _) => step.result += source.pick(&[1, 2, 3, 10]),
                (Some("wrong operation"), Operation::Add) => step.announced = Operation::Multiply,
                (Some("wrong operation"), _) => step.announced = Operation::Add,
                _ => {}
            }
            trace.steps.push(step);
        }
        let kinds: Vec<String> =
            KINDS.iter().map(|k| format!("- {}: {}.", k.name, k.meaning)).collect();
        let prompt = format!(
            "Some steps of this calculation are faulty. A step that only carries on from a faulty \
             result is sound. The kinds of fault are:\n{}\nEnd with \"Answer:\" and a line for each \
             fault, in the form \"Step N: kind\".\n\n{}",
            kinds.join("\n"),
            trace.text()
        );
        Ok(Instance::new(prompt, Planted { steps, faults }))
    }

    fn evaluate(instance: &Instance<Planted>, answer: &str, _: &Config) -> Verdict {
        let planted = &instance.key;
        // Each fault may have a box of its own.
        let reply = without_echo(answer, &instance.prompt).replace("\\boxed", "");
        let marked = after_marker(&reply).map(claims).filter(|claims| !claims.is_empty());
        let claimed = marked.unwrap_or_else(|| claims(&reply));
        let truth: BTreeSet<(usize, usize)> = planted.faults.clone().into_iter().collect();
        let steps =
            |claims: &BTreeSet<(usize, usize)>| claims.iter().map(|c| c.0).collect::<BTreeSet<_>>();
        let missed = truth.difference(&claimed).map(|&(step, kind)| {
            format!("Missed the {} in step {step}: {}.", KINDS[kind].name, KINDS[kind].meaning)
        });
        let stray = claimed.difference(&truth).take(4);
        let stray = stray.map(|&(step, kind)| format!("Step {step} has no {}.", KINDS[kind].name));
        let feedback = missed.chain(stray).collect::<Vec<_>>().join(" ");
        let overlap = Overlap::of(&claimed, &truth);
        let verdict = if claimed.is_empty() {
            Verdict::malformed(format!("No step was named with a kind of fault. {feedback}"))
        } else if crate::is_scattershot(steps(&claimed).len(), planted.steps) {
            Verdict::scored(0.0, "Most steps were called faulty. Name only those that are.")
        } else {
            Verdict::scored(overlap.f1, if feedback.is_empty() { "Right." } else { &feedback })
                .dimension("precision", overlap.precision)
                .dimension("recall", overlap.recall)
                .dimension("location", Overlap::of(&steps(&claimed), &steps(&truth)).f1)
        };
        verdict.expecting(format!("Answer:\n{}", planted.answer()))
    }

    fn samples(instance: &Instance<Planted>) -> Samples {
        let planted = &instance.key;
        let sound = (1..).find(|step| !planted.faults.contains_key(step)).unwrap_or(1);
        let prose =
            listed(planted.lines(|step, kind| format!("a {} in step {step}", kind.name)), "and");
        let explained =
            planted.lines(|n, kind| format!("- **Step {n}** ({}): {}.", kind.name, kind.meaning));
        let json =
            planted.lines(|step, kind| format!(r#"{{"step": {step}, "fault": "{}"}}"#, kind.name));
        Samples {
            good: vec![
                planted.answer(),
                format!("I found {prose}. Step {sound} has no arithmetic error."),
                format!("Step {sound}: the arithmetic is correct.\n{}", explained.join("\n")),
                format!("[{}]", json.join(", ")),
                planted.lines(|step, kind| format!("| {step} | {} |", kind.name)).join("\n"),
            ],
            bad: vec![
                format!("Step {sound}: arithmetic error"),
                format!("{}\nStep {sound}: misquoted value", planted.answer()),
                "Every step looks sound to me.".to_owned(),
            ],
        }
    }
}

/// The (step, kind) pairs that `text` asserts.
fn claims(text: &str) -> BTreeSet<(usize, usize)> {
    let mut kinds_by_step: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
    // A step's kind may come in a later sentence or line.
    let mut waiting: Vec<usize> = Vec::new();
    for line in text.lines() {
        let whole = words_of(line);
        let is_row = line.trim_start().starts_with('|');
        let is_sum = whole.get(1).is_some_and(|word| word.parse::<i64>().is_ok());
        let is_label = is_row || !(is_sum || line.contains('=') || whole.has("step|steps"));
        if let Some(step) = whole.first().and_then(|word| word.parse().ok()).filter(|_| is_label) {
            waiting = vec![step];
        }
        // Once a line has given a kind its name, its other words only explain.
        let by_name = KINDS.iter().any(|kind| whole.affirms(kind.named, 2));
        for sentence in sentences(line) {
            let words = words_of(sentence);
            for (steps, kind) in pair_up(&words, by_name, &mut waiting) {
                for step in steps {
                    kinds_by_step.entry(step).or_default().insert(kind);
                }
            }
        }
    }
    // A step with three kinds or more is a list of the options.
    let decided = kinds_by_step.into_iter().filter(|(_, kinds)| kinds.len() < 3);
    decided.flat_map(|(step, kinds)| kinds.into_iter().map(move |kind| (step, kind))).collect()
}

/// Pairs one sentence's kinds with its steps, whichever of the two it puts first.
fn pair_up(words: &Words, by_name: bool, waiting: &mut Vec<usize>) -> Vec<(Vec<usize>, usize)> {
    let mut kinds: Vec<(usize, usize)> = Vec::new();
    for (index, kind) in KINDS.iter().enumerate() {
        let places = words.positions(if by_name { kind.named } else { kind.paraphrased });
        let approved =
            |at: usize| (at + 1..at + 3).any(|next| words.match_at(next, APPROVES).is_some());
        let asserted = places.into_iter().filter(|&at| !words.is_negated(at, 2) && !approved(at));
        kinds.extend(asserted.map(|at| (at, index)));
    }
    kinds.sort_unstable();
    let named = mentions(words, false);
    let kind_first = kinds.first().zip(named.first()).is_some_and(|(kind, step)| {
        let is_located = waiting.is_empty() || words.preceded_by(step.start, 1, "in|at");
        kind.0 < step.start && is_located && !words.preceded_by(step.start, 1, CITES)
    });
    let mut pairs = Vec::new();
    if kind_first {
        for &(at, kind) in &kinds {
            pairs.extend(named.iter().find(|m| m.start > at).map(|m| (m.steps.clone(), kind)));
        }
        waiting.clear();
        return pairs;
    }
    let mut named = named.into_iter().peekable();
    let (mut has_subject, mut has_kind) = (false, false);
    for (at, kind) in
        kinds.into_iter().map(|(at, kind)| (at, Some(kind))).chain([(words.len(), None)])
    {
        while let Some(mention) = named.next_if(|mention| mention.start < at) {
            if !words.preceded_by(mention.start, 1, CITES) && (!has_subject || has_kind) {
                (*waiting, has_subject, has_kind) = (mention.steps, true, false);
            }
        }
        if let Some(kind) = kind.filter(|_| by_name || !has_kind) {
            pairs.push((waiting.clone(), kind));
            has_kind = true;
        }
    }
    if !pairs.is_empty() || words.has(APPROVES) {
        waiting.clear();
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_phrasings_are_read() {
        for text in [
            "Step 2 has an arithmetic error and step 5 is circular.",
            "Step 2: 14 + 3 is 17, not 19. That is a miscalculation.\nStep 5 relies on a later step.",
            "1. Step 2 - Arithmetic error\n2. Step 5 - Circular reference (it cites step 7)",
            "The second step is an arithmetic slip. Step 3 is fine. Step 5 uses step 7, so it is circular.",
            "**Step 2**\nArithmetic error.\n\n**Step 5**\nCircular reference: step 7 comes after it.",
            "| 1 | sound | |\n| 2 | arithmetic error | 3 + 4 |\n| 5 | circular reference | it uses step 6 |",
            "### Step 2\n31 - 15 is 16, not 26.\n**Fault:** arithmetic error\n### Step 5\nCircular.",
            "Arithmetic error: step 2. Circular reference: step 5.",
        ] {
            assert_eq!(claims(text), BTreeSet::from([(2, 0), (5, 4)]), "{text}");
        }
    }
}
