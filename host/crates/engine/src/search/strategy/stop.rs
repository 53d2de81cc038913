//! The strategy's text evolves too. Every second generation, the version whose generations gained
//! most is applied to itself.

use async_trait::async_trait;
use minijinja::context;
use rase_core::stats::mean;
use rase_record::{ImproverVersion, Method, Remark, RemarkKind};

use super::interface::{Results, Strategy};
use crate::{
    error::StageError,
    search::propose::{ProposalContext, UNGUARDED},
};

const REWRITE_INTERVAL: u32 = 2;
const VERSIONS_SHOWN: usize = 4;

#[derive(Default)]
pub(crate) struct Stop {
    /// The versions of the strategy's text so far. The one in use is last.
    versions: Vec<VersionRecord>,
}

struct VersionRecord {
    version: ImproverVersion,
    /// The leader's gain in each generation that used this version.
    gains: Vec<f64>,
}

impl VersionRecord {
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

    async fn propose(&mut self, context: &mut ProposalContext<'_, '_>) -> Result<(), StageError> {
        let best = self.versions.iter().max_by(|a, b| a.score().total_cmp(&b.score()));
        if let Some(best) = best.filter(|_| context.brief.generation % REWRITE_INTERVAL == 1) {
            let latest = self.versions.iter().rev().take(VERSIONS_SHOWN);
            let history = Vec::from_iter(latest.map(VersionRecord::describe));
            context.revise_text("stop/itself", &best.version, &history).await?;
        }
        if self.versions.last().is_none_or(|last| last.version != *context.version()) {
            self.versions
                .push(VersionRecord { version: context.version().clone(), gains: Vec::new() });
        }
        let leader = context.population().leader();
        let asked = context! { evidence => context.evidence(leader) };
        let mut draft_requests = Vec::new();
        for critique in context.reflect("self-refine/critique", vec![asked; context.wanted]).await?
        {
            let guidance = context.render("self-refine/rewrite", context! { critique });
            context.remark(RemarkKind::Critique, critique)?;
            draft_requests.push(context.draft_request(leader, Method::Rewrite, guidance));
        }
        context.write(&draft_requests, UNGUARDED).await.map(drop)
    }

    fn learn(&mut self, results: &Results) -> Vec<Remark> {
        let scored = self.versions.last_mut().map(|record| {
            record.gains.push(results.acceptance().unwrap_or(0.0));
            Remark { kind: RemarkKind::StrategyText, text: record.describe() }
        });
        Vec::from_iter(scored)
    }
}
