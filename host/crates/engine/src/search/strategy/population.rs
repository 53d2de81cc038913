//! Three different variants in each generation, by mutation and crossover of ranked parents.

use async_trait::async_trait;
use minijinja::context;
use rand::{Rng, seq::IndexedRandom};
use rase_core::{Artifact, program::editable};
use rase_record::{Method, Placing, Rejection, Remark, RemarkKind};

use super::interface::{Results, Strategy, likeness};
use crate::{error::StageError, search::propose::ProposalContext};

/// The number of mutations that the `mutation` prompt offers.
const MUTATIONS: usize = 5;
const NEAR_COPY_SIMILARITY: f32 = 0.95;

pub(crate) struct Breeding;

#[async_trait(?Send)]
impl Strategy for Breeding {
    async fn propose(&mut self, context: &mut ProposalContext<'_, '_>) -> Result<(), StageError> {
        let (members, mut rng) = (context.population().members(), context.rng());
        let ranks = Vec::from_iter(0..members.len());
        let first_mutation = rng.random_range(0..MUTATIONS as u32) as usize;
        // A rank's odds fall as a power law. The leader is always the parent in the first slot.
        let mut draw = |first_rank: usize| {
            let drawn =
                ranks[first_rank..].choose_weighted(&mut rng, |rank| 1.0 / (1 + rank) as f64);
            members[drawn.copied().unwrap_or(0)]
        };
        let mut draft_requests = Vec::new();
        for slot in 0..context.wanted {
            draft_requests.push(if slot == 1 && members.len() > 1 {
                let guidance = context
                    .render("population/crossover", context! { other => editable(&draw(1).text) });
                context.draft_request(members[0], Method::Crossover, guidance)
            } else {
                let mutation = (first_mutation + slot) % MUTATIONS;
                let guidance = context.render("population/mutation", context! { mutation });
                let parent = if slot == 0 { members[0] } else { draw(0) };
                context.draft_request(parent, Method::Rewrite, guidance)
            });
        }
        let is_novel = |new: &Artifact, _: &Artifact, siblings: &[Artifact]| {
            let is_alike = |old: &Artifact| {
                likeness(&editable(&old.text), &editable(&new.text)) > NEAR_COPY_SIMILARITY
            };
            members.iter().copied().chain(siblings).any(is_alike).then_some(Rejection::NearCopy)
        };
        context.write(&draft_requests, &is_novel).await.map(drop)
    }

    fn learn(&mut self, results: &Results) -> Vec<Remark> {
        let Results { population, incumbent, candidates } = *results;
        let mut ranking = population.table.ranking();
        ranking.retain(|index| *index == incumbent || candidates.contains(index));
        let remark = |index: usize| {
            let Placing { artifact, score, instances, .. } = population.table.placing(index);
            let text = format!("{}: {score:.2} on {instances} instances", artifact.short());
            Remark { kind: RemarkKind::Score, text }
        };
        ranking.into_iter().map(remark).collect()
    }
}
