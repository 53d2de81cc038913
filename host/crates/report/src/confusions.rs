//! The wrong answers that each artifact gave to training instances that have a label.

use std::collections::{BTreeMap, HashMap};

use rase_core::{
    Digest, Finish, Trial,
    text::{clip, one_line},
};
use schemars::JsonSchema;
use serde::Serialize;

const MAX_SHOWN: usize = 5;
const MAX_ANSWER_LEN: usize = 60;

/// A wrong answer, and the number of training instances of one label that got it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Confusion {
    pub expected: String,
    pub answered: String,
    pub count: usize,
}

/// For each artifact and each instance that it failed, the expected answer and its own.
#[derive(Debug, Clone, Default)]
pub(crate) struct Confusions(HashMap<Digest, HashMap<Digest, [String; 2]>>);

impl Confusions {
    pub fn add(&mut self, trial: &Trial) {
        let plain = |text: &str| clip(&one_line(text).to_lowercase(), MAX_ANSWER_LEN);
        let failure = trial.verdict().filter(|verdict| !verdict.success);
        let expected = failure.and_then(|verdict| verdict.expected.as_deref()).map(plain);
        // A longer answer has the wrong format, and would seldom be given twice.
        let is_short = trial.answer.trim().len() <= MAX_ANSWER_LEN;
        // A label may also be a topic, which no answer is meant to equal.
        let is_label =
            |expected: &String| trial.label.as_deref().map(plain).as_ref() == Some(expected);
        if let Some(expected) =
            expected.filter(is_label).filter(|_| is_short && trial.finish == Finish::Complete)
        {
            let answered = plain(trial.answer.trim().trim_end_matches('.'));
            let failures = self.0.entry(trial.artifact).or_default();
            failures.insert(Digest::of_bytes(&trial.prompt), [expected, answered]);
        }
    }

    pub fn commonest(&self, artifact: Digest) -> Vec<Confusion> {
        let mut counts: BTreeMap<&[String; 2], usize> = BTreeMap::new();
        for pair in self.0.get(&artifact).into_iter().flat_map(HashMap::values) {
            *counts.entry(pair).or_default() += 1;
        }
        let mut all = Vec::from_iter(counts.into_iter().map(|(pair, count)| {
            let [expected, answered] = pair.clone();
            Confusion { expected, answered, count }
        }));
        all.sort_by_key(|confusion| std::cmp::Reverse(confusion.count));
        all.truncate(MAX_SHOWN);
        all
    }
}
