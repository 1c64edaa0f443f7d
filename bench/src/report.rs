//! The Markdown table.

use crate::load::percentile;

#[derive(Clone, Copy)]
pub enum Goal {
    AtMost(f64),
    AtLeast(f64),
    /// In the figure's own unit, with no yardstick.
    Under(f64),
    None,
}

struct Figure {
    name: String,
    goal: Goal,
    /// What each round measured, and its yardstick in the same round.
    rounds: Vec<(f64, f64)>,
}

#[derive(Default)]
pub struct Report(Vec<Figure>);

impl Report {
    pub const HEADING: &str =
        "| Figure | Measured | Yardstick | Ratio | Its range | Target | Met |\n|---|--:|--:|--:|--:|--:|---|";

    pub fn add(&mut self, name: &str, goal: Goal, measured: f64, yardstick: f64) {
        match self.0.iter_mut().find(|figure| figure.name == name) {
            Some(figure) => figure.rounds.push((measured, yardstick)),
            None => self.0.push(Figure { name: name.into(), goal, rounds: vec![(measured, yardstick)] }),
        }
    }

    pub fn print(&self) {
        self.0.iter().for_each(|figure| println!("{}", figure.row()));
    }
}

impl Figure {
    fn over_rounds(&self, percent: usize, value: fn(&(f64, f64)) -> f64) -> f64 {
        percentile(&mut self.rounds.iter().map(value).collect::<Vec<_>>(), percent).unwrap_or(f64::NAN)
    }

    fn row(&self) -> String {
        let (measured, yardstick) =
            (self.over_rounds(50, |round| round.0), self.over_rounds(50, |round| round.1));
        // Noise can leave a yardstick at zero or below, which must not pass for a small ratio.
        let [least, ratio, most] =
            [1, 50, 100].map(|percent| self.over_rounds(percent, |round| round.0 / round.1.max(0.0)));
        let met = |is_met| if is_met { "yes" } else { "**no**" };
        let (target, met) = match self.goal {
            Goal::AtMost(limit) => (format!("≤ {limit}"), met(ratio <= limit)),
            Goal::AtLeast(limit) => (format!("≥ {limit}"), met(ratio >= limit)),
            Goal::Under(limit) => {
                return format!(
                    "| {} | {measured:.1} | | | | < {limit} | {} |",
                    self.name,
                    met(measured < limit)
                );
            }
            Goal::None => (String::new(), ""),
        };
        format!(
            "| {} | {measured:.1} | {yardstick:.1} | {ratio:.2} | {least:.2} to {most:.2} | {target} | {met} |",
            self.name
        )
    }
}

#[test]
fn the_ratio_is_the_median_of_each_rounds_own() {
    let figure =
        |goal| Figure { name: "x".into(), goal, rounds: vec![(40.0, 10.0), (60.0, 20.0), (35.0, -1.0)] };
    assert_eq!(figure(Goal::AtMost(3.0)).row(), "| x | 40.0 | 10.0 | 4.00 | 3.00 to inf | ≤ 3 | **no** |");
    assert_eq!(figure(Goal::Under(41.0)).row(), "| x | 40.0 | | | | < 41 | yes |");
}
