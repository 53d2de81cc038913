//! The artifacts that the search keeps, and all that it has learnt on training instances.

use std::collections::{HashMap, HashSet};

use rase_core::{Artifact, Digest, Trajectory, split::Training, stats::mean};

use super::race::Entrant;

/// A member that trails the leader by more than this, on the instances they share, is not a parent.
const PARENT_MARGIN: f64 = 0.1;
const REMEMBERED_TRAJECTORIES: usize = 1500;

pub(crate) struct Population {
    /// The kept artifacts, best first. There is always at least one.
    members: Vec<Artifact>,
    /// The ids of all artifacts that were ever raced.
    known: HashSet<Digest>,
    /// The trajectories of the latest race and a bounded number of earlier ones, oldest first.
    trajectories: Vec<Trajectory<Training>>,
}

impl Population {
    pub fn of(baseline: &Artifact) -> Self {
        let known = HashSet::from([baseline.id()]);
        Self { members: vec![baseline.clone()], known, trajectories: Vec::new() }
    }

    pub fn leader(&self) -> &Artifact {
        &self.members[0]
    }

    pub fn members(&self) -> &[Artifact] {
        &self.members
    }

    pub fn has_tried(&self, artifact: &Artifact) -> bool {
        self.known.contains(&artifact.id())
    }

    pub fn trajectories(&self) -> &[Trajectory<Training>] {
        &self.trajectories
    }

    /// The artifact's trajectories, newest first.
    pub fn trajectories_of(&self, artifact: &Artifact) -> Vec<&Trajectory<Training>> {
        let id = artifact.id();
        self.trajectories.iter().rev().filter(|trajectory| trajectory.artifact == id).collect()
    }

    /// Takes a race's entrants, best first, and keeps the first `size`.
    pub fn replace(&mut self, ranked: Vec<Entrant>, size: usize) {
        self.members.clear();
        self.trajectories.drain(..self.trajectories.len().saturating_sub(REMEMBERED_TRAJECTORIES));
        for Entrant { artifact, trajectories } in ranked {
            self.known.insert(artifact.id());
            self.trajectories.extend(trajectories);
            self.members.push(artifact);
        }
        self.members.truncate(size);
    }

    /// The mean of `a`'s score minus `b`'s, on the instances that both have run.
    pub fn lead(&self, a: &Artifact, b: &Artifact) -> Option<f64> {
        let (of_a, of_b) = (self.trajectories_of(a), self.trajectories_of(b));
        let scores: HashMap<&str, Option<f64>> =
            of_b.iter().map(|trial| (trial.prompt.as_str(), trial.score())).collect();
        mean(of_a.iter().filter_map(|trial| Some(trial.score()? - (*scores.get(&*trial.prompt)?)?)))
    }

    /// The members that are close enough to the leader to be parents, the leader first.
    pub fn parents(&self) -> Vec<&Artifact> {
        let is_close = |member: &&Artifact| {
            self.lead(self.leader(), member).is_none_or(|lead| lead <= PARENT_MARGIN)
        };
        self.members.iter().filter(is_close).collect()
    }

    /// The prompts of the members' worked examples, which a race must not ask.
    pub fn example_prompts(&self) -> HashSet<&str> {
        let examples = self.members.iter().flat_map(|member| &member.examples);
        examples.map(|example| example.prompt.as_str()).collect()
    }
}
