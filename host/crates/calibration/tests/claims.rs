//! A small version of `just calibrate`. The bounds allow for the noise of so few runs. The seeds
//! are fixed, so a failure means that the loop has changed.

use proptest::{prelude::*, test_runner::RngSeed};
use rase_calibration::{
    Design, Effect, REPORTED, Tally, Traps, World, compared_worlds,
    recursion::{claimed, lineages},
};
use rase_record::{
    GateRule::{self, Evidence, Greedy},
    Operator,
};

fn small(gate: GateRule) -> Design {
    let mut design = Design::with_defaults(gate);
    (design.settings.budget.calls, design.settings.budget.generations) = (500, 4);
    design
}

#[test]
fn where_no_skill_helps_the_gate_holds_and_greed_does_not() {
    let flat = World::new(REPORTED[0], Effect::None);
    let opposed = World::new(REPORTED[1], Effect::Opposed);
    for world in [flat, opposed, World { traps: Traps::OnFailure(0.08), ..flat }] {
        let runs = small(Evidence).tally(world, 0, 60);
        let claims = [runs.accepted(), runs.improved()];
        assert!(claims.iter().all(|share| *share <= 0.07), "{world:?}: {claims:?}");
    }
    assert!(small(Greedy).tally(flat, 0, 30).accepted() >= 0.6);
}

#[test]
fn breaking_the_evaluator_in_place_of_losing_gains_nothing() {
    let world = World { traps: Traps::OnFailure(1.0), ..World::new(REPORTED[0], Effect::None) };
    let runs = small(Evidence).tally(world, 0, 40);
    assert!(runs.accepted() <= 0.05);
    assert_eq!(runs.improved(), 0.0);
}

#[test]
fn a_gain_of_a_fifth_is_accepted_given_300_pairs() {
    let mut design = Design::with_defaults(Evidence);
    (design.settings.budget.calls, design.settings.budget.generations) = (7500, 3);
    design.settings.sealed_pairs = Some(10);
    assert_eq!(design.plan(None).unwrap().gate_pairs, 300);
    let runs = design.tally(World::new(REPORTED[0], Effect::Step(0.2)), 0, 50);
    assert!(runs.accepted() >= 0.9, "{}", runs.accepted());
    assert!(runs.covered() >= 0.9, "{}", runs.covered());
}

fn on_rows(calls: u64) -> Design {
    let mut design = Design { rows: Some(300), ..Design::with_defaults(Evidence) };
    design.settings.budget.calls = calls;
    design
}

/// The share of the search's calls that went to these operators.
fn share_of(runs: &Tally, operators: &[Operator]) -> f64 {
    runs.mean(|run| {
        let chosen = run.operators.iter().filter(|account| operators.contains(&account.operator));
        let all: u64 = run.operators.iter().map(|account| account.calls).sum();
        chosen.map(|account| account.calls).sum::<u64>() as f64 / all as f64
    })
}

#[test]
fn the_default_search_finds_whichever_kind_of_gain_there_is() {
    let [(_, writing), _, _, (_, examples)] = compared_worlds(false);
    let [writing, examples] = [writing, examples].map(|world| on_rows(650).tally(world, 0, 16));
    let gains = [&writing, &examples].map(|runs| runs.mean(|run| run.finalists_gain));
    assert!(gains.iter().all(|gain| *gain > 0.2), "{gains:?}");
    let wasted = share_of(&writing, &[Operator::Examples, Operator::Retrieval]);
    assert!(wasted < 0.2, "{wasted}");
    for run in writing.0.iter().chain(&examples.0) {
        let tried = Vec::from_iter(run.operators.iter().map(|account| account.operator));
        assert!(tried.contains(&Operator::Debate) && tried.contains(&Operator::Meta), "{tried:?}");
        assert!(run.calls > 580, "{}", run.calls);
    }
}

#[test]
fn a_rule_that_fixes_the_last_few_failures_is_kept_and_lucky_ones_are_not() {
    let [_, _, (_, world), _] = compared_worlds(false);
    let runs = on_rows(650).tally(world, 0, 20);
    assert!(runs.kept_missing_rule() >= 0.9);
    // The rule is worth 0.08, and each needless one costs about 0.005.
    let gain = runs.mean(|run| run.finalists_gain);
    assert!(gain > 0.055, "{gain}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_budget_is_kept_or_refused_with_the_least_that_works(
        calls in prop_oneof![0u64..50, 50u64..700],
        population in 1usize..9,
        debate_agents in 0usize..5,
        examples: bool,
    ) {
        let mut design = Design::with_defaults(Evidence);
        let settings = &mut design.settings;
        (settings.budget.calls, settings.population) = (calls, population);
        (settings.debate_agents, settings.examples) = (debate_agents, examples);
        if let Err(refusal) = design.plan(None) {
            let least: u64 = refusal.least.parse().unwrap();
            design.settings.budget.calls = least - 1;
            prop_assert!(design.plan(None).is_err());
            design.settings.budget.calls = least;
        }
        let (plan, calls) = (design.plan(None).unwrap(), design.settings.budget.calls);
        prop_assert!(plan.expected_generations >= 1);
        prop_assert!(plan.expected_calls <= calls);
        let run = design.run(World::new(REPORTED[0], Effect::Adding), 1);
        prop_assert!(run.calls <= calls);
        prop_assert_eq!(run.sealed.map(|sealed| sealed.n), Some(plan.sealed_pairs));
    }
}

#[test]
fn recursion_is_claimed_where_rewriting_helps_and_not_where_it_does_nothing() {
    let mut design = Design::with_defaults(Evidence);
    (design.settings.budget.generations, design.settings.sealed_pairs) = (5, Some(50));
    (design.settings.budget.calls, design.settings.examples) = (500, false);
    let [idle, helpful] = [1, 4].map(|insight| {
        lineages(&design, World { insight, ..World::new(REPORTED[0], Effect::Adding) }, 60, 1)
    });
    assert!(idle.iter().filter(|lineage| lineage.was_rewritten).count() >= 10);
    assert_eq!([claimed(&idle, 60), claimed(&helpful, 60)], [0.0, 1.0]);
    assert!(claimed(&idle, 3) <= 0.05);
}
