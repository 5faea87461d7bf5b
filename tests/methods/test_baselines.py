"""Each baseline's whole loss, in value and gradient, against its formula written out row by row."""

import math
from types import SimpleNamespace

import pytest
import torch
from torch import nn
from toys import FakeBatch, assert_same_loss, doubles, naive_cross_entropy, naive_entropy, shifted_embeddings

from unida import Adapter, evaluate
from unida.methods import find_method
from unida.methods.adversarial import ClassLinear
from unida.methods.safn import NormDropout
from unida.methods.stages import Draw, Images
from unida.methods.uan import batch_weights

K, DIM, LABELS = 4, 6, [0, 3, 1, 1, 2]
STEP = 700


class Reversal(torch.autograd.Function):
    @staticmethod
    def forward(context, values, factor):
        context.factor = factor
        return values.clone()

    @staticmethod
    def backward(context, gradient):
        return -context.factor * gradient, None


reverse = Reversal.apply


def ramp(count):
    return 2 / (1 + math.exp(-count / 1000)) - 1


def mean(values):
    values = list(values)
    return sum(values) / len(values)


def domains():
    source, target = (Images(torch.arange(size), torch.zeros(size, dtype=torch.long)) for size in (500, 300))
    return SimpleNamespace(source=source, target=target)


def narrow(name, recipe="paper", **changes):
    """In double precision, with few units and no dropout. Batch norm is in training mode."""
    kind = find_method(name)
    fields = kind.settings_type.model_fields
    widths = {key: size for key, size in {"width": 7, "hidden": 8, "hidden1": 3}.items() if key in fields}
    torch.manual_seed(0)
    method = kind(kind.configure(recipe, widths | changes), K, DIM)
    method.prepare(domains())
    for layer in method.modules():
        if isinstance(layer, nn.Dropout):
            layer.eval()
    return method.double()


@pytest.fixture
def features():
    """Of the source and the target, in batches of different sizes."""
    return doubles(len(LABELS), DIM), doubles(6, DIM, seed=1)


def check(loss, naive, features, *layers, step=STEP):
    source, target = features
    terms = loss(FakeBatch(source, torch.tensor(LABELS), step=step), FakeBatch(target, step=step))
    parameters = [parameter for layer in layers for parameter in layer.parameters()]
    assert_same_loss(sum(terms.values()), naive, source, target, *parameters)


def joined(layers, source, target):
    return layers(torch.cat([source, target])).split([len(source), len(target)])


def apart(layers, source, target):
    return layers(source), layers(target)


def of_length_20(features):
    return [20 * each / each.square().sum(1, keepdim=True).sqrt() for each in features]


def naive_domain(logits_s, logits_t, weights_s=(1,) * 5, weights_t=(1,) * 6):
    return mean(-w * z[0].sigmoid().log() for w, z in zip(weights_s, logits_s, strict=True)) + mean(
        -w * (1 - z[0].sigmoid()).log() for w, z in zip(weights_t, logits_t, strict=True)
    )


def naive_binary(probabilities, label):
    return sum(-(p if k == label else 1 - p).log() for k, p in enumerate(probabilities))


@pytest.mark.parametrize("recipe", ["paper", "quick"])
def test_dann(recipe, features):
    dann = narrow("dann", recipe, steps=1000)
    if recipe == "paper":
        (b_s, b_t), factor = apart(dann.bottleneck, *features), ramp(STEP)
    else:  # the ramp is fitted to the run
        (b_s, b_t), factor = joined(dann.bottleneck, *of_length_20(features)), ramp(10 * STEP)
    domain = naive_domain(*joined(dann.adversary, reverse(b_s, factor), reverse(b_t, factor)))
    check(dann.loss, naive_cross_entropy(dann.classifier(b_s), LABELS) + domain / 2, features, dann)


@pytest.mark.parametrize(("projection", "certainty"), [(None, False), (9, True)])
def test_cdan(projection, certainty, features):
    cdan = narrow("cdan", projection=projection, certainty=certainty)
    b = cdan.bottleneck(torch.cat(features))
    z = cdan.classifier(b)
    rows = zip(b, z.detach().softmax(1), strict=True)
    if projection:
        products = [(cdan.hidden_map.T @ f) * (cdan.class_map.T @ p) / 3 for f, p in rows]
    else:
        products = [torch.outer(p, f).flatten() for f, p in rows]
    d = cdan.adversary(reverse(torch.stack(products), ramp(STEP)))
    weights = [1 + (-naive_entropy(row)).exp() if certainty else 1 for row in z.detach()]
    weights = [each / mean(weights) for each in weights]
    naive = naive_cross_entropy(z[:5], LABELS) + naive_domain(d[:5], d[5:], weights[:5], weights[5:]) / 2
    check(cdan.loss, naive, features, cdan)


