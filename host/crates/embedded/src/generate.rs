//! Writing one reply, token by token.

use std::{collections::VecDeque, fs::File, io::BufReader, path::Path, time::Instant};

use anyhow::{Context, Result, ensure};
use candle_core::quantized::gguf_file::Content;
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rase_core::{Finish, Reply, Request, seeded_rng};
use rase_model::{Delivery, SYSTEM_IN_FIRST_TURN, reasoning::Received};

use super::{
    attention_cache::AttentionCache,
    constraint::{Constraint, JsonGrammars},
    decoder::{Decoder, Weights},
    guess,
    shape::Shape,
    vocabulary::Vocabulary,
};

/// The number of prompt tokens per forward pass, which bounds the memory for a long prompt.
const BATCH_TOKENS: usize = 128;
/// Sampling considers this many tokens, as Ollama and llama.cpp do.
const TOP_K: usize = 40;

pub(crate) struct Generator {
    decoder: Decoder,
    vocabulary: Vocabulary,
    grammars: JsonGrammars,
    cache: AttentionCache,
    context: usize,
}

impl Generator {
    pub fn load(path: &Path, context: usize) -> Result<Self> {
        let mut file = BufReader::new(File::open(path)?);
        let mut content = Content::read(&mut file).ok().context("it is not a GGUF file")?;
        let shape = Shape::from_gguf(&content)?;
        Ok(Self {
            vocabulary: Vocabulary::from_gguf(&mut content)?,
            context: context.min(shape.trained_context),
            decoder: Decoder::load(Weights { content: &content, file }, shape.clone())?,
            grammars: JsonGrammars::default(),
            cache: AttentionCache::new(&shape)?,
        })
    }

    pub fn context(&self) -> usize {
        self.context
    }

    pub fn next_logits(&mut self, request: &Request) -> Result<(Vec<u32>, Vec<f32>)> {
        let prompt = self.vocabulary.encode(request)?;
        self.cache.rewind_to(&[])?;
        let logits = self.decoder.forward(&prompt, 1, &mut self.cache)?.concat();
        Ok((prompt, logits))
    }

    pub fn generate(
        &mut self,
        request: &Request,
        seed: u32,
        abandoned: impl Fn() -> bool,
    ) -> Result<Delivery> {
        let constraint = Constraint::of(request, &self.vocabulary, &mut self.grammars)?;
        let adaptations = [
            (!self.vocabulary.has_system_role, SYSTEM_IN_FIRST_TURN),
            (request.schema.is_some() && constraint.is_none(), "no schema"),
        ];
        let made = adaptations.into_iter().filter(|(is_made, _)| *is_made);
        let adaptations = made.map(|(_, text)| text.to_owned()).collect();
        Ok(Delivery { adaptations, ..self.write(request, constraint, seed, abandoned)?.into() })
    }

    fn write(
        &mut self,
        request: &Request,
        mut constraint: Option<Constraint>,
        seed: u32,
        abandoned: impl Fn() -> bool,
    ) -> Result<Reply> {
        let prompt = self.vocabulary.encode(request)?;
        if prompt.len() >= self.context {
            return Ok(Reply::overflow());
        }
        let started = Instant::now();
        // The last token is always read again, for its logits.
        self.cache.rewind_to(&prompt[..prompt.len() - 1])?;
        let reused = self.cache.length();
        // The logits after the last token, and after each guessed token that the cache has read.
        let (mut logits, mut guessed) = (VecDeque::new(), VecDeque::new());
        for batch in prompt[reused..].chunks(BATCH_TOKENS) {
            ensure!(!abandoned(), "the request was abandoned");
            logits = self.decoder.forward(batch, 1, &mut self.cache)?.into();
        }
        let (prompt_length, reading) = (prompt.len(), started.elapsed());
        let max_length = self.context.min(prompt_length + request.max_reply_tokens as usize);
        let (mut tokens, mut rng) = (prompt, seeded_rng(&seed));
        let stops = self.vocabulary.stops();
        let finish = loop {
            let next: Vec<f32> = logits.pop_front().context("the prompt is empty")?;
            let allowed =
                constraint.as_mut().map(|c| c.next_tokens(&tokens[prompt_length..], stops));
            let token = match allowed.transpose()?.filter(|allowed| !allowed.is_empty()) {
                Some(allowed) => {
                    let next = Vec::from_iter(
                        allowed
                            .iter()
                            .map(|&token| next.get(token as usize).copied().unwrap_or(f32::MIN)),
                    );
                    allowed[sample(&next, request.temperature, &mut rng) as usize]
                }
                None => sample(&next, request.temperature, &mut rng),
            };
            if stops.contains(&token) {
                break Finish::Complete;
            }
            tokens.push(token);
            if tokens.len() >= max_length || abandoned() {
                break Finish::Truncated;
            }
            if guessed.pop_front_if(|guess| *guess == token).is_none() {
                self.cache.retract(guessed.len());
                let batch = [&[token], guess::next_tokens(&tokens)].concat();
                logits = self.decoder.forward(&batch, batch.len(), &mut self.cache)?.into();
                guessed = batch[1..].iter().copied().collect();
            }
        };
        let written = &tokens[prompt_length..];
        let (read, writing) = (prompt_length - reused, started.elapsed() - reading);
        tracing::debug!(reused, read, ?reading, written = written.len(), ?writing);
        Ok(Reply::from(Received {
            content: &self.vocabulary.decode(written)?,
            reasoning: "",
            finish,
            prompt_tokens: prompt_length as u64,
            reply_tokens: written.len() as u64 + u64::from(finish == Finish::Complete),
        }))
    }
}

/// Samples a token from the softmax of the top logits, by adding Gumbel noise scaled by the
/// temperature and taking the largest.
fn sample(logits: &[f32], temperature: f64, rng: &mut ChaCha8Rng) -> u32 {
    let mut likeliest: Vec<(u32, f32)> = (0..).zip(logits.iter().copied()).collect();
    if likeliest.len() > TOP_K {
        likeliest.select_nth_unstable_by(TOP_K, |(_, a), (_, b)| b.total_cmp(a));
        likeliest.truncate(TOP_K);
    }
    let perturbed = likeliest.into_iter().map(|(token, logit)| {
        let noise = -(-rng.random_range(f64::MIN_POSITIVE..1.0).ln()).ln();
        (token, f64::from(logit) + temperature * noise)
    });
    perturbed.max_by(|(_, a), (_, b)| a.total_cmp(b)).map_or(0, |(token, _)| token)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sampling_follows_the_softmax_and_is_greedy_at_zero() {
        let (logits, mut rng) = ([0.0, 3f32.ln()], seeded_rng(&1));
        let mut share = |temperature| {
            (0..4000).map(|_| f64::from(sample(&logits, temperature, &mut rng))).sum::<f64>()
                / 4000.0
        };
        assert_eq!(share(0.0), 1.0);
        assert!((share(1.0) - 0.75).abs() < 0.02);
        assert!((share(0.5) - 0.9).abs() < 0.02);
    }
}
