//! A linear classifier that flags a next action that names no step, or a finish line that names no result. It can be
//! wrong, so it only produces warnings. `judge/train.rs` trains its weights.

pub mod features;

use features::BUCKETS;

/// One signed byte for each feature bucket: first the next action's weights, then the finish line's.
static WEIGHTS: &[u8; 2 * BUCKETS] = include_bytes!("weights.bin");

/// The fixed-point scale of the weights: 1.0 is stored as this number.
pub const SCALE: f64 = 24.0;

/// A higher score gets a warning. The threshold is above zero because a false alarm costs more than a missed bad field.
pub const DOUBT_THRESHOLD: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judged {
    NextAction,
    FinishLine,
}

/// The share of a score that comes from the text's best sentence. One good sentence is enough for a person to act on,
/// however much other text surrounds it.
pub const BEST_SENTENCE_SHARE: f64 = 0.5;

#[derive(Clone, Copy, Default)]
struct Sum {
    weights: i32,
    features: u32,
}

impl Sum {
    fn score(self) -> f64 {
        f64::from(self.weights) / SCALE / f64::from(self.features.max(1)).sqrt()
    }
}

/// Scores a text: about -1 or less if it is good, and about 1 or more if it is bad.
pub fn score(weights: &[u8; 2 * BUCKETS], field: Judged, text: &str) -> f64 {
    let (mut whole, mut sentence, mut current, mut best) = (Sum::default(), Sum::default(), 0, f64::INFINITY);
    features::for_each(text, |number, bucket| {
        if number != current {
            (best, sentence, current) = (best.min(sentence.score()), Sum::default(), number);
        }
        for sum in [&mut whole, &mut sentence] {
            sum.weights += i32::from(weights[field as usize * BUCKETS + bucket].cast_signed());
            sum.features += 1;
        }
    });
    BEST_SENTENCE_SHARE * best.min(sentence.score()) + (1.0 - BEST_SENTENCE_SHARE) * whole.score()
}

pub fn doubts(field: Judged, text: &str) -> bool {
    score(WEIGHTS, field, text) > DOUBT_THRESHOLD
}
