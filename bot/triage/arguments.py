"""What a command's arguments and code blocks come to. Whatever is not used is named in the reply."""

from bot.comment.escaping import code
from bot.triage.commands import Command
from bot.triage.guidance import HOW_TO_NAME_A_REF, MOST_REFS, Guidance, read_ref, script_fault


def guided_by(command: Command, before: Guidance) -> Guidance:
    """`run` starts afresh. A search goes on with the last script and releases, unless it brings its own."""
    if not starts_runs(command):
        return before
    kept = Guidance() if "run" in command.verbs else before
    refs = tuple(filter(None, map(read_ref, command.arguments)))[:MOST_REFS]
    script = next((each for each in command.scripts[:1] if not script_fault(each)), None)
    return Guidance(script=script or kept.script, refs=refs or kept.refs)


def unused(command: Command) -> list[str]:
    """Sentences of Markdown."""
    used = [word for word in command.arguments if starts_runs(command) and read_ref(word)][:MOST_REFS]
    remarks = []
    if words := [word for word in command.arguments if word not in used]:
        takes = f"up to {MOST_REFS} revisions; {HOW_TO_NAME_A_REF}" if starts_runs(command) else "none"
        remarks.append(f"The argument {code(' '.join(words), 100)} was not used: this takes {takes}.")
    if starts_runs(command) and command.scripts and (fault := script_fault(command.scripts[0])):
        remarks.append(f"The code block was not used: it {fault}.")
    if starts_runs(command) and command.scripts[1:]:
        remarks.append("Only the first code block counts.")
    return remarks


def starts_runs(command: Command) -> bool:
    return not {"run", "bisect", "minimize"}.isdisjoint(command.verbs)
