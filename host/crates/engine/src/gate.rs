//! The only way to become champion.

use rase_core::{
    Artifact,
    split::HeldOut,
    stats::{AlphaBudget, BettingTest, Standing},
};
use rase_record::{Event, GateRule, GateTest, Plan, Settings, Stage};

use crate::{Dealer, Desk, Failure, error::budgeted, solver::Solver};

/// Pairs asked at once. It is fixed, so that concurrency cannot change what is spent.
const BATCH: usize = 8;
/// A lead on training instances that makes an early win likely.
const LIKELY_LEAD: f64 = 0.2;
const INTERIM_PAIRS: usize = 40;
/// An interim test must leave this many pairs to the final one.
const FINAL_PAIRS: usize = 110;

pub(crate) struct Gate {
    pub champion: Artifact,
    /// Whether the champion won its place on held-out instances.
    pub confirmed: bool,
    rule: GateRule,
    alpha: AlphaBudget,
    pairs_left: usize,
    /// The leader's training lead over the champion, summed over the races between them.
    lead: f64,
}

/// What a test needs besides its two artifacts.
pub(crate) struct Court<'r, 'a> {
    pub desk: &'r mut Desk<'a>,
    pub solver: &'r mut Solver,
    pub dealer: &'r mut Dealer,
}

impl Gate {
    pub fn new(baseline: &Artifact, settings: &Settings, plan: &Plan) -> Self {
        Self {
            champion: baseline.clone(),
            confirmed: false,
            rule: settings.gate,
            alpha: AlphaBudget::new(settings.alpha),
            pairs_left: plan.gate_pairs,
            lead: 0.0,
        }
    }

    pub fn calls_left(&self) -> u64 {
        2 * self.pairs_left as u64
    }

    /// Hears of a new leader, and of its lead over the last. Says whether it merits an early test.
    pub fn consider(
        &mut self,
        desk: &mut Desk<'_>,
        leader: &Artifact,
        lead: f64,
    ) -> Result<bool, Failure> {
        self.lead += lead;
        if self.rule == GateRule::Greedy {
            self.crown(desk, leader)?;
        }
        Ok(self.lead >= LIKELY_LEAD && self.pairs_left >= INTERIM_PAIRS + FINAL_PAIRS)
    }

    pub async fn interim_test(
        &mut self,
        court: Court<'_, '_>,
        leader: &Artifact,
    ) -> Result<(), Failure> {
        let alpha = self.alpha.spend_interim();
        self.test(court, leader, alpha, INTERIM_PAIRS, false).await
    }

    pub async fn final_test(
        &mut self,
        court: Court<'_, '_>,
        leader: &Artifact,
    ) -> Result<(), Failure> {
        if *leader == self.champion || self.pairs_left == 0 {
            return Ok(());
        }
        let alpha = self.alpha.spend_rest();
        self.test(court, leader, alpha, self.pairs_left, true).await
    }

    async fn test(
        &mut self,
        Court { desk, solver, dealer }: Court<'_, '_>,
        leader: &Artifact,
        alpha: f64,
        most_pairs: usize,
        is_final: bool,
    ) -> Result<(), Failure> {
        let mut betting = BettingTest::new(alpha);
        let mut pairs = Vec::new();
        while betting.standing() == Standing::Undecided && pairs.len() < most_pairs {
            let cases = dealer.fresh::<HeldOut>(BATCH.min(most_pairs - pairs.len())).await?;
            if cases.is_empty() {
                desk.note("The gate ran out of held-out instances.")?;
                break;
            }
            self.pairs_left -= cases.len();
            let compared =
                solver.compare(desk, [&self.champion, leader], &cases, Stage::Gate).await;
            let batch = match budgeted(compared)? {
                Ok(batch) => batch,
                Err(resource) => {
                    desk.note(format!("The gate's test was cut short by {resource}."))?;
                    break;
                }
            };
            for pair in batch {
                if betting.standing() == Standing::Undecided {
                    betting.observe(pair.scores);
                    pairs.push(pair);
                }
            }
        }
        let (champion, challenger) = (self.champion.id(), leader.id());
        let (wealth, standing) = (betting.wealth(), betting.standing());
        let test = GateTest { champion, challenger, is_final, alpha, pairs, wealth, standing };
        desk.record(Event::GateTested { test })?;
        self.lead = 0.0;
        if standing == Standing::Accepted {
            self.confirmed = true;
            self.crown(desk, leader)?;
        }
        Ok(())
    }

    fn crown(&mut self, desk: &mut Desk<'_>, leader: &Artifact) -> Result<(), Failure> {
        self.champion = leader.clone();
        Ok(desk.record(Event::ChampionReplaced { champion: leader.id() })?)
    }
}
