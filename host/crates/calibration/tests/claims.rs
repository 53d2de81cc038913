//! A small version of `just calibrate`. The bounds allow for the noise of so few runs. The seeds
//! are fixed, so a failure means that the loop has changed.

use proptest::{prelude::*, test_runner::RngSeed};
use rase_calibration::{
    Design, Effect, REPORTED, Traps, World, gepa, many,
    recursion::{claimed, lineages},
};
use rase_core::stats::mean;
use rase_record::GateRule::{self, Evidence, Greedy};

fn small(gate: GateRule) -> Design {
    let mut design = Design::with_defaults(gate);
    design.settings.budget.calls = 500;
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
    (design.settings.budget.calls, design.settings.budget.generations) = (3000, 3);
    design.settings.sealed_pairs = Some(10);
    assert_eq!(design.plan(None).unwrap().gate_pairs, 300);
    let runs = design.tally(World::new(REPORTED[0], Effect::Step(0.2)), 0, 50);
    assert!(runs.accepted() >= 0.9, "{}", runs.accepted());
    assert!(runs.covered() >= 0.9, "{}", runs.covered());
}

#[test]
fn small_gains_add_up_to_more_than_a_gepa_style_search_finds() {
    let world = World::new(REPORTED[1], Effect::Adding);
    let [gated, greedy] = [Evidence, Greedy].map(|gate| {
        let runs = Design::of_task_calls(gate, 2000).tally(world, 0, 20);
        assert!(runs.0.iter().all(|run| run.task_calls <= 2000));
        runs.mean(|run| run.champions_gain)
    });
    let rival = mean(many(200, |seed| gepa::search(world, seed, 2000, 50).0)).unwrap();
    assert!(rival > 0.05, "{gated} {greedy} {rival}");
    assert!(gated >= rival, "{gated} {greedy} {rival}");
    assert!(gated >= 0.7 * greedy, "{gated} {greedy} {rival}");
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
            design.settings.budget.calls = refusal.least - 1;
            prop_assert!(design.plan(None).is_err());
            design.settings.budget.calls = refusal.least;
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
    (design.settings.budget.generations, design.settings.sealed_pairs) = (3, Some(50));
    let [idle, helpful] = [1, 4].map(|insight| {
        lineages(&design, World { insight, ..World::new(REPORTED[0], Effect::Adding) }, 60, 1)
    });
    assert!(idle.iter().filter(|lineage| lineage.was_rewritten).count() >= 10);
    assert_eq!([claimed(&idle, 60), claimed(&helpful, 60)], [0.0, 1.0]);
    assert!(claimed(&idle, 3) <= 0.05);
}
