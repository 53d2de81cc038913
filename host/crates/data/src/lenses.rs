//! The shipped lenses, and the user's own.

use std::{path::Path, sync::LazyLock};

use rase_core::{judging::Lens, text::one_line};

use crate::{
    ParseError,
    error::{InputError, Result},
    parse_toml, read_text,
};

macro_rules! files {
    ($($id:literal),+) => { [$(($id, include_str!(concat!("../builtin/lenses/", $id, ".toml")))),+] };
}

const FILES: [(&str, &str); 19] = files!(
    "pdca",
    "falsification",
    "double-loop",
    "ooda",
    "red-team",
    "calibration",
    "variation-selection",
    "via-negativa",
    "first-principles",
    "five-whys",
    "meddpicc",
    "challenger",
    "staff-review",
    "boring-technology",
    "peer-review",
    "minto",
    "autoresearch",
    "infrastructure",
    "well-architected"
);

fn parse_shipped((id, text): (&str, &str)) -> Lens {
    Lens { id: id.to_owned(), ..toml::from_str(text).expect("the shipped lenses parse") }
}

pub fn builtin() -> &'static [Lens] {
    static PARSED: LazyLock<Vec<Lens>> = LazyLock::new(|| FILES.map(parse_shipped).into());
    &PARSED
}

/// The default lens of `--scorer judge`, used when no `--lens` is given.
pub fn for_answers() -> Lens {
    parse_shipped(("answer", include_str!("../builtin/answer-lens.toml")))
}

pub fn choices() -> String {
    let ids = FILES.map(|(id, _)| id).join(", ");
    format!("Give --lens one of {ids}, or a .toml file. `rase-host lenses` says what each suits")
}

/// Loads a lens. `given` is the path of a file, or else the id of a shipped lens.
pub fn find(given: &Path) -> Result<Lens> {
    if given.extension().is_none() && !given.is_file() {
        let name = given.file_name().unwrap_or_default().to_string_lossy();
        let known = builtin().iter().find(|lens| lens.id.eq_ignore_ascii_case(&name));
        let unknown =
            || InputError::new(format!("there is no lens `{}`. {}", one_line(&name), choices()));
        return known.cloned().ok_or_else(unknown);
    }
    let mut lens: Lens = parse_toml(&read_text(given, 1, "--lens")?)
        .map_err(|parse_error| parse_error.in_file(given))?;
    lens.check().map_err(|fault| ParseError::whole(fault).in_file(given))?;
    if lens.id.is_empty() {
        lens.id = given.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    }
    Ok(Lens { id: one_line(&lens.id), ..lens })
}

#[test]
fn every_shipped_lens_is_whole_and_in_words_of_its_own() {
    let (answers, mut seen) = (for_answers(), std::collections::HashSet::new());
    for lens in builtin().iter().chain([&answers]) {
        assert_eq!(lens.check(), Ok(()), "{}", lens.id);
        assert!(!lens.idea.is_empty(), "{}", lens.id);
        assert!(!lens.suits.is_empty(), "{}", lens.id);
        let levels = lens.dimensions.iter().flat_map(|one| [&one.low, &one.middle, &one.high]);
        for text in levels.chain([&lens.viewpoint]) {
            assert!(text.split(' ').count() >= 4, "{text}");
            assert!(seen.insert(text), "{text}");
        }
    }
}
