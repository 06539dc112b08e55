//! The times as a dot plot in SVG, on a logarithmic scale.

use super::times::{Table, rounded};

const SERIES: [(&str, &str, &str); 4] = [
    ("pgo-hit", "hit", "#009e73"),
    ("pgo-fast", "fast", "#0072b2"),
    ("pgo-sampled", "wave, 1 block in 8", "#e69f00"),
    ("pgo-wave", "wave", "#d55e00"),
];
const TICKS: [f64; 10] = [1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 500.0, 1000.0];
const WIDTH: f64 = 760.0;
const LEFT: f64 = 150.0;
const TOP: f64 = 70.0;
const ROW: f64 = 22.0;

fn across(ratio: f64) -> f64 {
    LEFT + (WIDTH - LEFT - 30.0) * ratio.clamp(0.85, 1000.0).log10() / 3.0
}

fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;");
    format!(
        "<text x='{x:.0}' y='{:.0}' text-anchor='{anchor}'>{words}</text>\n",
        y + 4.0
    )
}

fn line([x1, y1, x2, y2]: [f64; 4], colour: &str) -> String {
    format!("<path d='M{x1:.0} {y1:.0}L{x2:.0} {y2:.0}' stroke='{colour}'/>\n")
}

fn dot(x: f64, y: f64, colour: &str) -> String {
    format!("<circle cx='{x:.1}' cy='{y:.0}' r='4.5' fill='{colour}' fill-opacity='0.85'/>\n")
}

pub fn draw(table: &Table) -> String {
    let means = table.geometric_means();
    let rows = table
        .rows
        .iter()
        .map(|row| (row.kernel.as_str(), &row.ratios));
    let rows: Vec<_> = rows.chain([("geometric mean", &means)]).collect();
    let bottom = TOP + ROW * rows.len() as f64;
    let height = bottom + 24.0;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {WIDTH} {height}' width='{WIDTH}' \
         font-family='sans-serif' font-size='13'>\n<rect width='100%' height='100%' fill='white'/>\n"
    );
    let card = table.gpu.split(',').next().unwrap_or_default();
    svg += &text(
        WIDTH / 2.0,
        16.0,
        "middle",
        &format!("Kernel time with -fprofile-generate over uninstrumented, {card}"),
    );
    for tick in TICKS {
        let x = across(tick);
        svg += &line(
            [x, TOP - ROW / 2.0, x, bottom - ROW / 2.0],
            if tick == 1.0 { "#555" } else { "#ddd" },
        );
        svg += &text(x, bottom + 2.0, "middle", &format!("{tick}×"));
    }
    let down = |row: usize| TOP + ROW * row as f64;
    for (row, (kernel, _)) in rows.iter().enumerate() {
        svg += &line([LEFT, down(row), across(1000.0), down(row)], "#eee");
        svg += &text(LEFT - 22.0, down(row), "end", kernel);
    }
    let mut legend = LEFT;
    for (build, name, colour) in SERIES {
        let Some(column) = table.builds.iter().position(|&each| each == build) else {
            continue;
        };
        let label = format!("{name}: {}×", rounded(means[column]));
        svg += &(dot(legend, 42.0, colour) + &text(legend + 10.0, 42.0, "start", &label));
        legend += 40.0 + 7.0 * label.len() as f64;
        for (row, (_, ratios)) in rows.iter().enumerate() {
            svg += &dot(across(ratios[column]), down(row), colour);
        }
    }
    svg + "</svg>\n"
}
