//! The Universal Transverse Mercator projection on WGS 84, by Krüger's series (Karney 2011, equations 7 to 11 and 35).
//!
//! A projection that depends on the zone alone makes the tiles of one survey line up.

use std::fmt;

use glam::DVec2;

const EQUATORIAL_RADIUS_M: f64 = 6_378_137.0;
const FLATTENING: f64 = 1.0 / 298.257_223_563;
/// The third flattening.
const N: f64 = FLATTENING / (2.0 - FLATTENING);
const RECTIFYING_RADIUS_M: f64 = EQUATORIAL_RADIUS_M / (1.0 + N) * (1.0 + N * N / 4.0);
/// Three terms are right to a millimetre.
const ALPHAS: [f64; 3] = [
    N / 2.0 - 2.0 / 3.0 * N * N + 5.0 / 16.0 * N * N * N,
    13.0 / 48.0 * N * N - 3.0 / 5.0 * N * N * N,
    61.0 / 240.0 * N * N * N,
];
const CENTRAL_SCALE: f64 = 0.9996;
const FALSE_EASTING_M: f64 = 500_000.0;
/// Keeps a stray point finite. The projection has no image of the places a quarter turn from the zone.
const MAX_ETA: f64 = 2.0;

/// Northings count from the equator in both hemispheres, so that tiles on either side of it line up too.
#[derive(Clone, Copy)]
pub(super) struct Zone {
    /// From 1 to 60.
    number: u8,
}

impl Zone {
    /// The zone of a longitude and a latitude in degrees, if they can be such.
    pub fn around(place: DVec2) -> Option<Self> {
        let number = ((place.x + 180.0).rem_euclid(360.0) / 6.0) as u8 % 60 + 1;
        (place.x.abs() <= 360.0 && place.y.abs() <= 90.0).then_some(Self { number })
    }

    /// From longitude and latitude in degrees to easting and northing in metres.
    pub fn project(self, place: DVec2) -> DVec2 {
        let central_meridian = 6.0 * f64::from(self.number) - 183.0;
        let (sine, cosine) = (place.x - central_meridian).to_radians().sin_cos();
        let latitude = place.y.to_radians();

        let eccentricity = (FLATTENING * (2.0 - FLATTENING)).sqrt();
        let isometric_latitude = latitude.tan().asinh() - eccentricity * (eccentricity * latitude.sin()).atanh();
        let conformal_tangent = isometric_latitude.sinh();
        let xi = conformal_tangent.atan2(cosine);
        let eta = (sine / conformal_tangent.hypot(cosine)).asinh().clamp(-MAX_ETA, MAX_ETA);

        let mut sum = DVec2::new(eta, xi);
        for (order, alpha) in std::iter::zip([2.0, 4.0, 6.0], ALPHAS) {
            let (sine, cosine) = (order * xi).sin_cos();
            sum += alpha * DVec2::new(cosine * (order * eta).sinh(), sine * (order * eta).cosh());
        }
        CENTRAL_SCALE * RECTIFYING_RADIUS_M * sum + DVec2::new(FALSE_EASTING_M, 0.0)
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.number.fmt(formatter)
    }
}
