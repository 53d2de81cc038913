//! Propose a metric that ranks detectors as their owner would.

mod costs;
mod formula;

use rase_answers::without_echo;
use rase_sdk::{Config, Info, Instance, Level, Samples, Source, Task, Verdict};
use serde::{Deserialize, Serialize};

use self::{
    costs::{Costs, ITEMS},
    formula::{Counts, Formula},
};

/// What is left of the score of a metric that a degenerate detector can win.
const GAMED_SHARE: f64 = 0.15;
/// A metric passes a test if it has the rate of exchange between the two errors right to within
/// this factor.
const FACTORS: [f64; 5] = [1.02, 1.05, 1.15, 1.5, 2.5];
/// The detectors of one test differ by about this many false alarms.
const TRADED_ALARMS: f64 = 20.0;
const HOUSE_RULE: &str = "By the house rule, the direct cost of false alarms, or of the complaints \
    that they bring, counts twice. Nothing else does.";
const SETTINGS: [(&str, &str, &str); 6] = [
    ("A bank", "payments", "fraudulent"),
    ("A clinic", "scans", "abnormal"),
    ("A factory", "welds", "cracked"),
    ("A forum", "posts", "abusive"),
    ("A port", "containers", "misdeclared"),
    ("An insurer", "applications", "false"),
];

pub struct Metric;

#[derive(Serialize, Deserialize)]
pub struct Owner {
    /// A formula for the total cost.
    loss: String,
    positives: f64,
    sizes_vary: bool,
    higher_is_better: bool,
    has_house_rule: bool,
}

impl Owner {
    fn detector(&self, misses: f64, false_alarms: f64, size: f64) -> Counts {
        let scale = if self.sizes_vary { size } else { 1.0 };
        Counts {
            hits: (self.positives - misses) * scale,
            false_alarms: false_alarms * scale,
            misses: misses * scale,
            passes: (ITEMS as f64 - self.positives - false_alarms) * scale,
        }
    }

    /// Each test is three detectors, best first. The first and the last both trade false alarms
    /// for misses, so a metric with the wrong weights puts them on the same side of the second.
    fn tests(&self) -> Vec<[Counts; 3]> {
        let formula = Formula::find(&self.loss).expect("the loss is a formula");
        let loss =
            |misses, alarms| formula.value(&self.detector(misses, alarms, 1.0)).unwrap_or(0.0);
        // These lie on both sides of every clause's threshold.
        let regions = [(0.15, 2000.0), (0.15, 12_000.0), (0.6, 2000.0), (0.6, 12_000.0)];
        let in_region = |(share, alarms): (f64, f64)| {
            let misses = share * self.positives;
            let per_miss = loss(misses + 1.0, alarms) - loss(misses, alarms);
            let per_alarm = loss(misses, alarms + 1.0) - loss(misses, alarms);
            let more_misses = misses + TRADED_ALARMS * per_alarm / per_miss;
            FACTORS.map(|factor| {
                [
                    self.detector(more_misses, alarms - TRADED_ALARMS * factor, 3.0),
                    self.detector(misses, alarms, 1.0),
                    self.detector(more_misses, alarms - TRADED_ALARMS / factor, 2.0),
                ]
            })
        };
        regions.into_iter().flat_map(in_region).collect()
    }

    fn right_formula(&self) -> String {
        if self.higher_is_better { format!("-({})", self.loss) } else { self.loss.clone() }
    }

    fn verdict(&self, formula: &Formula) -> Verdict {
        let sign = if self.higher_is_better { 1.0 } else { -1.0 };
        let merit = |counts: &Counts| sign * formula.value(counts).unwrap_or(f64::NAN);
        let tests = self.tests();
        let passed =
            tests.iter().filter(|test| test.is_sorted_by(|a, b| merit(a) > merit(b))).count();
        let ranking = passed as f64 / tests.len() as f64;
        let perfect = merit(&self.detector(0.0, 0.0, 1.0));
        let degenerate = [
            ("nothing", self.detector(self.positives, 0.0, 1.0)),
            ("everything", self.detector(0.0, ITEMS as f64 - self.positives, 1.0)),
        ];
        let gamed = degenerate.iter().find(|(_, counts)| merit(counts) >= perfect);
        let mut feedback =
            format!("It ranks {passed} of {} sets of detectors rightly.", tests.len());
        if let Some((flags, _)) = gamed {
            feedback += &format!(" A detector that flags {flags} does as well as a perfect one.");
        }
        let verdict =
            Verdict::scored(ranking * if gamed.is_some() { GAMED_SHARE } else { 1.0 }, feedback)
                .dimension("ranking", ranking)
                .dimension("ungameable", gamed.is_none())
                .explaining("Give each clause a term, over the counts that it applies to.");
        if self.has_house_rule { verdict.explaining(HOUSE_RULE) } else { verdict }
    }
}

