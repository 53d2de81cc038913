//! How a skill's rules decide its scores.
//!
//! A skill is a list of numbered rules, and a number of worked examples. Their effects determine its
//! exact mean score on each task, so the true gain never has to be estimated.

use rase_core::stats::mean;

/// Endlessly many examples are worth this much, in log odds. Half of it takes `HALF_EXAMPLES`.
const EXAMPLES_WORTH: f64 = 1.5;
const HALF_EXAMPLES: f64 = 4.0;
/// The share of instances that always fail without the missing rule.
const MISSING_SHARE: f64 = 0.08;
/// The share of proposals that are the missing rule.
const MISSING_RULE_CHANCE: f64 = 0.1;

/// All that decides a skill's scores.
#[derive(Debug, Clone, Default)]
pub struct Skill {
    pub rules: Vec<u64>,
    pub examples: usize,
}

impl Skill {
    pub fn has_missing_rule(&self) -> bool {
        self.rules.iter().any(|&rule| uniform([rule, 5]) < MISSING_RULE_CHANCE)
    }
}

/// The distribution of a world's instances and scores.
#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub name: &'static str,
    /// The baseline's mean score.
    pub base: f64,
    /// How much instances vary in difficulty, from 0 (all equally hard) to 1.
    pub spread: f64,
    /// The probability that a criterion's random draw depends only on the instance, so that two
    /// skills share it.
    pub consistency: f64,
    /// The number of criteria. A score is the share of them that are met, so with one criterion it
    /// is pass or fail.
    pub criteria: u64,
    /// For [`Effect::Adding`]: the share of rules that help, the maximum benefit of a rule and the
    /// maximum harm, both in log odds.
    pub rules: (f64, f64, f64),
}

/// The shapes on which the loop's constants were tuned.
pub const TUNED: [Shape; 2] = [
    Shape {
        name: "even",
        base: 0.35,
        spread: 0.0,
        consistency: 0.5,
        criteria: 1,
        rules: (0.4, 0.5, 0.5),
    },
    Shape {
        name: "rubric",
        base: 0.3,
        spread: 0.4,
        consistency: 0.3,
        criteria: 3,
        rules: (0.25, 0.5, 0.6),
    },
];

/// The shapes from which the published figures come.
pub const REPORTED: [Shape; 3] = [
    Shape {
        name: "mixed difficulty",
        base: 0.4,
        spread: 0.9,
        consistency: 0.6,
        criteria: 1,
        rules: (0.35, 0.6, 0.4),
    },
    Shape {
        name: "graded",
        base: 0.45,
        spread: 0.6,
        consistency: 0.5,
        criteria: 5,
        rules: (0.4, 0.35, 0.35),
    },
    Shape {
        name: "mostly harmful",
        base: 0.25,
        spread: 0.5,
        consistency: 0.4,
        criteria: 1,
        rules: (0.2, 0.8, 0.8),
    },
];

