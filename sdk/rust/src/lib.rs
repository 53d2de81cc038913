//! Write a rase-host task with one trait, [`Task`], and one macro, [`export_tasks!`]. An
//! [`environment`], an [`improver`] and a [`skill`] module are written in the same way.
//!
//! ```
//! use rase_sdk::{Config, Info, Instance, Samples, Source, Task, Verdict};
//!
//! struct Reverse;
//!
//! impl Task for Reverse {
//!     type Key = String;
//!
//!     fn describe() -> Info {
//!         Info::new("reverse", "words", "Spell a string backwards")
//!     }
//!
//!     fn generate(source: &mut Source) -> Result<Instance<String>, String> {
//!         let length = source.by_level(4, 6, 9);
//!         let text: String = (0..length).map(|_| source.pick(&['a', 'k', 'o', 'r', 't'])).collect();
//!         let prompt = format!("Spell \"{text}\" backwards. Reply with the letters only.");
//!         Ok(Instance::new(prompt, text.chars().rev().collect()))
//!     }
//!
//!     fn evaluate(instance: &Instance<String>, answer: &str, _: &Config) -> Verdict {
//!         Verdict::against(&instance.key, Some(answer.trim()))
//!     }
//!
//!     fn samples(instance: &Instance<String>) -> Samples {
//!         Samples { good: vec![instance.key.clone()], bad: vec![format!("{}x", instance.key)] }
//!     }
//! }
//!
//! rase_sdk::export_tasks!(Reverse);
//!
//! // A task is plain Rust, so its tests run natively.
//! let instance = Reverse::generate(&mut Source::drawn(7, rase_sdk::Level::Easy)).unwrap();
//! assert!(Reverse::evaluate(&instance, &instance.key, &Config::default()).success);
//! ```

pub mod environment;
pub mod exec;
#[doc(hidden)]
pub mod export;
pub mod improver;
mod info;
pub mod judge;
pub mod model;
pub mod probe;
pub mod skill;
mod source;
mod verdict;

pub use info::Info;
use serde::{Serialize, de::DeserializeOwned};
pub use source::{Config, Level, Source};
pub use verdict::Verdict;

/// A generator of instances, and their evaluator.
///
/// The host makes every call in a fresh sandbox. Whatever [`evaluate`](Task::evaluate) needs to
/// know about an instance must therefore be in its key.
pub trait Task {
    /// The ground truth of one instance.
    type Key: Serialize + DeserializeOwned;

    fn describe() -> Info;

    /// Takes all its randomness from `source`. An error says why a row cannot be used.
    fn generate(source: &mut Source) -> Result<Instance<Self::Key>, String>;

    /// Scores any text at all. A panic breaks the trial.
    fn evaluate(instance: &Instance<Self::Key>, answer: &str, config: &Config) -> Verdict;

    fn samples(instance: &Instance<Self::Key>) -> Samples;
}

/// One problem.
#[derive(Debug, Clone, PartialEq)]
pub struct Instance<Key> {
    /// What the model sees.
    pub prompt: String,
    /// What only the evaluator sees.
    pub key: Key,
    /// Instances of one group stay in one split.
    pub group: Option<String>,
    /// A label for reports.
    pub variant: Option<String>,
}

impl<Key> Instance<Key> {
    pub fn new(prompt: impl Into<String>, key: Key) -> Self {
        Self { prompt: prompt.into(), key, group: None, variant: None }
    }
}

/// Answers of known quality, for checks and for the simulated model.
#[derive(Debug, Clone, Default)]
pub struct Samples {
    /// Right answers in varied phrasings. Each scores over 0.9. For a program task, the programs
    /// that its anchors were measured on, in their order.
    pub good: Vec<String>,
    /// Plausible attempts that do not succeed.
    pub bad: Vec<String>,
}

/// Writes a line that `rase-host -v` shows. In a native test it goes to standard error.
pub fn log(message: &str) {
    if cfg!(target_arch = "wasm32") {
        export::log::write(export::log::Severity::Info, message);
    } else {
        eprintln!("{message}");
    }
}

/// Makes a `cdylib` crate the component of these tasks. Use it once.
#[macro_export]
macro_rules! export_tasks {
    ($($task:ty),+ $(,)?) => {
        #[doc(hidden)]
        pub struct RaseComponent;

        impl $crate::export::TaskList for RaseComponent {
            const TASKS: &'static [$crate::export::Entry] =
                &[$($crate::export::Entry::of::<$task>()),+];
        }

        #[cfg(target_arch = "wasm32")]
        $crate::export::bindings::export_task_world!(
            RaseComponent with_types_in $crate::export::bindings
        );
    };
}