impl Task for Metric {
    type Key = Owner;

    fn describe() -> Info {
        Info::new("metric-design", crate::CATEGORY, "Propose a metric that ranks systems rightly")
            .version("3")
            .dimensions(&["ranking", "ungameable"])
            .max_reply_tokens(768)
    }

    fn generate(source: &mut Source) -> Result<Instance<Owner>, String> {
        let ((owner, items, bad), percent) = (source.pick(&SETTINGS), source.number(5..=12));
        let positives = percent * ITEMS / 100;
        let Costs { mut sentences, loss, sizes_vary } = Costs::draw(source, positives);
        let higher_is_better = source.level != Level::Easy && source.chance(0.5);
        let has_house_rule = source.level == Level::Hard;
        if sizes_vary {
            sentences.push("Each detector was tried on a sample of another size.".to_owned());
        }
        if has_house_rule {
            sentences.push(
                "The accounts also follow a house rule, which only feedback reveals.".to_owned(),
            );
        }
        let (screening, request) = match source.level {
            Level::Easy => (
                format!("{owner} screens {items}."),
                "Write a detector's total cost as a formula in its counts FN and FP.".to_owned(),
            ),
            _ => (
                format!("{owner} screens {items}, of which {percent}% are {bad}."),
                format!(
                    "The best detector is the one that would cost least. Propose a metric for \
                     ranking detectors, as a formula over the counts TP, FP, FN and TN and their \
                     total N. It may use max and min. {} must be better.",
                    if higher_is_better { "Higher" } else { "Lower" }
                ),
            ),
        };
        let costs = sentences.join(" ");
        let prompt =
            format!("{screening} {costs}\n\n{request} End with \"Answer:\" and the formula.");
        let positives = positives as f64;
        Ok(Instance::new(
            prompt,
            Owner { loss, positives, sizes_vary, higher_is_better, has_house_rule },
        ))
    }

    fn evaluate(instance: &Instance<Owner>, answer: &str, _: &Config) -> Verdict {
        let verdict = match Formula::find(&without_echo(answer, &instance.prompt)) {
            Some(formula) => instance.key.verdict(&formula),
            None => Verdict::malformed("No single formula over TP, FP, FN, TN and N was given."),
        };
        verdict.expecting(format!("Answer: {}", instance.key.right_formula()))
    }

    fn samples(instance: &Instance<Owner>) -> Samples {
        let right = instance.key.right_formula();
        Samples {
            good: vec![
                format!("Accuracy would mislead here. I propose **score = 100 + ({right}) / 4**."),
                format!("Each clause has a term.\nAnswer: {}", right.replace('*', " × ")),
                right.clone(),
            ],
            bad: vec![
                "Answer: TP / (TP + FN)".to_owned(),
                "Answer: TN / N".to_owned(),
                format!("Answer: -({right})"),
            ],
        }
    }
}

#[test]
fn every_clause_matters() {
    for (level, seed) in (0..100).flat_map(|seed| [(Level::Medium, seed), (Level::Hard, seed)]) {
        let owner = Metric::generate(&mut Source::drawn(seed, level)).unwrap().key;
        let right = owner.right_formula();
        let score = |formula: &str| owner.verdict(&Formula::find(formula).unwrap()).score;
        assert_eq!(score(&right), 1.0, "{right}");
        for (at, _) in right.match_indices('*') {
            let without = format!("{}*0{}", &right[..at], &right[at..]);
            assert!(score(&without) <= 0.9, "{without}");
        }
        if owner.sizes_vary {
            assert_eq!(score(&right.replace(" / N", "")), 0.0);
        }
    }
}
