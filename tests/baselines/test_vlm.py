"""The plumbing of `vlm`, on tiny models with random weights that are built here."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from sortofclevr.baselines.vlm.method import Vlm
from sortofclevr.datasets.sort_of_clevr.suites import Standard
from sortofclevr.harness import Batch, InputError, ask, predictions, run

transformers = pytest.importorskip("transformers")
TEMPLATE = (
    "{% for part in messages[0].content %}{{ '<image>' if part.type == 'image' else part.text }}"
    "{% endfor %} Reply"
)
SIZES = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[DEC]"]
WORDS = [*SPECIAL, "yes", "no", "circle", "square", "what", "why", "is", "it", "red", "?"]
IMAGES = torch.randint(256, (2, 16, 16, 3), generator=torch.Generator().manual_seed(0)).byte()
QUESTIONS = ["Is it red?", "Why?", "What is it?", "Why is no?", "Why red?", "Is it red?", "What?"]
IMAGE_OF = [0, 0, 0, 0, 0, 1, 1]
BATCH = Batch(IMAGES, QUESTIONS, torch.tensor(IMAGE_OF), torch.arange(2))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    letters = {chr(n): n - 32 for n in range(32, 127)} | {"<image>": 95, "<s>": 96}
    letter_level = Tokenizer(models.WordLevel(letters, unk_token="?"))
    letter_level.pre_tokenizer = pre_tokenizers.Split("", "isolated")
    letter_level.post_processor = processors.TemplateProcessing("<s> $A", None, [("<s>", 96)])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=letter_level,
        bos_token="<s>",
        extra_special_tokens={"image_token": "<image>"},
    )
    pixels = transformers.CLIPImageProcessor(size={"shortest_edge": 16}, crop_size=16)
    processor = transformers.LlavaProcessor(
        pixels,
        tokenizer,
        patch_size=8,
        chat_template=TEMPLATE,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
    )
    config = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(image_size=16, patch_size=8, **SIZES),
        text_config=transformers.LlamaConfig(vocab_size=97, eos_token_id=96, **SIZES),
        image_token_index=95,
    )
    return saved(transformers.LlavaForConditionalGeneration, config, processor, tmp_path_factory)


@pytest.fixture(scope="module")
def blip(tmp_path_factory):
    tokens = {"vocab_size": len(WORDS), "bos_token_id": 5, "sep_token_id": 3}
    config = transformers.BlipConfig(
        text_config=SIZES | tokens, vision_config=SIZES | {"image_size": 16, "patch_size": 8}
    )
    pixels = transformers.BlipImageProcessor(size={"height": 16, "width": 16})
    processor = transformers.BlipProcessor(pixels, word_level())
    return saved(transformers.BlipForQuestionAnswering, config, processor, tmp_path_factory)


@pytest.fixture(scope="module")
def vilt(tmp_path_factory):
    labels = {n: f"thing {n}" for n in range(30)}
    config = transformers.ViltConfig(
        vocab_size=len(WORDS), image_size=32, patch_size=16, id2label=labels, **SIZES
    )
    pixels = transformers.ViltImageProcessor(size={"shortest_edge": 32})
    processor = transformers.ViltProcessor(pixels, word_level())
    return saved(transformers.ViltForQuestionAnswering, config, processor, tmp_path_factory)


def word_level():
    return transformers.BertTokenizer({word: n for n, word in enumerate(WORDS)})


def saved(kind, config, processor, tmp_path_factory):
    torch.manual_seed(0)
    network, folder = kind(config), tmp_path_factory.mktemp("model")
    for weights in network.parameters():
        if weights.ndim > 1:  # large enough that the reply follows the image and the question
            torch.nn.init.normal_(weights, std=1.0)
    network.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def prepared(model, **settings):
    method = Vlm(model=model, **settings)
    method.task, method.device = Standard().task, torch.device("cpu")
    method.prepare()
    return method


def test_open_answers_keep_their_raw_text(model):
    row = run("vlm", params={"model": model, "max_tokens": 3}, limit=1).iloc[0]
    assert row.questions == 20 and predictions().text.str.split().str.len().max() == 3


@torch.no_grad()
def test_withholding_the_image_makes_answers_blind_to_it(model):
    images = torch.stack([torch.full((75, 75, 3), level, dtype=torch.uint8) for level in (0, 255)])
    batch = Batch(images, ["Why?"] * 2, torch.arange(2), torch.arange(2))
    seeing, blind = (
        prepared(model, scoring="choice", image=shown).answer(batch) for shown in (True, False)
    )
    assert torch.equal(*blind) and not torch.allclose(*seeing)


@torch.no_grad()
def test_a_choice_is_scored_by_the_whole_answers_likelihood(model):
    method = prepared(model, image=False, scoring="choice")
    prompt = method.loaded.prompt("Why?", None)

    def likelihood(text):
        reply = torch.tensor([[ord(letter) - 32 for letter in text]])
        ids = torch.cat([prompt["input_ids"], reply], dim=1)
        return (
            method.loaded.network(input_ids=ids)
            .logits[0, -len(text) - 1 : -1]
            .softmax(-1)
            .gather(1, reply.T)
            .prod()
            .item()
        )

    expected = np.array(
        [
            sum(map(likelihood, {a, a.title(), f" {a}", f" {a.title()}"}))
            for a in method.task.answers
        ]
    )
    assert method.answer(BATCH)[1].numpy() == pytest.approx(expected / expected.sum(), rel=1e-3)


def test_a_folder_that_holds_no_model_is_named(tmp_path):
    with pytest.raises(InputError, match="Cannot load"):
        run("vlm", params={"model": tmp_path}, limit=1)


@pytest.mark.parametrize("template", [TEMPLATE, "{{ bos_token }}" + TEMPLATE, None])
@pytest.mark.parametrize("question", ["Why?", "<s>Is <image> a tag?"])
def test_a_prompt_has_one_start_and_one_image(model, template, question):
    loaded = prepared(model).loaded
    loaded.processor.chat_template = template
    prompt = loaded.prompt(question, Image.new("RGB", (16, 16)))
    tokens = prompt["input_ids"][0].tolist()
    assert (tokens[0], tokens.count(96), tokens.count(95)) == (96, 1, 4)  # an image is four patches
    assert len(loaded.reply(prompt, 1)[0]) <= 1


def one_at_a_time(method):
    """Each question of `BATCH`, as the model's own documentation asks it."""
    for question, image in zip(QUESTIONS, IMAGE_OF, strict=True):
        text = question
        if method.loaded.processor.chat_template:
            text = f"<image>{question} {method.instruction} Reply"
        picture = Image.fromarray(IMAGES[image].numpy())
        yield method.loaded.processor(images=picture, text=text, return_tensors="pt")


