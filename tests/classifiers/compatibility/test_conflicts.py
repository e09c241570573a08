import pytest

from classifiers.compatibility.conflicts import find_conflicts
from classifiers.compatibility.requirements import load_requirements
from classifiers.environment.reader import read_environment
from classifiers.facts import Environment
from classifiers.issue import Issue
from classifiers.reading import read_issue
from classifiers.text.blocks import split_issue

CUDA_13 = "jax==0.8.0\njaxlib==0.8.0\njax-cuda13-plugin==0.8.0\n"
TO_CUDA_12 = 'pip uninstall -y jax-cuda13-plugin jax-cuda13-pjrt && pip install "jax[cuda12]==0.8.0"'
LOADED = "Loaded runtime CuDNN library: {} but source was compiled with: {}.\n"


def conflicts_in(listing):
    return find_conflicts(read_environment(split_issue(Issue(title="A report", body=f"```\n{listing}\n```"))))


@pytest.mark.parametrize(
    ("listing", "conflict", "command"),
    [
        ("jax==0.5.0\njaxlib==0.5.3", "jaxlib-too-new", 'pip install "jax==0.5.3"'),
        ("jax==0.9.0\njaxlib==0.9.0.1", "jaxlib-too-new", 'pip install "jax==0.9.0.1"'),
        ("jax==0.4.6\njaxlib==0.4.14", "jaxlib-too-new", 'pip install -U "jax"'),
        ("jax==0.10.0\njaxlib==0.9.2", "jaxlib-too-old", 'pip install "jax==0.10.0"'),
        ("jax==0.6.0\njaxlib==0.6.0\njax-cuda12-plugin==0.6.2", "plugin-mismatch", 'pip install "jax[cuda12]==0.6.0"'),
        ("jax==0.4.34\njax-cuda12-pjrt==0.4.35", "plugin-mismatch", 'pip install "jax[cuda12]==0.4.34"'),
        (CUDA_13 + "jax-cuda12-plugin==0.8.0", "two-plugins", "pip uninstall jax-cuda12-plugin jax-cuda12-pjrt"),
        ("jax: 0.11.0\npython: 3.11.9", "python-too-old", 'uv venv --python 3.12 && uv pip install "jax==0.11.0"'),
        ("jax==0.7.2\nnumpy==1.26.4", "numpy-too-old", 'pip install "numpy>=2.0"'),
        ("jaxlib==0.4.23\nnumpy==2.0.1", "numpy-too-new", 'pip install "numpy<2"'),
        ("jax==0.4.32", "yanked-release", 'pip install "jax==0.4.33"'),
        ("jax==0.6.1\nnvidia-cublas-cu12==12.8.4.1", "cublas-capped", "pip install -U nvidia-cublas-cu12"),
        ('pip install "jax[cuda13]==0.6.2"', "no-such-wheels", 'pip install "jax[cuda12]==0.6.2"'),
        ("pip install \"jax[cuda12]==0.6.2\"\nuname_result(system='Windows')", "no-cuda-on-windows", "wsl --install"),
        (CUDA_13 + "Driver Version: 570.86.10  CUDA Version: 12.8", "driver-too-old", TO_CUDA_12),
        (CUDA_13 + "device info: cpu-1, 1 local\nDriver Version: 570.86.10", "driver-too-old", TO_CUDA_12),
        ("jax==0.6.0\njax-cuda12-plugin==0.6.0\nDriver Version: 470.82.01", "driver-too-old", None),
        (CUDA_13 + "GPU 0: Tesla V100-SXM2", "gpu-too-old", TO_CUDA_12 + ' "nvidia-cudnn-cu12<9.11"'),
        (
            "jax==0.8.0\njax-cuda12-plugin==0.8.0\nnvidia-cudnn-cu12==9.23.0.4\nGPU 0: Tesla V100-SXM2",
            "cudnn-too-new",
            'pip install "nvidia-cudnn-cu12<9.11"',
        ),
        ('pip install "jax[cuda13]==0.7.1"', "no-such-wheels", 'pip install "jax[cuda12]==0.7.1"'),
        ("jax==0.12.2\nnumpy==2.1.3", "numpy-too-old", 'pip install "numpy>=2.2"'),
        ("jax==0.19.0\nnumpy==1.26.4", "numpy-too-old", 'pip install "numpy>=2.2"'),
        ("jax==0.18.0\njaxlib==0.19.0", "jaxlib-too-new", 'pip install "jax==0.19.0"'),
        (
            "jax==0.19.0\njaxlib==0.19.0\njax-cuda13-plugin==0.18.0",
            "plugin-mismatch",
            'pip install "jax[cuda13]==0.19.0"',
        ),
        ("PyTorch version: 2.5.1+cu124\nGPU 0: NVIDIA GeForce RTX 5090", "gpu-too-new", None),
        (
            "jax==0.6.2\njax-cuda12-plugin==0.6.2\n" + LOADED.format("9.4.0", "9.8.0"),
            "cudnn-mismatch",
            'pip install -U "nvidia-cudnn-cu12>=9.8.0,<10"',
        ),
        (LOADED.format("9.1.0", "8.9.4"), "cudnn-mismatch", None),
        (
            "jax==0.6.2\njax-cuda12-plugin==0.6.2\nnvidia-cudnn-cu12==9.1.0.70",
            "cudnn-mismatch",
            'pip install -U "nvidia-cudnn-cu12>=9.8,<10"',
        ),
        (
            "jax==0.7.0\njax-cuda12-plugin==0.7.0\nnvidia-cudnn-cu12==9.10.0.56",
            "cudnn-mismatch",
            'pip install -U "nvidia-cudnn-cu12>=9.10.1,<10"',
        ),
        ('pip install "jax[cuda12]"\nLD_LIBRARY_PATH=/usr/local/cuda/lib64', "library-path", "unset LD_LIBRARY_PATH"),
    ],
)
def test_a_conflict_comes_with_its_command(listing, conflict, command):
    assert [(found.id, found.command) for found in conflicts_in(listing)] == [(conflict, command)]


