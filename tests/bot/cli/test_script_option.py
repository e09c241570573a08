import pytest

from bot.cli.replay import guidance_from
from classifiers.errors import TriageError


@pytest.mark.parametrize(
    ("first_line", "encoding"), [("# coding: utf-8", "utf-8-sig"), ("# coding: shift_jis", "shift_jis")]
)
def test_a_script_is_read_as_python_reads_it(tmp_path, first_line, encoding):
    (script := tmp_path / "repro.py").write_bytes(f"{first_line}\r\nprint('日本語')\r\n".encode(encoding))
    assert guidance_from(None, script).script == "# coding: utf-8\nprint('日本語')\n"


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_script_that_python_could_not_read_is_refused(tmp_path, encoding):
    (script := tmp_path / "repro.py").write_bytes("\n\nprint('Café')\n".encode(encoding))
    with pytest.raises(TriageError, match="is not UTF-8 text"):
        guidance_from(None, script)
