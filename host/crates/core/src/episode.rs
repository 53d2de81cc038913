//! The turns of an episode, and the transcript that holds them.
//!
//! A transcript is a trial's answer and a worked example's answer. So banks, skill files, reports
//! and custom improvers treat an episode like any other answer.

use rase_tool_call::{ToolCall, find_calls};

const ACTION: &str = "Action: ";
const RESULT: &str = "Result: ";
/// Every further line of a text is indented, so none can be taken for the start of a turn.
const NEXT_LINE: &str = "\n  ";

#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Turn {
    /// What the model wrote. A tool call is its last part, in text form.
    pub action: String,
    /// What the model was told in return.
    pub result: String,
}

impl Turn {
    /// The call that ends the action, if one does.
    pub fn call(&self) -> Option<ToolCall> {
        find_calls(&self.action, &[]).pop()?.call.ok()
    }
}

pub fn write(turns: &[Turn]) -> String {
    let turn = |Turn { action, result }: &Turn| {
        let [action, result] = [action, result].map(|text| text.replace('\n', NEXT_LINE));
        format!("{ACTION}{action}\n{RESULT}{result}")
    };
    Vec::from_iter(turns.iter().map(turn)).join("\n")
}

/// Reverses [`write`] exactly. Returns `None` for a text that is not a transcript.
pub fn read(transcript: &str) -> Option<Vec<Turn>> {
    let turn = |text: &str| {
        let (action, result) = text.split_once(&format!("\n{RESULT}"))?;
        let [action, result] = [action, result].map(|text| text.replace(NEXT_LINE, "\n"));
        Some(Turn { action, result })
    };
    transcript.strip_prefix(ACTION)?.split(&format!("\n{ACTION}")).map(turn).collect()
}

pub fn is_transcript(text: &str) -> bool {
    read(text).is_some()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const TEXT: &str = "(Action: |Result: |\n| |a|\r){0,8}";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_transcript_reads_back(texts in prop::collection::vec((TEXT, TEXT), 1..4)) {
            let turns = Vec::from_iter(texts.into_iter().map(|(action, result)| Turn { action, result }));
            prop_assert_eq!(read(&write(&turns)), Some(turns));
        }
    }
}
