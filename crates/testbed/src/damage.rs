//! Damaged copies of a sound input, the same in every run.

const NUMBERS: [&str; 10] = ["0", "1", "2", "-1", "7", "255", "4294967295", "18446744073709551615", "1e39", "nan"];

/// Yields damaged copies without end. Each copy has one to three faults.
pub fn damaged(intact: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    // Knuth's generator of MMIX, whose upper bits are the good ones.
    let mut state = 1_u64;
    let mut below = move |count: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 32) as usize % count.max(1)
    };
    (0..).map(move |round| {
        let mut bytes = intact.to_vec();
        for _ in 0..=round % 3 {
            mutate(&mut bytes, &mut below);
        }
        bytes
    })
}

fn mutate(bytes: &mut Vec<u8>, below: &mut impl FnMut(usize) -> usize) {
    let at = below(bytes.len());
    let end = bytes.len().min(at + 4);
    match below(8) {
        0 => bytes.truncate(at),
        1 => {
            bytes.drain(at..end);
        }
        2 => bytes[at..end].fill([0, 0x7f, 0xff][below(3)]),
        3 | 4 => {
            if let Some(byte) = bytes.get_mut(at) {
                *byte ^= 1 << below(8);
            }
        }
        // Another number leaves the syntax whole, and so reaches the checks behind it.
        _ => {
            let start = at + bytes[at..].iter().take_while(|byte| !byte.is_ascii_digit()).count();
            let length = bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            bytes.splice(start..start + length, NUMBERS[below(NUMBERS.len())].bytes());
        }
    }
}
