//! A search in the style of GEPA (arXiv:2507.19457), as the baseline to beat.
//!
//! Parents are drawn by their wins on single validation instances. A child must beat its parent on
//! three training instances, and is then scored on the whole validation set. The best mean wins.

use rand::{Rng, seq::IndexedRandom};
use rase_core::{Digest, seeded_rng};

use crate::World;

/// The number of training instances on which a child must beat its parent.
const MINIBATCH_SIZE: u64 = 3;

struct Candidate {
    rules: Vec<u64>,
    scores: Vec<f64>,
}

impl Candidate {
    fn total(&self) -> f64 {
        self.scores.iter().sum()
    }
}

/// Runs the search. Returns the true gain of its result, and whether it claimed a gain.
pub fn search(world: World, seed: u64, task_calls: u64, validation_size: u64) -> (f64, bool) {
    let mut rng = seeded_rng(&("gepa", seed));
    let scores = |rules: &[u64], instances: &[u64]| -> Vec<f64> {
        let skill = Digest::of(&rules).as_u64();
        let score = |&n: &u64| world.score(rules, n % world.tasks(), n, skill ^ n).unwrap_or(0.0);
        instances.iter().map(score).collect()
    };
    let validation: Vec<u64> = (0..validation_size).map(|_| rng.random()).collect();
    let mut pool = vec![Candidate { rules: Vec::new(), scores: scores(&[], &validation) }];
    let (mut spent, mut parent_indices) = (validation_size, vec![0]);
    while spent + 2 * MINIBATCH_SIZE + validation_size <= task_calls {
        let parent = &pool[*parent_indices.choose(&mut rng).unwrap_or(&0)];
        let batch: Vec<u64> = (0..MINIBATCH_SIZE).map(|_| rng.random()).collect();
        let to_beat: f64 = scores(&parent.rules, &batch).iter().sum();
        spent += MINIBATCH_SIZE;
        if to_beat == MINIBATCH_SIZE as f64 {
            continue;
        }
        let rules = [&parent.rules[..], &[rng.random()]].concat();
        spent += MINIBATCH_SIZE;
        if scores(&rules, &batch).iter().sum::<f64>() > to_beat {
            pool.push(Candidate { scores: scores(&rules, &validation), rules });
            spent += validation_size;
            parent_indices = winners(&pool);
        }
    }
    // On a tie, the earliest candidate wins.
    let best = pool.iter().rev().max_by(|a, b| a.total().total_cmp(&b.total()));
    best.map_or((0.0, false), |best| (world.gain(&best.rules), !best.rules.is_empty()))
}

/// The indices from which parents are drawn. A candidate appears once for each instance on which no
/// other is better. Candidates whose wins are all shared are removed, the weakest first.
fn winners(pool: &[Candidate]) -> Vec<usize> {
    let front = |instance: usize| {
        let best = pool.iter().map(|c| c.scores[instance]).fold(f64::MIN, f64::max);
        (0..pool.len()).filter(|&c| pool[c].scores[instance] == best).collect::<Vec<_>>()
    };
    let mut fronts: Vec<Vec<usize>> = (0..pool[0].scores.len()).map(front).collect();
    let mut weakest_first: Vec<usize> = (0..pool.len()).collect();
    weakest_first.sort_by(|&a, &b| pool[a].total().total_cmp(&pool[b].total()));
    for candidate in weakest_first {
        if fronts.iter().all(|front| front[..] != [candidate]) {
            fronts.iter_mut().for_each(|front| front.retain(|&other| other != candidate));
        }
    }
    fronts.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parents_are_weighted_by_wins_and_the_dominated_are_left_out() {
        let candidate = |scores: [f64; 4]| Candidate { rules: Vec::new(), scores: scores.into() };
        let pool =
            [[1.0, 0.0, 0.0, 0.0], [1.0, 1.0, 1.0, 0.0], [0.0, 0.0, 0.0, 1.0]].map(candidate);
        assert_eq!(winners(&pool), [1, 1, 1, 2]);
    }
}
