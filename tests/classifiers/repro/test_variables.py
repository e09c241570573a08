import pytest
from hypothesis import given
from hypothesis import strategies as st

from classifiers.repro.variables import allowed_variables


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("JAX_ENABLE_X64", "1"),
        ("JAX_PLATFORMS", "cpu"),
        ("XLA_PYTHON_CLIENT_MEM_FRACTION", ".75"),
        ("XLA_FLAGS", "--xla_force_host_platform_device_count=4 --xla_disable_hlo_passes=algsimp,cse"),
        ("CUDA_VISIBLE_DEVICES", ""),
        ("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True"),
    ],
)
def test_allowed(name, value):
    assert allowed_variables({name: value}) == {name: value}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("LD_PRELOAD", "a.so"),
        ("PYTHONSTARTUP", "a"),
        ("HOME", "a"),
        ("JAX_COMPILATION_CACHE_DIR", "cache"),
        ("JAX_DUMP_IR_TO", "ir"),
        ("JAX_A", "/etc/passwd"),
        ("JAX_A", ".."),
        ("JAX_A", "$(id)"),
        ("JAX_A", "1\n"),
        ("JAX_A", "1" * 300),
        ("JAX_A=B", "1"),
        ("JAX_PLATFORMS", "tpu"),
        ("CUDA_VISIBLE_DEVICES", "3"),
        ("XLA_FLAGS", "flags.txt"),
        ("XLA_FLAGS", "--flagfile=a --xla_gpu_cuda_data_dir=cuda --xla_dump_to=out"),
    ],
)
def test_refused(name, value):
    assert allowed_variables({name: value}) == {}


@given(
    st.dictionaries(
        st.sampled_from(["JAX_A", "XLA_FLAGS", "LD_LIBRARY_PATH"]) | st.text(max_size=6),
        st.lists(st.sampled_from(["--xla_a", "=", "1", "/", " ", "..", "\x00", "~", "\n"]), max_size=6).map("".join),
    )
)
def test_what_is_allowed_names_no_path_and_is_allowed_again(variables):
    allowed = allowed_variables(variables)
    assert allowed.keys() <= {"JAX_A", "XLA_FLAGS"}
    assert not any(part in value for value in allowed.values() for part in ("/", "..", "~", "\x00", "\n"))
    assert allowed_variables(allowed) == allowed
