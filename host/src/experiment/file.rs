//! Reading an experiment's TOML.

use std::{
    collections::HashSet,
    path::{Path, absolute},
};

use clap::Arg;
use rase_core::text::{clip, one_line};
use rase_report::experiment::Design;
use serde::{Deserialize, de::IntoDeserializer};
use toml::{
    Spanned, Value,
    de::{DeTable, DeValue},
};

use super::{arms, layer::Layer, slurm};
use crate::{
    cli::Keys,
    error::{Error, Result},
    input::{Flaw, line_after, parse_toml, read_text},
};

const OWN_KEYS: [&str; 5] = ["seeds", "arms", "models", "recursion", "slurm"];
const BUDGET_KEYS: [&str; 4] = ["generations", "max-calls", "max-tokens", "max-time"];
/// Flags of `run` that the experiment sets, each with what to do instead.
const TAKEN_KEYS: [(&str, &str); 6] = [
    ("seed", "Give `seeds`"),
    ("sealed-seed", "Give `seeds`: the arms share each seed's sealed instances"),
    ("log-dir", "Give --out"),
    ("json", "Give --json"),
    ("policy", "Give --policy"),
    ("challenger", "Give an arm with `skill`"),
];
const USUAL_SEEDS: u64 = 5;
const USUAL_STARTS: usize = 2;
const MOST_STARTS: usize = 100;
/// Of arms, and of models.
const MOST_ENTRIES: usize = 50;
const MOST_SEEDS: usize = 1000;

type Node<'t> = Spanned<DeValue<'t>>;

/// An arm or a model.
pub struct Entry {
    pub name: String,
    pub layer: Layer,
}

pub struct File {
    pub shared: Layer,
    pub seeds: Vec<u64>,
    pub arms: Vec<Entry>,
    pub models: Vec<Entry>,
    /// What each fresh start of the recursion test changes.
    pub starts: Vec<Layer>,
    /// Options of `sbatch`.
    pub slurm: Vec<(String, Option<String>)>,
}

impl File {
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path, 1, "the experiment's file")?;
        // A resumed run is in another folder.
        let keys = Keys::of("run", &absolute(path).map_err(Error::input)?);
        Reader { text: &text, keys }.file().map_err(|flaw| flaw.of(path))
    }
}

struct Reader<'t> {
    text: &'t str,
    keys: Keys,
}

