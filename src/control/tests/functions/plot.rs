//! Draws the manual's plot of the simulated days.

use std::fmt::Write;

const WIDTH: usize = 360;
const HEIGHT: f64 = 100.0;
/// Pixels across that share one lowest and one highest value.
const SLICE: usize = 3;

/// A day from 06:00. Pairs are the lowest and the highest.
pub struct Panel {
    pub title: String,
    pub scale: [f64; 2],
    pub band: [f64; 2],
    pub values: Vec<f64>,
    pub outdoors: Vec<f64>,
}

pub fn extremes(values: &[f64]) -> [f64; 2] {
    values.iter().fold([f64::MAX, f64::MIN], |[least, most], value| [least.min(*value), most.max(*value)])
}

impl Panel {
    fn y(&self, value: f64) -> f64 {
        HEIGHT * (self.scale[1] - value) / (self.scale[1] - self.scale[0])
    }

    /// As thick as the values swing, so that no peak is lost between two points.
    fn trace(&self, values: &[f64], colour: &str) -> String {
        if values.is_empty() {
            return String::new();
        }
        let slices = values.chunks(values.len() * SLICE / WIDTH).map(extremes).enumerate();
        let point = |at: usize, value: f64| format!("{},{:.0}", at * SLICE + 1, self.y(value));
        let lows = slices.clone().map(|(at, [least, _])| point(at, least));
        let points: Vec<_> = lows.chain(slices.rev().map(|(at, [_, most])| point(at, most))).collect();
        format!("<polygon points='{}' fill='{colour}' stroke='{colour}'/>\n", points.join(" "))
    }

    fn draw(&self) -> String {
        let [bottom, top] = self.band.map(|value| self.y(value));
        let mut svg = format!(
            "<text y='-6'>{}</text><rect y='{top:.1}' width='{WIDTH}' height='{:.1}' fill='#d8eed8'/>\n\
             <rect width='{WIDTH}' height='{HEIGHT}' fill='none' stroke='#ccc'/>\n",
            self.title,
            bottom - top
        );
        for value in self.band {
            let (y, value) = (self.y(value) + 4.0, (value * 10.0).round() / 10.0);
            writeln!(svg, "<text x='-5' y='{y:.0}' text-anchor='end'>{value}</text>").unwrap();
        }
        for hour in (0..=24).step_by(6) {
            let (x, y, hour) = (hour * WIDTH / 24, HEIGHT + 14.0, (hour + 6) % 24);
            writeln!(svg, "<text x='{x}' y='{y}' text-anchor='middle' fill='#666'>{hour:02}:00</text>")
                .unwrap();
        }
        svg + &self.trace(&self.outdoors, "#47a") + &self.trace(&self.values, "#c33")
    }
}

pub fn draw(columns: &[Vec<Panel>]) -> String {
    let mut svg = "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 840 620' font-family='sans-serif' font-size='12'>\n\
        <rect width='840' height='620' fill='#fff'/>\n\
        <text x='36' y='18' font-weight='bold'>A simulation, not a measurement. Red: in the house. Blue: outdoors. Green: the band.</text>\n"
        .to_owned();
    for (column, panels) in columns.iter().enumerate() {
        for (row, panel) in panels.iter().enumerate() {
            let (x, y) = (36 + column * 416, 50 + row * 148);
            writeln!(svg, "<g transform='translate({x} {y})'>\n{}</g>", panel.draw()).unwrap();
        }
    }
    svg + "</svg>\n"
}
