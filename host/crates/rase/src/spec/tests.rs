use proptest::prelude::*;

use super::*;

fn spec(toml: &str) -> RunSpec {
    toml::from_str(toml).unwrap()
}

fn refusal(spec: &RunSpec) -> String {
    spec.check().unwrap_err().to_string()
}

#[test]
fn no_two_settings_share_a_name() {
    for key in Key::all() {
        assert!(std::ptr::eq(key, Key::named(&key.name)), "{key:?}");
    }
}

#[test]
fn help_states_the_default_that_is_applied() {
    assert_eq!(RunSpec::default().model.request_timeout().as_secs(), 600);
    assert!(Key::named("request-timeout").help.ends_with("request [default: 10m]"));
}

#[test]
fn a_value_that_a_program_sets_is_held_to_the_flags_range() {
    let mut spec = RunSpec::default();
    spec.search.population = Some(0);
    assert_eq!(refusal(&spec), "invalid value '0' for '--population <N>': 0 is not in 1..=256");
    spec.search.population = Some(1);
    spec.search.alpha = Some(f64::NAN);
    assert!(refusal(&spec).contains("--alpha"));
}

#[test]
fn settings_that_do_not_go_together_are_refused() {
    assert!(refusal(&spec("suite = 'a'\ndata = 'b'")).starts_with("--suite cannot be used with"));
    assert!(refusal(&spec("scorer = 'f1'")).starts_with("--scorer needs --data"));
    assert!(spec("data = 'a'\nsealed-data = 'b'\nheld-out-data = 'c'").check().is_ok());
}

#[test]
fn merging_replaces_a_setting_and_drops_what_it_excludes() {
    let file = spec(
        "data = 'a'\nsealed-data = 'b'\nheld-out-data = 'c'\nscorer = 'f1'\ndry-run = true
         seed = 1\nprotect = ['x', 'y']\nmax-calls = 9",
    );
    let flags = "task = 'sum'\nbackend = 'ollama'\nseed = 2\nprotect = 'z'";
    assert_eq!(file.merge(&spec(flags)), spec(&format!("{flags}\nmax-calls = 9")));
}

#[test]
fn a_mode_keeps_only_its_own_settings() {
    let all = spec("intent = 'a'\ngenerations = 2\ninstances = 3\nseed = 4");
    assert_eq!(all.clone().only(Mode::Eval), spec("instances = 3\nseed = 4"));
    assert_eq!(all.only(Mode::Improve), spec("intent = 'a'\nseed = 4"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(128)
    })]

    #[test]
    fn whatever_is_accepted_survives_serde(
        text in "[0-9]{1,19}|[0-9]|0\\.[0-9]{1,9}|[0-9]{1,3}(ms|m|h|MiB)|true|tab|auto|hard|greedy|,|latin1|\\PC{0,6}",
    ) {
        let mut spec = RunSpec::default();
        let accepted = Key::all().filter(|key| key.push(&mut spec, RawValue::new(&text)).is_ok());
        prop_assert!(accepted.count() > 0);
        prop_assert_eq!(&serde_json::from_str::<RunSpec>(&serde_json::to_string(&spec)?)?, &spec);
        prop_assert_eq!(&toml::from_str::<RunSpec>(&toml::to_string(&spec)?)?, &spec);
    }
}
