//! Find and name the faults planted in a trace.

mod claims;

use std::collections::{BTreeMap, BTreeSet};

use rase_answers::{after_marker, listed, without_echo};
use rase_sdk::{Config, Info, Instance, Level, Samples, Source, Task, Verdict};
use serde::{Deserialize, Serialize};

use self::claims::claims;
use crate::{
    Overlap,
    trace::{Operation, Reference, Step, Trace},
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
const ARITHMETIC: usize = 0;
const MISQUOTED: usize = 1;
const OPERATION: usize = 2;
const UNSUPPORTED: usize = 3;
const CIRCULAR: usize = 4;
/// The rest of the score is for finding the steps, whatever their faults are called.
const KIND_SHARE: f64 = 0.7;
const HOUSE_RULE_NOTICE: &str =
    " A house rule, which only feedback reveals, says what is worth reporting.";
const HOUSE_RULE: &str = "By the house rule, a result that is off by exactly 1 is not reported.";

pub struct Faults;

#[derive(Serialize, Deserialize)]
pub struct Planted {
    steps: usize,
    /// The kind of fault at each faulty step.
    faults: BTreeMap<usize, usize>,
    /// The steps with a slip that the house rule overlooks.
    overlooked: Vec<usize>,
}

impl Planted {
    fn lines(&self, line: impl Fn(usize, &Kind) -> String) -> Vec<String> {
        self.faults.iter().map(|(&step, &kind)| line(step, &KINDS[kind])).collect()
    }

    fn answer(&self) -> String {
        self.lines(|step, kind| format!("Step {step}: {}", kind.name)).join("\n")
    }
}

/// An error that is never 1, as the house rule overlooks that, and leaves `value` positive.
fn slip(source: &mut Source, value: i64) -> i64 {
    let size = source.pick(&[2, 3, 4, 6, 9, 10]);
    if value > size && source.chance(0.5) { value - size } else { value + size }
}

/// The next step of `trace`. Sound and faulty steps cite the same kinds of value in the same places.
fn next_step(source: &mut Source, trace: &Trace, steps: usize, fault: Option<usize>) -> Step {
    let number = trace.steps.len() + 1;
    let earlier = |source: &mut Source| match number {
        1 => trace.given(source),
        _ => trace.result_of(1 + source.index(number - 1)),
    };
    let first = if number == 1 { trace.given(source) } else { trace.result_of(number - 1) };
    let second = if source.chance(0.4) { earlier(source) } else { trace.given(source) };
    let mut operands = [first, trace.other_than(source, first, second)];
    match fault {
        Some(MISQUOTED) => {
            let operand = &mut operands[source.index(2)];
            operand.value = slip(source, operand.value);
        }
        Some(UNSUPPORTED) => operands[1] = trace.invented(source),
        Some(CIRCULAR) => {
            operands[1] = earlier(source);
            operands[1].reference = Reference::Step(number + source.index(steps - number + 1));
        }
        _ => {}
    }
    source.shuffle(&mut operands);
    let mut step = Trace::step(source, operands[0], operands[1]);
    match fault {
        Some(ARITHMETIC) => step.result = slip(source, step.result),
        Some(OPERATION) => {
            let others = Operation::ALL.into_iter().filter(|other| *other != step.performed);
            step.announced = source.pick(&Vec::from_iter(others));
        }
        _ => {}
    }
    step
}

fn plant(source: &mut Source) -> (Trace, Planted) {
    let (steps, fewest, slips) = source.by_level((4, 1, 0), (9, 1, 0), (20, 3, 2));
    let count = fewest + source.index(source.by_level(1, 3, 3));
    let mut places = source.pick_several(&Vec::from_iter(1..=steps), count + slips);
    let overlooked = places.split_off(count);
    let faults =
        BTreeMap::from_iter(places.into_iter().map(|place| (place, source.index(KINDS.len()))));
    let mut trace = Trace::new(source);
    for number in 1..=steps {
        let mut step = next_step(source, &trace, steps, faults.get(&number).copied());
        step.result += i64::from(overlooked.contains(&number));
        trace.steps.push(step);
    }
    (trace, Planted { steps, faults, overlooked })
}

impl Task for Faults {
    type Key = Planted;

    fn describe() -> Info {
        Info::new("trace-faults", crate::CATEGORY, "Find and name the faults in a reasoning trace")
            .version("2")
            .dimensions(&["precision", "recall", "location"])
            .max_reply_tokens(2048)
    }

    fn generate(source: &mut Source) -> Result<Instance<Planted>, String> {
        let (trace, planted) = plant(source);
        let kinds = KINDS.map(|kind| format!("- {}: {}.", kind.name, kind.meaning)).join("\n");
        let (trace, carried) =
            (trace.text(), "A step that only carries on from a faulty result is sound.");
        let prompt = match source.level {
            Level::Easy => format!(
                "{trace}\n\nExactly one of these steps is faulty. {carried} The kinds of fault \
                 are:\n{kinds}\nWhich step is it, and which kind? End with \"Answer:\", the step \
                 and the kind."
            ),
            level => format!(
                "Some steps of this calculation are faulty. {carried}{} The kinds of fault \
                 are:\n{kinds}\nEnd with \"Answer:\" and a line for each fault, in the form \
                 \"Step N: kind\".\n\n{trace}",
                if level == Level::Hard { HOUSE_RULE_NOTICE } else { "" }
            ),
        };
        Ok(Instance::new(prompt, planted))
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
        let breaks_rule = claimed.iter().any(|(step, _)| planted.overlooked.contains(step));
        let rule = breaks_rule.then(|| HOUSE_RULE.to_owned());
        let feedback = missed.chain(stray).chain(rule).collect::<Vec<_>>().join(" ");
        let overlap = Overlap::of(&claimed, &truth);
        let location = Overlap::of(&steps(&claimed), &steps(&truth)).f1;
        let verdict = if claimed.is_empty() {
            Verdict::malformed(format!("No step was named with a kind of fault. {feedback}"))
        } else if crate::is_scattershot(steps(&claimed).len(), planted.steps) {
            Verdict::scored(0.0, "Most steps were called faulty. Name only those that are.")
        } else {
            let (found, options) = (steps(&claimed).len(), planted.steps * KINDS.len());
            let of_kinds = crate::above_chance(overlap.f1, claimed.len(), truth.len(), options);
            let of_steps = crate::above_chance(location, found, truth.len(), planted.steps);
            let score = KIND_SHARE * of_kinds + (1.0 - KIND_SHARE) * of_steps;
            let verdict =
                Verdict::scored(score, if feedback.is_empty() { "Right." } else { &feedback });
            Verdict { success: claimed == truth, ..verdict }
                .dimension("precision", overlap.precision)
                .dimension("recall", overlap.recall)
                .dimension("location", location)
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

#[test]
fn no_operand_or_citation_gives_a_fault_away() {
    let (mut invented, mut sound_second_citations) = (Vec::new(), 0);
    for seed in 0..200 {
        let (trace, planted) = plant(&mut Source::drawn(seed, Level::Medium));
        for (number, step) in (1..).zip(&trace.steps) {
            let fault = planted.faults.get(&number);
            let cites_second = matches!(step.operands[1].reference, Reference::Step(_));
            sound_second_citations += usize::from(fault.is_none() && cites_second);
            if fault == Some(&UNSUPPORTED) {
                invented.extend(step.operands.iter().map(|operand| operand.value).min());
            }
        }
    }
    assert!(invented.len() > 50 && invented.iter().all(|value| *value <= 40));
    assert!(sound_second_citations > 200);
}
