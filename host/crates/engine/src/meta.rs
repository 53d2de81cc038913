//! Meta-evolution: the improver's prompt, or its source, is rewritten, and must then earn its place.
//!
//! Old and new each write two candidates from the same parent, evidence and advice. These run on
//! the instances that open the generation's race, so the winner's are not paid for twice.

use rase_core::{
    split::{Case, Training},
    stats::Pair,
};
use rase_record::{Event, MetaTrial, Plan, Proposing, Settings, Stage};

use crate::{
    Desk,
    error::Halt,
    improve::{self, Brief, Improver},
    race::race_score,
    solver::Solver,
};

pub(crate) const EVERY: u32 = 3;
const CANDIDATES_EACH: usize = 2;

/// A named strategy keeps to its own mechanism, and a component cannot be rewritten.
pub(crate) fn takes_trials(proposing: &Proposing) -> bool {
    matches!(proposing, Proposing::Debate | Proposing::Script { .. })
}

pub(crate) fn is_due(settings: &Settings, generation: u32) -> bool {
    settings.meta && takes_trials(&settings.machinery.proposing) && generation.is_multiple_of(EVERY)
}

/// The trial is as long as the race's second rung.
fn trial_length(plan: &Plan) -> usize {
    plan.rungs.iter().take(2).copied().max().unwrap_or(0)
}

pub(crate) fn most_calls(plan: &Plan) -> u64 {
    let writing = plan.rates.generation.max(1) + 2 * improve::writing_calls(plan, CANDIDATES_EACH);
    writing + plan.calls_for(2 * CANDIDATES_EACH * trial_length(plan))
}

pub(crate) async fn evolve(
    desk: &mut Desk<'_>,
    solver: &mut Solver,
    improver: &mut Improver,
    brief: &Brief<'_>,
    cases: &[Case<Training>],
    plan: &Plan,
) -> Result<(), Halt> {
    let (reply, rewritten) = improver.rewrite_self(desk, brief).await?;
    let mut trial = MetaTrial {
        incumbent: improver.current().version,
        reply,
        challenger: rewritten.clone().ok(),
        rejection: rewritten.clone().err(),
        scores: None,
        adopted: false,
    };
    if let Ok(challenger) = &rewritten {
        let cases = &cases[..trial_length(plan).min(cases.len())];
        let parent = brief.population.leader();
        let floor = race_score(&solver.attempt(desk, parent, cases, Stage::MetaTrial).await?);
        let mut best = [floor; 2];
        for (best, version) in best.iter_mut().zip([improver.current().clone(), challenger.clone()])
        {
            for candidate in improver.audition(desk, version, brief, CANDIDATES_EACH).await? {
                let trajectories =
                    solver.attempt(desk, &candidate, cases, Stage::MetaTrial).await?;
                *best = best.max(race_score(&trajectories));
            }
        }
        trial.scores = Some(Pair { incumbent: Some(best[0]), challenger: Some(best[1]) });
        trial.adopted = best[1] > best[0];
    }
    let adopted = rewritten.ok().filter(|_| trial.adopted);
    desk.record(Event::MetaTried { trial })?;
    if let Some(version) = adopted {
        improver.adopt(desk, version)?;
    }
    Ok(())
}
