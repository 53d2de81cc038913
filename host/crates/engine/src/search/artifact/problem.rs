//! The program of a single problem, which the improver sees beside others from the archive.

use minijinja::context;
use rase_core::{Artifact, Reply, program::editable, text::clip};
use rase_record::{Method, Rejection};

use super::{Code, code_reply, format::ArtifactFormat};
use crate::search::{
    population::Population,
    prompts::{DraftSize, PromptBuilder, Vocabulary},
    selection::Entry,
    strategy::likeness,
};

const OTHERS_SHOWN: usize = 3;
const ERRORS_SHOWN: usize = 2;
/// A real solver is much longer than the stub that a problem often starts from.
const MIN_REPLY_TOKENS: usize = 800;
/// A program that is more like one already shown than this teaches nothing new.
const MAX_LIKENESS: f32 = 0.8;

pub(crate) struct ProblemProgram(pub Code);

fn statement(population: &Population) -> &str {
    population.trajectories().next().map_or("", |trial| &trial.prompt)
}

fn feedback(entry: &Entry) -> Option<&str> {
    Some(&entry.trajectories.first()?.verdict()?.feedback)
}

/// The best programs that differ from `parent` and from each other, in at most `max_bytes`.
fn different_programs(
    entries: &[&Entry],
    parent: &Artifact,
    mut max_bytes: usize,
) -> Vec<(f64, String)> {
    let valued = entries.iter().filter_map(|entry| Some((entry.value()?, &entry.artifact.text)));
    let mut valued = Vec::from_iter(valued);
    valued.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (own, mut chosen) = (editable(&parent.text), Vec::<(f64, String)>::new());
    for (value, text) in valued {
        let code = editable(text).trim().to_owned();
        let is_different = |other: &String| likeness(other, &code) <= MAX_LIKENESS;
        if chosen.len() < OTHERS_SHOWN
            && code.len() <= max_bytes
            && chosen.iter().map(|(_, code)| code).chain([&own]).all(is_different)
        {
            max_bytes -= code.len();
            chosen.push((value, code));
        }
    }
    chosen
}

impl ArtifactFormat for ProblemProgram {
    fn vocabulary(&self) -> Vocabulary {
        self.0.vocabulary()
    }

    fn parse(&self, reply: &Reply, parent: &str, method: Method) -> Result<String, Rejection> {
        self.0.parse(reply, parent, method)
    }

    fn accepts_edits(&self) -> bool {
        true
    }

    fn normalise(&self, text: String, parent: &str) -> Result<String, Rejection> {
        self.0.normalise(text, parent)
    }

    fn is_same(&self, a: &str, b: &str) -> bool {
        self.0.is_same(a, b)
    }

    fn max_bytes(&self) -> usize {
        self.0.max_bytes()
    }

    fn draft_size(&self, parent: &str, method: Method, base_words: usize) -> DraftSize {
        let size = self.0.draft_size(parent, method, base_words);
        DraftSize { tokens: size.tokens.max(MIN_REPLY_TOKENS), ..size }
    }

    fn evidence(
        &self,
        artifact: &Artifact,
        population: &Population,
        prompts: &PromptBuilder,
    ) -> String {
        let (table, max_bytes) = (&population.table, prompts.evidence_bytes(artifact.text.len()));
        let entries = Vec::from_iter(table.active().iter().map(|&index| &table.entries()[index]));
        let own = table.index_of(artifact).map(|index| &table.entries()[index]);
        let failed = entries.iter().rev().filter(|entry| entry.value().is_none());
        let mut errors = Vec::from_iter(failed.filter_map(|entry| feedback(entry)));
        errors.dedup();
        let errors = errors.iter().take(ERRORS_SHOWN).map(|error| clip(error, max_bytes / 2));
        let others = different_programs(&entries, artifact, max_bytes / 2);
        let others = others.into_iter().map(|(value, code)| context! { value, code });
        let (fixed, instructions) = code_reply::apart(&artifact.text);
        let values = context! {
            statement => statement(population),
            others => Vec::from_iter(others),
            errors => Vec::from_iter(errors),
            value => own.and_then(Entry::value).map(|value| value.to_string()),
            feedback => own.and_then(feedback),
            fixed,
            instructions,
        };
        prompts.render("problem", values)
    }

    fn evidence_without_results(
        &self,
        artifact: &Artifact,
        population: &Population,
        prompts: &PromptBuilder,
    ) -> String {
        let values =
            context! { statement => statement(population), instructions => &artifact.text };
        prompts.render("problem", values)
    }

    fn evidence_without_text(
        &self,
        artifact: &Artifact,
        population: &Population,
        prompts: &PromptBuilder,
    ) -> String {
        let frame = rase_core::program::frame(&artifact.text);
        let instructions = if frame.len() > 1 { frame.join("...\n") } else { String::new() };
        let values = context! { blank => true, statement => statement(population), instructions };
        prompts.render("problem", values)
    }
}
