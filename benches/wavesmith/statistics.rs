//! Summaries of samples, of which there must be at least one.

pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut sorted: Vec<_> = samples.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

/// Two samples that enclose the true median about 95 times in 100, if there are at least six.
pub fn median_interval(samples: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let mut sorted: Vec<_> = samples.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    let count = sorted.len() as f64;
    let outside = ((count - 1.96 * count.sqrt() - 1.0) / 2.0) as usize;
    [sorted[outside], sorted[sorted.len() - 1 - outside]]
}

/// The median of each column, given a row for each run.
pub fn medians<const N: usize>(runs: &[[f64; N]]) -> [f64; N] {
    std::array::from_fn(|column| median(runs.iter().map(|run| run[column])))
}

pub fn geometric_mean(ratios: impl IntoIterator<Item = f64>) -> f64 {
    let logarithms: Vec<_> = ratios.into_iter().map(f64::ln).collect();
    (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()
}

/// The least sample that this share of them do not exceed.
pub fn quantile(samples: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut sorted: Vec<_> = samples.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    sorted[(share * sorted.len() as f64).ceil() as usize - 1]
}

pub fn maximum(samples: impl IntoIterator<Item = f64>) -> f64 {
    samples.into_iter().fold(f64::NEG_INFINITY, f64::max)
}
