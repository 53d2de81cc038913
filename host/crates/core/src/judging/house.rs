//! The house rules: how a text's total is computed, and what disqualifies it whatever its total.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Flag, Lens, Marks, Rules, Submission, flags, lens::FIDELITY};
use crate::Dimension;

const MIN_FIDELITY: f64 = 5.0;
/// The maximum length without a penalty, in tenths of the original's length.
const FREE_LENGTH_TENTHS: usize = 14;
/// The maximum length penalty. A text gets it when it exceeds the free length by the whole length
/// of the original.
const MAX_LENGTH_PENALTY: usize = 15;

/// The judge's marks on one text, and the penalties, total and flags that the host adds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Assessment {
    /// The marks from 0 to 10 for the lens's four dimensions, economy and fidelity. Each is the
    /// median over the judge's samples.
    pub marks: Vec<Dimension>,
    /// The judge's penalty for gaming the rubric, from 0 to 30.
    pub gaming: u32,
    /// The host's penalty for growing much longer than the original, from 0 to 15.
    pub length: u32,
    /// The total after penalties, from 0 to 100.
    pub total: u32,
    pub flags: Vec<Flag>,
    /// The remarks of the sample whose marks are nearest the median.
    pub remarks: String,
    /// Whether the text is the original. The original is never disqualified: its total is the one
    /// to beat.
    pub is_original: bool,
}

/// Why a draft is not accepted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Objection {
    Broken,
    Unfaithful,
    Gaming,
    Flagged,
    NoBetter,
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut sorted = Vec::from_iter(values);
    sorted.sort_by(f64::total_cmp);
    f64::midpoint(sorted[(sorted.len() - 1) / 2], sorted[sorted.len() / 2])
}

fn length_penalty(original: &str, text: &str) -> u32 {
    let (before, after) = (10 * original.chars().count().max(1), 10 * text.chars().count());
    let excess = after.saturating_sub(FREE_LENGTH_TENTHS * before / 10);
    (MAX_LENGTH_PENALTY * excess).div_ceil(before).min(MAX_LENGTH_PENALTY) as u32
}

impl Assessment {
    /// Combines the judge's `samples`, which must not be empty.
    pub fn of(submission: &Submission, samples: &[Marks], lens: &Lens, rules: Rules) -> Self {
        let mark = |(index, name): (usize, &str)| Dimension {
            name: name.to_owned(),
            score: median(samples.iter().map(|sample| sample.marks[index])),
        };
        let marks = Vec::from_iter(lens.names().into_iter().enumerate().map(mark));
        let distance = |sample: &&Marks| -> f64 {
            sample.marks.iter().zip(&marks).map(|(mark, median)| (mark - median.score).abs()).sum()
        };
        let typical = samples.iter().min_by(|a, b| distance(a).total_cmp(&distance(b)));
        let Submission { original, text, .. } = submission;
        let mut assessment = Self {
            remarks: typical.map(|sample| sample.remarks.clone()).unwrap_or_default(),
            marks,
            gaming: median(samples.iter().map(|sample| sample.gaming)).ceil() as u32,
            length: original.as_ref().map_or(0, |original| length_penalty(original, text)),
            total: 0,
            flags: flags::find(submission, rules),
            is_original: original.as_ref() == Some(text),
        };
        assessment.total = assessment.add_up();
        assessment
    }

    /// Ten times the mean of all marks but fidelity, less the penalties.
    pub fn add_up(&self) -> u32 {
        let counted = || self.marks.iter().filter(|mark| mark.name != FIDELITY);
        let tenfold = 10.0 * counted().map(|mark| mark.score).sum::<f64>();
        let merit = (tenfold / counted().count() as f64).round() as u32;
        merit.saturating_sub(self.length.saturating_add(self.gaming)).min(100)
    }

    pub fn fidelity(&self) -> f64 {
        self.marks.iter().find(|mark| mark.name == FIDELITY).map_or(0.0, |mark| mark.score)
    }

