//! Answer times as counts in fixed buckets, which add up across hours and nodes.

use crate::Millis;

/// Each bucket's upper edge. The last also takes anything slower.
pub const EDGES: [Millis; 16] = [5, 10, 25, 50, 75, 100, 150, 200, 300, 500, 750, 1000, 2000, 4000, 6000, 8000];

pub fn bucket(duration: Millis) -> usize {
    EDGES.partition_point(|edge| *edge < duration).min(EDGES.len() - 1)
}

/// An estimate, by interpolation within the bucket that holds it.
pub fn percentile(counts: &[i64], percent: i64) -> Option<Millis> {
    let mut rank = (counts.iter().sum::<i64>() * percent + 99) / 100;
    for (index, count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
        if rank <= *count {
            let low = index.checked_sub(1).map_or(0, |below| EDGES[below]);
            return Some(low + (EDGES[index] - low) * (2 * rank - 1) / (2 * count));
        }
        rank -= count;
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_estimate_is_in_the_true_values_bucket(mut times in prop::collection::vec(0..8000i64, 1..200), percent in 1..100i64) {
            let mut counts = [0; EDGES.len()];
            times.iter().for_each(|time| counts[bucket(*time)] += 1);
            times.sort_unstable();
            let truth = bucket(times[(times.len() * percent as usize).div_ceil(100) - 1]);
            let low = if truth == 0 { 0 } else { EDGES[truth - 1] };
            prop_assert!((low..=EDGES[truth]).contains(&percentile(&counts, percent).unwrap()));
        }
    }
}
