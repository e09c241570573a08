"""Where the failure was seen. A wrong `cpu` is the costly mistake: it would let a CPU run speak for a GPU bug."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, cast

from classifiers.environment.gpus import hardware_rules
from classifiers.environment.lines import Line
from classifiers.environment.numbers import plain_text
from classifiers.environment.stance import CONTRAST, REACH, SENTENCE_END, Cue, find_cues, words

Device = Literal["cpu", "gpu", "tpu", "other"]
Claim = Literal["fails", "works", "named"]

_DEVICE = re.compile(
    r"(?<![a-z_/.=-])(?:(?P<cpu>cpus?)|(?P<tpu>tpus?)|(?P<other>rocm|(?<!bare )metal|mps|xpu|(?:amd|intel|apple|m[1-4]) gpus?)"
    r"|(?P<gpu>(?:multi-)?gpus?|(?<=on )cuda|[ahv]100s?|rtx ?\d{4}))"
    r"(?![a-z_(]|\.\w| (?:usage|use|load|time|cores?|memory|ram|model|utili|info|family|op-mode|mhz|offload))"
)
_NEEDLES = re.compile(r"pu|rocm|metal|mps|accelerator|cuda|100|rtx")
_FIELD = re.compile(
    r"\W{0,9}(which )?(accelerators?|devices?|backend|hardware)(\(s\))?( are you using| type| used)?\W{0,9}$"
)
_PAUSE = re.compile(r",|\band\b|\(|: | - ")
_PLACE = re.compile(r"\b(on|with|using|under|in|for)( (the|a|an|my|our|both|nvidia|any|single|multiple|two|\d))* $|\[$")
_MOST_LINES = 300


def read_device(text: str, lowered: str, lines: Sequence[Line], has_nvidia: bool) -> Device | None:
    claims = list(_claims(lines))
    failing = {device for device, claim in claims if claim == "fails"}
    working = {device for device, claim in claims if claim == "works"}
    shown = _shown_by_programs(text, lowered)
    if (
        "cpu" in failing
        and "cpu" not in working
        and not (failing - {"cpu"} and shown == "gpu" and _errors_on_gpu(text))
    ):
        return "cpu"
    named = [device for device, claim in claims if claim != "works" and device not in working - failing]
    accelerators = [device for device in named if device != "cpu"]
    said = [device for device in accelerators if device in failing] or (accelerators if "cpu" in working else [])
    if said:
        return _vendor(said[0], shown, named, has_nvidia)
    if shown and not (shown in working and shown not in failing):
        return shown
    if accelerators:
        return _vendor(accelerators[0], shown, named, has_nvidia)
    if "cpu" in named and "cpu" not in working and (not has_nvidia or "gpu" in working):
        return "cpu"
    return "gpu" if has_nvidia and "gpu" not in working else None


def _vendor(device: Device, shown: Device | None, named: list[Device], has_nvidia: bool) -> Device:
    """People say "GPU" of any vendor's."""
    is_other = shown == "other" or ("other" in named and shown != "gpu" and not has_nvidia)
    return "other" if device == "gpu" and is_other else device


def _errors_on_gpu(text: str) -> bool:
    return "CUDA_ERROR" in text or "_STATUS_" in text


def _shown_by_programs(text: str, lowered: str) -> Device | None:
    for rule in hardware_rules()["devices"]:
        if any(needle in lowered for needle in rule["needles"]) and re.search(rule["pattern"], text):
            return cast(Device, rule["device"])
    return None


def _claims(lines: Sequence[Line]) -> Iterator[tuple[Device, Claim]]:
    read = 0
    for line in lines:
        if not (line.is_written or len(line.text) < 40) or line.kind == "code":
            continue
        lowered = line.text.lower()
        if not (_NEEDLES.search(lowered) or lowered.strip() == "none") or words("device_boilerplate").search(lowered):
            continue
        read += 1
        if read > _MOST_LINES:
            return
        text = plain_text(line.text[:5000]).replace("\0", "")
        label, colon, answer = text.partition(":")
        if _FIELD.match(line.above[:80].lower()) or (colon and _FIELD.match(label)):
            yield from _answer(answer if colon and _FIELD.match(label) else text)
        elif line.is_written:
            for sentence in SENTENCE_END.split(text):
                yield from _sentence(sentence[: 2 * REACH], line.kind == "title")


def _answer(text: str) -> Iterator[tuple[Device, Claim]]:
    """The answer to "Which accelerator are you using?". With several, it is not known where the failure is."""
    devices = {_kind(found) for found in _DEVICE.finditer(text)}
    if find_cues(text[:REACH]):
        yield from _sentence(text[:REACH], is_title=False)
    elif words("no_accelerator").search(text) or text.strip() == "none":
        yield "cpu", "fails"
    else:
        yield from ((device, "fails" if len(devices) == 1 else "named") for device in sorted(devices))


def _kind(found: re.Match[str]) -> Device:
    return cast(Device, found.lastgroup)


def _sentence(sentence: str, is_title: bool) -> Iterator[tuple[Device, Claim]]:
    if words("gpu_unseen").search(sentence):
        yield ("tpu" if "tpu" in sentence and "gpu" not in sentence else "gpu"), "fails"
        yield "cpu", "works"
        return
    previous: Claim = "named"
    for clause in CONTRAST.split(sentence):
        cues = find_cues(clause)
        if words("no_accelerator").search(clause):
            works = any(cue.polarity == "working" for cue in cues)
            yield "cpu", "works" if works else "fails"
            continue
        devices = list(_DEVICE.finditer(clause))
        if len({_kind(found) for found in devices}) > 1 and words("comparison").search(clause) and "both" not in clause:
            yield from ((_kind(found), "named" if found["cpu"] else "fails") for found in devices)
            continue
        for found in devices:
            previous = _claim(clause, found, cues, previous, is_title)
            yield _kind(found), previous
        if cues and not devices:
            previous = "works" if cues[-1].polarity == "working" else "fails"


def _claim(clause: str, found: re.Match[str], cues: list[Cue], previous: Claim, is_title: bool) -> Claim:
    before, after = clause[: found.start()], clause[found.end() :]
    if words("untested").search(before[-60:]):
        return "named"
    start = max((pause.end() for pause in _PAUSE.finditer(before)), default=0)
    end = found.end() + len(_PAUSE.split(after, maxsplit=1)[0])
    near = [cue for cue in cues if start <= cue.start < end]
    if not near and words("ellipsis").search(before[-30:]):
        return "fails" if previous == "works" else "works"
    if not near and previous != "named" and not clause[start : found.start()].replace("on", "").strip():
        return previous
    is_place = _PLACE.search(before[-40:]) is not None
    if cue := min(near or cues, key=lambda cue: abs(cue.start - found.start()), default=None):
        if cue.polarity == "working":
            return "works"
        return "fails" if is_place or abs(cue.start - found.end()) < 20 else "named"
    is_only = re.search(r"\bonly (\w+ ){0,4}$", before[-40:]) or re.match(r"[ -](only|specific)", after)
    return "fails" if is_only or (is_title and is_place) else "named"
