//! Tiny models of random weights.

use std::{collections::HashMap, fs, path::Path, sync::Arc};

use candle_core::{Device, Tensor};
use rand::Rng;
use rase_core::{Artifact, Call, Reply, Request, Role, seeded_rng};
use rase_embedded::{Embedded, HubSettings, Options, Progress};
use rase_model::{Backend, Delivery};
use serde_json::json;

pub const END: &str = "<|im_end|>";

/// Writes a model with four layers, four query heads, two key heads, and a token for each printable
/// character. Rows of 32 are quantised, and rows of another `width` stay exact.
fn write_model(folder: &Path, family: &str, width: usize) {
    let letters = (' '..='~').map(String::from).chain([END.to_owned()]);
    let vocabulary: HashMap<String, usize> = letters.zip(0..).collect();
    let mut shapes = vec![
        ("embed_tokens.weight".to_owned(), vec![96, width]),
        ("norm.weight".to_owned(), vec![width]),
    ];
    for layer in 0..4 {
        let mut add = |name: &str, shape: &[usize]| {
            shapes.push((format!("layers.{layer}.{name}"), shape.to_vec()))
        };
        for (name, rows) in [("q", width), ("k", width / 2), ("v", width / 2), ("o", width)] {
            add(&format!("self_attn.{name}_proj.weight"), &[rows, width]);
            if family == "qwen2" && name != "o" {
                add(&format!("self_attn.{name}_proj.bias"), &[rows]);
            }
            if family == "qwen3" && ["q", "k"].contains(&name) {
                add(&format!("self_attn.{name}_norm.weight"), &[width / 4]);
            }
        }
        ["gate", "up", "down"]
            .iter()
            .for_each(|name| add(&format!("mlp.{name}_proj.weight"), &[width, width]));
        ["input", "post_attention"]
            .iter()
            .for_each(|name| add(&format!("{name}_layernorm.weight"), &[width]));
    }
    let tensor = |(name, shape): (String, Vec<usize>)| {
        let mut rng = seeded_rng(&name);
        let values: Vec<f32> =
            (0..shape.iter().product()).map(|_: usize| rng.random_range(-1.0..1.0)).collect();
        (format!("model.{name}"), Tensor::from_vec(values, shape, &Device::Cpu).unwrap())
    };
    let tensors: HashMap<String, Tensor> = shapes.into_iter().map(tensor).collect();
    candle_core::safetensors::save(&tensors, folder.join("model.safetensors")).unwrap();
    let end = json!({"id": 95, "content": END, "special": true, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false});
    let template = "{% for m in messages %}{{ m.content.strip() }}{{ eos_token }}{% endfor %}";
    let mut config = json!({
        "model_type": family, "hidden_size": width, "intermediate_size": width, "head_dim": width / 4,
        "num_hidden_layers": 4, "num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": 96,
        "max_position_embeddings": 700, "rms_norm_eps": 1e-5, "rope_theta": 5000.0,
        "tie_word_embeddings": true, "pad_token_id": null, "bos_token_id": null, "eos_token_id": 95,
    });
    if family == "granite" {
        for (name, factor) in [("embedding", 3.0), ("attention", 0.2), ("residual", 0.5)] {
            config[format!("{name}_multiplier")] = factor.into();
        }
        config["logits_scaling"] = 2.0.into();
    }
    for (name, contents) in [
        ("config.json", config),
        (
            "tokenizer.json",
            json!({
                "added_tokens": [end], "decoder": {"type": "Fuse"},
                "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
            }),
        ),
        ("tokenizer_config.json", json!({"chat_template": template, "eos_token": END})),
    ] {
        fs::write(folder.join(name), contents.to_string()).unwrap();
    }
}

struct Silent;

impl Progress for Silent {
    fn begin(&self, _: &str, _: u64) {}
    fn advance(&self, _: u64) {}
    fn end(&self) {}
}

pub fn folder_model(family: &str) -> (tempfile::TempDir, Options) {
    folder_model_of_width(family, 32)
}

pub fn folder_model_of_width(family: &str, width: usize) -> (tempfile::TempDir, Options) {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("model");
    fs::create_dir(&folder).unwrap();
    write_model(&folder, family, width);
    let options = Options {
        model: folder.to_str().unwrap().to_owned(),
        base_dir: Default::default(),
        context: None,
        cache: root.path().join("cache"),
        hub: HubSettings { offline: true, ..HubSettings::default() },
        progress: Arc::new(Silent),
    };
    (root, options)
}

pub async fn ask(model: &Embedded, skill: &str, prompt: &str) -> Reply {
    let request = Request::plain(Artifact::new(skill).conversation(None, prompt), 8);
    deliver(model, request, 1).await.reply
}

pub async fn deliver(model: &Embedded, request: Request, seed: u32) -> Delivery {
    model.complete(&Call::new(Role::Solver, request), seed).await.unwrap()
}
