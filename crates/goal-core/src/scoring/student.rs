//! Student's t-distribution.

use std::f64::consts::PI;

/// The chance of a value above `t`, with `freedom` degrees of freedom. A `t` that is no number
/// shows nothing, so its chance is 1.
///
/// These are the finite series 26.7.3 and 26.7.4 of Abramowitz and Stegun.
pub(super) fn tail(t: f64, freedom: u16) -> f64 {
    if t.is_nan() || freedom == 0 {
        return 1.0;
    }
    let angle = (t / f64::from(freedom).sqrt()).atan();
    let (sine, cosine) = angle.sin_cos();
    let is_odd = freedom % 2 == 1;
    let mut term = if is_odd { cosine } else { 1.0 };
    let mut sum = 0.0;
    for power in (freedom % 2..freedom - 1).step_by(2).map(f64::from) {
        sum += term;
        term *= cosine * cosine * (power + 1.0) / (power + 2.0);
    }
    let within = if is_odd { (angle + sine * sum) * 2.0 / PI } else { sine * sum };
    (1.0 - within) / 2.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_printed_tables() {
        for (t, freedom, chance) in [
            (6.314, 1, 0.05),
            (9.925, 2, 0.005),
            (-2.015, 5, 0.95),
            (4.025, 11, 0.001),
            (3.792, 22, 0.0005),
        ] {
            assert!((tail(t, freedom) / chance - 1.0).abs() < 0.002, "{t} with {freedom}");
        }
    }

    #[test]
    fn an_endless_lead_is_certain_and_no_number_shows_nothing() {
        assert!(tail(f64::INFINITY, 11) < 1e-12);
        assert_eq!([tail(f64::NAN, 11), tail(9.0, 0)], [1.0, 1.0]);
    }
}
