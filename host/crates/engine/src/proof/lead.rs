//! How far the leader seems to be ahead of the champion. It steers the gate, and proves nothing.

use rase_core::stats::mean;

/// The number of latest races over which the leaders' score is averaged.
const RECENT_RACES: usize = 4;

/// Tracks the race scores of the champion and of later leaders. A winner's score is biased upwards,
/// so only the races that an artifact entered as leader count.
#[derive(Default)]
pub(crate) struct LeadTracker {
    champion: Vec<f64>,
    /// The scores of every leader since the champion, oldest first.
    successors: Vec<f64>,
    /// How many of the scores in `successors` belong to the current leader.
    pub races_held: usize,
}

impl LeadTracker {
    pub fn record_race(&mut self, score: f64, was_champion: bool, is_replaced: bool) {
        if was_champion { &mut self.champion } else { &mut self.successors }.push(score);
        self.races_held = if is_replaced || was_champion { 0 } else { self.races_held + 1 };
    }

    /// Records that the leader has become the champion.
    pub fn promote(&mut self) {
        let champion = self.successors.split_off(self.successors.len() - self.races_held);
        *self = Self { champion, ..Self::default() };
    }

    /// The leaders' recent mean score minus the champion's. It is 0 until both have enough races.
    pub fn lead(&self) -> f64 {
        let recent = self.successors.last_chunk::<RECENT_RACES>().and_then(|scores| mean(*scores));
        recent
            .zip(mean(self.champion.iter().copied()))
            .map_or(0.0, |(leaders, champion)| leaders - champion)
    }
}
