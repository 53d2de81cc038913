//! A bank of labelled rows, and the search for those nearest to an input.
//!
//! Nearness is BM25 over words, and over pairs of characters in scripts that use no spaces. An
//! exported skill repeats it in Python, so it uses no Unicode table but that of lower case, and adds
//! whole numbers. Any change to its results needs a new [`Bank::VERSION`].

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::OnceLock,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Digest, Example, Instance};

const TERM_SATURATION: f64 = 1.2;
const LENGTH_NORMALISATION: f64 = 0.75;
/// A term's weight is rounded to this fraction, so that the order of a sum cannot break a tie.
const WEIGHT_SCALE: f64 = 1e6;
/// Thai, Chinese, Japanese and the other scripts without spaces all come after this character.
const FIRST_UNSPACED: char = '\u{0e00}';

/// The part of a skill that shows each input the rows nearest to it, as worked examples.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Retrieval {
    /// The number of rows that are shown.
    pub nearest: usize,
    /// The id of the bank that they come from.
    pub bank: Digest,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LabelledRow {
    pub prompt: String,
    pub answer: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
}

/// Training rows with their answers.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Bank {
    /// The version of the method that finds the nearest rows.
    version: u32,
    /// The id of the rows' scorer.
    task: String,
    rows: Vec<LabelledRow>,
    #[serde(skip)]
    index: OnceLock<Index>,
}

#[derive(Debug)]
struct Index {
    id: Digest,
    /// For each term, the rows that hold it, each with the term's weight there.
    postings: HashMap<String, Vec<(usize, u64)>>,
}

impl PartialEq for Bank {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Bank {
    pub const VERSION: u32 = 1;

    pub fn new(task: impl Into<String>, rows: Vec<LabelledRow>) -> Self {
        Self { version: Self::VERSION, task: task.into(), rows, index: OnceLock::new() }
    }

    pub fn id(&self) -> Digest {
        self.index().id
    }

    /// The name of the file that holds the bank with this `id`, beside the skills that use it.
    pub fn file_name(id: Digest) -> String {
        format!("bank-{}.json", id.short())
    }

    pub fn version(&self) -> u32 {
        self.version
    }

    pub fn rows(&self) -> &[LabelledRow] {
        &self.rows
    }

    pub fn example(&self, LabelledRow { prompt, answer, .. }: &LabelledRow) -> Example {
        Example { task: self.task.clone(), prompt: prompt.clone(), answer: answer.clone() }
    }

    /// The mean size of a row and its answer, in bytes.
    pub fn mean_row_size(&self) -> usize {
        let bytes: usize = self.rows.iter().map(|row| row.prompt.len() + row.answer.len()).sum();
        bytes.div_ceil(self.rows.len().max(1))
    }

    /// The `count` rows nearest to `instance`, nearest first. The instance's own row and the rows of
    /// its group are left out, since they would give its answer away.
    pub fn nearest(&self, instance: &Instance, count: usize) -> Vec<&LabelledRow> {
        let mut scores = vec![0; self.rows.len()];
        for term in BTreeSet::from_iter(terms(&instance.prompt)) {
            for &(row, weight) in self.index().postings.get(&term).into_iter().flatten() {
                scores[row] += weight;
            }
        }
        let is_other = |row: &LabelledRow| {
            row.prompt != instance.prompt && (row.group.is_none() || row.group != instance.group)
        };
        let others = (0..self.rows.len()).filter(|&row| is_other(&self.rows[row]));
        let mut ranked = Vec::from_iter(others.map(|row| (Reverse(scores[row]), row)));
        if count < ranked.len() {
            ranked.select_nth_unstable(count);
            ranked.truncate(count);
        }
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, row)| &self.rows[row]).collect()
    }

    /// The answer of the nearest row, which is what the nearest-row control replies.
    pub fn nearest_answer(&self, instance: &Instance) -> &str {
        self.nearest(instance, 1).first().map_or("", |row| &row.answer)
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| Index { id: Digest::of(self), postings: postings(&self.rows) })
    }
}

