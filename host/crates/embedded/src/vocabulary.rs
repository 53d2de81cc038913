//! From chat turns to tokens and back.

use std::{fs, path::Path};

use anyhow::{Context, Error, Result, ensure};
use candle_core::quantized::{
    gguf_file::{Content, Value},
    tokenizer::TokenizerFromGguf,
};
use minijinja::{Environment, ErrorKind, context};
use rase_core::{Message, Request};
use tokenizers::{
    Tokenizer,
    pre_tokenizers::{byte_level::ByteLevel, digits::Digits, sequence::Sequence},
};

const TOKENIZER_JSON: &str = "tokenizer.huggingface.json";
const CHAT_TEMPLATE: &str = "tokenizer.chat_template";
const PRE_TOKENIZER: &str = "tokenizer.ggml.pre";
const BOS_ID: &str = "tokenizer.ggml.bos_token_id";
const EOS_ID: &str = "tokenizer.ggml.eos_token_id";
/// Tokens that end a turn, which a file may not list as its end token.
const TURN_ENDS: [&str; 4] = ["<|im_end|>", "<|eot_id|>", "<|endoftext|>", "<|end_of_text|>"];

/// A model folder's tokenizer and chat template, as GGUF metadata.
pub(crate) fn read_folder(folder: &Path) -> Result<Vec<(String, Value)>> {
    let read = |name: &str| {
        fs::read_to_string(folder.join(name)).with_context(|| format!("it has no {name}"))
    };
    let json = read("tokenizer.json")?;
    let tokenizer = Tokenizer::from_bytes(&json).map_err(Error::msg).context("tokenizer.json")?;
    let config: serde_json::Value = serde_json::from_str(&read("tokenizer_config.json")?)?;
    let listed = &config["chat_template"];
    let template = listed.as_str().or(listed[0]["template"].as_str()).map(str::to_owned);
    let template = read("chat_template.jinja").ok().or(template);
    let template =
        template.context("it has no chat template. Choose the model's Instruct version")?;
    let mut metadata = vec![
        (TOKENIZER_JSON.to_owned(), Value::String(json)),
        (CHAT_TEMPLATE.to_owned(), Value::String(template)),
    ];
    for (key, name) in [(BOS_ID, "bos_token"), (EOS_ID, "eos_token")] {
        let token = config[name].as_str().or(config[name]["content"].as_str());
        let id = token.and_then(|token| tokenizer.token_to_id(token));
        metadata.extend(id.map(|id| (key.to_owned(), Value::U32(id))));
    }
    Ok(metadata)
}

pub(crate) struct Vocabulary {
    tokenizer: Tokenizer,
    templates: Environment<'static>,
    special_tokens: Vec<String>,
    stops: Vec<u32>,
}

impl Vocabulary {
    pub fn from_gguf(content: &mut Content) -> Result<Self> {
        let tokenizer = match text(content, TOKENIZER_JSON) {
            Some(json) => Tokenizer::from_bytes(json).map_err(Error::msg)?,
            None => rebuild_tokenizer(content)?,
        };
        let id = |key: &str| content.metadata.get(key)?.to_u32().ok();
        let mut templates = Environment::new();
        templates.set_trim_blocks(true);
        templates.set_lstrip_blocks(true);
        templates.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        templates.add_function("raise_exception", |message: String| {
            Err::<String, _>(minijinja::Error::new(ErrorKind::InvalidOperation, message))
        });
        for (name, key) in [("bos_token", BOS_ID), ("eos_token", EOS_ID)] {
            let token = id(key).and_then(|id| tokenizer.id_to_token(id));
            templates.add_global(name, token.unwrap_or_default());
        }
        let template = text(content, CHAT_TEMPLATE).context("it has no chat template")?;
        templates.add_template_owned("chat", template).context("its chat template")?;
        let turn_ends = TURN_ENDS.iter().filter_map(|token| tokenizer.token_to_id(token));
        let stops = turn_ends.chain(id(EOS_ID)).collect();
        let added = tokenizer.get_added_tokens_decoder().into_values();
        let special_tokens =
            added.filter(|token| token.special).map(|token| token.content).collect();
        Ok(Self { tokenizer, templates, special_tokens, stops })
    }

    pub fn encode(&self, request: &Request) -> Result<Vec<u32>> {
        let escaped = |turn: &Message| Message {
            role: turn.role,
            content: self.escape_special_tokens(&turn.content),
        };
        let prompt = self.templates.get_template("chat")?.render(context! {
            messages => request.messages.iter().map(escaped).collect::<Vec<_>>(),
            add_generation_prompt => true,
            enable_thinking => request.think,
        })?;
        let tokens = self.tokenizer.encode_fast(prompt, false).map_err(Error::msg)?;
        ensure!(!tokens.is_empty(), "its chat template wrote nothing");
        Ok(tokens.get_ids().to_vec())
    }

    /// The tokens of a reply with this text.
    pub fn encode_text(&self, text: &str) -> Result<Vec<u32>> {
        let tokens = self.tokenizer.encode_fast(self.escape_special_tokens(text), false);
        Ok(tokens.map_err(Error::msg)?.get_ids().to_vec())
    }

    /// Keeps text that spells a control token from being read as one, by inserting an invisible
    /// word joiner after its first character.
    fn escape_special_tokens(&self, content: &str) -> String {
        let mut content = content.to_owned();
        for token in &self.special_tokens {
            if content.contains(token) {
                let (head, tail) = token.split_at(token.ceil_char_boundary(1));
                content = content.replace(token, &format!("{head}\u{2060}{tail}"));
            }
        }
        content
    }

    pub fn decode(&self, tokens: &[u32]) -> Result<String> {
        // Special tokens stay, since `<think>` is one in some vocabularies.
        self.tokenizer.decode(tokens, false).map_err(Error::msg)
    }

    /// The tokens that end a turn.
    pub fn stops(&self) -> &[u32] {
        &self.stops
    }
}

fn text(content: &Content, key: &str) -> Option<String> {
    content.metadata.get(key)?.to_string().ok().cloned()
}

/// Builds a tokenizer from llama.cpp's metadata. Candle has another name for Llama 3's
/// pre-tokenizer, and lacks SmolLM's.
fn rebuild_tokenizer(content: &mut Content) -> Result<Tokenizer> {
    let kind = text(content, "tokenizer.ggml.model").unwrap_or_default();
    ensure!(kind == "gpt2", "its tokenizer is {kind:?}, not byte-level BPE");
    let pre_tokenizer = text(content, PRE_TOKENIZER).unwrap_or_default();
    if pre_tokenizer == "llama-bpe" {
        content.metadata.insert(PRE_TOKENIZER.to_owned(), Value::String("llama3".to_owned()));
    }
    let mut tokenizer = Tokenizer::from_gguf(content)?;
    let bytes = ByteLevel::new(false, true, true);
    match pre_tokenizer.as_str() {
        "llama-bpe" | "llama3" | "smaug-bpe" | "qwen2" => {}
        "smollm" => {
            let steps = Sequence::new(vec![Digits::new(true).into(), bytes.into()]);
            tokenizer.with_pre_tokenizer(Some(steps));
        }
        _ => {
            tokenizer.with_pre_tokenizer(Some(bytes));
        }
    }
    Ok(tokenizer)
}
