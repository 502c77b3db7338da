"""From the arguments of items and labels to the values of their fields."""

import math
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeAlias, TypedDict, get_args

import numpy as np
from numpy.typing import ArrayLike

from . import _arrays, _color_maps, _volume_look
from ._errors import EditError

FilePath: TypeAlias = str | os.PathLike[str]
Anchor: TypeAlias = Literal["scene", "room", "wall", "sky", "dome"]
Axis: TypeAlias = Literal["x", "y", "z", "-x", "-y", "-z"]
PictureKind: TypeAlias = Literal["flat", "panorama", "dome"]
StereoLayout: TypeAlias = Literal["side_by_side", "top_bottom"]
Shading: TypeAlias = Literal["lit", "unlit"]
Facing: TypeAlias = Literal["viewer", "flat", "wall"]
Align: TypeAlias = Literal["left", "center", "right"]
VerticalAlign: TypeAlias = Literal["top", "middle", "bottom"]


class _CommonOptions(TypedDict, total=False):
    matrix: ArrayLike
    """Places it, once it is upright and has its parent's units."""
    units: float | None
    """The metres in one of its units, or in a pixel of a picture."""
    up: Axis
    """The axis that points up in it."""
    fixed_to: Anchor | None
    """What it is fixed to, in place of its parent."""
    visible: bool
    """A hidden item stays loaded."""
    quality: float
    """How fine it is drawn, where 1 is usual."""
    picture: PictureKind | None
    """What a picture or a film is of."""
    stereo: StereoLayout | None
    """How a picture or a film holds both eyes' pictures, of which the left eye's comes first."""
    page: int | None
    """The page of a PDF file, from 1."""
    fps: float | None
    """The frames in a second of numbered pictures, whose path is as in "dome_%05d.png", or the time steps."""
    sound: FilePath | None
    """A file whose sound a film has in place of its own."""
    paused: bool
    """Whether a film stands still."""
    speed: float
    """The seconds of a film that pass in one second, from 1/16 to 16."""
    loop: bool
    """Whether a film's first frame follows its last, as it does at first. If not, the last stays."""
    volume: float
    """What a film's sound is multiplied by, from 0 to 4."""
    volume_fade: float
    """The seconds that a change of `volume` takes."""
    transfer: FilePath | None
    """A volume's transfer function: the name of a preset, or a file."""
    window: ArrayLike | None
    """The least and the greatest value that the transfer function spans."""
    maximum: bool
    """Whether a volume shows the greatest value along each ray."""
    spacing: ArrayLike | None
    """The distances between a volume's voxels along X, Y and Z."""
    raw: str | None
    """The size and type of a file of bare voxels, as in "256x256x128_uint16"."""
    allowed_folders: FilePath | Iterable[FilePath]
    """Folders beyond the file's own, in or below which it may refer to other files."""
    series: int | None
    """The number of the series that is shown of a DICOM folder."""
    cmap: Any
    """The colour map of its field: a name, a Matplotlib `Colormap`, or a list of colours."""
    clim: ArrayLike | None
    """The values at the two ends of the colour map."""
    log_scale: bool
    """Whether the scale between those is logarithmic."""
    show_scalar_bar: bool | None
    """Whether the wall shows a legend."""
    slices: Any
    """A volume's slices: letters as in "xyz", normals, or mappings with a `normal` and an `origin` or a `share`."""
    isosurfaces: Any
    """A volume's isosurfaces: values, or mappings with a `value` and perhaps a `color` and an `opacity`."""
    cloud: bool | None
    """Whether a volume itself is drawn. By default it is, unless it has slices or isosurfaces."""
    animation: str | int | None
    """The animation of a model that plays: its name, its number from 1, "none" or "all". By default the first."""
    variant: str | None
    """The name of the set of materials that a glTF file is shown with."""
    shading: Shading | None
    """Whether light falls on a model. By default it does, unless its colours seem to be photographed."""


class ItemOptions(_CommonOptions, total=False):
    """What an item can be given. An option that may be `None` is taken back by that."""

    opacity: float
    """From 0 to 1."""
    scalars: str | None
    """The name of the field that colours it."""


