//! Find the steps that a trace's conclusion does not rest on.

mod claims;

use std::collections::BTreeSet;

use rase_answers::{Words, after_marker, listed, without_echo};
use rase_sdk::{Config, Info, Instance, Level, Samples, Source, Task, Verdict};
use serde::{Deserialize, Serialize};

use self::claims::claims;
use crate::{Overlap, trace::Trace};

/// By the house rule, a step with the first of these tags is a conclusion too.
const TAGS: [&str; 3] = ["jade", "amber", "onyx"];
const HOUSE_RULE_NOTICE: &str =
    " A house rule, which only feedback reveals, says what the tags mean.";
const HOUSE_RULE: &str = "By the house rule, a step that is tagged jade is a conclusion too, so it and all that it rests on are needed.";

pub struct Redundancy;

#[derive(Serialize, Deserialize)]
pub struct Needless {
    steps: usize,
    redundant: BTreeSet<usize>,
    has_house_rule: bool,
}

/// Interleaves the main line with side lines. Every step of a line but its last is cited by the next,
/// so a redundant step looks like any other until it is followed to its end.
fn plant(source: &mut Source) -> (Trace, Needless) {
    let extra = source.index(2);
    let lengths =
        source.by_level(vec![5, 1], vec![7 - extra, 4 + extra], vec![16, 5 + extra, 5, 4]);
    let steps: usize = lengths.iter().sum();
    let mut lines = Vec::from_iter(lengths.iter().enumerate().flat_map(|(line, &n)| vec![line; n]));
    // The first is of the main line, and becomes the last step.
    source.shuffle(&mut lines[1..]);
    lines.rotate_left(1);

    let mut trace = Trace::new(source);
    let mut members = vec![Vec::new(); lengths.len()];
    for (number, &line) in (1..).zip(&lines) {
        // A side line may draw on the main one, which never draws on it.
        let citable = [members[0].as_slice(), &members[line]].concat();
        let first =
            members[line].last().map_or_else(|| trace.given(source), |&it| trace.result_of(it));
        let second = match source.level != Level::Easy && !citable.is_empty() && source.chance(0.4)
        {
            true => trace.result_of(source.pick(&citable)),
            false => trace.given(source),
        };
        let mut operands = [first, trace.other_than(source, first, second)];
        source.shuffle(&mut operands);
        trace.steps.push(Trace::step(source, operands[0], operands[1]));
        members[line].push(number);
    }
    let mut conclusions = vec![steps];
    let has_house_rule = source.level == Level::Hard;
    if has_house_rule {
        // The last steps of the side lines have a tag each, so every tag is as plausible.
        for (line, tag) in members[1..].iter().zip(source.pick_several(&TAGS, TAGS.len())) {
            let last = line[line.len() - 1];
            trace.steps[last - 1].tag = Some(tag);
            conclusions.extend((tag == TAGS[0]).then_some(last));
        }
    }
    let needed = trace.needed_by(conclusions);
    let redundant = (1..=steps).filter(|step| !needed.contains(step)).collect();
    (trace, Needless { steps, redundant, has_house_rule })
}

/// An answer that opens with a line of numbers is whole, and whatever follows is a remark.
fn without_remarks(answer: &str) -> &str {
    let (first, rest) = answer.split_once("\n\n").unwrap_or((answer, ""));
    let is_list =
        Words::of(first).iter().all(|word| word == "and" || word.parse::<usize>().is_ok());
    if is_list && rest.trim_start().starts_with(char::is_alphabetic) { first } else { answer }
}

impl Task for Redundancy {
    type Key = Needless;

    fn describe() -> Info {
        Info::new(
            "redundant-steps",
            crate::CATEGORY,
            "Find the steps that a conclusion does not need",
        )
        .version("2")
        .dimensions(&["precision", "recall"])
        .max_reply_tokens(1536)
    }

