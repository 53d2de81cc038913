//! Limits each next token, so that a reply matches its request's schema.

mod choices;
mod json;

use anyhow::Result;
use llguidance::Matcher;
use rase_core::Request;

use self::choices::Choices;
pub(crate) use self::json::JsonGrammars;
use crate::vocabulary::Vocabulary;

pub(crate) enum Constraint {
    /// The reply is one of a few strings, without quotes.
    Choices(Choices),
    Json(Box<Matcher>),
}

impl Constraint {
    /// Returns `None` if the request has no schema, or if the model is to think before it answers.
    pub fn of(
        request: &Request,
        vocabulary: &Vocabulary,
        grammars: &mut JsonGrammars,
    ) -> Result<Option<Self>> {
        let Some(schema) = request.schema.as_ref().filter(|_| !request.think) else {
            return Ok(None);
        };
        Ok(match Choices::of(schema, vocabulary)? {
            Some(choices) => Some(Self::Choices(choices)),
            None => grammars.matcher(schema, vocabulary)?.map(|matcher| Self::Json(matcher.into())),
        })
    }

    /// The tokens that may follow `written`. Call it once before each token, in order.
    pub fn next_tokens(&mut self, written: &[u32], stops: &[u32]) -> Result<Vec<u32>> {
        match self {
            Self::Choices(choices) => Ok(choices.next_tokens(written, stops)),
            Self::Json(matcher) => {
                written.last().into_iter().try_for_each(|&last| matcher.consume_token(last))?;
                Ok(matcher.compute_mask_or_eos()?.to_list())
            }
        }
    }
}
