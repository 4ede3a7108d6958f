import shutil

import numpy as np
import polars as pl
import pytest

from predictor import PredictorError, registry, train
from predictor.data.attributes import attribute_table
from predictor.neural.settings import DEFAULT_TEXT_MODEL, Neural

torch = pytest.importorskip("torch", reason="needs the neural extra")
text = pytest.importorskip("predictor.neural.text")

TEXTS = ["web user, located in Japan, in autonomous system AS1.", "web user.", "web service."]
SMALL = {"dimension": 8, "epochs": 2}


def shapes(model, part):
    return {name: array.shape for name, array in model.weights.items() if part in name}


def test_sentences_are_the_papers():
    user = {"id": "0", "region": "Japan", "autonomous_system": "AS1 One", "ip": "10.0.0.1"}
    service = {**user, "url": "http://a.example/x", "provider": "a.example"}
    users, services = (pl.DataFrame([row, {"id": "1"}]) for row in (user, service))

    assert text.sentences(attribute_table(users, "user"), "user") == [
        "web user, located in Japan, in autonomous system AS1 One.",
        "web user.",
    ]
    assert text.sentences(attribute_table(services, "service"), "service")[0] == (
        "web service, at url http://a.example/x, hosted by a.example, located in Japan, "
        "in autonomous system AS1 One."
    )


@pytest.mark.parametrize(("family", "token"), [("roberta", 0), ("phi3", -1)])
def test_a_padded_batch_gives_the_papers_token_of_each_text_alone(text_models, family, token):
    from transformers import AutoModel, AutoTokenizer

    folder = text_models[family]
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)

    features = text.text_features(TEXTS, Neural(text_model=folder, pooling="auto"))

    for sentence, vector in zip(TEXTS, features, strict=True):
        alone = model(tokenizer(sentence, return_tensors="pt")["input_ids"]).last_hidden_state
        assert vector == pytest.approx(alone[0, token].detach().numpy(), abs=1e-4)


@pytest.mark.parametrize("name", [DEFAULT_TEXT_MODEL, "distilbert/distilgpt2"])
def test_a_hub_model_puts_like_sentences_together(name):
    hub = pytest.importorskip("huggingface_hub")
    try:
        hub.hf_hub_download(name, "config.json")
    except OSError:
        pytest.skip(f"needs {name} from the model hub")
    places = ["Japan, in autonomous system AS1", "Japan, in autonomous system AS2", "Peru"]

    a, b, c = text.text_features(
        [f"web user, located in {p}." for p in places], Neural(text_model=name)
    )

    assert 0 < np.linalg.norm(a - b) < np.linalg.norm(a - c)


def test_features_are_cached_until_the_model_changes(text_models, tmp_path, text_cache):
    settings = Neural(text_model=str(shutil.copytree(text_models["roberta"], tmp_path / "model")))
    passes = []

    def features():
        return text.text_features(TEXTS, settings, lambda done, total: passes.append(done))

    assert np.array_equal(features(), features())
    assert len(passes) == 1
    for cached in text_cache.glob("text/*.safetensors"):
        cached.write_bytes(b"cut short")
    first = features()
    assert len(passes) == 2
    shutil.copytree(text_models["phi3"], tmp_path / "model", dirs_exist_ok=True)
    assert not np.allclose(features(), first)


def test_a_folder_that_holds_no_model_is_refused(parts, tmp_path):
    with pytest.raises(PredictorError, match="cannot be loaded"):
        train(parts.train, "llmqos", {"text_model": str(tmp_path)})


def test_llmqos_has_the_papers_layers(trained):
    assert list(shapes(trained("llmqos-paper"), "network0.perceptron").values())[::2] == [
        (32, 64),
        (16, 32),
        (8, 16),
        (1, 8),
    ]
    assert shapes(trained("llmqos-paper"), "network0.projection.weight").popitem()[1] == (16, 32)
    assert not shapes(trained("llmqos-ids"), "projection")
    assert trained("llmqos-random").weights["features.user"].std() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("nfmf-paper", (64, "l1", 0.004, 1e-4, 256)),
        ("llmqos-paper", (16, "huber", 1e-4, 0, 256)),
    ],
)
def test_presets_hold_the_papers_values(name, published):
    s = registry.settings_for(name, {})
    assert (s.dimension, s.loss, s.learning_rate, s.weight_decay, s.batch_size) == published


def test_nfmf_switches_remove_their_parts(parts, trained):
    def model(**settings):
        return train(parts.train, "nfmf", SMALL | settings)

    full = trained("nfmf")
    assert shapes(full, "heads.1.biases.1")
    assert shapes(full, "encoder")
    assert not shapes(full, "network1")
    assert not shapes(model(bias=False), "biases")
    assert not shapes(model(context="none"), "encoder")
    single = model(multi_task=False)
    assert shapes(single, "network1")
    assert not shapes(single, "heads.1")


@pytest.mark.parametrize(
    ("context", "attribute"),
    [("as", "autonomous_system"), ("region", "region"), ("provider", "provider"), ("ip", "ip")],
)
def test_nfmf_with_one_factor_reads_that_factor_alone(parts, context, attribute):
    model = train(parts.train, "nfmf", SMALL | {"context": context})
    described = parts.train.services.head(1).with_columns(id=pl.lit("new"))

    def rt(table):
        return model.predict(["u0"], ["new"], new_services=table).rt[0]

    assert rt(described.select("id", attribute)) == rt(described) != rt(described.drop(attribute))


def test_nfmf_takes_text_features(parts, text_models):
    settings = {"context": "none", "text_model": text_models["phi3"], "loss": "l2"}
    model = train(parts.train, "nfmf", SMALL | settings)
    new = pl.DataFrame({"id": ["a", "b"], "region": ["Japan", "Chile"]})

    first, second = model.predict(["a", "b"], ["s0", "s0"], new_users=new).rt

    assert first != second


def test_the_best_validation_epoch_is_kept_and_patience_ends_training(parts):
    settings = {"features": "none", "schedule": "constant", "epochs": 500, "patience": 3}

    model = train(parts.train.only("rt"), "llmqos", settings)

    errors = [epoch.validation_mae for epoch in model.curve]
    assert np.argmin(errors) == len(errors) - 4
    assert model.validation_mae["rt"] == pytest.approx(min(errors), rel=0.01)