def test_mdd(features):
    mdd = narrow("mdd")
    b = mdd.bottleneck(torch.cat(features))
    z, second = mdd.classifier(b), mdd.adversary(reverse(b, 0.1 * ramp(STEP))).softmax(1)
    agreed = [p[row.argmax()] for p, row in zip(second, z, strict=True)]
    disparity = 4 * mean(-p.log() for p in agreed[:5]) + mean(-(1 - p + 1e-6).log() for p in agreed[5:])
    check(mdd.loss, naive_cross_entropy(z[:5], LABELS) + disparity, features, mdd)


def test_safn(features):
    safn = narrow("safn", entropy=0.1)
    b_s, b_t = apart(safn.bottleneck, *features)
    lengths = [[row.square().sum().sqrt() for row in b] for b in (b_s, b_t)]
    norm = sum(mean((length - length.item() - 1) ** 2 for length in domain) for domain in lengths)
    naive = naive_cross_entropy(safn.classifier(b_s), LABELS) + 0.05 * norm
    check(safn.loss, naive + 0.1 * mean(map(naive_entropy, safn.classifier(b_t))), features, safn)


def test_safns_dropout_keeps_the_length():
    dropout, ones = NormDropout(0.5), torch.ones(1000)
    assert dropout(ones).unique().tolist() == pytest.approx([0, math.sqrt(2)])
    assert dropout.eval()(ones).equal(ones)


def class_discriminator(san, k, inputs):
    first, second, last = (layer for layer in san.adversary.modules() if isinstance(layer, ClassLinear))
    for layer in (first, second):
        inputs = (inputs @ layer.weight[k] + layer.bias[k]).relu()
    return inputs @ last.weight[k] + last.bias[k]


def test_san_as_released(features):
    san = narrow("san")
    b = san.bottleneck(torch.cat(features))
    z = san.classifier(b)
    p, naive = z.detach().softmax(1), naive_cross_entropy(z[:5], LABELS) + 0.2 * mean(map(naive_entropy, z))
    for k in range(K):
        d = class_discriminator(san, k, reverse(p[:, k, None] * b, ramp(STEP) * p.mean(0)[k] / p.mean(0).max()))
        naive = naive + naive_domain(d[:5], d[5:]) / 2
    check(san.loss, naive, features, san)


def test_san_as_published(features):
    san = narrow("san", follow="paper", entropy=0.1)
    b = san.bottleneck(torch.cat(features))
    z = san.classifier(b)
    p, naive = z.detach().softmax(1), naive_cross_entropy(z[:5], LABELS) + 0.1 * mean(map(naive_entropy, z[5:]))
    for k in range(K):
        d = class_discriminator(san, k, reverse(b, ramp(STEP)))
        naive = naive + mean(p[5:, k]) * naive_domain(d[:5], d[5:], p[:5, k], p[5:, k]) / 2
    check(san.loss, naive, features, san)


def test_osbp(features):
    osbp = narrow("osbp")
    b_s, b_t = apart(osbp.bottleneck, *features)
    unknown = osbp.classifier(reverse(b_t, 1)).softmax(1)[:, K]
    boundary = -mean(0.5 * (p + 1e-6).log() + 0.5 * (1 - p + 1e-6).log() for p in unknown)
    check(osbp.loss, naive_cross_entropy(osbp.classifier(b_s), LABELS) + boundary, features, osbp)


def binary_heads(sta, features):
    hidden, output = sta.binary.hidden[0](features), sta.binary.output
    return torch.cat([hidden[:, 3 * k : 3 * k + 3] @ output.weight[k] + output.bias[k] for k in range(K)], 1).sigmoid()


@pytest.mark.parametrize("similarity", [sum, max])
def test_sta_separation(similarity, features):
    sta, (source, target) = narrow("sta", similarity=similarity.__name__), features
    binary = mean(naive_binary(row, y) for row, y in zip(binary_heads(sta, source), LABELS, strict=True))
    scores = [similarity(row.tolist()) for row in binary_heads(sta, target)]
    ranked = target[sorted(range(6), key=scores.__getitem__)]
    known, unknown = sta.separator(ranked[-2:]), sta.separator(ranked[:2])
    naive = binary + naive_cross_entropy(known, [0, 0]) + naive_cross_entropy(unknown, [1, 1])
    check(sta.separation_loss, naive, features, sta.binary, sta.separator, step=500)

    early = sta.separation_loss(FakeBatch(source, torch.tensor(LABELS), step=499), FakeBatch(target))
    assert_same_loss(sum(early.values()), binary, source, *sta.binary.parameters())


