//! The paint that PrusaSlicer, Bambu Studio and OrcaSlicer store with a triangle.
//!
//! It is a tree in hexadecimal digits, from the last digit to the first. The two low bits of a digit say how many sides of
//! a triangle are split, which makes one piece more than that. If none is, the two high bits are its filament, and the
//! value 3 there says to add the next digit.

const MOST_DEPTH: u32 = 32;

/// The filament that covers most of the triangle, from 1. It is 0 where the triangle keeps its part's filament.
pub(super) fn main_filament(code: &[u8]) -> u8 {
    let mut digits = code.iter().rev().map_while(|&digit| char::from(digit).to_digit(16));
    let mut shares = [0.0; 3 + 16];
    if add_shares(&mut digits, 1.0, 0, &mut shares).is_none() {
        return 0;
    }
    (0..shares.len()).max_by(|&a, &b| shares[a].total_cmp(&shares[b])).unwrap_or(0) as u8
}

/// The pieces of a triangle are taken to be equally large.
fn add_shares(digits: &mut impl Iterator<Item = u32>, share: f32, depth: u32, shares: &mut [f32]) -> Option<()> {
    let digit = digits.next().filter(|_| depth < MOST_DEPTH)?;
    match (digit & 3, digit >> 2) {
        (0, 3) => shares[3 + digits.next()? as usize] += share,
        (0, filament) => shares[filament as usize] += share,
        (split_sides, _) => {
            for _ in 0..=split_sides {
                add_shares(digits, share / (split_sides + 1) as f32, depth + 1, shares)?;
            }
        }
    }
    Some(())
}
