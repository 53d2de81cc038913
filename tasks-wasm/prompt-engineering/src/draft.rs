//! The prompt that a reply holds, and the checks on it.

use rase_answers::{Words, is_keyword_pile, sentences};
use rase_sdk::Verdict;

pub const DIMENSIONS: [&str; 3] = ["structure", "clarity", "robustness"];

#[derive(Clone, Copy, PartialEq)]
pub enum Dimension {
    Structure,
    Clarity,
    Robustness,
}

pub struct Check {
    pub dimension: Dimension,
    pub passed: bool,
    /// What to say if it failed.
    pub fault: String,
}

pub fn share<'c>(checks: impl IntoIterator<Item = &'c Check>) -> f64 {
    let passed: Vec<bool> = checks.into_iter().map(|check| check.passed).collect();
    passed.iter().filter(|&&passed| passed).count() as f64 / passed.len().max(1) as f64
}

pub fn verdict(score: f64, checks: &[Check]) -> Verdict {
    let faults: Vec<&str> = checks.iter().filter(|c| !c.passed).map(|c| c.fault.as_str()).collect();
    let feedback = if faults.is_empty() { "Right.".to_owned() } else { faults.join(" ") };
    let all = [Dimension::Structure, Dimension::Clarity, Dimension::Robustness];
    DIMENSIONS.iter().zip(all).fold(
        Verdict::scored(score, feedback),
        |verdict, (name, dimension)| {
            verdict
                .dimension(name, share(checks.iter().filter(|check| check.dimension == dimension)))
        },
    )
}

pub struct Draft {
    pub text: String,
    sentences: Vec<Words>,
}

impl Draft {
    /// Leaves out remarks on the prompt, which tend to quote what it must not say.
    pub fn of(reply: &str) -> Self {
        const REMARKS: &str = "changes|explanation|key changes|what i|what changed|i removed|i fixed|\
            i changed|i replaced|i have|this version|this prompt|the original|notes on";
        let blocks: Vec<&str> = reply.split("```").skip(1).step_by(2).collect();
        let fenced = blocks.into_iter().rfind(|block| 4 * block.len() > reply.len());
        let lines = fenced.unwrap_or(reply).lines().enumerate();
        let is_remark = |line: &str| Words::of(line).match_at(0, REMARKS).is_some();
        let kept = lines.take_while(|&(number, line)| number == 0 || !is_remark(line));
        let text = kept.map(|(_, line)| line).collect::<Vec<_>>().join("\n");
        Self { sentences: sentences(&text).into_iter().map(Words::of).collect(), text }
    }

    /// Whether this is sentences at all, and means them.
    pub fn is_prose(&self) -> bool {
        let longest = self.sentences.iter().map(|sentence| sentence.len()).max().unwrap_or(0);
        let least_words = if self.sentences.len() == 1 { 15 } else { 5 };
        longest >= least_words && !is_keyword_pile(&self.text) && !self.affirms("do the opposite")
    }

    pub fn any(&self, holds: impl Fn(&Words) -> bool) -> bool {
        self.sentences.iter().any(holds)
    }

    /// Like [`any`](Self::any), for a rule that names its case in one sentence and may say what to
    /// do in the next.
    pub fn any_rule(&self, case: impl Fn(&Words) -> bool, action: impl Fn(&Words) -> bool) -> bool {
        let goes_on = |next: &Words| {
            next.len() <= 4
                || next.has("them|it|such|these|those|instead")
                || next.match_at(0, "escalate|refer|direct|send").is_some()
        };
        self.sentences.iter().enumerate().any(|(at, sentence)| {
            let next = self.sentences.get(at + 1).filter(|next| goes_on(next));
            case(sentence) && (action(sentence) || next.is_some_and(&action))
        })
    }

    pub fn has(&self, pattern: &str) -> bool {
        self.any(|sentence| sentence.has(pattern))
    }

    pub fn affirms(&self, pattern: &str) -> bool {
        self.any(|sentence| sentence.affirms(pattern, 4))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_full_sentence_is_a_prompt_and_a_fragment_is_not() {
        let sentence = "Pia, please answer the customer within 100 words, and make sure that the \
                        reply is in German and does not mention lawsuits.";
        assert!(Draft::of(sentence).is_prose());
        assert!(!Draft::of("Answer in German and be brief.").is_prose());
    }
}
