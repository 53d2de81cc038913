//! GEPA: a parent is drawn in proportion to the instances on which it is best, and the model
//! reflects on its traces. After a candidate wins a race, the strategy's text is revised.

use std::collections::BTreeSet;

use async_trait::async_trait;
use minijinja::context;
use rand::seq::IndexedRandom;
use rase_core::{Artifact, text::clip};
use rase_record::{Method, Remark, RemarkKind};

use super::interface::{Race, Strategy};
use crate::{
    error::StageError,
    search::{
        propose::{ProposalContext, UNGUARDED},
        race::Entrant,
    },
};

#[derive(Default)]
pub(crate) struct Gepa {
    /// The Pareto front of the last race, each artifact with the number of instances where it is
    /// best.
    front: Vec<(Artifact, usize)>,
    /// This generation's candidates, each with its reflection.
    drafts: Vec<(Artifact, String)>,
    /// The gain and the reflection of the draft that won the last race, if one did.
    lesson: Option<String>,
}

#[async_trait(?Send)]
impl Strategy for Gepa {
    fn revises_itself(&self) -> bool {
        true
    }

    async fn propose(&mut self, context: &mut ProposalContext<'_, '_>) -> Result<(), StageError> {
        if let Some(lesson) = self.lesson.take() {
            let current = context.version().clone();
            context.revise_text("meta", &current, &[lesson]).await?;
        }
        let (mut rng, mut parents) = (context.rng(), Vec::new());
        for _ in 0..context.wanted {
            let drawn = self.front.choose_weighted(&mut rng, |(_, wins)| *wins as u32).ok();
            if let Some((parent, wins)) = drawn {
                let id = parent.id().short();
                context.remark(RemarkKind::Parent, format!("{id}, best on {wins} instances"))?;
            }
            parents.push(drawn.map_or(context.population().leader(), |(parent, _)| parent));
        }
        let asked = parents.iter().map(|parent| context! { evidence => context.evidence(parent) });
        let reflections = context.reflect("gepa/reflection", asked.collect()).await?;
        let mut draft_requests = Vec::new();
        for (parent, reflection) in parents.into_iter().zip(&reflections) {
            context.remark(RemarkKind::Critique, reflection)?;
            let guidance = context.render("gepa/rewrite", context! { reflection });
            draft_requests.push(context.draft_request(parent, Method::Rewrite, guidance));
        }
        let written = context.write(&draft_requests, UNGUARDED).await?.into_iter().zip(reflections);
        self.drafts =
            written.filter_map(|(draft, reflection)| Some((draft?, reflection))).collect();
        Ok(())
    }

    fn learn(&mut self, race: &Race) -> Vec<Remark> {
        let wins = front(&Vec::from_iter(race.ranked.iter().map(scores)));
        let entrants = race.ranked.iter().map(|entrant| entrant.artifact.clone());
        self.front = entrants.zip(wins).filter(|(_, wins)| *wins > 0).collect();
        let accepted = self.drafts.drain(..).find(|(draft, _)| *draft == race.ranked[0].artifact);
        self.lesson = accepted.zip(race.acceptance()).map(|((_, reflection), gain)| {
            format!("Changed the score by {gain:+.2}: {}", clip(&reflection, 300))
        });
        Vec::new()
    }
}

/// An entrant's score on each instance. A document has only one, so its marks stand in for
/// instances.
fn scores(Entrant { trajectories: trials, .. }: &Entrant) -> Vec<f64> {
    match &trials[..] {
        [only] if let Some(assessment) = &only.assessment => {
            let counted = f64::from(assessment.bars().is_empty());
            assessment.marks.iter().map(|mark| counted * mark.score).collect()
        }
        _ => trials.iter().map(|trial| trial.score().unwrap_or(0.0)).collect(),
    }
}

/// For each entrant, best first, counts the instances on which it has the top score, above 0. Going
/// from worst to best, an entrant gets 0 if the remaining ones share all of those instances.
fn front(scores: &[Vec<f64>]) -> Vec<usize> {
    let best_at =
        |at: usize| scores.iter().filter_map(|row| row.get(at).copied()).fold(0.0, f64::max);
    let wins = |row: &Vec<f64>| {
        (0..row.len()).filter(|&at| row[at] > 0.0 && row[at] == best_at(at)).collect()
    };
    let mut wins: Vec<BTreeSet<usize>> = scores.iter().map(wins).collect();
    for entrant in (0..wins.len()).rev() {
        let won = std::mem::take(&mut wins[entrant]);
        if !won.iter().all(|at| wins.iter().any(|others| others.contains(at))) {
            wins[entrant] = won;
        }
    }
    wins.iter().map(BTreeSet::len).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_specialist_stays_on_the_front_and_a_follower_does_not() {
        let scores = [vec![1.0, 1.0, 0.0, 1.0, 0.0], vec![1.0, 1.0, 0.0, 0.5], vec![0.0, 0.0, 0.3]];
        assert_eq!(front(&scores), [3, 0, 1]);
        assert_eq!(front(&[vec![1.0], vec![1.0]]), [1, 0]);
    }
}
