//! Design an ablation for a generated system.

mod least_squares;
mod plan;
mod study;

use rase_answers::{listed, without_echo};
use rase_sdk::{Config, Info, Instance, Level, Samples, Source, Task, Verdict};
use serde::{Deserialize, Serialize};

use self::{plan::Plan, study::Study};

const CRITERIA: [&str; 5] = ["control", "isolation", "interaction", "replication", "measurement"];
/// A system, its core, and its optional parts.
const SYSTEMS: [(&str, &str, [&str; 8]); 4] = [
    (
        "search engine",
        "index",
        [
            "reranker",
            "cache",
            "speller",
            "thesaurus",
            "stemmer",
            "deduplicator",
            "filter",
            "booster",
        ],
    ),
    (
        "coding agent",
        "editor",
        [
            "planner",
            "linter",
            "critic",
            "scratchpad",
            "retriever",
            "summariser",
            "debugger",
            "tester",
        ],
    ),
    (
        "speech recogniser",
        "encoder",
        [
            "denoiser",
            "lexicon",
            "rescorer",
            "segmenter",
            "adapter",
            "normaliser",
            "aligner",
            "gate",
        ],
    ),
    (
        "route planner",
        "solver",
        [
            "forecaster",
            "pruner",
            "smoother",
            "clusterer",
            "geocoder",
            "scheduler",
            "snapper",
            "sampler",
        ],
    ),
];
/// A logged measure, and two ways in which owners say that they care about it.
const GOALS: [(&str, [&str; 2]); 4] = [
    ("accuracy", ["how often its output is right", "how few mistakes it makes"]),
    ("latency", ["how long a user waits", "how soon a single request comes back"]),
    (
        "throughput",
        ["how many jobs it clears in an hour", "how much work it gets through in a day"],
    ),
    ("energy", ["how much power it draws", "how long a battery lasts under it"]),
];
const EXAMPLE: &str = r#"{"metric": "speed", "data": "test", "seeds": 3, "conditions": [[], ["spoiler"], ["turbo"]]}"#;
/// The wanted standard errors are this many times those of the reference plan.
const SLACK: f64 = 1.1;
/// What is left of the score of a plan that is over budget, and of one with any other fault.
const OVER_BUDGET_SHARE: f64 = 0.5;
const FAULTY_SHARE: f64 = 0.75;
/// A tight budget is for this many parts, and does not pay for two seeds of leave-one-out.
const TIGHT_PARTS: usize = 7;

pub struct Ablation;

#[derive(Serialize, Deserialize)]
pub struct Scenario {
    /// The optional parts. If two overlap, they are the first two.
    parts: Vec<String>,
    has_pair: bool,
    metric: String,
    budget: usize,
    /// The standard deviation of one run.
    noise: f64,
    /// What removing each part costs, and then what removing both of the pair costs beyond that.
    effects: Vec<f64>,
    /// The wanted standard error of each effect.
    wanted_errors: Vec<f64>,
    /// A run that lacks more parts than this does not start.
    max_removed: usize,
    /// The rig discards this many runs at the start.
    warm_up: usize,
    reference: Plan,
}

impl Scenario {
    fn draw(source: &mut Source, optional: &[&str], metric: &str) -> Self {
        let is_tight = source.chance(source.by_level(0.0, 0.5, 1.0));
        let count = source.by_level(2, 4, 4) + source.index(2);
        let parts = source.pick_several(optional, if is_tight { TIGHT_PARTS } else { count });
        let parts = Vec::from_iter(parts.into_iter().map(str::to_owned));
        let has_pair = source.level != Level::Easy;
        let mut reference = match is_tight {
            true => Plan::in_triples(&parts, metric),
            false => Plan::leave_one_out(&parts, has_pair, metric, 2 + source.index(3)),
        };
        let warm_up = source.by_level(0, 0, 2);
        reference.conditions.splice(0..0, vec![Vec::new(); warm_up]);
        let spare =
            if is_tight { source.index(2) } else { reference.conditions.len() + source.index(4) };
        let noise = source.number(3..=9) as f64;
        let effect = |_| noise * source.number(8..=15) as f64;
        let mut scenario = Self {
            effects: (0..parts.len() + usize::from(has_pair)).map(effect).collect(),
            max_removed: if source.level == Level::Hard { 3 } else { parts.len() },
            budget: reference.run_count() + spare,
            metric: metric.to_owned(),
            wanted_errors: Vec::new(),
            parts,
            has_pair,
            warm_up,
            noise,
            reference,
        };
        let errors = Study::of(&scenario.reference, &scenario).standard_errors();
        let of_parts = errors[..scenario.parts.len()].iter().copied().fold(0.0, f64::max);
        let wanted = |(index, own): (usize, &f64)| {
            let error = if index < scenario.parts.len() { of_parts } else { *own };
            (10.0 * SLACK * error).ceil() / 10.0
        };
        scenario.wanted_errors = errors.iter().enumerate().map(wanted).collect();
        scenario
    }

