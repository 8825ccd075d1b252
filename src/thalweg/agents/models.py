"""From a model's name to the model."""

import os

from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model

from thalweg.errors import ConfigError, PlatformError

MODEL_VARIABLE = "THALWEG_MODEL"


def default_model() -> str | None:
    return os.environ.get(MODEL_VARIABLE) or None


def no_model(worker: str) -> ConfigError:
    return ConfigError(
        f"no model is set for {worker}. Give --model PROVIDER:MODEL (such as openai:gpt-5.2, with its key in "
        f"OPENAI_API_KEY), set {MODEL_VARIABLE}, or put `model:` in the worker's file. For a server of your "
        "own, use openai-chat:NAME and set OPENAI_BASE_URL"
    )


def open_model(name: str) -> Model:
    provider, _, model = name.partition(":")
    if not provider or not model:
        raise ConfigError(f"the model {name!r} must be given as PROVIDER:MODEL, such as openai:gpt-5.2")
    # PydanticAI takes `openai` for the Responses API, which most compatible servers lack.
    if provider == "openai" and os.environ.get("OPENAI_BASE_URL"):
        provider = "openai-chat"
    try:
        return infer_model(f"{provider}:{model}")
    except ImportError as error:
        raise PlatformError(f"the model {name} needs another package: {error}") from error
    except (UserError, ValueError) as error:
        raise ConfigError(f"the model {name} can't be used: {error}") from error
