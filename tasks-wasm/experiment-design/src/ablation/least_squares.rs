//! Least squares for a few columns, which need not be independent.

/// This keeps the equations solvable, and is too small to move an estimate that the runs determine.
const RIDGE: f64 = 1e-7;

/// For each of the `columns` of `design`, the weight of each row's result in its coefficient.
pub fn weights(design: &[Vec<f64>], columns: usize) -> Vec<Vec<f64>> {
    let equation = |i: usize| {
        let product = |j: usize| design.iter().map(|row| row[i] * row[j]).sum::<f64>();
        let left = (0..columns).map(|j| product(j) + if i == j { RIDGE } else { 0.0 });
        Vec::from_iter(left.chain(design.iter().map(|row| row[i])))
    };
    let mut equations = Vec::from_iter((0..columns).map(equation));
    // The matrix is positive definite, so Gauss-Jordan elimination needs no pivoting.
    for i in 0..columns {
        let pivot = Vec::from_iter(equations[i].iter().map(|value| value / equations[i][i]));
        for equation in &mut equations {
            let share = equation[i];
            equation.iter_mut().zip(&pivot).for_each(|(value, own)| *value -= share * own);
        }
        equations[i] = pivot;
    }
    equations.into_iter().map(|mut equation| equation.split_off(columns)).collect()
}

#[test]
fn the_weights_give_back_the_coefficients_of_any_full_design() {
    use rase_sdk::{Level, Source};
    for seed in 0..50 {
        let source = &mut Source::drawn(seed, Level::Easy);
        let truth = [(); 4].map(|()| source.number(-50..=50) as f64);
        let design =
            Vec::from_iter((0..12).map(|_| truth.map(|_| source.number(-9..=9) as f64).to_vec()));
        let results =
            design.iter().map(|row| row.iter().zip(truth).map(|(x, it)| x * it).sum::<f64>());
        for (weights, coefficient) in weights(&design, 4).iter().zip(truth) {
            let estimate: f64 = weights.iter().zip(results.clone()).map(|(w, y)| w * y).sum();
            assert!((estimate - coefficient).abs() < 1e-4, "{seed}");
        }
    }
}
