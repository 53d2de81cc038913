//! A parent is drawn by the instances on which it is best, and reflects on its own traces. After an
//! acceptance, the strategy's text is revised.

use std::collections::BTreeSet;

use async_trait::async_trait;
use minijinja::context;
use rand::seq::IndexedRandom;
use rase_core::{Artifact, text::clip};
use rase_record::{Method, Remark, RemarkKind};

use super::{Race, Strategy};
use crate::{
    error::Halt,
    improve::studio::{Studio, UNGUARDED},
    race::Entrant,
};

#[derive(Default)]
pub(super) struct Gepa {
    /// Of the last race, each with the number of instances on which it is best.
    front: Vec<(Artifact, usize)>,
    /// This generation's candidates, each with its reflection.
    drafts: Vec<(Artifact, String)>,
    /// What the last race accepted, if anything.
    lesson: Option<String>,
}

#[async_trait(?Send)]
impl Strategy for Gepa {
    fn revises_itself(&self) -> bool {
        true
    }

    async fn propose(&mut self, studio: &mut Studio<'_, '_>) -> Result<(), Halt> {
        if let Some(lesson) = self.lesson.take() {
            let current = studio.version().clone();
            studio.revise_text("meta", &current, &[lesson]).await?;
        }
        let (mut rng, mut parents) = (studio.rng(), Vec::new());
        for _ in 0..studio.wanted {
            let drawn = self.front.choose_weighted(&mut rng, |(_, wins)| *wins as u32).ok();
            if let Some((parent, wins)) = drawn {
                let id = parent.id().short();
                studio.remark(RemarkKind::Parent, format!("{id}, best on {wins} instances"))?;
            }
            parents.push(drawn.map_or(studio.population().leader(), |(parent, _)| parent));
        }
        let asked = parents.iter().map(|parent| context! { evidence => studio.evidence(parent) });
        let reflections = studio.reflect("gepa/reflection", asked.collect()).await?;
        let mut commissions = Vec::new();
        for (parent, reflection) in parents.into_iter().zip(&reflections) {
            studio.remark(RemarkKind::Critique, reflection)?;
            let guidance = studio.render("gepa/rewrite", context! { reflection });
            commissions.push(studio.commission(parent, Method::Rewrite, guidance));
        }
        let written = studio.write(&commissions, UNGUARDED).await?.into_iter().zip(reflections);
        self.drafts =
            written.filter_map(|(draft, reflection)| Some((draft?, reflection))).collect();
        Ok(())
    }

    fn learn(&mut self, race: &Race) -> Vec<Remark> {
        let wins = front(&Vec::from_iter(race.ranked.iter().map(scores)));
        let entrants = race.ranked.iter().map(|entrant| entrant.0.clone());
        self.front = entrants.zip(wins).filter(|(_, wins)| *wins > 0).collect();
        let accepted = self.drafts.drain(..).find(|(draft, _)| *draft == race.ranked[0].0);
        self.lesson = accepted.zip(race.acceptance()).map(|((_, reflection), gain)| {
            format!("Changed the score by {gain:+.2}: {}", clip(&reflection, 300))
        });
        Vec::new()
    }
}

/// A document has one instance, so its marks stand in for instances.
fn scores((_, trials): &Entrant) -> Vec<f64> {
    match &trials[..] {
        [only] if let Some(assessment) = &only.assessment => {
            let counted = f64::from(assessment.bars().is_empty());
            assessment.marks.iter().map(|mark| counted * mark.score).collect()
        }
        _ => trials.iter().map(|trial| trial.score().unwrap_or(0.0)).collect(),
    }
}

/// For each entrant, best first, the instances on which none beat it. One whose every such instance
/// is shared with those that remain has none, the worst going first.
fn front(scores: &[Vec<f64>]) -> Vec<usize> {
    let best_at =
        |at: usize| scores.iter().filter_map(|row| row.get(at).copied()).fold(0.0, f64::max);
    let wins = |row: &Vec<f64>| {
        (0..row.len()).filter(|&at| row[at] > 0.0 && row[at] == best_at(at)).collect()
    };
    let mut wins: Vec<BTreeSet<usize>> = scores.iter().map(wins).collect();
    for entrant in (0..wins.len()).rev() {
        let own = std::mem::take(&mut wins[entrant]);
        if !own.iter().all(|at| wins.iter().any(|others| others.contains(at))) {
            wins[entrant] = own;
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
