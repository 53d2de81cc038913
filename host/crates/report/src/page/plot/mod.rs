//! Plots as SVG. Each has its own colours for a light background, which the page's style sheet
//! overrides in dark mode.

mod forest;
mod lines;

use minijinja::{HtmlEscape, Value};

pub(super) use self::{
    forest::{Row, forest},
    lines::{Series, lines, lines_over},
};

const WIDTH: f64 = 400.0;
const INK: &str = "#1c2330";
const FAINT: &str = "#5b6577";
const RULE: &str = "#dde1e8";
/// A palette based on Okabe and Ito's, for readers with red-green colour blindness.
const COLOURS: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#b0558f", "#9a6d00", "#5b6577"];
/// The approximate width of one character of a label, in pixels.
const CHARACTER_WIDTH: f64 = 7.0;

#[derive(Clone, Copy)]
pub(super) struct Heading<'h> {
    pub title: &'h str,
    /// Whether the run is simulated. The title says so, because a plot can be saved on its own.
    pub simulated: bool,
}

pub(super) struct Canvas(String);

impl Canvas {
    pub fn blank() -> Self {
        Self(String::new())
    }

    fn new(Heading { title, simulated }: Heading) -> Self {
        let mut canvas = Self::blank();
        let title = if simulated { &format!("{title} (simulated)") } else { title };
        canvas.add(format!(
            r#"<text class="ink" y="16" font-size="14" font-weight="600" fill="{INK}">{}</text>"#,
            HtmlEscape(title)
        ));
        canvas
    }

    /// Appends `markup`, in which all text must already be escaped.
    pub fn add(&mut self, markup: impl AsRef<str>) {
        self.0 += markup.as_ref();
    }

    pub fn label(&mut self, [x, y]: [f64; 2], anchor: &str, text: &str) {
        self.add(format!(r#"<text class="faint" x="{x:.1}" y="{y:.1}" text-anchor="{anchor}" fill="{FAINT}">{}</text>"#, HtmlEscape(text)));
    }

    fn rule(&mut self, [x1, y1]: [f64; 2], [x2, y2]: [f64; 2], is_zero: bool) {
        let (class, colour) = if is_zero { ("zero", FAINT) } else { ("rule", RULE) };
        self.add(format!(
            r#"<path class="{class}" d="M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}" stroke="{colour}"/>"#
        ));
    }

    fn in_colour(&mut self, place: usize, draw: impl FnOnce(&mut Self)) {
        let (place, colour) = (place % COLOURS.len(), COLOURS[place % COLOURS.len()]);
        self.add(format!(r#"<g class="c{place}" fill="{colour}" stroke="{colour}">"#));
        draw(self);
        self.add("</g>");
    }

    fn stroke(&mut self, points: impl IntoIterator<Item = [f64; 2]>, attributes: &str) {
        let points = Vec::from_iter(points.into_iter().map(|[x, y]| format!("{x:.1},{y:.1}")));
        self.add(format!(r#"<polyline points="{}" {attributes}/>"#, points.join(" ")));
    }

    fn dot(&mut self, [x, y]: [f64; 2], radius: f64, tooltip: &str) {
        self.add(format!(
            r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}" stroke="none"><title>{}</title></circle>"#,
            HtmlEscape(tooltip)
        ));
    }

    pub fn finish(self, [width, height]: [f64; 2], role: &str, name: &str) -> Value {
        Value::from_safe_string(format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="{role}" aria-label="{}" font-family="system-ui, sans-serif" font-size="12">{}</svg>"#,
            HtmlEscape(name),
            self.0
        ))
    }
}

/// A linear map from values to pixels, with ticks at round numbers.
struct Scale {
    ends: [f64; 2],
    step: f64,
    pixels: [f64; 2],
}

impl Scale {
    fn over(values: impl Iterator<Item = f64>, min_step: f64, pixels: [f64; 2]) -> Self {
        let (low, high) = values
            .filter(|value| value.is_finite())
            .fold((0f64, 0f64), |(low, high), value| (low.min(value), high.max(value)));
        let rough = ((high - low) / 5.0).max(min_step);
        let power = 10f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|n| n * power)
            .into_iter()
            .find(|step| *step >= rough * 0.999)
            .unwrap_or(10.0 * power);
        let low = (low / step + 1e-9).floor() * step;
        Self { ends: [low, ((high / step - 1e-9).ceil() * step).max(low + step)], step, pixels }
    }

    fn to_pixel(&self, value: f64) -> f64 {
        let ([low, high], [first, last]) = (self.ends, self.pixels);
        first + (value - low) / (high - low) * (last - first)
    }

    /// The value and the label of each tick.
    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let [first, last] = self.ends.map(|end| (end / self.step).round() as i64);
        let digits = (-self.step.log10() - 1e-9).ceil().max(0.0) as usize;
        (first..=last)
            .map(|n| n as f64 * self.step)
            .map(move |tick| (tick, format!("{tick:.digits$}")))
    }
}

fn tooltip(name: &str, figure: &crate::analysis::Figure) -> String {
    let interval = figure.interval.map(|[low, high]| format!(" ({low:.3} to {high:.3})"));
    format!("{name}: {:.3}{}", figure.value, interval.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_hold_zero_and_every_value() {
        for (values, ticks) in [
            (&[0.3, 1.0][..], "0.0 0.2 0.4 0.6 0.8 1.0"),
            (&[-0.07, 0.31], "-0.1 0.0 0.1 0.2 0.3 0.4"),
            (&[870.0], "0 200 400 600 800 1000"),
            (&[0.0, f64::NAN], "0.00 0.01"),
        ] {
            let scale = Scale::over(values.iter().copied(), 0.01, [0.0, 1.0]);
            assert_eq!(Vec::from_iter(scale.ticks().map(|(_, label)| label)).join(" "), ticks);
        }
    }
}
