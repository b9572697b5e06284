"""The compiled ray tracer. It is one file because numba's cache notices no edit in another.

One ray a pixel, with soft shadows in closed form and one mirror bounce. Light on the ground is
smooth, so it is worked out on a coarse grid, from which objects also take their reflections.
"""

import math
from typing import Any, NamedTuple

import numba
import numpy as np

from .camera import FOCAL_LENGTH, HEIGHT, WIDTH
from .look import LAMPS, SUN, Look

Vector = tuple[float, float, float]
Solid = tuple[float, float, float, float, float, float]  # x, y, half-extent, cos, sin and shape
Casters = tuple[int, int, int, int]  # for each lamp: a bit for each object that may shade a place
CUBE, SPHERE, CYLINDER = range(3)
CUBE_BEVEL, CYLINDER_BEVEL = 0.23, 0.08  # of the half-extent
GRID = 4  # pixels between the points at which the ground is lit
TILE = 4  # grid points each way that share their casters
REFLECTED = 32  # pixels beyond a window in which shadows are still cast, for metal to reflect
MISS = 1e9
_NO_CASTERS: Casters = 0, 0, 0, 0
_BLACK, _WHITE, _UP = (0.0, 0.0, 0.0), (1.0, 1.0, 1.0), (0.0, 0.0, 1.0)
_LEVELS = 4095
_LINEAR = np.linspace(0, 1, _LEVELS + 1)
_SRGB = 255 * np.where(_LINEAR < 0.0031308, 12.92 * _LINEAR, 1.055 * _LINEAR ** (1 / 2.4) - 0.055)

_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
_compiled = numba.njit(cache=True, **_OPTIONS)
# These allocate nothing, and counting references to their arrays would take most of their time.
_part = numba.njit(**dict[str, Any](_OPTIONS, _nrt=False, forceinline=True))


class Stage(NamedTuple):
    objects: np.ndarray  # [objects, 10]: a `Solid`, whether it is metal, and its linear colour
    # Tuples, which the compiler can keep in registers.
    rig: tuple[Vector, ...]  # the camera and the lamps
    axes: tuple[Vector, ...]  # the camera's
    aims: tuple[Vector, ...]  # the rig's places as unit vectors
    look: Look
    window: tuple[int, int, int, int]  # top, bottom, left and right: beyond it, only bare ground


# Vectors.


@_part
def _at(rows: np.ndarray, n: int, first: int = 0) -> Vector:
    return rows[n, first], rows[n, first + 1], rows[n, first + 2]


@_part
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@_part
def _plus(a: Vector, times: float, b: Vector) -> Vector:
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


