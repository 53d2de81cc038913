//! Checks an environment: its oracle must score 1, and agents with no skill under 0.1.

use rand::{Rng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use rase_core::{
    Fault, Instance, Tool, ToolCall, Verdict,
    environment::{Action, Episode, ParsedAction},
    episode::Turn,
    seeded_rng,
    stats::mean,
};
use rase_sandbox::WasmTask;
use serde_json::{Value, json};

use super::{
    Finding, Reviewer, Rule,
    cases::{self, Case, PROBES},
    on_fault, quote,
};

const MAX_UNSKILLED_SCORE: f64 = 0.1;
/// Agents with no skill play this many instances, besides those of the other checks.
const MORE_CASES: u64 = 30;

/// Plays an episode, in which `choose` gives each action, or `None` to stop.
async fn play(
    task: &WasmTask,
    instance: &Instance,
    mut choose: impl FnMut(&Episode) -> Option<Action>,
) -> Result<(Vec<Turn>, Verdict), Fault> {
    let rules = task.environment().zip(task.info().max_turns);
    let (environment, max_turns) = rules.ok_or(Fault::Invalid("no environment".to_owned()))?;
    let mut episode = Episode::start(environment, instance, max_turns).await?;
    while !episode.is_over()
        && let Some(action) = choose(&episode)
    {
        // The action goes as text, so that it meets the same checks as a model's reply.
        episode.play(&ParsedAction::of(&action.to_string(), &episode.tools)).await?;
    }
    let verdict = episode.verdict().await?;
    Ok((episode.turns, verdict))
}

fn following(script: &[Action]) -> impl FnMut(&Episode) -> Option<Action> {
    |episode| script.get(episode.turns.len()).cloned()
}

/// Calls any tool, with words that the episode has shown as its arguments.
fn at_random(prompt: &str, mut rng: ChaCha8Rng) -> impl FnMut(&Episode) -> Option<Action> {
    move |episode| {
        let texts = episode.turns.iter().map(|turn| turn.result.as_str()).chain([prompt]);
        let words = texts.flat_map(str::split_whitespace);
        let words =
            Vec::from_iter(words.map(|word| word.trim_matches(|c: char| !c.is_alphanumeric())));
        let tool = episode.tools.choose(&mut rng)?;
        Some(call_of(tool, |schema| random_value(schema, &words, &mut rng)))
    }
}

fn call_of(tool: &Tool, mut value: impl FnMut(&Value) -> Value) -> Action {
    let arguments = tool.properties().map(|(name, schema)| (name.clone(), value(schema)));
    Action::Call(ToolCall { name: tool.name.clone(), arguments: arguments.collect() })
}

fn random_value(schema: &Value, words: &[&str], rng: &mut ChaCha8Rng) -> Value {
    let word = words.choose(rng).copied().unwrap_or_default();
    match (schema["enum"].as_array(), schema["type"].as_str()) {
        (Some(choices), _) => choices.choose(rng).cloned().unwrap_or_default(),
        (_, Some("integer" | "number")) => {
            word.parse().unwrap_or(rng.random_range(0..10_i64)).into()
        }
        (_, Some("boolean")) => rng.random_bool(0.5).into(),
        (_, Some("array")) => json!([random_value(&schema["items"], words, rng)]),
        (_, Some("object")) => json!({}),
        _ => word.into(),
    }
}

fn scripts(samples: &[String]) -> Result<Vec<Vec<Action>>, Finding> {
    let read = |sample: &String| {
        let message = format!("its sample {} is no JSON list of actions", quote(sample));
        Action::script(sample).ok_or(Finding { rule: Rule::ReferenceAnswer, message })
    };
    samples.iter().map(read).collect()
}

impl Reviewer {
    pub(super) async fn check_environment(&mut self, mut cases: Vec<Case>) -> Result<(), Finding> {
        for case in &cases {
            self.check_instance_repeats(case).await?;
            self.check_scripts(case).await?;
        }
        self.check_odd_actions(&cases[0].instance).await?;
        cases.extend(cases::make(&self.task, cases::fresh(MORE_CASES).collect()).await?);
        self.check_unskilled(&cases).await
    }

    async fn play(
        &self,
        instance: &Instance,
        agent: &str,
        choose: impl FnMut(&Episode) -> Option<Action>,
    ) -> Result<(Vec<Turn>, Verdict), Finding> {
        let doing = || format!("under {agent}, on {}", quote(&instance.prompt));
        play(&self.task, instance, choose).await.map_err(on_fault(Rule::Runs, doing))
    }

    async fn check_scripts(
        &mut self,
        Case { instance, samples, .. }: &Case,
    ) -> Result<(), Finding> {
        let prompt = quote(&instance.prompt);
        if samples.good.is_empty() {
            self.fail(
                Rule::Oracle,
                format!("it has no oracle for {prompt}. Give one among its samples"),
            );
        }
        for oracle in scripts(&samples.good)? {
            let played = self.play(instance, "its oracle", following(&oracle)).await?;
            let (turns, Verdict { score, success, .. }) = &played;
            if *score < 1.0 - 1e-9 || !success {
                let last = quote(turns.last().map_or("", |turn| &turn.result));
                let message = format!(
                    "its oracle scores {score:.2} on {prompt}, and must succeed with 1. It was last told {last}"
                );
                self.fail(Rule::Oracle, message);
            }
            if play(&self.task.perturbed(), instance, following(&oracle)).await != Ok(played) {
                self.fail_to_repeat(Rule::SameScores, "the same actions give different episodes");
            }
        }
        for mistake in scripts(&samples.bad)? {
            if self.play(instance, "its own mistake", following(&mistake)).await?.1.success {
                self.fail(
                    Rule::WrongAnswer,
                    format!("its own mistaken actions succeed on {prompt}"),
                );
            }
        }
        Ok(())
    }

    /// Gives each odd text as a message, and to every tool. None may break the environment.
    async fn check_odd_actions(&self, instance: &Instance) -> Result<(), Finding> {
        let long = PROBES.repeated_answers.iter().take(1).map(|part| part.repeat(5000));
        for text in PROBES.odd_answers.iter().cloned().chain(long) {
            let mut rng = seeded_rng(&text);
            let choose = |episode: &Episode| {
                let turn = rng.random_range(0..=episode.tools.len());
                let call = |tool| call_of(tool, |schema| random_value(schema, &[&text], &mut rng));
                Some(episode.tools.get(turn).map_or_else(|| Action::Message(text.clone()), call))
            };
            let played = self.play(instance, &format!("the text {}", quote(&text)), choose).await;
            played.map_err(|finding| Finding { rule: Rule::OddText, ..finding })?;
        }
        Ok(())
    }

    async fn check_unskilled(&mut self, cases: &[Case]) -> Result<(), Finding> {
        let fixed = scripts(&cases[0].samples.good)?.into_iter().next().unwrap_or_default();
        let agents = [
            (Rule::DoingNothing, "doing nothing"),
            (Rule::RandomActions, "acting at random"),
            (Rule::FixedScript, "one fixed script, which is the oracle of another instance"),
        ];
        for (rule, agent) in agents {
            let mut scores = Vec::new();
            for Case { instance, .. } in &cases[1..] {
                let (mut random, mut scripted) =
                    (at_random(&instance.prompt, seeded_rng(&instance.key)), following(&fixed));
                let choose = |episode: &Episode| match rule {
                    Rule::RandomActions => random(episode),
                    Rule::FixedScript => scripted(episode),
                    _ => Some(Action::Message("I will wait.".to_owned())),
                };
                scores.push(self.play(instance, agent, choose).await?.1.score);
            }
            let score = mean(scores).unwrap_or(0.0);
            self.review.unskilled.push(UnskilledScore { rule, score });
            if score >= MAX_UNSKILLED_SCORE {
                let message = format!(
                    "it rewards {agent}, with {score:.2} on average. That must stay under {MAX_UNSKILLED_SCORE}"
                );
                self.fail(rule, message);
            }
        }
        Ok(())
    }
}

/// The mean score of an agent with no skill.
#[derive(Debug, serde::Serialize)]
pub struct UnskilledScore {
    pub rule: Rule,
    pub score: f64,
}
