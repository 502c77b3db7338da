"""Turns model.ifc into model.glb, in the file's own units and axes, with the building's structure as its tree."""

import json
import math
import os
import re
import struct
import sys

NOTES = open("notes.txt", "w", encoding="utf-8", errors="replace", buffering=1)  # noqa: SIM115


def note(kind, text=""):
    print(f"{kind}: {' '.join(str(text).split())}", file=NOTES)


try:
    import ifcopenshell
    import ifcopenshell.geom
    import ifcopenshell.util.unit
    import numpy
except ImportError as error:
    note("absent", error)
    sys.exit()

if tuple(int(number) for number in ifcopenshell.version.lstrip("v").split(".")[:2]) < (0, 8):
    note("absent", f"version {ifcopenshell.version} is older than 0.8")
    sys.exit()

# These have shapes, but are not built.
UNDRAWN = [
    "IfcAnnotation",
    "IfcExternalSpatialElement",
    "IfcFeatureElementSubtraction",
    "IfcGrid",
    "IfcSpace",
    "IfcSpatialZone",
    "IfcVirtualElement",
]
# Each inverse attribute that may lead to a product's parent, and the parent's attribute in that relation.
PARENTS = [("Decomposes", "RelatingObject"), ("ContainedInStructure", "RelatingStructure"), ("Nests", "RelatingObject")]
MOST_THREADS = 8
FLOAT = 5126
UNSIGNED_INT = 5125


def parent_of(product):
    for inverse, attribute in PARENTS:
        for relation in getattr(product, inverse, None) or []:
            return getattr(relation, attribute, None)
    return None


def name_of(product):
    name = str(getattr(product, "Name", None) or getattr(product, "LongName", None) or product.is_a())
    # Walkers pass through the parts whose names have this word.
    is_unnamed_door = product.is_a("IfcDoor") and not re.search("(?<![A-Za-z])door(?![a-z])|(?<![A-Z])Door(?![a-z])", name)
    return f"{name} (door)" if is_unnamed_door else name


def has_body(product):
    representations = getattr(product.Representation, "Representations", None) or []
    return any(getattr(shape, "RepresentationIdentifier", None) == "Body" for shape in representations)


def linear(channel):
    channel = min(max(channel, 0.0), 1.0)
    return channel / 12.92 if channel <= 0.04045 else ((channel + 0.055) / 1.055) ** 2.4


