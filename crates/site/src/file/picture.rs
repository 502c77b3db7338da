//! From the keys that displays, virtual windows and viewports share to a checked viewport.

use glam::{DVec2, DVec3, UVec2};
use toml::Spanned;

use super::Fault;
use super::syntax::{self, Key, Picture, SURFACES};
use super::values::{angles, fault, list, number, place, point, size};
use crate::correction::GAMMAS;
use crate::site::MAX_METRES;
use crate::wording::unknown;
use crate::{
    Correction, Curved, Eye, Flip, MAX_SIDE, MaskFile, Mirror, PixelRect, Projection, Screen, Shape, Tile, Viewer,
    Viewport, WarpFile,
};

/// Where the keys stand.
pub struct Context<'a> {
    /// Such as `display "left"`.
    pub whose: String,
    pub viewers: &'a [Viewer],
    /// Whether a viewport for the centre shows both eyes.
    pub is_stereo: bool,
}

impl Context<'_> {
    /// A missing surface is blamed on `near`.
    pub fn viewport<T>(&self, rect: PixelRect, keys: &Picture, near: &Spanned<T>) -> Result<Viewport, Fault> {
        let (mut projection, span) = self.projection(keys, near)?;
        if let Some(written) = keys.tile {
            let [x, y, width, height] = list(written, "[x, y, width, height]")?;
            let (min, size) = (DVec2::new(x, y), DVec2::new(width, height));
            if !(min.abs().cmple(DVec2::splat(1e3)).all()
                && [width, height].iter().all(|side| (1e-7..1e3).contains(side)))
            {
                return Err(fault(written, "a \"tile\" is in fractions of the picture, such as [0.5, 0, 0.5, 1]"));
            }
            projection = projection.tile(Tile { min, size });
        }
        let viewer = keys.viewer.as_ref().map_or(Ok(0), |name| {
            self.viewers.iter().position(|viewer| &viewer.name == name.get_ref()).ok_or_else(|| {
                let message = unknown("viewer", name.get_ref(), self.viewers.iter().map(|viewer| viewer.name.as_str()));
                fault(name, format!("{} names an {message}", self.whose))
            })
        })?;
        let resolution = keys.resolution.as_ref().map(|written| size(written, "a \"resolution\"", MAX_SIDE));
        let viewport = Viewport {
            viewer,
            eye: keys.eye.unwrap_or_default(),
            head_mounted: keys.head_mounted.unwrap_or(false),
            resolution: resolution.transpose()?,
            correction: correction(keys)?,
            ..Viewport::new(rect, projection)
        };
        self.check(&viewport).map_err(|message| Fault { span, message })?;
        Ok(viewport)
    }

    fn projection<T>(&self, keys: &Picture, near: &Spanned<T>) -> Result<(Projection, std::ops::Range<usize>), Fault> {
        if keys.given().filter(|key| SURFACES.contains(key)).count() != 1 {
            let surfaces = SURFACES.map(|key| format!("\"{key}\"")).join(", ");
            return Err(fault(near, format!("{} needs exactly one of {surfaces} for each picture", self.whose)));
        }
        let tilt = |key| Ok(number(key, -180.0..=180.0, "\"tilt\" is from -180 to 180 degrees")?.unwrap_or(0.0));
        let (shape, at, span) = if let Some(written) = keys.dome {
            let dome = written.get_ref();
            let rule = "a dome's \"aperture\" is above 0 and up to 360 degrees";
            let aperture = Some(dome.aperture.unwrap_or(180.0)).filter(|degrees| (1e-3..=360.0).contains(degrees));
            let tilt: Result<f64, Fault> = tilt(&dome.tilt);
            (
                Shape::Dome { aperture: aperture.ok_or_else(|| fault(written, rule))?, tilt: tilt? },
                dome.shared(),
                written.span(),
            )
        } else if let Some(written) = keys.cylinder {
            (cylinder(written)?, written.get_ref().shared(), written.span())
        } else if let Some(written) = keys.spherical_mirror {
            let mirror = Mirror { tilt: tilt(&written.get_ref().tilt)?, ..mirror(written.get_ref())? };
            (Shape::Mirror(mirror), written.get_ref().shared(), written.span())
        } else if let Some(written) = keys.equirectangular.as_ref().or(keys.cube_map.as_ref()) {
            let shape = if keys.cube_map.is_some() { Shape::CubeMap } else { Shape::Equirectangular };
            (shape, written.get_ref().shared(), written.span())
        } else {
            let written = keys.screen.as_ref().expect("one surface is given");
            let corners = written.get_ref();
            let [lower_left, lower_right, upper_left] =
                [point(&corners.lower_left)?, point(&corners.lower_right)?, point(&corners.upper_left)?];
            return Ok((Projection::Flat(Screen { lower_left, lower_right, upper_left }), written.span()));
        };
        let radius = number(at.radius, 1e-3..=MAX_METRES, "\"radius\" is a length in metres")?;
        let curved = Curved {
            orientation: angles(at.orientation)?,
            radius,
            center: place(at.center)?,
            stretch: keys.dome.as_ref().and_then(|dome| dome.get_ref().stretch).unwrap_or(false),
            ..Curved::new(shape)
        };
        Ok((Projection::Curved(curved), span))
    }

    /// Whether each eye that a viewport serves can see it.
    pub fn check(&self, viewport: &Viewport) -> Result<(), String> {
        let (whose, viewer) = (&self.whose, &self.viewers[viewport.viewer]);
        let both = self.is_stereo && viewport.eye == Eye::Center;
        for eye in if both { [Eye::Left, Eye::Right] } else { [viewport.eye; 2] } {
            match &viewport.projection {
                Projection::Flat(screen) => {
                    if !screen.has_area() {
                        return Err(format!("the screen of {whose} has no area: its corners lie on one line"));
                    }
                    let eye = if viewport.head_mounted { eye.in_head(viewer.eye_separation) } else { viewer.eye(eye) };
                    if screen.distance(eye) <= 1e-6 * screen.longest_side() {
                        let remedy = "give its corners as the viewer sees them, or move the viewer";
                        return Err(format!("the viewer is in or behind the screen of {whose}; {remedy}"));
                    }
                }
                Projection::Curved(curved) => {
                    let way = viewport.to_center(curved, viewer, eye, viewer.room_from_head());
                    let way = if matches!(curved.shape, Shape::Cylinder { .. }) { way.with_y(0.0) } else { way };
                    if way.length() >= 1.0 {
                        return Err(format!(
                            "the viewer is outside the surface of {whose}; see to its \"radius\" and \"center\""
                        ));
                    }
                    let grid = (0..32 * 32).map(|at| (UVec2::new(at % 32, at / 32).as_dvec2() + 0.5) / 32.0);
                    let aspect = viewport.aspect(curved);
                    let is_dark = || grid.into_iter().all(|at| curved.shape.point(at, aspect).is_none());
                    if matches!(curved.shape, Shape::Mirror(_)) && is_dark() {
                        return Err(format!("{whose} shows nothing: no light reaches the dome by way of the mirror"));
                    }
                }
            }
        }
        Ok(())
    }
}