    /// What the prompt says after it has named the system and the goal.
    fn terms(&self) -> String {
        let Self { parts, budget, noise, wanted_errors, .. } = self;
        let mut text = format!(
            "A run can measure accuracy, latency, throughput or energy, on the \"tuning\" data or \
             on the \"test\" data. One run is one condition with one seed, and has noise with a \
             standard deviation of \
             {noise}. The budget is {budget} runs in all. The runs are pooled in a least-squares \
             fit, which must give the loss from removing each part from the full system with a \
             standard error of at most {}.",
            wanted_errors[0]
        );
        if self.has_pair {
            text += &format!(
                " The {} and the {} may do the same job, so the fit must also give the further \
                 loss from removing both, with a standard error of at most {}.",
                parts[0],
                parts[1],
                wanted_errors[parts.len()]
            );
        }
        if self.max_removed < parts.len() {
            text += " The test rig also has quirks, which only feedback reveals.";
        }
        text
    }

    fn name_of_effect(&self, index: usize) -> String {
        self.parts.get(index).map_or("the interaction".to_owned(), |part| format!("the {part}"))
    }

    fn verdict(&self, plan: &Plan) -> Verdict {
        let study = Study::of(plan, self);
        let (errors, estimable) = (study.simulated_errors(), study.estimable());
        // A confounded estimate may be near the truth by luck, but shows nothing.
        let credit = |index: usize| match estimable[index] {
            true => (self.wanted_errors[index] / errors[index]).powi(3).min(1.0),
            false => 0.0,
        };
        let mean = |values: Vec<f64>| {
            values.iter().fold(0.0, |sum, it| sum + it) / values.len().max(1) as f64
        };
        let effects = 0..self.effects.len();
        let recovered = mean(effects.clone().map(credit).collect());

        let mut faults = study.faults.clone();
        let (separate, confounded): (Vec<usize>, Vec<usize>) = effects.partition(|&i| estimable[i]);
        let names =
            |indices: &[usize]| listed(indices.iter().map(|&i| self.name_of_effect(i)), "and");
        if !confounded.is_empty() {
            faults.push(format!("The runs cannot separate the effect of {}.", names(&confounded)));
        }
        let spreads = study.standard_errors();
        let precision = |&i: &usize| (self.wanted_errors[i] / spreads[i]).powi(2).min(1.0);
        let noisy = Vec::from_iter(separate.iter().copied().filter(|i| precision(i) < 1.0));
        if !noisy.is_empty() {
            faults.push(format!(
                "The estimate is too noisy for {}. Use the whole budget. Where it is tight, remove \
                 several parts in each run, so that every run informs several effects.",
                names(&noisy)
            ));
        }
        let of_parts = estimable[..self.parts.len()].iter().map(|&it| f64::from(it));
        let criteria = [
            f64::from(study.has_control()),
            mean(of_parts.collect()),
            if self.has_pair { f64::from(estimable[self.parts.len()]) } else { 1.0 },
            mean(separate.iter().map(precision).collect()),
            f64::from(study.measures_goal()),
        ];
        let success = faults.is_empty() && recovered > 0.9;
        let share = match success {
            true => 1.0,
            false if plan.run_count() > self.budget => OVER_BUDGET_SHARE,
            false => FAULTY_SHARE,
        };
        if self.warm_up > 0 && !success {
            faults.push(format!(
                "This rig discards its first {} runs, as it warms up.",
                self.warm_up
            ));
        }
        let feedback = if faults.is_empty() { "Right.".to_owned() } else { faults.join(" ") };
        let verdict = Verdict::scored(share * recovered, feedback);
        CRITERIA
            .iter()
            .zip(criteria)
            .fold(verdict, |verdict, (name, it)| verdict.dimension(name, it))
    }
}

impl Task for Ablation {
    type Key = Scenario;

    fn describe() -> Info {
        Info::new("ablation-design", crate::CATEGORY, "Plan an ablation, which is then simulated")
            .version("3")
            .dimensions(&CRITERIA)
            .max_reply_tokens(1536)
    }