fn postings(rows: &[LabelledRow]) -> HashMap<String, Vec<(usize, u64)>> {
    let texts = Vec::from_iter(rows.iter().map(|row| terms(&row.prompt)));
    let mean_length = texts.iter().map(Vec::len).sum::<usize>() as f64 / rows.len() as f64;
    let mut counts: HashMap<&str, BTreeMap<usize, f64>> = HashMap::new();
    for (row, text) in texts.iter().enumerate() {
        for term in text {
            *counts.entry(term).or_default().entry(row).or_default() += 1.0;
        }
    }
    let weigh = |(term, counts): (&str, BTreeMap<usize, f64>)| {
        let (all, holders) = (rows.len() as f64, counts.len() as f64);
        let rarity = libm::log(1.0 + (all - holders + 0.5) / (holders + 0.5));
        let weight = |(row, count): (usize, f64)| {
            let length = texts[row].len() as f64 / mean_length;
            let norm = 1.0 - LENGTH_NORMALISATION + LENGTH_NORMALISATION * length;
            (row, (WEIGHT_SCALE * rarity * count / (count + TERM_SATURATION * norm)) as u64)
        };
        (term.to_owned(), counts.into_iter().map(weight).collect())
    };
    counts.into_iter().map(weigh).collect()
}

fn terms(text: &str) -> Vec<String> {
    let is_separator = |c: char| match c {
        '0'..='9' | 'a'..='z' => false,
        c => matches!(c, '\0'..='\u{bf}' | '\u{2000}'..='\u{206f}' | '\u{3000}'..='\u{3003}'),
    };
    let mut terms = Vec::new();
    for word in text.to_lowercase().split(is_separator).filter(|word| !word.is_empty()) {
        let letters = Vec::from_iter(word.chars());
        if letters.len() > 1 && letters.iter().any(|letter| *letter >= FIRST_UNSPACED) {
            terms.extend(letters.windows(2).map(String::from_iter));
        } else {
            terms.push(word.to_owned());
        }
    }
    terms
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn bank(prompts: &[impl AsRef<str>]) -> Bank {
        let row = |prompt: &str| LabelledRow {
            prompt: prompt.to_owned(),
            answer: String::new(),
            group: prompt.split_once(':').map(|(group, _)| group.to_owned()),
        };
        Bank::new("exact", prompts.iter().map(|prompt| row(prompt.as_ref())).collect())
    }

    fn nearest(bank: &Bank, prompt: &str, count: usize) -> Vec<String> {
        let group = prompt.split_once(':').map(|(group, _)| group.to_owned());
        let instance = Instance { prompt: prompt.to_owned(), group, ..Instance::default() };
        bank.nearest(&instance, count).into_iter().map(|row| row.prompt.clone()).collect()
    }

    #[test]
    fn a_rare_word_counts_for_more_than_common_ones() {
        let bank = bank(&["what is my pin", "what is my limit", "Refund, please", "what is it"]);
        assert_eq!(nearest(&bank, "is my REFUND late?", 2), ["Refund, please", "what is my pin"]);
    }

    #[test]
    fn text_without_spaces_is_matched_by_pairs_of_characters() {
        let bank = bank(&["今天天气怎么样", "我想取消订单。", "播放音乐"]);
        assert_eq!(nearest(&bank, "请帮我取消这个订单", 1), ["我想取消订单。"]);
    }

    #[test]
    fn a_row_retrieves_neither_itself_nor_its_group() {
        let bank = bank(&["a: lost card", "a: lost my card", "b: new card", "lost"]);
        assert_eq!(nearest(&bank, "a: lost card", 9), ["lost", "b: new card"]);
        assert_eq!(nearest(&bank, "lost", 1), ["a: lost card"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn fewer_rows_are_the_first_of_more(
            prompts in prop::collection::vec("[abc é天气]{0,8}", 0..12),
            query in "[abc é天气]{0,8}!",
            count in 0usize..14,
        ) {
            let bank = bank(&prompts);
            let all = nearest(&bank, &query, usize::MAX);
            prop_assert_eq!(all.len(), prompts.len());
            prop_assert_eq!(&nearest(&bank, &query, count)[..], &all[..count.min(all.len())]);
        }
    }
}
