from functools import cache

import pytest

from predictor import split, train
from tests.predictor.networks import QUICK, made_up, made_up_frames


@pytest.fixture(autouse=True)
def text_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.getbasetemp() / "cache"
    monkeypatch.setenv("QOSREC_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def parts():
    return split(made_up(), 0.4)


@pytest.fixture(scope="session")
def text_models(tmp_path_factory):
    """Folders of a tiny untrained RoBERTa and a tiny untrained Phi-3, which pads on the left."""
    transformers = pytest.importorskip("transformers", reason="needs the neural extra")
    import tokenizers
    import torch

    from predictor.data.attributes import attribute_table
    from predictor.neural.text import sentences

    _, users, services = made_up_frames()
    texts = [*sentences(attribute_table(users, "user"), "user")]
    texts += sentences(attribute_table(services, "service"), "service")
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel(unk_token="<unk>"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    words.train_from_iterator(texts, tokenizers.trainers.WordLevelTrainer(special_tokens=special))
    words.post_processor = tokenizers.processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", 0)]
    )
    sizes = {
        "vocab_size": words.get_vocab_size(),
        "hidden_size": 32,
        "intermediate_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "initializer_range": 0.2,
        "bos_token_id": 0,
        "eos_token_id": 2,
    }
    families = {
        "roberta": (transformers.RobertaConfig(**sizes), {"pad_token": "<pad>"}),
        "phi3": (transformers.Phi3Config(**sizes, pad_token_id=2), {"padding_side": "left"}),
    }
    folders = {}
    for family, (config, padding) in families.items():
        torch.manual_seed(0)
        folders[family] = str(tmp_path_factory.mktemp(family))
        transformers.AutoModel.from_config(config).save_pretrained(folders[family])
        transformers.PreTrainedTokenizerFast(
            tokenizer_object=words, eos_token="</s>", unk_token="<unk>", **padding
        ).save_pretrained(folders[family])
    return folders


@pytest.fixture(scope="session")
def quick_settings(request):
    def settings(name):
        if name.startswith("llmqos"):
            folder = request.getfixturevalue("text_models")["roberta"]
            paper = {"learning_rate": 0.01} if name.endswith("paper") else {}
            return {"text_model": folder, "epochs": 8, **paper}
        if name.startswith("nfmf"):
            pytest.importorskip("torch", reason="needs the neural extra")
            return {"dimension": 8, "epochs": 8}
        return QUICK if name == "default" else {}

    return settings


@pytest.fixture(scope="session")
def trained(parts, quick_settings):
    return cache(lambda name: train(parts.train, name, quick_settings(name)))
