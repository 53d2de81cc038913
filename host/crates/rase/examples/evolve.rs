//! Evolves a skill on the starter suite, prints each generation, and stops cleanly on Ctrl-C.
//!
//! ```sh
//! cargo run -p rase --example evolve                 # with a simulated model
//! cargo run -p rase --example evolve -- qwen2.5:7b   # with a model on Ollama
//! ```

use std::{env, sync::Arc};

use rase::{
    CancellationToken, Error, Host, Reporter, RunSpec,
    core::text::printable,
    record::Entry,
    report::{History, narration::narrate},
};

struct Printer;

impl Reporter for Printer {
    fn entry_written(&self, entry: &Entry, history: &History) {
        if let Some(line) = narrate(&entry.event, history) {
            println!("{}", printable(&line));
        }
    }
}

#[tokio::main]
async fn main() -> rase::Result<()> {
    let mut spec = RunSpec::default();
    spec.tasks.suite = Some("starter".into());
    spec.model.model = env::args().nth(1);
    spec.model.dry_run = spec.model.model.is_none();

    let token = CancellationToken::new();
    let host = Host::builder().reporter(Arc::new(Printer)).build()?;
    let host = host.with_cancellation(token.clone());
    tokio::spawn(async move { tokio::signal::ctrl_c().await.map(|()| token.cancel()) });

    match host.run(&spec).await {
        Ok(run) => {
            let label = if run.history.is_simulated() { " (SIMULATED)" } else { "" };
            let outcome = run.outcome().map(|outcome| outcome.to_string()).unwrap_or_default();
            println!("\n{outcome}{label}, in {}", run.folder.display());
            println!("\n{}", printable(&run.best().to_string()));
        }
        Err(Error::Stopped { cause, folder }) => {
            println!("Stopped: {cause}. Host::resume continues {}", folder.display());
        }
        Err(error) => return Err(error),
    }
    Ok(())
}
