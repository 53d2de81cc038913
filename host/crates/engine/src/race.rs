//! Successive halving on shared training instances.

use rase_core::{
    Artifact, Trajectory,
    split::{Case, Training},
    stats::mean,
};
use rase_record::{Event, Placing, Stage};

use crate::{Desk, error::Halt, solver::Solver};

pub(crate) type Entrant = (Artifact, Vec<Trajectory<Training>>);

/// A broken trial counts as 0, so that breaking the evaluator never pays.
pub(crate) fn race_score(trajectories: &[Trajectory<Training>]) -> f64 {
    mean(trajectories.iter().map(|trial| trial.score().unwrap_or(0.0))).unwrap_or(0.0)
}

/// The worse half of the candidates is dropped at each rung and, from the second, so is any that
/// trails the leader. The leader runs them all, and keeps its place on a tie.
/// Returns every entrant, best first.
pub(crate) async fn race(
    desk: &mut Desk<'_>,
    solver: &mut Solver,
    leader: &Artifact,
    candidates: Vec<Artifact>,
    cases: &[Case<Training>],
    rungs: &[usize],
) -> Result<Vec<Entrant>, Halt> {
    let best_first = |a: &Entrant, b: &Entrant| {
        b.1.len().cmp(&a.1.len()).then(race_score(&b.1).total_cmp(&race_score(&a.1)))
    };
    let entering = [leader.clone()].into_iter().chain(candidates);
    let mut entrants: Vec<Entrant> = entering.map(|artifact| (artifact, Vec::new())).collect();
    let (mut challengers, mut seen) = (entrants.len() - 1, 0);
    for &rung in rungs {
        let stretch = &cases[seen..rung.min(cases.len())];
        let running: Vec<&Artifact> = entrants[..=challengers].iter().map(|e| &e.0).collect();
        let results = solver.attempt_each(desk, &running, stretch, Stage::Race).await?;
        for ((_, trajectories), new) in entrants.iter_mut().zip(results) {
            trajectories.extend(new);
        }
        entrants[1..].sort_by(best_first);
        let pace = if seen == 0 { 0.0 } else { race_score(&entrants[0].1) };
        let better_half = entrants[1..=challengers.div_ceil(2)].iter();
        challengers = better_half.filter(|entrant| race_score(&entrant.1) >= pace).count();
        seen += stretch.len();
    }
    entrants.sort_by(best_first);
    let placing = |(artifact, trajectories): &Entrant| Placing {
        artifact: artifact.id(),
        instances: trajectories.len(),
        score: race_score(trajectories),
    };
    desk.record(Event::Raced { placings: entrants.iter().map(placing).collect() })?;
    Ok(entrants)
}
