//! The embedded backend, on tiny models of random weights that the tests write.

use std::{collections::HashMap, fs, path::Path, sync::Arc};

use candle_core::{Device, Tensor};
use rand::Rng;
use rase_core::{Artifact, Call, Digest, Finish, Reply, Request, Role, seeded_rng};
use rase_embedded::{Embedded, Options, Progress};
use rase_model::Backend;
use serde_json::json;
use wiremock::{Mock, MockServer, ResponseTemplate, matchers::path};

const END: &str = "<|im_end|>";

/// Writes a model with two layers, four query heads, two key heads, and a token for each printable
/// character.
fn write_model(folder: &Path, family: &str) {
    let letters = (' '..='~').map(String::from).chain([END.to_owned()]);
    let vocabulary: HashMap<String, usize> = letters.zip(0..).collect();
    let mut shapes = vec![
        ("embed_tokens.weight".to_owned(), vec![96, 32]),
        ("norm.weight".to_owned(), vec![32]),
    ];
    for layer in 0..2 {
        let mut add = |name: &str, shape: &[usize]| {
            shapes.push((format!("layers.{layer}.{name}"), shape.to_vec()))
        };
        for (name, rows) in [("q", 32), ("k", 16), ("v", 16), ("o", 32)] {
            add(&format!("self_attn.{name}_proj.weight"), &[rows, 32]);
            if family == "qwen2" && name != "o" {
                add(&format!("self_attn.{name}_proj.bias"), &[rows]);
            }
        }
        ["gate", "up", "down"]
            .iter()
            .for_each(|name| add(&format!("mlp.{name}_proj.weight"), &[32, 32]));
        ["input", "post_attention"]
            .iter()
            .for_each(|name| add(&format!("{name}_layernorm.weight"), &[32]));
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
    for (name, contents) in [
        (
            "config.json",
            json!({
                "model_type": family, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4,
                "num_key_value_heads": 2, "max_position_embeddings": 700, "rms_norm_eps": 1e-5,
            }),
        ),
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

fn folder_model(family: &str) -> (tempfile::TempDir, Options) {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("model");
    fs::create_dir(&folder).unwrap();
    write_model(&folder, family);
    let options = Options {
        model: folder.to_str().unwrap().to_owned(),
        base_dir: Default::default(),
        context: None,
        cache: root.path().join("cache"),
        hub: String::new(),
        hub_token: None,
        offline: true,
        progress: Arc::new(Silent),
    };
    (root, options)
}

async fn ask(model: &Embedded, skill: &str, prompt: &str) -> Reply {
    let messages = Artifact::new(skill).conversation(None, prompt);
    let request =
        Request { messages, temperature: 0.0, max_reply_tokens: 8, think: false, schema: None };
    model.complete(&Call::new(Role::Solver, request), 1).await.unwrap().reply
}

#[tokio::test]
async fn reusing_a_prefix_never_changes_a_reply() {
    let mut texts = std::collections::HashSet::new();
    for family in ["llama", "qwen2"] {
        let (_root, options) = folder_model(family);
        let warm = Embedded::load(&options).await.unwrap();
        let [a, b] = ["Add them. ", "Be brief now. "].map(|words| words.repeat(30));
        let longer = format!("{a}{}", "Then check. ".repeat(12));
        for (skill, prompt) in [
            (&a, "1+1"),
            (&a, "1+2"),
            (&b, "x"),
            (&longer, "y"),
            (&b, "z"),
            (&a, "1+1"),
            (&longer, "w"),
        ] {
            let reply = ask(&warm, skill, prompt).await;
            assert_eq!(reply, ask(&Embedded::load(&options).await.unwrap(), skill, prompt).await);
            texts.insert(reply.text);
        }
    }
    assert!(texts.len() >= 8, "the replies must depend on the prompt and the family: {texts:?}");
}

#[tokio::test]
async fn a_prompt_is_never_cut_and_never_holds_a_control_token() {
    let (_root, options) = folder_model("llama");
    let model = Embedded::load(&options).await.unwrap();
    assert_eq!(ask(&model, "a", &"b".repeat(700)).await.finish, Finish::Overflow);
    let nearly_full = ask(&model, "a", &"b".repeat(695)).await;
    assert_eq!((nearly_full.finish, nearly_full.cost().tokens()), (Finish::Truncated, 700));
    assert_eq!(ask(&model, "a", END).await.prompt_tokens, 3 + END.len() as u64);
}

async fn hub(folder: &Path, expected_digest: Option<Digest>) -> MockServer {
    let server = MockServer::start().await;
    for file in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let bytes = fs::read(file.path()).unwrap();
        let tag = format!("\"{}\"", expected_digest.unwrap_or(Digest::of_bytes(&bytes)));
        let response =
            ResponseTemplate::new(200).insert_header("x-linked-etag", tag).set_body_bytes(bytes);
        let route = format!("/maker/tiny/resolve/main/{}", file.file_name().display());
        Mock::given(path(route)).respond_with(response).mount(&server).await;
    }
    server
}

#[tokio::test]
async fn a_hub_model_is_downloaded_once_and_then_loads_offline() {
    let (_root, local) = folder_model("qwen2");
    let server = hub(local.model.as_ref(), None).await;
    let online =
        Options { model: "maker/tiny".into(), hub: server.uri(), offline: false, ..local.clone() };
    let downloaded = Embedded::load(&online).await.unwrap();
    let requests = server.received_requests().await.unwrap().len();
    let cached = Embedded::load(&Options { offline: true, ..online }).await.unwrap();
    assert_eq!(server.received_requests().await.unwrap().len(), requests);
    assert_eq!(downloaded.identity(), cached.identity());
    assert_eq!(cached.identity().digest, Embedded::load(&local).await.unwrap().identity().digest);
}

#[tokio::test]
async fn a_download_that_does_not_match_its_hash_is_refused() {
    let (_root, local) = folder_model("llama");
    let server = hub(local.model.as_ref(), Some(Digest::of_bytes("other"))).await;
    let options =
        Options { model: "maker/tiny".into(), hub: server.uri(), offline: false, ..local };
    assert!(Embedded::load(&options).await.err().unwrap().to_string().contains("hash"));
}
