//! The description of a job. Flags, `--config` files and experiment files each produce one.

mod choices;
mod file;
mod format;
mod groups;
mod key;
mod macros;
mod roles;
mod rules;
pub mod takes;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

pub use choices::{BackendName, Capability, Gate, LevelChoice};
pub use file::Config;
pub(crate) use file::unknown_key;
pub use format::RawValue;
pub use groups::{
    ArtifactSpec, BudgetSpec, ComponentSpec, DocumentSpec, JudgeSpec, LimitSpec, ModelSpec,
    RunOptions, SearchSpec, TaskSpec,
};
pub use key::{Arity, Key, Mode};
pub use rase_core::{Level, price::RolePrice};
pub use rase_data::{DecimalMark, RowOptions};
pub use roles::RoleSpec;

/// The settings of a job. Each field of a group is the flag of the same name, and one that is left
/// unset takes that flag's default. With serde, a spec is a flat map from those names to values.
///
/// ```
/// let mut spec = rase::RunSpec::default();
/// spec.tasks.suite = Some("starter".into());
/// spec.budget.max_calls = Some(450);
///
/// assert_eq!(spec, toml::from_str("suite = 'starter'\nmax-calls = 450")?);
/// # Ok::<(), toml::de::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct RunSpec {
    pub artifact: ArtifactSpec,
    pub document: DocumentSpec,
    pub run: RunOptions,
    pub tasks: TaskSpec,
    pub rows: RowOptions,
    pub judge: JudgeSpec,
    pub model: ModelSpec,
    pub improver_model: RoleSpec,
    pub judge_model: RoleSpec,
    pub search: SearchSpec,
    pub budget: BudgetSpec,
    pub components: ComponentSpec,
    pub limits: LimitSpec,
    /// The file that the spec was read from, which a job never overwrites.
    pub source: Option<PathBuf>,
    /// Whether the run belongs to an experiment that began under an older loop's defaults.
    #[doc(hidden)]
    pub has_older_defaults: bool,
    /// A run of the same experiment, whose built-in tasks and reading of the rows this one keeps.
    #[doc(hidden)]
    pub earlier_run: Option<PathBuf>,
}

/// Lists every key, in the order of help.
fn keys() -> Vec<Key> {
    let groups = [
        ArtifactSpec::keys(),
        DocumentSpec::keys(),
        RunOptions::keys(),
        TaskSpec::keys(),
        groups::row_keys(),
        JudgeSpec::keys(),
        ModelSpec::keys(),
        roles::keys(),
        SearchSpec::keys(),
        BudgetSpec::keys(),
        ComponentSpec::keys(),
        LimitSpec::keys(),
    ];
    groups.into_iter().flatten().collect()
}

impl ModelSpec {
    pub fn is_simulated(&self) -> bool {
        self.dry_run || self.backend == Some(BackendName::DryRun)
    }

    /// Whether the user chose a model or a server, and did not leave it to the default.
    pub(crate) fn names_a_server(&self) -> bool {
        self.backend.is_some() || self.model.is_some() || self.endpoint.is_some()
    }
}
