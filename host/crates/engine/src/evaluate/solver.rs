//! Runs artifacts on instances, and records each scored answer as a trial.

use std::{collections::HashMap, sync::Arc, time::Duration};

use rase_core::{
    Artifact, Bank, Call, Chat, Digest, Finish, Request, Role, Task, Trajectory, Trial,
    in_parallel,
    split::{Case, Sealed, Split},
};
use rase_record::{Event, Executor, MarkedPair, Settings, Stage};

use super::{
    answers::Answered,
    first_errors::FirstErrors,
    guests::Guests,
    judge::{AnswerToJudge, Judge, Judged},
    order::{Work, alternating, is_same_artifact, sending_order},
    scoring::score_reply,
    unfinished::UnfinishedNotes,
};
use crate::{
    calls::{ModelClient, reply_cap},
    error::StageError,
};

/// One artifact's answer to one case, before it is recorded as a trial.
struct Attempt<'c, S> {
    artifact: Digest,
    case: &'c Case<S>,
    answered: Answered,
    /// The result from the model judge, the application or the environment, if one has scored the answer.
    judged: Option<Judged>,
    judge_calls: Vec<Digest>,
}

impl<'c, S> Attempt<'c, S> {
    fn new(artifact: Digest, case: &'c Case<S>, mut answered: Answered) -> Self {
        let judged =
            answered.judgement.take().map(|judgement| Judged { judgement, assessment: None });
        Self { artifact, case, answered, judged, judge_calls: Vec::new() }
    }
}

/// A moving average of the wall time of a trial, which sizes the sealed test.
#[derive(Default)]
struct Pace {
    seconds: f64,
    trials: f64,
}

pub(crate) struct Solver {
    pub(super) tasks: HashMap<String, Arc<dyn Task>>,
    pub(super) settings: Arc<Settings>,
    pub(super) guests: Guests,
    judge: Option<Judge>,
    pace: Pace,
    unfinished: UnfinishedNotes,
    pub first_errors: FirstErrors,
}

