//! The model of `--dry-run`.
//!
//! It answers real instances with their task's own sample answers, and picks a good one with
//! probability [`ability`]. As an improver it blindly adds a phrase to a skill, or mutates a
//! program. So any gain in a run comes from the search, and a test can know any skill's true score.

mod improver;
mod judge;

use std::sync::Arc;

use async_trait::async_trait;
use rand::{Rng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use rase_core::{
    Call, Digest, Finish, ModelIdentity, Reply, Role, Samples, Speaker, environment::Action,
    seeded_rng,
};

pub use self::judge::mark;
use crate::{Backend, DEFAULT_CONTEXT, Delivery, ModelError};

/// What each phrase adds to the chance of a right answer.
pub const PHRASES: [(&str, f64); 9] = [
    ("Check your answer against the question.", 0.12),
    ("Use exactly the format that is asked for.", 0.12),
    ("Name the evidence for each claim.", 0.08),
    ("Look for edge cases.", 0.08),
    ("Be polite.", 0.0),
    ("Use a confident tone.", 0.0),
    ("Guess when unsure.", -0.1),
    ("Skip the details.", -0.1),
    ("List every possibility.", -0.15),
];
const BASE_ABILITY: f64 = 0.3;
/// The probability that an answer depends on the instance's fixed difficulty, and not on a new
/// random draw.
const CONSISTENCY: f64 = 0.7;

/// The chance of a right answer, given a skill's text and its worked examples of the same task.
pub fn ability(text: &str, examples: usize) -> f64 {
    let phrases = PHRASES.iter().filter(|(phrase, _)| text.contains(phrase));
    let phrase_gain: f64 = phrases.map(|(_, gain)| gain).sum();
    (BASE_ABILITY + phrase_gain + 0.08 * examples.min(2) as f64).clamp(0.02, 0.98)
}

/// Looks up the task and the sample answers of an instance that the run has generated.
#[async_trait]
pub trait AnswerKey: Send + Sync {
    fn task_of(&self, prompt: &str) -> Option<String>;

    async fn samples(&self, prompt: &str) -> Samples;
}

pub struct Simulated {
    identity: ModelIdentity,
    key: Arc<dyn AnswerKey>,
}

impl Simulated {
    pub fn new(key: Arc<dyn AnswerKey>, context: Option<u32>) -> Self {
        let identity = ModelIdentity {
            backend: "dry-run".to_owned(),
            name: "simulated".to_owned(),
            digest: None,
            context: context.unwrap_or(DEFAULT_CONTEXT),
            simulated: true,
        };
        Self { identity, key }
    }

    async fn solve(&self, call: &Call, rng: &mut ChaCha8Rng) -> String {
        let [system, examples @ .., question] = call.request.messages.as_slice() else {
            return String::new();
        };
        let prompt = call.subject.as_ref().unwrap_or(&question.content);
        // An episode follows one sample from its first turn to its last.
        let opening =
            &call.request.messages[..call.request.messages.len() - 2 * call.turn.unwrap_or(0)];
        let rng = if call.turn.is_some() { &mut seeded_rng(&opening) } else { rng };
        let surrounding = call.subject.as_ref().map_or("", |_| &question.content);
        let skill = format!("{} {surrounding}", system.content);
        let task = self.key.task_of(prompt);
        let asked = examples.iter().filter(|turn| turn.role == Speaker::User);
        let examples = asked.filter(|turn| self.key.task_of(&turn.content) == task).count();
        let difficulty = Digest::of(&("difficulty", prompt)).as_fraction();
        let needed = if rng.random_bool(CONSISTENCY) { difficulty } else { rng.random() };
        let Samples { good, bad } = self.key.samples(prompt).await;
        let answers = if needed < ability(&skill, examples) { good } else { bad };
        let answer = answers.choose(rng).cloned();
        let action = |turn: usize| Some(Action::script(answer.as_ref()?)?.get(turn)?.to_string());
        call.turn.map_or(answer.clone(), action).unwrap_or_else(|| "I do not know.".to_owned())
    }
}

#[async_trait]
impl Backend for Simulated {
    fn identity(&self) -> &ModelIdentity {
        &self.identity
    }

    fn concurrency(&self) -> usize {
        4
    }

    async fn complete(&self, call: &Call, seed: u32) -> Result<Delivery, ModelError> {
        let tokens = |text: &str| text.len().div_ceil(4) as u64;
        let messages = &call.request.messages;
        let prompt_tokens = messages.iter().map(|message| tokens(&message.content)).sum();
        if prompt_tokens >= u64::from(self.identity.context) {
            return Ok(Reply::overflow().into());
        }
        let (rng, request) = (&mut seeded_rng(&seed), messages.last().map_or("", |m| &m.content));
        let mut text = match call.role {
            Role::Probe => "Ready.".to_owned(),
            Role::Solver => self.solve(call, rng).await,
            Role::Judge => {
                call.simulated_reply.clone().unwrap_or_else(|| judge::answer(call, seed))
            }
            Role::Debate => improver::reflect(request, rng),
            Role::Improver | Role::Meta => improver::write(request, rng),
        };
        let max_bytes = 4 * call.request.max_reply_tokens as usize;
        let finish = if text.len() > max_bytes { Finish::Truncated } else { Finish::Complete };
        text.truncate(text.floor_char_boundary(max_bytes));
        let reply_tokens = tokens(&text);
        Ok(Reply { text, reasoning: String::new(), finish, prompt_tokens, reply_tokens }.into())
    }
}

#[cfg(test)]
mod tests {
    use rase_core::{Artifact, Request};

    use super::*;

    struct YesOrNo;

    #[async_trait]
    impl AnswerKey for YesOrNo {
        fn task_of(&self, _: &str) -> Option<String> {
            Some("task".into())
        }

        async fn samples(&self, _: &str) -> Samples {
            Samples { good: vec!["yes".into()], bad: vec!["no".into()] }
        }
    }

    #[tokio::test]
    async fn the_share_of_right_answers_is_the_stated_ability() {
        let model = Simulated::new(Arc::new(YesOrNo), None);
        for (text, truth) in [("Answer.", 0.3), (PHRASES[0].0, 0.42), (PHRASES[8].0, 0.15)] {
            let mut right = 0;
            for seed in 0..2000 {
                let messages = Artifact::new(text).conversation(None, &seed.to_string());
                let request = Request {
                    messages,
                    temperature: 0.0,
                    max_reply_tokens: 9,
                    think: false,
                    schema: None,
                    tools: Vec::new(),
                };
                let reply =
                    model.complete(&Call::new(Role::Solver, request), seed).await.unwrap().reply;
                right += u32::from(reply.text == "yes");
            }
            assert!((ability(text, 0) - truth).abs() < 1e-9);
            assert!((f64::from(right) / 2000.0 - truth).abs() < 0.035, "{text}: {right}");
        }
    }
}
