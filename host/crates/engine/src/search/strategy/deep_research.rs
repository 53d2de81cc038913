//! List what the text leaves unanswered, and answer it from the training evidence alone. The host
//! checks each answer against that evidence, and marks the rest.

use std::collections::HashSet;

use async_trait::async_trait;
use minijinja::context;
use rase_core::text::one_line;
use rase_record::{Method, RemarkKind};

use super::interface::Strategy;
use crate::{
    error::StageError,
    search::propose::{ProposalContext, UNGUARDED},
};

/// The maximum number of questions in one generation. Each takes a call.
const MAX_QUESTIONS: usize = 3;
const NEEDS_SOURCE: &str = "[NEEDS SOURCE]";
/// The minimum share of an answer's words that must occur in the material. All its numbers must.
const MIN_SUPPORT: f64 = 0.7;

pub(crate) struct DeepResearch;

#[async_trait(?Send)]
impl Strategy for DeepResearch {
    async fn propose(&mut self, context: &mut ProposalContext<'_, '_>) -> Result<(), StageError> {
        let leader = context.population().leader();
        let evidence = context.evidence(leader);
        let listed =
            context.reflect("deep-research/questions", vec![context! { evidence }]).await?;
        let questions = questions(&listed[0]);
        // A draft and a judge's remarks do not count as sources.
        let evidence = context.format().sources(&context.config.prompts).unwrap_or(evidence);
        let asked = questions.iter().map(|question| context! { evidence, question }).collect();
        let answers = context.reflect("deep-research/answer", asked).await?;
        let mut findings = Vec::new();
        for (question, answer) in questions.iter().zip(answers) {
            let (kind, answer) = match is_supported(&answer, &evidence) {
                true => (RemarkKind::Answered, one_line(&answer)),
                false => (RemarkKind::NeedsSource, NEEDS_SOURCE.to_owned()),
            };
            findings.push(format!("{question} {answer}"));
            context.remark(kind, format!("{question} {answer}"))?;
        }
        let guidance = context.render("deep-research/rewrite", context! { findings });
        let draft_request = |_| context.draft_request(leader, Method::Rewrite, guidance.clone());
        let draft_requests = Vec::from_iter((0..context.wanted).map(draft_request));
        context.write(&draft_requests, UNGUARDED).await.map(drop)
    }
}

fn questions(reply: &str) -> Vec<&str> {
    let mut found: Vec<&str> = Vec::new();
    for sentence in reply.split_inclusive(['?', '\n']).filter(|part| part.ends_with('?')) {
        let question = sentence.trim_start_matches(|c: char| !c.is_alphabetic());
        if !question.is_empty() && !found.contains(&question) && found.len() < MAX_QUESTIONS {
            found.push(question);
        }
    }
    found
}

/// Whether the material supports the answer. This compares words and not meaning, so it catches an
/// invented fact but not a misread one.
fn is_supported(answer: &str, material: &str) -> bool {
    let has_digit = |word: &String| word.contains(|c: char| c.is_ascii_digit());
    let words = |text: &str| -> HashSet<String> {
        let all = text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
        all.filter(|word| word.len() > 3 || has_digit(word)).collect()
    };
    let (answer_words, material_words) = (words(answer), words(material));
    let unknown = Vec::from_iter(answer_words.difference(&material_words));
    !answer_words.is_empty()
        && !answer.to_uppercase().contains(NEEDS_SOURCE.trim_matches(['[', ']']))
        && !unknown.iter().copied().any(has_digit)
        && unknown.len() as f64 <= (1.0 - MIN_SUPPORT) * answer_words.len() as f64
}
