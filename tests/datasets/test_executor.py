"""The executor against a plain, slow interpreter, on random programs and scenes."""

import math
import random

import pytest
import torch

from sortofclevr.datasets import streams
from sortofclevr.datasets.language.executor import execute
from sortofclevr.datasets.language.geometry import DIRECTIONS
from sortofclevr.datasets.language.operations import relate
from sortofclevr.datasets.language.programs import operation
from sortofclevr.datasets.language.schema import Schema, call
from sortofclevr.datasets.scenes import ABSENT, Scenes
from sortofclevr.datasets.shapes.world import ShapesWorld
from sortofclevr.datasets.sort_of_clevr.world import SortOfClevr
from sortofclevr.datasets.task import Task

# These are checked against school geometry in test_programs.py.
TERNARY = {"between", "near_line", "vertically_near_line", "obtuse", "right_or_obtuse"}
WORLDS = {
    "sort-of-clevr": SortOfClevr(),
    "crowded with ties": SortOfClevr(size=8, radius=1, spacing=1),
    "shapes": ShapesWorld(),
}
OPERATIONS = SortOfClevr().schema.table


class IllPosed(Exception):
    pass


def interpret(program, world, slots):
    """A slot is (x, y, shape, color). Sets are of slot numbers: `step` can reach empty ones."""
    things = {n for n, slot in enumerate(slots) if slot[2] is not None}
    name = program.operation
    given = [a if isinstance(a, str) else interpret(a, world, slots) for a in program.arguments]

    def the(some):
        if len(some & things) != 1:
            raise IllPosed
        return next(iter(some & things))

    def lies(n, direction, x, y):
        own_x, own_y = slots[n][:2]
        sides = {"left": own_x < x, "right": own_x > x, "above": own_y < y, "below": own_y > y}
        return sides[direction]

    def extreme(pick, among, anchor):
        distance = {n: math.dist(slots[n][:2], slots[anchor][:2]) for n in among - {anchor}}
        return {n for n in distance if math.isclose(distance[n], pick(distance.values()))}

    def nearness(x=None, y=None):
        """To a point or, with one coordinate, to a line."""
        gaps = [[own - to for own, to in zip(slot, (x, y)) if to is not None] for slot in slots]  # noqa: B905
        return [-4 * sum(gap**2 for gap in own) for own in gaps]

    middle = world.size / 2, world.size / 2
    match name, *given:
        case (digits,) if digits.isdecimal():
            return int(digits)
        case "toward", direction:
            edge = world.size * (direction in ("right", "below"))
            return nearness(x=edge) if direction in ("left", "right") else nearness(y=edge)
        case "near", one:
            return nearness(*slots[the(one)][:2])
        case ("central",):
            return nearness(*middle)
        case "corner", a, b:
            return [sum(pair) for pair in zip(a, b, strict=True)]
        case "common", some:
            return [sum(slots[n][2] == slot[2] for n in some & things) for slot in slots]
        case "reverse", scale:
            return [-value for value in scale]
        case "most", scale, some:
            return {n for n in some & things if all(scale[n] >= scale[m] for m in some & things)}
        case "beyond", scale, one:
            return {n for n in [the(one), *things] if scale[n] > scale[the(one)]}
        case "exceeds", a, b:
            return {n for n in things if a[n] > b[n]}
        case "within", scale, radii:
            return {n for n in things if -scale[n] / 4 <= (radii * (world.radius + 0.5)) ** 2}
        case "in_line", direction, one:
            anchor, across = slots[the(one)], int(direction in ("left", "right"))
            ahead = {n for n in things if lies(n, direction, *anchor[:2])}
            return {n for n in ahead if abs(slots[n][across] - anchor[across]) <= 2 * world.radius}
        case "without", a, b:
            return a - b
        case "all", a, b if a & things:
            return a & things <= b
        case "not", truth:
            return not truth
        case "excess", a, b:
            return a - b
        case ("alike_in_shape" | "alike_in_color", some) if len(some & things) > 1:
            return len({slots[n][2 if "shape" in name else 3] for n in some & things}) == 1
        case ("which_way" | "which_side", direction, a, b) if a != b:
            pair = ("left", "right") if direction in ("left", "right") else ("above", "below")
            way = direction if a else pair[1 - pair.index(direction)]
            return way if name == "which_way" else {"above": "top", "below": "bottom"}.get(way, way)
        case ("all" | "alike_in_shape" | "alike_in_color" | "which_way" | "which_side", *_):
            raise IllPosed
        case ("everything",):
            return things
        case "find", word:
            return {n for n in things if word in slots[n]}
        case "filter", word, some:
            return {n for n in some & things if word in slots[n]}
        case "half", direction:
            return {n for n in things if lies(n, direction, *middle)}
        case "unique", one:
            return {the(one)}
        case "and", a, b:
            return a & b
        case "or", a, b:
            return a | b
        case "relate", direction, one:
            x, y = slots[the(one)][:2]
            return {n for n in things if lies(n, direction, x, y)}
        case "step", direction, some:
            width = 2 * world.radius
            dx = width * ((direction == "right") - (direction == "left"))
            dy = width * ((direction == "below") - (direction == "above"))
            reached = {(slots[n][0] + dx, slots[n][1] + dy) for n in some}
            return {n for n, slot in enumerate(slots) if slot[:2] in reached}
        case ("closest" | "furthest", one):
            return extreme(min if name == "closest" else max, things, the(one))
        case ("closest_among" | "furthest_among", some, one):
            return extreme(min if name == "closest_among" else max, some & things, the(one))
        case ("same_shape" | "others_of_shape" | "same_color" | "others_of_color", one):
            anchor, part = the(one), 2 if "shape" in name else 3
            alike = {n for n in things if slots[n][part] == slots[anchor][part]}
            return alike if name.startswith("same") else alike - {anchor}
        case ("equal_shape" | "equal_color", a, b):
            return a == b
        case "count", some:
            return len(some & things)
        case "exists", some:
            return bool(some & things)
        case "in_half", direction, one:
            return lies(the(one), direction, *middle)
        case ("more" | "fewer" | "as_many", a, b):
            return {"more": a > b, "fewer": a < b, "as_many": a == b}[name]
        case ("shape" | "color", some):
            values = {slots[n][2 if name == "shape" else 3] for n in some & things}
            if len(values) != 1:
                raise IllPosed
            return values.pop()
    raise NotImplementedError(name)


