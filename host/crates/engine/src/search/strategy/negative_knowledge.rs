//! Every attempt that fails becomes a typed record. The writer reads the latest, and the host refuses
//! a repeat of any.

use async_trait::async_trait;
use minijinja::context;
use rase_core::{
    Artifact,
    text::{clip, one_line},
};
use rase_record::{Method, Rejection, Remark, RemarkKind};
use serde::Serialize;

use super::interface::{Attempt, Results, Strategy, likeness};
use crate::{
    error::StageError,
    search::{notebook::change, propose::ProposalContext},
};

const RECORDS_SHOWN: usize = 6;
const RECORDS_KEPT: usize = 500;
const SAME_ROUTE_SIMILARITY: f32 = 0.9;
const MAX_FIELD_LEN: usize = 200;

#[derive(Default)]
pub(crate) struct NegativeKnowledge {
    records: Vec<Record>,
    /// The candidates that failed in the last generation, and have not been diagnosed yet.
    failed: Vec<(Artifact, Record)>,
}

/// A failed attempt. The host writes `route` and `observation`. A curator, which did not make the
/// attempt, writes `cause` and `alternative`.
#[derive(Default, Serialize)]
struct Record {
    route: String,
    observation: String,
    cause: String,
    alternative: String,
}

impl Record {
    fn line(&self) -> String {
        let [route, observation, cause, alternative] =
            [&self.route, &self.observation, &self.cause, &self.alternative]
                .map(|field| clip(&one_line(field), MAX_FIELD_LEN));
        format!(
            "Route: {route} | Observation: {observation} | Cause: {cause} | Alternative: {alternative}"
        )
    }
}

#[async_trait(?Send)]
impl Strategy for NegativeKnowledge {
    async fn propose(&mut self, context: &mut ProposalContext<'_, '_>) -> Result<(), StageError> {
        let ask = |(tried, record): &(Artifact, Record)| context! { evidence => context.evidence(tried), record };
        let asked = self.failed.iter().map(ask).collect();
        let diagnoses = context.reflect("negative-knowledge/curate", asked).await?;
        for ((_, record), diagnosis) in self.failed.drain(..).zip(diagnoses) {
            let (cause, alternative) = read_diagnosis(&diagnosis);
            let record = Record { cause, alternative, ..record };
            context.remark(RemarkKind::FailedAttempt, record.line())?;
            self.records.push(record);
        }
        self.records.drain(..self.records.len().saturating_sub(RECORDS_KEPT));
        let records =
            Vec::from_iter(self.records.iter().rev().take(RECORDS_SHOWN).map(Record::line));
        let guidance = context.render("negative-knowledge/rewrite", context! { records });
        let leader = context.population().leader();
        let draft_request = |_| context.draft_request(leader, Method::Rewrite, guidance.clone());
        let draft_requests = Vec::from_iter((0..context.wanted).map(draft_request));
        let is_new_route = |new: &Artifact, parent: &Artifact, _: &[Artifact]| {
            let route = change(parent, new);
            let is_repeat = self
                .records
                .iter()
                .any(|old| likeness(&old.route, &route) >= SAME_ROUTE_SIMILARITY);
            is_repeat.then_some(Rejection::RepeatedFailure)
        };
        context.write(&draft_requests, &is_new_route).await.map(drop)
    }

    fn learn(&mut self, results: &Results) -> Vec<Remark> {
        let record = |Attempt { candidate, gain, instances }: Attempt| {
            let observation = format!("the score changed by {gain:+.2} on {instances} instances");
            let route = change(results.population.artifact(results.incumbent), candidate);
            (candidate.clone(), Record { route, observation, ..Record::default() })
        };
        self.failed =
            results.attempts().into_iter().filter(|tried| tried.gain <= 0.0).map(record).collect();
        Vec::new()
    }
}

fn read_diagnosis(reply: &str) -> (String, String) {
    let at = reply.to_ascii_lowercase().find("alternative:").unwrap_or(reply.len());
    let field = |text: &str, label: &str| {
        let text = text.trim_matches(['*', '-', ' ', '\n']);
        let is_labelled =
            text.get(..label.len()).is_some_and(|head| head.eq_ignore_ascii_case(label));
        let text = text[if is_labelled { label.len() } else { 0 }..].trim_start_matches(['*', ' ']);
        if text.is_empty() { "not given".to_owned() } else { text.to_owned() }
    };
    (field(&reply[..at], "cause:"), field(&reply[at..], "alternative:"))
}
