//! Ranges of the data.

use std::collections::BTreeSet;

use cyclorama_site::{DataRange, PixelRect, Site};
use glam::Vec3;

use super::{ahead, prepared};
use crate::generate::{demo, rock};
use crate::{ModelRange, PlacedModel, Query, Tolerance};

#[test]
fn ranges_share_out_every_pick_and_are_compact() {
    let site = Site::small_wall();
    let view = &site.views()[0].view;
    let detail = &site.detail();
    let rect = PixelRect::whole(view.size);
    for (model, is_scan) in [(prepared(rock(200_000, 1)), true), (prepared(demo()), false)] {
        for tolerance in [Tolerance::EXACT, Tolerance::default()] {
            let models = &[PlacedModel::new(&model, ahead(4.0), tolerance)];
            let picks = |range: &DataRange| {
                let range = ModelRange::new(&[&model], range.clone());
                let groups = range.groups(&[&model]);
                let selection =
                    Query { models, range: Some(&range), seconds: 0.0, view, rect, detail, both_sides: true }.select();
                assert!(selection.picks.iter().all(|pick| groups[0][pick.group as usize]));
                Vec::from_iter(selection.picks.iter().map(|pick| (pick.group, pick.meshlets, super::bits(pick.center))))
            };
            let (whole, ranges) = (picks(&DataRange::whole()), DataRange::between(&[0.0, 0.25, 0.5, 0.6, 0.61, 1.0]));
            let shared: Vec<_> = ranges.iter().flat_map(picks).collect();
            assert!(shared.len() == whole.len() && BTreeSet::from_iter(&shared) == BTreeSet::from_iter(&whole));
            if is_scan && tolerance == Tolerance::EXACT {
                let space = |picks: &[(u32, u64, [u32; 3])]| {
                    let centers = picks.iter().map(|pick| Vec3::from(pick.2.map(f32::from_bits)));
                    (centers.clone().fold(Vec3::MIN, Vec3::max) - centers.fold(Vec3::MAX, Vec3::min)).element_product()
                };
                let quarter = picks(&ranges[0]);
                assert!(
                    space(&quarter) < 0.45 * space(&whole)
                        && quarter.len().abs_diff(whole.len() / 4) < whole.len() / 10
                );
                let held = ModelRange::new(&[&model], ranges[0].clone()).groups(&[&model]).concat();
                assert!(held.iter().filter(|held| **held).count() < held.len() / 3);
            }
        }
    }
}
