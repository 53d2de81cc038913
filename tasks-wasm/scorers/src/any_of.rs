//! Lets a scorer take a target that lists several right answers.

use std::marker::PhantomData;

use rase_sdk::{Config, Info, Instance, Samples, Source, Task, Verdict};
use serde::{Deserialize, Serialize};

/// Scores as `T` does. If the target is a JSON list of texts, the best of their verdicts counts.
pub struct AnyOf<T>(PhantomData<T>);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Keys<K> {
    Several { any_of: Vec<K> },
    One(K),
}

impl<K: Clone> Keys<K> {
    fn instances(&self, prompt: &str) -> Vec<Instance<K>> {
        let keys = match self {
            Self::Several { any_of } => any_of.as_slice(),
            Self::One(key) => std::slice::from_ref(key),
        };
        keys.iter().map(|key| Instance::new(prompt, key.clone())).collect()
    }
}

impl<T: Task<Key: Clone>> Task for AnyOf<T> {
    type Key = Keys<T::Key>;

    fn describe() -> Info {
        T::describe()
    }

    fn generate(source: &mut Source) -> Result<Instance<Self::Key>, String> {
        let listed: Vec<String> = serde_json::from_str(source.field("target")?).unwrap_or_default();
        if listed.is_empty() {
            return T::generate(source).map(|one| Instance::new(one.prompt, Keys::One(one.key)));
        }
        let prompt = source.field("input")?;
        let key = |target: &String| {
            let row = [("input", prompt), ("target", target)];
            Ok(T::generate(&mut Source::from_row(row.into_iter().collect()))?.key)
        };
        let any_of = listed.iter().map(key).collect::<Result<_, String>>()?;
        Ok(Instance::new(prompt, Keys::Several { any_of }))
    }

    fn evaluate(instance: &Instance<Self::Key>, answer: &str, config: &Config) -> Verdict {
        let instances = instance.key.instances(&instance.prompt);
        let verdicts = instances.iter().map(|one| T::evaluate(one, answer, config));
        let best = verdicts.reduce(|best, next| if next.score > best.score { next } else { best });
        best.unwrap_or_else(|| Verdict::malformed("The row has no target."))
    }

    fn samples(instance: &Instance<Self::Key>) -> Samples {
        let instances = instance.key.instances(&instance.prompt);
        let mut samples = instances.first().map(T::samples).unwrap_or_default();
        // What is wrong for the first target may be right for another.
        samples.bad.retain(|bad| {
            instances.len() == 1 || !Self::evaluate(instance, bad, &Config::default()).success
        });
        samples
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{exact::Exact, math::Math, number::Number, target::score};

    #[test]
    fn any_listed_answer_passes_and_a_hedge_between_them_does_not() {
        let words = [("target", r#"["Mars", "the red planet"]"#)];
        let scores = ["Mars", "The red planet.", "Venus", "Mars or Venus"]
            .map(|reply| score::<AnyOf<Exact>>(&words, reply));
        assert_eq!(scores, [1.0, 1.0, 0.0, 0.0]);
        assert_eq!(score::<AnyOf<Number>>(&[("target", r#"["6"]"#)], r"\boxed{6}"), 1.0);
        assert_eq!(score::<AnyOf<Math>>(&[("target", "[1, 2]")], "1"), 0.0);
    }
}
