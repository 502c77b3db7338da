//! The scalar operators against the definitions, and everything faster against the scalar operators.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Blend::*;
use super::*;
use crate::layer::merge;
use crate::{Layer, OpaqueLayer, Rows};

/// Each with what it leaves of red at a half in front of green at a quarter: red, green and alpha, in eighths.
const BLENDS: [(Blend, [u8; 3]); 15] = [
    (Clear, [0, 0, 0]),
    (Front, [4, 0, 4]),
    (Back, [0, 2, 2]),
    (Over, [4, 1, 5]),
    (BackOver, [3, 2, 5]),
    (In, [1, 0, 1]),
    (BackIn, [0, 1, 1]),
    (Out, [3, 0, 3]),
    (BackOut, [0, 1, 1]),
    (Atop, [1, 1, 2]),
    (BackAtop, [3, 1, 4]),
    (Xor, [3, 1, 4]),
    (Add, [4, 2, 6]),
    (Min, [0, 0, 2]),
    (Max, [4, 2, 4]),
];
const EMPTY: [f32; 4] = [0.0; 4];

#[test]
fn each_blend_has_its_definition_and_the_algebra_that_it_claims() {
    let [a, b, c] = [[0.5, 0.0, 0.0, 0.5], [0.0, 0.25, 0.0, 0.25], [0.0, 0.0, 0.125, 0.125]].map(Translucent::new);
    for (blend, eighths) in BLENDS {
        let [red, green, alpha] = eighths.map(|eighths| f32::from(eighths) / 8.0);
        assert_eq!(blend.combine(a, b).rgba(), [red, green, 0.0, alpha], "{blend:?}");
        let fold = |a, b, c| blend.combine(blend.combine(a, b), c);
        assert_eq!(fold(a, b, c) == blend.combine(a, blend.combine(b, c)), blend.is_associative(), "{blend:?}");
        assert_eq!(fold(a, b, c) != fold(c, b, a), blend.order_matters(), "{blend:?}");
    }
}

#[test]
fn the_nearer_pixel_wins_and_a_tie_goes_to_the_front() {
    let [near, tied, far] = [(1, 0.5), (2, 0.5), (3, 0.25)].map(|(red, depth)| Solid::new([red, 0, 0, 255], depth));
    assert_eq!([(near, far), (far, near), (near, tied)].map(|(a, b)| Nearest.combine(a, b)), [near; 3]);
}

fn agrees<O: Operator>(operator: O, pairs: impl Iterator<Item = [O::Pixel; 2]>) -> bool {
    let (front, back): (Vec<_>, Vec<_>) = pairs.map(|[front, back]| (front, back)).unzip();
    let [mut fast, mut plain] = [front.clone(), front];
    operator.combine_runs(&mut fast, &back);
    one_by_one(&operator, &mut plain, &back);
    bytemuck::cast_slice::<_, u8>(&fast) == bytemuck::cast_slice::<_, u8>(&plain)
}

fn translucent() -> impl Strategy<Value = Translucent> {
    prop_oneof![Just(EMPTY), prop::array::uniform4(0.001..1.0_f32)].prop_map(Translucent::new)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn vector_instructions_give_the_scalar_bits(
        solid in prop::collection::vec(prop::array::uniform2((any::<[u8; 4]>(), 0..5_u8)), 0..40),
        pairs in prop::collection::vec(prop::array::uniform2(translucent()), 0..40),
    ) {
        let solid = solid.iter().map(|pair| pair.map(|(color, depth)| Solid::new(color, f32::from(depth) / 4.0)));
        prop_assert!(agrees(Nearest, solid));
        for (blend, _) in BLENDS {
            prop_assert!(agrees(blend, pairs.iter().copied()), "{blend:?}");
        }
    }

    #[test]
    fn leaving_out_empty_pixels_changes_nothing(
        pairs in prop::collection::vec(prop::array::uniform2(translucent()), 60),
    ) {
        let layer = |pixels: &[Translucent]| {
            let rows = Rows { bytes: bytemuck::cast_slice(pixels), stride: 20 * 8, width: 20, height: 3 };
            Layer::of_rows(rows, [2, 1], 25)
        };
        let [front, back] = [0, 1].map(|side| pairs.iter().map(|pair| pair[side]).collect::<Vec<_>>());
        let drawn = front.iter().filter(|pixel| pixel.rgba() != EMPTY).count();
        let (front, back) = (layer(&front), layer(&back));
        prop_assert_eq!(front.runs(0..100).map(|run| run.1.len()).sum::<usize>(), drawn);
        for (blend, _) in BLENDS {
            let dense = pairs.iter().map(|&[a, b]| match blend {
                Min if a.rgba() == EMPTY || b.rgba() == EMPTY => Add.combine(a, b),
                _ => blend.combine(a, b),
            });
            let mut found = OpaqueLayer::default().with_background([0.1, 0.2, 0.3]);
            let mut expected = found.clone();
            merge(&Compositing::by(blend), front.runs(0..100), back.runs(0..100), found.finisher(true));
            layer(&dense.collect::<Vec<_>>()).runs(0..100).for_each(expected.finisher(true));
            let [found, expected] = [found, expected].map(|shown| {
                let mut pixels = [[0; 4]; 100];
                shown.expand(0, crate::RowsMut::tight(&mut pixels, 10));
                pixels
            });
            prop_assert_eq!(found, expected, "{:?}", blend);
        }
        let bytes = front.into_bytes();
        prop_assert!(Layer::<8>::from_bytes(bytes[1..].to_vec(), 0..100).is_err());
        prop_assert!(drawn == 0 || Layer::<8>::from_bytes(bytes, 0..20).is_err());
    }
}
