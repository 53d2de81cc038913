//! Reads the user's files: tables, rows, skills, documents, lenses and code.
//!
//! Every reader has a size limit, and every error names the file, the line where there is one, and
//! a remedy. Nothing here prints.

mod code;
mod document;
mod error;
mod file;
mod front_matter;
mod jobs;
pub mod lenses;
mod prompts;
mod responses;
mod row_options;
mod rows;
mod skill;
mod skill_folder;
mod table;
mod text;
pub mod values;

pub use code::{read_code, read_python};
pub use document::{is_source_code, read_document};
pub use error::{InputError, ParseError, line_after};
pub use file::{is_absent, read_bytes};
pub use jobs::Snippet;
pub use prompts::{prompt_files, read_prompts};
pub use responses::read_responses;
pub use row_options::{ApplicationRole, DecimalMark, RowOptions, is_script};
pub use rows::{DataFiles, Rows, RowsSummary};
pub use skill::{Skill, read_fixed_system, read_improver_text};
pub use text::{encoding_named, parse_toml, read_text};
