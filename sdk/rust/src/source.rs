use std::ops::RangeInclusive;

use rand::{Rng, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Easy,
    Medium,
    Hard,
}

/// Named texts: a run's settings for a task, or the cells of a row.
#[derive(Debug, Clone, Default)]
pub struct Config(Vec<(String, String)>);

impl Config {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

impl<S: Into<String>> FromIterator<(S, S)> for Config {
    fn from_iter<I: IntoIterator<Item = (S, S)>>(fields: I) -> Self {
        Self(fields.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

/// What an instance is made from: seeded randomness at a level, or one of the user's rows.
#[derive(Debug, Clone)]
pub struct Source {
    pub level: Level,
    pub config: Config,
    row: Config,
    rng: ChaCha8Rng,
}

impl Source {
    pub fn drawn(seed: u64, level: Level) -> Self {
        let rng = ChaCha8Rng::seed_from_u64(seed);
        Self { level, config: Config::default(), row: Config::default(), rng }
    }

    pub fn from_row(row: Config) -> Self {
        Self { row, ..Self::drawn(0, Level::Medium) }
    }

    /// A cell of the row. The host names its two chosen columns `input` and `target`.
    pub fn field(&self, name: &str) -> Result<&str, String> {
        self.row.get(name).ok_or_else(|| format!("the row has no `{name}`"))
    }

    pub fn by_level<T>(&self, easy: T, medium: T, hard: T) -> T {
        match self.level {
            Level::Easy => easy,
            Level::Medium => medium,
            Level::Hard => hard,
        }
    }

    pub fn number(&mut self, range: RangeInclusive<i64>) -> i64 {
        self.rng.random_range(range)
    }

    /// An index below `length`.
    pub fn index(&mut self, length: usize) -> usize {
        self.rng.random_range(0..length)
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.rng.random_bool(probability)
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.index(items.len())].clone()
    }

    /// Up to `count` different items, in random order.
    pub fn pick_several<T: Clone>(&mut self, items: &[T], count: usize) -> Vec<T> {
        let mut picked = items.to_vec();
        self.shuffle(&mut picked);
        picked.truncate(count);
        picked
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        items.shuffle(&mut self.rng);
    }
}
