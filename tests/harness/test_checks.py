import pytest

from sortofclevr.harness import InputError, Method, check, list_methods

NETWORK = """
    class Net(nn.Module):
        def __init__(self, vocabulary):
            super().__init__()
            self.words = nn.EmbeddingBag(len(vocabulary.words), 10)
        def forward(self, images, words, image_of):
            x = 5 * self.words(words) + images.mean((1, 2, 3))[image_of, None]
            return {}

    class Faulty(Network):
        def build(self, vocabulary):
            return Net(vocabulary)
    """


@pytest.mark.parametrize(
    ("expression", "failed", "advice"),
    [
        ("x", None, None),
        ("nn.functional.dropout(x, 0.1)", "the same batch", "dropout"),
        ("nn.functional.batch_norm(x, None, None, training=True)", "batch size", "batch norm"),
        ("x + torch.arange(10) * (torch.arange(len(x))[:, None] % 20) / 99", "order", "place"),
        ("x.detach() + 0 * x", "the loss falls", "detach"),
        ("x.softmax(-1)", "the loss falls", "logits"),
        ("x[:, :4]", "the loss falls", "columns"),
        ("x if self.training else x * torch.inf", "right shape", "NaN"),
    ],
)
def test_each_mistake_is_caught_with_advice(harness, write, expression, failed, advice):
    write("faulty.py", NETWORK.format(expression))
    outcome = harness("check", "faulty.py:Faulty", "--device", "cpu", "--format", "json")
    *earlier, last = outcome.rows
    assert all(row["passed"] for row in earlier)
    if failed is None:
        assert (outcome.code, len(earlier), last["passed"]) == (0, 4, True)
    else:
        assert outcome.code == 1 and failed in last["check"] and advice in last["advice"]


def test_a_methods_own_checks_run_last_on_the_prepared_method():
    class Careful(Method):
        def prepare(self):
            self.word = "yes"

        def answer(self, batch):
            return [self.word] * len(batch.questions)

        def extra_checks(self):
            return {"it says no": self.says_no}

        def says_no(self):
            raise InputError(f"It says {self.word}.")

    table = check(Careful)
    assert table.passed.tolist() == [True] * 4 + [False]
    assert table.iloc[-1][["check", "advice"]].tolist() == ["it says no", "It says yes."]


@pytest.mark.parametrize("method", list_methods().query("in_all == True").method)
def test_every_installed_method_passes(method):
    table = check(method)
    assert len(table) >= 4 and table.passed.all(), table.advice.tolist()
