//! Access to a setting by its name, which is how flags and TOML files fill a spec.

use std::{ffi::OsString, fmt, sync::LazyLock};

use super::{
    RunSpec,
    format::{Format, RawValue},
};

/// The kinds of job that a [`RunSpec`] describes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Run,
    Eval,
    Improve,
}

impl Mode {
    pub(super) const ALL: &[Self] = &[Self::Run, Self::Eval, Self::Improve];
}

/// Shows the name of the command.
impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Run => "run",
            Self::Eval => "eval",
            Self::Improve => "improve",
        })
    }
}

/// How many values a setting takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arity {
    Switch,
    One,
    Many,
}

/// One setting of a [`RunSpec`], which is also a flag and a key of a TOML file.
pub struct Key {
    /// The flag's name without its dashes, such as `max-calls`.
    pub name: String,
    pub help: String,
    /// The field of [`RunSpec`] that holds it, such as `budget`.
    pub group: &'static str,
    /// The title of its group in help.
    pub heading: &'static str,
    pub arity: Arity,
    /// What stands for the value in help, such as `FILE`.
    pub placeholder: &'static str,
    /// Every accepted value, where they are few.
    pub choices: Vec<&'static str>,
    modes: &'static [Mode],
    access: Box<dyn Access>,
}

static KEYS: LazyLock<Vec<Key>> = LazyLock::new(super::keys);

impl Key {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        KEYS.iter()
    }

    /// Finds a key by its name, in which `_` may stand for `-`.
    pub fn find(name: &str) -> Option<&'static Self> {
        let name = name.replace('_', "-");
        Self::all().find(|key| key.name == name)
    }

    /// Finds a key that the program itself names.
    ///
    /// # Panics
    /// If there is no such key.
    pub fn named(name: &str) -> &'static Self {
        Self::find(name).unwrap_or_else(|| panic!("there is no key `{name}`"))
    }

    pub fn applies_to(&self, mode: Mode) -> bool {
        self.modes.contains(&mode)
    }

    /// Whether it says which model a role has, or how that is reached.
    pub fn is_for_a_model(&self) -> bool {
        self.group.ends_with("model")
    }

    /// Whether the value names a file or a folder.
    pub fn is_path(&self) -> bool {
        ["FILE", "DIR", "PATH"].contains(&self.placeholder)
    }

    pub fn is_set(&self, spec: &RunSpec) -> bool {
        !self.values(spec).is_empty()
    }

    /// The setting's values as text that [`Key::push`] reads back.
    pub fn values(&self, spec: &RunSpec) -> Vec<OsString> {
        self.access.values(spec)
    }

    /// Parses a value and sets it, or adds it where the setting takes many. The error says what to
    /// give instead.
    pub fn push(&self, spec: &mut RunSpec, value: RawValue) -> Result<(), String> {
        self.access.push(spec, value)
    }

    pub fn clear(&self, spec: &mut RunSpec) {
        self.copy(&RunSpec::default(), spec);
    }

    pub fn copy(&self, from: &RunSpec, to: &mut RunSpec) {
        self.access.copy(from, to);
    }

    /// Like [`Key::push`], with an error that also names the value and the setting.
    pub(crate) fn push_or_explain(&self, spec: &mut RunSpec, raw: RawValue) -> Result<(), String> {
        self.push(spec, raw).map_err(|remedy| {
            let Self { name, placeholder, .. } = self;
            format!(
                "invalid value '{}' for '--{name} <{placeholder}>': {remedy}",
                raw.text.display()
            )
        })
    }

    pub(super) fn with_prefix(self, prefix: impl fmt::Display) -> Self {
        Self { name: format!("{prefix}-{}", self.name), ..self }
    }

    pub(super) fn new<S: Slot>(declaration: Declaration<S>) -> Self {
        let Declaration { group, heading, name, doc, modes, default, field } = declaration;
        let mut help = Vec::from_iter(doc.iter().map(|line| line.trim())).join(" ");
        help.truncate(help.trim_end_matches('.').len());
        if let Some(default) = default {
            help += &format!(" [default: {}]", (field.format.print)(&default).display());
        }
        Self {
            name: name.replace('_', "-"),
            help,
            group,
            heading,
            arity: S::ARITY,
            placeholder: field.format.placeholder,
            choices: field.format.choices.clone(),
            modes,
            access: Box::new(field),
        }
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--{}", self.name)
    }
}

/// What `keys!` knows of one setting.
pub(super) struct Declaration<S: Slot> {
    pub group: &'static str,
    pub heading: &'static str,
    pub name: &'static str,
    pub doc: &'static [&'static str],
    pub modes: &'static [Mode],
    pub default: Option<S::Item>,
    pub field: Field<S>,
}

pub(super) struct Field<S: Slot> {
    pub format: Format<S::Item>,
    pub get: fn(&RunSpec) -> &S,
    pub get_mut: fn(&mut RunSpec) -> &mut S,
}

/// A [`Field`] with its type erased.
trait Access: Send + Sync {
    fn values(&self, spec: &RunSpec) -> Vec<OsString>;
    fn push(&self, spec: &mut RunSpec, value: RawValue) -> Result<(), String>;
    fn copy(&self, from: &RunSpec, to: &mut RunSpec);
}

impl<S: Slot> Access for Field<S> {
    fn values(&self, spec: &RunSpec) -> Vec<OsString> {
        (self.get)(spec).items().iter().map(self.format.print).collect()
    }

    fn push(&self, spec: &mut RunSpec, value: RawValue) -> Result<(), String> {
        (self.format.parse)(value).map(|item| (self.get_mut)(spec).put(item))
    }

    fn copy(&self, from: &RunSpec, to: &mut RunSpec) {
        (self.get_mut)(to).clone_from((self.get)(from));
    }
}

/// The type of a setting's field, which holds no items while it is unset.
pub(super) trait Slot: Clone + 'static {
    type Item;
    const ARITY: Arity;

    fn items(&self) -> &[Self::Item];
    fn put(&mut self, item: Self::Item);
}

impl Slot for bool {
    type Item = bool;
    const ARITY: Arity = Arity::Switch;

    fn items(&self) -> &[bool] {
        if *self { &[true] } else { &[] }
    }

    fn put(&mut self, item: bool) {
        *self = item;
    }
}

impl<T: Clone + 'static> Slot for Option<T> {
    type Item = T;
    const ARITY: Arity = Arity::One;

    fn items(&self) -> &[T] {
        self.as_slice()
    }

    fn put(&mut self, item: T) {
        *self = Some(item);
    }
}

impl<T: Clone + 'static> Slot for Vec<T> {
    type Item = T;
    const ARITY: Arity = Arity::Many;

    fn items(&self) -> &[T] {
        self
    }

    fn put(&mut self, item: T) {
        self.push(item);
    }
}
