//! Makes a flag of each setting of a `RunSpec` that a command takes.

use std::{
    ffi::{OsStr, OsString},
    marker::PhantomData,
};

use clap::{
    Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches,
    builder::{OsStringValueParser, PossibleValue, PossibleValuesParser, TypedValueParser},
    error::ErrorKind,
};
use rase::{
    RunSpec,
    spec::{Arity, Key, RawValue},
};

/// Chooses the settings that one command takes.
pub trait Selection {
    fn takes(key: &Key) -> bool;

    /// Changes a flag that differs in this command.
    fn adjust(_key: &Key, flag: Arg) -> Arg {
        flag
    }
}

/// The flags that `S` selects, parsed into a spec.
pub struct Settings<S> {
    pub spec: RunSpec,
    selection: PhantomData<S>,
}

impl<S: Selection> Args for Settings<S> {
    fn augment_args(command: Command) -> Command {
        command.args(Key::all().filter(|key| S::takes(key)).map(|key| S::adjust(key, flag(key))))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<S: Selection> FromArgMatches for Settings<S> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut settings = Self { spec: RunSpec::default(), selection: PhantomData };
        settings.update_from_arg_matches(matches)?;
        Ok(settings)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for key in Key::all().filter(|key| S::takes(key)) {
            for value in matches.get_raw(&key.name).into_iter().flatten() {
                let pushed = key.push(&mut self.spec, RawValue::new(value));
                pushed.map_err(|message| clap::Error::raw(ErrorKind::InvalidValue, message))?;
            }
        }
        Ok(())
    }
}

fn flag(key: &'static Key) -> Arg {
    let name = key.name.as_str();
    let flag = Arg::new(name).long(name).help(&key.help).help_heading(key.heading);
    let action = match key.arity {
        Arity::Switch => return flag.action(ArgAction::SetTrue),
        Arity::One => ArgAction::Set,
        Arity::Many => ArgAction::Append,
    };
    flag.action(action)
        .value_name(key.placeholder)
        .value_parser(KeyParser(key))
        .value_hint(if key.is_path() { clap::ValueHint::AnyPath } else { clap::ValueHint::Other })
        .allow_negative_numbers(true)
}

/// Checks a value as it is read, so that clap's error can name the flag.
#[derive(Clone)]
struct KeyParser(&'static Key);

impl TypedValueParser for KeyParser {
    type Value = OsString;

    fn parse_ref(
        &self,
        command: &Command,
        flag: Option<&Arg>,
        value: &OsStr,
    ) -> Result<OsString, clap::Error> {
        let Self(key) = *self;
        let check = |value: OsString| {
            key.push(&mut RunSpec::default(), RawValue::new(&value)).map(|()| value)
        };
        OsStringValueParser::new().try_map(check).parse_ref(command, flag, value).or_else(|error| {
            if key.choices.is_empty() {
                return Err(error);
            }
            // This parser's error lists the choices, and suggests the nearest.
            PossibleValuesParser::new(&key.choices).parse_ref(command, flag, value).and(Err(error))
        })
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        let choices = &self.0.choices;
        let values = choices.iter().map(PossibleValue::new);
        (!choices.is_empty()).then(|| Box::new(values) as Box<dyn Iterator<Item = _>>)
    }
}