class AddOptions(_CommonOptions, total=False):
    """What `Wall.add` and an `Actor` can be given: the options of items, and these."""

    opacity: ArrayLike
    """From 0 to 1. A volume may have several, at even steps across `clim`, or a name such as "linear" or "sigmoid"."""
    scalars: ArrayLike | None
    """The name of the field that colours it, or a value for each point, cell or voxel."""
    color: Any
    """One colour for all of it: a name, "#rrggbb", or three or four numbers."""
    rgb: bool
    """Whether `scalars` are colours."""
    texture: Any
    """A picture for a mesh that has texture coordinates."""


class LabelOptions(TypedDict, total=False):
    """What a label can be given."""

    height: float
    """That of one line."""
    color: _arrays.Colors
    """That of the letters."""
    background: _arrays.Colors
    """That of the board behind them."""
    facing: Facing
    """Towards the viewer, flat in its parent's X and Y, or on the wall and in the wall's coordinates."""
    align: Align
    """Which side of each line lies at the position."""
    vertical_align: VerticalAlign
    """Which edge of the text lies at the position."""


class SceneryOptions(TypedDict, total=False):
    """What surrounds a scene. An option that may be `None` is taken back by that."""

    background: Any
    """The word "sky", or a colour: a name, "#rrggbb", or three numbers. By default the sky shows behind surfaces."""
    ground: bool
    """Whether a ground lies under the items, and takes their shadows."""
    sun: ArrayLike | None
    """Where the built-in sky's sun stands, in degrees: to the right of the scene's front, and above the horizon."""
    exposure: float
    """How many stops brighter than usual the sky and all lit surfaces are."""


class WallSceneryOptions(SceneryOptions, total=False):
    """What `Wall.set_scenery` can be given."""

    sky: FilePath | None
    """A Radiance or OpenEXR panorama, which lights the scene in place of the built-in sky."""


def _one_of(choices: object) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if value not in get_args(choices):
            raise EditError(f"expected one of {', '.join(get_args(choices))}, not {value!r}")
        return value

    return check


