//! The simulated task and model that the loop runs against.

use async_trait::async_trait;
use rase_core::{
    Artifact, ArtifactKind, Call, Digest, Fault, Finish, Instance, Message, ModelIdentity, Origin,
    Reply, Role, Source, Task, TaskInfo, Verdict,
};
use rase_model::{Backend, Delivery, ModelError};

use crate::{Skill, World};

const RULE: &str = "Follow rule ";

const LABELS: u64 = 12;

fn rules_in(skill: &str) -> Vec<u64> {
    let number = |rest: &str| rest.split('.').next()?.parse().ok();
    skill.split(RULE).skip(1).filter_map(number).collect()
}

impl From<&Artifact> for Skill {
    fn from(artifact: &Artifact) -> Self {
        let retrieved = artifact.retrieval.map_or(0, |retrieval| retrieval.nearest);
        Self { rules: rules_in(&artifact.text), examples: artifact.examples.len() + retrieved }
    }
}

/// An instance of a task. Its key is a label that its prompt does not hint at.
pub fn instance(task: u64, number: u64) -> Instance {
    let key = format!("kind{:02}", number % LABELS);
    let prompt = format!("Name the kind of item {task} {number}");
    Instance { prompt, variant: Some(key.clone()), key, ..Instance::default() }
}

impl World {
    /// The instance that a solver's `messages` ask, and the score of the answer. Returns `None` if
    /// they ask none.
    pub fn attempt(&self, messages: &[Message]) -> Option<(Instance, Option<f64>)> {
        let asked = messages.last()?.content.strip_prefix("Name the kind of item ")?;
        let (task, number) = asked.split_once(' ')?;
        let (task, number) = (task.parse().ok()?, number.parse().ok()?);
        let skill =
            Skill { rules: rules_in(&messages[0].content), examples: messages.len() / 2 - 1 };
        let score = self.score(&skill, task, number, Digest::of(&messages).as_u64());
        Some((instance(task, number), score))
    }

    /// Adds a rule to the first text in `request` that is between the two `marks`, and returns it
    /// between them. The rule's effect is unknown to the writer, unless it has insight.
    pub fn rewrite(&self, request: &str, [open, close]: [&str; 2], seed: u32) -> Option<String> {
        let (parent, guide) = request.split_once(open)?.1.split_once(close)?;
        let is_meta = request.starts_with("A writer revises");
        // The notebook also quotes rules, so only those in the improver's own prompt are hints.
        let own_prompt = guide.rsplit("\n\n").next().unwrap_or_default();
        let rule = self.next_rule(&if is_meta { Vec::new() } else { rules_in(own_prompt) }, seed);
        Some(format!("{open}{parent}\n{RULE}{rule}.{close}"))
    }
}

/// The marks around the skill in a request of this search.
pub const INSTRUCTIONS: [&str; 2] = ["<instructions>\n", "\n</instructions>"];

/// A task whose answers are scores: the model replies with a number, and the task returns it as the
/// verdict's score.
pub(crate) struct SimulatedTask {
    number: u64,
    info: TaskInfo,
}

impl SimulatedTask {
    pub fn new(number: u64) -> Self {
        let info = TaskInfo {
            id: format!("quiz-{number}"),
            version: "1".to_owned(),
            category: "simulated".to_owned(),
            summary: String::new(),
            kind: ArtifactKind::Skill,
            origin: Origin::Generated,
            optional: false,
            dimensions: Vec::new(),
            max_reply_tokens: 8,
            baseline: None,
            anchors: Vec::new(),
            max_turns: None,
        };
        Self { number, info }
    }
}

#[async_trait]
impl Task for SimulatedTask {
    fn info(&self) -> &TaskInfo {
        &self.info
    }

    async fn generate(&self, source: &Source) -> Result<Instance, Fault> {
        match source {
            Source::Drawn { seed, .. } => Ok(instance(self.number, *seed)),
            Source::Row(_) => Err(Fault::Declined("it reads no rows".to_owned())),
        }
    }

    async fn evaluate(&self, instance: &Instance, answer: &str) -> Result<Verdict, Fault> {
        if answer == "trap" {
            return Err(Fault::Trap("on purpose".to_owned()));
        }
        let score: f64 = answer.parse().unwrap_or(0.0);
        Ok(Verdict {
            score,
            success: score == 1.0,
            well_formed: true,
            dimensions: Vec::new(),
            feedback: String::new(),
            expected: Some(instance.key.clone()),
            raw: None,
        })
    }
}

/// A model that answers with the world's score. As an improver it adds one new rule.
pub(crate) struct SimulatedModel {
    world: World,
    identity: ModelIdentity,
}

impl SimulatedModel {
    pub fn new(world: World) -> Self {
        let [backend, name] = ["calibration", "simulated"].map(str::to_owned);
        let identity =
            ModelIdentity { backend, name, digest: None, context: 8192, simulated: true };
        Self { world, identity }
    }
}

#[async_trait]
impl Backend for SimulatedModel {
    fn identity(&self) -> &ModelIdentity {
        &self.identity
    }

    fn concurrency(&self) -> usize {
        1
    }

    async fn complete(&self, call: &Call, seed: u32) -> Result<Delivery, ModelError> {
        let messages = &call.request.messages;
        let request = &messages[messages.len() - 1].content;
        let text = match call.role {
            Role::Solver => {
                let score = self.world.attempt(messages).and_then(|(_, score)| score);
                score.map_or("trap".to_owned(), |score| score.to_string())
            }
            Role::Improver | Role::Meta => {
                self.world.rewrite(request, INSTRUCTIONS, seed).unwrap_or_default()
            }
            Role::Probe | Role::Debate | Role::Judge => "Go on.".to_owned(),
        };
        let prompt_tokens = messages.iter().map(|turn| turn.content.len() as u64 / 4).sum();
        let reply_tokens = text.len() as u64 / 4;
        Ok(Reply { prompt_tokens, reply_tokens, ..Reply::unpaid(text, Finish::Complete) }.into())
    }
}
