//! A document: any text, which a frozen judge marks.

use minijinja::{Value, context};
use rase_core::{Artifact, Reply, program::filled_lines};
use rase_record::{Method, Rejection, Setup};

use super::{document_reply, format::ArtifactFormat};
use crate::{
    plan::DocumentRoom,
    search::{
        population::Population,
        prompts::{DraftSize, PromptBuilder, Vocabulary},
    },
};

pub(super) struct Document {
    original: String,
    /// The intent, the facts and the viewpoint, which every request states.
    purpose: Value,
    max_bytes: usize,
}

impl Document {
    pub fn new(Setup { settings, baseline, judge_model, .. }: &Setup) -> Self {
        let (Some(document), Some(judging), Some(judge)) =
            (&settings.document, &settings.judging, judge_model)
        else {
            unreachable!("a run that improves a document records it and its judge")
        };
        let viewpoint = judging.lens.viewpoint.trim();
        Self {
            original: baseline.text.clone(),
            purpose: context! { intent => document.intent, facts => document.facts, viewpoint },
            max_bytes: DocumentRoom::of(&baseline.text, document, judging)
                .max_draft_bytes(judge.context),
        }
    }

    fn show(&self, values: Value, prompts: &PromptBuilder) -> String {
        prompts.render("document", context! { ..values, ..self.purpose.clone() })
    }

    fn show_sources(&self, prompts: &PromptBuilder) -> String {
        self.show(context! { blank => true, text => self.original }, prompts)
    }
}

impl ArtifactFormat for Document {
    fn vocabulary(&self) -> Vocabulary {
        Vocabulary {
            code: false,
            noun: "document",
            calls: 0,
            it: "the document".to_owned(),
            subject: "a document".to_owned(),
        }
    }

    fn parse(&self, reply: &Reply, parent: &str, _: Method) -> Result<String, Rejection> {
        document_reply::read(reply, parent)
    }

    fn is_same(&self, a: &str, b: &str) -> bool {
        filled_lines(a).eq(filled_lines(b))
    }

    fn max_bytes(&self) -> usize {
        self.max_bytes
    }

    fn draft_size(&self, parent: &str, _: Method, base_words: usize) -> DraftSize {
        DraftSize {
            // The house rules penalise a draft that is more than 30% longer.
            words: (self.original.split_whitespace().count() * 13).div_ceil(10),
            tokens: self.original.len().max(parent.len()) / 2 + base_words,
        }
    }

    fn evidence(
        &self,
        artifact: &Artifact,
        population: &Population,
        prompts: &PromptBuilder,
    ) -> String {
        let trials = population.trajectories_of(artifact);
        let feedback =
            trials.iter().find_map(|trial| trial.verdict()).map(|verdict| &verdict.feedback);
        self.show(context! { text => artifact.text, feedback }, prompts)
    }

    fn evidence_without_text(
        &self,
        _: &Artifact,
        _: &Population,
        prompts: &PromptBuilder,
    ) -> String {
        self.show_sources(prompts)
    }

    fn sources(&self, prompts: &PromptBuilder) -> Option<String> {
        Some(self.show_sources(prompts))
    }
}
