//! GEPA: a parent is drawn in proportion to the instances on which it is best, and the model
//! reflects on its traces. After a candidate becomes the leader, the strategy's text is revised.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use minijinja::context;
use rand::seq::IndexedRandom;
use rase_core::{Artifact, text::clip};
use rase_record::{Method, Remark, RemarkKind};

use super::interface::{Results, Strategy};
use crate::{
    error::StageError,
    search::{
        propose::{ProposalContext, UNGUARDED},
        selection::Entry,
    },
};

#[derive(Default)]
pub(crate) struct Gepa {
    /// The Pareto front, each artifact with the number of instances where it is
    /// best.
    front: Vec<(Artifact, usize)>,
    /// This generation's candidates, each with its reflection.
    drafts: Vec<(Artifact, String)>,
    /// The gain and the reflection of the draft that became the leader, if one did.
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

    fn learn(&mut self, results: &Results) -> Vec<Remark> {
        let (population, table) = (results.population, &results.population.table);
        let entries = Vec::from_iter(table.ranking().into_iter().map(|i| &table.entries()[i]));
        // A candidate would be the best on any instance that it alone has run.
        let compared = scores(&table.entries()[population.leader_index()]);
        let mut rows = Vec::from_iter(entries.iter().copied().map(scores));
        rows.iter_mut().for_each(|row| row.retain(|instance, _| compared.contains_key(instance)));
        let wins = front(&rows);
        let on_front = entries.into_iter().zip(wins).filter(|(_, wins)| *wins > 0);
        self.front = on_front.map(|(entry, wins)| (entry.artifact.clone(), wins)).collect();
        let accepted = self.drafts.drain(..).find(|(draft, _)| draft == population.leader());
        self.lesson = accepted.zip(results.acceptance()).map(|((_, reflection), gain)| {
            format!("Changed the score by {gain:+.2}: {}", clip(&reflection, 300))
        });
        Vec::new()
    }
}

/// A candidate's score on each instance that it ran. A document has only one, so its marks stand in
/// for instances.
fn scores(entry: &Entry) -> BTreeMap<usize, f64> {
    match &entry.trajectories[..] {
        [only] if let Some(assessment) = &only.assessment => {
            let counted = f64::from(assessment.bars().is_empty());
            assessment.marks.iter().map(|mark| counted * mark.score).enumerate().collect()
        }
        _ => entry.scores.clone(),
    }
}

/// For each candidate, best first, counts the instances on which it has the top score, above 0. Going
/// from worst to best, a candidate gets 0 if the remaining ones share all of those instances.
fn front(scores: &[BTreeMap<usize, f64>]) -> Vec<usize> {
    let best_at =
        |at: &usize| scores.iter().filter_map(|row| row.get(at).copied()).fold(0.0, f64::max);
    let wins = |row: &BTreeMap<usize, f64>| {
        row.keys().copied().filter(|at| row[at] > 0.0 && row[at] == best_at(at)).collect()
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
        assert_eq!(front(&scores.map(|row| row.into_iter().enumerate().collect())), [3, 0, 1]);
        assert_eq!(front(&[[(0, 1.0)].into(), [(0, 1.0)].into()]), [1, 0]);
    }
}
