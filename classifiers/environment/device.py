"""Where the failure was seen. A wrong `cpu` is the costly mistake: it would let a CPU run speak for a GPU bug."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Literal, cast

from classifiers.environment.gpus import hardware_rules
from classifiers.environment.lines import Line
from classifiers.environment.numbers import plain_text
from classifiers.environment.stance import REACH, words
from classifiers.projects.registry import gathered
from classifiers.prose.outcome import Cue, find_cues
from classifiers.prose.sentences import clauses, split_sentences
from classifiers.text.needles import Needles

Device = Literal["cpu", "gpu", "tpu", "other"]
Claim = Literal["fails", "fails too", "works", "named"]

_DEVICE = re.compile(
    r"(?<![a-z_.-])(?:(?<!/)|(?<=pu/))(?:(?P<cpu>cpus?)|(?P<tpu>tpus?)"
    r"|(?P<other>rocm|(?<!bare )metal|mps|xpu|(?:amd|intel|apple|m[1-4]) gpus?)"
    r"|(?P<gpu>(?:multi-)?gpus?|(?:(?<=on )|(?<=with ))cuda(?! ?\d)|[ahv]100s?|rtx ?\d{4}))"
    r"(?![a-z_(]|-(?:heavy|bound|intensive)|\.\w"
    r"| (?:usage|use|load|time|cores?|memory|ram|model|utili|info|family|op-mode|mhz|offload))"
)
_NEEDLES = re.compile(r"pu(?<=[cgtx]pu)|rocm|metal|mps|accelerator|cuda|card|100(?<=[ahv]100)|rtx")
_FIELD = re.compile(
    r"\W{0,9}(which )?(accelerators?|devices?|backend|hardware)(\(s\))?( are you using| type| used)?\W{0,9}$"
)
_PAUSE = re.compile(r",|\band\b|\(|: | - ")
_PLACE = re.compile(r"\b(on|with|using|under|in|for)( (the|a|an|my|our|both|nvidia|any|single|multiple|two|\d))* $|\[$")
_MOST_LINES = 300


def read_device(
    text: str, lowered: str, lines: Sequence[Line], variables: Mapping[str, str], has_nvidia: bool
) -> Device | None:
    """What the reporter says comes first, then what programs show, then what is merely named or installed."""
    claims = list(_claims(lines))
    failing = [device for device, claim in claims if claim in ("fails", "fails too")]
    working = {device for device, claim in claims if claim == "works"}
    named = [device for device, _ in claims if device != "cpu"]
    is_forced = "cpu" in map(variables.get, gathered("device_variables"))
    cpu_is_cleared = "cpu" in working and bool(named or has_nvidia)
    shown = "cpu" if is_forced and not cpu_is_cleared else _shown_by_programs(text, lowered, cpu_is_cleared)
    said = [device for device in failing if device != "cpu"]
    # A CPU run can speak for a failure that the CPU shares, but not where the CPU only fails in a way of its own.
    if "cpu" in failing and "cpu" not in working and (not said or ("cpu", "fails too") in claims):
        return "cpu"
    if shown and not said and not (shown in working and set(named) - working):
        return shown
    if candidates := said or [device for device in named if device not in working]:
        return _vendor(candidates[0], shown, named, has_nvidia)
    # "It is fine on the CPU", and no more, is said by someone whose failure is elsewhere.
    only_works = {claim for device, claim in claims if device == "cpu"} == {"works"}
    if only_works or (has_nvidia and ("gpu" not in working or "cpu" in working)):
        return "gpu"
    return "cpu" if ("cpu", "named") in claims else None


def _vendor(device: Device, shown: Device | None, named: Sequence[Device], has_nvidia: bool) -> Device:
    """People say "GPU" of any vendor's."""
    is_other = shown == "other" or ("other" in named and shown != "gpu" and not has_nvidia)
    return "other" if device == "gpu" and is_other else device


@cache
def _rule_needles() -> Needles:
    return Needles(needle for rule in hardware_rules()["devices"] for needle in rule["needles"])


def _shown_by_programs(text: str, lowered: str, cpu_works: bool) -> Device | None:
    present = _rule_needles().found_in(lowered)
    for rule in hardware_rules()["devices"]:
        if cpu_works and rule["device"] == "cpu":
            continue
        if not present.isdisjoint(rule["needles"]) and re.search(rule["pattern"], text):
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
            for sentence in split_sentences(text):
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
    if not _NEEDLES.search(sentence):
        return
    if words("gpu_unseen").search(sentence):
        yield ("tpu" if "tpu" in sentence and "gpu" not in sentence else "gpu"), "fails"
        yield "cpu", "works"
        return
    previous: Claim = "named"
    for clause in clauses(sentence):
        cues = find_cues(clause)
        if words("no_accelerator").search(clause):
            works = any(cue.outcome == "works" for cue in cues)
            yield "cpu", "works" if works else "fails"
            if not works:
                continue
        devices = list(_DEVICE.finditer(clause))
        if len({_kind(found) for found in devices}) > 1 and words("comparison").search(clause) and "both" not in clause:
            yield from ((_kind(found), "named" if found["cpu"] else "fails") for found in devices)
            continue
        for found in devices:
            previous = _claim(clause, found, cues, previous, is_title)
            is_shared = previous == "fails" and words("everywhere").search(clause) is not None
            yield _kind(found), "fails too" if is_shared else previous
        if cues and not devices:
            previous = cues[-1].outcome


def _claim(clause: str, found: re.Match[str], cues: Sequence[Cue], previous: Claim, is_title: bool) -> Claim:
    before, after = clause[: found.start()], clause[found.end() :]
    if words("untested").search(before[-60:]):
        return "named"
    start = max((pause.end() for pause in _PAUSE.finditer(before)), default=0)
    end = found.end() + len(_PAUSE.split(after, maxsplit=1)[0])
    near = [cue for cue in cues if start <= cue.start < end]
    if not near and (words("ellipsis").search(before[-30:]) or re.match(r" (does|is|did)( not|n.t)\W*$", after)):
        return "fails" if previous == "works" else "works"
    if not near and previous != "named" and not clause[start : found.start()].replace("on", "").strip():
        return previous
    is_place = _PLACE.search(before[-40:]) is not None
    if cue := min(near or cues, key=lambda cue: abs(cue.start - found.start()), default=None):
        if cue.outcome == "works":
            return "works"
        return "fails" if is_place or abs(cue.start - found.end()) < 20 else "named"
    is_only = re.search(r"\bonly (\w+ ){0,4}$", before[-40:]) or re.match(r"[ -](only|specific)", after)
    is_used = found["cpu"] and words("runs_on").search(before[-40:])
    return "fails" if is_only or is_used or (is_title and is_place) else "named"
