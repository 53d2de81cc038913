//! The JSON Schemas of a run folder, an experiment and `analyze`, generated from the Rust types.

use rase_record::{Entry, Launch, Line};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::Value;

use crate::{
    Summary,
    analysis::Analyses,
    experiment::{Design, Findings},
    generation_file::GenerationFile,
};

/// Returns each schema with the name of its file in `docs/schemas/`.
pub fn schemas() -> [(&'static str, Value); 7] {
    [
        ("journal-line.json", schema::<Line<Entry>>()),
        ("summary.json", schema::<Summary>()),
        ("generation.json", schema::<GenerationFile>()),
        ("launch.json", schema::<Launch>()),
        ("analysis.json", schema::<Analyses>()),
        ("experiment.json", schema::<Design>()),
        ("findings.json", schema::<Findings>()),
    ]
}

fn schema<T: JsonSchema>() -> Value {
    let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    generator.into_root_schema_for::<T>().to_value()
}
