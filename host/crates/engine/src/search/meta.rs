//! Meta-evolution: the improver's prompt or source is rewritten, and adopted only if it does
//! better.
//!
//! Old and new each write two candidates from the same parent, evidence and advice. These run on
//! the instances that open the generation's race, so the winner's are not paid for twice.

use rase_core::{
    split::{Case, Training},
    stats::Pair,
};
use rase_record::{Event, MetaTrial, Plan, Stage};

use super::{improver::Improver, propose::Brief, race::race_score};
use crate::{
    calls::ModelClient,
    error::StageError,
    evaluate::Solver,
    plan::cost::{META_CANDIDATES, meta_trial_length},
};

pub(crate) async fn evolve(
    client: &mut ModelClient<'_>,
    solver: &mut Solver,
    improver: &mut Improver,
    brief: &Brief<'_>,
    cases: &[Case<Training>],
    plan: &Plan,
) -> Result<(), StageError> {
    let (reply, rewritten) = improver.rewrite_self(client, brief).await?;
    let mut trial = MetaTrial {
        incumbent: improver.current().version,
        reply,
        challenger: rewritten.clone().ok(),
        rejection: rewritten.clone().err(),
        scores: None,
        adopted: false,
    };
    if let Ok(challenger) = &rewritten {
        let cases = &cases[..meta_trial_length(plan).min(cases.len())];
        let parent = brief.population.leader();
        let parent_score =
            race_score(&solver.attempt(client, parent, cases, Stage::MetaTrial).await?);
        let mut best = [parent_score; 2];
        for (best, version) in best.iter_mut().zip([improver.current().clone(), challenger.clone()])
        {
            for candidate in improver.propose_with(client, version, brief, META_CANDIDATES).await? {
                let trajectories =
                    solver.attempt(client, &candidate, cases, Stage::MetaTrial).await?;
                *best = best.max(race_score(&trajectories));
            }
        }
        trial.scores = Some(Pair { incumbent: Some(best[0]), challenger: Some(best[1]) });
        trial.adopted = best[1] > best[0];
    }
    let adopted = rewritten.ok().filter(|_| trial.adopted);
    client.record(Event::MetaTried { trial })?;
    if let Some(version) = adopted {
        improver.adopt(client, version)?;
    }
    Ok(())
}
