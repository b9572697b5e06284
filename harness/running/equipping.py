"""Making a method ready to answer."""

from collections.abc import Mapping
from typing import Any

import torch

from ...datasets.errors import InputError, Unsupported
from ...datasets.examples import Mix
from ...datasets.language.grammar import tokenize
from ...datasets.suites.suite import Suite
from ..contract.method import Fitted, Method, Oracle
from ..contract.network import Network
from ..contract.recipe import Recipe
from ..system.timing import Stopwatch
from ..training.weights import Weights
from .evaluation import image_seeds, show
from .trials import Trial


def learns_from(method: Method) -> set[str]:
    lessons: set[str] = {recipe.learns_from for recipe in method.recipes().values()}
    return lessons | {"answers"} if isinstance(method, Fitted) else lessons


def teacher_of(method: Method, suite: Suite, lesson: str) -> Suite:
    try:
        return suite.teacher(lesson)
    except Unsupported:
        content_with_none = isinstance(method, Fitted) and not method.needs_examples
        if content_with_none and lesson == "answers" and suite.training_overlap:
            return suite
        raise


def verify(trial: Trial, method: Method, suite: Suite, train_suite: Suite) -> None:
    """Raise `Unsupported` if it cannot run on the suite, and `InputError` for a useless setting."""
    for latent in method.shown if isinstance(method, Oracle) else ():
        method.task.require("schema" if latent == "scenes" else "grammar")
        if latent == "scenes" and suite.scenes is None:
            raise Unsupported("it needs each image's scene, and these have none.")
        if latent == "programs" and not suite.questions.programs:
            raise Unsupported("it needs each question's program, and these have none.")
    method.check()
    suite.require(method.image_view(method.task))
    ignored = dict(method.ignored_parameters())
    for recipe in method.recipes().values():
        _verify_budget(trial, recipe)
    if isinstance(method, Network):
        ignored = _ignored_in_training(method) | ignored
    if "answers" in learns_from(method):
        teacher = teacher_of(method, train_suite, "answers")
        _verify_teacher(teacher, suite)
        if train := teacher.splits.get("train"):
            train.require(method.image_view(teacher.task))
        if isinstance(method, Network) and teacher.training_size is not None:
            ignored |= dict.fromkeys(["relational_share", "easy_images"], "on a file's train split")
    for name in sorted(trial.given & ignored.keys()):
        raise InputError(f"{trial.label}: {name} would be ignored {ignored[name]}. Leave it out.")


def _verify_budget(trial: Trial, recipe: Recipe) -> None:
    if recipe.start_from and not recipe.start_from.expanduser().is_file():
        raise InputError(f"{trial.label}: there is no file {recipe.start_from}.")
    if recipe.epochs == 0 and not recipe.start_from:
        raise InputError(f"{trial.label}: with epochs=0, start_from must name the weights.")
    if recipe.schedule_every == "epoch" and recipe.epochs is None:
        raise InputError(f"{trial.label} has a schedule in epochs, so it needs a number of epochs.")


def _ignored_in_training(network: Network) -> dict[str, str]:
    unused = [] if network.epochs is None else ["examples", "relational_share", "easy_images"]
    ignored = dict.fromkeys(unused, "beside epochs")
    if type(network).build_optimizer is not Recipe.build_optimizer:
        ignored["optimizer"] = "beside build_optimizer"
    if network.epochs == 0:
        ignored |= dict.fromkeys(
            ["learning_rate", "optimizer", "scenes", "keep_best"], "with epochs=0"
        )
    return ignored


def _verify_teacher(teacher: Suite, suite: Suite) -> None:
    """A learner that lacks the suite's answers, or its nouns, would score 0 unexplained."""
    taught = set(map(suite.reader.label, teacher.task.answers))
    if not taught.issuperset(suite.answers):
        tested = {suite.answers[n] for n in suite.questions.answers.unique().tolist() if n >= 0}
        if tested and tested.isdisjoint(taught):
            raise Unsupported(
                f"it would be trained on none of the answers, such as {min(tested)!r}. Train it on "
                "data that has them."
            )
    ours, theirs = suite.task.known_world, teacher.task.known_world
    if ours is not None and theirs is not None and ours != theirs:
        asked = {word for text in set(suite.questions.texts) for word in tokenize(text)}
        if new := asked & {*ours.schema.words} - {*theirs.schema.words}:
            raise Unsupported(
                f"it would be trained in another world, whose words and answers lack {min(new)!r}."
            )


def equip(
    method: Method, weights: Mapping[str, Weights], suite: Suite, seed: int, device: torch.device
) -> dict[str, Any]:
    """Make a method ready to answer. Returns the record of fitting it, if it is `Fitted`."""
    recipes = method.recipes()
    method.device = device
    method.trained = {n: w.restore(recipes[n], method.task, device) for n, w in weights.items()}
    method.prepare()
    if not isinstance(method, Fitted):
        return {}
    teacher = teacher_of(method, suite, "answers")
    mix = Mix(Network.questions_per_image, Network.relational_share)
    stream = teacher.training(seed, device, None)
    with (stopwatch := Stopwatch(device)):
        examples = stream.first(method.examples, mix, method.image_view(method.task))
        vars(method)["answers"] = teacher.task.answers
        seeds = image_seeds(seed, 0, len(examples.images))
        method.fit(show(method, examples, seeds), examples.questions.answers)
    record = {"learns_from": "answers", "examples": len(examples.questions), "curve": []}
    return {"fit": record | {"seconds": stopwatch.seconds, "shipped": False, "digest": None}}
