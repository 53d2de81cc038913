use std::collections::HashSet;

use rase_core::{Artifact, Resource};
use rase_record::Event;

use super::support::{FakeModel, client, sampler, select, setup, skill};
use crate::{
    Guests, Recorder,
    error::split_budget_error,
    evaluate::Solver,
    search::race::{Entrant, race},
};

const RUNGS: [usize; 3] = [8, 16, 32];

struct RaceResult {
    ranked: Result<Vec<Entrant>, Resource>,
    events: Vec<Event>,
    calls: usize,
}

impl RaceResult {
    fn winner(&self) -> &Artifact {
        &self.ranked.as_ref().unwrap()[0].artifact
    }

    /// The number of trials of each entrant, best first.
    fn trials(&self) -> Vec<usize> {
        self.ranked.as_ref().unwrap().iter().map(|entrant| entrant.trajectories.len()).collect()
    }
}

async fn run_race(leader: Artifact, candidates: &[Artifact], max_calls: u64) -> RaceResult {
    let (mut setup, model, mut events) = (setup(), FakeModel::new(0), Vec::new());
    setup.settings.budget.calls = max_calls;
    let mut sampler = sampler(&setup).await;
    let cases = sampler.training(RUNGS[2], &HashSet::new()).await.unwrap();
    let mut solver = Solver::new(sampler.all_tasks(), &setup.settings, Guests::default());
    let mut client = client(&setup, &model, Recorder::discarding(&mut events));
    let ranked = race(&mut client, &mut solver, &leader, candidates.to_vec(), &cases, &RUNGS).await;
    RaceResult { ranked: split_budget_error(ranked).unwrap(), events, calls: model.calls().len() }
}

#[tokio::test]
async fn a_clearly_better_candidate_wins_from_any_position() {
    for position in 0..4 {
        let mut candidates = vec![skill(10, 1), skill(20, 2), skill(30, 3)];
        candidates.insert(position, skill(95, 4));
        let result = run_race(skill(30, 0), &candidates, 1000).await;
        assert_eq!(*result.winner(), skill(95, 4));
    }
}

#[tokio::test]
async fn the_worse_half_is_dropped_at_each_rung() {
    let candidates = [skill(0, 1), skill(100, 2), skill(0, 3), skill(100, 4)];
    let result = run_race(skill(50, 0), &candidates, 1000).await;
    assert_eq!(result.trials(), [32, 32, 16, 8, 8]);
    assert_eq!(result.calls, 96);
    let placings = select!(result.events, Event::Raced { placings } => placings)[0];
    let dropped = [placings[3].artifact, placings[4].artifact];
    assert_eq!(dropped, [skill(0, 1).id(), skill(0, 3).id()]);
}

#[tokio::test]
async fn a_candidate_that_trails_the_leader_is_dropped_at_the_second_rung() {
    let result = run_race(skill(100, 0), &[skill(10, 1)], 1000).await;
    assert_eq!(*result.winner(), skill(100, 0));
    assert_eq!(result.trials(), [32, 16]);
}

#[tokio::test]
async fn the_leader_keeps_its_place_on_a_tie() {
    let result = run_race(skill(100, 0), &[skill(100, 1)], 1000).await;
    assert_eq!(*result.winner(), skill(100, 0));
    assert_eq!(result.trials(), [32, 32]);
}

#[tokio::test]
async fn a_spent_budget_ends_the_race_without_a_winner() {
    let result = run_race(skill(20, 0), &[skill(90, 1)], 20).await;
    assert_eq!(result.calls, 20);
    assert_eq!(result.events.last(), Some(&Event::Halted { resource: Resource::Calls }));
    assert_eq!(result.ranked.err(), Some(Resource::Calls));
}
