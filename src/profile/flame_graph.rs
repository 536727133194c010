//! A profile as a picture.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use inferno::flamegraph::color::{BackgroundColor, Color, PaletteMap};
use inferno::flamegraph::{Direction, Options, TextTruncateDirection};

use super::Profile;

/// Light enough for black text. The widest templates take them in order, so those differ.
const COLOURS: [u32; 14] = [
    0x8e_c5f0, 0xff_b877, 0x93_d6a0, 0xf5_9fa3, 0xc5_aeea, 0xf2_dc7d, 0x82_d6d2, 0xf3_b3dd,
    0xd2_b69a, 0xc6_dc85, 0xa9_b4f5, 0xff_d3b6, 0xb5_e8d5, 0xb8_c4cf,
];
/// Percentages of the distance from white.
const SHADES: [u16; 3] = [100, 50, 160];
const GREY: u32 = 0xe4_e4e4;

impl Profile {
    /// Writes an SVG picture in which each component is as wide as its constraints, and has the
    /// colour of its template.
    pub fn write_flame_graph(&self, out: impl Write) -> io::Result<()> {
        if self.chains.is_empty() {
            return Err(io::Error::other("the circuit has no constraints to draw"));
        }
        let line = |(chain, rows): (&Vec<super::Component>, _)| {
            format!("{} {rows}", Vec::from_iter(chain.iter().map(|it| frame(&it.name))).join(";"))
        };
        let lines: Vec<String> = self.chains.iter().map(line).collect();
        let mut palette = self.palette();
        let mut options = Options::default();
        options.title = "Constraints by component".into();
        (options.count_name, options.name_type) = ("constraints".into(), "Component:".into());
        // A name starts with its template, and ends with arguments.
        options.text_truncate_direction = TextTruncateDirection::Right;
        options.direction = Direction::Inverted;
        options.frame_height = 20;
        options.bgcolors = Some(BackgroundColor::Flat(colour(0xff_ffff)));
        options.stroke_color = inferno::flamegraph::color::StrokeColor::Color(colour(0xff_ffff));
        options.palette_map = Some(&mut palette);
        inferno::flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), out)
    }

    /// The instances of one template share the place of its definition.
    fn palette(&self) -> PaletteMap {
        let mut templates = BTreeMap::<_, Vec<_>>::new();
        self.costs()
            .into_iter()
            .for_each(|cost| templates.entry(cost.span).or_default().push(cost));
        let mut templates = Vec::from_iter(templates.into_values());
        templates.sort_by_key(|costs| Reverse(costs.iter().map(|cost| cost.total).sum::<u64>()));
        let mut palette = PaletteMap::default();
        // The frame around all has no name.
        palette.insert("", colour(GREY));
        let shades =
            SHADES.iter().flat_map(|&percent| COLOURS.map(|rgb| shaded(colour(rgb), percent)));
        for (costs, shade) in templates.iter().zip(shades.cycle()) {
            costs.iter().for_each(|cost| _ = palette.insert(frame(&cost.name), shade));
        }
        palette
    }
}

fn colour(rgb: u32) -> Color {
    let [_, r, g, b] = rgb.to_be_bytes();
    Color { r, g, b }
}

fn shaded(Color { r, g, b }: Color, percent: u16) -> Color {
    let [r, g, b] =
        [r, g, b].map(|part| 255 - (u16::from(255 - part) * percent / 100).min(255) as u8);
    Color { r, g, b }
}

/// In inferno's input, `;` separates frames, and a line ends with one or two counts, each after a space.
fn frame(name: &str) -> String {
    let may_have_spaces = name.ends_with([')', '>']);
    name.replace(
        |c: char| c == ';' || c == '#' || c.is_control() || c.is_whitespace() && !may_have_spaces,
        "_",
    )
}
