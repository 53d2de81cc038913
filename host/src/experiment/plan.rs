//! From a file to a design. Every kind of run is checked here as `run` would, and no model is called.

use std::collections::BTreeMap;

use rase_core::{Digest, stats::fresh_seed};
use rase_record::{FORMAT_VERSION, Proposing};
use rase_report::experiment::{Cell, Design, Makeup, Terms};

use super::{File, arms, forecast::Forecast, layer::Layer};
use crate::{
    backend,
    catalog::ids,
    cli::{BackendName, ModelFlags, SessionFlags, TaskFlags},
    commands::{Job, Outline, outline},
    error::{Error, Result},
    frozen,
};

pub struct Plan {
    pub design: Design,
    pub forecast: Forecast,
    pub usual_jobs: usize,
    pub(super) file: File,
    /// Whether the first arm's improver is Python, not a text.
    pub(super) has_script: bool,
    /// Whether what evolves is Python, not a skill.
    pub(super) evolves_code: bool,
}

impl Plan {
    pub async fn of(mut file: File, name: &str, dry_run: bool) -> Result<Self> {
        if dry_run {
            file.shared = file.shared.with_switch("dry-run");
        }
        let cell = Cell { seed: file.seeds[0], model: 0, arm: 0 };
        let (first, flags) = file.sketch(cell, None).await?;
        let mut plan = Self {
            design: Design {
                format_version: FORMAT_VERSION,
                host_version: env!("CARGO_PKG_VERSION").to_owned(),
                name: name.to_owned(),
                simulated: backend::is_simulated(&flags.model),
                seeds: file.seeds.clone(),
                models: file.models.iter().map(|model| model.name.clone()).collect(),
                arms: file
                    .arms
                    .iter()
                    .map(|arm| arms::describe(&arm.name, &first.settings))
                    .collect(),
                starts: file.starts.len(),
                terms: terms(&first, &flags.tasks),
                fingerprints: BTreeMap::new(),
                weights: BTreeMap::new(),
            },
            forecast: Forecast::default(),
            usual_jobs: std::thread::available_parallelism().map_or(1, usize::from),
            has_script: matches!(first.settings.machinery.proposing, Proposing::Script { .. }),
            evolves_code: first.settings.machinery.solving.is_code(),
            file,
        };
        for cell in Vec::from_iter(plan.design.cells().take(plan.design.kinds())) {
            plan.add(cell).await?;
        }
        plan.forecast.conclude(&plan.design, &first);
        Ok(plan)
    }

    async fn add(&mut self, cell: Cell) -> Result<()> {
        let Self { design, forecast, file, .. } = self;
        let (own, SessionFlags { model, .. }) = file.sketch(cell, None).await?;
        if backend::is_simulated(&model) != design.simulated {
            return Err(Error::input(
                "a simulated model cannot stand beside a real one. Give --dry-run, or leave it out",
            ));
        }
        self.usual_jobs = self.usual_jobs.min(usual_jobs(&model));
        design.arms[cell.arm] = arms::describe(&file.arms[cell.arm].name, &own.settings);
        design.weights.insert(design.models[cell.model].clone(), weights(&model));
        let fingerprint = makeup(&own).fingerprint(false);
        let is_twin =
            |arm: &usize| design.fingerprints[&design.kind_of(cell.model, *arm)] == fingerprint;
        if let Some(twin) = (0..cell.arm).find(is_twin) {
            let [first, second] = [twin, cell.arm].map(|arm| &design.arms[arm].name);
            return Err(Error::input(format!(
                "the arms `{first}` and `{second}` would make the very same runs. Change one, or \
                 give `arms` without it"
            )));
        }
        design.fingerprints.insert(design.key_of(cell, None), fingerprint);
        let seeds = design.seeds.len() as u64;
        forecast.calls += forecast.add(&own, seeds);
        for start in (1..=design.starts)
            .filter(|_| cell.arm == 0 && design.tests_recursion())
            .collect::<Vec<_>>()
        {
            let (own, _) = file.sketch(cell, Some(start)).await?;
            design.terms.recursion_budget = Some(own.settings.budget);
            design
                .fingerprints
                .insert(design.key_of(cell, Some(start)), makeup(&own).fingerprint(true));
            forecast.recursion_calls += forecast.add(&own, 2 * seeds);
        }
        Ok(())
    }
}

