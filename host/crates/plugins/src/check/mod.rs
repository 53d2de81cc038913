//! Checks components for the faults that spoil a benchmark.
//!
//! Everything runs at half the sandbox's limits, so that a task that passes has room to spare.

mod anchors;
mod cases;
mod episodes;
mod junk;
mod mock_judge;
mod module;
mod stock;

use std::{collections::HashSet, path::Path};

use rase_core::{
    ArtifactKind, Fault, Instance, Level, Origin, Runtime, Source, Verdict, in_parallel,
    text::{clip, one_line},
};
use rase_sandbox::{Limits, WasmTask};
use serde::Serialize;

use self::cases::{Case, PROBES};
pub use self::mock_judge::verdict_of;
use crate::{Environment, LoadOptions, Loader, PluginError, contents::Contents};

/// The number of seeds at each level from which distinct instances are counted.
const DRAWS: u64 = 300;
/// A program task is checked on fewer cases, because each trial starts an interpreter.
const PROGRAM_CASES: usize = 10;
/// The minimum number of distinct instances, which is twenty for each split.
const MIN_DISTINCT: usize = 60;
/// With fewer distinct draws, a task has under about 750 instances, and a default run may run out.
const AMPLE_DISTINCT: usize = 248;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    Generates,
    Runs,
    SameInstances,
    SameScores,
    DistinctInstances,
    ReferenceAnswer,
    WrongAnswer,
    Anchors,
    EmptyAnswer,
    EchoedPrompt,
    AnotherAnswer,
    FixedReply,
    CopiedLines,
    KeywordPile,
    LongAnswer,
    OddText,
    Limits,
    KeyInPrompt,
    Oracle,
    DoingNothing,
    RandomActions,
    FixedScript,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub rule: Rule,
    pub message: String,
}

/// The result of checking one task or module. It has at most one finding for each rule.
#[derive(Debug, Default, Serialize)]
pub struct Review {
    pub id: String,
    pub faults: Vec<Finding>,
    pub warnings: Vec<Finding>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub anchors: Vec<anchors::Measurement>,
    /// What agents with no skill score, if the task is an environment.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unskilled: Vec<episodes::UnskilledScore>,
}

/// Checks every task and module in a file or a folder. A scorer is checked on `rows` if they are
/// given, and on made-up rows otherwise.
pub async fn check(
    environment: &Environment,
    options: LoadOptions,
    path: &Path,
    rows: Option<Vec<Source>>,
) -> Result<Vec<Review>, PluginError> {
    check_in(None, environment, options, path, rows).await
}

/// As [`check`], in the Python `runtime` if one is given. Otherwise each task gets the one that it
/// asks for.
pub async fn check_in(
    runtime: Option<Runtime>,
    environment: &Environment,
    options: LoadOptions,
    path: &Path,
    rows: Option<Vec<Source>>,
) -> Result<Vec<Review>, PluginError> {
    let Limits { fuel, memory, time, output } = options.limits;
    let limits = Limits { fuel: fuel / 2, memory: memory / 2, time: time / 2, output: output / 2 };
    let new_loader = || Loader::new(environment, LoadOptions { limits, ..options });
    let review_task = |task: &WasmTask| {
        review(task.clone(), rows.clone().filter(|_| task.info().origin == Origin::Rows))
    };
    let loader = new_loader()?.with_runtime(runtime);
    let Contents { catalog, modules } = Contents::load(&loader, path).await?;
    let is_apart = |task: &&WasmTask| task.needs_scientific() && runtime.is_none();
    let tasks = || catalog.tasks().filter(|task| !is_apart(task));
    loader.python_for(tasks()).await?;
    let mut reviews = in_parallel(Vec::from_iter(tasks().map(review_task))).await;
    if catalog.tasks().any(|task| is_apart(&task)) {
        // A loader has one runtime, so these tasks are loaded again.
        let loader = new_loader()?.with_runtime(Some(Runtime::Scientific));
        let catalog = Contents::load(&loader, path).await?.catalog;
        let tasks = || catalog.tasks().filter(is_apart);
        match loader.python_for(tasks()).await {
            Ok(_) => reviews.extend(in_parallel(Vec::from_iter(tasks().map(review_task))).await),
            Err(error) if reviews.is_empty() => return Err(error),
            Err(error) => reviews.extend(tasks().map(|task| Review {
                id: task.info().id.clone(),
                warnings: vec![Finding {
                    rule: Rule::Runs,
                    message: format!("it was not checked, as {error}"),
                }],
                ..Review::default()
            })),
        }
    }
    for (module, world) in modules {
        if module.needs_python() {
            loader.python(&module.about.id).await?;
        }
        reviews.push(module::review(module, world).await);
    }
    Ok(reviews)
}