@pytest.mark.parametrize(("step", "one_batch"), [(1499, False), (1500, False), (1500, True)])
def test_sta_adaptation(step, one_batch, features):
    sta, through = narrow("sta", one_batch=one_batch), joined if one_batch else apart
    w = sta.separator(features[1]).softmax(1)[:, 0].tolist()
    b_s, b_t = apart(sta.bottleneck, *features)
    z_s, z_t = through(sta.classifier, b_s, b_t)
    domain = naive_domain(*through(sta.adversary, *(reverse(b, ramp(2 * step)) for b in (b_s, b_t))), weights_t=w)
    sharpness = mean(weight * naive_entropy(row) for weight, row in zip(w, z_t, strict=True))
    naive = naive_cross_entropy(z_s, LABELS) + 0.3 * domain + 0.1 * sharpness
    if step >= 1500:
        lowest = sorted(range(6), key=w.__getitem__)[:2]
        naive = naive + 0.3 * naive_cross_entropy(z_t[lowest] if one_batch else sta.classifier(b_t[lowest]), [K, K])
    check(sta.loss, naive, features, sta.bottleneck, sta.classifier, sta.adversary, step=step)


def naive_transferability(logits, similarity):
    return [(d[0].sigmoid() - naive_entropy(z) / math.log(K)).item() for z, d in zip(logits, similarity, strict=True)]


def naive_weights(raw):
    scaled = [(each - min(raw)) / (max(raw) - min(raw)) for each in raw]
    return [each / mean(scaled) for each in scaled]


@pytest.mark.parametrize("recipe", ["paper", "quick"])
def test_uan(recipe, features):
    uan, released = narrow("uan", recipe, length=None, ramp_steps=5000), recipe == "paper"
    b_s, b_t = apart(uan.bottleneck, *features)
    (z_s, z_t), (d_s, d_t) = apart(uan.classifier, b_s, b_t), apart(uan.similarity, b_s.detach(), b_t.detach())
    w_s = naive_weights([-each for each in naive_transferability(z_s / 10 if released else z_s, d_s)])
    w_t = naive_weights(naive_transferability(z_t, d_t))
    domain = naive_domain(*(uan.adversary(reverse(b, ramp(2 * STEP))) for b in (b_s, b_t)), w_s, w_t)
    naive = naive_cross_entropy(z_s.softmax(1) if released else z_s, LABELS) + domain + naive_domain(d_s, d_t)
    check(uan.loss, naive, features, uan)


def test_uan_weighs_a_constant_batch_evenly():
    assert batch_weights(torch.full((3,), 0.3)).tolist() == [1, 1, 1]


@pytest.mark.parametrize("threshold", [-0.5, 0.0])
def test_uan_rejects_below_its_threshold(threshold):
    uan, images = narrow("uan", threshold=threshold), doubles(60, DIM) * torch.linspace(0.1, 30, 60)[:, None]
    nn.init.constant_(uan.similarity[-1].bias, -0.5)
    b = uan.bottleneck(images)
    w = torch.tensor(naive_transferability(uan.classifier(b), uan.similarity(b)), dtype=torch.float64)
    score = uan.decide(images).unknown_score
    assert 0 < (w < threshold).sum() < 60
    assert torch.equal(score > 0.5, w < threshold)
    assert torch.equal(score.argsort(), w.argsort(descending=True))


def test_etn(features):
    etn = narrow("etn")
    b_s, b_t = apart(etn.bottleneck, *features)
    leaky_s, leaky_t = ([a.exp() / (K + a.exp().sum()) for a in etn.auxiliary(b.detach())] for b in (b_s, b_t))
    w = [1 - t.sum().item() for t in leaky_s]
    w = [each / (mean(w) + 1e-10) for each in w]
    p_s = etn.classifier(b_s).softmax(1)
    naive = (
        mean(-weight * p[y].log() for weight, p, y in zip(w, p_s, LABELS, strict=True))
        + naive_domain(*(etn.adversary(reverse(b, ramp(2 * STEP))) for b in (b_s, b_t)), w)
        + 0.2 * mean(map(naive_entropy, etn.classifier(b_t)))
        + 10 * (mean(-t.sum().log() for t in leaky_s) + mean(-(1 - t.sum()).log() for t in leaky_t))
        + mean(naive_binary(t, y) for t, y in zip(leaky_s, LABELS, strict=True))
    )
    check(etn.loss, naive, features, etn)


def claims(ovanet, feature):
    z = ovanet.one_vs_all.weight @ feature
    return [z[K + k].exp() / (z[k].exp() + z[K + k].exp()) for k in range(K)]