impl File {
    pub(super) fn layer_of(&self, Cell { seed, model, arm }: Cell) -> Layer {
        let layer =
            self.shared.clone().under(&self.models[model].layer).under(&self.arms[arm].layer);
        layer.with("seed", seed.to_string()).with("sealed-seed", seed.to_string())
    }

    /// It keeps its parent's sealed seed: with rows, only those are unknown to the improver.
    pub(super) fn layer_of_contest(&self, cell: Cell, start: usize) -> Layer {
        let mut own = self.starts[start - 1].clone();
        if let Some(file) = own.value("skill").filter(|_| self.shared.has("harness")) {
            own.take("skill");
            own = own.with("harness", file);
        }
        let layer = self.layer_of(cell).under(&own).with_switch("no-meta");
        layer.with("seed", fresh_seed(cell.seed, start).to_string())
    }

    /// Of the cell's own run, or of one from a fresh `start`.
    async fn sketch(&self, cell: Cell, start: Option<usize>) -> Result<(Outline, SessionFlags)> {
        let (layer, place) = match start {
            Some(start) => (self.layer_of_contest(cell, start), "[recursion]".to_owned()),
            None => (self.layer_of(cell), format!("the arm `{}`", self.arms[cell.arm].name)),
        };
        let placed = |fault: String| {
            let fault = fault.replace("--challenger", "its `skill`");
            let key = if start.is_some() { "Check `skills`" } else { "Check `skill`" };
            let own = fault.strip_suffix("Check --skill").map(|cause| format!("{cause}{key}"));
            Error::input(format!("in {place}: {}", own.unwrap_or(fault)))
        };
        let flags = layer.parse().map_err(placed)?;
        match outline(Job::Search(&flags)).await {
            Ok(outline) => Ok((outline, flags.session)),
            Err(Error::Input(fault)) => Err(placed(fault)),
            Err(error) => Err(error),
        }
    }
}

fn terms(
    Outline { settings, plan, cast, suite, data, dealer, .. }: &Outline,
    flags: &TaskFlags,
) -> Terms {
    let level = settings.level.map(|level| format!(" at level {level}")).unwrap_or_default();
    let files = [&flags.data, &flags.held_out_data, &flags.sealed_data].into_iter().flatten();
    let files = Vec::from_iter(files.filter_map(|file| Some(file.file_name()?.to_string_lossy())));
    let tasks = match (data, suite, &flags.suite) {
        (Some(data), ..) => format!("the {} rows of {}", data.rows, files.join(" and ")),
        (_, Some((suite, version)), _) => format!("suite {suite} v{version}{level}"),
        (.., Some(suite)) => format!("{} of suite {suite}{level}", ids(&cast.trained)),
        _ => ids(&cast.trained) + &level,
    };
    let transfer = cast.transfer.iter().filter(|_| plan.transfer_pairs > 0);
    Terms {
        tasks,
        transfer_tasks: transfer.map(|task| task.info().id.clone()).collect(),
        budget: settings.budget,
        recursion_budget: None,
        sealed_pairs: plan.sealed_pairs,
        sealed_pool: dealer.row_counts().map(|rows| match flags.sealed_data {
            Some(_) => rows.sealed,
            None => rows.training + rows.held_out + rows.sealed,
        }),
    }
}

fn makeup(Outline { settings, baseline, cast, data, limits, .. }: &Outline) -> Makeup<'_> {
    let tasks = cast.all().map(frozen::task).collect();
    Makeup { settings, baseline, tasks, data: data.as_ref(), limits: frozen::limits(*limits) }
}

/// A server's address and the patience with it are left out, as they may change.
fn weights(model: &ModelFlags) -> Digest {
    let file = model.gguf_path.as_ref().and_then(|file| Some(file.file_name()?.to_string_lossy()));
    Digest::of(&(&model.model, &model.improver_model, &model.judge_model, file, model.context))
}

/// A model that a cell loads or starts takes the whole machine.
fn usual_jobs(model: &ModelFlags) -> usize {
    let names_server = model.backend.is_some() || model.model.is_some() || model.endpoint.is_some();
    match model {
        _ if backend::is_simulated(model) => usize::MAX,
        ModelFlags { gguf_path: Some(_), .. }
        | ModelFlags { backend: Some(BackendName::Embedded), .. } => 1,
        _ if names_server => 2,
        _ => 1,
    }
}
