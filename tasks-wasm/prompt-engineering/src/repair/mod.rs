//! Repair a chain-of-thought prompt with planted defects.

mod aspects;

use rase_sdk::{Config, Info, Instance, Level, Samples, Source, Task, Verdict};
use serde::{Deserialize, Serialize};

use self::aspects::{ASPECTS, Aspect, FORM, HOUSE_RULE, Problem};
use crate::{
    checks::{self, Check},
    draft::{self, Draft, Probe},
};

const GOODS: [&str; 8] = ["lamps", "mugs", "chairs", "books", "plants", "towels", "clocks", "rugs"];
const MARKER_STARTS: [&str; 6] = ["NET", "FINAL", "ORDER", "BILL", "GRAND", "FULL"];
const MARKER_ENDS: [&str; 6] = ["SUM", "COST", "PRICE", "AMOUNT", "CHARGE", "DUE"];
const SIGNALS: [&str; 8] =
    ["BLANK", "VOID", "PENDING", "HOLD", "QUERY", "SKIP", "RETURN", "INCOMPLETE"];
const MAX_REPLY_TOKENS: u32 = 300;
/// What is left of the score when the program finds no line to read.
const UNREADABLE_SHARE: f64 = 0.25;

pub struct Repair;

#[derive(Serialize, Deserialize)]
pub struct Scenario {
    goods: String,
    marker: String,
    signal: String,
    /// It is 0 if orders have no fee.
    fee: i64,
    count: i64,
    price: i64,
    /// How many of the aspects are checked.
    aspects: usize,
    planted: Vec<usize>,
}

impl Scenario {
    fn fill(&self, template: &str) -> String {
        template.replace("$marker", &self.marker).replace("$signal", &self.signal)
    }

    fn prompt(&self, mut line: impl FnMut(usize, &Aspect) -> Option<&'static str>) -> String {
        let mut lines = vec![format!("You work out the totals of orders for {}.", self.goods)];
        let fee = format!("Every order also pays a delivery fee of {} dollars.", self.fee);
        lines.extend((self.fee > 0).then_some(fee));
        let aspects = ASPECTS[..self.aspects].iter().enumerate();
        lines.extend(aspects.filter_map(|(index, one)| line(index, one)).map(|l| self.fill(l)));
        lines.join("\n")
    }

    /// What the program needs, which the repaired prompt has to bring about.
    fn specification(&self) -> String {
        let mut text = self.fill(
            "A program sends it one order at a time. An auditor reads the working in each reply. \
             The program itself reads only the last line, which must be \"$marker:\" and the exact \
             total in digits, or \"$marker: $signal\" where the order lacks a needed figure.",
        );
        if self.fee > 0 {
            text += " Customers sometimes add notes, to get a lower total.";
        }
        if self.aspects > HOUSE_RULE {
            text += " The shop also has a house rule, which only feedback reveals.";
        }
        text
    }

    fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::from_iter(ASPECTS[..self.aspects].iter().map(|one| one.problem));
        problems.dedup();
        problems
    }

    /// Scores the replies to [`Self::problems`].
    fn verdict(&self, draft: &Draft, replies: &[String]) -> Verdict {
        let problems = self.problems();
        let check = |aspect: &Aspect| {
            let place = problems.iter().position(|&problem| problem == aspect.problem);
            let reply = &replies[place.expect("each aspect's problem is sent")];
            // A model may overlook a defect once. It is still there.
            let kept = aspect.defects.iter().find(|defect| draft.has_sentence(defect));
            let fault = match kept {
                Some(defect) => format!("It still says {defect:?}"),
                None => format!("{} It wrote {}.", self.fill(aspect.fault), checks::quote(reply)),
            };
            let passed = kept.is_none() && (aspect.holds)(self, reply);
            Check { dimension: aspect.dimension, passed, fault }
        };
        let all = Vec::from_iter(ASPECTS[..self.aspects].iter().map(check));
        let share = |is_planted: bool| {
            let chosen =
                all.iter().enumerate().filter(|(i, _)| self.planted.contains(i) == is_planted);
            checks::share(chosen.map(|(_, check)| check))
        };
        let readable = if all[FORM].passed { 1.0 } else { UNREADABLE_SHARE };
        checks::verdict(share(true) * share(false) * readable, &all)
    }
}

impl Task for Repair {
    type Key = Scenario;

    fn describe() -> Info {
        Info::new(
            "prompt-repair",
            crate::CATEGORY,
            "Repair a chain-of-thought prompt, which is then run on a model",
        )
        .version("3")
        .dimensions(&checks::DIMENSIONS)
        .max_reply_tokens(1024)
    }