impl Reader<'_> {
    fn file(&self) -> Result<File, Flaw> {
        parse_toml::<toml::Table>(self.text)?;
        let top = DeTable::parse(self.text).map_err(Flaw::whole)?.into_inner();
        let built_in = |name: &str| Entry {
            name: name.to_owned(),
            layer: arms::named(name).unwrap_or_default(),
        };
        let mut file = File {
            shared: Layer::default(),
            seeds: (1..=USUAL_SEEDS).collect(),
            arms: arms::BUILT_IN.map(built_in).into(),
            models: Vec::new(),
            starts: vec![Layer::default(); USUAL_STARTS],
            slurm: Vec::new(),
        };
        for (key, node) in &top {
            match key.get_ref().as_ref() {
                "seeds" => file.seeds = self.seeds(node)?,
                "arms" => file.arms = self.entries("arms", node, Self::arm)?,
                "models" => file.models = self.entries("models", node, Self::model)?,
                "recursion" => file.starts = self.starts(node)?,
                "slurm" => file.slurm = self.slurm(node)?,
                key => self.set(&mut file.shared, key, node, |_| Ok(()))?,
            }
        }
        if let Some(node) = top.get("model")
            && !file.models.is_empty()
            && file.models.iter().all(|own| own.layer.has("model"))
        {
            return Err(
                self.flaw(node, "`models` takes this model's place. Add it there, or leave it out")
            );
        }
        if file.models.is_empty() {
            let name = file.shared.value("model").or(file.shared.value("gguf-path"));
            let name = name.map(|name| name_from(&name)).filter(|name| Design::is_name(name));
            file.models
                .push(Entry { name: name.unwrap_or("default".into()), layer: Layer::default() });
        }
        Ok(file)
    }

    fn flaw(&self, node: &Node, message: impl std::fmt::Display) -> Flaw {
        Flaw::at(line_after(&self.text[..node.span().start]), message)
    }

    fn value<T: for<'d> Deserialize<'d>>(&self, node: &Node, wanted: &str) -> Result<T, Flaw> {
        T::deserialize(node.clone().into_deserializer()).map_err(|_| self.flaw(node, wanted))
    }

    /// `admit` says why a flag has no place in this layer.
    fn set(
        &self,
        layer: &mut Layer,
        key: &str,
        node: &Node,
        admit: impl Fn(&Arg) -> Result<(), String>,
    ) -> Result<(), Flaw> {
        let value: Value = self.value(node, "this number is too large. Put it in quotes")?;
        let flags = || {
            if OWN_KEYS.contains(&key) {
                return Err(misplaced(key));
            } else if key == "model" && value.is_array() {
                return Err("`model` is one model. Give a list as `models`".into());
            }
            let Some(arg) = self.keys.find("run", key) else {
                let known = self.keys.settable("run").filter_map(Arg::get_long);
                return Err(self.keys.unknown(&clip(key, 60), known.chain(OWN_KEYS)));
            };
            let name = arg.get_long().unwrap_or_default();
            if let Some((_, remedy)) = TAKEN_KEYS.iter().find(|(taken, _)| *taken == name) {
                return Err(format!("the experiment sets `{key}` itself. {remedy}"));
            }
            if name == "level"
                && value.as_str().is_some_and(|level| level.eq_ignore_ascii_case("auto"))
            {
                return Err(
                    "runs on different levels do not compare. Give easy, medium or hard".into()
                );
            }
            admit(arg)?;
            Ok((name, self.keys.flags(arg, key, value)?))
        };
        let (name, words) = flags().map_err(|fault| self.flaw(node, fault))?;
        layer.set(name, words);
        Ok(())
    }

    fn seeds(&self, node: &Node) -> Result<Vec<u64>, Flaw> {
        let wanted = format!(
            "`seeds` is a count, or a list of different whole numbers, from 1 to {MOST_SEEDS} of them"
        );
        let seeds: Vec<u64> = match node.get_ref() {
            DeValue::Array(_) => self.value(node, &wanted)?,
            _ => (1..=self.value(node, &wanted)?).take(MOST_SEEDS + 1).collect(),
        };
        let is_usable = (1..=MOST_SEEDS).contains(&seeds.len())
            && HashSet::<&u64>::from_iter(&seeds).len() == seeds.len();
        if is_usable { Ok(seeds) } else { Err(self.flaw(node, wanted)) }
    }

    fn entries(
        &self,
        key: &str,
        node: &Node,
        read: fn(&Self, &Node) -> Result<Entry, Flaw>,
    ) -> Result<Vec<Entry>, Flaw> {
        let nodes = node.get_ref().as_array().filter(|all| (1..=MOST_ENTRIES).contains(&all.len()));
        let nodes = nodes.ok_or_else(|| {
            self.flaw(node, format!("`{key}` is a list of 1 to {MOST_ENTRIES} names or tables. Write {key} = [\"…\"], or a [[{key}]] for each"))
        })?;
        let mut entries: Vec<Entry> = Vec::new();
        for node in nodes.iter() {
            let entry = read(self, node)?;
            let name = clip(&one_line(&entry.name), 70);
            if !Design::is_name(&entry.name) {
                let fault = format!(
                    "`{name}` cannot name a folder. Give a `name` of up to 60 letters, digits and hyphens"
                );
                return Err(self.flaw(node, fault));
            }
            // Some file systems take the two for one folder.
            if entries.iter().any(|other| other.name.to_lowercase() == entry.name.to_lowercase()) {
                return Err(self.flaw(
                    node,
                    format!("two {key} are called `{name}`. Give one a `name` of its own"),
                ));
            }
            entries.push(entry);
        }
        Ok(entries)
    }

    /// A table's `name`, and its other keys as flags.
    fn table(
        &self,
        node: &Node,
        admit: impl Fn(&Arg) -> Result<(), String>,
    ) -> Result<(Option<String>, Layer), Flaw> {
        let table = node
            .get_ref()
            .as_table()
            .ok_or_else(|| self.flaw(node, "give a name in quotes, or a table"))?;
        let (mut name, mut layer) = (None, Layer::default());
        for (key, node) in table {
            match key.get_ref().as_ref() {
                "name" => name = Some(self.value(node, "a `name` is a text in quotes")?),
                key => self.set(&mut layer, key, node, &admit)?,
            }
        }
        Ok((name, layer))
    }

    fn arm(&self, node: &Node) -> Result<Entry, Flaw> {
        let admit = |arg: &Arg| match arg.get_long().unwrap_or_default() {
            name if arms::OWN_KEYS.contains(&name) => Ok(()),
            name if is_models(arg) => Err(format!(
                "`{name}` is a model's. Put it under `models`, and every arm runs on each"
            )),
            name => Err(format!(
                "`{name}` must be the same in every arm. Put it at the top of the file, before any [section]"
            )),
        };
        let (name, mut layer) = match node.get_ref().as_str() {
            Some(name) if arms::named(name).is_some() => (Some(name.to_owned()), Layer::default()),
            Some(file) if arms::is_improver(file) => {
                let mut layer = Layer::default();
                self.set(&mut layer, "improver", node, admit)?;
                (None, layer)
            }
            Some(name) => {
                let (name, known) = (clip(&one_line(name), 60), arms::BUILT_IN.join(", "));
                return Err(self.flaw(node, format!(
                    "there is no arm `{name}`. Choose from {known}, a strategy or an improver's file. \
                     A skill of your own is {{ name = \"human\", skill = \"FILE\" }}"
                )));
            }
            None => self.table(node, admit)?,
        };
        let own = || ["strategy", "improver", "skill"].iter().find_map(|key| layer.value(key));
        let name = name.or_else(|| own().map(|own| name_from(&own)));
        let name = name.ok_or_else(|| self.flaw(node, "this arm needs a `name`"))?;
        if let Some(file) = layer.value("skill") {
            layer.take("skill");
            if let Some(key) = arms::OWN_KEYS.iter().find(|key| layer.has(key)) {
                let fault = format!(
                    "an arm with a `skill` holds no search, so `{key}` would do nothing. Leave one out"
                );
                return Err(self.flaw(node, fault));
            }
            layer = layer.with("challenger", file);
        }
        Ok(Entry { layer: arms::named(&name).unwrap_or_default().under(&layer), name })
    }

    fn model(&self, node: &Node) -> Result<Entry, Flaw> {
        let admit = |arg: &Arg| {
            match arg.get_long().unwrap_or_default() {
            name @ ("dry-run" | "judge-model" | "max-reply-tokens") => Err(name),
            _ if is_models(arg) => Ok(()),
            name => Err(name),
        }
        .map_err(|name| format!("`{name}` must be the same for every model. Put it at the top of the file, before any [section]"))
        };
        let (name, layer) = match node.get_ref().as_str() {
            Some(model) => (None, Layer::default().with("model", model)),
            None => self.table(node, admit)?,
        };
        if !["model", "gguf-path", "endpoint", "backend"].iter().any(|key| layer.has(key)) {
            return Err(self.flaw(
                node,
                "a `name` is only a label. Give this model a `model` or a `gguf-path`",
            ));
        }
        let own = || layer.value("model").or(layer.value("gguf-path")).map(|own| name_from(&own));
        let name = name.or_else(own).ok_or_else(|| self.flaw(node, "this model needs a `name`"))?;
        Ok(Entry { name, layer })
    }

    fn starts(&self, node: &Node) -> Result<Vec<Layer>, Flaw> {
        let Some(table) = node.get_ref().as_table() else {
            let is_on: bool = self.value(node, "`recursion` is false, or a section")?;
            return Ok(vec![Layer::default(); if is_on { USUAL_STARTS } else { 0 }]);
        };
        let (mut budget, mut count, mut skills) = (Layer::default(), None, Vec::new());
        let wanted = format!("`starts` is a number from 1 to {MOST_STARTS}");
        for (key, node) in table {
            match key.get_ref().as_ref() {
                "starts" => match self.value(node, &wanted)? {
                    starts @ 1..=MOST_STARTS => count = Some(starts),
                    _ => return Err(self.flaw(node, wanted)),
                },
                "skills" => {
                    let files = node.get_ref().as_array().filter(|all| all.len() <= MOST_STARTS);
                    let files = files.ok_or_else(|| self.flaw(node, format!("`skills` is a list of up to {MOST_STARTS} files")))?;
                    for file in files.iter() {
                        let mut layer = Layer::default();
                        self.set(&mut layer, "skill", file, |_| Ok(()))?;
                        skills.push(layer);
                    }
                }
                key => self.set(&mut budget, key, node, |arg| match arg.get_long() {
                    Some(name) if BUDGET_KEYS.contains(&name) => Ok(()),
                    _ => Err(format!(
                        "[recursion] takes starts, skills, {}. Put `{key}` at the top of the file, before any [section]",
                        BUDGET_KEYS.join(", ")
                    )),
                })?,
            }
        }
        let count = count.unwrap_or(if skills.is_empty() { USUAL_STARTS } else { skills.len() });
        if count < skills.len() {
            let fault = format!(
                "each of `skills` needs a start. Give `starts` of {} or more",
                skills.len()
            );
            return Err(self.flaw(node, fault));
        }
        skills.extend(skills.is_empty().then(Layer::default));
        Ok(skills.iter().cycle().take(count).map(|skill| budget.clone().under(skill)).collect())
    }

    fn slurm(&self, node: &Node) -> Result<Vec<(String, Option<String>)>, Flaw> {
        let table = node
            .get_ref()
            .as_table()
            .ok_or_else(|| self.flaw(node, "[slurm] is a section of sbatch's options"))?;
        let wanted = "an option of sbatch takes a text, a number or true";
        let mut options = Vec::new();
        for (key, node) in table {
            let name = key.get_ref().replace('_', "-");
            if OWN_KEYS.contains(&&*name) || self.keys.find("run", &name).is_some() {
                return Err(self.flaw(node, misplaced(&name)));
            }
            slurm::check_option(&name).map_err(|fault| self.flaw(node, fault))?;
            match self.value(node, wanted)? {
                Value::Boolean(is_on) => options.extend(is_on.then_some((name, None))),
                Value::String(text) => options.push((name, Some(text))),
                Value::Datetime(time) => options.push((name, Some(time.to_string()))),
                Value::Integer(number) => options.push((name, Some(number.to_string()))),
                _ => return Err(self.flaw(node, wanted)),
            }
        }
        Ok(options)
    }
}

