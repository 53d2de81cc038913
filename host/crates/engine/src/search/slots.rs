//! Shares out one generation's candidates among the operators.

use std::collections::BTreeMap;

use rase_core::{Artifact, seeded_rng};
use rase_record::{Method, Operator, ProposerKind, Setup};

use super::{
    operator::{self, Accounts, OperatorInput, WITHOUT_WRITER},
    population::Population,
    propose::Rules,
};
use crate::plan::cost::is_meta_due;

/// A child of the leader that needed no writer.
pub(super) struct ReadyChild {
    pub operator: Operator,
    pub method: Method,
    pub artifact: Artifact,
}

pub(super) struct Slots {
    /// The number of candidates that the strategy writes.
    pub written: usize,
    pub has_debate: bool,
    pub has_meta: bool,
    pub ready: Vec<ReadyChild>,
}

pub(super) struct SlotInput<'i> {
    pub setup: &'i Setup,
    pub population: &'i Population,
    pub accounts: &'i Accounts,
    pub rules: &'i Rules,
    pub generation: u32,
}

impl Slots {
    pub fn share_out(input: &SlotInput, count: usize) -> Self {
        let SlotInput { setup: Setup { settings, plan, .. }, population, generation, .. } = *input;
        let (may_debate, may_evolve) = (plan.debate_agents > 0, is_meta_due(settings, generation));
        let mut slots = Self {
            written: count,
            has_debate: may_debate,
            has_meta: may_evolve,
            ready: Vec::new(),
        };
        // What the user chose by name runs as asked, and one instance is too little to learn from.
        if settings.machinery.proposing != ProposerKind::Debate || settings.has_one_instance() {
            return slots;
        }
        let mut returns = input.accounts.returns(population, input.setup.improver_model.is_small());
        let extras = [(may_debate, Operator::Debate), (may_evolve, Operator::Meta)];
        let extras = extras.into_iter().filter_map(|(may, operator)| may.then_some(operator));
        let writer = returns.best(extras.chain([Operator::Writing])).unwrap_or(Operator::Writing);
        // Meta-evolution is always tried, however many other operators wait for their first turn.
        let writer =
            if may_evolve && !returns.has_tried(Operator::Meta) { Operator::Meta } else { writer };
        slots.written = usize::from(!returns.has_tried(writer) && writer != Operator::Writing);
        (0..slots.written).for_each(|_| returns.grant(writer));
        let mut offers = offers(input);
        while slots.written + slots.ready.len() < count {
            offers.retain(|_, children| !children.is_empty());
            let chosen = returns.best(offers.keys().copied().chain([writer])).unwrap_or(writer);
            returns.grant(chosen);
            match offers.get_mut(&chosen) {
                Some(children) => slots.ready.push(children.remove(0)),
                None => slots.written += 1,
            }
        }
        slots.has_debate = slots.written > 0 && writer == Operator::Debate;
        slots.has_meta = slots.written > 0 && writer == Operator::Meta;
        // A trial of improvers needs a candidate from each.
        if slots.has_meta && slots.written % 2 == 1 && slots.ready.pop().is_some() {
            slots.written += 1;
        }
        slots
    }
}

/// The new children of the leader that each operator without a writer can make.
fn offers(input: &SlotInput) -> BTreeMap<Operator, Vec<ReadyChild>> {
    const MAX_OFFERS: usize = 2;
    let SlotInput { setup: Setup { settings, .. }, population, rules, generation, .. } = *input;
    let parent = population.leader();
    let operator_input = OperatorInput { parent, population, settings, rules };
    let mut rng = seeded_rng(&("operators", settings.seed, generation));
    let (mut offers, mut siblings) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (operator, method) in WITHOUT_WRITER.into_iter().filter(|_| operator::are_used(settings)) {
        let offered = offers.entry(operator).or_default();
        for child in operator::children(operator, &operator_input, &mut rng) {
            if offered.len() < MAX_OFFERS
                && let Ok(artifact) = rules.check_candidate(child, parent, population, &siblings)
            {
                siblings.push(artifact.clone());
                offered.push(ReadyChild { operator, method, artifact });
            }
        }
    }
    offers
}
