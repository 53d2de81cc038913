//! A line plot of a measure over the generations.

use minijinja::Value;
use rase_core::text::clip;

use super::{CHARACTER_WIDTH, Canvas, Heading, Scale, WIDTH, tooltip};
use crate::analysis::Figure;

const LEFT: f64 = 46.0;
const PLOT_HEIGHT: f64 = 170.0;
/// The maximum number of points with error bars. A longer series shows its intervals as a band.
const MAX_ERROR_BARS: usize = 24;

pub(in crate::page) struct Series {
    pub name: String,
    pub points: Vec<(u32, Figure)>,
}

/// Draws the plot, or returns `None` if there are no points. The value axis always includes zero
/// and `axis_extent`.
pub(in crate::page) fn lines(
    heading: Heading,
    series: Vec<Series>,
    axis_extent: f64,
) -> Option<Value> {
    lines_over("Generation", heading, series, axis_extent)
}

/// As [`lines`], over something else that is counted.
pub(in crate::page) fn lines_over(
    unit: &str,
    heading: Heading,
    mut series: Vec<Series>,
    axis_extent: f64,
) -> Option<Value> {
    series.retain(|line| !line.points.is_empty());
    let points = || series.iter().flat_map(|line| &line.points);
    let last = points().map(|(generation, _)| *generation).max()?;
    let mut canvas = Canvas::new(heading);
    let top = legend(&mut canvas, &series);
    let bottom = top + PLOT_HEIGHT;
    let values = points()
        .flat_map(|(_, figure)| figure.interval.into_iter().flatten().chain([figure.value]));
    let y = Scale::over(values.chain([axis_extent]), 0.001, [bottom, top]);
    let mut x = Scale::over([last.into()].into_iter(), 1.0, [LEFT + 20.0, WIDTH - 24.0]);
    x.ends[1] = last.max(1).into();
    for (tick, label) in y.ticks() {
        canvas.rule([LEFT, y.to_pixel(tick)], [WIDTH, y.to_pixel(tick)], tick == 0.0);
        canvas.label([LEFT - 6.0, y.to_pixel(tick) + 4.0], "end", &label);
    }
    for (tick, label) in x.ticks().filter(|(tick, _)| *tick <= last.into()) {
        canvas.label([x.to_pixel(tick), bottom + 18.0], "middle", &label);
    }
    canvas.label([(LEFT + WIDTH) / 2.0, bottom + 36.0], "middle", unit);
    for (index, line) in series.iter().enumerate() {
        // Each series is shifted sideways, so that error bars do not hide one another.
        let shift = (index as f64 - (series.len() - 1) as f64 / 2.0)
            * (30.0 / series.len() as f64).min(7.0);
        canvas.in_colour(index, |canvas| {
            draw(canvas, line, |at, value| [x.to_pixel(at.into()) + shift, y.to_pixel(value)])
        });
    }
    Some(canvas.finish([WIDTH, bottom + 42.0], "img", heading.title))
}

fn draw(canvas: &mut Canvas, Series { name, points }: &Series, at: impl Fn(u32, f64) -> [f64; 2]) {
    canvas.stroke(
        points.iter().map(|(x, figure)| at(*x, figure.value)),
        r#"fill="none" stroke-width="2" stroke-linejoin="round""#,
    );
    if points.len() > MAX_ERROR_BARS {
        let edge = |end: usize| {
            points.iter().map(move |(x, figure)| {
                (*x, figure.interval.map_or(figure.value, |ends| ends[end]))
            })
        };
        return canvas.stroke(
            edge(0).chain(edge(1).rev()).map(|(x, y)| at(x, y)),
            r#"stroke="none" opacity=".18""#,
        );
    }
    for (x, figure) in points {
        if let Some(ends) = figure.interval {
            canvas.stroke(ends.map(|end| at(*x, end)), r#"stroke-width="1.5" opacity=".55""#);
        }
        canvas.dot(at(*x, figure.value), 4.0, &tooltip(name, figure));
    }
}

/// Draws the legend, and returns the y coordinate at which the plot can start.
fn legend(canvas: &mut Canvas, series: &[Series]) -> f64 {
    let [mut x, mut y] = [0.0, 36.0];
    for (index, line) in series.iter().enumerate() {
        let name = clip(&line.name, 50);
        let width = 30.0 + CHARACTER_WIDTH * name.chars().count() as f64;
        if x > 0.0 && x + width > WIDTH {
            [x, y] = [0.0, y + 18.0];
        }
        canvas.in_colour(index, |canvas| canvas.dot([x + 4.0, y - 4.0], 4.0, &line.name));
        canvas.label([x + 13.0, y], "start", &name);
        x += width;
    }
    y + 18.0
}
