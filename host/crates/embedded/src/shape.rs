//! A decoder's dimensions, as a model folder and a GGUF file state them.

use std::{fs, path::Path};

use anyhow::{Context, Result, bail, ensure};
use candle_core::quantized::gguf_file::{Content, Value};
use serde::Deserialize;

/// The metadata key that marks a file converted by this crate. Such files keep the hub's order of
/// rotary channels, while llama.cpp interleaves them for all but Qwen.
const ROTARY_HALVES: &str = "rase.rope.halves";
const ARCHITECTURES: [&str; 5] = ["llama", "qwen2", "qwen3", "smollm3", "granite"];
/// SmolLM3 leaves the positions out of every layer whose number is a multiple of this.
const UNROTATED_STEP: usize = 4;
/// The keys of [`Scales`] in a GGUF file, in the order of its fields.
const SCALE_KEYS: [&str; 4] =
    ["embedding_scale", "attention.scale", "residual_scale", "logit_scale"];

#[derive(Debug, Clone)]
pub(crate) struct Shape {
    pub architecture: String,
    pub layers: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_size: usize,
    pub trained_context: usize,
    pub norm_epsilon: f32,
    pub rotary_base: f32,
    pub rotary_interleaved: bool,
    pub scales: Scales,
}

/// Granite's constant factors. The other architectures have none.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
pub(crate) struct Scales {
    pub embedding_multiplier: Option<f32>,
    /// It replaces the inverse square root of a head's size.
    pub attention_multiplier: Option<f32>,
    pub residual_multiplier: Option<f32>,
    /// The logits are divided by it.
    pub logits_scaling: Option<f32>,
}

#[derive(Deserialize)]
struct Config {
    hidden_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    max_position_embeddings: usize,
    rms_norm_eps: f32,
    rope_theta: Option<f32>,
    rope_scaling: Option<serde_json::Value>,
    /// Newer files have this in place of the last two.
    rope_parameters: Option<serde_json::Value>,
    /// For each layer, 1 if it uses positions.
    #[serde(default)]
    no_rope_layers: Vec<u8>,
    #[serde(default)]
    use_sliding_window: bool,
    #[serde(flatten)]
    scales: Scales,
}

fn check_architecture(name: &str) -> Result<()> {
    ensure!(ARCHITECTURES.contains(&name), "its architecture is {name:?}");
    Ok(())
}

impl Shape {
    /// Reads a folder's `config.json`. Also returns the divisor of each rotary frequency, if the
    /// model scales them.
    pub fn read_config(folder: &Path) -> Result<(Self, Option<Vec<f32>>)> {
        let bytes = fs::read(folder.join("config.json")).context("it has no config.json")?;
        let json: serde_json::Value = serde_json::from_slice(&bytes).context("config.json")?;
        let architecture = json["model_type"].as_str().unwrap_or_default().to_owned();
        check_architecture(&architecture)?;
        let config: Config = serde_json::from_value(json).context("config.json")?;
        let scaling = config.rope_parameters.or(config.rope_scaling).unwrap_or_default();
        let number = |name: &str| scaling[name].as_f64().map(|value| value as f32);
        let heads = config.num_attention_heads.max(1);
        let shape = Self {
            architecture,
            layers: config.num_hidden_layers,
            heads,
            kv_heads: config.num_key_value_heads.unwrap_or(heads),
            head_size: config.head_dim.unwrap_or(config.hidden_size / heads),
            trained_context: config.max_position_embeddings,
            norm_epsilon: config.rms_norm_eps,
            rotary_base: config.rope_theta.or(number("rope_theta")).unwrap_or(10_000.0),
            rotary_interleaved: false,
            scales: config.scales,
        };
        ensure!(!config.use_sliding_window, "it uses a sliding window");
        let mut listed = config.no_rope_layers.iter().enumerate();
        let is_usual = listed.all(|(layer, &uses)| shape.uses_positions(layer) == (uses == 1));
        ensure!(is_usual, "its layers without positions are not every fourth");
        let divisors = match scaling["rope_type"].as_str().or(scaling["type"].as_str()) {
            None | Some("default") => None,
            Some("llama3") => {
                let need = |name| number(name).with_context(|| format!("config.json lacks {name}"));
                let (low, high) = (need("low_freq_factor")?, need("high_freq_factor")?);
                let (factor, span) = (need("factor")?, need("original_max_position_embeddings")?);
                let divisor = |frequency: f32| {
                    let turns = span * frequency / std::f32::consts::TAU;
                    let kept = ((turns - low) / (high - low)).clamp(0.0, 1.0);
                    1.0 / (kept + (1.0 - kept) / factor)
                };
                Some(shape.rotary_frequencies().map(divisor).collect())
            }
            Some(other) => bail!("it uses {other:?} position scaling"),
        };
        Ok((shape, divisors))
    }

