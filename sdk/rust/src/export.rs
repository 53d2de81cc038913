//! What `export_tasks!` expands into: the bridge from [`Task`] to the WIT world.

pub use bindings::{exports::rase::plugin::catalog, rase::plugin::log};
use bindings::{
    exports::rase::plugin::{evaluator, generator, self_check},
    rase::plugin::types,
};

use crate::{Config, Instance, Level, Source, Task};

pub mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "task-with-probes",
        generate_unused_types: true,
        pub_export_macro: true,
        export_macro_name: "export_task_world",
    });
}

pub trait TaskList {
    const TASKS: &'static [Entry];
}

/// A [`Task`] with its key type erased.
pub struct Entry {
    describe: fn() -> crate::Info,
    generate: fn(Source) -> Result<types::Instance, String>,
    evaluate: fn(types::Instance, &str, &Config) -> Result<types::Verdict, String>,
    samples: fn(types::Instance) -> Result<crate::Samples, String>,
}

impl Entry {
    pub const fn of<T: Task>() -> Self {
        Self {
            describe: T::describe,
            generate: generate::<T>,
            evaluate: evaluate::<T>,
            samples: |instance| Ok(T::samples(&with_typed_key::<T>(instance)?)),
        }
    }
}

fn generate<T: Task>(mut source: Source) -> Result<types::Instance, String> {
    let Instance { prompt, key, group, variant } = T::generate(&mut source)?;
    let key = serde_json::to_string(&key).map_err(|error| format!("unwritable key: {error}"))?;
    Ok(types::Instance { prompt, key, group, variant })
}

fn with_typed_key<T: Task>(instance: types::Instance) -> Result<Instance<T::Key>, String> {
    let types::Instance { prompt, key, group, variant } = instance;
    let key = serde_json::from_str(&key).map_err(|error| format!("unreadable key: {error}"))?;
    Ok(Instance { prompt, key, group, variant })
}

fn evaluate<T: Task>(
    instance: types::Instance,
    answer: &str,
    config: &Config,
) -> Result<types::Verdict, String> {
    Ok(T::evaluate(&with_typed_key::<T>(instance)?, answer, config).into())
}

impl From<crate::Verdict> for types::Verdict {
    fn from(verdict: crate::Verdict) -> Self {
        let crate::Verdict { score, success, well_formed, dimensions, feedback, expected, raw } =
            verdict;
        let dimensions =
            dimensions.into_iter().map(|(name, score)| types::Dimension { name, score }).collect();
        Self { score, success, well_formed, dimensions, feedback, expected, raw }
    }
}

fn config(fields: Vec<types::Field>) -> Config {
    fields.into_iter().map(|field| (field.name, field.value)).collect()
}

/// Without this, a panic reaches the host as a bare `unreachable`.
pub(crate) fn report_panics() {
    std::panic::set_hook(Box::new(|panic| log::write(log::Severity::Error, &panic.to_string())));
}

fn find<L: TaskList>(id: &str) -> Result<&'static Entry, String> {
    report_panics();
    let entry = L::TASKS.iter().find(|entry| (entry.describe)().0.id == id);
    entry.ok_or_else(|| format!("this component has no task `{id}`"))
}

impl<L: TaskList> catalog::Guest for L {
    fn describe() -> Vec<catalog::TaskInfo> {
        report_panics();
        L::TASKS.iter().map(|entry| (entry.describe)().0).collect()
    }
}

impl<L: TaskList> generator::Guest for L {
    fn generate(
        task: String,
        settings: Vec<types::Field>,
        source: generator::Source,
    ) -> Result<types::Instance, String> {
        let mut source = match source {
            generator::Source::Row(row) => Source::from_row(config(row)),
            generator::Source::Drawn(draw) => Source::drawn(
                draw.seed,
                match draw.level {
                    generator::Level::Easy => Level::Easy,
                    generator::Level::Medium => Level::Medium,
                    generator::Level::Hard => Level::Hard,
                },
            ),
        };
        source.config = config(settings);
        (find::<L>(&task)?.generate)(source)
    }
}

impl<L: TaskList> evaluator::Guest for L {
    fn evaluate(
        task: String,
        settings: Vec<types::Field>,
        instance: types::Instance,
        answer: String,
    ) -> Result<types::Verdict, String> {
        (find::<L>(&task)?.evaluate)(instance, &answer, &config(settings))
    }
}

impl<L: TaskList> self_check::Guest for L {
    fn sample_answers(
        task: String,
        _settings: Vec<types::Field>,
        instance: types::Instance,
    ) -> Result<self_check::Samples, String> {
        let crate::Samples { good, bad } = (find::<L>(&task)?.samples)(instance)?;
        Ok(self_check::Samples { good, bad })
    }
}
