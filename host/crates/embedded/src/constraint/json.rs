//! Turns a JSON Schema into a matcher of tokens.

use std::sync::Arc;

use anyhow::Result;
use llguidance::{
    Matcher, ParserFactory,
    api::TopLevelGrammar,
    toktrie::{ApproximateTokEnv, TokEnv, TokRxInfo, TokTrie},
};
use serde_json::{Value, json};

use crate::vocabulary::Vocabulary;

/// An index of the vocabulary, which is built for the first schema.
#[derive(Default)]
pub(crate) struct JsonGrammars(Option<ParserFactory>);

impl JsonGrammars {
    /// Returns `None` for a schema that cannot be enforced.
    pub fn matcher(&mut self, schema: &Value, vocabulary: &Vocabulary) -> Result<Option<Matcher>> {
        let (Some(mut schema), false) =
            (schema.as_object().cloned(), vocabulary.stops().is_empty())
        else {
            return Ok(None);
        };
        // A small model that may write any white space can go on writing it for ever.
        let spacing =
            json!({"whitespace_flexible": false, "item_separator": ", ", "key_separator": ": "});
        schema.insert("x-guidance".to_owned(), spacing);
        let factory = match &mut self.0 {
            Some(factory) => factory,
            empty => empty.insert(new_factory(vocabulary)?),
        };
        let parser = factory.create_parser(TopLevelGrammar::from_json_schema(schema.into()));
        Ok(parser.is_ok().then(|| Matcher::new(parser)))
    }
}

fn new_factory(vocabulary: &Vocabulary) -> Result<ParserFactory> {
    let (words, stops) = (vocabulary.token_bytes(), vocabulary.stops());
    let trie = TokTrie::from(&TokRxInfo::new(words.len() as u32, stops[0]), &words);
    let tokens: TokEnv = Arc::new(ApproximateTokEnv::new(trie.with_eos_tokens(stops)));
    let mut factory = ParserFactory::new_simple(&tokens)?;
    factory.quiet();
    Ok(factory)
}
