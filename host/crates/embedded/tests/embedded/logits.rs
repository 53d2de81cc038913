//! The decoder's logits, against those of `transformers`.

use std::{env, process::Command};

use rase_core::{Message, Request};
use rase_embedded::{HubSettings, Options, next_logits};
use serde_json::json;

use crate::support::folder_model_of_width;

const EXACT_WIDTH: usize = 24;
const TOLERANCE: f32 = 2e-4;
/// The first logits that `reference.py` prints for each family's tiny model.
const EXPECTED: [(&str, [f32; 3]); 5] = [
    ("llama", [0.0451, 0.9138, -0.9429]),
    ("qwen2", [1.8216, 0.3469, 1.2860]),
    ("qwen3", [-0.9757, 0.2353, 1.8079]),
    ("smollm3", [1.6487, 1.7222, -2.1335]),
    ("granite", [1.3201, 1.9988, 0.0003]),
];

fn request() -> Request {
    let messages = vec![
        Message::system("Name the capital, in one word."),
        Message::user("France?"),
        Message::assistant("Paris"),
        Message::user("Peru, as of 2020?"),
    ];
    Request::plain(messages, 1)
}

/// The tokens and the logits that `transformers` gives.
fn reference(model: &str) -> (Vec<u32>, Vec<f32>) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/embedded/reference.py");
    let messages = json!(request().messages).to_string();
    let output = Command::new("python3").args([script, model, &messages]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn largest_difference(ours: &[f32], theirs: &[f32]) -> f32 {
    ours.iter().zip(theirs).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}

#[tokio::test]
async fn each_family_gives_its_recorded_logits() {
    for (family, expected) in EXPECTED {
        let (_root, options) = folder_model_of_width(family, EXACT_WIDTH);
        let (_, logits) = next_logits(&options, &request()).await.unwrap();
        assert!(largest_difference(&logits, &expected) < TOLERANCE, "{family}: {:?}", &logits[..3]);
    }
}

#[tokio::test]
#[ignore = "needs PyTorch and transformers: just test-logits"]
async fn each_family_matches_transformers() {
    for (family, _) in EXPECTED {
        let (_root, options) = folder_model_of_width(family, EXACT_WIDTH);
        let (theirs, ours) =
            (reference(&options.model), next_logits(&options, &request()).await.unwrap());
        let difference = largest_difference(&ours.1, &theirs.1);
        println!("{family}: {:?}, differing by at most {difference}", &theirs.1[..3]);
        assert_eq!(ours.0, theirs.0, "{family}");
        assert!(difference < TOLERANCE, "{family}");
    }
}

fn log_softmax(logits: &[f32]) -> Vec<f32> {
    let largest = logits.iter().copied().fold(f32::MIN, f32::max);
    let total = logits.iter().map(|logit| (logit - largest).exp()).sum::<f32>().ln() + largest;
    logits.iter().map(|logit| logit - total).collect()
}

/// The weights are quantised here and not there, so the two can only be close.
#[tokio::test]
#[ignore = "needs PyTorch, transformers, a 6 GB download and 16 GB of memory: just test-logits"]
async fn smollm3_is_close_to_transformers_on_its_real_weights() {
    const MODEL: &str = "HuggingFaceTB/SmolLM3-3B";
    let (tokens, theirs) = reference(MODEL);
    let (_root, tiny) = folder_model_of_width("llama", EXACT_WIDTH);
    let hub =
        HubSettings { offline: true, ..HubSettings::from_variables(|name| env::var(name).ok()) };
    let ours =
        next_logits(&Options { model: MODEL.into(), hub, ..tiny }, &request()).await.unwrap();
    assert_eq!(ours.0, tokens);

    let (ours, theirs) = (log_softmax(&ours.1), log_softmax(&theirs));
    let mut ranked = Vec::from_iter(0..theirs.len());
    ranked.sort_by(|&a, &b| theirs[b].total_cmp(&theirs[a]));
    let divergence: f32 = theirs.iter().zip(&ours).map(|(p, q)| p.exp() * (p - q)).sum();
    let error =
        ranked[..100].iter().map(|&token| (ours[token] - theirs[token]).abs()).sum::<f32>() / 100.0;
    println!(
        "KL divergence {divergence}; mean error {error} over the likeliest 100 log probabilities"
    );
    assert!(ours.iter().all(|other| *other <= ours[ranked[0]]));
    assert!(divergence < 0.1);
}
