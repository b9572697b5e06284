import numpy as np
import pytest
import torch

from sortofclevr.baselines.baseline import Baseline
from sortofclevr.baselines.bilinear import CompactBilinear
from sortofclevr.baselines.cnn_lstm import CnnLstm
from sortofclevr.baselines.layers.attention import ByImage
from sortofclevr.baselines.layers.questions import QuestionEncoder
from sortofclevr.baselines.relation_network import RelationNetwork
from sortofclevr.baselines.stacked_attention import BidirectionalQuestion
from sortofclevr.datasets.sort_of_clevr.suites import Standard
from sortofclevr.harness import Vocabulary, check, list_methods, predictions, run
from sortofclevr.harness.running import trials
from sortofclevr.reports.results import unpack

VALIDATION = "standard:split=validation"
VOCABULARY = Vocabulary.of(Standard().training_texts(), Standard().task.answers)


def test_shipped_weights_reach_their_targets(device):
    table = run("relation-network", "cnn-lstm", suite=VALIDATION, device=device.type).set_index(
        "method"
    )
    assert set(table.weights) == {"shipped"}
    assert table.relational["relation-network"] >= 0.97
    assert table.non_relational["relation-network"] >= 0.995
    assert table.non_relational["cnn-lstm"] >= 0.99


def test_a_short_training_run_really_learns(device):
    table = run(
        "relation-network",
        suite=VALIDATION,
        params={"examples": 200_000},
        limit=100,
        device=device.type,
    )
    assert table.non_relational[0] > 0.8  # without using the image, 0.5


@pytest.mark.parametrize("cls", [RelationNetwork, CnnLstm])
def test_the_paper_budget_is_the_published_setup(cls):
    method = cls(**cls.budgets["paper"])
    assert (method.scenes, method.batch_images * method.questions_per_image) == (9800, 64)
    network = method.build(VOCABULARY).eval()
    widths = [m.out_features for m in network.modules() if isinstance(m, torch.nn.Linear)]
    assert widths == [2000] * 5 + [1000, 500, 100, 10]
    words = VOCABULARY.encode(["Is the red object on the left?"])
    assert network(torch.zeros(1, 3, 75, 75), words, torch.tensor([0])).shape == (1, 10)


def test_a_question_is_encoded_the_same_beside_any_other():
    texts = ["Is the red object on the left?", "a long and strange question " * 5, ""]
    encoder = QuestionEncoder(VOCABULARY)
    together = encoder(VOCABULARY.encode(texts * 2))
    alone = torch.cat([encoder(VOCABULARY.encode([text])) for text in texts * 2])
    assert torch.allclose(together, alone, atol=1e-5)


def test_texts_of_very_different_lengths_are_encoded_as_if_alone():
    texts, encoder = (
        ["red object " * (1 + n * n // 100) + "left " * (n % 7) for n in range(90)],
        QuestionEncoder(VOCABULARY),
    )
    alone = torch.cat([encoder(VOCABULARY.encode([text])) for text in texts])
    assert torch.allclose(encoder(VOCABULARY.encode(texts)), alone, atol=1e-4)


def test_compact_bilinear_pooling_is_the_sketch_of_the_exact_outer_product():
    torch.manual_seed(0)
    pool, x, y = CompactBilinear(20, 16), torch.randn(3, 20), torch.randn(3, 20)
    signed = (x * pool.signs[0])[:, :, None] * (y * pool.signs[1])[:, None]
    buckets = (pool.buckets[0][:, None] + pool.buckets[1]) % 16
    expected = torch.zeros(3, 16).index_add(1, buckets.flatten(), signed.flatten(1))
    assert torch.allclose(pool(x, y), expected, atol=1e-4)


def test_blind_methods_stay_at_the_blind_limit():
    table = run("prior", "question-prior", "question-only", suite=VALIDATION).set_index("method")
    assert table.accuracy["prior"] < 0.27
    assert table.accuracy[["question-prior", "question-only"]].between(0.455, 0.48).all()


def test_every_learner_ships_weights_from_the_same_stream_and_budget():
    names = list_methods().query("network == True and method != 'decoder'").method
    table = run(*names, suite=VALIDATION, limit=400).set_index("method")
    assert len(table) == 12 and set(table.weights) == {"shipped"}
    assert table.train_examples.nunique() == 1
    assert table.relational["film"] >= 0.94 and table.relational.max() >= 0.985
    assert (
        table.accuracy["image-only"]
        < 0.4
        < 0.9
        < table.accuracy.drop(["image-only", "question-only"]).min()
    )


def test_rules_are_perfect_and_neighbours_beat_the_blind():
    table = run("pixel-rules", "nearest-neighbor", suite=VALIDATION, limit=200)
    assert table.scene_accuracy[0] == table.accuracy[0] == 1 and 0.5 < table.accuracy[1] < 0.9


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("cnn-lstm", {"fusion": "concatenation"}),
        ("stacked-attention", {"hops": 1, "question_encoder": "cnn"}),
        ("stacked-attention", {"gated": True, "question_encoder": "gru"}),
    ],
)
def test_settings_pass_the_checks(method, params):
    assert check(method, params=params).passed.tolist() == [True] * 5


