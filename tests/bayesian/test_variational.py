import pytest
import torch

from sortofclevr.bayesian.engines.pyro import BayesianSvi
from sortofclevr.bayesian.proposals.factorised import Factorised
from sortofclevr.bayesian.scenes.likelihoods import PixelKernel, make_kernel
from sortofclevr.datasets.prior import log_priors
from sortofclevr.datasets.scenes import Scenes
from sortofclevr.datasets.sort_of_clevr.world import SortOfClevr, template_task
from sortofclevr.harness import Batch, run

engine = pytest.importorskip("sortofclevr.bayesian.engines.pyro_model")


@pytest.fixture(scope="module")
def problem(tiny, enumerated):
    torch.manual_seed(0)
    task = template_task(tiny)
    images, kernel = task.render(task.sample(torch.tensor([1]))), PixelKernel(tiny, 0.6)
    logits = (0.5 * torch.randn(1, 3, 10)).requires_grad_()
    every, image_of = enumerated[0], torch.zeros(len(enumerated[0])).long()
    log_q = Factorised.from_logits(logits, tiny).log_prob(every, image_of).sum(1)
    log_prior = log_priors(tiny, every).clamp(min=engine.FORBIDDEN).sum(1)

    def exact(log_joint):
        elbo = (log_q.exp() * (log_joint - log_q)).sum()
        return torch.autograd.grad(-elbo, logits, retain_graph=True)[0]

    def estimates(rao_blackwell, baseline, particles=4000, draws=40):
        torch.manual_seed(1)
        objective = engine.Objective(tiny, kernel, particles, rao_blackwell, baseline)
        averages, gradients = torch.full((len(objective.sites),), torch.nan).double(), []
        for _ in range(draws):
            logits.grad = None
            objective.backward(Factorised.from_logits(logits, tiny), images, averages)
            gradients.append(logits.grad / particles)
        return torch.stack(gradients)

    return (
        exact(log_prior + kernel(images, tiny.decode(every), image_of)),
        exact(log_prior),
        estimates,
    )


@pytest.mark.parametrize("rao_blackwell", [True, False])
@pytest.mark.parametrize("baseline", [True, False])
def test_the_gradient_is_right_in_expectation(problem, rao_blackwell, baseline):
    exact, without_likelihood, estimates = problem
    gradients = estimates(rao_blackwell, baseline)
    mean, error = gradients.mean(0), gradients.std(0) / len(gradients) ** 0.5
    assert ((mean - exact) / error).abs().max() < 4.5
    assert ((mean - without_likelihood) / error).abs().max() > 10


def test_variance_reduction_lowers_the_variance(problem):
    variance = {
        settings: problem[2](*settings, particles=50, draws=150).var(0).sum()
        for settings in [(False, False), (True, False), (False, True), (True, True)]
    }
    assert variance[True, False] < variance[False, False]
    assert max(variance[False, True], variance[True, True]) < variance[False, False] / 2


def test_svi_solves_a_scene_of_one_object(device):
    method = BayesianSvi(amortised=False, gradient_particles=100)
    method.task, method.device, method.trained = (
        template_task(SortOfClevr(colors=("red",))),
        device,
        {},
    )
    seeds = torch.tensor([3, 4], device=device)
    truth = method.task.sample(seeds)
    found = method.infer_scenes(Batch(method.task.render(truth), [], seeds[:0], seeds)).posterior
    assert torch.equal(found.most_probable().centres, truth.centres)
    assert torch.equal(found.most_probable().shapes, truth.shapes)


def test_the_amortised_guide_is_shipped_and_can_be_trained():
    assert run("bayesian-svi", limit=5).weights[0] == "shipped"
    assert (
        run(
            "bayesian-svi",
            limit=5,
            params={"examples": 192, "likelihood": "vae", "gradient_particles": 2},
        ).questions[0]
        == 100
    )


def test_only_the_blurred_kernel_scores_near_placements_as_near():
    task = template_task(SortOfClevr(colors=("red",)))
    scenes = Scenes(
        torch.tensor([[[10 + shift, 30]] for shift in (0, 12, 18, 30)]), torch.zeros(4, 1).long()
    )
    inputs = task.render(scenes[:1]), scenes, torch.zeros(4).long()
    pixels, blurred = (
        make_kernel(name, task, None, None)(*inputs) for name in ("pixels", "blurred")
    )
    assert pixels[0] > pixels[1] == pixels[2] == pixels[3]
    assert (blurred.diff() < 0).all()


def test_every_kernel_finds_the_scene_and_the_prior_does_not():
    table = run(
        "bayesian",
        "bayesian-prior",
        suite="standard:split=validation",
        limit=20,
        params={"likelihood": ["pixels", "blurred", "vae", "exact"], "moves": 0},
    )
    assert table.scene_accuracy.tolist() == [1] * 4 + [0] * 4
    assert set(table.weights.dropna()) == {"shipped"}


def test_the_papers_own_network_trains_with_its_recipe():
    row = run("bayesian", budget="paper", params={"examples": 200}, limit=2).iloc[0]
    assert (row.params["proposal"], row.train_examples) == ("paper", 200)
