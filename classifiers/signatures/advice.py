"""Picks the next step that fits the evidence and that the reporter has not taken yet."""

from classifiers.facts import Environment
from classifiers.projects.registry import frameworks
from classifiers.signatures.catalog import Entry
from classifiers.signatures.patterns import language
from classifiers.signatures.views import Views


def choose_advice(entry: Entry, evidence: str, views: Views, environment: Environment) -> str:
    subjects = _subjects(evidence, views, environment)
    for case in entry.cases:
        fits = case.about <= subjects and (not case.when or case.when.occur(views.log))
        if fits and not case.tried.occur(views.log):
            return case.advice
    return entry.advice


def _subjects(evidence: str, views: Views, environment: Environment) -> set[str]:
    """What the report is about. A package list that happens to hold jax, or an idle GPU, does not count."""
    subjects: set[str] = {environment.platform} if environment.platform else set()
    quoted = evidence.lower().encode()
    jax_is_named = "jax" in environment.versions or language("names_jax").occur(views.prose + b"\n" + quoted)
    others = {project.name for project in frameworks()} - {"jax"}
    if language("uses_jax").occur(views.log) or (jax_is_named and not environment.versions.keys() & others):
        subjects.add("jax")
    gpu_is_named = language("names_gpu").occur(quoted if environment.device else views.prose + b"\n" + quoted)
    if environment.device == "gpu" or gpu_is_named:
        subjects.add("gpu")
    return subjects