def answer(program, world, slots):
    try:
        value = interpret(program, world, slots)
    except IllPosed:
        return None
    if type(value) is int and not 0 <= value <= world.objects:
        return None
    return ("no", "yes")[value] if isinstance(value, bool) else str(value)


def slots_of(world, scenes):
    parts = (part.tolist() for part in (scenes.centres, scenes.shapes, scenes.attribute("color")))
    return [
        [
            (x, y, None if shape == ABSENT else world.shapes[shape], world.colors[color])
            for (x, y), shape, color in zip(*scene, strict=True)
        ]
        for scene in zip(*parts, strict=True)
    ]


def draw(wanted, world, generator, height):
    """Any well-typed program, with no regard to the grammar of questions."""
    if wanted in ("attribute", "direction"):
        words = [*world.colors, *world.shapes] if wanted == "attribute" else list(DIRECTIONS)
        return generator.choice(words)
    names = [n for n, s in OPERATIONS.items() if s.result == wanted and n not in TERNARY]
    if wanted == "one":  # mostly what can be a single object, or little would be well-posed
        names = ["find", "find", "filter", "closest", "furthest", "closest_among", "step", "and"]
    if height <= 0 and wanted in ("one", "objects"):
        names = ["find", "find", "find", "half", "everything"][: 3 if wanted == "one" else 5]
    if wanted == "number":
        names = ["count"] * 30 * (1 + (height <= 0)) + names * (height > 0)
    if height <= 0 and wanted in ("scale", "truth"):
        names = ["toward", "near", "central"] if wanted == "scale" else ["exists", "in_half"]
    name = generator.choice(names)
    return call(name, *(draw(p, world, generator, height - 1) for p in OPERATIONS[name].parameters))


def random_programs(world, count):
    generator = random.Random(0)
    types = ["number", "truth", "truth", "shape", "color", "way", "side"]
    return [draw(generator.choice(types), world, generator, n % 6) for n in range(count)]


def task_of(world):
    numerals = map(str, range(world.objects + 1))
    answers = "yes", "no", *world.shapes, *world.colors, *numerals, *DIRECTIONS, "top", "bottom"
    return Task(world, None, answers, (world.size, world.size))


@pytest.mark.parametrize("name", WORLDS)
def test_thousands_of_programs_each_on_its_own_particles(name, device):
    world, task = WORLDS[name], task_of(WORLDS[name])
    programs = random_programs(world, 4000)
    scenes = task.sample(streams.fold(3, torch.arange(3000)))
    groups, group_of = torch.arange(3000).view(1000, 3), torch.arange(4000) * 7 % 1000
    inputs = torch.arange(4000).to(device), scenes[groups].to(device), group_of.to(device)
    said = execute(programs, *inputs, world.schema, task.answers).tolist()

    slots, words = slots_of(world, scenes), [*task.answers, None]
    expected = [
        [answer(program, world, slots[n]) for n in groups[group].tolist()]
        for program, group in zip(programs, group_of.tolist(), strict=True)
    ]
    assert [[words[n] for n in row] for row in said] == expected
    posed = [str(p) for p, row in zip(programs, expected, strict=True) if any(row)]
    assert 1000 < len(posed) < 3900
    named = filter(str.isidentifier, OPERATIONS.keys() - TERNARY)
    assert [name for name in named if not any(f"{name}(" in p for p in posed)] == []


