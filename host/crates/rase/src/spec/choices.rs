//! The values of settings that are chosen from a few words.

use std::{fmt, str::FromStr};

use rase_core::{Level, Runtime, ToolForm};
use rase_data::DecimalMark;

use super::format::Choice;

/// The kind of server or runtime that serves a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum BackendName {
    Ollama,
    Llamacpp,
    /// A simulated model.
    DryRun,
    Openai,
    Anthropic,
    /// A model that runs in this process.
    Embedded,
}

impl Choice for BackendName {
    const CHOICES: &[(&str, Self)] = &[
        ("ollama", Self::Ollama),
        ("llamacpp", Self::Llamacpp),
        ("dry-run", Self::DryRun),
        ("openai", Self::Openai),
        ("anthropic", Self::Anthropic),
        ("embedded", Self::Embedded),
    ];
}

impl BackendName {
    /// Finds the backend that a run recorded under this name.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::CHOICES.iter().find(|(word, _)| *word == name).map(|(_, backend)| *backend)
    }
}

impl fmt::Display for BackendName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.word())
    }
}

/// The rule by which a leader becomes the champion.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gate {
    /// A leader must beat the champion on held-out instances.
    Evidence,
    /// Every new leader becomes the champion.
    Greedy,
}

impl Choice for Gate {
    const CHOICES: &[(&str, Self)] = &[("evidence", Self::Evidence), ("greedy", Self::Greedy)];
}

/// Something that a user's component may use only if it is granted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capability {
    Judge,
}

impl Choice for Capability {
    const CHOICES: &[(&str, Self)] = &[("judge", Self::Judge)];
}

impl Choice for ToolForm {
    const CHOICES: &[(&str, Self)] = &[("native", Self::Native), ("text", Self::Text)];
}

impl Choice for Runtime {
    const CHOICES: &[(&str, Self)] =
        &[("default", Self::Default), ("scientific", Self::Scientific)];
}

impl Choice for DecimalMark {
    const CHOICES: &[(&str, Self)] = &[("point", Self::Point), ("comma", Self::Comma)];
    const ALIASES: &[(&str, Self)] = &[(".", Self::Point), (",", Self::Comma)];
}

/// How hard generated instances are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LevelChoice {
    /// Try the baseline at each level first.
    Auto,
    Fixed(Level),
}

impl LevelChoice {
    pub fn fixed(self) -> Option<Level> {
        match self {
            Self::Auto => None,
            Self::Fixed(level) => Some(level),
        }
    }
}

impl FromStr for LevelChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.eq_ignore_ascii_case("auto") {
            true => Ok(Self::Auto),
            false => text.parse().map(Self::Fixed).or(Err("choose easy, medium, hard or auto")),
        }
    }
}

impl fmt::Display for LevelChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Fixed(level) => level.fmt(f),
        }
    }
}