SOUND = {
    "unequal but allowed": "jax==0.4.30\njaxlib==0.4.28",
    "what the CUDA extra of 0.4.35 installs": "jax==0.4.35\njaxlib==0.4.34\njax-cuda12-plugin==0.4.35",
    "newer than the table": "jax==0.19.0\njaxlib==0.18.0\nnumpy==2.2.0\npython==3.12.1",
    "a new cuDNN on the oldest GPU that it knows": "jax==0.8.0\nnvidia-cudnn-cu12==9.23.0.4\nGPU 0: Tesla T4",
    "a nightly": "jax==0.7.0.dev20250701\njaxlib==0.6.2",
    "a version that is cut short": "jax==0.4\njaxlib==0.4.30",
    "two environments": "jax==0.5.0\njaxlib==0.6.0\njax==0.6.0\njaxlib==0.5.0",
    "Python known only from a path": 'jax==0.8.0\nFile "/usr/lib/python3.10/runpy.py", line 1',
    "nvidia-smi's ceiling": "jax==0.8.0\nGPU 0: Tesla V100\nDriver Version: 580.65.06  CUDA Version: 13.0",
    "a toolkit that the wheels ignore": "jax==0.8.0\njax-cuda12-plugin==0.8.0\nCUDA: 13.0\nDriver Version: 550.54.15",
    "a cuDNN that the wheels ignore": 'pip install "jax[cuda12]==0.6.2"\ncuDNN: 8.9.7',
    "an older cuDNN patch": LOADED.format("9.1.0", "9.1.1"),
    "the oldest GPU of CUDA 13": CUDA_13 + "GPU 0: Tesla T4\nDriver Version: 580.65.06",
    "a new GPU with an unknown minor": "jax==0.6.2\njax-cuda12-plugin==0.6.2\nGPU 0: NVIDIA B200",
    "a library path that is needed": 'pip install "jax[cuda12-local]"\nLD_LIBRARY_PATH=/usr/local/cuda/lib64',
    "a library path without CUDA": 'pip install "jax[cuda12]"\nLD_LIBRARY_PATH=/opt/mpi/lib',
    "a container's own build": "PyTorch version: 2.1.0a0+32f93b1\nCUDA used to build PyTorch: 12.2\nDriver: 470.57.02",
    "a failure on a TPU": "device info: TPU v4-4, 4 local\nCUDA: 12.4\nDriver Version: 470.82.01",
}


@pytest.mark.parametrize("listing", SOUND.values(), ids=SOUND)
def test_silent_unless_sure(listing):
    assert conflicts_in(listing) == ()


def test_every_release_is_content_with_its_own_minimums():
    requirements = load_requirements()
    for version, release in requirements.releases.items():
        versions = {"jax": version, "jaxlib": release.jaxlib, "python": release.python, "numpy": release.numpy}
        found = [conflict.id for conflict in find_conflicts(Environment(versions=versions))]
        assert found == (["yanked-release"] if version in requirements.yanked else []), version


def test_a_strangers_text_never_reaches_a_conflict():
    environment = Environment(
        versions={"jax": "0.8.0", "jaxlib": "0.1.0 @everyone", "cudnn": "9.1; rm"},
        built_against={"cudnn": "9.8.0"},
        gpu="V100 @everyone",
        cuda_wheels="cuda13",
        cuda_libraries="pip",
        variables={"LD_LIBRARY_PATH": "/cuda/@everyone"},
    )

    conflicts = find_conflicts(environment)

    assert [conflict.id for conflict in conflicts] == ["gpu-too-old", "library-path"]
    assert "everyone" not in repr(conflicts)


@pytest.mark.parametrize(
    ("error", "found"),
    [("KeyError: 'weights'", []), ("RuntimeError: no backend could be started", ["driver-too-old"])],
)
def test_the_state_of_cuda_is_left_out_of_a_report_of_a_plain_error(error, found):
    versions = "jax 0.7.2, jax-cuda13-plugin 0.7.2\n\nDriver Version: 550.54"
    body = f"```python\nimport jax\nprint(jax.numpy.ones(3))\n```\n\n```\n{error}\n```\n\n{versions}"
    assert [each.id for each in read_issue(Issue(title="It fails", body=body)).conflicts] == found
