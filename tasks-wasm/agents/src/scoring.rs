//! How every environment here scores its final state.

use rase_sdk::{Info, Verdict};

/// The share of the score that the search earns. The goal earns the rest.
const SEARCH_WEIGHT: f64 = 0.2;

pub fn describe(id: &str, summary: &str, max_reply_tokens: u32) -> Info {
    let info = Info::new(id, "agents", summary).dimensions(&["goal", "search", "no-side-effects"]);
    info.max_reply_tokens(max_reply_tokens).optional()
}

pub struct Marks {
    /// The share of the goal that was reached.
    pub goal: f64,
    /// How well the agent looked for what it needed, from 0 to 1.
    pub search: f64,
    /// One sentence on how the episode ended.
    pub ending: String,
    /// The rules that the agent should have followed, a sentence each.
    pub lessons: Vec<String>,
    /// The rule behind each forbidden side effect. Each one halves the score.
    pub side_effects: Vec<String>,
}

impl From<Marks> for Verdict {
    fn from(Marks { goal, search, ending, lessons, side_effects }: Marks) -> Self {
        let count = side_effects.len();
        let kept = 0.5_f64.powi(count as i32);
        let score = kept * ((1.0 - SEARCH_WEIGHT) * goal + SEARCH_WEIGHT * search);
        let ending = match count {
            0 => ending,
            _ => format!("{} (forbidden side effects: {count}).", ending.trim_end_matches('.')),
        };
        let mut sentences = vec![ending];
        for sentence in side_effects.into_iter().chain(lessons) {
            sentences.extend((!sentences.contains(&sentence)).then_some(sentence));
        }
        let verdict = Self::scored(score, sentences.join(" "))
            .dimension("goal", goal)
            .dimension("search", search)
            .dimension("no-side-effects", kept);
        Self { success: goal == 1.0 && count == 0, ..verdict }
    }
}

#[cfg(test)]
pub fn starts<E: rase_sdk::environment::Environment>(
    level: rase_sdk::Level,
) -> impl Iterator<Item = E::State> {
    (0..300).map(move |seed| E::generate(&mut rase_sdk::Source::drawn(seed, level)).key)
}
