//! Gets an artifact's answers to instances, and has them scored.

use std::{collections::HashMap, sync::Arc, time::Duration};

use rase_core::{
    Artifact, Call, Cost, Digest, Dimension, Finish, Instance, Judgement, Reply, Request, Role,
    Task, Trajectory, Trial, Verdict, in_parallel,
    split::{Case, Split},
};
use rase_record::{Event, Executor, MarkedPair, Settings, Stage};

use super::{
    guests::{Guests, as_reply},
    judge::{AnswerToJudge, Judge, Judged},
};
use crate::{
    calls::{
        ModelClient, THINKING_TOKENS,
        guests::{CallPolicy, Conversation, GuestSession, drive_guests},
    },
    error::StageError,
};

/// A guest may ask for a reply of this many tokens, even if its task's maximum is lower.
const GUEST_REPLY_TOKENS: u32 = 1024;

/// An answer, and the calls behind it.
struct Answered {
    reply: Reply,
    cost: Cost,
    call: Digest,
    calls: Vec<Digest>,
}

/// One artifact's answer to one case, before it is recorded as a trial.
struct Attempt<'c, S> {
    /// The artifact's index among those that were asked.
    entrant: usize,
    case: &'c Case<S>,
    answered: Answered,
    /// The model judge's result, if it has marked the answer.
    judged: Option<Judged>,
    judge_calls: Vec<Digest>,
}

/// A moving average of the wall time of a trial, which sizes the sealed test.
#[derive(Default)]
struct Pace {
    seconds: f64,
    trials: f64,
}

