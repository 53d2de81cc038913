//! The recursion test of `experiment`, with the product's own runs and statistics.

use rase_core::stats::{Observation, Outcome, OverRuns, fresh_seed};

use crate::{Design, World, many};

/// What one evolved improver gained over the first.
#[derive(Debug, Clone, Copy, Default)]
pub struct Lineage {
    pub seed: u64,
    pub was_rewritten: bool,
    pub observed: Observation,
    pub truth: f64,
}

impl Lineage {
    fn of(design: &Design, world: World, seed: u64, starts: usize) -> Self {
        let improvers = design.run(world, seed).improvers;
        let [first, .., last] = &improvers[..] else { return Self { seed, ..Self::default() } };
        let contest = |start: usize| {
            let [first, last] = [first, last].map(|text| {
                let mut fixed = design.clone();
                (fixed.settings.meta, fixed.settings.improver_text) = (false, Some(text.clone()));
                fixed.run_with_sealed_seed(world, fresh_seed(seed, start), seed)
            });
            let observed = Observation::between(&last.differences, &first.differences);
            (observed, (last.finalists_gain - first.finalists_gain) / starts as f64)
        };
        let (observed, truths): (Vec<_>, Vec<f64>) = (1..=starts).map(contest).unzip();
        let (observed, truth) = (Observation::pooled(&observed), truths.iter().sum());
        Self { seed, was_rewritten: true, observed, truth }
    }
}

/// Simulates `count` lineages, and returns them in the order of their seeds, starting at 0.
pub fn lineages(design: &Design, world: World, count: u64, starts: usize) -> Vec<Lineage> {
    let mut all = many(count, |seed| Lineage::of(design, world, seed, starts));
    all.sort_by_key(|lineage| lineage.seed);
    all
}

/// The share of experiments that claim recursion. Each experiment uses the next `seeds` lineages.
pub fn claimed(lineages: &[Lineage], seeds: usize) -> f64 {
    let claims = lineages.chunks_exact(seeds).filter(|experiment| {
        let estimate = OverRuns::of(
            &Vec::from_iter(experiment.iter().map(|lineage| lineage.observed)),
            1,
            0.0,
        );
        Outcome::of_interval(estimate.and_then(|estimate| estimate.interval), 0, seeds)
            == Outcome::Improved
    });
    claims.count() as f64 / (lineages.len() / seeds) as f64
}