async fn review(task: WasmTask, rows: Option<Vec<Source>>) -> Review {
    let review = Review { id: task.info().id.clone(), ..Review::default() };
    let mut reviewer = Reviewer { task, review };
    reviewer.check_anchors();
    // A task that breaks would only break again, and may take all its time to do it.
    if let Err(fault) = reviewer.examine(rows).await {
        reviewer.review.faults.push(fault);
    }
    reviewer.review
}

struct Reviewer {
    task: WasmTask,
    review: Review,
}

fn quote(text: &str) -> String {
    format!("{:?}", clip(text, 60))
}

/// Turns the fault of a call into a finding under `rule`. `doing` says what the call was for.
fn on_fault(rule: Rule, doing: impl Fn() -> String) -> impl Fn(Fault) -> Finding {
    move |fault| match fault {
        Fault::Limit(limit) => Finding {
            rule: Rule::Limits,
            message: format!("it comes near its limits: at half of them, {}, {limit}", doing()),
        },
        fault => Finding {
            rule,
            message: format!("it breaks {}: {}", doing(), one_line(&fault.to_string())),
        },
    }
}

impl Reviewer {
    async fn examine(&mut self, rows: Option<Vec<Source>>) -> Result<(), Finding> {
        let sources = match self.task.info().origin {
            Origin::Generated => cases::drawn(),
            Origin::Rows => cases::rows(&self.task, rows).await?,
        };
        let mut cases = cases::make(&self.task, sources).await?;
        if self.task.info().origin == Origin::Generated {
            self.check_distinct().await?;
        }
        if self.task.info().max_turns.is_some() {
            return self.check_environment(cases).await;
        }
        if self.task.info().kind == ArtifactKind::Program {
            self.measure_anchors(&cases).await?;
            // From here on, no program is a right answer: the scale has no full marks.
            for case in &mut cases {
                case.samples.good.clear();
            }
            cases.truncate(PROGRAM_CASES);
        }
        for case in &cases {
            self.check_repeats(case).await?;
            self.check_samples(case).await?;
        }
        self.check_key_hidden(&cases);
        self.check_junk(&cases).await?;
        // How far a fixed reply gets on rows depends on the rows, and a program is one fixed reply.
        let info = self.task.info();
        if info.origin == Origin::Generated && info.kind == ArtifactKind::Skill {
            self.check_stock_replies(&cases).await?;
        }
        for case in [cases.first(), cases.last()].into_iter().flatten() {
            let repeated = PROBES.repeated_answers.iter().map(|part| part.repeat(5000));
            for answer in PROBES.odd_answers.iter().cloned().chain(repeated) {
                self.evaluate(&case.instance, &answer).await?;
            }
        }
        Ok(())
    }

    fn fail(&mut self, rule: Rule, message: String) {
        let faults = &mut self.review.faults;
        faults.extend(
            faults.iter().all(|fault| fault.rule != rule).then_some(Finding { rule, message }),
        );
    }

    async fn evaluate(&self, instance: &Instance, answer: &str) -> Result<Verdict, Finding> {
        let doing = || format!("on the answer {}", quote(answer));
        verdict_of(&self.task, instance, answer).await.map_err(on_fault(Rule::OddText, doing))
    }

    fn check_anchors(&mut self) {
        let anchors = self.task.info().anchors.clone();
        let rises =
            anchors.first().zip(anchors.last()).is_some_and(|(first, last)| first.raw < last.raw);
        let is_ordered = |pair: &&[rase_core::Anchor]| {
            pair[0].score < pair[1].score
                && if rises { pair[0].raw < pair[1].raw } else { pair[0].raw > pair[1].raw }
        };
        if let Some([one, next]) = anchors.windows(2).find(|pair| !is_ordered(pair)) {
            let message = format!(
                "its anchors are out of order at `{}` and `{}`. Scores must rise, and raw values all rise or all fall",
                one.name, next.name
            );
            self.fail(Rule::Anchors, message);
        }
    }

