pub(crate) const CORRECT: &str = "correct";

/// What an evaluator makes of one answer.
#[derive(Debug, Clone, PartialEq)]
pub struct Verdict {
    /// From 0 to 1.
    pub score: f64,
    pub success: bool,
    /// Whether an answer could be read at all, right or wrong.
    pub well_formed: bool,
    /// A declared dimension that is left out scores 0.
    pub dimensions: Vec<(String, f64)>,
    /// What was wrong. An improver reads this, on training instances only.
    pub feedback: String,
    /// A full-marks answer to reveal with the feedback. It may become a worked example.
    pub expected: Option<String>,
    /// The measurement behind an open-ended score.
    pub raw: Option<f64>,
}

impl Verdict {
    /// A readable answer. It succeeds above 0.9.
    pub fn scored(score: f64, feedback: impl Into<String>) -> Self {
        Self {
            score,
            success: score > 0.9,
            well_formed: true,
            dimensions: Vec::new(),
            feedback: feedback.into(),
            expected: None,
            raw: None,
        }
    }

    /// Nothing could be read from the answer.
    pub fn malformed(feedback: impl Into<String>) -> Self {
        Self { well_formed: false, ..Self::scored(0.0, feedback) }
    }

    /// Pass or fail against one right answer, which the feedback reveals. `given` is what was
    /// read from the reply, if anything.
    pub fn against(right: &str, given: Option<&str>) -> Self {
        let verdict = match given {
            Some(given) if given == right => Self::scored(1.0, "Right."),
            Some(given) => Self::scored(0.0, format!("The answer is {right}, not {given}.")),
            None => Self::malformed(format!("No single answer was given. It is {right}.")),
        };
        let score = verdict.score;
        verdict.dimension(CORRECT, score).expecting(right)
    }

    pub fn dimension(mut self, name: &str, score: impl Into<f64>) -> Self {
        self.dimensions.push((name.to_owned(), score.into()));
        self
    }

    pub fn expecting(mut self, answer: impl Into<String>) -> Self {
        self.expected = Some(answer.into());
        self
    }

    /// Adds a sentence to the feedback of an answer that did not succeed.
    pub fn explaining(mut self, reason: &str) -> Self {
        if !self.success {
            self.feedback = format!("{} {reason}", self.feedback);
        }
        self
    }
}
