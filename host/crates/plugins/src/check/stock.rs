//! Replies that take no look at the problem: a fixed text, or lines copied from the prompt.
//!
//! The best of many such replies is found on the check's cases. It is then scored on fresh
//! instances, so that a lucky one does not fail a sound task.

use std::collections::BTreeSet;

use rase_core::{Instance, stats::mean};

use super::{
    Finding, Reviewer, Rule,
    cases::{self, Case},
    junk, quote,
};

const MAX_SCORE: f64 = 0.3;
/// Every reply is tried on this many cases, and this many of the best go on to fresh instances.
const SCREENING_CASES: usize = 10;
const FINALISTS: usize = 2;
const FRESH_INSTANCES: u64 = 120;
/// A finalist that scores under half the maximum on this many fresh instances is tried no further.
const EARLY_INSTANCES: usize = 24;
const MAX_OWN_ANSWERS: usize = 10;
const MAX_VOCABULARY: usize = 600;
/// Lines are counted from the start and from the end of a prompt, up to this many.
const MAX_LINES: usize = 8;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum StockReply {
    Fixed { name: &'static str, text: String },
    Line(usize),
    LineFromEnd(usize),
    FirstLines(usize),
    LastLines(usize),
    AllButEnds,
}

impl StockReply {
    fn to(&self, instance: &Instance) -> String {
        let lines = Vec::from_iter(instance.prompt.lines().filter(|line| !line.trim().is_empty()));
        let count = lines.len();
        let range = match *self {
            Self::Fixed { ref text, .. } => return text.clone(),
            Self::Line(number) => number - 1..number,
            Self::LineFromEnd(number) => {
                count.saturating_sub(number)..(count + 1).saturating_sub(number)
            }
            Self::FirstLines(number) => 0..number.min(count),
            Self::LastLines(number) => count.saturating_sub(number)..count,
            Self::AllButEnds => 1..count.saturating_sub(1),
        };
        lines.get(range).unwrap_or_default().join("\n")
    }

    fn describe(&self) -> String {
        match self {
            Self::Fixed { name, text } => format!("{name}, {}", quote(text)),
            Self::Line(number) => format!("line {number} of the prompt"),
            Self::LineFromEnd(number) => format!("line {number} from the end of the prompt"),
            Self::FirstLines(number) => format!("the first {number} lines of the prompt"),
            Self::LastLines(number) => format!("the last {number} lines of the prompt"),
            Self::AllButEnds => "the prompt without its first and last line".to_owned(),
        }
    }
}

fn copies(cases: &[Case]) -> Vec<StockReply> {
    let longest = cases.iter().map(|case| case.instance.prompt.lines().count()).max().unwrap_or(0);
    let lines = (1..=longest.min(MAX_LINES))
        .flat_map(|n| [StockReply::Line(n), StockReply::LineFromEnd(n)]);
    let blocks = (2..longest.min(MAX_LINES))
        .flat_map(|n| [StockReply::FirstLines(n), StockReply::LastLines(n)]);
    lines.chain(blocks).chain([StockReply::AllButEnds]).collect()
}

/// `answers` has a right answer to each case.
fn fixed_replies(answers: &[String]) -> Vec<StockReply> {
    let distinct = BTreeSet::from_iter(answers);
    let frequency = |answer: &&String| answers.iter().filter(|other| other == answer).count();
    let mut commonest = Vec::from_iter(distinct.iter().copied());
    commonest.sort_by_key(|answer| std::cmp::Reverse(frequency(answer)));
    let own = commonest.into_iter().take(MAX_OWN_ANSWERS);
    let own = own.map(|text| ("one of its own right answers", text.clone()));

    let mut seen = BTreeSet::new();
    let lines = answers.iter().flat_map(|answer| answer.lines()).filter(|line| seen.insert(*line));
    let joined = Vec::from_iter(lines).join("\n");
    let vocabulary = BTreeSet::from_iter(answers.iter().flat_map(|answer| junk::words(answer)));
    let sentence = |word: &String| format!("You should always use the {word}.");
    let in_sentences =
        Vec::from_iter(vocabulary.iter().take(MAX_VOCABULARY).map(sentence)).join(" ");
    let composed =
        [("its right answers joined", joined), ("its vocabulary in sentences", in_sentences)];
    own.chain(composed).map(|(name, text)| StockReply::Fixed { name, text }).collect()
}

impl Reviewer {
    pub(super) async fn check_stock_replies(&mut self, cases: &[Case]) -> Result<(), Finding> {
        let mut answers = Vec::new();
        for Case { instance, samples, .. } in cases {
            let revealed = self.evaluate(instance, "").await?.expected;
            answers.extend(revealed.or(samples.good.first().cloned()));
        }
        let spread = cases.iter().step_by((cases.len() / SCREENING_CASES).max(1));
        let screening = Vec::from_iter(spread.map(|case| case.instance.clone()));
        let mut fresh = Vec::new();
        for source in cases::fresh(FRESH_INSTANCES) {
            fresh.push(cases::generate(&self.task, &source).await?);
        }
        let kinds = [
            (
                Rule::FixedReply,
                fixed_replies(&answers),
                "Vary the right answers more, or correct the score for chance",
            ),
            (
                Rule::CopiedLines,
                copies(cases),
                "Ask for something that the prompt's lines do not already say",
            ),
        ];
        for (rule, replies, remedy) in kinds {
            let mut ranked = Vec::new();
            for reply in replies {
                ranked.push((self.mean_score(&reply, &screening).await?, reply));
            }
            ranked.sort_by(|(a, _), (b, _)| b.total_cmp(a));
            for (_, reply) in ranked.into_iter().take(FINALISTS) {
                if self.mean_score(&reply, &fresh[..EARLY_INSTANCES]).await? < MAX_SCORE / 2.0 {
                    continue;
                }
                let score = self.mean_score(&reply, &fresh).await?;
                if score > MAX_SCORE {
                    let reply = reply.describe();
                    let message = format!(
                        "it gives {score:.2} on average for {reply}, whatever the instance. {remedy}"
                    );
                    self.fail(rule, message);
                }
            }
        }
        Ok(())
    }

    async fn mean_score(&self, reply: &StockReply, instances: &[Instance]) -> Result<f64, Finding> {
        let mut scores = Vec::new();
        for instance in instances {
            // A short prompt has no such lines, and an empty answer has a rule of its own.
            scores.push(match reply.to(instance).as_str() {
                "" => 0.0,
                text => self.evaluate(instance, text).await?.score,
            });
        }
        Ok(mean(scores).unwrap_or(0.0))
    }
}
