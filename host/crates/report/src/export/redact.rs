//! Removes the text of every row, model reply and skill from a journal.
//!
//! Each text becomes a numbered marker, and equal texts get the same marker, so that the statistics
//! can still be checked. Hashes of texts are replaced too, because a hash would let someone confirm
//! a guess at a row. The patterns below name every field of the types that a model or a row fills,
//! so a new field does not compile until it is handled here.

use std::{collections::HashMap, path::Path};

use rase_core::{
    Artifact, Digest, Example, Instance, Judgement, Reply, Request, Retrieval, Row, Trial, Verdict,
    judging::Assessment, template::Template,
};
use rase_record::{
    BlindTrial, DataSet, DebateTurn, Document, Evaluation, Event, FailureMode, ImproverVersion,
    Judging, MarkedPair, MetaTrial, Policy, Proposal, ProposerKind, Remark, Ruling, Settings,
    Setup, Unfrozen,
};

pub struct Redactor {
    original: Digest,
    markers: HashMap<Digest, usize>,
    /// Maps each artifact's id to the id of its redacted version.
    artifacts: HashMap<Digest, Digest>,
}

impl Redactor {
    /// `original` is the journal's last hash.
    pub fn new(original: Digest) -> Self {
        Self { original, markers: HashMap::new(), artifacts: HashMap::new() }
    }

    pub fn redact(&mut self, event: &mut Event) {
        match event {
            Event::Started { setup, judge } => {
                self.setup(setup);
                *judge = setup.judge();
            }
            Event::Call { key, call, reply, served_by, adaptations: _, millis: _, retries: _ } => {
                let Request {
                    messages,
                    schema,
                    tools,
                    temperature: _,
                    max_reply_tokens: _,
                    think: _,
                } = &mut call.request;
                let Reply { text, reasoning, finish: _, prompt_tokens: _, reply_tokens: _ } = reply;
                self.hash(key);
                (*messages, *tools) = Default::default();
                // A schema may list the labels of the rows.
                *schema = None;
                self.texts([text, reasoning].into_iter().chain(served_by));
            }
            Event::Trial { stage: _, call, calls, judge_calls, instance, trial } => {
                let Instance { prompt, key, group, variant, row } = instance;
                calls.iter_mut().chain(judge_calls).chain([call]).for_each(|key| self.hash(key));
                self.texts([prompt, key].into_iter().chain(group).chain(variant));
                if let Some(Row { number: _, cells, saved, chat }) = row {
                    (*cells, *saved, *chat) = Default::default();
                }
                self.trial(trial);
            }
            Event::Analysed { artifact, failure_modes } => {
                self.ids([artifact]);
                for FailureMode { recurring_feedback, task: _, kind: _, count: _, attempts: _ } in
                    failure_modes
                {
                    recurring_feedback.clear();
                }
            }
            Event::Debated { transcript } => {
                self.texts(
                    transcript.iter_mut().map(|DebateTurn { text, agent: _, round: _ }| text),
                );
            }
            Event::ImproverAdopted { improver } => self.improver(improver),
            Event::MetaTried { trial } => {
                let MetaTrial {
                    reply,
                    challenger,
                    incumbent: _,
                    rejection: _,
                    scores: _,
                    adopted: _,
                } = trial;
                self.texts([reply]);
                challenger.iter_mut().for_each(|version| self.improver(version));
            }
            Event::Proposed { proposal } => {
                let Proposal {
                    parent,
                    reply,
                    candidate,
                    copied_answers,
                    stage: _,
                    method: _,
                    improver: _,
                    rejection: _,
                } = proposal;
                self.ids([parent]);
                self.texts(reply.iter_mut().chain(copied_answers));
                candidate.iter_mut().for_each(|candidate| self.artifact(candidate));
            }
            Event::Remarked { remark: Remark { text, kind: _ } } => self.texts([text]),
            Event::Raced { placings } => self.ids(placings.iter_mut().map(|p| &mut p.artifact)),
            Event::GateTested { test } => self.ids([&mut test.champion, &mut test.challenger]),
            Event::Ruled { ruling: Ruling { draft, unfrozen, best_so_far: _, objections: _ } } => {
                self.ids([draft]);
                self.texts(unfrozen.iter_mut().map(|Unfrozen { edit, total: _ }| edit));
            }
            Event::Compared { result, trials, outcome: _ } => {
                self.ids([result]);
                for BlindTrial { first, second, call, pick: _ } in trials {
                    self.ids([first, second]);
                    self.hash(call);
                }
            }
            Event::Rechecked { result, outcome: _ } => self.ids([result]),
            Event::ChampionReplaced { champion } => self.ids([champion]),
            Event::GenerationEnded { leader, population } => {
                self.ids(population.iter_mut().chain([leader]));
            }
            Event::SealOpened { artifact, confirmed: _, pairs: _, strata: _ } => {
                self.ids([artifact])
            }
            // A control's label is kept, because it names a view and is not text from a row.
            Event::TransferTested { pairs, result: _ }
            | Event::Finished {
                pairs,
                controls: _,
                nearest_row: _,
                outcome: _,
                result: _,
                sealed_head: _,
            } => {
                for MarkedPair { label, task: _, scores: _, marks: _ } in pairs {
                    self.texts(label);
                }
            }
            Event::Resumed { policy, budget: _ } => self.policy(policy),
            Event::Aborted { cause } => self.texts([cause]),
            Event::Forecast { .. }
            | Event::SealedCall { .. }
            | Event::Halted { .. }
            | Event::TimedOut { .. }
            | Event::LevelChosen { .. }
            | Event::GenerationBegan { .. }
            | Event::Accounted { .. }
            | Event::Noted { .. }
            | Event::SearchEnded { .. }
            | Event::LoopChanged { .. }
            | Event::PhaseBegan { .. } => {}
        }
    }