def test_ovanet(features):
    ovanet, (source, target) = narrow("ovanet"), features
    actual = sum(ovanet.loss(FakeBatch(source, torch.tensor(LABELS)), FakeBatch(target)).values())
    assert ovanet.one_vs_all.weight.norm(dim=1).tolist() == pytest.approx([1] * 2 * K)
    one_vs_all = 0.5 * mean(
        -(o[y] + 1e-8).log() + max(-(1 - o[k] + 1e-8).log() for k in range(K) if k != y)
        for o, y in zip((claims(ovanet, f) for f in source), LABELS, strict=True)
    )
    spread = mean(-o * (o + 1e-8).log() - (1 - o) * (1 - o + 1e-8).log() for f in target for o in claims(ovanet, f))
    naive = naive_cross_entropy(source @ ovanet.classifier.weight.T, LABELS) + one_vs_all + 0.1 * spread
    assert_same_loss(actual, naive, source, target, *ovanet.parameters())


def test_ovanet_asks_its_best_class():
    ovanet, images = narrow("ovanet"), doubles(20, DIM)
    expected = [1 - claims(ovanet, f)[(ovanet.classifier.weight @ f).argmax()] for f in images]
    torch.testing.assert_close(ovanet.decide(images).unknown_score, torch.stack(expected))


def inverse(step):
    return (1 + step / 1000) ** -0.75


@pytest.mark.parametrize(
    ("name", "recipe", "steps", "batch_size", "lr", "encoder_lr", "last_factor"),
    [
        ("dann", "paper", 10_000, 36, 0.01, 0.001, inverse(10_000)),
        ("cdan", "paper", 20_000, 32, 0.01, 0.001, inverse(20_000)),
        ("mdd", "paper", 20_000, 32, 0.004, 0.0004, (1 + 0.0002 * 20_000) ** -0.75),
        ("safn", "paper", 10_000, 32, 0.001, 0.0001, 1),
        ("san", "paper", 50_000, 36, 0.003, 0.0003, inverse(50_000)),
        ("osbp", "paper", 500 * 9, 32, 0.001, 0, 1),
        ("osbp", "paper-office-home", 300 * 9, 32, 0.001, 0, 1),
        ("osbp", "paper-vgg", 500 * 9, 32, 0.001, 0, 1),
        ("sta", "paper", 1_900, 32, 0.0005, 0.00005, inverse(1_900)),
        ("uan", "paper", 20_000, 36, 0.001, 0.0001, inverse(10_000)),
        ("uan", "paper-office-home", 40_000, 36, 0.01, 0.001, inverse(10_000)),
        ("uan", "paper-visda", 30_000, 36, 0.001, 0.0001, inverse(10_000)),
        ("etn", "paper", 20_000, 36, 0.001, 0.0001, inverse(10_000)),
        ("ovanet", "paper", 10_000, 36, 0.01, 0.001, inverse(10_000)),
    ],
)
def test_paper_schedules(name, recipe, steps, batch_size, lr, encoder_lr, last_factor):
    *_, stage = narrow(name, recipe).stages(domains())
    assert (stage.count, stage.batch_size, {rate for _, rate in stage.heads}) == (steps, batch_size, {lr})
    assert (stage.encoder_lr, stage.schedule(steps, steps)) == pytest.approx((encoder_lr, last_factor))


def test_sta_separates_on_a_frozen_backbone_and_then_starts_afresh():
    sta = narrow("sta")
    first, second = sta.stages(domains())
    assert (first.count, first.encoder_lr, {rate for _, rate in first.heads}) == (900, 0, {0.001})
    assert second.fresh_encoder
    assert not {each for parameters, _ in second.heads for each in parameters} & set(sta.separator.parameters())
    assert second.draws["source"] == Draw(second.draws["source"].images, crop=True)


@pytest.mark.parametrize(
    ("name", "recipe", "saved"),
    [
        ("dann", "paper", [256, K]),
        ("mdd", "paper", [1024, 1024, K]),
        ("safn", "paper", [1000, K]),
        ("osbp", "paper", [1000, 1000, K + 1]),
        ("osbp", "paper-vgg", [100, 100, K + 1]),
        ("sta", "paper", [256, K + 1]),
        ("uan", "paper", [256, K, 1024, 1024, 1]),
        ("etn", "paper", [256, K]),
    ],
)
def test_a_saved_model_has_the_papers_layers_and_no_adversary(name, recipe, saved):
    kind = find_method(name)
    method = kind(kind.configure(recipe, {}), K, DIM)
    assert [layer.out_features for layer in method.modules() if isinstance(layer, nn.Linear)] == saved


@pytest.mark.parametrize("name", ["dann", "osbp", "sta", "uan", "etn", "ovanet", "cdan", "mdd", "safn", "san"])
def test_an_easy_shift_is_learnt(name):
    source, (target, truth) = shifted_embeddings()
    settings = {} if name == "ovanet" else {"steps": 120, "batch_size": 16}  # its unit rows turn slowly
    predictions = Adapter(name, settings=settings).fit(source, target).predictions_
    assert evaluate(predictions, truth, h3=False).metrics["oscr"] > 0.85  # classes right, and unknowns ranked above
