"""The models by name: each is a method with a preset of its settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from typing import Any, cast

import pydantic

from predictor.baselines import settings as baseline
from predictor.errors import PredictorError
from predictor.method import Method, Settings
from predictor.neural import settings as neural
from predictor.stack.settings import Stack

DEFAULT = "default"
_NEURAL_EXTRA = ("torch", "transformers")


@dataclass(frozen=True)
class Entry:
    module: str
    settings: type[Settings]
    preset: Mapping[str, Any] = field(default_factory=dict)


MODELS = {
    DEFAULT: Entry("stack.method", Stack),
    "global-mean": Entry("baselines.means", baseline.Mean, {"by": "all"}),
    "user-mean": Entry("baselines.means", baseline.Mean, {"by": "user"}),
    "service-mean": Entry("baselines.means", baseline.Mean, {"by": "service"}),
    "upcc": Entry("baselines.neighbourhood", baseline.Neighbourhood, {"side": "user"}),
    "ipcc": Entry("baselines.neighbourhood", baseline.Neighbourhood, {"side": "service"}),
    "uipcc": Entry("baselines.neighbourhood", baseline.Neighbourhood),
    "lacf": Entry("baselines.neighbourhood", baseline.Neighbourhood, {"location": True}),
    "pmf": Entry("baselines.factorisation", baseline.Factorisation, {"biases": False}),
    "biasedmf": Entry("baselines.factorisation", baseline.Factorisation, {"biases": True}),
    "nfmf": Entry("neural.nfmf", neural.Nfmf),
    "nfmf-paper": Entry("neural.nfmf", neural.Nfmf, neural.NFMF_PAPER),
    "llmqos": Entry("neural.llmqos", neural.LlmQos),
    "llmqos-ids": Entry("neural.llmqos", neural.LlmQos, {"features": "none"}),
    "llmqos-random": Entry("neural.llmqos", neural.LlmQos, {"features": "random"}),
    "llmqos-paper": Entry("neural.llmqos", neural.LlmQos, neural.LLMQOS_PAPER),
}


def require(name: str) -> None:
    """Say which optional install the model needs, if that is missing."""
    if _entry(name).module.startswith("neural.") and not all(map(find_spec, _NEURAL_EXTRA)):
        raise PredictorError(
            f"The model '{name}' needs the 'neural' extra. "
            'Install it from the qosrec folder with: pip install ".[neural]"'
        )


def method(name: str) -> Method:
    require(name)
    try:
        return cast(Method, import_module(f"predictor.{_entry(name).module}"))
    except OSError as error:
        if "libomp" not in str(error) and "libgomp" not in str(error):
            raise
        raise PredictorError(
            f"The model '{name}' needs the OpenMP library, which could not be loaded. On macOS "
            "run: brew install libomp. On Debian or Ubuntu run: apt install libgomp1"
        ) from error


def setting_names(name: str) -> list[str]:
    return list(_entry(name).settings.model_fields)


def settings_for(name: str, overrides: Mapping[str, Any]) -> Settings:
    """The model's preset with `overrides` applied and checked."""
    entry = _entry(name)
    for key in overrides.keys() - set(setting_names(name)):
        raise PredictorError(
            f"The model '{name}' has no setting '{key}'. It has: {', '.join(setting_names(name))}."
        )
    try:
        return entry.settings(**{**entry.preset, **overrides})
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise PredictorError(
            f"'{first['input']}' cannot be the {first['loc'][0]} of '{name}': {first['msg']}."
        ) from error


def _entry(name: str) -> Entry:
    if name not in MODELS:
        raise PredictorError(f"There is no model '{name}'. Choose from: {', '.join(MODELS)}.")
    return MODELS[name]