    pub fn uses_positions(&self, layer: usize) -> bool {
        self.architecture != "smollm3" || !(layer + 1).is_multiple_of(UNROTATED_STEP)
    }

    pub fn rotary_frequencies(&self) -> impl Iterator<Item = f32> {
        let exponent = |pair: usize| -2.0 * pair as f32 / self.head_size as f32;
        (0..self.head_size / 2).map(move |pair| self.rotary_base.powf(exponent(pair)))
    }

    pub fn from_gguf(content: &Content) -> Result<Self> {
        let named = content.metadata.get("general.architecture").context("no architecture")?;
        let architecture = named.to_string()?.clone();
        check_architecture(&architecture)?;
        let find = |key: &str| content.metadata.get(&format!("{architecture}.{key}"));
        let need = |key: &str| find(key).with_context(|| format!("it lacks {key}"));
        let count = |key: &str| anyhow::Ok(need(key)?.to_u64()? as usize);
        if let Some(scaling) = find("rope.scaling.type").map(Value::to_string).transpose()? {
            ensure!(scaling == "none", "it uses {scaling:?} position scaling");
        }
        let heads = count("attention.head_count")?;
        let kv_heads = count("attention.head_count_kv").unwrap_or(heads);
        ensure!(kv_heads > 0 && heads > 0 && heads % kv_heads == 0, "its heads do not divide");
        let [embedding_multiplier, attention_multiplier, residual_multiplier, logits_scaling] =
            SCALE_KEYS.map(|key| find(key)?.to_f32().ok());
        Ok(Self {
            scales: Scales {
                embedding_multiplier,
                attention_multiplier,
                residual_multiplier,
                logits_scaling,
            },
            layers: count("block_count")?,
            heads,
            kv_heads,
            head_size: count("attention.key_length")
                .or_else(|_| anyhow::Ok(count("embedding_length")? / heads))?,
            trained_context: count("context_length")?,
            norm_epsilon: need("attention.layer_norm_rms_epsilon")?.to_f32()?,
            rotary_base: find("rope.freq_base").map_or(Ok(10_000.0), Value::to_f32)?,
            rotary_interleaved: !architecture.starts_with("qwen")
                && !content.metadata.contains_key(ROTARY_HALVES),
            architecture,
        })
    }

    pub fn to_gguf(&self) -> Vec<(String, Value)> {
        let count = |value: usize| Value::U32(value as u32);
        let entries = [
            ("block_count", count(self.layers)),
            ("attention.head_count", count(self.heads)),
            ("attention.head_count_kv", count(self.kv_heads)),
            ("attention.key_length", count(self.head_size)),
            ("context_length", count(self.trained_context)),
            ("attention.layer_norm_rms_epsilon", Value::F32(self.norm_epsilon)),
            ("rope.freq_base", Value::F32(self.rotary_base)),
        ];
        let Scales {
            embedding_multiplier,
            attention_multiplier,
            residual_multiplier,
            logits_scaling,
        } = self.scales;
        let scales =
            [embedding_multiplier, attention_multiplier, residual_multiplier, logits_scaling];
        let scales = SCALE_KEYS
            .into_iter()
            .zip(scales)
            .filter_map(|(key, scale)| Some((key, Value::F32(scale?))));
        let named = |(key, value)| (format!("{}.{key}", self.architecture), value);
        let mut metadata = Vec::from_iter(entries.into_iter().chain(scales).map(named));
        metadata
            .push(("general.architecture".to_owned(), Value::String(self.architecture.clone())));
        metadata.push((ROTARY_HALVES.to_owned(), Value::Bool(true)));
        metadata
    }
}
