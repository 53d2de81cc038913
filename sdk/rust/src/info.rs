use crate::{
    Verdict,
    export::catalog::{Anchor, ArtifactKind, Origin, TaskInfo},
};

/// What a task says of itself.
#[derive(Debug, Clone)]
pub struct Info(pub(crate) TaskInfo);

impl Info {
    /// The id and the category are at most 64 of `a-z`, `0-9` and `-`.
    pub fn new(id: &str, category: &str, summary: &str) -> Self {
        Self(TaskInfo {
            id: id.to_owned(),
            version: "1".to_owned(),
            category: category.to_owned(),
            summary: summary.to_owned(),
            kind: ArtifactKind::Skill,
            origin: Origin::Generated,
            optional: false,
            dimensions: vec![crate::verdict::CORRECT.to_owned()],
            max_reply_tokens: 512,
            baseline: None,
            anchors: Vec::new(),
        })
    }

    /// Change it whenever instances or scores change. The default is `1`.
    pub fn version(mut self, version: &str) -> Self {
        self.0.version = version.to_owned();
        self
    }

    /// The names that verdicts use. The default is `correct` alone.
    pub fn dimensions(mut self, names: &[&str]) -> Self {
        self.0.dimensions = names.iter().map(|&name| name.to_owned()).collect();
        self
    }

    /// Room for a full answer, with its reasoning. The default is 512.
    pub fn max_reply_tokens(mut self, tokens: u32) -> Self {
        self.0.max_reply_tokens = tokens;
        self
    }

    /// A measured point on an open-ended scale: this `raw` value shows as this `score`. Give them
    /// in the order of their scores.
    pub fn anchor(mut self, name: &str, raw: f64, score: f64) -> Self {
        self.0.anchors.push(Anchor { name: name.to_owned(), raw, score });
        self
    }

    /// A Python program evolves on it, from `baseline`, and is the answer that `evaluate` gets. It
    /// needs an anchor for the baseline, any for better programs, and last one for a bound.
    pub fn program(mut self, baseline: &str) -> Self {
        (self.0.kind, self.0.baseline) = (ArtifactKind::Program, Some(baseline.to_owned()));
        self.dimensions(&[])
    }

    /// The verdict on a feasible result. Its score follows the lines between the anchors, and goes
    /// on past both ends, squeezed into 0 to 1 with the first anchor at 0.5. So a better `raw`
    /// always scores more. It succeeds from the second anchor on.
    pub fn measured(&self, raw: f64, feedback: impl Into<String>) -> Verdict {
        let share = |pair: &[Anchor]| (raw - pair[0].raw) / (pair[1].raw - pair[0].raw);
        let (anchors, mut pairs) = (&self.0.anchors, self.0.anchors.windows(2));
        let pair = pairs.clone().find(|pair| share(pair) <= 1.0).or(pairs.next_back());
        let pair = pair.expect("a measured task has at least two anchors");
        let anchored = pair[0].score + share(pair) * (pair[1].score - pair[0].score);
        let lead = 3.0 * (anchored - anchors[0].score);
        let verdict = Verdict::scored(0.5 + 0.5 * lead / (1.0 + lead.abs()), feedback);
        Verdict { success: anchored >= anchors[1].score, raw: Some(raw), ..verdict }
    }

    /// The task runs only when it is asked for.
    pub fn optional(mut self) -> Self {
        self.0.optional = true;
        self
    }

    /// The programs that the task runs get the scientific runtime, with numpy and scipy.
    pub fn scientific(self) -> Self {
        #[cfg(target_arch = "wasm32")]
        scientific::rase::plugin::scientific::require(&self.0.id);
        self
    }

    /// A document evolves on it, and is the answer that `evaluate` gets.
    #[doc(hidden)]
    pub fn document(mut self) -> Self {
        self.0.kind = ArtifactKind::Document;
        self.reads_rows()
    }

    /// The task is a scorer: its instances come from the user's rows.
    pub fn reads_rows(mut self) -> Self {
        self.0.origin = Origin::Rows;
        self.optional()
    }
}

#[test]
fn a_better_raw_value_always_scores_more_and_the_baseline_a_half() {
    let info =
        Info::new("a", "b", "").anchor("", 9.0, 0.0).anchor("", 5.0, 0.3).anchor("", 1.0, 1.0);
    let scores =
        [1e6, 20.0, 9.5, 9.0, 6.0, 5.0, 1.0, -50.0].map(|raw| info.measured(raw, "").score);
    assert!(scores.is_sorted_by(|a, b| a < b) && scores[0] > 0.0 && scores[7] < 1.0);
    assert_eq!((scores[3], scores[6]), (0.5, 0.875));
}

#[cfg(target_arch = "wasm32")]
#[allow(unsafe_code)]
mod scientific {
    wit_bindgen::generate!({ path: "../../wit", world: "scientific-programs" });
}
