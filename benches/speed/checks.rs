//! What judging and masking cost, with no HTTP or database.

use std::{hint::black_box, time::Instant};

use handoffd::domain::{
    judge::{Judged, doubts},
    masking::mask,
    wording::has_residue,
};

use crate::{
    adversarial_texts::{generate_ordinary_text, generate_texts},
    ratios::median,
};

const ACTION: &str = "Approve the 740 refund on order 9f3c or send the drafted refusal. ";
const FINISH_LINE: &str = "Refund posted or written refusal citing the policy; ticket closed. ";
const RUNS: u32 = 20_000;

fn microseconds(work: impl Fn() -> bool) -> f64 {
    // The first run compiles patterns.
    work();
    let began = Instant::now();
    for _ in 0..RUNS {
        black_box(work());
    }
    began.elapsed().as_secs_f64() * 1e6 / f64::from(RUNS)
}

pub fn measure() {
    println!("\n| Characters in next action and finish line | Judging, µs | Masking, µs |\n|---|---|---|");
    for times in [1, 15] {
        let fields = [(Judged::NextAction, ACTION.repeat(times)), (Judged::FinishLine, FINISH_LINE.repeat(times))];
        let each = |check: fn(Judged, &str) -> bool| {
            microseconds(|| fields.iter().fold(false, |any, (field, text)| any | check(*field, black_box(text))))
        };
        let judging = each(|field, text| has_residue(text) | doubts(field, text));
        let masking = each(|_, text| mask(text).is_some());
        println!("| {} | {judging:.1} | {masking:.1} |", fields[0].1.len() + fields[1].1.len());
    }
    measure_adversarial_texts();
}

/// The median seconds that masking `text` takes.
fn time_masking(text: &str) -> f64 {
    let time_once = |_| {
        let began = Instant::now();
        black_box(mask(black_box(text)));
        began.elapsed().as_secs_f64()
    };
    median((0..51).map(time_once).collect())
}

fn measure_adversarial_texts() {
    println!(
        "\n| Masking | Ordinary text, µs | The costliest text, as a ratio | Ordinary text afterwards, as a ratio |"
    );
    println!("|---|---|---|---|");
    for byte_count in [8_000, 80_000] {
        let ordinary = generate_ordinary_text(byte_count);
        let before = time_masking(&ordinary);
        let timings = generate_texts(byte_count).into_iter().map(|(name, text)| (name, time_masking(&text)));
        let (name, worst) = timings.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
        let after = time_masking(&ordinary);
        println!(
            "| {} KB | {:.0} | {:.1} ({name}) | {:.2} |",
            byte_count / 1000,
            before * 1e6,
            worst / before,
            after / before
        );
    }
}
