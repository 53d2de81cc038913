//! Successive halving on shared training instances.

use rase_core::{
    Artifact, Trajectory,
    split::{Case, Training},
    stats::mean,
};
use rase_record::{Event, Placing, Stage};

use crate::{calls::ModelClient, error::StageError, evaluate::Solver};

/// An artifact in a race, and the instances that it has run so far.
pub(crate) struct Entrant {
    pub artifact: Artifact,
    pub trajectories: Vec<Trajectory<Training>>,
}

impl Entrant {
    pub fn score(&self) -> f64 {
        race_score(&self.trajectories)
    }
}

/// The mean score. A trial whose evaluator failed counts as 0, so that breaking it never pays.
pub(crate) fn race_score(trajectories: &[Trajectory<Training>]) -> f64 {
    mean(trajectories.iter().map(|trial| trial.score().unwrap_or(0.0))).unwrap_or(0.0)
}

/// The worse half of the candidates is dropped at each rung and, from the second, so is any that
/// trails the leader. The leader runs them all, and keeps its place on a tie.
/// Returns every entrant, best first.
pub(crate) async fn race(
    client: &mut ModelClient<'_>,
    solver: &mut Solver,
    leader: &Artifact,
    candidates: Vec<Artifact>,
    cases: &[Case<Training>],
    rungs: &[usize],
) -> Result<Vec<Entrant>, StageError> {
    let best_first = |a: &Entrant, b: &Entrant| {
        b.trajectories.len().cmp(&a.trajectories.len()).then(b.score().total_cmp(&a.score()))
    };
    let entering = [leader.clone()].into_iter().chain(candidates);
    let mut entrants: Vec<Entrant> =
        entering.map(|artifact| Entrant { artifact, trajectories: Vec::new() }).collect();
    let (mut challengers, mut seen) = (entrants.len() - 1, 0);
    for &rung in rungs {
        let rung_cases = &cases[seen..rung.min(cases.len())];
        let running: Vec<&Artifact> =
            entrants[..=challengers].iter().map(|entrant| &entrant.artifact).collect();
        let results = solver.attempt_each(client, &running, rung_cases, Stage::Race).await?;
        for (entrant, new) in entrants.iter_mut().zip(results) {
            entrant.trajectories.extend(new);
        }
        entrants[1..].sort_by(best_first);
        let min_score = if seen == 0 { 0.0 } else { entrants[0].score() };
        let better_half = entrants[1..=challengers.div_ceil(2)].iter();
        challengers = better_half.filter(|entrant| entrant.score() >= min_score).count();
        seen += rung_cases.len();
    }
    entrants.sort_by(best_first);
    let placing = |Entrant { artifact, trajectories }: &Entrant| Placing {
        artifact: artifact.id(),
        instances: trajectories.len(),
        score: race_score(trajectories),
    };
    client.record(Event::Raced { placings: entrants.iter().map(placing).collect() })?;
    Ok(entrants)
}