fn cylinder(written: &Spanned<syntax::Cylinder>) -> Result<Shape, Fault> {
    let keys = written.get_ref();
    let rule = "a cylinder's \"bottom\" and \"top\" rise from -89 to 89 degrees";
    let arc =
        number(&keys.arc, 1e-3..=360.0, "a cylinder's \"arc\" is above 0 and up to 360 degrees")?.unwrap_or(360.0);
    let edge = |key, usual: f64| number(key, -89.0..=89.0, rule).map(|degrees| degrees.unwrap_or(usual));
    let (bottom, top) = (edge(&keys.bottom, -30.0)?, edge(&keys.top, 30.0)?);
    if top - bottom >= 1e-3 { Ok(Shape::Cylinder { arc, bottom, top }) } else { Err(fault(written, rule)) }
}

fn mirror(keys: &syntax::Mirror) -> Result<Mirror, Fault> {
    let usual = Mirror::default();
    let or = |key, usual: DVec3| place(key).map(|point| point.unwrap_or(usual));
    let radius = "\"ball_radius\" is a fraction of the dome's radius";
    let throw = "\"throw\" is the projector's distance over its picture's width, such as 1.8";
    Ok(Mirror {
        ball: or(&keys.ball, usual.ball)?,
        ball_radius: number(&keys.ball_radius, 1e-3..=1.0, radius)?.unwrap_or(usual.ball_radius),
        projector: or(&keys.projector, usual.projector)?,
        aim: or(&keys.aim, usual.aim)?,
        throw: number(&keys.throw, 0.1..=100.0, throw)?.unwrap_or(usual.throw),
        ..usual
    })
}

pub fn gamma(key: &Key<f64>) -> Result<Option<f64>, Fault> {
    number(key, GAMMAS, "\"gamma\" is a power from 0.1 to 10, such as 2.2")
}

pub fn correction(keys: &Picture) -> Result<Correction, Fault> {
    if let Some(degrees) = keys.rotate.as_ref().filter(|degrees| degrees.get_ref() % 90 != 0) {
        return Err(fault(degrees, "\"rotate\" is 0, 90, 180 or 270 degrees, clockwise"));
    }
    let mask = |key: &Key<syntax::Path<syntax::Mask>>| {
        let Some(keys) = key.as_ref().map(|key| &key.get_ref().0) else { return Ok(None) };
        let mirror = keys.mirror.unwrap_or_default();
        gamma(&keys.gamma).map(|gamma| Some(MaskFile { path: (&keys.path).into(), gamma, mirror }))
    };
    Ok(Correction {
        mirror_x: keys.mirror.is_some_and(Flip::x),
        mirror_y: keys.mirror.is_some_and(Flip::y),
        quarter_turns: keys.rotate.as_ref().map_or(0, |degrees| (degrees.get_ref() / 90).rem_euclid(4) as u8),
        warp: keys.warp.as_ref().map(|key| &key.get_ref().0).map(|keys| WarpFile {
            path: (&keys.path).into(),
            format: keys.format,
            region: keys.region.clone(),
            values: keys.values,
            flip_rows: keys.flip_rows.unwrap_or(false),
            use_frustum: keys.use_frustum.unwrap_or(true),
            mirror: keys.mirror.unwrap_or_default(),
        }),
        blend: mask(keys.blend)?,
        black_level: mask(keys.black_level)?,
    })
}