@torch.no_grad()
@pytest.mark.parametrize("kind", ["model", "blip"])
def test_batches_give_the_models_own_replies_and_encode_each_image_once(request, kind):
    method = prepared(request.getfixturevalue(kind), size=16)
    network, expected = method.loaded.network, []
    for inputs in one_at_a_time(method):
        [tokens] = network.generate(**inputs, max_new_tokens=12).tolist()
        tokens = tokens[1:] if kind == "blip" else tokens[inputs["input_ids"].shape[1] :]
        expected.append(method.loaded.processor.decode(tokens, skip_special_tokens=True).strip())

    encoded, asked = [], []
    network.get_encoder("image").register_forward_hook(lambda *io: encoded.append(len(io[2][0])))
    network.get_input_embeddings().register_forward_hook(lambda *io: asked.append(len(io[2])))
    assert method.answer(BATCH) == expected and len(set(expected)) > 2
    assert encoded == [1, 1] and max(asked) > 1


@torch.no_grad()
def test_a_reply_ends_though_others_in_its_batch_go_on(model):
    method = prepared(model, size=16)
    unended = [reply.split() for reply in method.answer(BATCH)]
    end = next(letter for letter in unended[0][1:] if letter not in unended[3])
    method.loaded.network.generation_config.eos_token_id = ord(end) - 32
    ended = [reply.split() for reply in method.answer(BATCH)]
    assert ended[0] == unended[0][: unended[0].index(end)] and ended[3] == unended[3]


@torch.no_grad()
def test_blips_choice_is_by_the_loss_that_it_is_trained_on(blip):
    method, answers = prepared(blip, scoring="choice"), ("yes", "no", "red", "red square")
    method.task = replace(method.task, answers=answers)

    def log_likelihood(inputs, answer):
        labels = torch.tensor([[*map(WORDS.index, ["[DEC]", *answer.split(), "[SEP]"])]])
        return -method.loaded.network(**inputs, labels=labels).loss * (labels.shape[1] - 1)

    expected = [[log_likelihood(inputs, a) for a in answers] for inputs in one_at_a_time(method)]
    assert torch.allclose(method.answer(BATCH), torch.tensor(expected).softmax(1), atol=1e-4)


@torch.no_grad()
def test_a_classifier_gives_its_likeliest_label(vilt):
    method = prepared(vilt)
    best = [method.loaded.network(**inputs).logits.argmax() for inputs in one_at_a_time(method)]
    assert method.answer(BATCH) == [f"thing {n}" for n in best] and len(set(map(int, best))) > 1


@torch.no_grad()
@pytest.mark.parametrize("kind", ["model", "blip"])
def test_the_batch_size_changes_not_even_the_rounding(request, kind):
    method = prepared(request.getfixturevalue(kind), scoring="choice")
    last = Batch(IMAGES[1:], QUESTIONS[5:], torch.tensor([0, 0]), torch.arange(1))
    assert torch.equal(method.answer(BATCH)[5:], method.answer(last))


@pytest.mark.parametrize(
    ("kind", "setting", "message"),
    [
        ("blip", {"instruction": "Be brief."}, "ignored by a question-answering model"),
        ("blip", {"revision": "main"}, "ignored for a folder"),
        ("vilt", {"scoring": "choice"}, "its own list of answers"),
    ],
)
def test_a_setting_that_the_model_cannot_follow_is_refused(request, kind, setting, message):
    with pytest.raises(InputError, match=message):
        run("vlm", params={"model": request.getfixturevalue(kind), **setting}, limit=1)


def test_a_named_models_commit_is_one_of_the_parameters(blip):
    """So that new weights under the old name are another result."""
    repository, commit = Path("hub/models--someone--tiny"), "0123456789" * 4
    shutil.copytree(blip, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(Path("hub").resolve()))
        patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        row = run("vlm", params={"model": "someone/tiny"}, limit=1).iloc[0]
    assert row.params["revision"] == commit


@torch.no_grad()
def test_it_can_be_asked_about_a_photograph_with_no_suite(blip):
    expected = prepared(blip).answer(BATCH)[:5]
    table = ask(IMAGES[0], *QUESTIONS[:5], method="vlm", params={"model": blip})
    assert table.answer.fillna("").tolist() == expected
