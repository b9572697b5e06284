"""The plumbing of `vlm`, on a tiny model with random weights that is built here."""

import numpy as np
import pytest
import torch
from PIL import Image

from sortofclevr.baselines.vlm import Vlm
from sortofclevr.datasets.sort_of_clevr.suites import Standard
from sortofclevr.harness import Batch, MethodsFailed, predictions, run

transformers = pytest.importorskip("transformers")
TEMPLATE = (
    "{% for part in messages[0].content %}{{ '<image>' if part.type == 'image' else part.text }}"
    "{% endfor %} Reply"
)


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
    sizes = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
    }
    config = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(image_size=16, patch_size=8, **sizes),
        text_config=transformers.LlamaConfig(vocab_size=97, initializer_range=0.3, **sizes),
        image_token_index=95,
    )
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("model")
    transformers.LlavaForConditionalGeneration(config).save_pretrained(folder)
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
    method = prepared(model, image=False)
    prompt = method._prompt("Why?", None)

    def likelihood(text):
        reply = torch.tensor([[ord(letter) - 32 for letter in text]])
        ids = torch.cat([prompt["input_ids"], reply], dim=1)
        return (
            method.network(input_ids=ids)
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
    assert method._choose(prompt).numpy() == pytest.approx(expected / expected.sum(), rel=1e-3)


def test_a_folder_that_holds_no_model_is_named(tmp_path):
    with pytest.raises(MethodsFailed, match="Cannot load"):
        run("vlm", params={"model": tmp_path}, limit=1)


@pytest.mark.parametrize("template", [TEMPLATE, "{{ bos_token }}" + TEMPLATE, None])
@pytest.mark.parametrize("question", ["Why?", "<s>Is <image> a tag?"])
def test_a_prompt_has_one_start_and_one_image(model, template, question):
    method = prepared(model, max_tokens=1)
    method.processor.chat_template = template
    prompt = method._prompt(question, Image.new("RGB", (16, 16)))
    tokens = prompt["input_ids"][0].tolist()
    assert (tokens[0], tokens.count(96), tokens.count(95)) == (96, 1, 4)  # an image is four patches
    assert len(method._generate(prompt)) <= 1
