//! What comes before the first proposal: the models' check, the level, and the baseline.

use rase_core::{
    Call, Finish, Level, ModelRole,
    split::{Case, SplitName, Training},
    stats::mean,
};
use rase_record::{Event, Executor, Remark, RemarkKind, Stage};

use super::Run;
use crate::{
    calls::{THINKING_TOKENS, first_probe},
    error::{RunError, StageError},
    plan::cost::{LEVELLING_INSTANCES, opening_trials, proposal_calls},
};

/// A baseline that scores outside this range leaves little room to show a gain.
const FLOOR: f64 = 0.1;
const CEILING: f64 = 0.85;

impl Run<'_> {
    pub(super) async fn measure_baseline(&mut self) -> Result<(), StageError> {
        // An application that cannot work must cost no call to the improver.
        let is_application = self.setup.settings.application_answers();
        if !is_application {
            self.check_models().await?;
        }
        if self.setup.settings.level.is_none() {
            let level = self.find_level().await?;
            self.sampler.level = level;
            self.client.record(Event::LevelChosen { level })?;
        }
        let cases = self.sampler.for_training().draw(opening_trials(&self.setup.plan)).await?;
        self.search.improver.announce(&mut self.client)?;
        self.client.record(Event::GenerationBegan { number: 0 })?;
        if self.setup.settings.machinery.solving.is_single_call() {
            self.announce_duration(&cases).await?;
        }
        let (search, mut context) = self.search_context();
        search.open(&mut context, &cases).await?;
        let score = mean(search.population.trajectories().filter_map(|trial| trial.score()));
        check_answered(&Vec::from_iter(
            search.population.trajectories().map(|trial| trial.finish),
        ))?;
        if self.setup.runs_own_code() {
            self.solver.first_errors.check()?;
        }
        if is_application {
            self.check_models().await?;
        }
        self.transfer_cases = self.sampler.fresh(self.setup.plan.transfer_instances).await?;
        self.probe_transfer(0).await?;
        self.end_generation()?;
        Ok(score.map_or(Ok(()), |score| self.warn_of_headroom(score))?)
    }

    /// Checks that every model answers, before any of them is given a task. This also loads them.
    pub(super) async fn check_models(&mut self) -> Result<(), StageError> {
        if !self.setup.settings.needs_model() {
            return Ok(());
        }
        // The solver's model is loaded last, as it is needed first.
        for role in [ModelRole::Improver, ModelRole::Judge, ModelRole::Solver] {
            let role = self.client.models.owner(role);
            if role == ModelRole::Solver && self.setup.settings.application_answers() {
                continue;
            }
            let replies = self.client.ask(&[first_probe(role)], SplitName::Training).await?;
            let thinks = replies.iter().any(|(_, reply)| reply.shows_thinking());
            if thinks && self.client.observed.add_thinker(role) {
                self.client.note(format!(
                    "{} thinks unasked. It is told to stop where its service allows, and each reply \
                     gets {THINKING_TOKENS} more tokens.",
                    self.client.models.of(role).identity().name
                ))?;
            }
        }
        Ok(())
    }

    /// Chooses medium, unless the baseline scores very high or low there and the next level is at
    /// least as close to 0.5.
    async fn find_level(&mut self) -> Result<Level, StageError> {
        const ACCEPTABLE_SCORES: std::ops::RangeInclusive<f64> = 2.0 * FLOOR..=0.7;
        let at_medium = self.score_at(Level::Medium).await?;
        if ACCEPTABLE_SCORES.contains(&at_medium) {
            return Ok(Level::Medium);
        }
        let other = if at_medium > 0.5 { Level::Hard } else { Level::Easy };
        let is_better = (self.score_at(other).await? - 0.5).abs() <= (at_medium - 0.5).abs();
        Ok(if is_better { other } else { Level::Medium })
    }

    async fn score_at(&mut self, level: Level) -> Result<f64, StageError> {
        let Self { client, solver, sampler, setup, .. } = self;
        sampler.level = level;
        let cases = sampler.for_training().draw(LEVELLING_INSTANCES).await?;
        let trials = solver.attempt(client, &setup.baseline, &cases, Stage::Levelling).await?;
        Ok(mean(trials.iter().map(|trial| trial.score().unwrap_or(0.0))).unwrap_or(0.0))
    }

    /// Estimates the run's duration by timing a few of the baseline's calls. Its trials then get
    /// their replies from the cache.
    async fn announce_duration(&mut self, cases: &[Case<Training>]) -> Result<(), StageError> {
        /// A debate turn or a proposal takes about as long as this many answers.
        const ANSWERS_PER_LONG_CALL: u64 = 4;
        let Self { client, solver, setup, .. } = self;
        let timed = cases.iter().take(setup.settings.concurrency);
        let timed: Vec<Call> = timed.map(|case| solver.call(&setup.baseline, case)).collect();
        let started = client.now();
        client.ask(&timed, SplitName::Training).await?;
        let seconds_per_call =
            client.now().saturating_sub(started).as_secs_f64() / timed.len().max(1) as f64;
        let plan = &setup.plan;
        // Most generations have no debate, and about half of their candidates need no writer.
        let long_calls = proposal_calls(plan) / 4 * u64::from(plan.expected_generations);
        let work = plan.expected_calls + (ANSWERS_PER_LONG_CALL - 1) * long_calls;
        let seconds =
            (seconds_per_call * work as f64).min(client.ledger.budget.seconds.unwrap_or(f64::MAX));
        Ok(client.record(Event::Forecast { seconds })?)
    }

    fn warn_of_headroom(&mut self, score: f64) -> Result<(), RunError> {
        if self.setup.settings.machinery.solving.is_code() && self.setup.settings.problem.is_none()
        {
            let trials = self.search.population.trajectories();
            let mut verdicts = trials.filter_map(|trial| trial.verdict()).peekable();
            let first = verdicts.peek().map(|verdict| verdict.feedback.clone());
            if let Some(feedback) = first.filter(|_| verdicts.all(|verdict| !verdict.well_formed)) {
                let text = format!("The baseline fails on every instance. {feedback}");
                let remark = Remark { kind: RemarkKind::Warning, text };
                return self.client.record(Event::Remarked { remark });
            }
        }
        if matches!(self.setup.settings.machinery.solving, Executor::Program | Executor::Document) {
            return Ok(());
        }
        let level = self.setup.data.is_none().then_some(self.sampler.level);
        let (finding, remedy) = if score >= CEILING {
            let remedy = match level {
                Some(Level::Easy | Level::Medium) => "Try `--level hard` or `--level auto`",
                _ => "Harder instances would show more",
            };
            (format!("near the ceiling, which leaves {:.2} of headroom", 1.0 - score), remedy)
        } else if score <= FLOOR {
            let remedy = match level {
                Some(Level::Medium | Level::Hard) => "Try `--level easy` or `--level auto`",
                Some(Level::Easy) => "A larger model may do better",
                None if self.setup.settings.application_scores => {
                    "Check the metric against the trajectories"
                }
                None => "Check --scorer and --target-field against the trajectories",
            };
            ("near the floor, where a better skill may not show".to_owned(), remedy)
        } else {
            return Ok(());
        };
        self.client.note(format!("At {score:.2} the baseline is {finding}. {remedy}."))
    }
}

/// Stops a search whose baseline mostly gave no whole answer, as its scores would measure only that.
fn check_answered(finishes: &[Finish]) -> Result<(), RunError> {
    let mut unfinished = Finish::describe_unfinished(finishes);
    // A harness that fails is the search's to repair.
    unfinished.retain(|(finish, ..)| *finish != Finish::Failed);
    if 2 * unfinished.iter().map(|(_, count, _)| count).sum::<usize>() <= finishes.len() {
        return Ok(());
    }
    Err(RunError::Unanswered(
        Vec::from_iter(unfinished.into_iter().map(|(.., text)| text)).join(". "),
    ))
}