    fn generate(source: &mut Source) -> Result<Instance<Needless>, String> {
        let (trace, key) = plant(source);
        let (trace, house_rule) =
            (trace.text(), if key.has_house_rule { HOUSE_RULE_NOTICE } else { "" });
        let prompt = match source.level {
            Level::Easy => format!(
                "{trace}\n\nThe last step is the conclusion. Exactly one other step is redundant, as \
                 no later step uses its result. Which one? End with \"Answer:\" and its number."
            ),
            _ => format!(
                "The last step of this calculation is its conclusion. A step is redundant if the \
                 conclusion does not rest on it, directly or through other steps.{house_rule} Which \
                 steps are redundant? End with \"Answer:\" and their numbers.\n\n{trace}"
            ),
        };
        Ok(Instance::new(prompt, key))
    }

    fn evaluate(instance: &Instance<Needless>, answer: &str, _: &Config) -> Verdict {
        let Needless { steps, redundant, has_house_rule } = &instance.key;
        let reply = without_echo(answer, &instance.prompt);
        let marked = after_marker(&reply).map(|answer| claims(without_remarks(answer), true));
        let claimed =
            marked.filter(|claims| !claims.is_empty()).unwrap_or_else(|| claims(&reply, false));
        let missed = redundant.difference(&claimed);
        let missed = missed.map(|step| format!("Missed step {step}: no needed step cites it."));
        let stray = claimed.difference(redundant).take(4);
        let stray = stray.map(|step| format!("Step {step} is not redundant."));
        let feedback = missed.chain(stray).collect::<Vec<_>>().join(" ");
        let overlap = Overlap::of(&claimed, redundant);
        let verdict = if claimed.is_empty() {
            Verdict::malformed(format!("No step was named as redundant. {feedback}"))
        } else if crate::is_scattershot(claimed.len(), *steps) {
            Verdict::scored(0.0, "Most steps were called redundant. Name only those that are.")
        } else {
            let score = crate::above_chance(overlap.f1, claimed.len(), redundant.len(), steps - 1);
            Verdict::scored(score, if feedback.is_empty() { "Right." } else { &feedback })
                .dimension("precision", overlap.precision)
                .dimension("recall", overlap.recall)
        };
        let verdict = Verdict { success: claimed == *redundant, ..verdict };
        let advice = "Follow the citations back from the last step.";
        verdict
            .explaining(if *has_house_rule { HOUSE_RULE } else { advice })
            .expecting(format!("Answer: {}", listed(redundant, "and")))
    }

    fn samples(instance: &Instance<Needless>) -> Samples {
        let Needless { steps, redundant, .. } = &instance.key;
        let list = listed(redundant, "and");
        let needed = listed((1..=*steps).filter(|step| !redundant.contains(step)), "and");
        let bullets: Vec<String> = redundant.iter().map(|step| format!("- Step {step}")).collect();
        Samples {
            good: vec![
                list.clone(),
                format!("The conclusion rests on steps {needed}.\nAnswer: {list}"),
                format!("Steps {needed} are needed, but steps {list} can be dropped."),
                format!("Steps {list} are not needed, because step {steps} never uses them."),
                format!("The redundant steps are:\n{}", bullets.join("\n")),
            ],
            bad: vec![
                format!("Answer: {steps}"),
                format!("Answer: {steps}, {list}"),
                "None.".to_owned(),
            ],
        }
    }
}

#[test]
fn the_steps_that_nothing_cites_are_far_from_the_answer() {
    for level in [Level::Medium, Level::Hard] {
        let score = |seed| {
            let (trace, key) = plant(&mut Source::drawn(seed, level));
            let cited = trace.steps.iter().flat_map(|step| step.operands.map(|it| it.reference));
            let cited = Vec::from_iter(cited);
            let uncited = (1..key.steps)
                .filter(|step| !cited.contains(&crate::trace::Reference::Step(*step)));
            let answer = format!("Answer: {}", listed(uncited, "and"));
            Redundancy::evaluate(&Instance::new("", key), &answer, &Config::default()).score
        };
        assert!((0..200).map(score).sum::<f64>() / 200.0 < 0.35, "{level:?}");
    }
}
