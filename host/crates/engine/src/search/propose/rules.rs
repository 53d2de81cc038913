//! The checks that a candidate must pass, whichever strategy or improver proposed it.

use rase_core::{Artifact, Finish, Reply, template::Template};
use rase_record::{Method, Rejection};

use crate::search::{
    artifact::{ArtifactFormat, edits},
    population::{Population, Sizes},
    prompts::MAX_SMALL_EDITS,
};

/// A small edit replaces at most this many bytes.
const MAX_SMALL_SPAN_LEN: usize = 400;

pub(crate) struct Rules {
    pub format: Box<dyn ArtifactFormat>,
    /// The placeholders and fixed passages that every candidate must keep.
    pub template: Template,
    pub sizes: Sizes,
}

pub(crate) struct ParsedReply<'r> {
    pub text: Result<String, Rejection>,
    /// The method that the reply actually used, which may differ from the one asked for.
    pub method: Method,
    /// Each edit that was not made, and why.
    pub dropped: Vec<(&'r str, &'static str)>,
}

impl Rules {
    pub fn read<'r>(&self, reply: &'r Reply, parent: &str, method: Method) -> ParsedReply<'r> {
        let takes_edits = self.format.accepts_edits() || method == Method::Custom;
        let edits = edits::parse(&reply.text);
        if method == Method::Edit || (takes_edits && !edits.is_empty()) {
            return apply_edits(parent, &edits, reply.finish, method == Method::Edit);
        }
        ParsedReply { text: self.format.parse(reply, parent, method), method, dropped: Vec::new() }
    }

    /// The bytes by which `artifact` may still grow.
    pub fn room_in(&self, artifact: &Artifact) -> usize {
        self.format.max_bytes().saturating_sub(self.sizes.bytes(artifact))
    }

    /// Adds `line` to the instructions in `text`, unless they have it already.
    pub fn with_line(&self, text: &str, line: &str) -> String {
        self.format.with_line(text, line, &self.template)
    }

    /// Normalises a candidate, and applies the checks that need no population.
    pub fn admit(&self, mut candidate: Artifact, parent: &Artifact) -> Result<Artifact, Rejection> {
        candidate.text = self.format.normalise(candidate.text, &parent.text)?;
        if candidate.text.trim().is_empty() {
            Err(Rejection::Empty)
        } else if candidate.with_text("") == parent.with_text("")
            && self.format.is_same(&candidate.text, &parent.text)
        {
            Err(Rejection::Unchanged)
        } else if !self.template.keeps_placeholders(&candidate.text) {
            Err(Rejection::LostPlaceholder)
        } else if !self.template.keeps_fixed_passages(&candidate.text) {
            Err(Rejection::ChangedFixedPassage)
        } else if self.sizes.bytes(&candidate) > self.format.max_bytes() {
            Err(Rejection::TooLong)
        } else {
            Ok(candidate)
        }
    }

    pub fn check_candidate(
        &self,
        candidate: Artifact,
        parent: &Artifact,
        population: &Population,
        siblings: &[Artifact],
    ) -> Result<Artifact, Rejection> {
        let candidate = self.admit(candidate, parent)?;
        let is_known = population.has_tried(&candidate) || siblings.contains(&candidate);
        if is_known { Err(Rejection::Duplicate) } else { Ok(candidate) }
    }
}

fn apply_edits<'r>(
    parent: &str,
    edits: &[edits::Edit<'r>],
    finish: Finish,
    must_be_small: bool,
) -> ParsedReply<'r> {
    let (mut text, mut applied, mut dropped) = (parent.to_owned(), 0, Vec::new());
    let mut rejection = match finish {
        Finish::Overflow => Rejection::Overflow,
        Finish::Truncated => Rejection::Truncated,
        _ => Rejection::NoEdit,
    };
    for edit in edits {
        let is_small = edit.old.len().max(edit.new.len() / 2) <= MAX_SMALL_SPAN_LEN;
        match edit.apply(&text) {
            None => {
                rejection = Rejection::SpanNotFound;
                dropped.push((edit.old, "is not in the text exactly once"));
            }
            Some(_) if must_be_small && (!is_small || applied == MAX_SMALL_EDITS) => {
                dropped.push((edit.old, "would change too much"));
            }
            Some(changed) => (text, applied) = (changed, applied + 1),
        }
    }
    ParsedReply {
        text: if applied == 0 { Err(rejection) } else { Ok(text) },
        method: Method::Edit,
        dropped,
    }
}