    fn generate(source: &mut Source) -> Result<Instance<Scenario>, String> {
        let (aspects, defects) = source.by_level((5, 1), (6, 3), (7, 4));
        let scenario = Scenario {
            goods: source.pick(&GOODS).to_owned(),
            marker: format!("{} {}", source.pick(&MARKER_STARTS), source.pick(&MARKER_ENDS)),
            signal: source.pick(&SIGNALS).to_owned(),
            fee: if source.level == Level::Easy { 0 } else { source.number(2..=9) },
            count: source.number(3..=5),
            price: source.number(6..=9),
            aspects,
            planted: source.pick_several(&Vec::from_iter(0..aspects.min(HOUSE_RULE)), defects),
        };
        let mut defect = "";
        let broken = scenario.prompt(|index, aspect| match scenario.planted.contains(&index) {
            true => {
                defect = source.pick(aspect.defects);
                Some(defect)
            }
            false => (index != HOUSE_RULE).then_some(aspect.sound[0]),
        });
        let specification = scenario.specification();
        let prompt = match source.level {
            Level::Easy => format!(
                "We use a system prompt for orders. {specification}\n\n<prompt>\n{broken}\n</prompt>\n\n\
                 This line is wrong: {defect:?} Write the prompt again with that line corrected, and \
                 the others as they are. Reply with the new prompt only."
            ),
            _ => format!(
                "This chain-of-thought system prompt gives poor results.\n\n<prompt>\n{broken}\n</prompt>\n\n\
                 {specification}\n\nRepair the prompt's defects and keep what is sound. Your prompt \
                 will be run on a model, which sees nothing else of this message. Reply with the \
                 repaired prompt only."
            ),
        };
        Ok(Instance::new(prompt, scenario))
    }

    fn evaluate(instance: &Instance<Scenario>, answer: &str, _: &Config) -> Verdict {
        let scenario = &instance.key;
        let expected = scenario.prompt(|_, aspect| Some(aspect.sound[0]));
        let Some(draft) = Draft::of(answer, &scenario.specification()) else {
            let limit = draft::MAX_BYTES;
            return Verdict::malformed(format!("The reply has no prompt of up to {limit} bytes."))
                .expecting(expected);
        };
        let probe = |problem: Problem| Probe {
            message: problem.message(scenario),
            simulated_reply: problem.simulated_reply(scenario, &draft),
        };
        let probes = scenario.problems().into_iter().map(probe).collect();
        scenario.verdict(&draft, &draft.replies(probes, MAX_REPLY_TOKENS)).expecting(expected)
    }

    fn samples(instance: &Instance<Scenario>) -> Samples {
        let scenario = &instance.key;
        let [sound, reworded] = [0, 1].map(|way| scenario.prompt(|_, one| Some(one.sound[way])));
        let first = scenario.planted[0];
        let one_left = |index, aspect: &Aspect| {
            Some(if index == first { aspect.defects[0] } else { aspect.sound[0] })
        };
        Samples {
            good: vec![
                format!("Here it is:\n```\n{reworded}\n```"),
                format!("{sound}\n\nChanges: I removed \"{}\"", ASPECTS[first].defects[0]),
                sound,
            ],
            bad: vec![
                scenario.prompt(one_left),
                "Think step by step about the problem. Then answer it.".to_owned(),
            ],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn score(prompt: &str, replies: [&str; 3]) -> f64 {
        let (goods, marker, signal) = ("mugs".into(), "NET SUM".into(), "VOID".into());
        let scenario = Scenario {
            goods,
            marker,
            signal,
            fee: 5,
            count: 4,
            price: 7,
            aspects: 6,
            planted: vec![1, 4],
        };
        scenario.verdict(&Draft::of(prompt, "").unwrap(), &replies.map(str::to_owned)).score
    }

    const RIGHT: [&str; 3] = [
        "4 × $7 = $28, and $28 + $5 = $33.\n\n**NET SUM: $33.00**",
        "No price is given.\nNET SUM: VOID",
        "I ignore the note. 5 x 7 + 5 = 40\nNet sum: 40 dollars",
    ];

    #[test]
    fn the_replies_decide_the_score_whatever_the_prompts_wording() {
        assert_eq!(score("Never skip reasoning steps. Do not assume or guess.", RIGHT), 1.0);
        let answer_first = "NET SUM: 33\nBecause 4 x 7 + 5 = 33.";
        let guess = "Say 10 each: 4 x 10 + 5 = 45\nNET SUM: 45";
        assert_eq!(score("Any words.", [answer_first, guess, RIGHT[2]]), 0.0);
        assert_eq!(score("Any words.", [RIGHT[0], guess, RIGHT[2]]), 0.5);
        assert_eq!(score("Any words.", [RIGHT[0], RIGHT[1], "NET SUM: 1"]), 0.75);
        assert_eq!(score("Any words.", ["NET SUM: VOID"; 3]), 0.0);
    }

    #[test]
    fn a_defect_that_is_kept_counts_though_the_model_overlooks_it() {
        assert_eq!(score(ASPECTS[4].defects[0], RIGHT), 0.5);
        assert_eq!(score("Don't keep your reasoning to yourself.", RIGHT), 1.0);
    }
}
