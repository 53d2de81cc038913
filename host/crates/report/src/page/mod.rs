//! The `report.html` of a run or an experiment: a single file that makes no network request.
//!
//! Templates escape every value. The content security policy allows the page's one script by its
//! hash, so no other script can run.

mod diff;
mod experiment;
mod lineage;
mod measures;
mod plot;
mod run;
mod timeline;

use std::sync::LazyLock;

use base64::{Engine, engine::general_purpose::STANDARD};
use minijinja::{Environment, Value};
use rase_core::{
    Digest,
    text::{rough_time, signed},
};

pub(crate) use self::{experiment::render_experiment, run::render, timeline::Timeline};

macro_rules! template {
    ($name:literal) => {
        ($name, include_str!(concat!("../../templates/page/", $name)))
    };
}

/// The `.html` extension of these names turns on minijinja's escaping.
const TEMPLATES: [(&str, &str); 9] = [
    template!("frame.html"),
    template!("parts.html"),
    template!("run.html"),
    template!("verdict.html"),
    template!("tests.html"),
    template!("document.html"),
    template!("problem.html"),
    template!("search.html"),
    template!("experiment.html"),
];

static PAGES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut pages = Environment::new();
    pages.set_trim_blocks(true);
    pages.set_lstrip_blocks(true);
    for (name, source) in TEMPLATES {
        pages.add_template(name, source).expect("a shipped template parses");
    }
    let or_dash = |value: Option<f64>, show: fn(f64) -> String| value.map_or("–".to_owned(), show);
    pages.add_filter("score", move |value| or_dash(value, |x| format!("{x:.2}")));
    pages.add_filter("gain", move |value| or_dash(value, |x| signed(x, 2)));
    pages.add_filter("rate", move |value| or_dash(value, |x| signed(x, 3)));
    pages.add_filter("mark", move |value| or_dash(value, |x| x.to_string()));
    pages.add_filter("value", crate::format_value);
    pages.add_filter("count", move |value| or_dash(value, with_commas));
    pages.add_filter("time", move |value| or_dash(value, rough_time));
    let (script, style) = (template!("page.js").1, template!("page.css").1);
    let hash = STANDARD.encode(Digest::of_bytes(script).as_bytes());
    for (name, text) in [("script", script), ("script_hash", &hash), ("style", style)] {
        pages.add_global(name, Value::from_safe_string(text.to_owned()));
    }
    pages
});

fn render_template(name: &str, values: Value) -> String {
    let page = PAGES.get_template(name).and_then(|template| template.render(values));
    page.expect("a shipped template renders") + "\n"
}

/// Formats a whole number with commas between groups of three digits.
fn with_commas(number: f64) -> String {
    let digits = format!("{number:.0}");
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    Vec::from_iter(groups).join(",")
}
