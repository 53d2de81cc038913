//! The embedded model beside Ollama, on the same weights and the same cores.
//!
//! `GGUF` names a model file, `OLLAMA_HOST` a server, and `OLLAMA_MODEL` that file's name there.

use std::{
    env,
    sync::Arc,
    time::{Duration, Instant},
};

use rase_core::{Call, Message, Reply, Request, Role};
use rase_embedded::{Embedded, HubSettings, Options, Progress};
use rase_model::{
    Backend,
    server::{self, ollama::Ollama},
};

const ROUNDS: usize = 5;
const PROMPT_SENTENCES: usize = 24;
const REPLY_TOKENS: u32 = 48;

struct Silent;

impl Progress for Silent {
    fn begin(&self, _: &str, _: u64) {}
    fn advance(&self, _: u64) {}
    fn end(&self) {}
}

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("set {name}"))
}

async fn timed(model: &dyn Backend, system: &str, reply_tokens: u32) -> (Reply, Duration) {
    let messages = vec![Message::system(system), Message::user("Write a long story.")];
    let call = Call::new(Role::Solver, Request::plain(messages, reply_tokens));
    let started = Instant::now();
    (model.complete(&call, 0).await.unwrap().reply, started.elapsed())
}

/// The tokens a second at which `model` reads a new prompt, and then writes after it.
async fn speeds(model: &dyn Backend, round: usize) -> [f64; 2] {
    let sentences = (0..PROMPT_SENTENCES).map(|n| format!("{round}: the river passes stone {n}. "));
    let system = String::from_iter(sentences);
    let (read, reading) = timed(model, &system, 1).await;
    let (written, writing) = timed(model, &system, REPLY_TOKENS).await;
    [
        read.prompt_tokens as f64 / reading.as_secs_f64(),
        written.reply_tokens as f64 / writing.as_secs_f64(),
    ]
}

pub async fn compare() {
    let options = Options {
        model: setting("GGUF"),
        base_dir: Default::default(),
        context: Some(2048),
        cache: Default::default(),
        hub: HubSettings::default(),
        progress: Arc::new(Silent),
    };
    let served = server::Options {
        endpoint: Some(setting("OLLAMA_HOST")),
        model: Some(setting("OLLAMA_MODEL")),
        context: options.context,
        ..server::Options::default()
    };
    let (ours, theirs) =
        (Embedded::load(&options).await.unwrap(), Ollama::connect(&served).await.unwrap());
    let models: [&dyn Backend; 2] = [&ours, &theirs];
    let mut rounds = [Vec::new(), Vec::new()];
    for model in models {
        timed(model, "Load.", 1).await;
    }
    // The two take turns, so that a change in the machine's speed favours neither.
    for round in 0..ROUNDS {
        for (model, rounds) in models.iter().zip(&mut rounds) {
            rounds.push(speeds(*model, round).await);
        }
    }
    for (index, what) in ["Reading", "Writing"].into_iter().enumerate() {
        let [ours, theirs] = rounds.clone().map(|mut rounds| {
            rounds.sort_by(|a, b| a[index].total_cmp(&b[index]));
            rounds[ROUNDS / 2][index]
        });
        println!("{what}: {ours:.1} tokens a second, against Ollama's {theirs:.1} (target: level)");
    }
}