pub(crate) struct Solver {
    tasks: HashMap<String, Arc<dyn Task>>,
    settings: Settings,
    guests: Guests,
    judge: Option<Judge>,
    pace: Pace,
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
            settings: settings.clone(),
            guests,
            judge: Judge::of(settings),
            pace: Pace::default(),
        }
    }

    /// The number of trials that the remaining calls pay for, if each makes its maximum of calls.
    pub fn affordable_trials(&self, client: &ModelClient<'_>) -> usize {
        let each = self.settings.calls_for_a_trial(&self.settings.machinery.solving).into();
        client.ledger.calls_left().checked_div(each).map_or(usize::MAX, |trials| trials as usize)
    }

    /// Builds the single call with which a skill without a module answers a case.
    pub fn call<S>(&self, artifact: &Artifact, case: &Case<S>) -> Call {
        let Settings { template, temperature, max_reply_tokens, think, .. } = &self.settings;
        let task_tokens = self.tasks[&case.task].info().max_reply_tokens;
        let thinking = if *think { THINKING_TOKENS } else { 0 };
        let request = Request {
            messages: self.settings.conversation(artifact, &case.instance),
            temperature: *temperature,
            max_reply_tokens: max_reply_tokens.unwrap_or(task_tokens.saturating_add(thinking)),
            think: *think,
            schema: None,
        };
        let subject = template.is_user_turn(&artifact.text).then(|| case.instance.prompt.clone());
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
        Ok(self.attempt_each(client, &[artifact], cases, stage).await?.swap_remove(0))
    }

    /// Runs every artifact on every case in one batch, which keeps a server's slots full.
    pub async fn attempt_each<S: Split>(
        &mut self,
        client: &mut ModelClient<'_>,
        artifacts: &[&Artifact],
        cases: &[Case<S>],
        stage: Stage,
    ) -> Result<Vec<Vec<Trajectory<S>>>, StageError> {
        let started = client.now();
        let answered = self.ask(client, artifacts, cases).await?;
        let ids: Vec<Digest> = artifacts.iter().map(|artifact| artifact.id()).collect();
        let places = (0..ids.len()).flat_map(|entrant| cases.iter().map(move |c| (entrant, c)));
        let attempt = |((entrant, case), answered)| Attempt {
            entrant,
            case,
            answered,
            judged: None,
            judge_calls: Vec::new(),
        };
        let mut attempts = Vec::from_iter(places.zip(answered).map(attempt));
        self.ask_judge(client, &mut attempts).await?;
        let mut pending = attempts.into_iter();
        let mut trajectories = vec![Vec::new(); ids.len()];
        let mut record = |client: &mut ModelClient<'_>, attempt: Attempt<S>, judgement| {
            let Attempt { entrant, case, answered, judged, judge_calls } = attempt;
            let Answered { reply, cost, call, calls } = answered;
            let trial = Trial {
                artifact: ids[entrant],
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
            trajectories[entrant].push(Trajectory::new(case, trial.clone()));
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
        if self.settings.machinery.solving == Executor::Program {
            self.update_pace(client, started, ids.len() * cases.len());
        }
        Ok(trajectories)
    }

    /// Has the model judge mark each complete answer whose task asks for it.
    async fn ask_judge<S: Split>(
        &mut self,
        client: &mut ModelClient<'_>,
        attempts: &mut [Attempt<'_, S>],
    ) -> Result<(), StageError> {
        let Some(judge) = &self.judge else { return Ok(()) };
        let waiting = Vec::from_iter(attempts.iter_mut().filter(|attempt| {
            self.tasks[&attempt.case.task].needs_judge()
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

    fn update_pace(&mut self, client: &ModelClient<'_>, started: Duration, trials: usize) {
        let elapsed = client.now().saturating_sub(started).as_secs_f64();
        let Pace { seconds, trials: earlier } = self.pace;
        self.pace =
            Pace { seconds: 0.8 * seconds + elapsed, trials: 0.8 * earlier + trials as f64 };
    }

    /// Returns the answers of each artifact in turn, in the cases' order.
    async fn ask<S: Split>(
        &mut self,
        client: &mut ModelClient<'_>,
        artifacts: &[&Artifact],
        cases: &[Case<S>],
    ) -> Result<Vec<Answered>, StageError> {
        // Prompts with a common prefix go together, so that the server can reuse its cache.
        let mut order: Vec<(usize, usize)> =
            (0..artifacts.len()).flat_map(|a| (0..cases.len()).map(move |c| (a, c))).collect();
        order.sort_by_key(|&(artifact, case)| (artifact, &cases[case].instance.prompt));
        let mut answers = Vec::new();
        let solving = |&(artifact, _): &(usize, usize)| self.settings.solving(artifacts[artifact]);
        let batches = Vec::from_iter(order.chunk_by(|a, b| solving(a) == solving(b)));
        for batch in batches {
            let work = Vec::from_iter(batch.iter().map(|&(a, c)| (artifacts[a], &cases[c])));
            answers.extend(self.answer(client, &work).await?);
        }
        let mut answers: Vec<_> = order.into_iter().zip(answers).collect();
        answers.sort_by_key(|(place, _)| *place);
        Ok(answers.into_iter().map(|(_, answer)| answer).collect())
    }

    /// Gets the answers to `work`, whose artifacts must all have the same executor.
    async fn answer<S: Split>(
        &mut self,
        client: &mut ModelClient<'_>,
        work: &[(&Artifact, &Case<S>)],
    ) -> Result<Vec<Answered>, StageError> {
        let (model, no_call) = (client.models.solver.clone(), Digest::default());
        let (started, calls_before) = (client.now(), client.ledger.spent().calls);
        match self.settings.solving(work[0].0) {
            Executor::Program | Executor::Document => {
                let as_answer = |(program, _): &(&Artifact, _)| Answered {
                    reply: Reply::unpaid(&program.text, Finish::Complete),
                    cost: Cost::default(),
                    call: no_call,
                    calls: Vec::new(),
                };
                Ok(work.iter().map(as_answer).collect())
            }
            Executor::Model => {
                let calls = Vec::from_iter(work.iter().map(|(skill, case)| self.call(skill, case)));
                let replies = client.ask(model, &calls, S::NAME).await;
                self.update_pace(
                    client,
                    started,
                    (client.ledger.spent().calls - calls_before) as usize,
                );
                let answered = |(call, reply): (_, Reply)| Answered {
                    cost: reply.cost(),
                    reply,
                    call,
                    calls: Vec::new(),
                };
                Ok(replies?.into_iter().map(answered).collect())
            }
            Executor::Module { .. } | Executor::Harness { .. } => {
                let sessions =
                    Vec::from_iter(work.iter().map(|(one, case)| self.session(one, case)));
                let conversations = drive_guests(client, model, S::NAME, &sessions).await?;
                self.update_pace(client, started, work.len());
                let answered = |Conversation { ended, keys, cost }| Answered {
                    reply: as_reply(ended),
                    cost,
                    call: no_call,
                    calls: keys,
                };
                Ok(conversations.into_iter().map(answered).collect())
            }
        }
    }

    fn session<S>(&self, artifact: &Artifact, case: &Case<S>) -> GuestSession<String> {
        let Settings { temperature, max_reply_tokens, think, machinery, .. } = &self.settings;
        let task_tokens = self.tasks[&case.task].info().max_reply_tokens;
        let policy = CallPolicy {
            role: Role::Solver,
            allowance: machinery.solving.calls(),
            temperature: *temperature,
            reply_tokens: max_reply_tokens
                .map_or((task_tokens, task_tokens.max(GUEST_REPLY_TOKENS)), |cap| (cap, cap)),
            think: *think,
            first_sample: 0,
            subject: Some(case.instance.prompt.clone()),
            schema: None,
        };
        GuestSession {
            policy,
            run: self.guests.answering(&self.settings, artifact, &case.instance),
        }
    }

    /// Runs the incumbent and the challenger on the same cases, and pairs their results.
    pub async fn compare<S: Split>(
        &mut self,
        client: &mut ModelClient<'_>,
        sides: [&Artifact; 2],
        cases: &[Case<S>],
        stage: Stage,
    ) -> Result<Vec<MarkedPair>, StageError> {
        let different = if sides[0] == sides[1] { &sides[..1] } else { &sides };
        let results = self.attempt_each(client, different, cases, stage).await?;
        let pairs = results[0].iter().zip(&results[different.len() - 1]);
        Ok(pairs.map(|(incumbent, challenger)| MarkedPair::of(incumbent, challenger)).collect())
    }
}

/// Scores a reply. An unfinished one scores 0, whatever it contains. The evaluator is then given an
/// empty answer, to obtain the expected answer if the task reveals it.
pub async fn score_reply(task: &dyn Task, instance: &Instance, reply: &Reply) -> Judgement {
    let feedback = match reply.finish {
        Finish::Complete => {
            return match task.evaluate(instance, &reply.text).await {
                Ok(verdict) => Judgement::Verdict(verdict),
                Err(fault) => Judgement::Broken(fault.to_string()),
            };
        }
        Finish::Truncated => "The reply was truncated: it ran too long and never finished.",
        Finish::Overflow => "The skill and the problem together overflowed the context.",
        Finish::Failed => &format!("No answer was given: {}", reply.text),
    };
    let zero = |name: &String| Dimension { name: name.clone(), score: 0.0 };
    Judgement::Verdict(Verdict {
        score: 0.0,
        success: false,
        well_formed: false,
        dimensions: task.info().dimensions.iter().map(zero).collect(),
        feedback: feedback.to_owned(),
        expected: task.evaluate(instance, "").await.ok().and_then(|verdict| verdict.expected),
        raw: None,
    })
}