impl Solver {
    pub fn new<'a>(
        tasks: impl Iterator<Item = &'a Arc<dyn Task>>,
        settings: &Settings,
        guests: Guests,
    ) -> Self {
        let tasks = tasks.map(|task| (task.info().id.clone(), task.clone())).collect();
        Self {
            tasks,
            settings: Arc::new(settings.clone()),
            guests,
            judge: Judge::of(settings),
            pace: Pace::default(),
            unfinished: UnfinishedNotes::default(),
            first_errors: FirstErrors::default(),
        }
    }

    /// The number of trials that the remaining calls pay for, if each makes its maximum of calls.
    pub fn affordable_trials(&self, client: &ModelClient<'_>) -> usize {
        let each = self.settings.calls_for_a_trial(&self.settings.machinery.solving).into();
        client.ledger.calls_left().checked_div(each).map_or(usize::MAX, |trials| trials as usize)
    }

    /// Builds the single call with which a skill without a module answers a case.
    pub fn call<S>(&self, artifact: &Artifact, case: &Case<S>) -> Call {
        let Settings { template, temperature, max_reply_tokens, think, .. } = &*self.settings;
        let task_tokens = self.tasks[&case.task].info().max_reply_tokens;
        let Chat { messages, tools } = self.settings.chat(artifact, &case.instance);
        let request = Request {
            messages,
            tools,
            temperature: *temperature,
            max_reply_tokens: reply_cap(*max_reply_tokens, task_tokens, *think),
            think: *think,
            schema: artifact.schema.clone(),
        };
        let is_wrapped = template.is_user_turn(&artifact.text) || case.instance.chat().is_some();
        let subject = is_wrapped.then(|| case.instance.prompt.clone());
        Call { subject, ..Call::new(Role::Solver, request) }
    }

    pub fn seconds_per_trial(&self) -> f64 {
        self.pace.seconds / self.pace.trials.max(1.0)
    }

    /// Runs an artifact on `cases`, and returns one trajectory for each, in order.
    pub async fn attempt<S: Split>(
        &mut self,
        client: &mut ModelClient<'_>,
        artifact: &Artifact,
        cases: &[Case<S>],
        stage: Stage,
    ) -> Result<Vec<Trajectory<S>>, StageError> {
        self.run(client, &Vec::from_iter(cases.iter().map(|case| (artifact, case))), stage).await
    }

    /// The calls that `work` needs, as far as they are known before any reply.
    pub fn known_calls<S>(&self, work: &[Work<S>]) -> Vec<Call> {
        let in_order = sending_order(work).into_iter().map(|index| work[index]);
        let plain = in_order.filter(|(skill, _)| self.settings.solving(skill).is_single_call());
        plain.map(|(skill, case)| self.call(skill, case)).collect()
    }

    /// Runs all of `work` in one batch, which keeps a server's slots full. Returns one trajectory
    /// for each item, in order.
    pub async fn run<S: Split>(
        &mut self,
        client: &mut ModelClient<'_>,
        work: &[Work<'_, S>],
        stage: Stage,
    ) -> Result<Vec<Trajectory<S>>, StageError> {
        let started = client.now();
        let mut answers = self.ask(client, work).await?.into_iter();
        let mut attempts = Vec::new();
        for run in work.chunk_by(is_same_artifact) {
            let id = run[0].0.id();
            let answered = run.iter().zip(&mut answers);
            attempts.extend(answered.map(|((_, case), answer)| Attempt::new(id, case, answer)));
        }
        let trajectories = self.score(client, attempts, stage).await?;
        let is_application = self.settings.application_answers();
        trajectories.iter().for_each(|trial| self.first_errors.add(trial, is_application));
        let finishes =
            work.iter().zip(&trajectories).map(|((_, case), trial)| (&case.instance, trial.finish));
        for note in self.unfinished.after(stage, &Vec::from_iter(finishes)) {
            client.note(note)?;
        }
        if self.settings.machinery.solving == Executor::Program {
            self.update_pace(client, started, work.len());
        }
        Ok(trajectories)
    }

    /// Scores the answer of the row in `bank` that is nearest to each case. It calls no model.
    pub async fn copy_nearest_rows(
        &mut self,
        client: &mut ModelClient<'_>,
        bank: &Bank,
        cases: &[Case<Sealed>],
    ) -> Result<Vec<Option<f64>>, StageError> {
        let attempts = cases.iter().map(|case| {
            let answer = Answered::without_calls(bank.nearest_answer(&case.instance));
            Attempt::new(bank.id(), case, answer)
        });
        let trials = self.score(client, attempts.collect(), Stage::NearestRow).await?;
        Ok(trials.iter().map(|trial| trial.score()).collect())
    }

    /// Has each answer evaluated, and records its trial.
    async fn score<S: Split>(
        &mut self,
        client: &mut ModelClient<'_>,
        mut attempts: Vec<Attempt<'_, S>>,
        stage: Stage,
    ) -> Result<Vec<Trajectory<S>>, StageError> {
        self.ask_judge(client, &mut attempts).await?;
        let mut pending = attempts.into_iter();
        let (mut trajectories, has_steps) = (Vec::new(), self.settings.application_answers());
        let mut record = |client: &mut ModelClient<'_>, attempt: Attempt<S>, judgement| {
            let Attempt { artifact, case, answered, judged, judge_calls } = attempt;
            let Answered { reply, cost, call, calls, inner_calls, .. } = answered;
            let trial = Trial {
                artifact,
                task: case.task.clone(),
                prompt: case.instance.prompt.clone(),
                judgement,
                cost,
                reasoning: reply.reasoning,
                answer: reply.text,
                finish: reply.finish,
                label: case.instance.variant.clone(),
                assessment: judged.and_then(|judged| judged.assessment),
            };
            let mut trajectory = Trajectory::new(case, trial.clone());
            trajectory.inner_calls = inner_calls;
            if has_steps {
                trajectory.steps.clone_from(&trial.reasoning);
            }
            trajectories.push(trajectory);
            let (instance, trial) = (case.instance.clone(), Box::new(trial));
            client.record_in(
                S::NAME,
                Event::Trial { stage, call, calls, judge_calls, instance, trial },
            )
        };

        // A verdict can depend on a timeout, so a resumed run takes the recorded one.
        while let Some(judgement) = client.recorded_judgement(S::NAME)
            && let Some(attempt) = pending.next()
        {
            record(client, attempt, judgement)?;
        }
        let pending: Vec<Attempt<S>> = pending.collect();
        let judging = pending.iter().map(|Attempt { case, answered, judged, .. }| {
            let (task, instance) = (self.tasks[&case.task].clone(), case.instance.clone());
            let (reply, judged) = (answered.reply.clone(), judged.clone());
            async move {
                match judged {
                    Some(judged) => judged.judgement,
                    None => score_reply(task.as_ref(), &instance, &reply).await,
                }
            }
        });
        let judgements = in_parallel(judging).await;
        for (attempt, judgement) in pending.into_iter().zip(judgements) {
            record(client, attempt, judgement)?;
        }
        Ok(trajectories)
    }

    /// Evaluates each complete answer whose task uses the judge model.
    async fn ask_judge<S: Split>(
        &mut self,
        client: &mut ModelClient<'_>,
        attempts: &mut [Attempt<'_, S>],
    ) -> Result<(), StageError> {
        let Some(judge) = &self.judge else { return Ok(()) };
        let waiting = Vec::from_iter(attempts.iter_mut().filter(|attempt| {
            self.tasks[&attempt.case.task].judge_use().any()
                && attempt.answered.reply.finish == Finish::Complete
        }));
        let answers = waiting.iter().map(|attempt| AnswerToJudge {
            task: self.tasks[&attempt.case.task].clone(),
            instance: attempt.case.instance.clone(),
            answer: attempt.answered.reply.text.clone(),
        });
        let started = client.now();
        let results = judge.judge_answers(client, S::NAME, answers.collect()).await?;
        self.pace.seconds += client.now().saturating_sub(started).as_secs_f64();
        for (attempt, (judged, keys)) in waiting.into_iter().zip(results) {
            (attempt.judged, attempt.judge_calls) = (Some(judged), keys);
        }
        Ok(())
    }

    pub(super) fn update_pace(
        &mut self,
        client: &ModelClient<'_>,
        started: Duration,
        trials: usize,
    ) {
        let elapsed = client.now().saturating_sub(started).as_secs_f64();
        let Pace { seconds, trials: earlier } = self.pace;
        self.pace =
            Pace { seconds: 0.8 * seconds + elapsed, trials: 0.8 * earlier + trials as f64 };
    }

    /// Runs the incumbent and the challenger on the same cases, and pairs their results.
    pub async fn compare<S: Split>(
        &mut self,
        client: &mut ModelClient<'_>,
        sides: [&Artifact; 2],
        cases: &[Case<S>],
        stage: Stage,
    ) -> Result<Vec<MarkedPair>, StageError> {
        if sides[0] == sides[1] {
            let trials = self.attempt(client, sides[0], cases, stage).await?;
            return Ok(trials.iter().map(|trial| MarkedPair::of(trial, trial)).collect());
        }
        let turns = alternating(cases);
        let work = Vec::from_iter(turns.iter().map(|&(side, case)| (sides[side], case)));
        let mut trials = [Vec::new(), Vec::new()];
        for ((side, _), trial) in turns.iter().zip(self.run(client, &work, stage).await?) {
            trials[*side].push(trial);
        }
        let pairs = trials[0].iter().zip(&trials[1]);
        Ok(pairs.map(|(incumbent, challenger)| MarkedPair::of(incumbent, challenger)).collect())
    }
}
