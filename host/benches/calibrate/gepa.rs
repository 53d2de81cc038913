//! The binary's defaults against the `gepa` package. Both call the same simulated model over HTTP.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use rase_calibration::{Design, Skill, World, compared_worlds, instance, many};
use rase_core::{Artifact, Digest, stats::mean};
use rase_record::GateRule;

use crate::{
    binary::{BASELINE, folder_with, messages_of, reply, run, succeed},
    heading, row,
    server::{Act, Server},
};

const PACKAGE: &str = "gepa==0.1.4";
const SEEDS: u64 = 24;
const ROWS: u64 = 1000;
/// GEPA's figure is the best of these, chosen in hindsight.
const VALIDATION_ROWS: [u64; 3] = [15, 30, 60];

fn serve(world: World) -> Server {
    Server::start(move |_, request| Act::Say(reply(world, &messages_of(request), request)))
}

/// Installs GEPA in an environment of its own, and returns that environment's Python.
fn install_gepa() -> PathBuf {
    let environment = Path::new(env!("CARGO_TARGET_TMPDIR")).join("gepa");
    let python = environment.join("bin/python");
    succeed(Command::new("python3").args(["-m", "venv"]).arg(&environment));
    succeed(Command::new(&python).args(["-m", "pip", "install", "--quiet", PACKAGE]));
    python
}

/// The true gain of the skill that `search` returns, for each seed. It gets a server's address and a
/// folder with the seed's rows.
fn gains(world: World, search: impl Fn(&str, &Path, u64) -> Artifact + Sync) -> Gains {
    Gains(many(SEEDS, |seed| {
        let rows = (0..ROWS).map(|number| instance(0, Digest::of(&(seed, number)).as_u64()));
        let (folder, server) = (folder_with(rows), serve(world));
        world.gain(&Skill::from(&search(&server.url, folder.path(), seed)))
    }))
}

struct Gains(Vec<f64>);

impl Gains {
    fn mean(&self) -> f64 {
        mean(self.0.iter().copied()).unwrap()
    }

    /// The mean with its standard error.
    fn describe(&self) -> String {
        let (centre, count) = (self.mean(), self.0.len() as f64);
        let squares: f64 = self.0.iter().map(|gain| (gain - centre).powi(2)).sum();
        format!("{centre:+.3} ± {:.3}", (squares / (count - 1.0) / count).sqrt())
    }
}

fn ours(world: World, calls: u64, width: usize) -> Gains {
    gains(world, |url, folder, seed| {
        let summary =
            run(folder, url, &format!("--max-calls {calls} --seed {seed} --width {width}"));
        let run = fs::read_dir(folder.join("results")).unwrap().next().unwrap().unwrap().path();
        Artifact::from_text(
            &fs::read_to_string(run.join(summary["best_artifact"].as_str().unwrap())).unwrap(),
        )
    })
}

fn theirs(python: &Path, world: World, calls: u64, validation_rows: u64) -> Gains {
    gains(world, |url, folder, seed| {
        let mut gepa = Command::new(python);
        gepa.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/calibrate/run_gepa.py"));
        gepa.args([url.trim_start_matches("http://"), "rows.jsonl", BASELINE]);
        gepa.args([calls, validation_rows, seed].map(|number| number.to_string()));
        Artifact::new(succeed(gepa.current_dir(folder)))
    })
}

/// The default width on a server with few slots, and on one with many.
fn default_widths(calls: u64) -> [usize; 2] {
    [false, true].map(|has_many_slots| {
        let mut design = Design { has_many_slots, ..Design::with_defaults(GateRule::Evidence) };
        design.settings.budget.calls = calls;
        design.plan(None).unwrap().width.unwrap()
    })
}

pub fn compare(are_tuned: bool) {
    let python = install_gepa();
    let columns = [
        "World",
        "Calls",
        "`rase-host`",
        "With many slots",
        "GEPA",
        "Its validation rows",
        "Ratio",
    ];
    heading(
        &format!("True gain against {PACKAGE}, over {SEEDS} seeds (target: 1.5 times)"),
        &columns,
    );
    for calls in [650, 2400] {
        for (name, world) in compared_worlds(are_tuned) {
            let runs = VALIDATION_ROWS.map(|rows| (theirs(&python, world, calls, rows), rows));
            let (gepa, rows) =
                runs.into_iter().max_by(|a, b| a.0.mean().total_cmp(&b.0.mean())).unwrap();
            let [narrow, wide] = default_widths(calls);
            let wide = (wide > narrow).then(|| ours(world, calls, wide).describe());
            let ours = ours(world, calls, narrow);
            let ratio = Some(ours.mean() / gepa.mean()).filter(|_| gepa.mean() > 0.005);
            let ratio = ratio.map_or("–".to_owned(), |ratio| format!("{ratio:.1}"));
            row([
                name.to_owned(),
                calls.to_string(),
                ours.describe(),
                wide.unwrap_or("the same".to_owned()),
                gepa.describe(),
                rows.to_string(),
                ratio,
            ]);
        }
    }
}
