//! The README's chart: three panels of bars, with a row for each circuit.

use std::fmt::Write;

use crate::{Results, fraction, times};

const NAMES: f64 = 130.0;
const PANEL: f64 = 240.0;
const ROW: f64 = 22.0;
const TOP: f64 = 36.0;

struct Panel {
    title: &'static str,
    colour: &'static str,
    value: fn(&Results) -> Option<f64>,
    label: fn(Option<f64>) -> String,
}

const PANELS: [Panel; 3] = [
    Panel {
        title: "Build speed, times circom's",
        colour: "#2166ac",
        value: Results::build_ratio,
        label: times,
    },
    Panel {
        title: "Witness speed, times the best peer's",
        colour: "#1b7837",
        value: Results::witness_ratio,
        label: times,
    },
    Panel {
        title: "Constraints, of circom's",
        colour: "#b35806",
        value: Results::size_ratio,
        label: fraction,
    },
];

pub fn draw(all: &[Results]) -> String {
    let (width, height) = (NAMES + 3.0 * PANEL, TOP + ROW * all.len() as f64 + 8.0);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' font-family='sans-serif' font-size='12'>\n\
         <rect width='100%' height='100%' fill='white'/>\n"
    );
    let mut shapes = String::new();
    let mut text = |x: f64, y: f64, style: &str, words: &str| {
        let words = words.replace('&', "&amp;").replace('<', "&lt;");
        writeln!(svg, "<text x='{x:.0}' y='{y:.0}' {style}>{words}</text>").unwrap();
    };
    for (row, results) in all.iter().enumerate() {
        text(NAMES - 8.0, TOP + ROW * row as f64 + 12.0, "text-anchor='end'", &results.name);
    }
    for (column, Panel { title, colour, value, label }) in PANELS.iter().enumerate() {
        let left = NAMES + PANEL * column as f64;
        let scale = (PANEL - 55.0) / all.iter().filter_map(value).fold(1.0, f64::max);
        text(left, 22.0, "font-weight='bold' font-size='11'", title);
        for (row, value) in all.iter().map(value).enumerate() {
            let (y, length) = (TOP + ROW * row as f64, value.unwrap_or(0.0) * scale);
            writeln!(
                shapes,
                "<rect x='{left}' y='{y}' width='{length:.1}' height='16' fill='{colour}'/>"
            )
            .unwrap();
            text(
                left + length + 4.0,
                y + 12.0,
                "",
                &if value.is_some() { label(value) } else { "no peer run".into() },
            );
        }
    }
    svg + &shapes + "</svg>\n"
}
