//! The tools with which an agent reads its skill's references and runs its scripts.
//!
//! Both look a path up among the files that the run recorded, so no path can reach the host's disk.

use std::{collections::BTreeMap, sync::Arc};

use rase_core::{
    Artifact, Fault, Limit, SkillFolder, Tool, ToolCall,
    environment::{MAX_OBSERVATION_BYTES, READ_REFERENCE, RUN_SCRIPT},
    guest::{PythonRuntime, Step, Transcript},
    text::clip,
};
use serde_json::{Value, json};

const RUNNER: &str = include_str!("../../python/run_script.py");
/// This leaves room in an observation for the line that says how to read on.
const PAGE_BYTES: usize = MAX_OBSERVATION_BYTES - 200;
const MAX_LISTING_BYTES: usize = 1000;

pub(super) struct SkillTools {
    folder: Arc<SkillFolder>,
    /// The references that the search has changed.
    changed: BTreeMap<String, String>,
    python: Option<Arc<dyn PythonRuntime>>,
}

impl SkillTools {
    pub fn new(
        folder: Arc<SkillFolder>,
        skill: &Artifact,
        python: Option<Arc<dyn PythonRuntime>>,
    ) -> Self {
        Self { folder, changed: skill.references.clone(), python }
    }

    pub fn tools(&self) -> Vec<Tool> {
        let tool = |name: &str, purpose: &str, paths: String, mut properties: Value| {
            properties["path"]["type"] = "string".into();
            (!paths.is_empty()).then(|| Tool {
                name: name.to_owned(),
                description: format!("{purpose}: {paths}"),
                parameters: json!({ "type": "object", "properties": properties, "required": ["path"] }),
            })
        };
        let reading = json!({ "path": {}, "page": { "type": "integer" } });
        let arguments = json!({ "type": "array", "items": { "type": "string" } });
        let running = json!({ "path": {}, "arguments": arguments, "stdin": { "type": "string" } });
        let tools = [
            tool(
                READ_REFERENCE,
                "Read a file of your skill",
                listing(self.folder.references()),
                reading,
            ),
            tool(
                RUN_SCRIPT,
                "Run a Python script of your skill",
                listing(self.folder.scripts()),
                running,
            ),
        ];
        tools.into_iter().flatten().collect()
    }

    /// Returns the observation, or `None` if `call` is of one of the environment's tools.
    pub async fn call(
        &self,
        ToolCall { name, arguments }: &ToolCall,
        is_replay: bool,
    ) -> Option<String> {
        let arguments = json!(arguments);
        let path = arguments["path"].as_str().unwrap_or_default();
        match name.as_str() {
            READ_REFERENCE => Some(self.read(path, arguments["page"].as_u64().unwrap_or(1))),
            RUN_SCRIPT => Some(self.run(path, &arguments, is_replay).await),
            _ => None,
        }
    }

    fn read(&self, asked: &str, number: u64) -> String {
        let Some((path, text)) = self.folder.reference(asked) else {
            return format!(
                "There is no such file. Your skill has: {}",
                listing(self.folder.references())
            );
        };
        let pages = pages(self.changed.get(path).map_or(text, String::as_str));
        match (pages.get(number.max(1) as usize - 1), pages.len()) {
            (Some(page), 1) => (*page).to_owned(),
            (Some(page), count) => format!("{page}\n(This is page {} of {count}.)", number.max(1)),
            (None, count) => format!("The file ends at page {count}."),
        }
    }

    async fn run(&self, asked: &str, arguments: &Value, is_replay: bool) -> String {
        let Some((python, (path, _))) = self.python.as_ref().zip(self.folder.script(asked)) else {
            return format!(
                "There is no such script. Your skill has: {}",
                listing(self.folder.scripts())
            );
        };
        let sources = BTreeMap::from_iter(self.folder.scripts());
        let current = |(path, text)| (path, self.changed.get(path).map_or(text, String::as_str));
        let files = BTreeMap::from_iter(self.folder.references().map(current));
        let request =
            json!({ "path": path, "call": arguments, "sources": sources, "files": files });
        // With no allowance of calls, a script cannot reach the model.
        let transcript = Transcript { is_replay, ..Transcript::default() };
        match python
            .call(RUNNER, "main", &json!([request.to_string()]).to_string(), transcript)
            .await
        {
            Step::Ended(Ok(output)) => serde_json::from_str(&output).unwrap_or_default(),
            // A replay allows more time, and must give the same text.
            Step::Ended(Err(Fault::Limit(Limit::Time(_)))) => "The script ran out of time.".into(),
            Step::Ended(Err(fault)) => format!("The script was stopped: {fault}"),
            Step::Asks(_) => "A script cannot call the model.".to_owned(),
        }
    }
}

fn listing<'f>(files: impl Iterator<Item = (&'f str, &'f str)>) -> String {
    clip(&Vec::from_iter(files.map(|(path, _)| path)).join(", "), MAX_LISTING_BYTES)
}

/// Splits `text` into one page or more, at the ends of lines where it can.
fn pages(mut text: &str) -> Vec<&str> {
    let mut pages = Vec::new();
    while text.len() > PAGE_BYTES {
        let limit = text.floor_char_boundary(PAGE_BYTES);
        let (page, rest) = text.split_at(text[..limit].rfind('\n').map_or(limit, |end| end + 1));
        pages.push(page);
        text = rest;
    }
    pages.push(text);
    pages
}