    fn setup(&mut self, setup: &mut Setup) {
        let models = [&mut setup.model, &mut setup.improver_model];
        for model in models.into_iter().chain(&mut setup.judge_model) {
            model.name = without_folders(&model.name);
        }
        let Setup { data, baseline, settings, skill_card, policy, redacted_from, .. } = setup;
        let Settings {
            fixed_system,
            template,
            evaluation,
            challenger,
            improver_text,
            machinery,
            judging,
            document,
            training_bank,
            given_banks,
            skill_folders,
            problem,
            ..
        } = settings;
        (*training_bank, *given_banks, *skill_folders) = Default::default();
        if let Some(Judging { lens, prompt, comparison_prompt, samples: _, rules_version: _ }) =
            judging
        {
            // The names of a lens's dimensions are kept, like those of a task's dimensions.
            let levels = lens.dimensions.iter_mut().flat_map(|dimension| {
                [&mut dimension.low, &mut dimension.middle, &mut dimension.high]
            });
            self.texts(levels.chain(&mut lens.suits).chain([
                &mut lens.idea,
                &mut lens.viewpoint,
                prompt,
                comparison_prompt,
            ]));
        }
        if let Some(Document {
            file_name,
            intent,
            facts,
            is_code: _,
            drafts: _,
            until: _,
            counterfactual: _,
        }) = document
        {
            self.texts(facts.iter_mut().chain([file_name, intent]));
        }
        self.texts(problem.iter_mut().flat_map(|names| [&mut names.program, &mut names.evaluator]));
        if let ProposerKind::Script { source, calls: _ } = &mut machinery.proposing {
            self.texts([source]);
        }
        (*skill_card, *template) = (None, Template::default());
        redacted_from.get_or_insert(self.original);
        self.artifact(baseline);
        challenger.iter_mut().for_each(|challenger| self.artifact(challenger));
        self.texts(fixed_system.iter_mut().chain(improver_text));
        self.policy(policy);
        if let Some(Evaluation { rival: Some(rival), seen_rows: _ }) = evaluation {
            self.artifact(rival);
        }
        if let Some(DataSet { file_name, input_field, target_field, digest, rows: _ }) = data {
            // A marker would make the rows of any two redacted runs look the same.
            *digest = Digest::of(&self.original);
            self.texts([file_name, input_field, target_field]);
        }
    }