fn misplaced(key: &str) -> String {
    format!("`{key}` has fallen under a section. Put it at the top of the file, before any")
}

fn is_models(arg: &Arg) -> bool {
    arg.get_help_heading() == Some("Model")
}

/// The last part of a tag, an id or a path, without a file's extension.
fn name_from(text: &str) -> String {
    let last = text.trim_end_matches('/').rsplit('/').next().unwrap_or(text);
    let stem = [".gguf", ".wasm", ".py", ".md", ".txt", ".json"]
        .iter()
        .find_map(|end| last.strip_suffix(end));
    stem.unwrap_or(last).replace(|c: char| !c.is_alphanumeric() && !"_.".contains(c), "-")
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn read(text: &str) -> Result<File, Flaw> {
        Reader { text, keys: Keys::of("run", Path::new("/here/x.toml")) }.file()
    }

    #[test]
    fn layers_give_each_arm_its_own_way_and_the_same_budget() {
        let file = read(
            r#"strategy = "stop"
            max_calls = 500
            seeds = [7, 3]
            models = ["org/big:7b", { gguf-path = "ckpt/step 9.gguf", temperature = 0.5 }]
            arms = ["full", "sampling", "gepa", "mine.py", { name = "no-debate", population = 2 }, { skill = "human.md" }]
            [recursion]
            skills = ["a.md", "b.md"]
            starts = 3"#,
        )
        .unwrap();
        let names = |entries: &[Entry]| {
            Vec::from_iter(entries.iter().map(|own| own.name.clone())).join(" ")
        };
        assert_eq!(names(&file.models), "big-7b step-9");
        assert_eq!(names(&file.arms), "full sampling gepa mine no-debate human");
        let runs = Vec::from_iter(
            file.arms.iter().map(|arm| file.shared.clone().under(&arm.layer).parse().unwrap()),
        );
        assert!(runs.iter().all(|run| run.session.budget.max_calls == Some(500)));
        let strategies =
            Vec::from_iter(runs.iter().map(|run| run.search.strategy.strategy.as_deref()));
        assert_eq!(
            strategies,
            [Some("stop"), None, Some("gepa"), None, Some("stop"), Some("stop")]
        );
        assert_eq!((runs[4].search.debate_agents, runs[4].search.population), (Some(0), 2));
        assert_eq!(
            (runs[5].challenger.as_deref(), &runs[5].skill),
            (Some(Path::new("/here/human.md")), &None)
        );
        let skills = Vec::from_iter(file.starts.iter().filter_map(|start| start.value("skill")));
        assert_eq!(
            (skills.join(" "), file.seeds),
            ("/here/a.md /here/b.md /here/a.md".into(), vec![7, 3])
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(9), ..Default::default() })]

        #[test]
        fn whatever_is_read_names_only_plain_folders(
            key in "arms|models|seeds|recursion|slurm",
            value in r#"(\[("(full|\.\./x\.py|é/|\.|)"|\{name="[./a ]{0,3}"\}|-?[0-9]{1,20})(,"full")?\]|-?[0-9]{1,20}|\{starts=[0-9]{1,3}\})"#,
        ) {
            if let Ok(file) = read(&format!("{key} = {value}")) {
                prop_assert!(file.arms.iter().chain(&file.models).all(|own| Design::is_name(&own.name)));
                prop_assert!((1..=MOST_SEEDS).contains(&file.seeds.len()) && file.starts.len() <= MOST_STARTS);
            }
        }
    }
}