class Glb:
    """A glTF document and its buffer."""

    def __init__(self, metres_per_unit):
        self.metres_per_unit = metres_per_unit
        self.document = {key: [] for key in ["accessors", "bufferViews", "materials", "meshes", "nodes"]}
        self.buffer = bytearray()
        self.roots = []
        self.materials_by_color = {}
        self.meshes_by_geometry = {}
        self.nodes_by_product = {}

    def add(self, key, item):
        self.document[key].append(item)
        return len(self.document[key]) - 1

    def accessor(self, values, component_type, kind):
        data = values.astype("<f4" if component_type == FLOAT else "<u4").tobytes()
        view = self.add("bufferViews", {"buffer": 0, "byteOffset": len(self.buffer), "byteLength": len(data)})
        self.buffer += data
        accessor = {"bufferView": view, "componentType": component_type, "count": len(values), "type": kind}
        return self.add("accessors", accessor)

    def material(self, style):
        transparency = style.transparency if 0 < style.transparency <= 1 else 0
        # Wholly clear glass would leave its frame empty.
        alpha = max(1 - transparency, 0.1)
        color = (linear(style.diffuse.r()), linear(style.diffuse.g()), linear(style.diffuse.b()), alpha)
        if color not in self.materials_by_color:
            material = {"pbrMetallicRoughness": {"baseColorFactor": color}}
            material["alphaMode"] = "BLEND" if alpha < 1 else "OPAQUE"
            self.materials_by_color[color] = self.add("materials", material)
        return self.materials_by_color[color]

    def mesh(self, geometry):
        """Returns the mesh and its origin, which keeps the precision of a building in a map's coordinates."""
        positions = numpy.frombuffer(geometry.verts_buffer, "d").reshape(-1, 3) / self.metres_per_unit
        normals = numpy.frombuffer(geometry.normals_buffer, "d").reshape(-1, 3)
        triangles = numpy.frombuffer(geometry.faces_buffer, "i").reshape(-1, 3)
        style_indices = numpy.frombuffer(geometry.material_ids_buffer, "i")
        if len(triangles) == 0 or not numpy.isfinite(positions).all():
            return None
        # Each item of a shape has a style of its own, and most are alike. The index -1 is for no style.
        materials = numpy.array([*map(self.material, geometry.materials), -1])[style_indices]
        origin = positions[triangles[0, 0]]
        primitives = []
        for material in numpy.unique(materials).tolist():
            used, indices = numpy.unique(triangles[materials == material], return_inverse=True)
            attributes = {"POSITION": self.accessor(positions[used] - origin, FLOAT, "VEC3")}
            if len(normals) == len(positions):
                attributes["NORMAL"] = self.accessor(normals[used], FLOAT, "VEC3")
            primitive = {"attributes": attributes, "indices": self.accessor(indices.ravel(), UNSIGNED_INT, "SCALAR")}
            if material >= 0:
                primitive["material"] = material
            primitives.append(primitive)
        return self.add("meshes", {"primitives": primitives}), origin

    def placement(self, shape):
        """Returns the keys of a node that draws the shape, or None if it has no triangles."""
        geometry = shape.geometry
        if geometry.id not in self.meshes_by_geometry:
            self.meshes_by_geometry[geometry.id] = self.mesh(geometry)
        if self.meshes_by_geometry[geometry.id] is None:
            return None
        mesh, origin = self.meshes_by_geometry[geometry.id]
        columns = numpy.array(shape.transformation.matrix).reshape(4, 4)
        columns[3, :3] = columns[3, :3] / self.metres_per_unit + origin @ columns[:3, :3]
        return {"mesh": mesh, "matrix": columns.ravel().tolist()} if numpy.isfinite(columns).all() else None

    def node(self, product, descendants=()):
        """Returns the product's node, which is made after those of its ancestors."""
        if product.id() not in self.nodes_by_product:
            parent = parent_of(product)
            lineage = (*descendants, product.id())
            if parent is None or parent.id() in lineage:
                siblings = self.roots
            else:
                siblings = self.node(parent, lineage).setdefault("children", [])
            self.nodes_by_product[product.id()] = {"name": name_of(product)}
            siblings.append(self.add("nodes", self.nodes_by_product[product.id()]))
        return self.nodes_by_product[product.id()]

    def place(self, product, placements):
        node = self.node(product)
        if "children" in node or len(placements) > 1:
            # Every placement is absolute, so none may apply to a product's children.
            node.setdefault("children", []).extend(self.add("nodes", placement) for placement in placements)
        else:
            node.update(placements[0])

    def write(self, name):
        self.document["asset"] = {"version": "2.0"}
        self.document["scenes"] = [{"nodes": self.roots}]
        self.document["buffers"] = [{"byteLength": len(self.buffer)}]
        text = json.dumps(self.document, ensure_ascii=False).encode(errors="replace")
        text += b" " * (-len(text) % 4)
        with open(name, "wb") as file:
            file.write(struct.pack("<4sII", b"glTF", 2, 28 + len(text) + len(self.buffer)))
            file.write(struct.pack("<I4s", len(text), b"JSON") + text)
            file.write(struct.pack("<I4s", len(self.buffer), b"BIN"))
            file.write(self.buffer)


def shapes(model, products):
    settings = ifcopenshell.geom.settings()
    # Only unwelded vertices have normals.
    settings.set("weld-vertices", False)
    threads = min(len(os.sched_getaffinity(0)), MOST_THREADS)
    iterator = ifcopenshell.geom.iterator(settings, model, threads, include=products)
    has_shape = iterator.initialize()
    while has_shape:
        yield iterator.get()
        has_shape = iterator.next()


def units_of(model):
    try:
        metres = ifcopenshell.util.unit.calculate_unit_scale(model)
    except (AttributeError, IndexError, TypeError):
        return 1.0
    return metres if math.isfinite(metres) and metres > 0 else 1.0


def convert():
    model = ifcopenshell.open("model.ifc")
    if "not found" in ifcopenshell.get_log():
        note("warning", "some of its entities are missing, so elements may be left out")
    glb = Glb(units_of(model))
    note("units", glb.metres_per_unit)
    products = [product for product in model.by_type("IfcProduct") if product.Representation]
    products = [product for product in products if not any(product.is_a(kind) for kind in UNDRAWN)]
    products.sort(key=lambda product: product.id())

    placements = {}
    for shape in shapes(model, products) if products else []:
        if placement := glb.placement(shape):
            placements.setdefault(shape.id, []).append(placement)
    drawn = [product for product in products if product.id() in placements]
    for product in drawn:
        glb.node(product)
    for product in drawn:
        glb.place(product, placements[product.id()])

    failed = [product for product in products if product.id() not in placements and has_body(product)]
    if failed:
        note(
            "warning",
            f'elements whose shapes cannot be made are left out: {len(failed)}, such as "{name_of(failed[0])}"',
        )
    if drawn:
        glb.write("model.glb")


try:
    convert()
except Exception as error:
    note("error", str(error) or type(error).__name__)
else:
    note("done")
