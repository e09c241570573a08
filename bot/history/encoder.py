"""The optional sentence encoder, which helps most where a history is short. Nothing depends on its being there."""

import hashlib
from functools import lru_cache
from pathlib import Path

import numpy as np
from pydantic import Field

from bot.github.reference import is_repo_name
from bot.settings import Settings, load_settings
from classifiers.errors import TriageError
from classifiers.learning.likeness import own_words
from classifiers.learning.terms import Floats
from classifiers.text.blocks import Document

_MODEL, _TOKENIZER = "onnx/model_quantized.onnx", "tokenizer.json"
_MOST_TOKENS = 128
_MOST_CHARACTERS = 1500
_TITLE_WEIGHT = 0.6


class EncoderSettings(Settings):
    encoder: str | None = Field(
        None,
        description="A sentence encoder for learned labels: `OWNER/MODEL[@COMMIT]` on Hugging Face, or a full path.",
    )


class EncoderError(TriageError):
    """The encoder that was asked for cannot be used."""


class Encoder:
    """Safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        import onnxruntime  # type: ignore[import-untyped]
        from tokenizers import Tokenizer, Truncation

        model = (folder / _MODEL).read_bytes()
        self.identity = hashlib.sha256(model).hexdigest()
        """A label model works only with the very encoder that it was trained with."""
        tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
        tokenizer.padding, tokenizer.truncation = None, Truncation(_MOST_TOKENS)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._embed("A model of another kind fails here, and not halfway through a training.")

    def meaning(self, document: Document) -> Floats:
        whole = f"{document.title}. {own_words(document)}"
        return np.concatenate([self._embed(whole), _TITLE_WEIGHT * self._embed(document.title)])

    def _embed(self, text: str) -> Floats:
        ids = np.array(
            [self._tokenizer.encode(text[:_MOST_CHARACTERS].encode(errors="replace").decode()).ids], np.int64
        )
        offered = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        inputs = {each.name: offered[each.name] for each in self._session.get_inputs()}
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        unit: Floats = mean / np.linalg.norm(mean)
        return unit


def open_encoder(home: Path, *, download: bool) -> Encoder | None:
    """The encoder that `TRIAGE_ENCODER` names, if it names one. Only a training may download it."""
    name = load_settings(EncoderSettings).encoder
    if name is None:
        return None
    model, _, revision = name.partition("@")
    is_on_the_hub = is_repo_name(model) and (not revision or revision.isalnum())
    if not Path(name).is_absolute() and not is_on_the_hub:
        raise EncoderError("TRIAGE_ENCODER is neither a model's name, as OWNER/MODEL, nor a folder's full path.")
    folder = home / "encoders" / name  # A full path replaces what precedes it.
    try:
        if download and is_on_the_hub:
            _download(model, revision or None, folder)
        return _load(folder)
    except ImportError:
        raise EncoderError("TRIAGE_ENCODER needs the extra: pip install 'gpu-triage[encoder]'.") from None
    except Exception as error:  # The three libraries' errors share no narrower base.
        cause = next(iter(str(error).splitlines()), "")[:200]
        raise EncoderError(f"The encoder {name} cannot be used ({type(error).__name__}: {cause}).") from None


def _download(model: str, revision: str | None, folder: Path) -> None:
    for file in (_MODEL, _TOKENIZER):
        if not (folder / file).exists():
            from huggingface_hub import hf_hub_download

            hf_hub_download(model, file, revision=revision, local_dir=folder)


@lru_cache(1)
def _load(folder: Path) -> Encoder:
    return Encoder(folder)