    fn generate(source: &mut Source) -> Result<Instance<Scenario>, String> {
        let ((system, core, optional), (metric, goals)) =
            (source.pick(&SYSTEMS), source.pick(&GOALS));
        let scenario = Scenario::draw(source, &optional, metric);
        let mut parts = scenario.parts.clone();
        let terms = match source.level {
            Level::Easy => format!(
                "Its makers care only about {metric}. One run is one condition with one seed. Runs \
                 are noisy, and the budget is {} runs in all.",
                scenario.budget
            ),
            _ => {
                parts.push(core.to_owned());
                format!(
                    "It cannot start without the {core}. Its makers care most about {}. {}",
                    source.pick(&goals),
                    scenario.terms()
                )
            }
        };
        source.shuffle(&mut parts);
        let prompt = format!(
            "Plan an ablation that measures what each part of a system contributes on new data.\n\n\
             A {system} has these parts: {}. {terms}\n\n\
             End with the plan as one JSON object. Each condition lists the parts that it removes, \
             and may be given twice. For a car with a spoiler and a turbo, a plan could be:\n\
             {EXAMPLE}\nNow write the plan for the {system}.",
            parts.join(", ")
        );
        Ok(Instance::new(prompt, scenario))
    }

    fn evaluate(instance: &Instance<Scenario>, answer: &str, _: &Config) -> Verdict {
        let scenario = &instance.key;
        let verdict = match Plan::find(&without_echo(answer, &instance.prompt)) {
            Ok(plan) => scenario.verdict(&plan),
            Err(fault) => Verdict::malformed(fault),
        };
        verdict.expecting(scenario.reference.to_string())
    }

    fn samples(instance: &Instance<Scenario>) -> Samples {
        let plan = &instance.key.reference;
        let mut reordered = plan.clone();
        reordered.conditions[instance.key.warm_up..].reverse();
        let one_part = Plan {
            conditions: vec![Vec::new(), plan.conditions[instance.key.warm_up + 2].clone()],
            ..plan.clone()
        };
        Samples {
            good: vec![
                plan.to_string(),
                format!("This fits the budget.\n```json\n{reordered}\n```\nI compare the means."),
            ],
            bad: vec![
                one_part.to_string(),
                Plan { data: "tuning".to_owned(), ..plan.clone() }.to_string(),
                "Remove each part in turn, and compare.".to_owned(),
            ],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scenarios(level: Level, is_tight: bool) -> impl Iterator<Item = Scenario> {
        let draw = move |seed| Ablation::generate(&mut Source::drawn(seed, level)).unwrap().key;
        (0..40).map(draw).filter(move |one| (one.parts.len() == TIGHT_PARTS) == is_tight)
    }

    #[test]
    fn a_plan_is_scored_by_the_effects_that_it_recovers() {
        for scenario in scenarios(Level::Medium, false) {
            let (right, parts) = (&scenario.reference, &scenario.parts);
            let score = |plan: Plan| scenario.verdict(&plan).score;
            let cumulative = (0..=parts.len()).map(|count| parts[..count].to_vec()).collect();
            assert!(score(right.clone()) > 0.99);
            assert!(score(Plan { conditions: cumulative, ..right.clone() }) < 0.7);
            assert!(
                score(Plan { conditions: right.conditions[1..].to_vec(), ..right.clone() }) < 0.9
            );
            assert!(score(Plan { seeds: 1, ..right.clone() }) < 0.8);
            assert_eq!(score(Plan { seeds: 6, ..right.clone() }).max(0.5), 0.5);
            assert!(score(Plan { data: "tuning".into(), ..right.clone() }) < 0.15);
            assert!(score(Plan { metric: "speed".into(), ..right.clone() }) < 0.15);
        }
    }

    /// Sixteen runs, in which every two columns are independent.
    fn fractional_factorial(scenario: &Scenario) -> Plan {
        let condition = |run: u32| {
            let columns = [1, 2, 4, 8, 7, 11, 13].into_iter().zip(&scenario.parts);
            columns
                .filter(|(column, _)| (run & column).count_ones() % 2 == 1)
                .map(|(_, part)| part.clone())
                .collect()
        };
        Plan { conditions: (0..16).map(condition).collect(), ..scenario.reference.clone() }
    }

    #[test]
    fn a_tight_budget_rules_out_leave_one_out_and_not_a_factorial() {
        for scenario in scenarios(Level::Medium, true) {
            let mut plan = Plan::leave_one_out(&scenario.parts, true, &scenario.metric, 1);
            plan.conditions.extend_from_within(..scenario.budget - plan.run_count());
            assert!(scenario.verdict(&plan).score < 0.65, "{:?}", scenario.verdict(&plan));
            assert!(scenario.verdict(&fractional_factorial(&scenario)).success);
        }
    }

    #[test]
    fn the_hard_levels_quirks_are_told_in_the_feedback() {
        for scenario in scenarios(Level::Hard, true) {
            let verdict = scenario.verdict(&fractional_factorial(&scenario));
            assert!(
                !verdict.success
                    && ["more than 3 parts", "first 2 runs"]
                        .iter()
                        .all(|it| verdict.feedback.contains(it)),
                "{verdict:?}"
            );
        }
    }
}
