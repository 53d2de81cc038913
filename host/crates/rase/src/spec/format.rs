//! How the value of a setting is read from text and written back.

use std::{
    ffi::{OsStr, OsString},
    fmt::Display,
    ops::RangeInclusive,
    path::{Path, PathBuf},
    time::Duration,
};

use rase_data::{encoding_named, values};

/// A value as it was typed.
#[derive(Debug, Clone, Copy)]
pub struct RawValue<'a> {
    pub text: &'a OsStr,
    /// The folder that a relative path starts from.
    pub folder: &'a Path,
}

impl<'a> RawValue<'a> {
    /// A value whose relative path starts from the working directory.
    pub fn new(text: &'a (impl AsRef<OsStr> + ?Sized)) -> Self {
        Self { text: text.as_ref(), folder: Path::new("") }
    }
}

type Parser<T> = Box<dyn Fn(RawValue) -> Result<T, String> + Send + Sync>;

pub(super) struct Format<T> {
    /// What stands for the value in help, such as `FILE`.
    pub placeholder: &'static str,
    /// Every accepted value, where they are few.
    pub choices: Vec<&'static str>,
    pub parse: Parser<T>,
    pub print: fn(&T) -> OsString,
}

/// An enum whose variants are written as words.
pub(super) trait Choice: Copy + PartialEq + 'static {
    const CHOICES: &[(&str, Self)];
    /// Other spellings, which help does not list.
    const ALIASES: &[(&str, Self)] = &[];

    fn word(self) -> &'static str {
        let found = Self::CHOICES.iter().find(|(_, choice)| *choice == self);
        found.expect("every variant is listed").0
    }
}

fn from_text<T, E: Display>(
    placeholder: &'static str,
    parse: impl Fn(&str) -> Result<T, E> + Send + Sync + 'static,
    print: fn(&T) -> OsString,
) -> Format<T> {
    let parse = move |raw: RawValue| {
        let text = raw.text.to_str().ok_or("give UTF-8 text")?;
        parse(text).map_err(|error| error.to_string())
    };
    Format { placeholder, choices: Vec::new(), parse: Box::new(parse), print }
}

/// The format of a value that `parse` reads and `Display` writes.
pub(super) fn parsed<T: Display, E: Display>(
    placeholder: &'static str,
    parse: impl Fn(&str) -> Result<T, E> + Send + Sync + 'static,
) -> Format<T> {
    from_text(placeholder, parse, |value| value.to_string().into())
}

pub(super) fn switch() -> Format<bool> {
    parsed("", str::parse)
}

pub(super) fn text(placeholder: &'static str) -> Format<String> {
    parsed(placeholder, str::parse)
}

pub(super) fn path(placeholder: &'static str) -> Format<PathBuf> {
    let parse = |raw: RawValue| match raw.text.is_empty() {
        true => Err("give a path".to_owned()),
        false => Ok(raw.folder.join(raw.text)),
    };
    Format { placeholder, choices: Vec::new(), parse: Box::new(parse), print: |path| path.into() }
}

pub(super) fn integer<T>(placeholder: &'static str, range: RangeInclusive<T>) -> Format<T>
where
    T: TryFrom<i128> + PartialOrd + Display + Send + Sync + 'static,
{
    parsed(placeholder, move |text| {
        let number: i128 = text.parse().or(Err("give a whole number"))?;
        let value = T::try_from(number).ok().filter(|value| range.contains(value));
        value.ok_or_else(|| format!("{number} is not in {}..={}", range.start(), range.end()))
    })
}

pub(super) fn number(placeholder: &'static str, range: RangeInclusive<f64>) -> Format<f64> {
    parsed(placeholder, move |text| {
        let value = text.parse().ok().filter(|value| range.contains(value));
        value.ok_or_else(|| format!("give a number from {} to {}", range.start(), range.end()))
    })
}

pub(super) fn choice<T: Choice>(placeholder: &'static str) -> Format<T> {
    let choices = Vec::from_iter(T::CHOICES.iter().map(|(word, _)| *word));
    let remedy = format!("choose from {}", choices.join(", "));
    let parse = move |text: &str| {
        let found = T::CHOICES.iter().chain(T::ALIASES).find(|(word, _)| *word == text);
        found.map(|(_, choice)| *choice).ok_or_else(|| remedy.clone())
    };
    Format { choices, ..from_text(placeholder, parse, |choice| choice.word().into()) }
}

pub(super) fn duration() -> Format<Duration> {
    from_text("TIME", values::duration, |time| humantime::format_duration(*time).to_string().into())
}

pub(super) fn rate() -> Format<u32> {
    integer("N", 1..=1_000_000)
}

pub(super) fn significance_level() -> Format<f64> {
    parsed("ALPHA", |text| {
        let alpha = text.parse().ok().filter(|alpha| *alpha > 0.0 && *alpha <= 0.5);
        alpha.ok_or("give a number above 0 and at most 0.5")
    })
}

pub(super) fn debate_agents() -> Format<usize> {
    parsed("N", |text| {
        let max = rase_engine::max_debate_agents();
        let count = text.parse().ok().filter(|&count| count <= max);
        count.ok_or_else(|| format!("give a number from 0 to {max}"))
    })
}

pub(super) fn delimiter() -> Format<char> {
    parsed("CHAR", |text| match text.as_bytes() {
        b"tab" | br"\t" => Ok('\t'),
        &[byte] if !b"\"\n\r".contains(&byte) => Ok(byte.into()),
        _ => Err("give one character, such as ';', or `tab`"),
    })
}

pub(super) fn encoding() -> Format<String> {
    parsed("NAME", |label| encoding_named(label).map(|encoding| encoding.name().to_owned()))
}
