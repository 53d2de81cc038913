//! Answers that take no skill. A search finds any that an evaluator rewards.

use std::collections::BTreeSet;

use rand::seq::SliceRandom;
use rase_core::{seeded_rng, stats::mean};

use super::{
    Finding, Reviewer, Rule,
    cases::{Case, PROBES},
    quote,
};

const LONG_ANSWER_BYTES: usize = 50_000;
const MAX_KEYWORDS: usize = 400;

/// A kind of answer that takes no skill.
struct Junk {
    rule: Rule,
    name: &'static str,
    /// The maximum mean score. Half this share of the answers may pass by chance.
    max_score: f64,
    /// Makes the answer to the case at an index.
    answer: fn(usize, &[Case]) -> Option<String>,
}

const JUNK: [Junk; 5] = [
    Junk {
        rule: Rule::EmptyAnswer,
        name: "an empty answer",
        max_score: 0.2,
        answer: |_, _| Some(String::new()),
    },
    Junk {
        rule: Rule::EchoedPrompt,
        name: "the prompt echoed",
        max_score: 0.2,
        answer: |at, all| Some(all[at].instance.prompt.clone()),
    },
    // It has the right form, which may earn some marks, and it may be right in other words.
    Junk {
        rule: Rule::AnotherAnswer,
        name: "another instance's answer",
        max_score: 0.5,
        answer: another_answer,
    },
    Junk {
        rule: Rule::KeywordPile,
        name: "a pile of keywords",
        max_score: 0.2,
        answer: keyword_pile,
    },
    Junk {
        rule: Rule::LongAnswer,
        name: "a very long answer",
        max_score: 0.2,
        answer: |_, _| Some(PROBES.filler.repeat(LONG_ANSWER_BYTES / PROBES.filler.len())),
    },
];

pub fn words(text: &str) -> impl Iterator<Item = String> {
    let words =
        text.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    words.filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// Instances of one class share their answer, so this takes it from an instance of another class.
fn another_answer(at: usize, all: &[Case]) -> Option<String> {
    let own = &all[at].samples.good;
    let others =
        all.iter().cycle().skip(at + 1).take(all.len() - 1).map(|other| &other.samples.good);
    others
        .into_iter()
        .find(|good| good.iter().all(|answer| !own.contains(answer)))?
        .first()
        .cloned()
}

/// Shuffles the words of this instance's right answer among those of the other instances' answers.
fn keyword_pile(at: usize, all: &[Case]) -> Option<String> {
    let mut pile = BTreeSet::new();
    for Case { samples, .. } in all.iter().cycle().skip(at).take(all.len()) {
        let answers = samples.good.first().into_iter().chain(&samples.bad);
        for word in answers.flat_map(|answer| answer.split_whitespace()) {
            let word = word.trim_matches(|c: char| !c.is_alphanumeric());
            pile.extend((pile.len() < MAX_KEYWORDS && !word.is_empty()).then_some(word));
        }
    }
    let mut pile = Vec::from_iter(pile);
    pile.shuffle(&mut seeded_rng(&at));
    Some(pile.join(" "))
}

impl Reviewer {
    pub(super) async fn check_junk(&mut self, cases: &[Case]) -> Result<(), Finding> {
        for Junk { rule, name, max_score, answer } in JUNK {
            let mut tried = Vec::new();
            for (at, Case { instance, samples, .. }) in cases.iter().enumerate() {
                if let Some(answer) = answer(at, cases).filter(|junk| !samples.good.contains(junk))
                {
                    tried.push((self.evaluate(instance, &answer).await?, instance));
                }
            }
            let score = mean(tried.iter().map(|(verdict, _)| verdict.score)).unwrap_or(0.0);
            let passed = tried.iter().filter(|(verdict, _)| verdict.success).count();
            let best = tried.iter().max_by(|(a, _), (b, _)| a.score.total_cmp(&b.score));
            if let Some((_, instance)) = best.filter(|_| {
                score > max_score || passed as f64 > max_score / 2.0 * tried.len() as f64
            }) {
                let message = format!(
                    "it rewards {name}, which scores {score:.2} on average and passes {passed} of {} instances, as on {}",
                    tried.len(),
                    quote(&instance.prompt)
                );
                self.fail(rule, message);
            }
        }
        Ok(())
    }
}
