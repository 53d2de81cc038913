//! From chat turns to tokens and back.

use std::{fs, path::Path};

use anyhow::{Context, Error, Result, ensure};
use candle_core::quantized::{
    gguf_file::{Content, Value},
    tokenizer::TokenizerFromGguf,
};
use rase_core::{Message, Request};
use tokenizers::{
    DecoderWrapper, Tokenizer,
    pre_tokenizers::{byte_level::ByteLevel, digits::Digits, sequence::Sequence},
};

use crate::template::ChatTemplate;

const TOKENIZER_JSON: &str = "tokenizer.huggingface.json";
const CHAT_TEMPLATE: &str = "tokenizer.chat_template";
const PRE_TOKENIZER: &str = "tokenizer.ggml.pre";
const BOS_ID: &str = "tokenizer.ggml.bos_token_id";
const EOS_ID: &str = "tokenizer.ggml.eos_token_id";
/// The tokens besides the usual ones that `generation_config.json` says end a reply.
const MORE_STOPS: &str = "rase.stop_token_ids";
/// Tokens that end a turn, which a file may not list as its end token.
const TURN_ENDS: [&str; 5] =
    ["<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|endoftext|>", "<|end_of_text|>"];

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
    let generation = read("generation_config.json").unwrap_or_default();
    let listed =
        serde_json::from_str::<serde_json::Value>(&generation).unwrap_or_default()["eos_token_id"]
            .take();
    let ids = listed.as_array().map_or(std::slice::from_ref(&listed), Vec::as_slice);
    let is_new = |id: &u32| {
        let is_eos = metadata
            .iter()
            .any(|(key, value)| key == EOS_ID && value.to_u32().is_ok_and(|eos| eos == *id));
        !is_eos && tokenizer.id_to_token(*id).is_some_and(|token| !TURN_ENDS.contains(&&*token))
    };
    let more = Vec::from_iter(
        ids.iter().filter_map(|id| u32::try_from(id.as_u64()?).ok()).filter(is_new).map(Value::U32),
    );
    // A model's identity is the hash of its file, so a key that adds nothing is left out.
    metadata.extend((!more.is_empty()).then(|| (MORE_STOPS.to_owned(), Value::Array(more))));
    Ok(metadata)
}

pub(crate) struct Vocabulary {
    tokenizer: Tokenizer,
    template: ChatTemplate,
    pub has_system_role: bool,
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
        let [bos, eos] = [BOS_ID, EOS_ID].map(|key| tokenizer.id_to_token(id(key)?));
        let source = text(content, CHAT_TEMPLATE).context("it has no chat template")?;
        let template =
            ChatTemplate::new(&source, bos.unwrap_or_default(), eos.unwrap_or_default())?;
        let turn_ends = TURN_ENDS.iter().filter_map(|token| tokenizer.token_to_id(token));
        let more = content.metadata.get(MORE_STOPS).and_then(|ids| ids.to_vec().ok());
        let more = more.into_iter().flatten().filter_map(|id| id.to_u32().ok());
        let mut stops = Vec::from_iter(turn_ends.chain(id(EOS_ID)).chain(more));
        stops.retain(|&id| tokenizer.id_to_token(id).is_some());
        let added = tokenizer.get_added_tokens_decoder().into_values();
        let special_tokens =
            added.filter(|token| token.special).map(|token| token.content).collect();
        Ok(Self {
            has_system_role: template.has_system_role(),
            tokenizer,
            template,
            special_tokens,
            stops,
        })
    }

    pub fn encode(&self, request: &Request) -> Result<Vec<u32>> {
        let escaped =
            |turn: &Message| Message::new(turn.role, self.escape_special_tokens(&turn.content));
        let mut messages = Vec::from_iter(request.messages.iter().map(escaped));
        if !self.has_system_role {
            messages = Message::with_system_in_first_turn(&messages);
        }
        let prompt = self.template.render(&messages, request.think)?;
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

    /// The bytes that each token writes. Control tokens write none.
    pub fn token_bytes(&self) -> Vec<Vec<u8>> {
        let controls = self.tokenizer.get_added_tokens_decoder();
        let is_byte_level =
            matches!(self.tokenizer.get_decoder(), Some(DecoderWrapper::ByteLevel(_)));
        // A byte-level vocabulary spells each unprintable byte, in order, with a letter from U+0100.
        let unprintable = Vec::from_iter((0..=32).chain(127..=160).chain([173]));
        let byte = |letter: char| {
            u8::try_from(letter).ok().or_else(|| unprintable.get(letter as usize - 0x100).copied())
        };
        let bytes = |id: u32| {
            let token = self.tokenizer.id_to_token(id).filter(|_| !controls.contains_key(&id))?;
            let hex = token.strip_prefix("<0x").and_then(|rest| rest.strip_suffix('>'));
            match hex {
                _ if is_byte_level => token.chars().map(byte).collect(),
                Some(hex) => Some(vec![u8::from_str_radix(hex, 16).ok()?]),
                None => Some(token.replace('▁', " ").into_bytes()),
            }
        };
        let count = self.tokenizer.get_vocab(true).into_values().max().map_or(0, |last| last + 1);
        (0..count).map(|id| bytes(id).unwrap_or_default()).collect()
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
    if ["llama-bpe", "smaug-bpe"].contains(&&*pre_tokenizer) {
        content.metadata.insert(PRE_TOKENIZER.to_owned(), Value::String("llama3".to_owned()));
    }
    let mut tokenizer = Tokenizer::from_gguf(content)?;
    let bytes = ByteLevel::new(false, true, true);
    match pre_tokenizer.as_str() {
        "llama-bpe" | "llama3" | "smaug-bpe" | "qwen2" => {}
        "smollm" | "refact" | "starcoder" => {
            let steps = Sequence::new(vec![Digits::new(true).into(), bytes.into()]);
            tokenizer.with_pre_tokenizer(Some(steps));
        }
        _ => {
            tokenizer.with_pre_tokenizer(Some(bytes));
        }
    }
    Ok(tokenizer)
}