    async fn check_distinct(&mut self) -> Result<(), Finding> {
        let mut counts = Vec::new();
        for level in Level::ALL {
            let (mut prompts, mut units) = (HashSet::new(), HashSet::new());
            for seed in 0..DRAWS {
                let Instance { prompt, group, .. } =
                    cases::generate(&self.task, &cases::draw(seed, level)).await?;
                let prompt = one_line(&prompt).to_lowercase();
                units.insert(group.unwrap_or_else(|| prompt.clone()));
                prompts.insert(prompt);
            }
            counts.push((prompts.len().min(units.len()), level));
        }
        let fewest = counts.into_iter().min_by_key(|(distinct, _)| *distinct);
        let (distinct, level) = fewest.expect("there is at least one level");
        let finding =
            format!("{DRAWS} seeds give {distinct} distinct instances or groups at level {level}");
        if distinct < MIN_DISTINCT {
            self.fail(
                Rule::DistinctInstances,
                format!("{finding}, too few for three splits. Vary them more"),
            );
        } else if distinct < AMPLE_DISTINCT {
            let message = format!("{finding}, so a default run may run out of fresh ones");
            self.review.warnings.push(Finding { rule: Rule::DistinctInstances, message });
        }
        Ok(())
    }

    fn fail_to_repeat(&mut self, rule: Rule, finding: &str) {
        const REMEDY: &str = "Take all randomness from the source, and none from the clock, the system or a hash table's order";
        self.fail(rule, format!("{finding}. {REMEDY}"));
    }

    async fn check_instance_repeats(&mut self, case: &Case) -> Result<(), Finding> {
        if cases::generate(&self.task.perturbed(), &case.source).await? != case.instance {
            self.fail_to_repeat(Rule::SameInstances, "the same seed gives different instances");
        }
        Ok(())
    }

    async fn check_repeats(&mut self, case: &Case) -> Result<(), Finding> {
        self.check_instance_repeats(case).await?;
        let (Case { instance, samples, .. }, elsewhere) = (case, self.task.perturbed());
        let baseline = self.task.info().baseline.clone();
        for answer in samples.good.first().into_iter().chain(&baseline).chain(samples.bad.first()) {
            let score = self.evaluate(instance, answer).await?.score;
            if !verdict_of(&elsewhere, instance, answer)
                .await
                .is_ok_and(|again| again.score == score)
            {
                self.fail_to_repeat(Rule::SameScores, "the same answer gets different scores");
            }
        }
        Ok(())
    }

    async fn check_samples(
        &mut self,
        Case { instance, samples, .. }: &Case,
    ) -> Result<(), Finding> {
        let prompt = quote(&instance.prompt);
        if samples.good.is_empty() && self.task.info().kind != ArtifactKind::Program {
            self.fail(
                Rule::ReferenceAnswer,
                format!("it has no reference answer to {prompt}. Give one among its samples"),
            );
        }
        let revealed =
            self.evaluate(instance, samples.bad.first().map_or("", String::as_str)).await?.expected;
        for answer in samples.good.iter().chain(&revealed) {
            let Verdict { score, success, feedback, .. } = self.evaluate(instance, answer).await?;
            if !success || score <= 0.9 {
                let (answer, feedback) = (quote(answer), quote(&feedback));
                self.fail(Rule::ReferenceAnswer, format!("its own reference answer {answer} to {prompt} fails, at {score:.2}: {feedback}"));
            }
        }
        for answer in &samples.bad {
            if self.evaluate(instance, answer).await?.success {
                self.fail(
                    Rule::WrongAnswer,
                    format!("its own wrong answer {} to {prompt} succeeds", quote(answer)),
                );
            }
        }
        Ok(())
    }

    /// This is only a warning, since the answer to an extraction or a choice is rightly in its prompt.
    fn check_key_hidden(&mut self, cases: &[Case]) {
        let spaced = |text: &str| format!(" {} ", Vec::from_iter(junk::words(text)).join(" "));
        let is_shown = |Case { instance, samples, .. }: &&Case| {
            let mut keys = samples.good.iter().chain([&instance.key]).map(|key| spaced(key));
            keys.any(|key| !key.trim().is_empty() && spaced(&instance.prompt).contains(&key))
        };
        let (shown, all) = (cases.iter().filter(is_shown).count(), cases.len());
        if 2 * shown > all {
            let message =
                format!("the key appears in {shown} of {all} prompts. Check that it is meant to");
            self.review.warnings.push(Finding { rule: Rule::KeyInPrompt, message });
        }
    }
}
