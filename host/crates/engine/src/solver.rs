//! Putting instances to the model under a skill, and having the answers judged.

use std::{collections::HashMap, sync::Arc, time::Instant};

use rase_core::{
    Artifact, Call, Dimension, Finish, Instance, Judgement, Reply, Request, Role, Trajectory,
    Trial, Verdict,
    split::{Case, Split},
    stats::Pair,
};
use rase_record::{Event, ScoredPair, Settings, Stage};

use crate::{Desk, Task, error::Halt, in_parallel};

/// Added to a reply's cap where the model may think first.
pub(crate) const THINKING_TOKENS: u32 = 2048;

pub(crate) struct Solver {
    tasks: HashMap<String, Arc<dyn Task>>,
    settings: Settings,
    /// Wall time and calls of the latest attempts, for sizing the sealed test.
    pace: (f64, f64),
}

impl Solver {
    pub fn new<'a>(tasks: impl Iterator<Item = &'a Arc<dyn Task>>, settings: &Settings) -> Self {
        let tasks = tasks.map(|task| (task.info().id.clone(), task.clone())).collect();
        Self { tasks, settings: settings.clone(), pace: (0.0, 0.0) }
    }

    pub fn call<S>(&self, artifact: &Artifact, case: &Case<S>) -> Call {
        let Settings { fixed_system, temperature, max_reply_tokens, think, .. } = &self.settings;
        let usual = self.tasks[&case.task].info().max_reply_tokens;
        let thinking = if *think { THINKING_TOKENS } else { 0 };
        let request = Request {
            messages: artifact.conversation(fixed_system.as_deref(), &case.instance.prompt),
            temperature: *temperature,
            max_reply_tokens: max_reply_tokens.unwrap_or(usual.saturating_add(thinking)),
            think: *think,
        };
        Call::new(Role::Solver, request)
    }

    pub fn seconds_per_call(&self) -> f64 {
        self.pace.0 / self.pace.1.max(1.0)
    }

    /// One trajectory for each case, in the cases' order.
    pub async fn attempt<S: Split>(
        &mut self,
        desk: &mut Desk<'_>,
        artifact: &Artifact,
        cases: &[Case<S>],
        stage: Stage,
    ) -> Result<Vec<Trajectory<S>>, Halt> {
        // Prompts that start alike go together, so that the server can reuse their start.
        let mut order: Vec<usize> = (0..cases.len()).collect();
        order.sort_by_key(|&index| &cases[index].instance.prompt);
        let calls: Vec<Call> =
            order.iter().map(|&index| self.call(artifact, &cases[index])).collect();
        let (started, calls_before) = (Instant::now(), desk.ledger.total().calls);
        let replies = desk.ask(desk.models.solver.clone(), &calls, S::NAME).await;
        let made = (desk.ledger.total().calls - calls_before) as f64;
        self.pace = (0.8 * self.pace.0 + started.elapsed().as_secs_f64(), 0.8 * self.pace.1 + made);
        let mut replies: Vec<(usize, Reply)> = order.into_iter().zip(replies?).collect();
        replies.sort_by_key(|(index, _)| *index);

        let judging = cases.iter().zip(replies).map(|(case, (_, reply))| {
            let (task, instance) = (self.tasks[&case.task].clone(), case.instance.clone());
            async move { (judge(task.as_ref(), &instance, &reply).await, reply) }
        });
        let mut trajectories = Vec::new();
        for (case, (judgement, reply)) in cases.iter().zip(in_parallel(judging).await) {
            let trial = Trial {
                artifact: artifact.id(),
                task: case.task.clone(),
                prompt: case.instance.prompt.clone(),
                judgement,
                cost: reply.cost(),
                reasoning: reply.reasoning,
                answer: reply.text,
                finish: reply.finish,
            };
            let instance = case.instance.clone();
            desk.record_in(
                S::NAME,
                Event::Trial { stage, instance, trial: Box::new(trial.clone()) },
            )?;
            trajectories.push(Trajectory::new(case, trial));
        }
        Ok(trajectories)
    }

    /// Both artifacts on the same cases.
    pub async fn compare<S: Split>(
        &mut self,
        desk: &mut Desk<'_>,
        [incumbent, challenger]: [&Artifact; 2],
        cases: &[Case<S>],
        stage: Stage,
    ) -> Result<Vec<ScoredPair>, Halt> {
        let first = self.attempt(desk, incumbent, cases, stage).await?;
        let second = if incumbent == challenger {
            first.clone()
        } else {
            self.attempt(desk, challenger, cases, stage).await?
        };
        let pair = |(a, b): (&Trajectory<S>, &Trajectory<S>)| ScoredPair {
            task: a.task.clone(),
            scores: Pair { incumbent: a.score(), challenger: b.score() },
        };
        Ok(first.iter().zip(&second).map(pair).collect())
    }
}

/// An unfinished reply scores 0, whatever stands in it. Its evaluator is still asked, about an
/// empty answer, for what the task reveals.
async fn judge(task: &dyn Task, instance: &Instance, reply: &Reply) -> Judgement {
    let feedback = match reply.finish {
        Finish::Complete => {
            return match task.evaluate(instance, &reply.text).await {
                Ok(verdict) => Judgement::Verdict(verdict),
                Err(fault) => Judgement::Broken(fault.to_string()),
            };
        }
        Finish::Truncated => "The reply was truncated: it ran too long and never finished.",
        Finish::Overflow => "The skill and the problem together overflowed the context.",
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