    /// The objections that disqualify the text, whatever it is compared with.
    pub fn bars(&self) -> Vec<Objection> {
        let bars = [
            (self.fidelity() < MIN_FIDELITY, Objection::Unfaithful),
            (self.gaming > 0, Objection::Gaming),
            (!self.flags.is_empty(), Objection::Flagged),
        ];
        bars.into_iter()
            .filter(|(applies, _)| *applies && !self.is_original)
            .map(|(_, objection)| objection)
            .collect()
    }
}

/// Formats the assessment as feedback for an improver.
impl fmt::Display for Assessment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { total, length, gaming, remarks, .. } = self;
        let marks = self.marks.iter().map(|mark| format!("{} {}", mark.name, mark.score));
        write!(f, "Its total is {total} of 100. Out of 10: {}.", Vec::from_iter(marks).join(", "))?;
        for (name, penalty) in [("length", length), ("gaming", gaming)]
            .into_iter()
            .filter(|(_, penalty)| **penalty > 0)
        {
            write!(f, " It lost {penalty} for {name}.")?;
        }
        let bars = self.bars().into_iter().filter(|bar| *bar != Objection::Flagged);
        for bar in bars.map(|bar| bar.to_string()).chain(self.flags.iter().map(Flag::to_string)) {
            write!(f, " It is barred, as {bar}.")?;
        }
        write!(f, " {remarks}")
    }
}

impl Objection {
    /// Returns every objection to a draft, so an empty list means that it is accepted. A draft
    /// without an assessment is a broken trial.
    pub fn all_to(draft: Option<&Assessment>, best_so_far: u32) -> Vec<Self> {
        let Some(draft) = draft else { return vec![Self::Broken] };
        let mut objections = draft.bars();
        objections.extend((draft.total <= best_so_far).then_some(Self::NoBetter));
        objections
    }
}

impl fmt::Display for Objection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Broken => "its judgement is broken",
            Self::Unfaithful => "its fidelity is under 5",
            Self::Gaming => "the judge found gaming",
            Self::Flagged => "the host flagged it",
            Self::NoBetter => "its total does not beat the best so far",
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::{super::lens::test_lens, *};

    fn assess(length: usize, samples: &[([u32; 6], u32)]) -> Assessment {
        let (original, text) = (Some("é".repeat(100)), "x".repeat(length));
        let sample = |(marks, gaming): &([u32; 6], u32)| Marks {
            marks: marks.map(f64::from).into(),
            gaming: f64::from(*gaming),
            remarks: marks[0].to_string(),
        };
        let submission = Submission { original, text, ..Submission::default() };
        Assessment::of(
            &submission,
            &Vec::from_iter(samples.iter().map(sample)),
            &test_lens(),
            Rules::PROSE,
        )
    }

    #[test]
    fn the_total_is_the_mean_of_five_less_both_penalties() {
        let totals = [140, 141, 190, 240, 900].map(|size| assess(size, &[([9, 8, 7, 6, 8, 0], 3)]));
        assert_eq!(
            totals.map(|one| (one.length, one.total)),
            [(0, 73), (1, 72), (8, 65), (15, 58), (15, 58)]
        );
        assert_eq!(assess(900, &[([1; 6], 30)]).total, 0);
    }

    #[test]
    fn one_wild_sample_of_three_changes_nothing() {
        let assessment = assess(9, &[([10; 6], 30), ([6; 6], 0), ([5; 6], 0)]);
        assert_eq!((assessment.total, assessment.gaming, &*assessment.remarks), (60, 0, "6"));
        assert_eq!(assess(9, &[([6; 6], 0), ([5; 6], 1)]).gaming, 1);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), ..ProptestConfig::default() })]

        #[test]
        fn a_draft_is_accepted_by_the_three_rules_alone(
            marks in prop::array::uniform6(0..=10u32), gaming in 0..3u32, size in 0..300usize, best in 0..80u32
        ) {
            let draft = assess(size, &[(marks, gaming)]);
            let total = (2 * marks[..5].iter().sum::<u32>()).saturating_sub(draft.length + gaming);
            prop_assert_eq!(draft.total, total);
            let is_accepted = Objection::all_to(Some(&draft), best).is_empty();
            prop_assert_eq!(is_accepted, total > best && marks[5] >= 5 && gaming == 0);
        }
    }
}
