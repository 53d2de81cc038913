//! The strategy's text evolves too. Every second generation, the version whose generations gained
//! most is applied to itself.

use async_trait::async_trait;
use minijinja::context;
use rase_core::stats::mean;
use rase_record::{ImproverVersion, Method, Remark, RemarkKind};

use super::{Race, Strategy};
use crate::{
    error::Halt,
    improve::studio::{Studio, UNGUARDED},
};

const PERIOD: u32 = 2;
const VERSIONS_SHOWN: usize = 4;

#[derive(Default)]
pub(super) struct Stop {
    /// The one in use is last.
    versions: Vec<Tenure>,
}

struct Tenure {
    version: ImproverVersion,
    /// The leader's, in each generation that used it.
    gains: Vec<f64>,
}

impl Tenure {
    fn score(&self) -> f64 {
        mean(self.gains.iter().copied()).unwrap_or(0.0)
    }

    fn describe(&self) -> String {
        let (version, score, count) = (self.version.version, self.score(), self.gains.len());
        format!("Version {version} gained {score:+.2} a generation, over {count}.")
    }
}

#[async_trait(?Send)]
impl Strategy for Stop {
    fn revises_itself(&self) -> bool {
        true
    }

    async fn propose(&mut self, studio: &mut Studio<'_, '_>) -> Result<(), Halt> {
        let best = self.versions.iter().max_by(|a, b| a.score().total_cmp(&b.score()));
        if let Some(best) = best.filter(|_| studio.brief.generation % PERIOD == 1) {
            let latest = self.versions.iter().rev().take(VERSIONS_SHOWN);
            let history = Vec::from_iter(latest.map(Tenure::describe));
            studio.revise_text("stop/itself", &best.version, &history).await?;
        }
        if self.versions.last().is_none_or(|last| last.version != *studio.version()) {
            self.versions.push(Tenure { version: studio.version().clone(), gains: Vec::new() });
        }
        let leader = studio.population().leader();
        let asked = context! { evidence => studio.evidence(leader) };
        let mut commissions = Vec::new();
        for critique in studio.reflect("self-refine/critique", vec![asked; studio.wanted]).await? {
            let guidance = studio.render("self-refine/rewrite", context! { critique });
            studio.remark(RemarkKind::Critique, critique)?;
            commissions.push(studio.commission(leader, Method::Rewrite, guidance));
        }
        studio.write(&commissions, UNGUARDED).await.map(drop)
    }

    fn learn(&mut self, race: &Race) -> Vec<Remark> {
        let scored = self.versions.last_mut().map(|tenure| {
            tenure.gains.push(race.acceptance().unwrap_or(0.0));
            Remark { kind: RemarkKind::StrategyText, text: tenure.describe() }
        });
        Vec::from_iter(scored)
    }
}
