//! Ranges of the data.

use std::collections::BTreeSet;

use cyclorama_site::{PixelRect, Site};
use glam::Vec3;

use super::{ahead, scene};
use crate::generate::{demo, rock};
use crate::{DataRange, Query, Selection, Tolerance};

#[test]
fn ranges_share_out_every_pick_and_are_compact() {
    let site = Site::small_wall();
    let (view, detail, pose) = (&site.views()[0].view, &site.detail(), &ahead(4.0));
    for (scene, is_scan) in [(scene(rock(200_000, 1)), true), (scene(demo()), false)] {
        for tolerance in [Tolerance::EXACT, Tolerance::default()] {
            let query = Query { pose, view, rect: PixelRect::whole(view.size), detail, tolerance, both_sides: true };
            let picks = |range: &DataRange| {
                let (mut selection, groups) = (Selection::default(), scene.groups_in(range));
                scene.select_range(&query, range, &mut selection);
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
                let held = scene.groups_in(&ranges[0]).concat();
                assert!(held.iter().filter(|held| **held).count() < held.len() / 3);
            }
        }
    }
}