def test_pairs_that_ignore_the_question_they_are_given_are_the_usual_pairs():
    def built(**params):
        trial = trials.only("relation-network", params, "standard", "the test")
        with trial.method(Standard().task) as method:
            return method.build(VOCABULARY).eval()

    torch.manual_seed(0)
    usual, asked = built(), built(pairs="asked")
    asked.load_state_dict(usual.state_dict(), strict=False)
    words = VOCABULARY.encode(Standard().task.grammar.texts[:70])
    batch = torch.rand(5, 3, 75, 75), words, torch.arange(70) // 14
    assert not torch.allclose(asked(*batch), usual(*batch), atol=1e-3)
    for parameter in asked.asked.parameters():
        torch.nn.init.zeros_(parameter)
    torch.testing.assert_close(asked(*batch), usual(*batch), atol=1e-4, rtol=0)


def test_attention_falls_on_the_named_object():
    run("stacked-attention", suite=VALIDATION, limit=30)
    suite, frame = Standard(split="validation"), predictions().query("family == 'shape'")
    named = frame.color.map(suite.task.world.colors.index).to_numpy(int)
    centres = suite.scenes.centres.numpy()[frame.image, named]
    peaks = [np.unravel_index(unpack(cell).argmax(), (5, 5))[::-1] for cell in frame.attention]
    assert (np.abs(np.array(peaks) * 15 + 7 - centres).max(1) <= 15).mean() > 0.5


@pytest.mark.parametrize(
    "settings, images",
    [({}, 64), ({"examples": 600_000}, 16), ({"learning_rate": 0.1}, 16), ({"batch_images": 8}, 8)],
)
def test_only_a_long_run_of_our_own_recipe_takes_larger_batches(settings, images):
    with trials.only("cnn-lstm", settings, "standard", "the test").method(Standard().task) as built:
        assert built.batch_images == images


@pytest.mark.parametrize(
    "name",
    [p.name for p in trials.installed()[0] if issubclass(p.cls, Baseline) and p.name != "decoder"],
)
def test_a_network_can_be_built_for_another_size(name):
    trial = trials.only(name, {"size": 120}, "standard", "the test")
    with trial.method(Standard().task) as method:
        network, words = method.build(VOCABULARY).eval(), VOCABULARY.encode(["Is it red?"] * 3)
    output = network(torch.rand(2, 3, 80, 120), words, torch.tensor([0, 1, 1]))
    logits, extras = output if isinstance(output, tuple) else (output, {})
    assert logits.shape == (3, len(VOCABULARY.answers))
    assert "attention" not in extras or extras["attention"].shape == (3, 8, 8)


def test_questions_set_side_by_side_come_back_in_their_order():
    image_of, values = torch.tensor([2, 0, 2, 2, 0]), torch.arange(1.0, 6)[:, None]
    by_image = ByImage(image_of, 3)
    assert by_image.spread(values)[..., 0].tolist() == [[2, 5, 0], [0, 0, 0], [1, 3, 4]]
    assert torch.equal(by_image.collect(by_image.spread(values)), values)


def test_a_question_is_read_in_both_directions_whatever_its_padding():
    encoder, texts = BidirectionalQuestion(VOCABULARY, 8), ["Is the red object on the left?", "red"]
    both = torch.nn.GRU(96, 4, bidirectional=True)
    backward = {f"{name}_reverse": value for name, value in encoder.back.state_dict().items()}
    both.load_state_dict(encoder.onward.state_dict() | backward)
    words = VOCABULARY.encode(texts)
    for ours, own in zip(encoder(words), words, strict=True):
        states, _ = both(encoder.embedding(own[own > 0]))
        assert torch.allclose(ours, encoder.norm(states.amax(0)), atol=1e-5)


@pytest.mark.parametrize(
    ("suite", "least"), [("speckle", 0.82), ("occluded", 0.88), ("novel-pairs", 0.5)]
)
def test_the_hard_suites_have_shipped_rivals(suite, least):
    names = "relation-network", "film", "transformer"
    table = run(*names, suite=f"{suite}:split=validation,images=200")
    assert set(table.weights) == {"shipped"} and table.accuracy.min() >= least
