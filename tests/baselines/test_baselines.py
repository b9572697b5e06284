import pytest
import torch

from sortofclevr.baselines.cnn_lstm import CnnLstm
from sortofclevr.baselines.encoders import QuestionEncoder
from sortofclevr.baselines.relation_network import RelationNetwork
from sortofclevr.datasets.suites import Standard
from sortofclevr.harness import Vocabulary, run

VOCABULARY = Vocabulary.of(Standard().training_texts(), Standard().task.answers)


def test_shipped_weights_reach_their_targets(device):
    table = run("relation-network", "cnn-lstm", device=device.type).set_index("method")
    assert set(table.weights) == {"shipped"}
    assert table.relational["relation-network"] >= 0.97
    assert table.non_relational["relation-network"] >= 0.995
    assert table.non_relational["cnn-lstm"] >= 0.99


def test_a_short_training_run_really_learns(device):
    table = run("relation-network", params={"examples": 200_000}, limit=100, device=device.type)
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