def _or_none(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: None if value is None else convert(value)


def _reals(count: int) -> Callable[[Any], list[float]]:
    return lambda values: _arrays.reals(values, count)


def _page(number: Any) -> int:
    page = operator.index(number)
    if not 1 <= page < 2**32:
        raise EditError(f"expected a page's number, from 1, not {number!r}")
    return page


def _series(number: Any) -> int:
    series = operator.index(number)
    if not 0 <= series < 2**32:
        raise EditError(f"expected a series' number, not {number!r}")
    return series


def _fps(number: Any) -> float:
    if not 0.001 <= float(number) <= 1000:
        raise EditError(f"expected a number from 0.001 to 1000, not {number!r}")
    return float(number)


def _animation(choice: Any) -> Any:
    if choice is None or choice in ("none", "all"):
        return choice or "first"
    if isinstance(choice, str):
        return {"name": _arrays.text(choice)}
    if not 1 <= operator.index(choice) < 2**32:
        raise EditError(f"expected a name, or a number from 1, not {choice!r}")
    return {"number": operator.index(choice)}


def _background(given: Any) -> Any:
    return given if isinstance(given, str) and given == "sky" else {"color": _color_maps.color(given)}


def absolute_path(path: FilePath) -> str:
    return _arrays.text(os.path.abspath(path))


def _paths(paths: FilePath | Iterable[FilePath]) -> list[str]:
    return [absolute_path(paths)] if isinstance(paths, str | os.PathLike) else [absolute_path(path) for path in paths]


def _preset_or_path(transfer: FilePath) -> str:
    is_preset = isinstance(transfer, str) and transfer.isalpha() and not os.path.isfile(transfer)
    return str(transfer) if is_preset else absolute_path(transfer)


_OWN: dict[str, Callable[[Any], Any]] = {
    "matrix": _arrays.FIELDS["matrix"],
    "units": _or_none(float),
    "up": _one_of(Axis),
    "fixed_to": _or_none(_one_of(Anchor)),
    "visible": bool,
    "opacity": float,
    "quality": float,
    "animation": _animation,
}
_READING: dict[str, Callable[[Any], Any]] = {
    "picture": _or_none(_one_of(PictureKind)),
    "stereo": _or_none(_one_of(StereoLayout)),
    "page": _or_none(_page),
    "fps": _or_none(_fps),
    "sound": _or_none(absolute_path),
    "transfer": _or_none(_preset_or_path),
    "window": _or_none(_reals(2)),
    "maximum": bool,
    "spacing": _or_none(_reals(3)),
    "raw": _or_none(_arrays.text),
    "allowed_folders": _paths,
    "series": _or_none(_series),
    "scalars": _or_none(_arrays.text),
    "variant": _or_none(_arrays.text),
    "shading": _or_none(_one_of(Shading)),
}
_COLORING: dict[str, Callable[[Any], Any]] = {
    "cmap": _or_none(_color_maps.color_map),
    "clim": _or_none(_reals(2)),
    "log_scale": bool,
    "show_scalar_bar": _or_none(bool),
}
_VOLUME: dict[str, Callable[[Any], Any]] = {
    "slices": _volume_look.slices,
    "isosurfaces": _volume_look.isosurfaces,
    "cloud": _or_none(bool),
}
_PLAYBACK: dict[str, Callable[[Any], Any]] = {
    "paused": bool,
    "speed": float,
    "loop": bool,
    "volume": float,
    "volume_fade": float,
}
# The fields of an item that each hold several options.
_GROUPS = {"reading": _READING, "coloring": _COLORING, "volume": _VOLUME, "playback": _PLAYBACK}
# The options that have other names in messages.
_SENT_NAMES = {
    "scalars": "field",
    "cmap": "map",
    "clim": "range",
    "log_scale": "log",
    "show_scalar_bar": "legend",
    "loop": "loops",
}
_LABEL: dict[str, Callable[[Any], Any]] = {
    **{name: _arrays.FIELDS[name] for name in ("height", "color", "background")},
    "facing": _one_of(Facing),
    "align": _one_of(Align),
    "vertical_align": _one_of(VerticalAlign),
}
_SCENERY: dict[str, Callable[[Any], Any]] = {
    "background": _or_none(_background),
    "ground": bool,
    "sun": _or_none(_reals(2)),
    "exposure": float,
}


def _convert(options: Mapping[str, Any], converters: Mapping[str, Callable[[Any], Any]]) -> dict[str, Any]:
    converted = {}
    for name, value in options.items():
        if name not in converters:
            raise EditError(f"there is no option {name!r}; there are {', '.join(converters)}")
        try:
            converted[name] = converters[name](value)
        except (EditError, TypeError, ValueError) as error:
            raise EditError(f"{name}: {error}") from None
    return converted


def item_fields(source: dict[str, Any] | None, options: Mapping[str, Any], old: dict[str, Any]) -> dict[str, Any]:
    """The fields that change. `old` has the item's fields as they were."""
    converted = _convert(options, _OWN | _READING | _COLORING | _VOLUME | _PLAYBACK)
    fields = {name: value for name, value in converted.items() if name in _OWN}
    for group, names in _GROUPS.items():
        if changed := {_SENT_NAMES.get(name, name): value for name, value in converted.items() if name in names}:
            fields[group] = old.get(group, {}) | changed
    return fields if source is None else fields | {"source": source}


def film_time(seconds: Any) -> float:
    try:
        if math.isfinite(seconds):
            return float(seconds)
    except TypeError:
        pass
    raise EditError(f"expected a time in seconds, not {seconds!r}")


def label_fields(text: str | None, position: ArrayLike | None, options: LabelOptions) -> dict[str, Any]:
    return _arrays.fields(text=text, position=position) | _convert(options, _LABEL)


def scenery_fields(options: Mapping[str, Any]) -> dict[str, Any]:
    return _convert(options, _SCENERY)


def file_source(path: FilePath | None) -> dict[str, Any] | None:
    try:
        return None if path is None else {"file": absolute_path(path)}
    except TypeError:
        raise EditError("an item's file is given by its path; an array is given to `volume` or `picture`") from None


def picture_source(image: ArrayLike) -> dict[str, Any]:
    return {"picture": _arrays.picture(image)}


def volume_source(values: ArrayLike) -> dict[str, Any]:
    array = _arrays.numbers(values, "biuf", "a volume")
    if array.ndim != 3:
        raise EditError(f"a volume must have the shape (slices, rows, columns), not {array.shape}")
    if array.dtype.kind in "bu" and array.itemsize <= 2:
        kind, dtype = f"u{8 * array.itemsize}", f"<u{array.itemsize}"
    elif array.dtype.kind == "i" and array.itemsize <= 2:
        kind, dtype = "i16", "<i2"
    else:
        kind, dtype = "f32", "<f4"
    return {"volume": {"size": list(array.shape[::-1]), "voxels": {kind: np.array(array, dtype=dtype, order="C")}}}
