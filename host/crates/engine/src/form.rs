//! How far the leader seems to be ahead of the champion. It steers the gate, and proves nothing.

use rase_core::stats::mean;

/// Races that make up the leaders' recent form.
const RECENT: usize = 4;

/// The race that an artifact won flatters it. So only the races that it entered as leader count.
#[derive(Default)]
pub(crate) struct Form {
    champion: Vec<f64>,
    /// Of every leader since, oldest first.
    successors: Vec<f64>,
    /// How many of those are the present leader's.
    pub races_held: usize,
}

impl Form {
    pub fn hear(&mut self, score: f64, was_champion: bool, is_replaced: bool) {
        if was_champion { &mut self.champion } else { &mut self.successors }.push(score);
        self.races_held = if is_replaced || was_champion { 0 } else { self.races_held + 1 };
    }

    /// The leader has become the champion.
    pub fn crown(&mut self) {
        let champion = self.successors.split_off(self.successors.len() - self.races_held);
        *self = Self { champion, ..Self::default() };
    }

    /// 0 until both sides have a record.
    pub fn lead(&self) -> f64 {
        let recent = self.successors.last_chunk::<RECENT>().and_then(|scores| mean(*scores));
        recent.zip(mean(self.champion.iter().copied())).map_or(0.0, |(ours, theirs)| ours - theirs)
    }
}
