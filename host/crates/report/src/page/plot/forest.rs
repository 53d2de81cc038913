//! A forest plot: one row for each figure, with its interval.

use minijinja::Value;
use rase_core::text::clip;

use super::{CHARACTER_WIDTH, Canvas, Heading, Scale, WIDTH, tooltip};
use crate::analysis::Figure;

const TOP: f64 = 30.0;
const ROW_HEIGHT: f64 = 34.0;

pub(in crate::page) struct Row {
    pub name: String,
    pub figure: Figure,
    /// The individual values that the figure is the mean of, if there are few enough to plot.
    pub parts: Vec<f64>,
}

/// Draws the plot, or returns `None` if there are no rows. The value axis always includes zero and
/// `axis_extent`.
pub(in crate::page) fn forest(heading: Heading, rows: &[Row], axis_extent: f64) -> Option<Value> {
    let names = Vec::from_iter(rows.iter().map(|row| clip(&row.name, 30)));
    let left = 16.0 + CHARACTER_WIDTH * names.iter().map(|name| name.chars().count()).max()? as f64;
    let bottom = TOP + ROW_HEIGHT * rows.len() as f64;
    let values = |row: &Row| {
        Vec::from_iter(
            row.figure
                .interval
                .into_iter()
                .flatten()
                .chain([row.figure.value])
                .chain(row.parts.clone()),
        )
    };
    let x =
        Scale::over(rows.iter().flat_map(values).chain([axis_extent]), 0.01, [left, WIDTH - 18.0]);
    let mut canvas = Canvas::new(heading);
    for (tick, label) in x.ticks() {
        canvas.rule([x.to_pixel(tick), TOP], [x.to_pixel(tick), bottom], tick == 0.0);
        canvas.label([x.to_pixel(tick), bottom + 16.0], "middle", &label);
    }
    for (index, (Row { name, figure, parts }, short)) in rows.iter().zip(&names).enumerate() {
        let y = TOP + ROW_HEIGHT * (index as f64 + 0.5);
        canvas.label([0.0, y + 4.0], "start", short);
        canvas.in_colour(5, |canvas| {
            parts.iter().for_each(|part| {
                canvas.dot([x.to_pixel(*part), y + 9.0], 2.0, &format!("{part:.3}"))
            });
        });
        canvas.in_colour(0, |canvas| {
            if let Some(ends) = figure.interval {
                canvas.stroke(
                    ends.map(|end| [x.to_pixel(end), y]),
                    r#"stroke-width="2.5" stroke-linecap="round""#,
                );
            }
            canvas.dot([x.to_pixel(figure.value), y], 5.0, &tooltip(name, figure));
        });
    }
    Some(canvas.finish([WIDTH, bottom + 24.0], "img", heading.title))
}