@pytest.mark.parametrize("name", WORLDS)
def test_every_program_on_every_scene(name):
    world, task = WORLDS[name], task_of(WORLDS[name])
    programs, scenes = random_programs(world, 300), task.sample(torch.arange(20))
    table, words = task.solve(programs, scenes), [*task.answers, None]
    assert [[words[n] for n in row] for row in table.tolist()] == [
        [answer(program, world, slots) for program in programs] for slots in slots_of(world, scenes)
    ]
    scene_of = torch.arange(300) % 20
    assert torch.equal(task.solve_each(programs, scenes, scene_of), table[scene_of, range(300)])


@pytest.mark.parametrize(
    "arguments",
    [
        ("count", "red"),
        ("more", call("everything"), call("everything")),
        ("closest", call("count", call("everything"))),
        ("and", call("everything")),
        ("colour", call("everything")),
    ],
)
def test_an_ill_typed_program_cannot_be_made(arguments):
    with pytest.raises(TypeError, match=arguments[0]):
        call(*arguments)


@pytest.mark.parametrize(
    "program",
    [
        call("count", call("find", "purple")),
        call("count", call("find", "left")),
        call("count", call("half", "red")),
    ],
)
def test_a_word_that_the_world_lacks_is_an_error(program):
    task = task_of(SortOfClevr())
    with pytest.raises(ValueError, match="of this world"):
        task.solve([program], task.sample(torch.arange(1)))


@operation("objects", gives="number")
def weigh(rows, objects):
    return (rows["weight"] * (objects & rows.present)).sum(0).round()


def test_a_schema_alone_runs_any_attributes_continuous_places_and_its_own_operations(device):
    attributes = {"material": ("metal", "rubber"), "size": ("small", "large", "huge")}
    behind = -0.75, 0.66, 0.0
    schema = Schema(attributes, {"behind": behind}, [weigh], {"margin": 0.2})
    task = Task(None, None, schema.answers(30), (0, 0), own_schema=schema)

    generator = torch.Generator().manual_seed(0)
    absent = torch.arange(7) >= torch.randint(1, 8, (400, 1), generator=generator)
    own = {
        name: torch.randint(len(words), absent.shape, generator=generator).masked_fill(
            absent, ABSENT
        )
        for name, words in attributes.items()
    }
    own["weight"] = 4 * torch.rand(absent.shape, generator=generator)
    scenes = Scenes(6 * torch.rand(400, 7, 3, generator=generator) - 3, attributes=own)

    huge, small = (schema.call("find", size) for size in ("huge", "small"))
    programs = [
        weigh(schema.call("filter", "metal", schema.call("relate", "behind", huge))),
        schema.call("count", schema.call("others_of_material", huge)),
        schema.call("equal_material", *(schema.call("material", x) for x in (huge, small))),
    ]

    def expected(things):
        huge, small = ([t for t in things if t["size"] == size] for size in ("huge", "small"))
        materials = [{t["material"] for t in some} for some in (huge, small)]
        same = (
            ("no", "yes")[materials[0] == materials[1]] if {*map(len, materials)} == {1} else None
        )
        if len(huge) != 1:
            return [None, None, same]
        depth = lambda t: t["x"] * behind[0] + t["y"] * behind[1]  # noqa: E731
        metal = [t for t in things if t["material"] == "metal" and depth(t) > depth(huge[0]) + 0.2]
        alike = sum(t["material"] == huge[0]["material"] for t in things) - 1
        return [str(round(sum(t["weight"] for t in metal))), str(alike), same]

    said = [
        [[*task.answers, None][n] for n in row]
        for row in task.solve(programs, scenes.to(device)).tolist()
    ]
    assert said == [*map(expected, schema.describe(scenes))]
    assert len({row[0] for row in said}) > 5


@operation("direction", "one", gives="objects", hop=True)
def beyond(rows, one):
    objects = relate.run(rows, one)
    rows.require(objects.any(0))
    return objects


@pytest.mark.parametrize("objects", [3, 8, 9, 15, 16])
def test_programs_that_share_scenes_answer_as_each_does_alone(objects, device):
    """Together they look their hops up in a table, which must keep what an operation requires."""
    colors = [f"color{n}" for n in range(objects)]
    schema = Schema({"color": colors}, DIRECTIONS, [beyond])
    task = Task(None, None, schema.answers(objects), (0, 0), own_schema=schema)
    generator = torch.Generator().manual_seed(0)
    absent = torch.rand(50, objects, generator=generator) < 0.2
    scenes = Scenes(
        torch.rand(50, objects, 2, generator=generator),
        colors=torch.arange(objects).expand(50, -1).masked_fill(absent, ABSENT),
    ).to(device)
    programs = [
        schema.call("count", beyond(direction, schema.call("find", color)))
        for direction in DIRECTIONS
        for color in colors
    ]
    together = task.solve(programs, scenes)
    assert torch.equal(together, torch.cat([task.solve([one], scenes) for one in programs], 1))
    assert (together >= 0).any() and not (together == task.answers.index("0")).any()
