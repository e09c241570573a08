"""What one line looks like: Python, a prompt, a program's output, a heading or a sentence."""

from classifiers.text.lazy_regex import Pattern

_NAME = r"[A-Za-z_]\w*+"
_DOTTED = rf"{_NAME}(?:\.{_NAME})*+"
_TARGET = rf"\*?{_DOTTED}(?:\[[^\]\n]{{0,80}}+\]){{0,3}}+"
_MODULE = rf"{_DOTTED}(?: as {_NAME})?+"

CODE = Pattern(
    rf"\s*+(?:import {_MODULE}(?: ?, ?{_MODULE})*+\s*+(?:$|[#;])|from [\w.]++ import [\w(*]"
    rf"|(?:async )?def {_NAME} ?[(\[]|class {_NAME} ?(?:[(\[]|:\s*+(?:$|#))|@ ?{_DOTTED}(?:\(|(?<=[a-z_])\s*+$)"
    rf"|\(?{_TARGET}(?:, ?{_TARGET})*+,?\)?(?:: [\w.\[\], |]{{1,60}}?)? *+[-+*/]?= *+[^=\s]"
    rf"|{_DOTTED}\(|for [\w, ()]{{1,80}} in [^\n]{{1,200}}:|(?:with|if|while) [^\n]{{1,200}}:\s*+(?:$|#)"
    rf"|(?:with|if|while) {_DOTTED}\(\s*+$|type [A-Z]\w*+ = |try:\s*+$|assert [\w(])"
)
"""The start of a statement that prose and logs rarely look like."""

PROMPT = Pattern(
    r"\s{0,12}+(?:>>>(?: |$|(?=[A-Za-z_]))|>> |In ?\[[\d *]{0,6}\]: ?"
    rf"|(?:(?:i?pdb|py(?:thon)?)?>|\(Pdb\)) (?=import \w|from [\w.]++ import |{_DOTTED}(?:\(| = )))"
)
CONTINUATION = Pattern(r"\s{0,12}+(?:\.\.\.:|\.\.\.|\u2026)(?: |$)")
MAGIC = Pattern(r"\s*+(?:%%?[a-z]\w++(?: (?!=)|$)|! ?[a-z][\w.-]++(?: |$))")

TRACEBACK = Pattern(
    r"\s*+(?:Traceback \(most recent|[\w.]++ ++Traceback \(most recent"
    r"|(?:File \"[^\"\n]{1,400}+|[^\s\"]{1,400}+)\", line \d"
    r"|Cell In ?\[\d|_{5,200}+ \S{1,200}+ _{5}|<ipython-input-|-{1,6}> ++\d++ |File [~/][^\n]{1,300}:\d++, in )"
)
ERROR = Pattern(
    r"\s*+(?:E {3})?(?:(?:\w++\.)*+\w{0,60}(?:Error|Exception|Interrupt)(?:: |:?\s*+$)"
    r"|Segmentation fault(?: \(|:|\s*+$)|Aborted(?: \(|\s*+$)|Fatal Python error|Bus error|Illegal instruction"
    r"|Floating point exception|Killed\s*+$|terminate called|LLVM ERROR|F\d{4} \d\d:)"
)
LOG = Pattern(
    r"\s*+(?:\[?\d{4}-\d\d-\d\d[ T]\d\d:\d\d|[IWEF]\d{4} \d\d:\d\d|(?:WARNING|ERROR|INFO|DEBUG|FAILED)[: ]"
    r"|(?:\S{1,300}:\d++: )?\w{0,40}Warning: |\+[-=]{8}|\|[=-]{20}|\| NVIDIA-SMI|\$ \w|#\d++ ++0x"
    r"|Python \d\.\d++\.\w++ [(|]|Collecting environment information|[a-z]{3,12}: {2,}\d{1,2}\.\d{1,3}\.\d"
    r"|(?:\(\S{1,40}\) )?[\w.-]{1,40}@[\w.-]{1,60}:\S{0,200}[$#] )"
)
SHELL = Pattern(
    r"\s*+(?:[A-Z][A-Z0-9_]++=(?:\"[^\"\n]*+\"|'[^'\n]*+'|[^\s\"'(\[]*+) ++(?=[\w./])"
    r"|(?:JAX|XLA|TF|CUDA|NCCL|LD)_[A-Z0-9_]++=)"
)
"""A shell's variable, which would pass for a Python assignment."""

VALUE = Pattern(
    r"\s*+(?:Out: |[\w.()]{1,60}+=(?:Array|DeviceArray|tensor)\(|[(\[{]*+(?:(?:Device|Sharded)?Array|array|tensor"
    r"|KerasTensor|\w{1,12}\.(?:Size|Tensor(?=\((?:\s*$|[^\n]{0,2000}shape=)))|dtype"
    r"|\w{1,8}Device|TensorShape|Traced)[(<]|<[\w.]++[ :>])"
)
"""How arrays and other objects print."""

_MARKED_HEADING = Pattern(
    r" {0,3}(?:#{1,6} ++(?P<a>\S.{0,200})|(?:\*\*|__)(?P<b>[^*_\s][^*]{0,100})(?:\*\*|__) ?:?"
    r"|(?:<details[^>]{0,20}>\s*+)?<summary>(?P<c>.{1,200})</summary>|<h\d>(?P<d>.{1,200})</h\d>)$"
)
# A page that was copied from a browser keeps the form's fields, but not their markup.
_FORM_FIELD = Pattern(
    r"(?i)\W{0,3}(?:description|summary|describe the [a-z ]{3,25}|(?:expected|actual|current|observed) "
    r"(?:behaviou?r|results?|output)|system info(?:rmation)?(?: \([^)]{1,80}\))?|environment(?: details| overview"
    r"(?: \([^)]{1,80}\))?)?|versions?|additional (?:context|system info)|(?:steps|steps/code|code|how) to reproduce"
    r"[a-z ]{0,15}|to reproduce|standalone code to reproduce the issue|reproduc(?:tion|er)|workarounds?|root cause"
    r"|minimal (?:[a-z]{4,14} )?(?:example|repro[a-z]{0,7})|relevant log output|error (?:logs|message)|device details"
    r"|what [\w/-]{1,30} version are you using|which accelerator\(s\) are you using|nvidia gpu info"
    r"|[a-z/]{4,12} version|gpu model and memory|issue type)[:?]?$"
)
_TAG = Pattern(r"</?\w{1,10}>|[*`]")
_WORDS = Pattern(r"(?:[^\W\d_]{1,20}+[,']? ){4}|[\u3040-\u9fff\uac00-\ud7af]{4}")


def is_output(line: str) -> bool:
    return bool(TRACEBACK().match(line) or ERROR().match(line) or LOG().match(line))


def starts_code(line: str) -> bool:
    return bool(CODE().match(line)) and not (SHELL().match(line) or VALUE().match(line) or ERROR().match(line))


def is_sentence(line: str) -> bool:
    return not line.startswith((" ", "\t", "|")) and bool(_WORDS().search(line, 0, 120))


def heading_of(line: str) -> str:
    """The words of a heading or of a form's field, or nothing."""
    line = line.rstrip()
    if match := _MARKED_HEADING().match(line):
        return _TAG().sub("", match[match.lastgroup or 0]).strip("#: ")
    return line.strip(": ") if _FORM_FIELD().match(line) else ""