    /// Redacts the policy's endpoints, which name an institution's machines.
    fn policy(&mut self, policy: &mut Option<Policy>) {
        self.texts(policy.iter_mut().flat_map(|policy| &mut policy.endpoints).flatten());
    }

    fn trial(&mut self, trial: &mut Trial) {
        let Trial {
            artifact,
            prompt,
            reasoning,
            answer,
            judgement,
            label,
            assessment,
            task: _,
            finish: _,
            cost: _,
        } = trial;
        self.ids([artifact]);
        self.texts([prompt, reasoning, answer].into_iter().chain(label));
        if let Some(Assessment {
            flags,
            remarks,
            marks: _,
            gaming: _,
            length: _,
            total: _,
            is_original: _,
        }) = assessment
        {
            self.texts(flags.iter_mut().map(|flag| &mut flag.text).chain([remarks]));
        }
        match judgement {
            Judgement::Broken(cause) => self.texts([cause]),
            Judgement::Verdict(Verdict {
                feedback,
                expected,
                score: _,
                success: _,
                well_formed: _,
                dimensions: _,
                raw: _,
            }) => {
                self.texts(expected.iter_mut().chain([feedback]));
            }
        }
    }

    /// Redacts an artifact, because a skill that a model wrote may quote a row.
    fn artifact(&mut self, artifact: &mut Artifact) {
        let id = artifact.id();
        let Artifact {
            text,
            examples,
            retrieval,
            schema,
            folder,
            references,
            nearest_episodes: _,
            unaided: _,
        } = artifact;
        folder.iter_mut().for_each(|folder| self.hash(folder));
        for (mut path, mut text) in std::mem::take(references) {
            self.texts([&mut path, &mut text]);
            references.insert(path, text);
        }
        retrieval.iter_mut().for_each(|Retrieval { bank, nearest: _ }| self.hash(bank));
        schema.iter_mut().for_each(|schema| *schema = self.marker(Digest::of(schema)).into());
        self.texts([text]);
        for Example { prompt, answer, task: _ } in examples {
            self.texts([prompt, answer]);
        }
        self.artifacts.insert(id, artifact.id());
    }

    fn improver(&mut self, ImproverVersion { prompt, version: _ }: &mut ImproverVersion) {
        self.texts([prompt]);
    }

    fn ids<'e>(&self, ids: impl IntoIterator<Item = &'e mut Digest>) {
        ids.into_iter().for_each(|id| *id = self.artifacts.get(id).copied().unwrap_or_default());
    }

    fn texts<'e>(&mut self, texts: impl IntoIterator<Item = &'e mut String>) {
        for text in texts.into_iter().filter(|text| !text.is_empty()) {
            *text = format!("[text {}]", self.marker(Digest::of_bytes(&*text)));
        }
    }

    fn hash(&mut self, hash: &mut Digest) {
        *hash = Digest::of(&self.marker(*hash));
    }

    fn marker(&mut self, of: Digest) -> usize {
        let next = self.markers.len() + 1;
        *self.markers.entry(of).or_insert(next)
    }
}

/// A local model is named by its path, which tells of a machine and its users.
fn without_folders(name: &str) -> String {
    let is_path = name.starts_with(['/', '.', '~']) || name.ends_with(".gguf");
    let file = Path::new(name).file_name().filter(|_| is_path);
    file.map_or_else(|| name.to_owned(), |file| file.to_string_lossy().into_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_local_model_loses_its_folders_and_a_published_one_keeps_its_owner() {
        let names = ["/home/sam/smol", "sam/models/m.gguf", "Qwen/Qwen3-8B"];
        assert_eq!(names.map(super::without_folders), ["smol", "m.gguf", "Qwen/Qwen3-8B"]);
    }
}
