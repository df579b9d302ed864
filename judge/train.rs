//! Trains the packet judge on `judge/train`, writes its weights, and prints how it does on `judge/held-out`.
//! Run it with `cargo run --example train-judge`.

use std::{collections::BTreeMap, fs, path::Path};

use handoffd::domain::judge::{
    BEST_SENTENCE_SHARE, DOUBT_THRESHOLD, Judged, SCALE,
    features::{self, BUCKETS},
    score,
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const WEIGHTS_FILE: &str = "src/domain/judge/weights.bin";
const ROUNDS: usize = 3;
const PASSES: u64 = 10;
/// How closely the model fits its examples: the C of a support vector machine.
const COST: f64 = 1.0;

type Weights = [u8; 2 * BUCKETS];

struct Example {
    field: Judged,
    is_bad: bool,
    text: String,
}

fn read_batches(folder: &str) -> Vec<Example> {
    let entries = fs::read_dir(Path::new(ROOT).join("judge").join(folder)).expect("the folder of batches");
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let batches: Vec<_> = paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    batches.iter().flat_map(|batch| batch.lines()).map(read_example).collect()
}

fn read_example(line: &str) -> Example {
    match line.splitn(3, '\t').collect::<Vec<_>>()[..] {
        [field @ ("action" | "finish"), label @ ("good" | "bad"), text] => Example {
            field: if field == "action" { Judged::NextAction } else { Judged::FinishLine },
            is_bad: label == "bad",
            text: text.replace("\\n", "\n"),
        },
        _ => panic!("expected action or finish, good or bad, and the text, parted by tabs: {line:?}"),
    }
}

type Vector = Vec<(usize, f64)>;

/// One feature vector for each sentence, weighted as `score` would if that sentence were the best. Each feature appears
/// in its own field's table and in a third, shared table, so that the two fields learn from each other.
fn sentence_vectors(example: &Example) -> Vec<Vector> {
    let mut found = Vec::new();
    features::for_each(&example.text, |sentence, bucket| found.push((sentence, bucket)));
    let unit = |share: f64, features: usize| share / (features as f64).sqrt();
    let vector_for = |best: &[(usize, usize)]| {
        let mut values = BTreeMap::new();
        for (part, share) in [(best, BEST_SENTENCE_SHARE), (&found[..], 1.0 - BEST_SENTENCE_SHARE)] {
            part.iter().for_each(|&(_, bucket)| *values.entry(bucket).or_insert(0.0) += unit(share, part.len()));
        }
        let tables = [example.field as usize, 2];
        values.into_iter().flat_map(|(at, value)| tables.map(|table| (table * BUCKETS + at, value))).collect()
    };
    found.chunk_by(|a, b| a.0 == b.0).map(vector_for).collect()
}

fn dot(weights: &[f64], vector: &Vector) -> f64 {
    vector.iter().map(|&(at, value)| weights[at] * value).sum()
}

/// Fits a linear support vector machine with squared hinge loss, by dual coordinate descent. It uses no logarithms or
/// random numbers, so every machine produces identical weights.
fn fit(rows: &[(&Vector, bool)]) -> Vec<f64> {
    let (mut weights, mut duals) = (vec![0.0; 3 * BUCKETS], vec![0.0; rows.len()]);
    let slack = 0.5 / COST;
    let norms: Vec<f64> = rows.iter().map(|(vector, _)| vector.iter().map(|(_, value)| value * value).sum()).collect();
    let mut order: Vec<_> = (0..rows.len()).collect();
    for pass in 0..PASSES {
        // A deterministic shuffle, different in each pass.
        order.sort_by_key(|&index| (index as u64 ^ pass).wrapping_mul(0x9e37_79b9_7f4a_7c15 + 2 * pass));
        for &index in &order {
            let (vector, sign) = (rows[index].0, if rows[index].1 { 1.0 } else { -1.0 });
            let shortfall = 1.0 - sign * dot(&weights, vector) - slack * duals[index];
            let step = (shortfall / (norms[index] + slack)).max(-duals[index]);
            duals[index] += step;
            vector.iter().for_each(|&(at, value)| weights[at] += sign * step * value);
        }
    }
    weights
}

/// Every sentence of a bad text is a bad example. A good text does not say which of its sentences is the good one, so
/// each round uses the sentence that scored best in the previous round. The first round uses the last sentence.
fn train(examples: &[&Example]) -> Box<Weights> {
    let sentence_vectors: Vec<_> = examples.iter().map(|example| sentence_vectors(example)).collect();
    let mut weights = vec![0.0; 3 * BUCKETS];
    for _ in 0..ROUNDS {
        let mut rows = Vec::new();
        for (example, sentence_vectors) in examples.iter().zip(&sentence_vectors) {
            if example.is_bad {
                rows.extend(sentence_vectors.iter().map(|vector| (vector, true)));
            } else {
                let best = sentence_vectors.iter().rev().min_by(|a, b| dot(&weights, a).total_cmp(&dot(&weights, b)));
                rows.extend(best.map(|vector| (vector, false)));
            }
        }
        weights = fit(&rows);
    }
    // Add the shared table to each field's table, and quantise each weight to one byte.
    let stored =
        |at: usize| (((weights[at] + weights[2 * BUCKETS + at % BUCKETS]) * SCALE).round() as i8).cast_unsigned();
    (0..2 * BUCKETS).map(stored).collect::<Vec<_>>().try_into().unwrap()
}

fn trained_weights() -> Box<Weights> {
    train(&read_batches("train").iter().collect::<Vec<_>>())
}

/// How many of the examples with this label are doubted, and how many there are.
fn doubted(weights: &Weights, examples: &[Example], is_bad: bool) -> (usize, usize) {
    let labelled = || examples.iter().filter(|example| example.is_bad == is_bad);
    (
        labelled().filter(|example| score(weights, example.field, &example.text) > DOUBT_THRESHOLD).count(),
        labelled().count(),
    )
}

fn main() {
    let (weights, held_out) = (trained_weights(), read_batches("held-out"));
    fs::write(Path::new(ROOT).join(WEIGHTS_FILE), *weights).expect("a writable checkout");
    for (label, is_bad) in [("bad", true), ("good", false)] {
        let (doubted, all) = doubted(&weights, &held_out, is_bad);
        println!("Held-out {label} fields doubted: {doubted} of {all}");
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn the_weights_are_current_and_do_well_on_held_out_batches() {
        let (weights, held_out) = (trained_weights(), read_batches("held-out"));
        let stored = fs::read(Path::new(ROOT).join(WEIGHTS_FILE)).unwrap();
        assert!(stored == *weights, "the weights are stale: run `cargo run --example train-judge`");
        let (caught, bad) = doubted(&weights, &held_out, true);
        assert!(caught * 100 >= bad * 85, "{caught} of {bad} bad fields are doubted");
        let (flagged, good) = doubted(&weights, &held_out, false);
        assert!(flagged * 100 <= good * 3, "{flagged} of {good} good fields are doubted");
    }

    #[test]
    fn no_held_out_text_is_trained_on() {
        let trained: HashSet<_> = read_batches("train").into_iter().map(|example| example.text).collect();
        let shared: Vec<_> = read_batches("held-out").into_iter().filter(|one| trained.contains(&one.text)).collect();
        assert_eq!(shared.iter().map(|example| &example.text).collect::<Vec<_>>(), [""; 0]);
    }
}
