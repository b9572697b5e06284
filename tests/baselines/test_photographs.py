"""Pretrained features, soft targets, the decoder and the per-type prior, on tiny models."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from sortofclevr.baselines.decoder import END, Writer
from sortofclevr.datasets.images import features
from sortofclevr.harness import InputError, MethodsFailed, predictions, run

transformers = pytest.importorskip("transformers")
LEARNERS = """relation-network cnn-lstm bag-of-words bilinear image-only stacked-attention
    dynamic-memory film transformer decoder"""


@pytest.fixture(autouse=True)
def kept(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", tmp_path / "assets")
    return lambda: sorted((tmp_path / "assets").rglob("*.npy"))


def saved(kind, seed=0):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = {
        "vit": transformers.ViTConfig(**sizes, intermediate_size=8, patch_size=28),
        "resnet": transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1]),
    }[kind]
    torch.manual_seed(seed)
    model = transformers.AutoModel.from_config(config).eval()
    model.save_pretrained(kind)
    return model


@pytest.mark.parametrize("kind", ["vit", "resnet"])
def test_features_are_the_models_own_with_each_cells_colour(kind):
    model = saved(kind)
    Path(kind, "preprocessor_config.json").write_text('{"image_mean": 0.5, "image_std": 0.25}')
    pixels = np.random.default_rng(0).integers(0, 256, (2, 224, 224, 3), np.uint8)
    ours = features.Features(model=kind).of(torch.from_numpy(pixels)).float().numpy()

    with torch.no_grad():
        inputs = torch.tensor((pixels / 255 - 0.5) / 0.25).float().permute(0, 3, 1, 2)
        last = model(inputs).last_hidden_state.numpy()
    if kind == "vit":
        cells = last[:, 1:].reshape(2, 8, 8, 8)
    else:
        cells = last.reshape(2, 8, 8, 7, 8, 7).mean((3, 5)).transpose(0, 2, 3, 1)
    colours = pixels.reshape(2, 8, 28, 8, 28, 3).mean((2, 4)) / 255
    assert np.allclose(ours, np.concatenate([cells, colours], -1), atol=5e-3)


def test_features_are_computed_once_and_carried_on_with(tiles, kept, capsys):
    saved("vit"), tiles("data/train", 30, seed=1), tiles("data/test", 6)
    options = {"suite": "data", "params": {"features": "vit", "epochs": 2}}
    run("bag-of-words", **options)
    assert "features of 30 images" in capsys.readouterr().err and len(kept()) == 36

    kept()[0].write_bytes(b""), [path.unlink() for path in kept()[1:]]
    run("bag-of-words", **options, out="again")
    assert predictions("again").equals(predictions()) and len(kept()) == 36
    capsys.readouterr()
    run("bilinear", **options, seeds=2)
    assert "Computing" not in capsys.readouterr().err

    saved("vit", seed=1)
    run("bag-of-words", **options)
    assert len(kept()) == 72


@pytest.mark.parametrize("method", LEARNERS.split())
def test_each_network_learns_from_features(tiles, method):
    saved("vit"), tiles("data/train", 30, seed=1), tiles("data/test", 6)
    params = {"features": "vit", "epochs": 8, "batch_images": 7, "learning_rate": 0.01}
    assert run(method, suite="data", params=params).accuracy[0] == 1


def test_a_folder_with_no_image_model_is_named(tiles):
    tiles("data/train", 3, seed=1), tiles("data/test", 1)
    with pytest.raises((InputError, MethodsFailed), match="Cannot load the image model"):
        run("film", suite="data", params={"features": "data"})


def folder(split, rows):
    Path("data", split).mkdir(parents=True)
    lines = []
    for n, (question, answer) in enumerate(rows):
        Image.new("RGB", (2, 2), (n % 256, n // 256, len(split))).save(f"data/{split}/{n}.png")
        lines.append(json.dumps({"file_name": f"{n}.png", "question": question, "answer": answer}))
    Path("data", split, "metadata.jsonl").write_text("\n".join(lines))


def test_a_network_learns_each_answers_share_of_the_votes():
    votes = ["cat"] * 7 + ["dog"] * 3
    folder("train", [("What?", votes), ("Who?", ["dog"] * 10)] * 32)
    folder("test", [("What?", votes)])
    run("question-only", suite="data", params={"epochs": 60})
    assert predictions()["confidence"][0] == pytest.approx(0.7, abs=0.05)


def test_the_decoder_writes_several_words():
    rows = [("What is it?", "fire engine"), ("Which sort?", "red fire bucket"), ("Is it?", "no")]
    folder("train", rows * 5), folder("test", rows)
    run("decoder", suite="data", params={"epochs": 40, "size": 30})
    assert predictions()["text"].tolist() == [answer for _, answer in rows]


@pytest.mark.parametrize("sets", [False, True])
def test_a_wide_beam_finds_the_likeliest_answer(monkeypatch, sets):
    monkeypatch.setattr("sortofclevr.baselines.decoder.BEAMS", 200)
    torch.manual_seed(0)
    writer, read = Writer(nn.Identity(), 8, "abc", sets).requires_grad_(False), torch.randn(20, 8)
    writer.head.weight[:, 8:] *= 40  # so that what is written decides when to end
    writer.lstm.weight_ih_l0 *= 4

    def likelihood(own, tokens):
        logits = writer(own[None], torch.tensor([[END, *tokens]]))[0]
        return logits.log_softmax(-1)[range(len(tokens) + 1), [*tokens, END]].sum()

    every = [list(t) for n in (1, 2, 3) for t in itertools.product((1, 2, 3), repeat=n)]
    every = [tokens for tokens in every if not sets or len(set(tokens)) == len(tokens)]
    found = writer.search(read)
    assert max(map(len, found)) > 1
    for own, tokens in zip(read, found, strict=True):
        assert not sets or len(set(tokens)) == len(tokens)
        assert likelihood(own, tokens) >= max(likelihood(own, t) for t in every) - 1e-5


def test_the_prior_of_a_type_is_that_of_the_longest_common_opening():
    rows = [(f"How many {n}s?", "2") for n in range(5)] + [("How old?", "ten"), ("How big?", "ten")]
    rows += [(f"Is {n} red?", "yes") for n in range(6)] + [("How many cats?", "9")]
    folder("train", rows)
    folder("test", [(text, "yes") for text in ("How many cats?", "How far?", "Why?")])
    run("question-type-prior", suite="data", params={"least": 3})
    assert predictions()["answer"].tolist() == ["2", "10", "yes"]