@_part
def _tinted(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@_part
def _unit(a: Vector) -> Vector:
    return _plus(_BLACK, 1 / math.sqrt(_dot(a, a)), a)


@_part
def _ramp(x: float) -> float:
    """Smoothly from 0 at −1 to 1 at 1."""
    x = min(1.0, max(-1.0, x))
    return 0.5 + x * (0.75 - 0.25 * x * x)


# Solids. In its own frame each is centred, upright and of half-extent 1.


@_part
def _solid(objects: np.ndarray, n: int) -> Solid:
    return _at(objects, n) + _at(objects, n, 3)


@_part
def _turned(solid: Solid, a: Vector) -> Vector:
    return solid[3] * a[0] + solid[4] * a[1], solid[3] * a[1] - solid[4] * a[0], a[2]


@_part
def _local(solid: Solid, point: Vector) -> Vector:
    x, y, half = solid[:3]
    return _plus(_BLACK, 1 / half, _turned(solid, (point[0] - x, point[1] - y, point[2] - half)))


@_part
def _beyond_core(shape: float, p: Vector) -> tuple[Vector, float]:
    """A solid is all within a bevel of its core. Gives the way out of the core, and the bevel."""
    if shape == SPHERE:
        return p, 1.0
    bevel = CUBE_BEVEL if shape == CUBE else CYLINDER_BEVEL
    core = 1 - bevel
    z = p[2] - min(core, max(-core, p[2]))
    if shape == CUBE:
        return (p[0] - min(core, max(-core, p[0])), p[1] - min(core, max(-core, p[1])), z), bevel
    outside = max(0.0, 1 - core / math.sqrt(p[0] * p[0] + p[1] * p[1] + 1e-12))
    return (outside * p[0], outside * p[1], z), bevel


@_part
def _normal(solid: Solid, point: Vector) -> Vector:
    x, y, z = _unit(_beyond_core(solid[5], _local(solid, point))[0])
    return solid[3] * x - solid[4] * y, solid[3] * y + solid[4] * x, z


@_part
def _slab(start: float, way: float, near: float, far: float) -> tuple[float, float]:
    step = 1 / (way if abs(way) > 1e-9 else 1e-9)
    return max(near, -start * step - abs(step)), min(far, -start * step + abs(step))


@_part
def _hit(solid: Solid, origin: Vector, ray: Vector) -> float:
    """How far along the ray it is: to the sharp solid exactly, and then marching to the bevel."""
    p = _local(solid, origin)
    d = _turned(solid, ray)
    shape = solid[5]
    near, far = 0.0, MISS
    if shape == CUBE:
        near, far = _slab(p[0], d[0], near, far)
        near, far = _slab(p[1], d[1], near, far)
    else:
        flat_p, flat_d = (p, d) if shape == SPHERE else ((p[0], p[1], 0.0), (d[0], d[1], 0.0))
        a = _dot(flat_d, flat_d) + 1e-12
        b = _dot(flat_p, flat_d)
        square = b * b - a * (_dot(flat_p, flat_p) - 1)
        if square < 0:
            return MISS
        near = max(near, (-b - math.sqrt(square)) / a)
        far = (-b + math.sqrt(square)) / a
    near, far = _slab(p[2], d[2], near, far)
    for _ in range(16):
        if near > far:
            return MISS
        out, bevel = _beyond_core(shape, _plus(p, near, d))
        length = math.sqrt(_dot(out, out))
        closing = -_dot(out, d)
        if length < bevel + 0.003:
            return near * solid[2]
        if closing <= 0:
            return MISS
        near += (length - bevel) * length / closing  # to the tangent plane: the solid is convex
    return MISS


@_part
def _may_meet(solid: Solid, point: Vector, ray: Vector, margin: float) -> bool:
    """Whether the ray passes within the margin of a sphere that holds the solid."""
    to = solid[0] - point[0], solid[1] - point[1], solid[2] - point[2]
    reach = margin + solid[2] * (1.0 if solid[5] == SPHERE else 1.57 if solid[5] == CUBE else 1.39)
    return _dot(to, to) - max(0.0, _dot(to, ray)) ** 2 < reach * reach


@_part
def _unshadowed(solid: Solid, point: Vector, way: Vector, spread: float) -> float:
    """The share of a lamp that shows past the solid, from how closely the ray to it passes."""
    half = solid[2]
    to = solid[0] - point[0], solid[1] - point[1], half - point[2]
    along = _dot(to, way)
    penumbra, aside = 0.02 + spread * max(along, 0.0), _dot(to, to) - along * along
    if not _may_meet(solid, point, way, penumbra) or point[2] >= 2 * half - 0.01:
        return 1.0
    if solid[5] == SPHERE:
        return _ramp((math.sqrt(max(aside, 0.0)) - half) / penumbra)
    # Seen from above, the ray is a segment until it has risen over the solid.
    p = _local(solid, point)
    d = _turned(solid, way)
    length = (1 - p[2]) / max(d[2], 0.05)
    x, y = d[0] * length / 2, d[1] * length / 2
    mid_x, mid_y, square = p[0] + x, p[1] + y, x * x + y * y + 1e-9
    if solid[5] == CUBE:
        across = (abs(mid_x * y - mid_y * x) - abs(x) - abs(y)) / math.sqrt(square)
        gap = max(abs(mid_x) - abs(x) - 1, abs(mid_y) - abs(y) - 1, across + CUBE_BEVEL / 3)
    else:
        nearest = min(1.0, max(-1.0, -(mid_x * x + mid_y * y) / square))
        gap = math.sqrt((mid_x + nearest * x) ** 2 + (mid_y + nearest * y) ** 2) - 1
    return _ramp(gap * half / penumbra)


# Light.


@_part
def _lamp(stage: Stage, n: int, point: Vector) -> tuple[Vector, float, float]:
    """The way to lamp n, what a white surface facing it returns, and its angular radius."""
    strength = stage.look.strengths[n]
    size = LAMPS[n][0] * stage.look.softness
    if n == 3:
        return SUN, strength / math.pi, size
    to = _plus(stage.rig[n + 1], -1.0, point)
    inverse = 1 / math.sqrt(_dot(to, to))
    way = _plus(_BLACK, inverse, to)
    facing = max(0.0, _dot(way, stage.aims[n + 1]))
    return way, strength * facing * inverse * inverse / (4 * math.pi), size * inverse


@_part
def _casters_of(stage: Stage, lamp: int, own: int, point: Vector, radius: float) -> int:
    way, _, size = _lamp(stage, lamp, point)
    bits = 0
    for n in range(len(stage.objects)):
        solid = _solid(stage.objects, n)
        margin = radius + 0.02 + size * (abs(solid[0] - point[0]) + abs(solid[1] - point[1]) + 1)
        bits |= (n != own and _may_meet(solid, point, way, margin)) << n
    return bits


@_part
def _casters(stage: Stage, own: int, point: Vector, radius: float) -> Casters:
    """Of anything within the radius of a point. Most places have none."""
    return (
        _casters_of(stage, 0, own, point, radius),
        _casters_of(stage, 1, own, point, radius),
        _casters_of(stage, 2, own, point, radius),
        _casters_of(stage, 3, own, point, radius),
    )


@_part
def _shown(stage: Stage, bits: int, point: Vector, way: Vector, size: float) -> float:
    shown, n = 1.0, 0
    while bits >> n:
        if bits >> n & 1:
            shown *= _unshadowed(_solid(stage.objects, n), point, way, size)
        n += 1
    return shown


@_part
def _on_ground(stage: Stage, n: int, casters: Casters, point: Vector, light: Vector) -> Vector:
    """The light, with that of lamp n added."""
    way, power, size = _lamp(stage, n, point)
    return _plus(light, power * way[2] * _shown(stage, casters[n], point, way, size), LAMPS[n][1:])


@_part
def _light_ground(stage: Stage, casters: Casters, point: Vector) -> Vector:
    look = stage.look
    behind, right = 0.66 * point[1] - 0.75 * point[0], 0.66 * point[0] + 0.75 * point[1]
    ambient = look.ambient + look.backdrop * _ramp(behind / 12) + look.side * _ramp(-right / 12)
    ambient += look.glow / (1 + _dot(point, point) / 16)
    light = _plus(_BLACK, ambient, _WHITE)
    light = _on_ground(stage, 0, casters, point, light)  # written out, so that each is specialised
    light = _on_ground(stage, 1, casters, point, light)
    light = _on_ground(stage, 2, casters, point, light)
    light = _on_ground(stage, 3, casters, point, light)
    return _plus(_BLACK, 0.8, light)


@_part
def _seen(stage: Stage, point: Vector) -> Vector:
    """Its column, its row and its depth."""
    to = _plus(point, -1.0, stage.rig[0])
    depth = max(_dot(to, stage.axes[2]), 1e-3)
    scale = FOCAL_LENGTH / depth
    right, down = _dot(to, stage.axes[0]), _dot(to, stage.axes[1])
    return WIDTH / 2 + scale * right, HEIGHT / 2 + scale * down, depth


@_part
def _towards(stage: Stage, column: float, row: float) -> Vector:
    ray = _plus(stage.axes[2], (column - WIDTH / 2) / FOCAL_LENGTH, stage.axes[0])
    return _plus(ray, (row - HEIGHT / 2) / FOCAL_LENGTH, stage.axes[1])


@_part
def _ray(stage: Stage, row: int, column: int) -> Vector:
    """Through the middle of a pixel."""
    return _unit(_towards(stage, column + 0.5, row + 0.5))


@_part
def _ground(stage: Stage, lit: np.ndarray, point: Vector) -> Vector:
    """From the grid where the camera sees that point, and otherwise without shadows."""
    column, row, _ = _seen(stage, point)
    if not (0 <= column < WIDTH and 0 <= row < HEIGHT):
        return _light_ground(stage, _NO_CASTERS, point)
    i, j = int(row / GRID + 0.5), int(column / GRID + 0.5)
    return lit[i, j, 0], lit[i, j, 1], lit[i, j, 2]


@_part
def _surroundings(stage: Stage, lit: np.ndarray, point: Vector, ray: Vector) -> Vector:
    """What a ray that meets no object sees: the ground, or the backdrop fading into the sky."""
    behind = 0.66 * ray[1] - 0.75 * ray[0]
    sky = _plus(_BLACK, stage.look.sky * _ramp(behind + 0.4 - 1.2 * ray[2]), _WHITE)
    if ray[2] > -0.02:
        return sky
    return _ground(stage, lit, _plus(point, -point[2] / ray[2], ray))


@_part
def _highlight(aligned: float, roughness: float) -> float:
    """GGX's distribution, given the squared cosine between the normal and the half vector."""
    square = roughness * roughness
    return square / (aligned * (square - 1) + 1) ** 2


@_part
def _surface(
    stage: Stage, lit: np.ndarray, casters: Casters, own: int, point: Vector, ray: Vector
) -> tuple[Vector, Vector]:
    """All that an object returns but its mirror image, and the mirrored ray."""
    look = stage.look
    metal = stage.objects[own, 6] > 0
    normal = _normal(_solid(stage.objects, own), point)
    facing = max(0.1, -_dot(normal, ray))
    mirrored = _plus(ray, -2 * _dot(normal, ray), normal)

    reach = point[2] + 0.3
    beside = point[0] + reach * normal[0], point[1] + reach * normal[1], 0.0
    below = _ramp(-3 * mirrored[2]) * look.sheen if metal else look.bounce * (1 - normal[2]) / 2
    light = _plus(_BLACK, look.metal_ambient if metal else look.rubber_ambient, _WHITE)
    light = _plus(light, below, _ground(stage, lit, beside))
    gloss = _BLACK
    for n in range(4):
        way, power, size = _lamp(stage, n, point)
        cosine = _dot(way, normal)
        if cosine <= 0:
            continue
        power *= _shown(stage, casters[n], point, way, size)
        aligned = min(1.0, (cosine - _dot(normal, ray)) ** 2 / (2 - 2 * _dot(way, ray)))
        if metal:
            lobes = look.blur * _highlight(aligned, look.roughness)
            lobes += look.glint * _highlight(aligned, 0.02)
            light = _plus(light, power * lobes / (4 * facing), LAMPS[n][1:])
        else:
            light = _plus(light, power * cosine * look.diffusion, LAMPS[n][1:])
            lobe = look.gloss * _highlight(aligned, 0.35)
            gloss = _plus(gloss, power * lobe / (4 * facing), LAMPS[n][1:])
    if not metal:
        gloss = _plus(gloss, look.haze + look.rim * (1 - facing) ** 3, _WHITE)
    return _plus(gloss, 1.0, _tinted(light, _at(stage.objects, own, 7))), mirrored


@_part
def _nearest_other(stage: Stage, own: int, point: Vector, ray: Vector) -> tuple[float, int]:
    """How far off it is and its number, or MISS and −1."""
    nearest, other = MISS, -1
    for n in range(len(stage.objects)):
        solid = _solid(stage.objects, n)
        may_meet = n != own and _may_meet(solid, point, ray, 0.0)
        distance = _hit(solid, point, ray) if may_meet else MISS
        if distance < nearest:
            nearest, other = distance, n
    return nearest, other


@_part
def _mirror_image(stage: Stage, lit: np.ndarray, own: int, point: Vector, ray: Vector) -> Vector:
    nearest, other = _nearest_other(stage, own, point, ray)
    if other < 0:
        return _surroundings(stage, lit, point, ray)
    point = _plus(point, nearest, ray)
    light, ray = _surface(stage, lit, _NO_CASTERS, other, point, ray)
    tint = _plus(_BLACK, stage.objects[other, 6] * stage.look.mirror, _at(stage.objects, other, 7))
    return _plus(light, 1.0, _tinted(tint, _surroundings(stage, lit, point, ray)))


@_part
def _encoded(light: float) -> float:
    return _SRGB[int(min(1.0, max(0.0, light)) * _LEVELS + 0.5)]


# Images.


@_part
def _frame(stage: Stage, solid: Solid) -> tuple[int, int, int, int]:
    """The rows and the columns outside which it cannot show."""
    top = left = MISS
    bottom = right = -MISS
    for corner in range(8):
        a, b, c = 2 * (corner & 1) - 1, (corner & 2) - 1, corner // 4 * 2
        aside = solid[3] * a - solid[4] * b, solid[3] * b + solid[4] * a, float(c)
        if solid[5] != CUBE:  # a round one fits in any box, and best in one that faces the camera
            aside = 0.66 * a - 0.76 * b, 0.66 * b + 0.76 * a, float(c)
        x, y, _ = _seen(stage, _plus((solid[0], solid[1], 0.0), solid[2], aside))
        top = min(top, y)
        bottom = max(bottom, y)
        left = min(left, x)
        right = max(right, x)
    return (
        max(stage.window[0], int(top)),
        min(stage.window[1], int(bottom) + 1),
        max(stage.window[2], int(left)),
        min(stage.window[3], int(right) + 1),
    )


@_compiled
def all_show(stage: Stage, pixels: int) -> bool:
    """Whether each object shows at least so many pixels. It stops counting there."""
    camera = stage.rig[0]
    for n in range(len(stage.objects)):
        solid, shown = _solid(stage.objects, n), 0
        top, bottom, left, right = _frame(stage, solid)
        for row in range(top, bottom):
            for column in range(left, right if shown < pixels else left):
                ray = _ray(stage, row, column)
                distance = _hit(solid, camera, ray)
                if distance < MISS:
                    shown += distance < _nearest_other(stage, n, camera, ray)[0]
        if shown < pixels:
            return False
    return True


@_compiled
def find_objects(stage: Stage, owners: np.ndarray) -> np.ndarray:
    """Fills the [height, width] `owners` with each pixel's object, or −1. Returns distances."""
    distances = np.empty((HEIGHT, WIDTH), np.float32)
    camera = stage.rig[0]
    owners[:] = -1
    for n in range(len(stage.objects)):
        solid = _solid(stage.objects, n)
        top, bottom, left, right = _frame(stage, solid)
        for row in range(top, bottom):
            for column in range(left, right):
                distance = _hit(solid, camera, _ray(stage, row, column))
                if distance < (MISS if owners[row, column] < 0 else distances[row, column]):
                    distances[row, column], owners[row, column] = distance, n
    return distances


@_part
def _uncovered(stage: Stage, bits: int, point: Vector) -> Vector:
    """From under a flat base to beside it, or its darkness would seep out between grid points."""
    for n in range(len(stage.objects)):
        if not bits >> n & 1:
            continue
        solid = _solid(stage.objects, n)
        x, y, _ = _local(solid, point)
        out = (max(abs(x), abs(y)) if solid[5] == CUBE else math.sqrt(x * x + y * y)) / 1.06
        if solid[5] != SPHERE and 0 < out < 1:
            return _plus(point, 1 / out - 1, (point[0] - solid[0], point[1] - solid[1], 0.0))
    return point


@_part
def _floor(stage: Stage, column: float, row: float) -> Vector:
    camera = stage.rig[0]
    ray = _towards(stage, column, row)
    return _plus(camera, -camera[2] / ray[2], ray)


@_compiled
def _light_grid(stage: Stage) -> np.ndarray:
    """[rows, columns, 3]: the ground's linear light."""
    lit = np.empty((HEIGHT // GRID + 1, WIDTH // GRID + 1, 3))
    reach = GRID * (TILE - 1) / 2
    for i in range(lit.shape[0]):  # first with no shadows, which the compiler can vectorise
        for j in range(lit.shape[1]):
            point = _floor(stage, GRID * j, GRID * i)
            lit[i, j, 0], lit[i, j, 1], lit[i, j, 2] = _light_ground(stage, _NO_CASTERS, point)
    for top in range(0, lit.shape[0], TILE):
        for left in range(0, lit.shape[1], TILE):
            x, y = GRID * left + reach, GRID * top + reach
            above, below = stage.window[0] - y, y - stage.window[1]
            if max(above, below, stage.window[2] - x, x - stage.window[3]) > REFLECTED:
                continue
            middle = _floor(stage, x, y)
            furthest = _floor(stage, x + math.copysign(reach, x - WIDTH / 2), y - reach)
            corner = _plus(furthest, -1.0, middle)
            casters = _casters(stage, -1, middle, math.sqrt(_dot(corner, corner)))
            if casters == _NO_CASTERS:
                continue
            for i in range(top, min(top + TILE, lit.shape[0])):
                for j in range(left, min(left + TILE, lit.shape[1])):
                    point = _floor(stage, GRID * j, GRID * i)
                    point = _uncovered(stage, casters[3], point) if casters[3] else point
                    lit[i, j, 0], lit[i, j, 1], lit[i, j, 2] = _light_ground(stage, casters, point)
    return lit


@_compiled
def _draw_ground(lit: np.ndarray, out: np.ndarray) -> None:
    lines = np.empty((len(lit), 3 * WIDTH), np.float32)  # the grid's rows, encoded and stretched
    for i in range(len(lit)):
        for j in range(WIDTH // GRID):
            for channel in range(3):
                left, right = _encoded(lit[i, j, channel]), _encoded(lit[i, j + 1, channel])
                for k in range(GRID):
                    level = left + (right - left) * (k + 0.5) / GRID
                    lines[i, 3 * (GRID * j + k) + channel] = level + 0.5
    flat = out.reshape(HEIGHT, 3 * WIDTH)
    for row in range(HEIGHT):
        upper, lower = lines[row // GRID], lines[row // GRID + 1]
        share = np.float32((row % GRID + 0.5) / GRID)
        for n in range(3 * WIDTH):
            flat[row, n] = np.int32(upper[n] + (lower[n] - upper[n]) * share)


@_compiled
def _soften(image: np.ndarray) -> None:
    """A filter of (3, 10, 3) / 16 each way, in place of the many rays that Blender averages."""
    flat = image.reshape(HEIGHT, 3 * WIDTH)
    above = flat[0].copy()
    sums = np.empty(3 * WIDTH + 6, np.uint16)
    for row in range(HEIGHT):
        line, below, inner = flat[row], flat[min(row + 1, HEIGHT - 1)], sums[3:]
        for n in range(3 * WIDTH):
            inner[n] = 3 * (above[n] + below[n]) + 10 * line[n]
        for n in range(3 * WIDTH):
            above[n] = line[n]
        for n in range(3):
            sums[n], sums[3 * WIDTH + 3 + n] = inner[n], sums[3 * WIDTH + n]
        for n in range(3 * WIDTH):
            line[n] = np.uint16(3 * (sums[n] + sums[n + 6]) + 10 * sums[n + 3] + 128) >> 8


@_compiled
def trace(stage: Stage, out: np.ndarray) -> None:
    """Fills the [height, width, 3] uint8 `out`."""
    owners = np.empty((HEIGHT, WIDTH), np.int8)
    camera = stage.rig[0]
    distances = find_objects(stage, owners)
    lit = _light_grid(stage)
    _draw_ground(lit, out)
    casters: list[Casters] = [_NO_CASTERS] * len(stage.objects)
    for n in range(len(casters)):
        x, y, half = _at(stage.objects, n)
        casters[n] = _casters(stage, n, (x, y, half), 1.57 * half)
    for row in range(stage.window[0], stage.window[1]):
        for column in range(stage.window[2], stage.window[3]):
            own = int(owners[row, column])
            if own < 0:
                continue
            ray = _ray(stage, row, column)
            point = _plus(camera, distances[row, column], ray)
            light, ray = _surface(stage, lit, casters[own], own, point, ray)
            if stage.objects[own, 6] > 0:
                image = _mirror_image(stage, lit, own, point, ray)
                light = _plus(light, stage.look.mirror, _tinted(image, _at(stage.objects, own, 7)))
            for channel in range(3):
                out[row, column, channel] = np.int32(_encoded(light[channel]) + 0.5)
    _soften(out)