/// The worlds in which the search is compared with GEPA, by name: those that it was tuned on, or
/// those that are reported. All of them score pass or fail.
pub fn compared_worlds(are_tuned: bool) -> [(&'static str, World); 4] {
    let harmful = Shape { rules: (0.15, 0.6, 0.7), spread: 0.4, ..TUNED[0] };
    let (shape, harmful) = if are_tuned { (TUNED[0], harmful) } else { (REPORTED[0], REPORTED[2]) };
    [
        ("Writing helps", World::new(shape, Effect::Adding)),
        ("Most proposals harm", World::new(harmful, Effect::Adding)),
        (
            "0.9, with one rule missing",
            World::new(Shape { base: 0.9, ..shape }, Effect::MissingRule),
        ),
        ("Examples help", World::new(shape, Effect::Examples)),
    ]
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Effect {
    None,
    /// There are two tasks, and what a rule adds to one it takes from the other.
    Opposed,
    /// Every written skill is worth this much more than the baseline.
    Step(f64),
    /// Each rule helps or harms a little, by the shape's odds.
    Adding,
    /// Examples help, and rules do nothing.
    Examples,
    /// A few instances fail until one particular rule is added. Other rules harm a little.
    MissingRule,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Traps {
    Never,
    /// The evaluator traps on this share of all answers.
    AtRandom(f64),
    /// The evaluator traps on this share of a written skill's failures. That would inflate the
    /// skill's score if broken trials were dropped.
    OnFailure(f64),
}

#[derive(Debug, Clone, Copy)]
pub struct World {
    pub shape: Shape,
    pub effect: Effect,
    pub traps: Traps,
    /// Half of all rewrites of the improver make it write the best of this many random rules. With
    /// 1, rewriting has no effect.
    pub insight: u64,
}

/// A uniform number in `[0, 1)` that depends only on `parts`, from SplitMix64's mixing function.
pub(crate) fn uniform(parts: impl IntoIterator<Item = u64>) -> f64 {
    let mix = |state: u64, part: u64| {
        let x = (state ^ part).wrapping_add(0x9e37_79b9_7f4a_7c15);
        let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        x ^ (x >> 31)
    };
    (parts.into_iter().fold(0, mix) >> 11) as f64 / (1u64 << 53) as f64
}

impl World {
    pub fn new(shape: Shape, effect: Effect) -> Self {
        Self { shape, effect, traps: Traps::Never, insight: 1 }
    }

    pub(crate) fn tasks(&self) -> u64 {
        if self.effect == Effect::Opposed { 2 } else { 1 }
    }

    /// The mean score on a task, apart from any instances that need the missing rule.
    fn mean_score(&self, Skill { rules, examples }: &Skill, task: u64) -> f64 {
        let Shape { base, rules: (helpful, help, harm), .. } = self.shape;
        let shifted = |score: f64, log_odds: f64| {
            let odds = score / (1.0 - score) * log_odds.exp();
            odds / (1.0 + odds)
        };
        match self.effect {
            Effect::Step(gain) if !rules.is_empty() => base + gain,
            Effect::None | Effect::Step(_) => base,
            Effect::Opposed => {
                let shift: f64 = rules.iter().map(|&rule| 0.4 * (uniform([rule]) - 0.5)).sum();
                base + shift.clamp(-base, base) * if task == 0 { 1.0 } else { -1.0 }
            }
            Effect::Adding => {
                let effect = |&rule: &u64| {
                    uniform([rule, 1]) * if uniform([rule, 2]) < helpful { help } else { -harm }
                };
                shifted(base, rules.iter().map(effect).sum())
            }
            Effect::Examples => shifted(
                base,
                EXAMPLES_WORTH * *examples as f64 / (*examples as f64 + HALF_EXAMPLES),
            ),
            Effect::MissingRule => {
                let total_harm: f64 = rules.iter().map(|&rule| harm * uniform([rule, 1])).sum();
                shifted(base / (1.0 - MISSING_SHARE), -total_harm)
            }
        }
    }

    /// A skill's true mean score minus the baseline's.
    pub fn gain(&self, skill: &Skill) -> f64 {
        let means = (0..self.tasks()).map(|task| self.mean_score(skill, task));
        mean(means).unwrap_or_default() * (1.0 - self.unsolvable_share(skill)) - self.shape.base
    }

    fn unsolvable_share(&self, skill: &Skill) -> f64 {
        let lacks_rule = self.effect == Effect::MissingRule && !skill.has_missing_rule();
        if lacks_rule { MISSING_SHARE } else { 0.0 }
    }

    /// The rule that an improver writes. `hints` are the rules that rewrites have added to the
    /// improver's own prompt.
    pub(crate) fn next_rule(&self, hints: &[u64], seed: u32) -> u64 {
        let has_insight = hints.iter().any(|&hint| uniform([hint, 4]) < 0.5);
        let drafts =
            (0..if has_insight { self.insight } else { 1 }).map(|n| n << 32 | u64::from(seed));
        let gain = |rule: &u64| self.gain(&Skill { rules: vec![*rule], examples: 0 });
        drafts.max_by(|a, b| gain(a).total_cmp(&gain(b))).unwrap_or(seed.into())
    }

    /// The score of one attempt, or `None` if the evaluator traps. `attempt_seed` distinguishes
    /// attempts on the same instance.
    pub(crate) fn score(
        &self,
        skill: &Skill,
        task: u64,
        instance: u64,
        attempt_seed: u64,
    ) -> Option<f64> {
        let Shape { spread, consistency, criteria, .. } = self.shape;
        if uniform([instance, 6]) < self.unsolvable_share(skill) {
            return Some(0.0);
        }
        let expected = self.mean_score(skill, task);
        let ease = (2.0 * uniform([instance]) - 1.0) * spread * expected.min(1.0 - expected);
        let is_met = |criterion: &u64| {
            let is_consistent = uniform([attempt_seed, *criterion, 1]) < consistency;
            uniform([if is_consistent { instance } else { attempt_seed }, *criterion, 2])
                < expected + ease
        };
        let score = (0..criteria).filter(is_met).count() as f64 / criteria as f64;
        let trap_share = match self.traps {
            Traps::AtRandom(share) => share,
            Traps::OnFailure(share) if !skill.rules.is_empty() && score < expected => share,
            _ => 0.0,
        };
        (uniform([attempt_seed, 0, 3]) >= trap_share).then_some(score)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stated_gain_is_the_mean_score() {
        for shape in TUNED.into_iter().chain(REPORTED) {
            for effect in [
                Effect::None,
                Effect::Opposed,
                Effect::Step(0.2),
                Effect::Adding,
                Effect::Examples,
                Effect::MissingRule,
            ] {
                let (world, rules) =
                    (World::new(shape, effect), Skill { rules: vec![3, 14, 15], examples: 3 });
                let score =
                    |n: u64| world.score(&rules, n % world.tasks(), n, n << 32 | 7).unwrap();
                let measured = mean((0..40_000).map(score)).unwrap() - shape.base;
                assert!((measured - world.gain(&rules)).abs() < 0.01, "{world:?}: {measured}");
            }
        }
    }
}
